// KV's values as streams. The store takes and gives a value whole.

const { Body, LARGE } = require('internal/fetch/body');
const { toBytes } = require('internal/fetch/body_mixin');
const { checkValueSize } = require('internal/kv/checks');
const { viewBytes } = require('internal/webidl/interfaces');

const buffers = internalBinding('buffer');

const REMEMBERED_VALUES = 16;

/** @type {WeakRef<Uint8Array>[]} The latest large values that were given out as streams, newest first. */
const streamed = [];

/**
 * Reads all of a stream, or cancels it as soon as it is too long.
 * @param {{ getReader(): any }} stream
 */
async function readValue(stream) {
  const reader = stream.getReader();
  const chunks = [];
  let size = 0;
  try {
    for (let step = await reader.read(); !step.done; step = await reader.read()) {
      const bytes = typeof step.value === 'string' ? toBytes(step.value) : viewBytes(step.value);
      if (bytes === undefined) throw new TypeError('This ReadableStream did not return bytes.');
      size = checkValueSize(size + bytes.length);
      // A source may fill one buffer again for each chunk.
      chunks.push(new Uint8Array(bytes));
    }
  } catch (error) {
    reader.cancel(error).catch(() => {});
    throw error;
  }
  return { chunks, size };
}

/** @param {Uint8Array} bytes */
function streamOfValue(bytes) {
  return new Body(bytes.length > LARGE ? share(bytes) : bytes).stream;
}

/**
 * Returns equal bytes that another stream holds, if there are any, so that many slow readers of one value hold it once.
 * @param {Uint8Array} bytes
 */
function share(bytes) {
  for (const link of streamed) {
    const other = link.deref();
    if (other?.length === bytes.length && buffers.compare(other, bytes) === 0) return other;
  }
  streamed.unshift(new WeakRef(bytes));
  if (streamed.length > REMEMBERED_VALUES) streamed.pop();
  return bytes;
}

module.exports = { readValue, streamOfValue };
