// `IdentityTransformStream` and `FixedLengthStream`, two globals of Cloudflare Workers.

const { coded, invalidArgType } = require('internal/errors/codes');
const { setFacts } = require('internal/fetch/stream_facts');
const { viewBytes } = require('internal/webidl/interfaces');
const { validateInteger } = require('internal/errors/validators');
const { TransformStream } = require('internal/webstreams/transform_stream');
const { encodeUtf8 } = require('web/encoding');

/** Passes bytes on as they are. */
class IdentityTransformStream extends TransformStream {
  /** @param {object} [strategy] */
  constructor(strategy = undefined) {
    super(
      { transform: (/** @type {unknown} */ chunk, /** @type {any} */ out) => out.enqueue(bytesOf(chunk)) },
      strategy,
    );
  }
}

/**
 * Passes on an exact number of bytes. A request or response with the readable side as its body has a `content-length`.
 */
class FixedLengthStream extends TransformStream {
  /** @param {number | bigint} expected @param {object} [strategy] */
  constructor(expected, strategy = undefined) {
    const length = Number(expected);
    validateInteger(length, 'expectedLength', 0);
    let left = length;
    const transformer = {
      /** @type {(chunk: unknown, out: any) => void} */
      transform(chunk, out) {
        const bytes = bytesOf(chunk);
        left -= bytes.length;
        if (left < 0) throw lengthMismatch('more');
        out.enqueue(bytes);
      },
      flush() {
        if (left > 0) throw lengthMismatch('fewer');
      },
    };
    super(transformer, strategy);
    setFacts(/** @type {any} */ (this).readable, { length });
  }
}

/** @param {unknown} chunk */
function bytesOf(chunk) {
  const bytes = typeof chunk === 'string' ? encodeUtf8(chunk) : viewBytes(chunk);
  if (bytes === undefined) throw invalidArgType('chunk', 'a string, an ArrayBuffer or a view of one', chunk);
  return bytes;
}

/** @param {string} comparison */
function lengthMismatch(comparison) {
  return coded(TypeError, 'ERR_INVALID_STATE', `A FixedLengthStream was given ${comparison} bytes than its length`);
}

module.exports = { FixedLengthStream, IdentityTransformStream };
