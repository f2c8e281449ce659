// `fromWeb` of Readable, Writable and Duplex.

const { invalidArgType } = require('internal/errors/codes');
const { nextTick } = require('internal/loop/ticks');
const { validateBoolean, validateObject } = require('internal/errors/validators');
const { Duplex, Readable, Writable } = require('node/stream');
const { codes } = require('internal/stream/errors');
const web = require('web/streams');

/** @typedef {(error?: unknown) => void} Done */

/** @type {(source: any, options?: any) => any} */
function readable(source, options = {}) {
  validateStream(source, 'ReadableStream', 'readableStream');
  return adapt(Readable, pick(options, ['encoding']), source, undefined);
}

/** @type {(sink: any, options?: any) => any} */
function writable(sink, options = {}) {
  validateStream(sink, 'WritableStream', 'writableStream');
  return adapt(Writable, pick(options, ['decodeStrings']), undefined, sink);
}

/** @type {(pair: any, options?: any) => any} */
function duplex(pair, options = {}) {
  validateObject(pair, 'pair');
  validateStream(pair.readable, 'ReadableStream', 'pair.readable');
  validateStream(pair.writable, 'WritableStream', 'pair.writable');
  const settings = pick(options, ['allowHalfOpen', 'decodeStrings', 'encoding']);
  return adapt(Duplex, { ...settings, allowHalfOpen: settings.allowHalfOpen ?? false }, pair.readable, pair.writable);
}

/** @type {(value: unknown, type: 'ReadableStream' | 'WritableStream', name: string) => void} */
function validateStream(value, type, name) {
  if (!(value instanceof web[type])) throw invalidArgType(name, `an instance of ${type}`, value);
}

/** @type {(options: any, particular: string[]) => Record<string, any>} */
function pick(options, particular) {
  validateObject(options, 'options');
  const settings = Object.fromEntries(
    ['highWaterMark', 'objectMode', 'signal', ...particular].map((name) => [name, options[name]]),
  );
  for (const name of ['objectMode', 'decodeStrings']) {
    if (settings[name] !== undefined) validateBoolean(settings[name], `options.${name}`);
  }
  if (settings.encoding !== undefined && !require('node/buffer').Buffer.isEncoding(settings.encoding)) {
    throw new codes.ERR_INVALID_ARG_VALUE('options.encoding', settings.encoding);
  }
  return settings;
}

/**
 * Makes a Node stream that reads the web stream `source` and writes to `sink`. Either may be missing.
 * @type {(Class: any, settings: object, source: any, sink: any) => any}
 */
function adapt(Class, settings, source, sink) {
  const reader = source?.getReader();
  const writer = sink?.getWriter();
  const open = new Set([reader, writer]);

  const stream = new Class({
    ...settings,
    read() {
      reader
        .read()
        .then((/** @type {IteratorResult<unknown>} */ { done, value }) => stream.push(done ? null : value))
        .catch(fail);
    },
    /** @type {(chunk: unknown, encoding: string, done: Done) => void} */
    write: (chunk, _encoding, done) =>
      report(
        writer.ready.then(() => writer.write(chunk)),
        done,
      ),
    /** @param {Done} done */
    final: (done) => (open.has(writer) ? report(writer.close(), done) : done()),
    /** @type {(error: unknown, done: Done) => void} */
    destroy(error, done) {
      const endings = [
        open.has(reader) && reader?.cancel(error),
        open.has(writer) && (error ? writer?.abort(error) : writer?.close()),
      ];
      report(Promise.all(endings), (failure) => done(error ?? failure));
    },
  });

  /** @param {unknown} reason */
  const fail = (reason) => stream.destroy(toError(reason));
  for (const end of [reader, writer]) {
    end?.closed.then(
      () => {
        open.delete(end);
        if (end === writer && !stream.writableEnded) stream.destroy(new codes.ERR_STREAM_PREMATURE_CLOSE());
      },
      (/** @type {unknown} */ reason) => {
        open.delete(end);
        fail(reason);
      },
    );
  }
  return stream;
}

/**
 * Calls `done` when `promise` settles. The call is made in a tick, since the promise would swallow an exception.
 * @type {(promise: Promise<unknown>, done: Done) => void}
 */
function report(promise, done) {
  promise.then(
    () => nextTick(done),
    (reason) => nextTick(done, toError(reason)),
  );
}

/**
 * A web stream can fail with a falsy reason, which a Node stream would take for success. That becomes an AbortError.
 * @param {unknown} reason
 */
function toError(reason) {
  return reason || new (require('internal/events/abort').AbortError)();
}

module.exports = { duplex, readable, writable };
