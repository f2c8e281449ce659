import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { serving, textOf } from '../net/helpers.mjs';

const responseTo = async (request) => (await once(request, 'response'))[0];
const bodyOf = async (request) => textOf(await responseTo(request));
const replying = (text) => net.createServer((socket) => socket.once('data', () => socket.end(text)));
const OK = 'HTTP/1.1 200 OK\r\n';

test('a request has the method, target, fields and body that it was given', () => {
  const server = http.createServer(async (request, response) => {
    response.end(JSON.stringify([request.method, request.url, request.headers, await textOf(request)]));
  });
  return serving(server, async ({ host, port }) => {
    const request = http.request(`http://a:b@${host}:${port}/p?q`, { method: 'put', headers: { Cookie: ['a=1', 'b=2'] }, agent: false });
    request.write('ab');
    const headers = { cookie: 'a=1; b=2', host: `${host}:${port}`, authorization: 'Basic YTpi', connection: 'close', 'transfer-encoding': 'chunked' };
    deepEqual(JSON.parse(await bodyOf(request.end('c'))), ['PUT', '/p?q', headers, 'abc']);
  });
});

test('every way to end a body', async () => {
  for (const [reply, body] of [
    [`${OK}Content-Length: 2\r\n\r\nab`, 'ab'],
    [`${OK}Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n`, 'a'],
    [`${OK}\r\nuntil the end`, 'until the end'],
    ['HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n', ''],
    [`HTTP/1.1 103 Early Hints\r\n\r\n${OK}Content-Length: 1\r\n\r\na`, 'a'],
  ]) await serving(replying(reply), async (target) => equal(await bodyOf(http.get(target)), body));
});

test('a truncated or malformed response is an error', async () => {
  for (const [reply, expected] of [
    ['', { code: 'ECONNRESET', message: 'socket hang up' }],
    [`${OK}Content-Le`, { code: 'ECONNRESET', message: 'socket hang up' }],
    [`${OK}Content-Length: 3\r\n\r\nab`, { code: 'ECONNRESET', message: 'aborted' }],
    [`${OK}Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n`, { code: 'ECONNRESET', message: 'aborted' }],
    [`${OK}Content-Length: 1\r\nContent-Length: 2\r\n\r\n`, { code: 'HPE_UNEXPECTED_CONTENT_LENGTH' }],
    [`${OK}A: ${'b'.repeat(20_000)}\r\n\r\n`, { code: 'HPE_HEADER_OVERFLOW' }],
    ['SSH-2.0\r\n', { code: 'HPE_INVALID_CONSTANT' }],
  ]) await serving(replying(reply), (target) => rejects(bodyOf(http.get(target)), expected));
});

test('repeated fields are joined, listed or dropped, by their kind', () =>
  serving(replying(`${OK}A: 1\r\na: 2\r\nSet-Cookie: b\r\nSet-Cookie: c\r\nETag: d\r\nETag: e\r\n\r\n`), async (target) => {
    deepEqual((await responseTo(http.get(target))).resume().headers, { a: '1, 2', 'set-cookie': ['b', 'c'], etag: 'd' });
  }));

test('an agent reuses its sockets, and queues requests over its limit', () =>
  serving(http.createServer((request, response) => response.end(`${request.socket.remotePort}`)), async (target) => {
    const agent = new http.Agent({ keepAlive: true, maxSockets: 2 });
    const ports = await Promise.all(Array.from({ length: 6 }, () => bodyOf(http.get({ ...target, agent }))));
    equal(new Set(ports).size, 2);
    await new Promise(setImmediate);
    const again = http.get({ ...target, agent });
    deepEqual([ports.includes(await bodyOf(again)), again.reusedSocket], [true, true]);
    agent.destroy();
  }));

test('a large body streams both ways', () =>
  serving(http.createServer((request, response) => request.pipe(response)), async (target) => {
    const body = 'x'.repeat(2 << 20);
    equal((await bodyOf(http.request({ ...target, method: 'POST' }).end(body))) === body, true);
  }));

test('the body waits for 100 Continue', () =>
  serving(http.createServer((request, response) => request.pipe(response)), async (target) => {
    const request = http.request({ ...target, method: 'POST', headers: { Expect: '100-continue' } });
    equal(await bodyOf(request.on('continue', () => request.end('now'))), 'now');
  }));

test('an upgrade or a tunnel hands both sockets over', async () => {
  const upgrade = { Connection: 'Upgrade', Upgrade: 'echo' };
  for (const [event, options, reply] of [
    ['upgrade', { headers: upgrade }, 'HTTP/1.1 101 Switching\r\nConnection: Upgrade\r\nUpgrade: echo\r\n'],
    ['connect', { method: 'CONNECT', path: 'name:1' }, OK],
  ]) {
    const server = http.createServer().on(event, (request, socket) => socket.pipe(socket).write(`${reply}\r\nfirst `));
    await serving(server, async (target) => {
      const [, socket, head] = await once(http.get({ ...target, ...options }), event);
      equal(head + (await textOf(socket.end('second'))), 'first second');
    });
  }
});

test('a request that gets no answer can time out or be aborted', () =>
  serving(http.createServer(() => {}), async (target) => {
    const request = http.get({ ...target, timeout: 5 });
    await rejects(responseTo(request.on('timeout', () => request.destroy(new Error('too slow')))), { message: 'too slow' });
    await rejects(responseTo(http.get({ ...target, signal: AbortSignal.timeout(5) })), { name: 'AbortError' });
  }));

test("a program's text cannot split a request", () =>
  serving(http.createServer(), (target) => {
    for (const [options, code] of [
      [{ path: '/a HTTP/1.1\r\n' }, 'ERR_UNESCAPED_CHARACTERS'],
      [{ path: '/\u010a' }, 'ERR_UNESCAPED_CHARACTERS'],
      [{ method: 'GET /' }, 'ERR_INVALID_HTTP_TOKEN'],
      [{ headers: { A: 'a\r\nB: c' } }, 'ERR_INVALID_CHAR'],
      [{ protocol: 'https:' }, 'ERR_INVALID_PROTOCOL'],
    ]) throws(() => http.request({ ...target, ...options }), { code });
  }));
