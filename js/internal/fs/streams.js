// fs.ReadStream and fs.WriteStream.
//
// Packages call these constructors without `new` on objects of their own, replace `open`, and patch node:fs. For that
// reason the streams are plain functions, and reach the file only through the `fs` object.

const { Buffer } = require('internal/buffer/index');
const { coded, invalidArgType, outOfRange } = require('internal/errors/codes');
const { toBoolean, toDescriptor, toOptions, toPath } = require('internal/fs/arguments');
const { cancellableOpen } = require('internal/fs/descriptors');
const { inherit } = require('internal/language/inherit');
const { nextTick } = require('internal/loop/ticks');
const { validateFunction, validateInteger } = require('internal/errors/validators');
const { invalidThis } = require('internal/webidl/common');
const fs = require('node/fs');
const { Readable, Writable, finished } = /** @type {any} */ (require('node/stream'));

/** The key of a stream's private state: its `fs` object, and whether a call on the file is in flight. */
const kFile = Symbol('file');

/** How often a write is tried again on a descriptor that is not ready. */
const MAX_RETRIES = 1000;
/** The time between two tries of a write, in milliseconds. */
const RETRY_DELAY = 5;

/** @type {(this: any, path: unknown, options: any) => any} */
function ReadStream(path, options) {
  if (!ReadStream.prototype.isPrototypeOf(this)) return Reflect.construct(ReadStream, [path, options]);
  options = { highWaterMark: 64 << 10, ...flatten(toOptions(options)) };
  attach(this, path, options, 'r', ['read']);
  const { start = 0, end = Infinity } = options;
  if (end !== Infinity) validateInteger(end, 'end', 0);
  if (start > end) throw outOfRange('start', `<= "end" (here: ${end})`, start);
  this.end = end;
  this.bytesRead = 0;
  Readable.call(this, options);
}

/** @type {(this: any, path: unknown, options: any) => any} */
function WriteStream(path, options) {
  if (!WriteStream.prototype.isPrototypeOf(this)) return Reflect.construct(WriteStream, [path, options]);
  options = { ...flatten(toOptions(options)), decodeStrings: true };
  this.flush = toBoolean(options.flush ?? undefined, 'flush');
  const { write, writev } = options.fs ?? fs;
  const methods = [(write || !writev) && 'write', writev && 'writev', this.flush && 'fsync'];
  attach(this, path, options, 'w', methods.filter(Boolean));
  if (!writev) this._writev = null;
  this.bytesWritten = 0;
  Writable.call(this, options);
  if (options.encoding) this.setDefaultEncoding(options.encoding);
}

/**
 * Copies the options that are defined, inherited ones included, to a plain object.
 * @param {Record<string, any>} options
 */
function flatten(options) {
  /** @type {Record<string, any>} */
  const copy = {};
  for (const name in options) if (options[name] !== undefined) copy[name] = options[name];
  return copy;
}

