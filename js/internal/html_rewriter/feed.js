// The body of a transformed response. The original body is read and rewritten only as fast as this one is read.

const { Dispatcher } = require('internal/html_rewriter/dispatcher');
const { AsyncLocalStorage } = require('node/async_hooks');
const { encodeUtf8 } = require('web/encoding');

const binding = internalBinding('html_rewriter');

/** @typedef {import('internal/fetch/body').Feed} Feed */

/** Limits on the bytes rewritten at once. All the tokens of a piece are in memory together, each with its rules. */
const MAX_PIECE = 16 << 10;
const MAX_PIECE_TIMES_RULES = 1 << 20;

class RewrittenFeed {
  /** @type {Feed['onAbort']} */
  onAbort;
  isDecoded = false;

  #transform;
  #dispatcher;
  #pieceSize;
  /** Handlers run in the asynchronous context of the call of `transform`, whoever reads. */
  #inContext = AsyncLocalStorage.snapshot();
  /** @type {Feed | undefined} The original body. Undefined if its whole content was known. */
  #source;
  /** @type {Uint8Array} What has arrived and is not rewritten yet. */
  #input = new Uint8Array(0);

  /**
   * @param {InstanceType<typeof import('internal/fetch/body').Body>} body
   * @param {HTMLRule[]} rules Those with a selector come first.
   * @param {string} charset
   */
  constructor(body, rules, charset) {
    body.checkUsable();
    this.#transform = binding.open(rules, charset);
    this.#dispatcher = new Dispatcher(rules, charset);
    this.#pieceSize = Math.min(MAX_PIECE, Math.floor(MAX_PIECE_TIMES_RULES / rules.length));
    const source = body.take();
    if (typeof source === 'string' || source instanceof Uint8Array) {
      this.#input = typeof source === 'string' ? encodeUtf8(source) : source;
    } else {
      this.#source = source;
      this.isDecoded = source.isDecoded ?? false;
      source.onAbort = (error) => this.onAbort?.(error);
    }
  }

  /** @returns {Promise<Uint8Array | undefined>} */
  read() {
    return this.#inContext(() => this.#nextOutput());
  }

  /** @param {unknown} reason */
  cancel(reason) {
    if (this.#dispatcher.isStopped) return;
    this.#close();
    this.#source?.cancel(reason);
  }

  async #nextOutput() {
    const dispatcher = this.#dispatcher;
    try {
      while (!dispatcher.isStopped) {
        const piece = await this.#nextPiece();
        if (dispatcher.isStopped) break;
        const edits = await dispatcher.run(binding.read(this.#transform, piece));
        if (dispatcher.isStopped) break;
        const output = binding.write(this.#transform, edits);
        if (piece === undefined) this.#close();
        if (output.length > 0) return output;
      }
      return undefined;
    } catch (error) {
      this.cancel(error);
      throw error;
    }
  }

  /** The next piece of input. Undefined at the end of the document. */
  async #nextPiece() {
    while (this.#input.length === 0) {
      const chunk = await this.#source?.read();
      if (chunk === undefined) return undefined;
      this.#input = chunk;
    }
    const piece = this.#input.subarray(0, this.#pieceSize);
    this.#input = this.#input.subarray(piece.length);
    return piece;
  }

  #close() {
    this.#dispatcher.isStopped = true;
    this.#input = new Uint8Array(0);
    binding.close(this.#transform);
  }
}

module.exports = { RewrittenFeed };
