import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const parse = (body, type = 'multipart/form-data; boundary="b"') => new Response(body, { headers: { 'content-type': type } }).formData();
const show = (form) => Promise.all([...form].map(async ([name, value]) => {
  return typeof value === 'string' ? [name, value] : [name, value.name, value.type, await value.text()];
}));

test('entries keep their order', () => {
  const form = new FormData();
  for (const [name, value] of [['a', 1], ['b', 2], ['a', 3], ['c', 4]]) form.append(name, value);
  deepEqual(form.getAll('a'), ['1', '3']);
  form.set('a', 5);
  form.delete('c');
  deepEqual([[...form], form.get('c'), form.has('b')], [[['a', '5'], ['b', '2']], null, true]);
  throws(() => form.append('a', 'text', 'name.txt'), { name: 'TypeError' });
});

test('a form survives encoding and parsing', async () => {
  const form = new FormData();
  form.append('say "é"', 'one\ntwo');
  form.append('empty', '');
  form.append('blob', new Blob(['\r\n--']));
  form.append('file', new File(['x'], 'old', { type: 'a/b' }), 'my café.txt');
  deepEqual(await show(await new Response(form).formData()), [
    ['say "é"', 'one\r\ntwo'],
    ['empty', ''],
    ['blob', 'blob', 'application/octet-stream', '\r\n--'],
    ['file', 'my café.txt', 'a/b', 'x'],
  ]);
  equal([...(await new Response(new FormData()).formData())].length, 0);
});

test('forms as other programs write them', async () => {
  for (const [head, content, expected] of [
    ['content-disposition: form-data; name=a', 'x', ['a', 'x']],
    ['Content-Disposition: form-data; filename="f;g"; name="a"', 'x', ['a', 'f;g', 'text/plain', 'x']],
    ["Content-Disposition: form-data; name=\"a\"; filename*=utf-8''%C3%A9", 'x', ['a', 'é', 'text/plain', 'x']],
    ['Content-Disposition: form-data; name="a"\r\nContent-Transfer-Encoding: base64', 'eA==', ['a', 'x']],
  ]) deepEqual(await show(await parse(`\r\n--b\r\n${head}\r\n\r\n${content}\r\n--b--\r\n`)), [expected]);
  deepEqual([...(await parse('a=b+c&d=%C3%A9', 'application/x-www-form-urlencoded'))], [['a', 'b c'], ['d', 'é']]);
});

test('broken forms are refused', async () => {
  const part = '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\nx\r\n';
  for (const [body, type] of [
    [''],
    [part],
    [`${part}--b`],
    ['--b\r\nContent-Type: a/b\r\n\r\nx\r\n--b--'],
    [`${part}--b--`, 'multipart/form-data'],
    ['a=b', 'text/plain'],
  ]) await rejects(parse(body, type), { name: 'TypeError' });
});
