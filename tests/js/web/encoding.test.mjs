import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const SAMPLES = [
  ['utf8', 'utf-8', [0xef, 0xbb, 0xbf, 0x61, 0xf0, 0x9f, 0x92, 0xa9], 'a💩'],
  ['utf-8', 'utf-8', [0x61, 0xff, 0xe2, 0x82], 'a\ufffd\ufffd'],
  [' Latin1\n', 'windows-1252', [0x80, 0xe9], '€é'],
  ['utf-16', 'utf-16le', [0xff, 0xfe, 0x3d, 0xd8, 0xa9, 0xdc], '💩'],
  ['utf-16be', 'utf-16be', [0x00, 0x61, 0xd8], 'a\ufffd'],
  ['sjis', 'shift_jis', [0x93, 0xfa, 0x96, 0x7b], '日本'],
  ['gb18030', 'gb18030', [0x94, 0x39, 0xda, 0x33], '💩'],
  ['koi8', 'koi8-r', [0xc4, 0xc1], 'да'],
];

test('decoding, whole and a byte at a time', () => {
  for (const [label, name, bytes, text] of SAMPLES) {
    const decoder = new TextDecoder(label);
    equal(decoder.encoding, name);
    equal(bytes.map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join('') + decoder.decode(), text, label);
    equal(decoder.decode(Uint8Array.from(bytes)), text, label);
  }
});

test('every kind of buffer', () => {
  const shared = new Uint8Array(new SharedArrayBuffer(2)).fill(0x61);
  const detached = new ArrayBuffer(2);
  detached.transfer();
  for (const [input, text] of [
    [shared.buffer, 'aa'],
    [new DataView(Uint8Array.of(0x61, 0x62, 0x63).buffer, 1, 1), 'b'],
    [Uint16Array.of(0x6261), 'ab'],
    [detached, ''],
  ]) {
    for (const label of ['utf-8', 'latin1']) equal(new TextDecoder(label).decode(input), text);
  }
});

test('ignoreBOM keeps the mark, and a fatal decoder works on after an error', () => {
  equal(new TextDecoder('utf-8', { ignoreBOM: true }).decode(Uint8Array.of(0xef, 0xbb, 0xbf)), '\ufeff');
  const decoder = new TextDecoder('utf-8', { fatal: true });
  throws(() => decoder.decode(Uint8Array.of(0xff)), { name: 'TypeError', code: 'ERR_ENCODING_INVALID_ENCODED_DATA' });
  equal(decoder.decode(Uint8Array.of(0xe2), { stream: true }), '');
  throws(() => decoder.decode(), { code: 'ERR_ENCODING_INVALID_ENCODED_DATA' });
  equal(decoder.decode(Uint8Array.of(0x61)), 'a');
});

test('encoding', () => {
  const encoder = new TextEncoder();
  for (const text of ['', 'short', 'long '.repeat(20), 'é💩', '\ud800']) {
    const bytes = encoder.encode(text);
    deepEqual(bytes, new Uint8Array(Buffer.from(text)));
    equal(bytes.buffer.byteLength, bytes.length);
  }
  for (const [room, read, written] of [[0, 0, 0], [2, 1, 2], [5, 1, 2], [6, 3, 6]]) {
    deepEqual(encoder.encodeInto('é💩', new Uint8Array(room)), { read, written });
  }
});

test('the streams join characters that chunks split', async () => {
  const stream = ReadableStream.from(['a\ud83d', '\udca9', '', '\ud83d']).pipeThrough(new TextEncoderStream());
  deepEqual(await Array.fromAsync(stream.pipeThrough(new TextDecoderStream())), ['a', '💩', '\ufffd']);
  const truncated = ReadableStream.from([Uint8Array.of(0xe2)]).pipeThrough(new TextDecoderStream('utf-8', { fatal: true }));
  await rejects(Array.fromAsync(truncated), { code: 'ERR_ENCODING_INVALID_ENCODED_DATA' });
});

test('bad arguments', () => {
  for (const [body, code] of [
    [() => new TextDecoder('utf-9'), 'ERR_ENCODING_NOT_SUPPORTED'],
    [() => new TextDecoder('iso-2022-kr'), 'ERR_ENCODING_NOT_SUPPORTED'],
    [() => new TextDecoder('utf-8', 1), 'ERR_INVALID_ARG_TYPE'],
    [() => new TextDecoder().decode('text'), 'ERR_INVALID_ARG_TYPE'],
    [() => new TextEncoder().encodeInto('', new Uint16Array(1)), 'ERR_INVALID_ARG_TYPE'],
  ]) throws(body, { code });
});

/** UTF-8 by way of the language's own encoder. */
const utf8Of = (text) => Uint8Array.from(unescape(encodeURIComponent(text.toWellFormed())), (byte) => byte.charCodeAt(0));
const CHARACTERS = ['a', '\x7f', '\x80', 'é', 'ÿ', 'Ā', '€', '💩', '\ud83d', '\udca9'];

test('a character after a run of ASCII of any length, there and back', () => {
  for (const character of CHARACTERS) {
    for (const run of [...Array(70).keys(), 1 << 20]) {
      const text = `${'x'.repeat(run)}${character}y${character}`;
      const bytes = new TextEncoder().encode(text);
      equal(Buffer.compare(bytes, utf8Of(text)), 0, `${run} ${character}`);
      equal(bytes.buffer.byteLength, bytes.length);
      equal(new TextDecoder().decode(bytes) === text.toWellFormed(), true, `${run} ${character}`);
    }
  }
});

test('encodeInto writes whole characters, and nothing after them', () => {
  // Node stops short of some characters that would fit.
  if (!process.versions.isoproc) return;
  for (const character of CHARACTERS) {
    for (const text of [`a${character}b`, `${'x'.repeat(33)}${character}${'y'.repeat(33)}${character}`]) {
      for (let room = 0; room <= text.length * 3 + 1; room++) {
        let fitting = '';
        for (const next of text) {
          if (utf8Of(fitting + next).length > room) break;
          fitting += next;
        }
        const expected = new Uint8Array(room).fill(1);
        expected.set(utf8Of(fitting));
        const target = new Uint8Array(room).fill(1);
        deepEqual(new TextEncoder().encodeInto(text, target), { read: fitting.length, written: utf8Of(fitting).length });
        deepEqual(target, expected);
      }
    }
  }
});

test('malformed bytes near Latin-1', () => {
  for (const [bytes, text] of [[[0xc3], '\ufffd'], [[0xc3, 0x41], '\ufffdA'], [[0xc1, 0xa9], '\ufffd\ufffd'], [[0xc3, 0xa9, 0xa9], 'é\ufffd'], [[0xc2, 0xc3, 0xa9], '\ufffdé']]) {
    equal(new TextDecoder().decode(Uint8Array.from(bytes)), text);
  }
});

test('a stream loses only its first byte order mark, wherever it is split', () => {
  const decoder = new TextDecoder();
  for (const text of ['\ufeffa\ufeffb€', 'a\ufeff\ufeffb']) {
    const bytes = utf8Of(text);
    for (let first = 0; first <= bytes.length; first++) {
      for (let second = first; second <= bytes.length; second++) {
        const start = [bytes.subarray(0, first), bytes.subarray(first, second)].map((part) => decoder.decode(part, { stream: true }));
        equal(start.join('') + decoder.decode(bytes.subarray(second)), text.replace(/^\ufeff/, ''), `${first} ${second}`);
      }
    }
  }
});
