// The bytes of large bodies. A body is a snapshot of what the script gave, and nobody changes it, so bodies
// that were made from the same text or unchanged bytes share one: a file sent to 50 clients is held once.

const buffers = internalBinding('buffer');
const clock = internalBinding('event_loop');

/**
 * A WeakRef keeps its target until the callback ends. So one is made only for a source that has come before, and
 * for texts and for a source that keeps changing, only once in this many milliseconds.
 */
const INTERVAL = 100;
const REMEMBERED_TEXTS = 8;
const PIECE = 128 << 10;

/** @type {WeakMap<object, { snapshot?: WeakRef<Uint8Array>, nextAt: number }>} By the source's buffer. */
const sources = new WeakMap();
/** @type {WeakRef<Uint8Array>[]} Of the latest texts, newest first. */
const encodings = [];
/** @type {WeakMap<Uint8Array, string>} */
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
  if (encodings.unshift(new WeakRef(bytes)) > REMEMBERED_TEXTS) encodings.pop();
  return bytes;
}

/** @type {(bytes: Uint8Array) => import('internal/fetch/body').Feed} Its reader gets copies, one at a time. */
function piecesOf(bytes) {
  let start = 0;
  return {
    read: async () => (start < bytes.length ? bytes.slice(start, (start += PIECE)) : undefined),
    cancel() {},
    onAbort: undefined,
    length: bytes.length,
  };
}

module.exports = { encodingOf, piecesOf, snapshotOf };
