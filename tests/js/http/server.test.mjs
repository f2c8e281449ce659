// What a server puts on the wire, for what it is sent.

import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { inherits } from 'node:util';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { serving, textOf } from '../net/helpers.mjs';

const lines = (...parts) => parts.join('\r\n');
const get = (path, ...fields) => lines(`GET ${path} HTTP/1.1`, 'Host: a', ...fields, '', '');
const post = (fields, body) => lines('POST /echo HTTP/1.1', 'Host: a', 'Connection: close', ...fields, '', body);
const CLOSE = 'Connection: close';
const ok = (...rest) => lines('HTTP/1.1 200 OK', ...rest);
const refusal = (status) => lines(`HTTP/1.1 ${status}`, CLOSE, '', '');
const BAD = refusal('400 Bad Request');
const KEPT = ['Connection: keep-alive', 'Keep-Alive: timeout=5'];

const routes = {
  '/': (request, response) => response.end('h\u00e9'),
  '/late': (request, response) => setImmediate(() => response.end('late')),
  '/empty': (request, response) => response.writeHead(204).end('dropped'),
  '/latin1': (request, response) => response.setHeader('A', ['\u00ff', 2]).end(Buffer.from('b')),
  '/chunks'(request, response) {
    response.write('ab');
    response.addTrailers({ Sum: '1' });
    setImmediate(() => response.end('c'));
  },
  '/echo'(request, response) {
    textOf(request).then((body) => response.end(body + request.rawTrailers), () => {});
  },
};

const create = (options = {}) =>
  http.createServer(options, (request, response) => {
    response.sendDate = false;
    routes[request.url](request, response);
  });

async function send(target, text) {
  const socket = net.connect(target);
  socket.write(text);
  let reply = '';
  await once(socket.setEncoding('latin1').on('data', (chunk) => (reply += chunk)), 'close');
  return reply;
}

test('responses and their framing', () =>
  serving(create(), async (target) => {
    for (const [request, response] of [
      [get('/', CLOSE), ok(CLOSE, 'Content-Length: 3', '', 'h\xc3\xa9')],
      [get('/', CLOSE).replace('GET', 'HEAD'), ok(CLOSE, '', '')],
      [get('/empty', CLOSE), refusal('204 No Content')],
      [get('/latin1', CLOSE), ok('A: \xff', 'A: 2', CLOSE, 'Content-Length: 1', '', 'b')],
      [get('/chunks', CLOSE), ok(CLOSE, 'Transfer-Encoding: chunked', '', '2', 'ab', '1', 'c', '0', 'Sum: 1', '', '')],
      ['GET /chunks HTTP/1.0\r\n\r\n', ok(CLOSE, '', 'abc')],
      [get('/late') + get('/empty', CLOSE), ok(...KEPT, 'Content-Length: 4', '', 'late') + refusal('204 No Content')],
      [post(['Content-Length: 2'], 'ab'), ok(CLOSE, 'Content-Length: 2', '', 'ab')],
      [post(['Transfer-Encoding: chunked'], lines('1;a="b c"', 'a', '0', 'B: c', '', '')), ok(CLOSE, 'Content-Length: 4', '', 'aB,c')],
      [post(['Expect: 100-continue', 'Content-Length: 1'], 'a'), `HTTP/1.1 100 Continue\r\n\r\n${ok(CLOSE, 'Content-Length: 1', '', 'a')}`],
    ]) equal(await send(target, request), response);
  }));

test('a request that could be read in two ways is refused', () =>
  serving(create({ maxHeaderSize: 256 }), async (target) => {
    for (const request of [
      post(['Content-Length: 1', 'Content-Length: 1'], 'a'),
      post(['Content-Length: 1', 'Transfer-Encoding: chunked'], '0\r\n\r\n'),
      ...['+1', '-1', '0x1', '1, 1', '1e0', '', '9'.repeat(30)].map((length) => post([`Content-Length: ${length}`], 'a')),
      ...['gzip', 'chunked, gzip', 'xchunked', 'chunked, chunked'].map((codings) => post([`Transfer-Encoding: ${codings}`], '0\r\n\r\n')),
      ...['g\r\n', '-1\r\n', '1\na\r\n', '1;a\nb\r\n', '1\r\nabc', `${'f'.repeat(17)}\r\n`].map((body) => post(['Transfer-Encoding: chunked'], body)),
      ...['A : b', 'A: b\nC: d', 'A: b\r\n c', 'A: \0', ': b'].map((field) => get('/', field)),
      'BREW / HTTP/1.1\r\n\r\n',
    ]) equal(await send(target, request), BAD, JSON.stringify(request));
    equal(await send(target, get('/', `A: ${'b'.repeat(256)}`)), refusal('431 Request Header Fields Too Large'));
    equal((await send(target, 'GET / HTTP/1.1\r\n\r\n')).slice(0, 12), 'HTTP/1.1 400');
  }));

