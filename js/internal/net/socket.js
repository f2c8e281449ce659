// `net.Socket`: a duplex stream on a `Transport`.

const { watched } = require('internal/diagnostics/builtin');
const { Buffer } = require('internal/buffer/index');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { checkDuration } = require('internal/net/idle_timer');
const { getContext, runInContext } = require('internal/loop/state');
const { inherit, isInstance } = require('internal/language/inherit');
const { normalizeArguments } = require('internal/net/ip');
const { Link, link } = require('internal/net/link');
const { applySocketOptions, optionMembers } = require('internal/net/tcp_options');
const { nextTick } = require('internal/loop/ticks');
const { setImmediate } = require('internal/timers/index');
const { validateFunction, validateInteger, validateNumber } = require('internal/errors/validators');
const { Duplex } = require('node/stream');

/** The key of a method that may put a layer, such as TLS, on a new connection's transport. */
const wrapTransport = Symbol('wrapTransport');

/**
 * @this {any}
 * @param {any} [options]
 * @returns {any}
 */
function Socket(options) {
  if (!isInstance(this, Socket)) return Reflect.construct(Socket, [options]);
  options = typeof options === 'number' ? { fd: options } : (options ?? {});
  checkOptions(options);
  const { allowHalfOpen, highWaterMark, readableHighWaterMark, writableHighWaterMark, signal, onread } = options;
  const isOpen = options.fd !== undefined || Boolean(options.handle);
  this.connecting = false;
  this.server = null;
  this._server = null;
  this[link] = new Link(this);
  Duplex.call(this, {
    allowHalfOpen: Boolean(allowHalfOpen),
    decodeStrings: false,
    emitClose: false,
    highWaterMark,
    readableHighWaterMark,
    writableHighWaterMark,
    signal,
    ...(isOpen && { readable: options.readable, writable: options.writable }),
  });
  if (onread?.buffer && typeof onread.callback === 'function') {
    this[link].onread = new (require('internal/net/onread').OnRead)(this[link], onread);
  }
  this[link].blockList = options.blockList;
  this.on('end', onEnd);
  applySocketOptions(this, options);
  if (isOpen) require('internal/net/descriptor').attach(this, options);
}

