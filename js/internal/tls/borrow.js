// Runs a `TLSSocket` over a stream that the program already has.

const { coded } = require('internal/errors/codes');
const { link } = require('internal/net/link');
const { wrapTransport } = require('internal/net/socket');
const { nextTick } = require('internal/loop/ticks');

/**
 * Gives `socket` a transport once `stream` is connected and has sent what it was given. A `net.Socket` gives up its own
 * transport, so that its listeners, such as those that negotiated STARTTLS, get no more data.
 * @type {(socket: any, stream: any) => void}
 */
function borrowTransport(socket, stream) {
  const lender = stream[link];
  const wasConnecting = Boolean(lender && (stream.connecting || !lender.transport));
  const take = () => {
    if (stream.destroyed || socket.destroyed) return;
    lender?.timer?.stop();
    socket.connecting = false;
    socket[link].attach(socket[wrapTransport](lender?.transport ?? new StreamTransport(stream, socket[link])));
    if (lender) nextTick(passUnread, stream, socket[link].transport);
    if (wasConnecting) socket.emit('connect');
    socket[link].runWaiting();
    socket.read(0);
  };
  socket.connecting = true;
  socket._parent = stream;
  stream.on('error', (/** @type {Error} */ error) => socket.destroy(error)).on('close', () => onClose(socket, stream));
  if (stream.destroyed) nextTick(onClose, socket, stream);
  else if (lender && (stream.connecting || stream.writableLength > 0)) stream.write('', take);
  else if (wasConnecting) stream.once('connect', take);
  else take();
}

/** @type {(stream: any, transport: TransportReceiver) => void} Passes on what a socket had read before it was borrowed. */
function passUnread(stream, transport) {
  const hasEnded = stream._readableState.ended;
  for (let bytes; stream.readableLength > 0 && (bytes = stream.read()) !== null;) transport.onBytes(bytes);
  if (hasEnded) transport.onEnd();
}

/** @type {(socket: any, stream: any) => void} */
function onClose(socket, stream) {
  if (!socket._secureEstablished) socket[link].transport?.onEnd();
  // Data that arrived before an orderly end can still be read.
  if (stream.readableEnded && socket.readable) socket.once('end', () => socket.destroy());
  else socket.destroy();
}

/** @implements {Transport} */
class StreamTransport {
  #stream;

  /**
   * @param {any} stream Any duplex stream.
   * @param {TransportReceiver} receiver
   */
  constructor(stream, receiver) {
    this.#stream = stream;
    this.receiver = receiver;
    /** @param {unknown} bytes */
    const onData = (bytes) =>
      bytes instanceof Uint8Array
        ? this.receiver.onBytes(bytes)
        : this.receiver.onError(coded(Error, 'ERR_STREAM_WRAP', 'Stream has StringDecoder set or is in objectMode'));
    stream.on('data', onData).on('end', () => this.receiver.onEnd());
  }

  /** @param {boolean} reading */
  setReading(reading) {
    this.#stream[reading ? 'resume' : 'pause']();
  }

  /** @type {Transport['write']} */
  write(chunks, done) {
    chunks.forEach((chunk, index) => this.#stream.write(chunk, index === chunks.length - 1 ? done : undefined));
  }

  /** @type {Transport['shutdown']} */
  shutdown(done) {
    this.#stream.end(() => done());
  }

  close() {
    this.#stream.destroy();
  }

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    this.#stream[referenced ? 'ref' : 'unref']?.();
  }

  address() {
    return undefined;
  }

  setOption() {
    return false;
  }
}

module.exports = { borrowTransport };
