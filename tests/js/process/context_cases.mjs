// Places where the runtime calls back into a script. Each case runs with the store 'ada', and passes `see` as the
// callback. Its first item is the store that Node 26 shows there, except in `STRICTER_THAN_NODE`.

import { AsyncLocalStorage } from 'node:async_hooks';
import crypto from 'node:crypto';
import diagnostics from 'node:diagnostics_channel';
import dns from 'node:dns';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import { tmpdir } from 'node:os';
import readline from 'node:readline';
import { Duplex, PassThrough, Readable, Writable, duplexPair, finished, pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import zlib from 'node:zlib';

export const user = new AsyncLocalStorage();

const bob = (body) => user.run('bob', body);
const bobSoon = (body) => bob(() => setTimeout(body, 5));
const ignore = () => {};

/** What the runner is to call after each case. */
export const cleanUps = [];

function closing(resource, method = 'close') {
  cleanUps.push(() => resource[method]());
  return resource;
}

async function listen(server) {
  server.on('connection', (socket) => closing(socket.on('error', ignore), 'destroy'));
  await user.run('server', () => once(closing(server).listen(0, '127.0.0.1'), 'listening'));
  return { host: '127.0.0.1', port: server.address().port };
}

const connect = (options) => closing(net.connect(options).on('error', ignore), 'destroy');
const echo = () => listen(net.createServer((socket) => socket.pipe(socket)));

async function bobsSocket() {
  const address = await echo();
  const socket = bob(() => connect(address));
  await once(socket, 'connect');
  return socket;
}

const ROUTES = {
  '/': (response) => response.end('x'),
  '/close': (response) => response.setHeader('connection', 'close').end('x'),
  '/cut': (response) => response.write('x', () => response.destroy()),
  '/reset': (response) => response.destroy(),
  '/silent': ignore,
  '/slow': (response) => response.write('x', () => setTimeout(() => response.end('y'), 5)),
};

async function origin(agentOptions) {
  const server = http.createServer((request, response) => ROUTES[request.resume().url](response));
  server.on('upgrade', (_, socket) => {
    socket.write('HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n');
    socket.pipe(socket);
  });
  const agent = closing(new http.Agent({ keepAlive: true, ...agentOptions }), 'destroy');
  const address = { ...(await listen(server)), agent };
  return (path, options) => http.request({ ...address, path, ...options }).on('error', ignore);
}

/** Ada's request gets the idle socket that Bob's has left. */
async function reused(path, options) {
  const request = await origin();
  await bob(() => once(request('/').on('response', (response) => response.resume()).end(), 'close'));
  await sleep(1);
  return request(path, options);
}

/** Ada's request waits for the only socket, which Bob's has. */
async function queued(bobsPath, path, options) {
  const request = await origin({ maxSockets: 1 });
  bob(() => request(bobsPath).on('response', (response) => response.resume()).end());
  return request(path, options);
}

const onResponse = (request, use) => request.end().on('response', (response) => use(response.on('error', ignore)));
const onSocket = (request, use) => request.end().on('socket', use);

function clientCases(name, start) {
  const upgrade = { headers: { connection: 'upgrade', upgrade: 'echo' } };
  const cases = {
    socket: async (see) => onSocket(await start('/'), see),
    response: async (see) => onResponse(await start('/'), see),
    finish: async (see) => (await start('/')).end().on('finish', see),
    close: async (see) => onResponse(await start('/'), (response) => response.resume()).on('close', see),
    end: async (see) => onResponse(await start('/slow'), (response) => response.resume().on('end', see)),
    error: async (see) => (await start('/reset')).end().on('error', see),
    aborted: async (see) => onResponse(await start('/cut'), (response) => response.resume().on('error', see)),
    timeout: async (see) => (await start('/silent', { timeout: 20 })).end().on('timeout', see),
    setTimeout: async (see) => (await start('/silent')).end().setTimeout(20, see),
    drain: async (see) => (await start('/silent', { method: 'PUT' })).on('drain', see).write(Buffer.alloc(8 << 20)),
    'socket data': async (see) => onSocket(await start('/'), (socket) => socket.prependListener('data', see)),
    'socket close': async (see) => onSocket(await start('/reset'), (socket) => socket.prependListener('close', see)),
    'upgraded data': async (see) => {
      (await start('/', upgrade)).end().on('upgrade', (_, socket) => socket.on('data', see).write('x'));
    },
  };
  return Object.fromEntries(Object.entries(cases).map(([event, body]) => [`${name}: ${event}`, ['ada', body]]));
}

const GET = 'GET / HTTP/1.1\r\nHost: a\r\n\r\n';
const serve = async (text, handler) => connect(await listen(http.createServer(handler))).resume().write(text);

function worker(source, options) {
  const prelude = "const { parentPort } = require('node:worker_threads');";
  return closing(new Worker(prelude + source, { eval: true, ...options }).on('error', ignore), 'terminate');
}

function channel() {
  const { port1, port2 } = new MessageChannel();
  return [closing(port1), port2];
}

function file() {
  const folder = fs.mkdtempSync(`${tmpdir()}/context-`);
  cleanUps.push(() => fs.rmSync(folder, { recursive: true }));
  fs.writeFileSync(`${folder}/file`, 'x');
  return `${folder}/file`;
}

function changing(path) {
  closing(bob(() => setInterval(() => fs.appendFileSync(path, 'x'), 5)));
  return path;
}

function endedByBob() {
  const stream = bob(() => new PassThrough());
  bobSoon(() => stream.end('x').resume());
  return stream;
}

function onProcess(event, listener) {
  process.on(event, listener);
  cleanUps.push(() => process.off(event, listener));
}

const fail = () => {
  throw new Error('expected');
};

/** Node shows Bob's store in these cases, or never calls back. */
export const STRICTER_THAN_NODE = /^Dir.read|^http lookup|a new socket: (finish|setTimeout|drain)/;

export const CASES = {
  'refresh of a pending timer': ['bob', (see) => bobSoon(see).refresh()],
  'refresh of a fired timer': ['ada', async (see) => {
    let callback;
    const timer = bob(() => setTimeout(() => callback(), 1));
    await new Promise((resolve) => (callback = resolve));
    callback = see;
    timer.refresh();
  }],
  'refresh of a firing timer': ['ada', (see) => {
    let calls = 0;
    const timer = setTimeout(() => (calls++ ? see() : bob(() => timer.refresh())), 1);
  }],
  'an interval that enters a store': ['ada', (see) => {
    let calls = 0;
    closing(setInterval(() => (calls++ ? see() : user.enterWith('bob')), 1));
  }],
  'AbortSignal.timeout': ['ada', (see) => closing(AbortSignal.timeout(1), 'toString').addEventListener('abort', see)],
  abort: ['bob', (see) => {
    const controller = new AbortController();
    AbortSignal.any([controller.signal]).addEventListener('abort', see);
    bob(() => controller.abort());
  }],
  unhandledRejection: ['ada', (see) => {
    onProcess('unhandledRejection', see);
    Promise.reject(1);
  }],
  rejectionHandled: [undefined, (see) => {
    onProcess('unhandledRejection', (_, promise) => bobSoon(() => promise.catch(ignore)));
    onProcess('rejectionHandled', see);
    Promise.reject(1);
  }],
  signal: ['ada', (see) => {
    bob(() => onProcess('SIGUSR2', ignore));
    onProcess('SIGWINCH', see);
    process.kill(process.pid, 'SIGWINCH');
  }],
  PerformanceObserver: ['bob', (see) => {
    closing(new PerformanceObserver(see), 'disconnect').observe({ type: 'mark' });
    bob(() => performance.mark('x'));
  }],
  diagnostics_channel: ['bob', (see) => {
    diagnostics.subscribe('context', see);
    bob(() => diagnostics.channel('context').publish());
  }],
  'Atomics.waitAsync': ['ada', (see) => {
    const cell = new Int32Array(new SharedArrayBuffer(4));
    Atomics.waitAsync(cell, 0, 0).value.then(see);
    bobSoon(() => Atomics.notify(cell, 0));
  }],

  finished: ['ada', (see) => finished(endedByBob(), see)],
  'finished, aborted': ['ada', (see) => {
    const controller = new AbortController();
    finished(new PassThrough(), { signal: controller.signal }, see);
    bobSoon(() => controller.abort());
  }],
  'finished, of a web stream': ['ada', (see) => {
    finished(new ReadableStream({ start: (controller) => void bobSoon(() => controller.close()) }), see);
  }],
  pipeline: ['ada', (see) => pipeline(endedByBob(), new PassThrough().resume(), see)],
  'pipeline, failing': ['ada', (see) => {
    const source = new PassThrough();
    pipeline(source, new PassThrough(), see);
    bobSoon(() => source.destroy(new Error('expected')));
  }],
  'pipeline to a function': ['ada', (see) => pipeline(endedByBob(), (source) => Array.fromAsync(source), see)],
  'stream data': ['bob', (see) => endedByBob().on('data', see)],
  'stream operator': ['ada', (see) => endedByBob().map(see).resume()],
  'stream write': ['bob', (see) => new Writable({ write: (_, __, done) => bobSoon(done) }).write('x', see)],
  'Readable.from': ['ada', (see) => Readable.from(endedByBob()).on('data', see)],
  'Readable.toWeb': ['bob', (see) => Readable.toWeb(endedByBob()).pipeTo(new WritableStream({ write: see }))],
  'Duplex.from': ['bob', (see) => Duplex.from({ readable: endedByBob() }).on('data', see)],
  readline: ['bob', (see) => readline.createInterface(endedByBob()).on('line', see)],
  'readline question': ['bob', (see) => {
    const input = new PassThrough();
    readline.createInterface(input).question('', see);
    bobSoon(() => input.end('x\n'));
  }],
  'web stream pull': ['ada', async (see) => {
    const stream = bob(() => new ReadableStream({ pull: see }, { highWaterMark: 0 }));
    await sleep(1);
    stream.getReader().read();
  }],
  'web stream write': ['ada', async (see) => {
    const stream = bob(() => new WritableStream({ write: see }));
    await sleep(1);
    stream.getWriter().write('x');
  }],
  'web stream transform': ['ada', async (see) => {
    const stream = bob(() => new TransformStream({ transform: see }));
    bob(() => stream.readable.getReader().read());
    await sleep(1);
    stream.writable.getWriter().write('x');
  }],
  'web stream pipeTo': ['bob', (see) => {
    const source = new ReadableStream({ start: (controller) => void bobSoon(() => controller.enqueue('x')) });
    source.pipeTo(new WritableStream({ write: see }));
  }],
  'web stream pipeTo, closing': ['ada', (see) => {
    const source = new ReadableStream({ start: (controller) => void bobSoon(() => controller.close()) });
    source.pipeTo(new WritableStream({ close: see }));
  }],

  'zlib, one call': ['ada', (see) => {
    for (let count = 0; count < 8; count++) bob(() => zlib.gzip('x', ignore));
    zlib.gzip('x', see);
  }],
  "zlib, Bob's stream": ['bob', (see) => bob(() => zlib.createGzip()).on('data', see).end('x')],
  'zlib, written by Bob': ['ada', (see) => {
    const stream = zlib.createGzip().on('data', see);
    bobSoon(() => stream.end('x'));
  }],
  crypto: ['ada', (see) => {
    for (let count = 0; count < 8; count++) bob(() => crypto.pbkdf2('a', 'b', 1, 8, 'sha256', ignore));
    crypto.pbkdf2('a', 'b', 1, 8, 'sha256', see);
  }],
  randomBytes: ['ada', (see) => crypto.randomBytes(1, see)],
  lookup: ['ada', (see) => dns.lookup('localhost', see)],
  readFile: ['ada', (see) => fs.readFile(file(), see)],
  'file stream': ['ada', (see) => fs.createReadStream(file()).on('close', see).resume()],
  "Bob's file stream": ['ada', async (see) => {
    const stream = bob(() => fs.createWriteStream(file()));
    await once(stream, 'ready');
    await sleep(1);
    stream.end('x', see);
  }],
  'Dir.read behind another': ['ada', (see) => {
    const dir = closing(fs.opendirSync(import.meta.dirname));
    bob(() => dir.read(ignore));
    dir.read(see);
  }],
  watch: ['ada', (see) => {
    const path = changing(file());
    closing(bob(() => fs.watch(path, ignore)));
    closing(fs.watch(path, see));
  }],
  watchFile: ['ada', (see) => closing(fs.watchFile(changing(file()), { interval: 1 }, see), 'stop')],
  'watchFile, after a listener enters a store': ['ada', (see) => {
    let calls = 0;
    closing(fs.watchFile(changing(file()), { interval: 1 }, () => (calls++ ? see() : user.enterWith('bob'))), 'stop');
  }],

  'socket connect': ['ada', async (see) => connect(await echo()).on('connect', see)],
  'socket data': ['bob', async (see) => (await bobsSocket()).on('data', see).write('x')],
  'socket data, after a connect listener enters a store': ['ada', async (see) => {
    connect(await echo()).on('connect', () => user.enterWith('bob')).on('data', see).write('x');
  }],
  'socket write': ['ada', async (see) => (await bobsSocket()).resume().write(Buffer.alloc(8 << 20), see)],
  'socket end': ['ada', async (see) => (await bobsSocket()).end(see)],
  'socket close': ['bob', async (see) => (await bobsSocket()).on('close', see).destroy()],
  'socket closed by Bob': ['ada', async (see) => {
    const socket = connect(await echo()).on('close', see);
    socket.on('connect', () => bob(() => socket.destroy()));
  }],
  'socket timeout': ['ada', async (see) => {
    const socket = await bobsSocket();
    bob(() => socket.setTimeout(5));
    socket.setTimeout(10, see);
  }],
  'socket timeout, after a write by Bob': ['ada', async (see) => {
    const socket = (await bobsSocket()).setTimeout(10, see);
    bob(() => socket.write('x'));
  }],
  'server connection': ['server', async (see) => connect(await listen(net.createServer(see)))],
  'accepted socket': [undefined, async (see) => {
    connect(await listen(net.createServer((socket) => socket.on('data', see)))).write('x');
  }],
  'server close': ['ada', async (see) => {
    const server = net.createServer();
    await listen(server);
    server.close(see);
  }],

  ...clientCases('http on a reused socket', reused),
  ...clientCases('http, waiting for a socket', (...args) => queued('/', ...args)),
  ...clientCases('http, waiting for a new socket', (...args) => queued('/close', ...args)),
  'http lookup, waiting for a new socket': ['ada', async (see) => {
    const request = await origin({ maxSockets: 1 });
    const options = { host: 'localhost', family: 4 };
    bob(() => request('/close', options).on('response', (response) => response.resume()).end());
    request('/', { ...options, lookup: see }).end();
  }],
  'http over a stream, for its writer': ['ada', async (see) => {
    const [near, far] = duplexPair();
    await bob(() => once(http.get({ createConnection: () => near }).on('error', ignore), 'socket'));
    await sleep(1);
    far.write('HTTP/1.1 200 OK\r\n');
    see();
  }],
  'http request': ['server', (see) => serve(GET, see)],
  'http request behind one that enters a store': ['server', (see) => {
    let count = 0;
    return serve(GET + GET, () => (count++ ? see() : user.enterWith('bob')));
  }],
  'http request after a pause': ['server', async (see) => {
    let count = 0;
    const client = connect(await listen(http.createServer(({ socket }, response) => {
      if (count++) return see();
      response.end();
      socket.pause();
      client.write(GET);
      return bob(() => setTimeout(() => socket.resume(), 20));
    })));
    client.write(GET);
  }],
  'http body': ['server', async (see) => {
    const client = connect(await listen(http.createServer((request) => {
      user.enterWith('bob');
      request.on('data', see);
      setTimeout(() => client.write('x'), 5);
    })));
    client.write('PUT / HTTP/1.1\r\nHost: a\r\nContent-Length: 1\r\n\r\n');
  }],
  'http response behind another': ['bob', (see) => {
    let count = 0;
    return serve(GET + GET, (_, response) => {
      if (count++) user.run('ada', () => response.end(see));
      else bobSoon(() => response.end());
    });
  }],
  fetch: ['ada', async (see) => {
    const { port } = await listen(http.createServer((_, response) => ROUTES['/slow'](response)));
    await bob(async () => (await fetch(`http://127.0.0.1:${port}`)).text());
    await (await fetch(`http://127.0.0.1:${port}`)).body.pipeTo(new WritableStream({ write: see }));
  }],

  'port message': ['ada', (see) => {
    const [near, far] = channel();
    bob(() => near.on('message', see) && far.postMessage(1));
  }],
  'port onmessage': ['ada', (see) => {
    const [near, far] = channel();
    near.addEventListener('message', see);
    bob(() => far.postMessage(1));
  }],
  'port closed by its peer': ['ada', (see) => {
    const [near, far] = channel();
    near.on('message', ignore).on('close', see);
    bob(() => far.close());
  }],
  'port closed by Bob': ['ada', (see) => {
    const [near] = channel();
    bob(() => near.close(see));
  }],
  'transferred port': [undefined, (see) => {
    const [near, far] = bob(channel);
    const [sent, kept] = channel();
    near.on('message', (port) => closing(port).on('message', see));
    far.postMessage(sent, [sent]);
    kept.postMessage(1);
  }],
  broadcast: ['ada', (see) => {
    closing(new BroadcastChannel('context')).addEventListener('message', see);
    bob(() => closing(new BroadcastChannel('context')).postMessage(1));
  }],
  'worker online': ['ada', (see) => worker('').on('online', see)],
  'worker message': ['ada', (see) => worker('parentPort.postMessage(1); setInterval(Date, 99)').on('message', see)],
  'worker error': ['ada', (see) => worker('parentPort.postMessage(1); throw 1').on('error', see)],
  'worker exit': ['ada', (see) => worker('parentPort.postMessage(1); parentPort.postMessage(2)').on('exit', see)],
  'worker stdout': ['ada', (see) => worker('console.log(1)', { stdout: true }).stdout.on('data', see)],
  'worker terminated by Bob': ['ada', (see) => {
    const child = worker('setInterval(Date, 99)').on('exit', see);
    bob(() => child.terminate());
  }],

  // Last, since Node keeps the store of a callback that throws, and shows it where there should be none.
  'a timer that throws': ['ada', (see) => {
    onProcess('uncaughtException', see);
    setTimeout(fail);
  }],
  'a tick that throws': ['ada', (see) => {
    onProcess('uncaughtException', see);
    process.nextTick(fail);
  }],
};
