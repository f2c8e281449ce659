// A tenant that runs the case named by its path, and answers "passed" or with what went wrong.
// `sockets.rs` has the servers: `PORT` takes a line that says what to do, and `TLS_PORT` shouts back over TLS.

import { connect } from 'cloudflare:sockets';
import { deepStrictEqual as same, ok, rejects, throws } from 'node:assert';

const MIB = 1 << 20;
const { PORT, TLS_PORT } = process.env;

const encode = (text) => new TextEncoder().encode(text);
const readAll = (socket) => new Response(socket.readable).text();
const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

function ask(command, options, hostname = '127.0.0.1') {
  const socket = connect({ hostname, port: Number(PORT) }, options);
  const writer = socket.writable.getWriter();
  writer.write(encode(`${command}\n`)).catch(() => {});
  return { socket, writer };
}

async function exchange(socket, text) {
  const writer = socket.writable.getWriter();
  await writer.write(encode(text));
  await writer.close();
  return readAll(socket);
}

async function upgrade(hostname, options) {
  const { socket } = ask('starttls', { secureTransport: 'starttls' }, hostname);
  const reader = socket.readable.getReader();
  same((await reader.read()).value[0], 'S'.charCodeAt(0));
  const secure = socket.startTls(options);
  throws(() => socket.startTls(), TypeError);
  throws(() => secure.startTls(), TypeError);
  same([await socket.closed, (await reader.read()).done, socket.upgraded], [undefined, true, true]);
  return secure;
}

const cases = {
  async plain() {
    const socket = connect(`localhost:${PORT}`);
    same([(await socket.opened).remoteAddress, socket.secureTransport], [`127.0.0.1:${PORT}`, 'off']);
    same(await exchange(socket, 'shout\nhello'), 'HELLO');
    same([await socket.closed, await socket.close()], [undefined, undefined]);
  },

  async tls() {
    same(await exchange(connect(`localhost:${TLS_PORT}`, { secureTransport: 'on' }), 'on'), 'ON');
    same(await exchange(await upgrade('localhost'), 'later'), 'LATER');
    same(await exchange(await upgrade('127.0.0.1', { expectedServerHostname: 'localhost' }), 'named'), 'NAMED');
    same(await exchange(connect(`localhost:${TLS_PORT}`, { secureTransport: 'starttls' }).startTls(), 'now'), 'NOW');
    const wrongName = { code: 'ERR_TLS_CERT_ALTNAME_INVALID' };
    await rejects(connect(`127.0.0.1:${TLS_PORT}`, { secureTransport: 'on' }).opened, wrongName);
    await rejects((await upgrade('localhost', { expectedServerHostname: 'other.test' })).closed, wrongName);
  },

  async halfOpen() {
    const closing = ask('bye');
    same(await readAll(closing.socket), 'bye');
    await closing.socket.closed;
    await rejects(closing.writer.write(encode('late')), TypeError);

    const { socket, writer } = ask('bye', { allowHalfOpen: true });
    same(await readAll(socket), 'bye');
    same(await Promise.race([socket.closed, sleep(50).then(() => 'open')]), 'open');
    await writer.write(encode('late'));
    await writer.close();
    await socket.closed;
    same(await exchange(connect(`127.0.0.1:${PORT}`), 'recall\n'), 'late');
  },

  async closing() {
    const { socket, writer } = ask('bye', { allowHalfOpen: true });
    void writer.write(encode('last words'));
    const reader = socket.readable.getReader({ mode: 'byob' });
    same((await reader.read(new Uint8Array(3))).value, encode('bye'));
    await socket.close();
    same((await reader.read(new Uint8Array(1))).done, true);
    await rejects(writer.write(encode('more')), TypeError);
    same(await exchange(connect(`127.0.0.1:${PORT}`), 'recall\n'), 'last words');

    const early = connect(`127.0.0.1:${PORT}`, { secureTransport: 'starttls' });
    const read = early.readable.getReader().read();
    await early.close();
    same((await read).done, true);
    await rejects(early.opened, { code: 'ERR_SOCKET_CLOSED' });
    throws(() => early.startTls(), TypeError);

    const aborted = ask('shout');
    await aborted.writer.abort(new Error('enough'));
    await rejects(aborted.socket.closed, /enough/);
  },

  // The tenant's memory is far less than what passes.
  async backpressure() {
    const { socket } = ask('flood');
    await sleep(300);
    let size = 0;
    for await (const chunk of socket.readable) size += chunk.length;
    same(size, 128 * MIB);

    const { socket: stuck, writer } = ask('flood');
    let written = 0;
    while (await Promise.race([writer.ready.then(() => true), sleep(300)])) {
      writer.write(new Uint8Array(MIB)).catch(() => {});
      ok(++written < 24);
    }
    await stuck.close();
  },

  async mistakes() {
    const addresses = ['localhost', 'a b:1', '::1:1', ':1', { port: 1 }, 1];
    for (const address of addresses) throws(() => connect(address), TypeError);
    throws(() => connect('localhost:65536'), RangeError);
    throws(() => ask('shout', { secureTransport: 'yes' }), TypeError);
    const { socket, writer } = ask('shout');
    throws(() => socket.startTls(), TypeError);
    await rejects(writer.write(1), TypeError);
    await rejects(socket.closed, TypeError);
  },

  // The tenant may have 4 sockets. So this also shows that the earlier cases have left none open.
  async limit() {
    const held = Array.from({ length: 4 }, () => ask('shout').socket);
    await Promise.all(held.map((socket) => socket.opened));
    const late = [ask('shout').socket, ask('shout', {}, 'localhost').socket];
    const opened = late.map((socket) => socket.opened);
    same(await Promise.race([...opened, new Promise((resolve) => setTimeout(resolve, 100, 'waits'))]), 'waits');
    await Promise.all(held.map((socket) => socket.close()));
    await Promise.all(opened);
    await Promise.all(late.map((socket) => socket.close()));
    await cases.plain();
  },

  async denied() {
    const { socket, writer } = ask('shout');
    const promises = [socket.opened, socket.closed, readAll(socket), writer.closed];
    await Promise.all(promises.map((promise) => rejects(promise, { code: 'ERR_ACCESS_DENIED' })));
  },
};

export default {
  fetch: (request) => cases[new URL(request.url).pathname.slice(1)]().then(
    () => new Response('passed'),
    (error) => new Response(`${error.stack}`),
  ),
};
