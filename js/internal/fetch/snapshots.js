// Shares the bytes of large bodies. A body is an immutable snapshot of what the script gave, so bodies that were made
// from the same text or unchanged bytes share one snapshot: a file sent to 50 clients is held once.

const buffers = internalBinding('buffer');
const clock = internalBinding('event_loop');

/**
 * The least time between two WeakRefs, in milliseconds, for texts and for a source that keeps changing. WeakRefs are
 * rationed because each keeps its target alive until the current callback ends. For the same reason, a source of bytes
 * gets one only when it is seen again.
 */
const INTERVAL = 100;
const REMEMBERED_TEXTS = 8;
const PIECE = 128 << 10;

/**
 * The last snapshot of each source, by the source's ArrayBuffer.
 * @type {WeakMap<object, { snapshot?: WeakRef<Uint8Array>, nextAt: number }>}
 */
const sources = new WeakMap();
/** @type {WeakRef<Uint8Array>[]} The UTF-8 bytes of the latest texts, newest first. */
const encodings = [];
/** @type {WeakMap<Uint8Array, string>} The text that each entry of `encodings` was made from. */
const texts = new WeakMap();
let nextTextAt = 0;

/** @param {Uint8Array} bytes */
function snapshotOf(bytes) {
  const source = sources.get(bytes.buffer);
  const last = source?.snapshot?.deref();
  if (last?.length === bytes.length && buffers.compare(last, bytes) === 0) return last;
  const snapshot = new Uint8Array(bytes);
  if (source === undefined) {
    sources.set(bytes.buffer, { nextAt: 0 });
  } else if (last === undefined || clock.now() >= source.nextAt) {
    source.snapshot = new WeakRef(snapshot);
    source.nextAt = clock.now() + INTERVAL;
  }
  return snapshot;
}

/** @param {string} text */
function encodingOf(text) {
  for (const link of encodings) {
    const bytes = link.deref();
    if (bytes !== undefined && texts.get(bytes) === text) return bytes;
  }
  const bytes = require('web/encoding').encodeUtf8(text);
  if (clock.now() < nextTextAt) return bytes;
  nextTextAt = clock.now() + INTERVAL;
  texts.set(bytes, text);
  encodings.unshift(new WeakRef(bytes));
  if (encodings.length > REMEMBERED_TEXTS) encodings.pop();
  return bytes;
}

/**
 * A feed that gives copies of `bytes`, one piece at a time.
 * @type {(bytes: Uint8Array) => import('internal/fetch/body').Feed}
 */
function piecesOf(bytes) {
  let start = 0;
  return {
    async read() {
      if (start >= bytes.length) return undefined;
      const piece = bytes.slice(start, start + PIECE);
      start += PIECE;
      return piece;
    },
    cancel() {},
    onAbort: undefined,
    length: bytes.length,
  };
}

module.exports = { encodingOf, piecesOf, snapshotOf };
