// Runs one piece of input through a codec, in steps that are bounded on both sides.

const { coded } = require('internal/errors/codes');

const binding = internalBinding('zlib');

const STEP_INPUT = 64 << 10;
const STEP_OUTPUT = 128 << 10;
const NO_FLUSH = 0;
const FINISH = 4;
const EMPTY = new Uint8Array(0);

class Pass {
  read = 0;
  done = false;
  /** The compressed data ended before the input did. */
  hasJunk = false;

  /**
   * @param {{ codec: object }} owner `owner.codec` is not read until a step runs, so the owner may open the codec
   *   lazily.
   * @param {Uint8Array} input
   * @param {number} flush zlib's number for what to do after the input.
   */
  constructor(owner, input, flush) {
    this.owner = owner;
    this.input = input;
    this.flush = flush;
  }

  /** @type {(done?: JobDone) => CodecStep} Starts the next step. Give the step's result to `take`. */
  start = (done) => {
    const { input, read } = this;
    const isLast = input.length - read <= STEP_INPUT;
    const slice = read < input.length ? input.subarray(read, read + STEP_INPUT) : EMPTY;
    return binding.step(this.owner.codec, slice, isLast ? this.flush : NO_FLUSH, STEP_OUTPUT, done);
  };

  /** @param {CodecStep} step */
  take([output, read, ended]) {
    this.read += read;
    const isUsedUp = this.read >= this.input.length;
    // Another gzip member may start at the next slice, so only a step that takes nothing proves the end.
    this.hasJunk = ended && !isUsedUp && read === 0;
    this.done = this.hasJunk || (isUsedUp && (ended || output.length < STEP_OUTPUT));
    return output;
  }
}

function trailingJunk() {
  return coded(
    TypeError,
    'ERR_TRAILING_JUNK_AFTER_STREAM_END',
    'Trailing junk found after the end of the compressed stream',
  );
}

module.exports = { EMPTY, FINISH, NO_FLUSH, Pass, trailingJunk };
