import { AsyncLocalStorage } from 'node:async_hooks';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import net from 'node:net';
import { Worker } from 'node:worker_threads';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { host, serving, textOf } from './helpers.mjs';

const echo = () => net.createServer((socket) => socket.pipe(socket));

test('bytes written before the connection is made come back in order', () =>
  serving(echo(), async (target) => {
    const socket = net.connect(target);
    equal(socket.readyState, 'opening');
    socket.write('caf\u00e9 ');
    socket.write('6869', 'hex');
    socket.end(new Uint8Array([33]));
    equal(socket.bytesWritten, 9);
    await once(socket, 'connect');
    deepEqual([socket.remoteAddress, socket.remotePort, socket.remoteFamily, socket.localAddress], [host, target.port, 'IPv4', host]);
    equal(await textOf(socket), 'caf\u00e9 hi!');
    deepEqual([await once(socket, 'close'), socket.bytesRead, socket.readyState], [[false], 9, 'closed']);
  }));

test('a Unix socket works, and its file goes with its server', async () => {
  const path = `${process.env.TMPDIR ?? '/tmp'}/isoproc caf\u00e9 ${process.pid}.sock`;
  const server = echo();
  await once(server.listen(path), 'listening');
  equal(server.address(), path);
  equal(await textOf(net.connect(path).end('hi')), 'hi');
  await once(server.close(), 'close');
  equal(existsSync(path), false);
  await rejects(once(net.connect(path), 'connect'), { code: 'ENOENT', message: `connect ENOENT ${path}` });
});

test('a half-open server answers after the client has ended', () =>
  serving(net.createServer({ allowHalfOpen: true }, async (socket) => socket.end(`got ${await textOf(socket)}`)), async (target) => {
    equal(await textOf(net.connect(target).end('all')), 'got all');
  }));

test('a reader that stops holds the writer back, and loses nothing', async () => {
  const server = net.createServer();
  await serving(server, async (target) => {
    const client = net.connect(target);
    const [peer] = await once(server, 'connection');
    const chunk = Buffer.alloc(1 << 20, 'x');
    let sent = 0;
    do {
      client.write(chunk);
      sent += chunk.length;
      await new Promise(setImmediate);
    } while (client.writableLength === 0);
    equal(peer.readableLength <= 2 * peer.readableHighWaterMark, true);
    let received = 0;
    client.end();
    await once(peer.on('data', (bytes) => (received += bytes.length)), 'end');
    equal(received, sent);
  });
});

test('failures name the call and the address', async () => {
  const server = net.createServer((socket) => socket.on('data', () => socket.resetAndDestroy()));
  await serving(server, async ({ port }) => {
    await rejects(once(net.createServer().listen(port, host), 'listening'), { message: `listen EADDRINUSE: address already in use ${host}:${port}` });
    const client = net.connect(port, host);
    client.write('x');
    await rejects(once(client, 'end'), { code: 'ECONNRESET', syscall: 'read' });
    server.close();
    await rejects(once(net.connect(port, host), 'connect'), { message: `connect ECONNREFUSED ${host}:${port}`, address: host, port });
  });
});

test('the addresses of a name are tried in turn', () =>
  serving(echo(), async ({ port }) => {
    const blockList = new net.BlockList();
    blockList.addAddress('127.0.0.2');
    const lookup = (...addresses) => (name, options, done) => done(null, addresses.map((address) => ({ address, family: 4 })));
    equal(await textOf(net.connect({ host: 'name', port, blockList, lookup: lookup('127.0.0.2', host) }).end('hi')), 'hi');
    await rejects(once(net.connect({ host: 'name', port, blockList, lookup: lookup('127.0.0.2') }), 'connect'), { code: 'ERR_IP_BLOCKED' });
  }));

test('an idle socket times out and stays open', () =>
  serving(echo(), async (target) => {
    const socket = net.connect(target).setTimeout(60_000).setTimeout(5);
    await once(socket, 'timeout');
    equal(await textOf(socket.end('late')), 'late');
  }));

test('a signal destroys a socket', () =>
  serving(echo(), (target) => rejects(once(net.connect({ ...target, signal: AbortSignal.abort() }), 'connect'), { name: 'AbortError' })));

test('connections over the limit are dropped', async () => {
  const server = Object.assign(echo(), { maxConnections: 1 });
  await serving(server, async (target) => {
    const sockets = [net.connect(target), net.connect(target)];
    equal((await once(server, 'drop'))[0].localPort, target.port);
    for (const socket of sockets) socket.destroy();
  });
});

test('events keep the context of the call that connected', () =>
  serving(echo(), async (target) => {
    const storage = new AsyncLocalStorage();
    const socket = storage.run('mine', () => net.connect(target).end('x'));
    equal(await new Promise((resolve) => socket.on('data', () => resolve(storage.getStore()))), 'mine');
  }));

test('a worker that is terminated lets go of its sockets', async () => {
  const source = `const server = require('net').createServer((socket) => socket.write('hi'));
    server.listen(0, '${host}', () => require('worker_threads').parentPort.postMessage(server.address().port));`;
  const worker = new Worker(source, { eval: true });
  const socket = net.connect((await once(worker, 'message'))[0], host);
  await once(socket, 'data');
  await Promise.all([once(socket, 'end'), worker.terminate()]);
});

test('bad arguments throw', () => {
  for (const [call, code] of [
    [() => net.connect(), 'ERR_MISSING_ARGS'],
    [() => net.connect(65_536), 'ERR_SOCKET_BAD_PORT'],
    [() => net.connect({ port: true }), 'ERR_INVALID_ARG_TYPE'],
    [() => net.createServer().listen({}), 'ERR_INVALID_ARG_VALUE'],
    [() => net.createServer().listen(-1), 'ERR_SOCKET_BAD_PORT'],
    [() => new net.Socket().setTimeout(-1), 'ERR_OUT_OF_RANGE'],
    [() => new net.Socket({ blockList: {} }), 'ERR_INVALID_ARG_TYPE'],
  ]) throws(call, { code });
});

test('unreferenced sockets let the program end', async () => {
  const server = net.createServer((socket) => socket.unref()).listen(0, host);
  await once(server, 'listening');
  net.connect(server.address().port, host).unref();
  await once(server, 'connection');
  server.unref();
});

test('a connection from a chosen address and port', async () => {
  const localPort = await serving(net.createServer(), ({ port }) => port);
  await serving(net.createServer((socket) => socket.end(`${socket.remoteAddress}:${socket.remotePort}`)), async (target) => {
    equal(await textOf(net.connect({ ...target, localAddress: '127.0.0.2', localPort })), `127.0.0.2:${localPort}`);
    await rejects(once(net.connect({ ...target, localAddress: host, localPort: target.port }), 'connect'), { code: 'EADDRINUSE' });
  });
});
