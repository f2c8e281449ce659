import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const URL_ = 'http://example.invalid/';
const bytes = (text) => new TextEncoder().encode(text);
const post = (body) => new Request(URL_, { method: 'POST', body, duplex: 'half' });

test('a response with a string loads no streams, URL or Blob', async () => {
  const before = process.moduleLoadList.length;
  equal(await new Response('hello', { headers: { a: 'b' } }).text(), 'hello');
  if (process.versions.isoproc) deepEqual(process.moduleLoadList.slice(before).filter((id) => /stream|url|blob|abort/.test(id)), []);
});

test('headers are sorted, joined and trimmed, and no name is forbidden', () => {
  const { headers } = new Request(URL_, { headers: [['B', ' 1\t'], ['Set-Cookie', 'x'], ['b', 'é'], ['set-cookie', 'y'], ['Host', 'h']] });
  deepEqual([...headers], [['b', '1, é'], ['host', 'h'], ['set-cookie', 'x'], ['set-cookie', 'y']]);
  headers.set('B', '2');
  headers.delete('HOST');
  deepEqual([[...headers.values()], headers.get('set-cookie'), headers.has('host')], [['2', 'x', 'y'], 'x, y', false]);
  new Headers(headers).append('b', '3');
  equal(headers.get('b'), '2');
});

test('bad arguments are refused', () => {
  for (const [make, name = 'TypeError'] of [
    [() => new Headers({ 'a b': '1' })],
    [() => new Headers({ a: 'x\r\ninjected: 1' })],
    [() => new Headers({ a: '€' })],
    [() => new Headers([['a']])],
    [() => new Headers(null)],
    [() => new Request('/relative')],
    [() => new Request('http://user:password@example.invalid/')],
    [() => new Request(URL_, { body: '' })],
    [() => new Request(URL_, { method: 'trace' })],
    [() => new Request(URL_, { redirect: 'sometimes' })],
    [() => new Request(URL_, { signal: {} })],
    [() => new Request(URL_, { method: 'POST', body: new ReadableStream() })],
    [() => new Response('', { status: 204 })],
    [() => new Response('', { statusText: '\n' })],
    [() => new Response('', { status: 101 }), 'RangeError'],
    [() => Response.redirect(URL_, 200), 'RangeError'],
    [() => Response.redirect(URL_).headers.set('a', 'b')],
    [() => Response.json(undefined)],
  ]) throws(make, { name });
});

test('every kind of body reads the same by every route', async () => {
  for (const [make, text, type] of [
    [() => 'é\ud800', 'é\ufffd', 'text/plain;charset=UTF-8'],
    [() => bytes('\ufeffabc'), 'abc', null],
    [() => new DataView(bytes('abc').buffer, 1), 'bc', null],
    [() => new Blob(['abc'], { type: 'a/b' }), 'abc', 'a/b'],
    [() => new URLSearchParams({ a: 'é' }), 'a=%C3%A9', 'application/x-www-form-urlencoded;charset=UTF-8'],
    [() => ReadableStream.from([bytes('a'), bytes('b')]), 'ab', null],
    [async function* () { yield* ['a', bytes('b')]; }, 'ab', null],
    [() => 12, '12', 'text/plain;charset=UTF-8'],
  ]) {
    const request = post(make());
    equal(request.headers.get('content-type'), type);
    equal(await new Response(request.clone().body).text(), text);
    equal(await (await request.clone().blob()).text(), text);
    const successor = new Request(request);
    deepEqual([request.bodyUsed, request.body.locked], [true, true]);
    equal(await successor.text(), text);
    await rejects(request.text(), { name: 'TypeError' });
  }
});

test('a body shares its bytes with nobody', async () => {
  const source = bytes('abc');
  const response = new Response(source);
  source.fill(0);
  (await response.clone().bytes()).fill(0);
  equal(await response.text(), 'abc');
});

test("a request's signal follows the one that it was given", () => {
  const controller = new AbortController();
  const request = new Request(URL_, controller);
  const early = request.signal;
  const copies = [request.clone(), new Request(request), new Request(request, { signal: null })];
  controller.abort('why');
  deepEqual([early.reason, ...copies.map((copy) => copy.signal.reason)], ['why', 'why', 'why', undefined]);
});

test('only a real request or response has a state, which nothing shows and freezing leaves usable', async () => {
  const [request, response] = [post('a'), new Response('b')];
  const get = (Class, name, self) => Reflect.get(Class.prototype, name, self);
  for (const other of [undefined, 'text', {}, Object.create(response), Object.create(request)]) {
    for (const name of ['url', 'headers', 'body']) {
      throws(() => get(Request, name, other), { name: 'TypeError' });
      throws(() => get(Response, name, other), { name: 'TypeError' });
    }
  }
  throws(() => get(Request, 'url', response), { name: 'TypeError' });
  throws(() => get(Response, 'url', request), { name: 'TypeError' });
  for (const message of [request, response]) deepEqual(Reflect.ownKeys(message), []);
  deepEqual([await Object.freeze(request).text(), await Object.freeze(response).text()], ['a', 'b']);
});

test('data: and blob: URLs', async () => {
  const blob = URL.createObjectURL(new Blob(['abcdef'], { type: 'a/b' }));
  for (const [url, headers, expected] of [
    ['data:,a%20b#c', {}, [200, 'text/plain;charset=US-ASCII', 'a b']],
    ['data:A/B;base64,w6k=', {}, [200, 'a/b', 'é']],
    [blob, {}, [200, 'a/b', 'abcdef']],
    [blob, { range: 'bytes=-2' }, [206, 'a/b', 'ef']],
  ]) {
    const response = await fetch(url, { headers });
    deepEqual([response.status, response.headers.get('content-type'), await response.text()], expected);
  }
  URL.revokeObjectURL(blob);
  for (const url of [blob, 'data:;base64,*', 'unknown:scheme']) await rejects(fetch(url), { name: 'TypeError', message: 'fetch failed' });
});

test('objects with hidden state are refused, not cloned empty', () => {
  for (const value of [new Headers(), new Request(URL_), new Response(), new FormData(), new URLPattern()]) {
    throws(() => structuredClone(value), { name: 'DataCloneError' });
  }
});

test("a clone and its original both get the source's error, and together cancel it", async () => {
  const failing = new Response(new ReadableStream({ pull: (controller) => controller.error(new RangeError('x')) }));
  for (const response of [failing.clone(), failing]) await rejects(response.text(), { name: 'RangeError' });
  let reasons;
  const endless = new Response(new ReadableStream({ cancel: (reason) => void (reasons = reason) }));
  await Promise.all([endless.clone().body.cancel(2), endless.body.cancel(1)]);
  deepEqual(reasons, [1, 2]);
});

test('header names are checked and lower-cased, however many there are and however often they come', () => {
  const names = Array.from({ length: 300 }, (_, index) => `X-${'N'.repeat(index)}`);
  for (let round = 0; round < 2; round++) {
    for (const name of names) deepEqual([...new Headers({ [name]: '1' }).keys()], [name.toLowerCase()]);
    throws(() => new Headers({ 'X N': '1' }), { name: 'TypeError' });
  }
});

test('setting a header replaces all of its values, and no other', () => {
  const headers = new Headers([['a', '1'], ['b', 'a'], ['a', '2'], ['c', '3'], ['a', '4']]);
  headers.set('A', '5');
  deepEqual([...headers], [['a', '5'], ['b', 'a'], ['c', '3']]);
});