/** @type {(stream: any, path: unknown, options: any, defaultFlags: string, methods: string[]) => void} */
function attach(stream, path, options, defaultFlags, methods) {
  const { fd, flags = defaultFlags, mode = 0o666, start, autoClose = true } = options;
  let system = options.fs ?? fs;
  if (fd == null) {
    Object.assign(stream, { fd: null, path: toPath(path), flags, mode });
  } else if (typeof fd === 'number') {
    stream.fd = toDescriptor(fd);
  } else if (fd instanceof require('internal/fs/file_handle').FileHandle) {
    if (options.fs) {
      throw coded(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The FileHandle with fs method is not implemented');
    }
    system = throughHandle(fd);
    stream.fd = toDescriptor(fd.fd);
    fd.once('close', () => stream.destroy());
  } else {
    throw invalidArgType('options.fd', 'of type number or an instance of FileHandle', fd);
  }
  for (const name of [fd == null && 'open', ...methods, autoClose && 'close']) {
    if (name) validateFunction(system[name], `options.fs.${name}`);
  }
  if (start !== undefined) validateInteger(start, 'start', 0);
  options.autoDestroy = autoClose;
  Object.assign(stream, { start, pos: start, [kFile]: { system, isBusy: false, whenIdle: undefined } });
}

/** @type {(handle: any) => object} Implements the part of node:fs that a stream needs on top of a FileHandle. */
function throughHandle(handle) {
  const methods = Object.entries({ close: 'close', fsync: 'sync', read: 'read', write: 'write', writev: 'writev' });
  /** @type {(method: string) => (fd: number, ...args: any[]) => void} */
  const adapt =
    (method) =>
    (_, ...args) => {
      const callback = args.pop();
      handle[method](...args).then(
        (/** @type {any} */ result) => nextTick(callback, null, result?.bytesRead ?? result?.bytesWritten),
        (/** @type {Error} */ error) => nextTick(callback, error),
      );
    };
  return Object.fromEntries(methods.map(([name, method]) => [name, adapt(method)]));
}

/**
 * Makes a call on the file. A stream that is destroyed meanwhile closes the file only afterwards.
 * @type {(
 *   stream: any,
 *   method: string,
 *   args: unknown[],
 *   done: (error: any, count: number, buffer?: any) => void,
 * ) => void}
 */
function call(stream, method, args, done) {
  const file = stream[kFile];
  file.isBusy = true;
  file.system[method](
    stream.fd,
    ...args,
    (/** @type {any} */ error, /** @type {number} */ count, /** @type {any} */ buffer) => {
      file.isBusy = false;
      const { whenIdle } = file;
      done(error, count, buffer);
      whenIdle?.(error);
    },
  );
}

/** @type {(stream: any, chunks: Uint8Array[], done: (error?: Error) => void, retries?: number) => void} */
function writeAll(stream, chunks, done, retries = 0) {
  const length = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  const isSingle = chunks.length === 1 && stream[kFile].system.write;
  const args = isSingle ? [chunks[0], 0, length, stream.pos] : [chunks, stream.pos];
  call(stream, isSingle ? 'write' : 'writev', args, (error, count) => {
    if (error && error.code !== 'EAGAIN') return done(error);
    const written = error ? 0 : count;
    stream.bytesWritten += written;
    if (stream.pos !== undefined) stream.pos += written;
    const resume = (/** @type {Uint8Array[]} */ rest, /** @type {number} */ tries) =>
      stream.destroyed
        ? done(coded(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed'))
        : writeAll(stream, rest, done, tries);
    if (written >= length && !stream.destroyed) return done();
    if (written > 0 || stream.destroyed) return resume([Buffer.concat(chunks).subarray(written)], 0);
    if (retries === MAX_RETRIES) {
      return done(error ?? coded(Error, 'ERR_SYSTEM_ERROR', 'The file accepts no more bytes'));
    }
    return require('internal/timers/index').setTimeout(resume, RETRY_DELAY, chunks, retries + 1);
  });
}

/** The error that ends a destroyed stream's wait at the limit on open files. Scripts never see it. */
const DESTROYED = new Error('The stream was destroyed');

/** @type {ThisType<any> & Record<string, any>} */
const shared = {
  get pending() {
    return this.fd === null;
  },

  /** @param {(error?: Error) => void} done */
  _construct(done) {
    if (typeof this.fd === 'number') return done();
    if (typeof this.open === 'function') return awaitOwnOpen(this, done);
    /** @type {(error: Error | null, fd: number) => void} */
    const onOpen = (error, fd) => {
      if (error) return done(error === DESTROYED ? undefined : error);
      this.fd = fd;
      done();
      this.emit('open', fd);
      return this.emit('ready');
    };
    const file = this[kFile];
    file.cancelOpen = cancellableOpen(() => file.system.open(this.path, this.flags, this.mode, onOpen));
    return this.destroyed ? file.cancelOpen?.(DESTROYED) : undefined;
  },

  /** @param {...unknown} args */
  destroy(...args) {
    this[kFile]?.cancelOpen?.(DESTROYED);
    return (this._readableState ? Readable : Writable).prototype.destroy.apply(this, args);
  },

  /** @type {(reason: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(reason, done) {
    const file = this[kFile];
    if (file.isBusy) file.whenIdle = (/** @type {Error} */ error) => closeFile(this, reason ?? error, done);
    else closeFile(this, reason, done);
  },
};

/**
 * Calls a subclass's own `open` method, which reports its result by emitting 'open' or 'error'.
 * @type {(stream: any, done: (error?: Error) => void) => void}
 */
function awaitOwnOpen(stream, done) {
  const { emit } = stream;
  stream.emit = (/** @type {string} */ type, /** @type {any[]} */ ...args) => {
    if (type === 'open' || type === 'error') stream.emit = emit;
    if (type === 'error') return done(args[0]);
    if (type === 'open') done();
    return emit.call(stream, type, ...args);
  };
  stream.open();
}

/** @type {(stream: any, reason: Error | null, done: (error: Error | null) => void) => void} */
function closeFile(stream, reason, done) {
  const { fd, flush } = stream;
  const { system } = stream[kFile];
  if (typeof fd !== 'number') return done(reason);
  /** @param {Error | null} earlier */
  function close(earlier) {
    system.close(fd, (/** @type {Error} */ error) => done(error ?? earlier));
    stream.fd = null;
  }
  return flush ? system.fsync(fd, (/** @type {Error} */ error) => close(reason ?? error)) : close(reason);
}

/** @type {ThisType<any> & Record<string, any>} */
const reading = {
  get autoClose() {
    return stateOf(this, ReadStream, '_readableState').autoDestroy;
  },
  set autoClose(value) {
    stateOf(this, ReadStream, '_readableState').autoDestroy = value;
  },

  /** @param {number} size */
  _read(size) {
    const length = Math.min(size, this.end + 1 - (this.pos ?? this.bytesRead));
    if (length <= 0) return void this.push(null);
    const buffer = Buffer.allocUnsafeSlow(length);
    return call(this, 'read', [buffer, 0, length, this.pos], (error, count) => {
      if (this.destroyed) return undefined;
      if (error) return this.autoClose ? this.destroy(error) : this.emit('error', error);
      if (this.pos !== undefined) this.pos += count;
      this.bytesRead += count;
      if (count === 0) return this.push(null);
      // A short chunk is copied, so that it does not keep the whole buffer alive.
      return this.push(count < length ? Buffer.from(buffer.subarray(0, count)) : buffer);
    });
  },

  /** @param {Function} [callback] */
  close(callback) {
    if (typeof callback === 'function') finished(this, callback);
    this.destroy();
  },
};

/** @type {ThisType<any> & Record<string, any>} */
const writing = {
  get autoClose() {
    return stateOf(this, WriteStream, '_writableState').autoDestroy;
  },
  set autoClose(value) {
    stateOf(this, WriteStream, '_writableState').autoDestroy = value;
  },

  /** @type {(chunk: Uint8Array, encoding: string, done: () => void) => void} */
  _write(chunk, _, done) {
    writeAll(this, [chunk], done);
  },

  /** @type {(writes: { chunk: Uint8Array }[], done: () => void) => void} */
  _writev(writes, done) {
    writeAll(
      this,
      writes.map(({ chunk }) => chunk),
      done,
    );
  },

  /** @param {() => void} [callback] */
  close(callback) {
    if (this.closed) return callback && nextTick(callback);
    if (callback) this.once('close', callback);
    if (!this.autoClose) this.once('finish', () => this.destroy());
    return void this.end();
  },

  destroySoon: Writable.prototype.end,
};

/** @type {(stream: any, Class: Function, key: string) => any} */
function stateOf(stream, Class, key) {
  if (stream[key] === undefined) throw invalidThis(Class.name);
  return stream[key];
}

inherit(ReadStream, Readable, shared, reading);
inherit(WriteStream, Writable, shared, writing);

module.exports = { ReadStream, WriteStream };
