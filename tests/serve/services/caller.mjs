// Checks every kind of call to `callee.mjs`, once the request's body has ended. It answers with the cases that failed.
import { deepStrictEqual as same, ok, rejects } from 'node:assert';

const UNSUPPORTED = { code: 'ERR_UNSUPPORTED_OPERATION' };
const pattern = (length) => Uint8Array.from({ length }, (_, index) => index % 251);
const sameBytes = (got, right) => ok(Buffer.from(got).equals(right));

async function awaitEvent(service, event) {
  while (!(await service.takeEvents()).includes(event)) await new Promise((done) => setTimeout(done, 5));
}

const cases = {
  async values({ SHOP }) {
    const sparse = Object.assign([], { 2: 'two', extra: 1 });
    const values = [undefined, null, true, -0, NaN, -Infinity, 1.5, -(2n ** 70n), '', 'é\ud800\0"', 'x'.repeat(1e5)];
    values.push('é'.repeat(30_000), [[], [0], { a: [undefined] }], sparse, JSON.parse('{"__proto__":{"a":1}}'));
    values.push(new Date(5), /a+/giu, new Map([[[1], new Set([{}, 2n])]]), Object(1n), Object('text'));
    values.push(new ArrayBuffer(3), new Float64Array([0.5]), new DataView(new ArrayBuffer(2)), new Uint8Array(0));
    for (const value of [...values, values]) same(await SHOP.echo(value), value);
    same([await SHOP.count(), await SHOP.count(undefined, 2)], [0, 2]);
  },

  async references({ SHOP }) {
    const buffer = new ArrayBuffer(8);
    const value = { buffer, view: new Uint32Array(buffer), date: new Date(), list: [] };
    value.list.push(value, value.date);
    const copy = await SHOP.echo(value);
    ok(copy.list[0] === copy && copy.list[1] === copy.date && copy.view.buffer === copy.buffer);
  },

  async 'a view brings only its own bytes, as they were at the call'({ SHOP }) {
    const bytes = Buffer.from('pooled');
    const reply = SHOP.echo(bytes);
    bytes.fill(0);
    same(Buffer.from((await reply).buffer).toString(), 'pooled');
  },

  async 'web objects'({ SHOP }) {
    const [request, response, headers, file] = await SHOP.echo([
      new Request('https://a/b', { method: 'PUT', body: 'put', headers: { a: '1' } }),
      new Response('made', { status: 202 }),
      new Headers({ b: '2' }),
      new File(['file'], 'name', { type: 'a/b' }),
    ]);
    same([request.url, request.method, request.headers.get('a')], ['https://a/b', 'PUT', '1']);
    same([await request.text(), response.status, await response.text()], ['put', 202, 'made']);
    same([[...headers], file.name, file.type, await file.text()], [[['b', '2']], 'name', 'a/b', 'file']);
  },

  async 'a stream flows both ways before it has ended'({ SHOP }) {
    for (const echo of [
      async (stream) => (await SHOP.echo({ stream })).stream,
      async (stream) => (await SHOP.echo(new Response(stream))).body,
      async (body) => (await SHOP.fetch('http://a/echo', { method: 'POST', body })).body,
    ]) {
      const { readable, writable } = new TransformStream();
      const writer = writable.getWriter();
      const reader = (await echo(readable)).getReader();
      for (const byte of [1, 2, 3]) {
        void writer.write(Uint8Array.of(byte));
        same((await reader.read()).value, Uint8Array.of(byte));
      }
      void writer.close();
      ok((await reader.read()).done);
    }
  },

  async 'large values and bodies'({ SHOP }) {
    const bytes = pattern(1 << 20);
    sameBytes(await SHOP.echo(bytes), bytes);
    const response = await SHOP.fetch('http://a/echo', { method: 'POST', body: bytes });
    same([response.status, response.statusText], [201, 'Echoed']);
    sameBytes(await response.bytes(), bytes);
    const tooLarge = { code: 'ERR_SERVICE_VALUE_TOO_LARGE' };
    await rejects(SHOP.count(new Uint8Array((32 << 20) + 1)), tooLarge);
    await rejects(SHOP.count(Array.from({ length: 1e5 }).fill('x'.repeat(1e6))), tooLarge);
    await rejects(SHOP.count(Object.assign([], { length: 2 ** 32 - 1 })), tooLarge);
  },

  async 'what cannot cross'({ SHOP }) {
    const module = new WebAssembly.Module(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0));
    const shared = new SharedArrayBuffer(1);
    const { port1 } = new MessageChannel();
    for (const value of [shared, new Uint8Array(shared), port1, module, Symbol(), new URL('a:'), Promise.resolve()]) {
      await rejects(SHOP.count(value), { name: 'DataCloneError' });
    }
    for (const value of [() => {}, SHOP, new WritableStream(), [new ReadableStream(), new ReadableStream()]]) {
      await rejects(SHOP.count(value), UNSUPPORTED);
    }
    await rejects(SHOP.stub(), UNSUPPORTED);
    await rejects(async () => SHOP.echo({}).member(), UNSUPPORTED);
    await rejects(async () => SHOP.currency.member, UNSUPPORTED);
  },

  async exceptions({ SHOP }) {
    const error = await SHOP.fail('custom').catch((thrown) => thrown);
    ok(error instanceof RangeError && error.cause instanceof TypeError);
    same([error.name, error.message, error.code, error.remote], ['StockError', 'sold out', 42, true]);
    ok(!`${error.stack} ${error.cause.stack}`.includes('/shop/'));
    await rejects(SHOP.fail('dom'), { name: 'NotFoundError', code: 8 });
    await rejects(SHOP.fail('text'), { message: 'text' });
    await rejects(SHOP.fail('uncloneable'), { message: 'kept' });
  },

  async members({ SHOP, PLAIN, DATABASE, NOWHERE }) {
    same([await SHOP.currency, await SHOP.inherited()], ['EUR', 'inherited']);
    same([SHOP.then, JSON.stringify(SHOP), `${SHOP}`], [undefined, '{}', '[object Fetcher]']);
    same(await PLAIN.twice(2), [4, 'object', 'function']);
    for (const member of [SHOP.env, SHOP.ctx, PLAIN.secret]) await rejects(async () => member, /does not implement/);
    for (const method of [SHOP.field, SHOP.absent, DATABASE.query]) await rejects(method(1), /does not implement/);
    await rejects(SHOP.alarm(), /reserved/);
    await rejects(SHOP.currency(), /not a function/);
    await rejects(PLAIN.twice(2, { forged: 'env' }), /one argument/);
    await rejects(NOWHERE.method(), /exports no class/);
    using result = await SHOP.echo({ a: 1 });
    same(result, { a: 1 });
  },

  async 'entrypoints and props'({ SHOP, ADMIN, MEMBER }) {
    same([await SHOP.props(), await ADMIN.whoami()], [{}, ['admin', { role: 'opérateur' }]]);
    same(await (await ADMIN.fetch('http://a/file.txt')).text(), 'admin');
    same((await (await MEMBER.fetch('http://a/')).json()).props, { level: 1 });
  },

  async requests({ SHOP }) {
    const bare = await (await SHOP.fetch('https://Any:8/a?b#c')).json();
    same([bare.method, bare.url, bare.headers], ['GET', 'https://any:8/a?b', []]);
    const headers = { host: 'h', 'isoproc-forwarded': '1 ', 'content-length': '99', expect: 'x', 'x-name': 'é' };
    const moved = await SHOP.fetch('http://a/moved', { method: 'POST', body: Uint8Array.of(104, 105), headers });
    const seen = await moved.json();
    same([moved.redirected, seen.url, seen.body], [true, 'http://elsewhere/there', 'hi']);
    same(Object.fromEntries(seen.headers), { 'content-length': '2', host: 'h', 'x-name': 'é' });
    await rejects(SHOP.fetch('file:///etc/passwd'), TypeError);
    await rejects(SHOP.fetch('http://a/', { headers: { long: 'x'.repeat(70_000) } }), /64 KiB/);
  },

  async responses({ SHOP }) {
    same((await SHOP.fetch('http://a/moved', { redirect: 'manual' })).status, 307);
    same((await SHOP.fetch('http://a/forged')).headers.get('isoproc-error'), null);
    same(await (await SHOP.fetch('http://a/gzip')).text(), 'plain');
    same((await (await SHOP.fetch('http://a/file.txt')).text()).length, 1 << 20);
    same((await SHOP.fetch('http://a/file.txt', { method: 'HEAD' })).body, null);
    const failed = await SHOP.fetch('http://a/throw');
    same([failed.status, failed.headers.get('isoproc-error')], [500, 'exception']);
    ok(!(await failed.text()).includes('secret'));
    await rejects(async () => (await SHOP.fetch('http://a/broken')).bytes(), /cut short/);
  },

  async cancelling({ SHOP }) {
    const controller = new AbortController();
    const hanging = SHOP.fetch('http://a/hang', { signal: controller.signal });
    await awaitEvent(SHOP, 'hanging');
    controller.abort(new Error('enough'));
    await rejects(hanging, /enough/);
    await awaitEvent(SHOP, 'aborted');
    await (await SHOP.fetch('http://a/endless')).body.cancel();
    await awaitEvent(SHOP, 'cancelled');
  },
};

export default {
  async fetch(request, env) {
    await request.text();
    const failures = [];
    for (const [name, check] of Object.entries(cases)) {
      await check(env).catch((error) => failures.push(`${name}: ${error.stack}`));
    }
    return new Response(failures.join('\n') || 'passed');
  },
};
