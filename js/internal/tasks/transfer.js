// `go.transfer`: marks a value, so that its buffers are moved and not copied when it next leaves the isolate.

const { sortTransfers } = require('internal/messaging/clone');
const { invalidArgType } = require('internal/errors/codes');
const { isArrayBuffer } = require('internal/language/types');

/**
 * Made by the first `go.transfer`, so that programs which never call it look nothing up.
 * @type {WeakMap<object, object[]> | undefined}
 */
let marks;

/**
 * Marks a value, and returns the value itself, so that a task's function also works when it is called directly.
 * @type {(value: any, list?: Iterable<object>) => unknown}
 */
function transfer(value, list) {
  if (Object(value) !== value) throw invalidArgType('value', 'of type object', value);
  const sorted = sortTransfers(list ?? ownBuffer(value));
  marks ??= new WeakMap();
  marks.set(value, sorted === undefined ? [] : [...sorted.buffers, ...sorted.ports]);
  return value;
}

/**
 * The default transfer list of a buffer or a view. It is empty for a view of part of a buffer, since others may use the
 * rest.
 * @param {object} value
 */
function ownBuffer(value) {
  if (isArrayBuffer(value)) return [value];
  if (!ArrayBuffer.isView(value)) {
    throw invalidArgType('list', 'an iterable, unless the value is a buffer or a view', undefined);
  }
  return isArrayBuffer(value.buffer) && value.byteLength === value.buffer.byteLength ? [value.buffer] : [];
}

/** @param {any} value */
const isMarked = (value) => marks?.has(value);

/**
 * Returns the transfer list for sending `values`: what their marks list, and what `given` lists. Removes the marks.
 * @type {(values: any[], given?: any) => TransferList | undefined}
 */
function takeTransfers(values, given) {
  const sorted = sortTransfers(given);
  if (marks === undefined || !values.some(isMarked)) return sorted;
  const marked = values.flatMap((value) => marks?.get(value) ?? []);
  for (const value of values) marks.delete(value);
  return sortTransfers(new Set([...marked, ...(sorted?.buffers ?? []), ...(sorted?.ports ?? [])]));
}

/**
 * Like `takeTransfers`, for one value.
 * @type {(value: any, given?: unknown) => TransferList | undefined}
 */
function takeTransfer(value, given) {
  return isMarked(value) ? takeTransfers([value], given) : sortTransfers(given);
}

module.exports = { takeTransfer, takeTransfers, transfer };
