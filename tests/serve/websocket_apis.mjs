// Each case runs in a request to this tenant, and dials the tenant's own sockets through the server.
import { deepStrictEqual as deepEqual, rejects, strictEqual as equal, throws } from 'node:assert';
import { on, once } from 'node:events';

const next = async (socket, type) => (await once(socket, type))[0];
const closing = (socket) => new Promise((done) => socket.addEventListener('close', done));
const summary = ({ code, reason, wasClean }) => [code, reason, wasClean];
const UPGRADE = { headers: { upgrade: 'websocket' } };

function accepted(setUp, init = {}, options = undefined) {
  const [client, socket] = Object.values(new WebSocketPair());
  socket.accept(options);
  setUp(socket);
  return new Response(null, { ...init, status: 101, webSocket: client });
}

const routes = {
  echo: (request) => {
    const protocol = request.headers.get('sec-websocket-protocol')?.split(', ').at(-1);
    const headers = protocol && { 'sec-websocket-protocol': protocol };
    return accepted((socket) => socket.addEventListener('message', ({ data }) => socket.send(data)), { headers });
  },
  // Frameworks copy a response in order to add headers to it.
  copied: (request) => new Response(null, routes.echo(request)),
  header: (request) => accepted((socket) => socket.send(request.headers.get('authorization'))),
  early: () => accepted((socket) => {
    socket.send('first');
    socket.send(new Uint8Array([1, 2]));
    socket.close(1008, 'policy');
  }),
  halfOpen: () => accepted((socket) => socket.addEventListener('close', ({ code }) => {
    socket.send(`${socket.readyState}`);
    socket.close(code + 1);
  }), {}, { allowHalfOpen: true }),
  proxy: (request) => fetch(new URL('/echo', request.url), request),
  deno: (request) => {
    const { socket, response } = Deno.upgradeWebSocket(request, { protocol: 'b' });
    const before = socket.readyState;
    socket.onopen = () => socket.send(`${before} ${socket.readyState} ${socket.protocol} ${socket.binaryType}`);
    return response;
  },
  plain: () => new Response('no socket', { status: 403 }),
};

