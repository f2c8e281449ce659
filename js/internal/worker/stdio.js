// A worker's standard streams, when its parent asks for them. Each is a channel of chunks that ends by closing.

const { asBuffer } = require('internal/buffer/index');
const { adoptPort, endpointOf, receiveMessageOnPort } = require('internal/messaging/port');
const { Buffer } = require('node/buffer');
const { Readable, Writable } = require('node/stream');

/**
 * @param {unknown[]} wanted By descriptor, whether the parent wants that stream.
 * @param {unknown[]} inherited By descriptor, whether the output must go where the parent's own has been sent.
 * @returns {{ streams: any[], ports: any[] }} The parent's streams, and the ports for the worker.
 */
function connect(wanted, inherited) {
  const channels = wanted.map((isWanted, fd) =>
    isWanted || (fd > 0 && inherited[fd]) ? internalBinding('messaging').channel().map(adoptPort) : undefined,
  );
  return {
    streams: channels.map((channel, fd) => {
      if (channel === undefined) return undefined;
      if (fd === 0) return writeTo(channel[0]);
      return wanted[fd] ? readFrom(channel[0]) : passOn(channel[0], fd);
    }),
    ports: channels.map((channel) => channel?.[1]),
  };
}

/**
 * Returns a stream of the chunks that arrive on a port, which is piped to this isolate's own output.
 * @type {(port: any, fd: number) => object}
 */
function passOn(port, fd) {
  const stream = readFrom(port, false);
  const output = fd === 1 ? process.stdout : process.stderr;
  // Each pipe adds listeners to the output, and a program may have any number of workers.
  const limit = output.getMaxListeners();
  output.setMaxListeners(0);
  stream.pipe(output);
  output.setMaxListeners(limit);
  return stream;
}

/**
 * Returns a stream of the chunks that arrive on a port. Without a port, the stream is empty.
 * @param {any} port
 * @param {boolean} [keepsAlive] Whether reading keeps the loop alive.
 */
function readFrom(port, keepsAlive = true) {
  /** @param {string | Uint8Array} chunk */
  const receive = (chunk) => stream.push(typeof chunk === 'string' ? Buffer.from(chunk) : asBuffer(chunk));
  const read = () => {
    if (!port) return stream.push(null);
    port.on('message', receive);
    if (!keepsAlive) port.unref();
  };
  const stream = new Readable({ read });
  port?.once('close', () => stream.push(null));
  return Object.assign(stream, {
    /** Takes in what the worker wrote before it ended, and ends the stream. */
    [FLUSH]() {
      for (let next = receiveMessageOnPort(port); next !== undefined; next = receiveMessageOnPort(port)) {
        receive(next.message);
      }
      endpointOf(port)?.close();
      stream.push(null);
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

module.exports = { connect, flush, passOn, readFrom };
