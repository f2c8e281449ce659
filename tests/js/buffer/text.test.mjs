import { Buffer, atob, btoa, constants, isAscii, isUtf8, transcode } from 'node:buffer';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('text survives a round trip at every size', () => {
  const cases = [
    ['utf8', 'aé€😀', [0x61, 0xc3, 0xa9, 0xe2, 0x82, 0xac, 0xf0, 0x9f, 0x98, 0x80]],
    ['UTF-8', 'ab', [0x61, 0x62]],
    ['utf16le', 'a\ud800', [0x61, 0, 0, 0xd8]],
    ['ucs-2', 'é', [0xe9, 0]],
    ['binary', 'aÿ', [0x61, 0xff]],
    ['ascii', '\0~', [0, 0x7e]],
    ['base64', '+/+/', [0xfb, 0xff, 0xbf]],
    ['base64url', '-_-_', [0xfb, 0xff, 0xbf]],
    ['hex', '09af', [0x09, 0xaf]],
  ];
  for (const [encoding, unit, bytes] of cases) {
    deepEqual([...Buffer.from(unit, encoding)], bytes, encoding);
    for (const count of [0, 1, 9, 3000, 40_000]) {
      const text = unit.repeat(count);
      const buffer = Buffer.from(text, encoding);
      equal(buffer.length, bytes.length * count, encoding);
      equal(Buffer.byteLength(text, encoding), buffer.length, encoding);
      equal(buffer.toString(encoding) === text, true, `${encoding} x ${count}`);
    }
  }
});

test('malformed text is read leniently', () => {
  const cases = [
    ['utf8', '\ud800', 'efbfbd'],
    ['latin1', '\u0141', '41'],
    ['hex', '0Afg12', '0a'],
    ['hex', '123', '12'],
    ['base64', 'YW\r\nJj *ZA', '61626364'],
    ['base64', 'YQ==YQ==', '61'],
    ['base64', 'YR', '61'],
    ['base64', 'YWJjZ', '616263'],
    ['base64url', '+_-/', 'fbffbf'],
  ];
  for (const [encoding, text, hex] of cases) equal(Buffer.from(text, encoding).toString('hex'), hex, text);
});

test('toString', () => {
  const buffer = Buffer.from('efbbbf61e2826200', 'hex');
  const cases = [
    [[], '\ufeffa\ufffdb\0'],
    [['ascii', 3, 5], 'ab'],
    [['utf16le', 5], '\u6282'],
    [['hex', -4, 1.9], 'ef'],
    [['hex', 7, Infinity], '00'],
    [['hex', 5, 2], ''],
    [['base64', 0, 1], '7w=='],
    [['base64url', 0, 1], '7w'],
  ];
  for (const [args, text] of cases) equal(buffer.toString(...args), text, `${args}`);
  equal(buffer.latin1Slice(3, 4), 'a');
  throws(() => buffer.toString('ebcdic'), { code: 'ERR_UNKNOWN_ENCODING' });
});

test('write stops before a character that does not fit, and touches nothing else', () => {
  const cases = [
    [['a€€'], 4, '61e282ac2e'],
    [['abcdef', 3], 2, '2e2e2e6162'],
    [['abc', 1, 1], 1, '2e612e2e2e'],
    [['abc', 'utf16le'], 4, '610062002e'],
    [['ffzz', 1, 'hex'], 1, '2eff2e2e2e'],
    [['YQ****', 'base64'], 1, '612e2e2e2e'],
    [['YWJj', 3, 'base64'], 2, '2e2e2e6162'],
  ];
  for (const [args, written, hex] of cases) {
    const buffer = Buffer.from('.....');
    deepEqual([buffer.write(...args), buffer.toString('hex')], [written, hex], `${args}`);
  }
  throws(() => Buffer.alloc(1).write('a', 2), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => Buffer.alloc(1).write(1), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('a string that would be too long is refused', () => {
  const buffer = Buffer.alloc(constants.MAX_STRING_LENGTH + 1);
  for (const encoding of ['utf8', 'latin1']) throws(() => buffer.toString(encoding), { code: 'ERR_STRING_TOO_LONG' });
});

test('atob and btoa', () => {
  equal(btoa('ÿa'), '/2E=');
  equal(atob(' /2\nE '), 'ÿa');
  for (const bad of ['a', 'YQ=', 'YQ==YQ==', '-_', '\u0159Q']) throws(() => atob(bad), { name: 'InvalidCharacterError', code: 5 });
  throws(() => btoa('€'), { name: 'InvalidCharacterError' });
  throws(() => atob(), { code: 'ERR_MISSING_ARGS' });
});

test('transcode', () => {
  equal(transcode(Buffer.from('é€😀'), 'utf8', 'latin1').toString('latin1'), 'é??');
  equal(transcode(Buffer.from('aé'), 'utf8', 'ascii').toString(), 'a?');
  equal(transcode(Buffer.from('€😀', 'ucs2'), 'utf16le', 'utf8').toString(), '€😀');
  throws(() => transcode(Buffer.from('a'), 'utf8', 'hex'), { code: 'U_ILLEGAL_ARGUMENT_ERROR' });
});

test('isUtf8 and isAscii', () => {
  for (const [bytes, ...expected] of [[[], true, true], [[0xc3, 0xa9], true, false], [[0xed, 0xa0, 0x80], false, false]]) {
    const view = new Uint8Array(bytes);
    deepEqual([isUtf8(view), isAscii(view.buffer)], expected, `${bytes}`);
  }
  throws(() => isUtf8('a'), { code: 'ERR_INVALID_ARG_TYPE' });
});