const cases = {
  async client(origin) {
    const socket = new WebSocket(`${origin}/copied`, ['a', 'b']);
    deepEqual([socket.readyState, socket.binaryType, socket.url], [0, 'blob', `ws${origin.slice(4)}/copied`]);
    throws(() => socket.send('early'), { name: 'InvalidStateError' });
    await next(socket, 'open');
    equal(socket.protocol, 'b');
    socket.send(new Blob(['blob']));
    const { data, origin: from } = await next(socket, 'message');
    deepEqual([await data.text(), from], ['blob', `ws${origin.slice(4)}`]);
    socket.binaryType = 'arraybuffer';
    socket.send(new Uint16Array([1, 2, 3]).subarray(1));
    deepEqual(new Uint16Array((await next(socket, 'message')).data), new Uint16Array([2, 3]));
    socket.send('\ud800');
    equal((await next(socket, 'message')).data, '\ufffd');
    throws(() => socket.close(999), { name: 'InvalidAccessError' });
    throws(() => socket.close(1000, 'é'.repeat(62)), { name: 'SyntaxError' });
    socket.close(3000, 'é');
    socket.send('é');
    deepEqual([socket.readyState, socket.bufferedAmount], [2, 2]);
    deepEqual([...summary(await closing(socket)), socket.readyState], [3000, 'é', true, 3]);
  },

  async mistakes(origin) {
    for (const given of [['nothing'], ['ftp://a/'], ['ws://a/#'], ['ws://a/', ['x', 'X']], ['ws://a/', 'a b']]) {
      throws(() => new WebSocket(...given), { name: 'SyntaxError' });
    }
    const cancelled = new WebSocket(`${origin}/echo`);
    cancelled.close();
    await Promise.all([
      [cancelled, /closed before/],
      [new WebSocket(`${origin}/plain`), /status 403/],
      [new WebSocket(`${origin}/early`, 'unanswered'), /protocols/],
      [new WebSocket('ws://127.0.0.2:8000/'), /connect/],
    ].map(async ([socket, pattern]) => {
      const [error, close] = await Promise.all([next(socket, 'error'), closing(socket)]);
      deepEqual([pattern.test(error.message), ...summary(close)], [true, 1006, '', false], error.message);
    }));
    const [client, server] = Object.values(new WebSocketPair());
    throws(() => server.send(''), /accepted/);
    throws(() => new Response(null, { status: 101 }), RangeError);
    throws(() => new Response(null, { webSocket: client }), RangeError);
    throws(() => new Response(null, { status: 101, webSocket: {} }), TypeError);
    throws(() => new Response(null, { status: 101, webSocket: client }).clone(), TypeError);
    throws(() => Deno.upgradeWebSocket(new Request(origin)), /Upgrade/);
    await rejects(fetch('http://127.0.0.2:8000/', UPGRADE), TypeError);
  },

  async credentials(origin) {
    const inURL = new WebSocket(`${origin.replace('//', '//ada:p%40ss@')}/header`);
    equal((await next(inURL, 'message')).data, `Basic ${btoa('ada:p@ss')}`);
    const inOptions = new WebSocket(`${origin}/header`, { headers: { authorization: 'token' } });
    equal((await next(inOptions, 'message')).data, 'token');
    inURL.close();
    inOptions.close();
    deepEqual(summary(await closing(inOptions)), [1005, '', true]);
  },

  async sentBeforeTheResponse(origin) {
    const socket = new WebSocket(`${origin}/early`);
    const seen = [];
    socket.onmessage = ({ data }) => seen.push(data.size ?? data);
    deepEqual([...summary(await closing(socket)), seen], [1008, 'policy', true, ['first', 2]]);
  },

  async halfOpen(origin) {
    const { webSocket } = await fetch(`${origin}/halfOpen`, UPGRADE);
    webSocket.accept();
    webSocket.close(4000);
    const [message, close] = await Promise.all([next(webSocket, 'message'), closing(webSocket)]);
    deepEqual([message.data, close.code], ['2', 4001]);
  },

  async proxy(origin) {
    const response = await fetch(`${origin}/proxy`, { headers: { upgrade: 'WebSocket', 'sec-websocket-protocol': 'x' } });
    const { webSocket } = response;
    deepEqual([response.status, webSocket.protocol, webSocket.url], [101, 'x', null]);
    webSocket.accept();
    for (let number = 0; number < 1000; number++) webSocket.send(`${number}`);
    let expected = 0;
    for await (const [{ data }] of on(webSocket, 'message')) {
      equal(data, `${expected}`);
      if (++expected === 1000) break;
    }
    webSocket.close(1011, 'done');
    deepEqual(summary(await closing(webSocket)), [1011, 'done', true]);
    const refusal = await fetch(`${origin}/plain`, UPGRADE);
    deepEqual([refusal.status, refusal.webSocket, await refusal.text()], [403, null, 'no socket']);
  },

  // Each listener holds 4 MB, so the sockets together would pass the limit on memory.
  async closedSocketsAreCollected(origin) {
    for (let count = 0; count < 60; count++) {
      const { webSocket } = await fetch(`${origin}/early`, UPGRADE);
      const held = new Uint8Array(4e6).fill(1);
      webSocket.addEventListener('message', () => held[0]++);
      webSocket.accept();
      await closing(webSocket);
    }
  },

  async pairInMemory() {
    const [left, right] = Object.values(new WebSocketPair());
    left.accept();
    const bytes = new Uint8Array([1]);
    left.send(bytes);
    bytes[0] = 2;
    right.accept();
    deepEqual(new Uint8Array((await next(right, 'message')).data), new Uint8Array([1]));
    right.close(4000, 'over');
    for (const close of await Promise.all([closing(left), closing(right)])) deepEqual(summary(close), [4000, 'over', true]);
  },

  async deno(origin) {
    const socket = new WebSocket(`${origin}/deno`, ['a', 'b']);
    equal((await next(socket, 'message')).data, '0 1 b arraybuffer');
    socket.close();
  },
};

Deno.serve(async (request) => {
  const { origin, pathname } = new URL(request.url);
  const [, first, second] = pathname.split('/');
  if (first !== 'case') return routes[first](request);
  await cases[second](origin);
  return new Response('passed');
});
