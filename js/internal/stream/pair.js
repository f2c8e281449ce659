// `stream.duplexPair`: what is written to one end is read from the other.

const { nextTick } = require('internal/loop/ticks');
const { Duplex } = require('node/stream');

class PairedDuplex extends Duplex {
  /** @type {PairedDuplex} */
  #peer = this;
  /** @type {(() => void) | undefined} Completes the peer's write, once this end wants more. */
  #resumePeer;

  /** @param {object} [options] */
  static pair(options) {
    const left = Reflect.construct(PairedDuplex, [options]);
    const right = Reflect.construct(PairedDuplex, [options]);
    left.#peer = right;
    right.#peer = left;
    return [left, right];
  }

  _read() {
    const resume = this.#resumePeer;
    this.#resumePeer = undefined;
    resume?.();
  }

  /** @type {(chunk: any, encoding: string, done: () => void) => void} */
  _write(chunk, encoding, done) {
    // Pushing no bytes would never lead to a `_read`.
    if (!this.writableObjectMode && chunk.length === 0) return nextTick(done);
    this.#peer.#resumePeer = done;
    this.#peer.push(chunk, encoding);
  }

  /** @param {() => void} done */
  _final(done) {
    this.#peer.once('end', done).push(null);
  }

  /** @type {(error: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(error, done) {
    // End the peer so that it does not wait for ever, but without the error, which belongs to this end alone.
    const peer = this.#peer;
    nextTick(() => (error ? peer.destroy() : peer.destroyed || peer.push(null)));
    done(error);
  }
}

module.exports = { duplexPair: PairedDuplex.pair };