/** @param {Record<string, any>} options */
function checkOptions(options) {
  for (const name of ['objectMode', 'readableObjectMode', 'writableObjectMode']) {
    if (options[name]) throw invalidArgValue(`options.${name}`, options[name], 'is not supported');
  }
  if (options.fd !== undefined) validateInteger(options.fd, 'fd', 0, 2 ** 31 - 1);
  if (options.keepAliveInitialDelay !== undefined) {
    validateNumber(options.keepAliveInitialDelay, 'options.keepAliveInitialDelay');
  }
  if (options.blockList) require('internal/net/block_list').validateBlockList(options.blockList);
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @param {...any} args */
  connect(...args) {
    // Packages that wrap this method expect the array that `net.connect` passes, and pass it on.
    const [options, callback] = normalizeArguments(Array.isArray(args[0]) ? args[0] : args);
    watched['net.client.socket']?.publish({ socket: this });
    const { Dialer } = require('internal/net/dialer');
    const dialer = new Dialer(this, options, (/** @type {Transport} */ transport) => {
      this.connecting = false;
      this[link].attach(this[wrapTransport](transport));
      this.emit('connect');
      if (!this.destroyed) this[link].runWaiting();
      this.emit('ready');
      if (!this.isPaused()) this.read(0);
    });
    if (callback) this.once('connect', callback);
    if (this[link].transport || this[link].dialer) {
      const code = this.connecting ? 'EALREADY' : 'EISCONN';
      nextTick(() => this.destroy(Object.assign(new Error(`connect ${code}`), { code, syscall: 'connect' })));
      return this;
    }
    if (this.destroyed) {
      this._undestroy();
      if (this.write === writeAfterEnd) delete this.write;
      this[link].bytesSent = 0;
      this[link].bytesRead = 0;
    }
    applySocketOptions(this, options);
    this.connecting = true;
    this[link].setContext(getContext());
    this[link].dialer = dialer;
    dialer.start();
    return this;
  },

  /** @param {Transport} transport */
  [wrapTransport]: (transport) => transport,

  pause() {
    this[link].onread?.pause();
    return Duplex.prototype.pause.call(this);
  },

  resume() {
    this[link].onread?.resume();
    return Duplex.prototype.resume.call(this);
  },

  destroySoon() {
    if (this.writable) this.end();
    if (this.writableFinished) this.destroy();
    else this.once('finish', this.destroy);
  },

  resetAndDestroy() {
    if (this.connecting) return this.once('connect', this.resetAndDestroy);
    const { transport } = this[link];
    if (transport === null) return this.destroy(closedError());
    if (!transport.setOption('resetOnClose', 1)) {
      throw coded(TypeError, 'ERR_INVALID_HANDLE_TYPE', 'This handle type cannot be sent');
    }
    return this.destroy();
  },

  /** @type {(milliseconds: number, listener?: Function) => unknown} */
  setTimeout(milliseconds, listener) {
    if (this.destroyed) return this;
    const duration = checkDuration(milliseconds, 'msecs');
    if (listener !== undefined) validateFunction(listener, 'callback');
    this.timeout = milliseconds;
    this[link].setTimeout(duration);
    if (listener !== undefined) this[duration === 0 ? 'removeListener' : 'once']('timeout', listener);
    return this;
  },

  ref() {
    this[link].setReferenced(true);
    return this;
  },

  unref() {
    this[link].setReferenced(false);
    return this;
  },

  address() {
    return this[link].transport?.address(false) ?? {};
  },

  get localAddress() {
    return this.address().address;
  },
  get localFamily() {
    return this.address().family;
  },
  get localPort() {
    return this.address().port;
  },
  get remoteAddress() {
    return this[link]?.peer?.address;
  },
  get remoteFamily() {
    return this[link]?.peer?.family;
  },
  get remotePort() {
    return this[link]?.peer?.port;
  },
  get _connecting() {
    return this.connecting;
  },
  get pending() {
    return !this._handle || this.connecting;
  },
  get readyState() {
    if (this.connecting) return 'opening';
    if (this.readable) return this.writable ? 'open' : 'readOnly';
    return this.writable ? 'writeOnly' : 'closed';
  },
  get bufferSize() {
    return this._handle ? this.writableLength : undefined;
  },
  get bytesRead() {
    return this[link]?.bytesRead;
  },
  /** Includes the bytes that are still queued. */
  get bytesWritten() {
    return this[link] && this[link].bytesSent + sizeOf(this.writableBuffer.map(toBytes));
  },
  /** Packages test this to learn whether the socket is open. */
  get _handle() {
    return this[link]?.transport ?? this[link]?.dialer ?? null;
  },
  set _handle(value) {
    Object.defineProperty(this, '_handle', { value, writable: true, configurable: true });
  },

  _onTimeout() {
    this.emit('timeout');
  },

  _read() {
    if (!this[link].onread?.isPaused) this[link].setReading(true);
  },

  /** @type {(chunk: any, encoding: string, done: (error?: Error) => void) => void} */
  _write(chunk, encoding, done) {
    send(this, [typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk], done);
  },

  /** @type {(writes: any[], done: (error?: Error) => void) => void} */
  _writev(writes, done) {
    send(this, writes.map(toBytes), done);
  },

  /** @param {(error?: Error) => void} done */
  _final(done) {
    if (this.connecting) this[link].waitForConnection((/** @type {unknown} */ error) => error || this._final(done));
    else if (this[link].transport) this[link].transport.shutdown(done);
    else done();
  },

  /** @type {(error: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(error, done) {
    this.connecting = false;
    this[link].close();
    if (this[link].onConnected) {
      const message = 'Socket closed before the connection was established';
      nextTick(() => this[link].runWaiting(error ?? coded(Error, 'ERR_SOCKET_CLOSED_BEFORE_CONNECTION', message)));
    }
    done(error);
    runInContext(this[link].context, () => setImmediate(() => this.emit('close', Boolean(error))));
    this._server?._forgetConnection();
    this._server = null;
  },
};
inherit(Socket, Duplex, members, optionMembers);

/** @this {any} The peer has ended. Only now is `write` replaced, so that the writes before make no check for that. */
function onEnd() {
  if (!this.allowHalfOpen) this.write = writeAfterEnd;
}

/** @type {(this: any, chunk: unknown, encoding?: any, callback?: any) => boolean} */
function writeAfterEnd(chunk, encoding, callback) {
  if (!this.writableEnded) return Object.getPrototypeOf(this).write.call(this, chunk, encoding, callback);
  const error = Object.assign(new Error('This socket has been ended by the other party'), { code: 'EPIPE' });
  const done = typeof encoding === 'function' ? encoding : callback;
  if (typeof done === 'function') nextTick(done, error);
  this.destroy(error);
  return false;
}

/** @type {(socket: any, chunks: Uint8Array[], done: (error?: Error) => void) => void} */
function send(socket, chunks, done) {
  const own = socket[link];
  own.bytesSent += sizeOf(chunks);
  own.timer?.touch();
  if (own.transport !== null) own.transport.write(chunks, done);
  else if (!socket.connecting) done(closedError());
  else own.waitForConnection((/** @type {any} */ error) => (error ? done(error) : own.transport.write(chunks, done)));
}

/** @type {(write: { chunk: any, encoding: string }) => Uint8Array} */
const toBytes = ({ chunk, encoding }) => (typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk);

/** @param {Uint8Array[]} chunks */
const sizeOf = (chunks) => chunks.reduce((sum, chunk) => sum + chunk.length, 0);

const closedError = () => coded(Error, 'ERR_SOCKET_CLOSED', 'Socket is closed');

module.exports = { Socket: /** @type {any} */ (Socket), applySocketOptions, wrapTransport };
