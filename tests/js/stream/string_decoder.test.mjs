import { StringDecoder } from 'node:string_decoder';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('the text is the same wherever the bytes are split', () => {
  const samples = [Buffer.from('aé€😀z'), Buffer.from('a😀b', 'utf16le'), Buffer.from('e28241f09f80ff80', 'hex')];
  for (const encoding of ['utf8', 'utf16le', 'base64', 'base64url', 'hex', 'latin1']) {
    for (const bytes of samples) {
      for (let size = 1; size <= 5; size++) {
        const decoder = new StringDecoder(encoding);
        let text = '';
        for (let start = 0; start < bytes.length; start += size) text += decoder.write(bytes.subarray(start, start + size));
        equal(text + decoder.end(), bytes.toString(encoding), `${encoding} by ${size}`);
      }
    }
  }
});

test('an unfinished character is held as a copy, and flushed by end', () => {
  const decoder = new StringDecoder();
  const bytes = Buffer.from('e282', 'hex');
  equal(decoder.write(bytes), '');
  deepEqual([decoder.lastNeed, decoder.lastTotal], [1, 3]);
  bytes.fill(0);
  equal(decoder.write(new DataView(Uint8Array.of(0xac, 0xe2).buffer)), '€');
  deepEqual([decoder.end(), decoder.end()], ['\ufffd', '']);
});

test('bad arguments', () => {
  throws(() => new StringDecoder('utf7'), { code: 'ERR_UNKNOWN_ENCODING' });
  throws(() => new StringDecoder().write(1), { code: 'ERR_INVALID_ARG_TYPE' });
});
