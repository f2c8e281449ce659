// A tenant that runs the case named by its path, and answers "passed" or with what went wrong.

import { deepStrictEqual as same, ok, rejects, throws } from 'node:assert';

const cache = caches.default;
const KIB = 1024;
const FRESH = { 'cache-control': 'max-age=600' };
const EARLIER = 'Mon, 01 Jan 2001 00:00:00 GMT';
const LATER = 'Tue, 02 Jan 2001 00:00:00 GMT';

let count = 0;
const newUrl = () => `https://example.com/${count++}`;
const fresh = (body, headers) => new Response(body, { headers: { ...FRESH, ...headers } });
const textAt = async (url, headers) => (await cache.match(new Request(url, { headers })))?.text();
const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

const cases = {
  async storing() {
    const cookie = { 'set-cookie': 'id=1' };
    const login = { authorization: 'Bearer 1' };
    const future = new Date(Date.now() + 600_000).toUTCString();
    // Whether it is stored, Cache-Control, the response's other headers, the request's, and the status.
    const rows = [
      [true, 'max-age=60'],
      [true, 'Public, MAX-AGE="60"'],
      [true, 'max-age=0, s-maxage=60'],
      [true, 'max-age=99999999999999999999999'],
      [true, 'public'],
      [true, '', { expires: future }],
      [true, 'max-age=60', { expires: EARLIER, age: '30' }],
      [true, 'max-age=60, private=Set-Cookie', cookie],
      [true, 'max-age=60, no-cache="set-cookie"', cookie],
      [true, 'max-age=60, public', {}, login],
      [true, 's-maxage=60', {}, login],
      [true, 'max-age=60', {}, { 'cache-control': 'no-store' }],
      [true, 'max-age=60', {}, {}, 404],
      [false, ''],
      [false, '', { 'last-modified': EARLIER }],
      [false, 'max-age=0'],
      [false, 'max-age=soon'],
      [false, 'max-age=60, s-maxage=0'],
      [false, 'max-age=60, no-store'],
      [false, 'max-age=60, no-cache'],
      [false, 'max-age=60, PRIVATE'],
      [false, 'max-age=60; private'],
      [false, 'max-age=60, private="set-cookie, x-user"'],
      [false, 'max-age=60, private=set-cookie, private', cookie],
      [false, 'max-age=60, public', cookie],
      [false, 'max-age=60', { age: '60' }],
      [false, 'max-age=60', { 'cdn-cache-control': 'no-store' }],
      [false, 'max-age=60', { vary: 'cookie; accept' }],
      [false, 'max-age=60', {}, login],
      [false, 'max-age=60', {}, {}, 500],
      [false, 'public', { expires: '0' }],
      [false, '', { expires: EARLIER }],
      [false, '', { expires: future, pragma: 'no-cache' }],
    ];
    const wrong = [];
    for (const row of rows) {
      const [isStored, control, others, headers, status = 200] = row;
      const request = new Request(newUrl(), { headers });
      const response = new Response('a', { status, headers: others });
      if (control) response.headers.set('cache-control', control);
      same([await cache.put(request, response), response.bodyUsed], [undefined, true]);
      const found = await cache.match(request.url);
      if (found?.status !== (isStored ? status : undefined) || found?.headers.has('set-cookie')) wrong.push(row);
    }
    same(JSON.stringify(wrong), '[]');
  },

  async contents() {
    const url = newUrl();
    const bytes = Uint8Array.from({ length: 200 * KIB }, (_, index) => index % 251);
    await cache.put(url, fresh(new Blob([bytes]).stream(), { age: '7', 'x-name': 'a' }));
    const found = await cache.match(new URL(url));
    const shown = ['content-length', 'cf-cache-status', 'x-name'].map((name) => found.headers.get(name));
    same(shown, ['204800', 'HIT', 'a']);
    ok(found.headers.get('age') >= 7 && found.headers.get('age') < 70);
    throws(() => found.headers.set('x-name', 'b'), TypeError);
    same([await cache.delete(url), await cache.delete(url), await cache.match(url)], [true, false, undefined]);
    same(await found.bytes(), bytes);
    await cache.put(url, new Response(null, { status: 204, headers: FRESH }));
    same((await cache.match(url)).body, null);
  },

  async expiry() {
    const url = newUrl();
    await cache.put(url, new Response('a', { headers: { 'cache-control': 'max-age=61', age: '59' } }));
    same(await textAt(url), 'a');
    await sleep(2100);
    same([await cache.delete(url), await textAt(url)], [false, undefined]);
  },

  async keys() {
    const url = newUrl();
    await cache.put(url, fresh('old'));
    await cache.put(url, fresh('default'));
    await (await caches.open('default')).put(url, fresh('named'));
    await cache.put(new Request(url, { cf: { cacheKey: `${url}/ada` } }), fresh('ada'));
    same([await textAt(url), await textAt(`${url}#part`), await textAt(`${url}?a`)], ['default', 'default', undefined]);
    same(await (await (await caches.open('default')).match(url)).text(), 'named');
    same(await (await cache.match(new Request(url, { cf: { cacheKey: `${url}/ada` } }))).text(), 'ada');
    const post = new Request(url, { method: 'POST', body: 'kept' });
    same([await cache.match(post), await cache.delete(post)], [undefined, false]);
    same(await (await cache.match(post, { ignoreMethod: true })).text(), 'default');
    same([await cache.delete(post, { ignoreMethod: true }), await post.text()], [true, 'kept']);
  },

  async vary() {
    const url = newUrl();
    const put = (cookie) => cache.put(new Request(url, { headers: { cookie } }), fresh(cookie, { vary: 'Cookie' }));
    await cache.put(url, fresh('for all'));
    await put('ada');
    await put('bob');
    const users = [{ cookie: 'ada' }, { cookie: 'bob' }, { cookie: 'eve' }, {}];
    const found = await Promise.all(users.map((headers) => textAt(url, headers)));
    same(found, ['ada', 'bob', undefined, undefined]);
    for (let user = 0; user < 64; user++) await put(`${user}`);
    same([await textAt(url, { cookie: 'bob' }), await textAt(url, { cookie: '0' })], [undefined, '0']);
    same([await cache.delete(url), await textAt(url, { cookie: '0' })], [true, undefined]);
  },

  async conditions() {
    const url = newUrl();
    await cache.put(url, fresh('0123456789', { etag: '"a"', 'last-modified': LATER }));
    const whole = [200, '0123456789', null];
    const unchanged = [304, '', null];
    for (const [headers, expected] of [
      [{ 'if-none-match': '"b", W/"a"' }, unchanged],
      [{ 'if-none-match': '*', range: 'bytes=0-1' }, unchanged],
      [{ 'if-none-match': '"b"' }, whole],
      [{ 'if-modified-since': LATER }, unchanged],
      [{ 'if-modified-since': EARLIER }, whole],
      [{ range: 'bytes=2-4' }, [206, '234', 'bytes 2-4/10']],
      [{ range: 'bytes=-2' }, [206, '89', 'bytes 8-9/10']],
      [{ range: 'bytes=7-99', 'if-range': '"a"' }, [206, '789', 'bytes 7-9/10']],
      [{ range: 'bytes=10-' }, [416, '', 'bytes */10']],
      [{ range: 'bytes=7-', 'if-range': '"b"' }, whole],
      [{ range: 'pages=1' }, whole],
      [{ 'if-none-match': '"b"', 'if-modified-since': LATER }, whole],
    ]) {
      const found = await cache.match(new Request(url, { headers }));
      same([headers, found.status, await found.text(), found.headers.get('content-range')], [headers, ...expected]);
    }
    const found = await cache.match(new Request(url, { headers: { range: 'bytes=0-1,8-' } }));
    const [, boundary] = found.headers.get('content-type').split('multipart/byteranges; boundary=');
    const type = 'Content-Type: text/plain;charset=UTF-8';
    const part = (range) => `--${boundary}\r\n${type}\r\nContent-Range: bytes ${range}/10`;
    same(await found.text(), `${part('0-1')}\r\n\r\n01\r\n${part('8-9')}\r\n\r\n89\r\n--${boundary}--`);
  },

  async mistakes() {
    const url = newUrl();
    const used = fresh('a');
    await used.text();
    await rejects(cache.put(url, used), TypeError);
    await rejects(cache.put(url, 'a'), TypeError);
    await rejects(cache.put(new Request(url, { method: 'POST' }), fresh('a')), TypeError);
    await rejects(cache.put(url, new Response('a', { status: 206, headers: FRESH })), TypeError);
    await rejects(cache.put(url, fresh('a', { vary: 'accept, *' })), TypeError);
    await rejects(cache.match('/relative'), TypeError);
    await rejects(cache.match(url, { ignoreSearch: true }), /not (supported|implemented)/);
    await rejects(async () => cache.keys(), /not (supported|implemented)/);
    await rejects(async () => caches.has('a'), /not (supported|implemented)/);
    const broken = new ReadableStream({ pull: (controller) => controller.error(new Error('broken')) });
    await rejects(cache.put(url, fresh(broken)), /broken/);
    same(await cache.match(url), undefined);
  },

  // The remaining cases need a limit of 1 MiB.
  async eviction() {
    const urls = Array.from({ length: 6 }, newUrl);
    for (const url of urls) {
      await cache.put(url, fresh(new Uint8Array(200 * KIB)));
      await textAt(urls[0]);
    }
    const sizes = await Promise.all(urls.map(async (url) => (await textAt(url))?.length / KIB || 0));
    same(sizes, [200, 0, 200, 200, 200, 200]);
    // Keys and headers count.
    const long = 'x'.repeat(60 * KIB);
    for (let index = 0; index < 9; index++) await cache.put(newUrl() + long, fresh('', { long }));
    same(await textAt(urls[5]), undefined);
  },

  async oversized() {
    const url = newUrl();
    await cache.put(url, fresh(new Uint8Array(256 * KIB)));
    await cache.put(url, fresh('a', { long: 'x'.repeat(200 * KIB) }));
    let pulls = 0;
    let isCancelled = false;
    const endless = new ReadableStream({
      pull: (controller) => controller.enqueue(new Uint8Array(64 * KIB).fill(++pulls)),
      cancel: () => void (isCancelled = true),
    }, { highWaterMark: 0 });
    await cache.put(url, fresh(endless));
    same([pulls, isCancelled, await cache.match(url)], [4, true, undefined]);
  },

  async concurrent() {
    const { promise: released, resolve: release } = Promise.withResolvers();
    let held = 0;
    async function* slow() {
      yield new Uint8Array(200 * KIB);
      held++;
      await released;
    }
    const puts = Array.from({ length: 30 }, () => cache.put(newUrl(), fresh(slow())));
    await sleep(20);
    ok(held >= 5 && held <= 10, `${held}`);
    release();
    await Promise.all(puts);
    const url = newUrl();
    await cache.put(url, fresh(new Uint8Array(200 * KIB)));
    same((await textAt(url)).length, 200 * KIB);
  },
};

export default {
  fetch: (request) => cases[new URL(request.url).pathname.slice(1)]().then(
    () => new Response('passed'),
    (error) => new Response(`${error.stack}`),
  ),
};
