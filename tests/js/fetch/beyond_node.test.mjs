// Where isoproc promises more than Node.

import { deepEqual, equal, rejects, test } from '../harness.mjs';

const parse = (body, type = 'multipart/form-data; boundary="b"') => new Response(body, { headers: { 'content-type': type } }).formData();
const show = (form) => Promise.all([...form].map(async ([name, value]) => {
  return typeof value === 'string' ? [name, value] : [name, value.name, value.type, await value.text()];
}));

test('escapes in names', async () => {
  const parseNames = (text) => parse(`--b\r\nContent-Disposition: form-data; ${text}\r\n\r\nx\r\n--b--`);
  for (const [text, expected] of [
    ['name="a%22b%0D%0A"; filename="100%25"', ['a"b\r\n', '100%25']],
    [String.raw`name="a\"; filename="C:\dir\\f"`, ['a\\', 'C:\\dir\\\\f']],
    [String.raw`name="a\"b"; filename="say \"x\\y\".txt"`, ['a"b', 'say "x\\y".txt']],
    [String.raw`name="a"; filename="f\"; name=\"b"`, ['a', 'f"; name="b']],
    ['name=a%22; filename= "f";', ['a%22', 'f']],
    ["name*=utf-8''%C3%A9; filename=my file", ['é', 'my file']],
  ]) deepEqual((await show(await parseNames(text)))[0].slice(0, 2), expected, text);
  for (const text of ['name="a"b"', 'name="a"; filename="f']) await rejects(parseNames(text), { name: 'TypeError' });
});

test('a clone shares no chunk with its original, whichever is read first', async () => {
  for (const type of [undefined, 'bytes']) {
    for (const Memory of type ? [ArrayBuffer] : [ArrayBuffer, SharedArrayBuffer]) {
      for (const side of [0, 1]) {
        const start = (controller) => {
          controller.enqueue(new Uint8Array(new Memory(3)).fill(97));
          controller.close();
        };
        const original = new Response(new ReadableStream({ type, start }));
        const both = [original, original.clone()];
        for await (const chunk of both[side].body) chunk.fill(33);
        equal(await both[1 - side].text(), 'aaa');
      }
    }
  }
});
