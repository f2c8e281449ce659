// A worker's standard streams, when its parent asks for them. Each is a channel of chunks that ends by closing.

const { asBuffer } = require('internal/buffer/index');
const { MessageChannel, receiveMessageOnPort } = require('internal/messaging/port');
const { Buffer } = require('node/buffer');
const { Readable, Writable } = require('node/stream');

/**
 * @param {unknown[]} wanted By descriptor, whether the parent wants that stream.
 * @returns {{ streams: any[], ports: any[] }} The parent's streams, and the ports for the worker.
 */
function connect(wanted) {
  const channels = wanted.map((isWanted) => (isWanted ? new MessageChannel() : undefined));
  return {
    streams: channels.map((channel, fd) => channel && (fd === 0 ? writeTo : readFrom)(channel.port1)),
    ports: channels.map((channel) => channel?.port2),
  };
}

/**
 * Returns a stream of the chunks that arrive on a port. Without a port, the stream is empty.
 * @param {any} port
 */
function readFrom(port) {
  /** @param {string | Uint8Array} chunk */
  const receive = (chunk) => stream.push(typeof chunk === 'string' ? Buffer.from(chunk) : asBuffer(chunk));
  const stream = new Readable({ read: () => (port ? port.on('message', receive) : stream.push(null)) });
  port?.once('close', () => stream.push(null));
  return Object.assign(stream, {
    /** Takes in what the worker wrote before it ended. */
    [FLUSH]() {
      for (let next = receiveMessageOnPort(port); next !== undefined; next = receiveMessageOnPort(port)) {
        receive(next.message);
      }
    },
  });
}

/** @param {any} port */
function writeTo(port) {
  return new Writable({
    /** @type {(chunk: Uint8Array, encoding: string, done: () => void) => void} */
    write(chunk, _, done) {
      // Post a copy, since cloning a view would clone the whole buffer behind it.
      port.postMessage(new Uint8Array(chunk));
      done();
    },
    /** @param {() => void} done */
    final(done) {
      port.close();
      done();
    },
  });
}

const FLUSH = Symbol('FLUSH');

/** @param {any[]} streams */
function flush(streams) {
  for (const stream of streams) stream?.[FLUSH]?.();
}

module.exports = { connect, flush, readFrom };
