// The `Transport` of a stream that a program has given to `tls.connect`.

const { link } = require('internal/net/link');
const { nextTick } = require('internal/loop/ticks');

/**
 * Calls back with a transport once the stream is connected and has sent what it was given. A `net.Socket` gives up its
 * own transport, so that its listeners, such as those that negotiated STARTTLS, get no more data.
 * @type {(stream: any, receiver: TransportReceiver, callback: (transport: Transport) => void) => void}
 */
function borrowTransport(stream, receiver, callback) {
  const take = () => {
    if (stream.destroyed) return;
    const transport = stream[link]?.transport ?? new StreamTransport(stream, receiver);
    stream[link]?.timer?.stop();
    callback(transport);
  };
  if (stream[link] && (stream.connecting || stream.writableLength > 0)) stream.write('', take);
  else if (stream[link]?.transport === null) stream.once('connect', take);
  else nextTick(take);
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
    stream
      .on('data', (/** @type {Uint8Array} */ bytes) => this.receiver.onBytes(bytes))
      .on('end', () => this.receiver.onEnd());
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
