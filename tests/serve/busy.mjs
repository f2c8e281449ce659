// The tenant of `busy.rs`: what busy, well-written apps do. It runs with 8 sockets and 16 files.

import { deepEqual, equal, ok, rejects } from 'node:assert/strict';
import crypto from 'node:crypto';
import dns from 'node:dns/promises';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import zlib from 'node:zlib';

const PORT = Number(process.env.PORT);
const ORIGIN = `http://127.0.0.1:${PORT}`;
const SELF = import.meta.filename;

const many = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));
const get = async (options) => text((await once(http.get({ port: PORT, ...options }), 'response'))[0]);

async function connect(options) {
  const socket = net.connect({ host: '127.0.0.1', port: PORT, ...options });
  await once(socket, 'connect');
  return socket;
}

/** A client as database drivers make them: it listens for good, and may have a long timer of its own. */
async function openClient(lifetime) {
  const client = { socket: await connect() };
  if (lifetime) client.timer = setTimeout(() => client.socket.end(), lifetime);
  client.socket.on('data', () => client.onReply());
  client.query = () => new Promise((resolve) => {
    client.onReply = resolve;
    client.socket.write('GET /quick HTTP/1.1\r\n\r\n');
  });
  await client.query();
  return client;
}

async function withAllSockets(body) {
  const held = await many(8, () => connect());
  await body(held);
  for (const socket of held) socket.destroy();
}

const pool = [];

const cases = {
  async fetches() {
    await many(100, async () => equal(await (await fetch(`${ORIGIN}/slow`)).text(), 'ok'));
    await many(100, async () => equal(await (await fetch(`http://localhost:${PORT}/quick`)).text(), 'ok'));
  },

  async everyKindOfSocket() {
    const kinds = [
      () => get({ host: '127.0.0.1', path: '/slow' }),
      () => get({ host: 'localhost', path: '/slow', agent: new http.Agent({ keepAlive: true }) }),
      () => fetch(`${ORIGIN}/slow`).then((response) => response.text()),
      () => dns.lookup('localhost'),
      async () => (await connect()).destroy(),
    ];
    await many(100, (index) => kinds[index % kinds.length]());
  },

  async idleConnectionsMakeWay() {
    const agent = new http.Agent({ keepAlive: true });
    await many(8, () => get({ host: '127.0.0.1', path: '/slow', agent }));
    await withAllSockets(() => {});
  },

  order: () => withAllSockets(async (held) => {
    const order = [];
    const done = many(10, async (index) => {
      const socket = await connect();
      order.push(index);
      socket.destroy();
    });
    await sleep(20);
    held[0].destroy();
    await done;
    deepEqual(order, [...Array(10).keys()]);
  }),

  abortedWaits: () => withAllSockets(async () => {
    await rejects(fetch(ORIGIN, { signal: AbortSignal.timeout(120) }), { name: 'TimeoutError' });
    await rejects(connect({ signal: AbortSignal.timeout(20) }), { name: 'AbortError' });
    const files = Array.from({ length: 16 }, () => fs.openSync(SELF));
    await rejects(text(fs.createReadStream(SELF, { signal: AbortSignal.timeout(20) })), { name: 'AbortError' });
    await rejects(fs.promises.writeFile('never', '', { signal: AbortSignal.timeout(20) }), { name: 'AbortError' });
    files.forEach((fd) => fs.closeSync(fd));
  }),

  waitingIsNoAttempt: () => withAllSockets(async (held) => {
    const addresses = ['127.0.0.1', '127.0.0.2'].map((address) => ({ address, family: 4 }));
    const lookup = (host, options, done) => done(null, addresses);
    const connecting = connect({ host: 'two.test', lookup, autoSelectFamilyAttemptTimeout: 200 });
    await sleep(400);
    held[0].destroy();
    const socket = await connecting;
    equal(socket.remoteAddress, '127.0.0.1');
    socket.destroy();
  }),

  async files() {
    const streams = many(1000, () => text(fs.createReadStream(SELF, { end: 1 })));
    await sleep(1);
    fs.closeSync(fs.openSync(SELF));
    deepEqual(new Set(await streams), new Set(['//']));
    await many(1000, () => fs.promises.readFile(SELF));
    await many(200, async () => (await fs.promises.opendir('.')).close());
  },

  async forgottenFiles() {
    for (let count = 0; count < 50; count++) await fs.promises.open(SELF);
    for (let count = 0; count < 50; count++) await fs.promises.opendir('.');
  },

  async jobs() {
    const data = Buffer.from('hello '.repeat(1000));
    const quality = { params: { [zlib.constants.BROTLI_PARAM_QUALITY]: 9 } };
    await many(100, () => promisify(zlib.brotliCompress)(data));
    await many(100, () => buffer(zlib.createBrotliCompress().end(data)));
    await many(100, () => buffer(new Blob([data]).stream().pipeThrough(new CompressionStream('brotli'))));
    await many(1000, () => promisify(zlib.gzip)(data));
    await many(6, () => promisify(zlib.brotliCompress)(Buffer.alloc(200_000), quality));
    await many(5, () => promisify(crypto.scrypt)('', '', 8, { N: 2 ** 16, maxmem: 2 ** 27 }));
  },

  async timeoutSignals() {
    const { signal } = new AbortController();
    for (let count = 0; count < 1000; count++) AbortSignal.any([signal, AbortSignal.timeout(60_000)]);
    await many(50, async () => (await fetch(`${ORIGIN}/quick`, { signal: AbortSignal.timeout(60_000) })).text());

    const controller = new AbortController();
    const [unheard, heard] = [AbortSignal.timeout(100), AbortSignal.any([AbortSignal.timeout(150)])];
    const combined = AbortSignal.any([controller.signal, AbortSignal.timeout(100)]);
    await once(heard, 'abort');
    controller.abort();
    deepEqual([unheard, heard, combined].map(({ reason }) => reason.name), Array(3).fill('TimeoutError'));
  },

  unreadResponse: async () => ok((await fetch(`${ORIGIN}/large`)).ok),
  forgottenClient: () => openClient(),
  forgottenClientWithTimer: () => openClient(3_600_000),

  async openPool() {
    pool.push(await openClient(), await openClient(3_600_000));
  },

  async usePool() {
    await Promise.all(pool.map((client) => client.query()));
    ok(pool[1].timer.hasRef() && pool[1].timer.refresh());
  },
};

export default {
  fetch: (request) => cases[new URL(request.url).pathname.slice(1)]().then(
    () => new Response('passed'),
    (error) => new Response(`${error.stack} ${error.cause}`),
  ),
};