test('a request may arrive a byte at a time', () =>
  serving(create(), async (target) => {
    const socket = net.connect({ ...target, noDelay: true });
    const reply = textOf(socket);
    for (const character of post(['Transfer-Encoding: chunked'], lines('2', 'ab', '0', 'C: d', '', ''))) {
      await new Promise((resolve) => socket.write(character, () => setImmediate(resolve)));
    }
    equal(await reply, ok(CLOSE, 'Content-Length: 5', '', 'abC,d'));
  }));

test('slow and idle clients are dropped', async () => {
  const timeout = refusal('408 Request Timeout');
  for (const [options, request, response] of [
    [{ headersTimeout: 10 }, 'GET / HT', timeout],
    [{ requestTimeout: 10 }, post(['Content-Length: 2'], 'a'), timeout],
    [{ keepAliveTimeout: 10, keepAliveTimeoutBuffer: 0 }, get('/empty'), lines('HTTP/1.1 204 No Content', KEPT[0], 'Keep-Alive: timeout=0', '', '')],
  ]) {
    await serving(create({ ...options, connectionsCheckingInterval: 5 }), async (target) => {
      // The server may give up before it has read the request, and the kernel then resets the connection.
      equal(await send(target, request).catch(() => timeout), response);
    });
  }
});

test('closing a server ends its idle connections', async () => {
  const server = create({ keepAliveTimeout: 0 });
  await serving(server, async (target) => {
    const socket = net.connect(target);
    socket.write(get('/'));
    await once(socket, 'data');
    await Promise.all([once(server.close(), 'close'), once(socket, 'end')]);
  });
});

test('a client that leaves aborts its request and closes its response', async () => {
  const server = http.createServer();
  await serving(server, async (target) => {
    const socket = net.connect(target);
    socket.write(get('/'));
    const [request, response] = await once(server, 'request');
    socket.destroy();
    const [[error]] = await Promise.all([once(request, 'error'), once(response, 'close')]);
    deepEqual([error.code, request.aborted, response.writableEnded], ['ECONNRESET', true, false]);
  });
});

test('a handler that throws does not lose the requests behind its own', async () => {
  // Node drops the connection instead.
  if (!process.versions.isoproc) return;
  const errors = [];
  const survive = (error) => errors.push(error.message);
  process.on('uncaughtException', survive);
  const server = http.createServer((request, response) => {
    response.end();
    if (request.url === '/bad') throw new Error('thrown');
  });
  await serving(server, async (target) => {
    const socket = net.connect(target);
    socket.write(get('/bad', 'Content-Length: 1') + `a${get('/', CLOSE)}`);
    deepEqual([(await textOf(socket)).match(/HTTP.*/g), errors], [[ok(), ok()], ['thrown']]);
  }).finally(() => process.off('uncaughtException', survive));
});

test("a program's text cannot split a response", () => {
  const split = 'a\r\nB: c';
  for (const [call, code] of [
    [(response) => response.setHeader('A', split), 'ERR_INVALID_CHAR'],
    [(response) => response.setHeader('A', '\u010d\u010a'), 'ERR_INVALID_CHAR'],
    [(response) => response.setHeader(split, 'a'), 'ERR_INVALID_HTTP_TOKEN'],
    [(response) => response.appendHeader('A', ['a', split]), 'ERR_INVALID_CHAR'],
    [(response) => response.writeHead(200, split), 'ERR_INVALID_CHAR'],
    [(response) => response.writeHead(200, { A: split }), 'ERR_INVALID_CHAR'],
    [(response) => response.writeHead(200, ['A', split]), 'ERR_INVALID_CHAR'],
    [(response) => response.writeHead(split), 'ERR_HTTP_INVALID_STATUS_CODE'],
    [(response) => response.addTrailers({ A: split }), 'ERR_INVALID_CHAR'],
    [(response) => response.writeEarlyHints({ link: '</a>', A: split }), 'ERR_INVALID_CHAR'],
    [(response) => response.writeHead(200).setHeader('A', 'a'), 'ERR_HTTP_HEADERS_SENT'],
  ]) throws(() => call(new http.ServerResponse({ method: 'GET' })), { code });
});

test('the classes can be extended and patched in the old way', () => {
  function Response(request) {
    http.ServerResponse.call(this, request);
  }
  inherits(Response, http.ServerResponse);
  Response.prototype.writeHead = function (status) {
    return http.ServerResponse.prototype.writeHead.call(this, status, { Patched: 'yes' });
  };
  const server = http.Server({ ServerResponse: Response }, (request, response) => response.end(response.getHeaderNames().join()));
  return serving(server, async (target) => equal((await send(target, get('/', CLOSE))).split('\r\n')[1], 'Patched: yes'));
});
