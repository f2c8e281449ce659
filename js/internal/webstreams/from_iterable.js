// The source behind `ReadableStream.from`.

const { coded } = require('internal/errors/codes');
const { apply } = require('internal/language/intrinsics');
const { invalidState, toCallback } = require('internal/webstreams/idl');
const { isObject, whenSettled } = require('internal/webstreams/promises');
const { ValueReadable } = require('internal/webstreams/value_readable');

/** @param {any} iterable As in Node, a string is an iterable like any other. */
function readableFrom(iterable) {
  const asyncMethod = iterable?.[Symbol.asyncIterator] ?? undefined;
  const isSync = asyncMethod === undefined;
  const method = isSync ? iterable?.[Symbol.iterator] : asyncMethod;
  if (typeof method !== 'function') throw coded(TypeError, 'ERR_ARG_NOT_ITERABLE', 'The argument must be iterable');
  const iterator = checkObject(apply(method, iterable, []));
  const { next } = iterator;

  /** @param {unknown} value */
  const enqueue = (value) => readable.enqueue(value);

  /** @param {unknown} result */
  function accept(result) {
    if (checkObject(result).done) readable.close();
    else enqueue(/** @type {any} */ (result).value);
  }

  function pullAsync() {
    return whenSettled(apply(next, iterator, []), accept);
  }

  /** As in `for await`, the values of a synchronous iterator are awaited. */
  function pullSync() {
    const { done, value } = checkObject(apply(next, iterator, []));
    return done ? whenSettled(value, () => readable.close()) : whenSettled(value, enqueue, closeAndThrow);
  }

  /** @param {unknown} error What a value has been rejected with. It takes precedence over the iterator's own. */
  function closeAndThrow(error) {
    try {
      iterator.return?.();
    } catch {}
    throw error;
  }

  /** @param {unknown} reason */
  function cancel(reason) {
    const finish = toCallback(iterator.return ?? undefined, 'iterator.return');
    if (finish === undefined) return undefined;
    const result = apply(finish, iterator, [reason]);
    return isSync ? checkObject(result).value : whenSettled(result, checkObject);
  }

  const readable = new ValueReadable(undefined, isSync ? pullSync : pullAsync, cancel, 0);
  readable.start(undefined);
  return readable;
}

/** @type {(value: unknown) => any} */
function checkObject(value) {
  if (!isObject(value)) throw invalidState('An iterator and its results must be objects');
  return value;
}

module.exports = { readableFrom };
