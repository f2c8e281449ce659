// Runs a whole input through an engine, and gathers the output up to the engine's limit.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded } = require('internal/errors/codes');
const { runWork } = require('internal/loop/jobs');
const { DEFAULT_OUTPUT_LIMIT } = require('internal/zlib/options');
const { Pass, trailingJunk } = require('internal/zlib/pass');

/** With more input than this, Brotli or Zstandard can take tens of megabytes. */
const HEAVY_INPUT = 64 << 10;

class OutputCollector {
  /** @type {Uint8Array[]} */
  parts = [];
  length = 0;

  /**
   * @param {any} engine
   * @param {Uint8Array} input
   * @param {number} flush
   */
  constructor(engine, input, flush) {
    this.engine = engine;
    this.settings = engine._handle.settings;
    this.pass = new Pass(engine._handle, input, flush);
  }

  /**
   * Adds the output of one step. Returns the whole output after the last step.
   * @type {(output: Uint8Array) => Uint8Array | undefined}
   */
  add(output) {
    const { parts, pass, settings } = this;
    this.length += output.length;
    if (this.length > settings.limit) {
      const hint = settings.limit === DEFAULT_OUTPUT_LIMIT ? '. The maxOutputLength option raises this limit' : '';
      throw coded(
        RangeError,
        'ERR_BUFFER_TOO_LARGE',
        `Cannot create a Buffer larger than ${settings.limit} bytes${hint}`,
      );
    }
    if (output.length > 0) parts.push(asBuffer(output));
    if (!pass.done) return undefined;
    if (pass.hasJunk && settings.rejectGarbageAfterEnd) throw trailingJunk();
    this.engine.bytesWritten += pass.read;
    return parts.length === 1 ? parts[0] : Buffer.concat(parts, this.length);
  }
}

/** @type {(engine: any, input: Uint8Array, flush: number) => Uint8Array} */
function wholeSync(engine, input, flush) {
  const collector = new OutputCollector(engine, input, flush);
  const { pass } = collector;
  for (;;) {
    const whole = collector.add(pass.take(pass.start()));
    if (whole) return whole;
  }
}

/** @type {(engine: any, input: Uint8Array, flush: number, callback: JobDone) => void} */
function whole(engine, input, flush, callback) {
  const { format, encode } = engine._handle.settings;
  const isHeavy = (format === 'brotli' || format === 'zstd') && encode && input.length > HEAVY_INPUT;
  runWork(isHeavy, (done) => gather(engine, input, flush, done), callback);
}

/** @type {typeof whole} */
function gather(engine, input, flush, callback) {
  const collector = new OutputCollector(engine, input, flush);
  engine._handle.step(collector.pass, function onStep(/** @type {unknown} */ error, /** @type {Uint8Array} */ output) {
    let result;
    try {
      if (!error) result = collector.add(output);
    } catch (failure) {
      error = failure;
    }
    if (!error && !result) return engine._handle.step(collector.pass, onStep);
    // Close the codec before the callback, which lets the next piece of work open its own.
    engine._handle.close();
    return callback(error, result);
  });
}

module.exports = { whole, wholeSync };
