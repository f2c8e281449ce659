// `net.Server`.

const { watched } = require('internal/diagnostics/builtin');
const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { socketError } = require('internal/net/errors');
const { inherit, isInstance } = require('internal/language/inherit');
const { checkPort, isIP, isPath, normalizeArguments } = require('internal/net/ip');
const { link } = require('internal/net/link');
const { Listener } = require('internal/net/listener');
const { Socket, applySocketOptions } = require('internal/net/socket');
const { SocketTransport, addressOf } = require('internal/net/transport');
const { nextTick } = require('internal/loop/ticks');
const { validateAbortSignal, validateNumber } = require('internal/errors/validators');
const current = require('internal/worker/current');
const EventEmitter = require('node/events');

const binding = internalBinding('net');

const DEFAULT_BACKLOG = 511;
/** The key of a count of `listen` and `close` calls, by which a DNS lookup knows that its result is stale. */
const generation = Symbol('generation');
/** The key of a method that may return a stand-in listener when the server is not permitted to listen. */
const whenDenied = Symbol('whenDenied');
/**
 * In a cluster's worker, `listen` asks the primary for the socket.
 * @type {{ listen?(server: any, options: Record<string, any>, isWanted: () => boolean): void }}
 */
const delegate = { listen: undefined };

/**
 * @this {any}
 * @param {any} [options]
 * @param {Function} [listener]
 * @returns {any}
 */
function Server(options, listener) {
  if (!isInstance(this, Server)) return Reflect.construct(Server, [options, listener]);
  EventEmitter.call(this);
  if (typeof options === 'function') {
    listener = options;
    options = undefined;
  }
  options ??= {};
  if (typeof options !== 'object') throw invalidArgType('options', 'of type object', options);
  for (const name of ['keepAliveInitialDelay', 'highWaterMark']) {
    if (options[name] !== undefined) validateNumber(options[name], `options.${name}`);
  }
  if (options.blockList) require('internal/net/block_list').validateBlockList(options.blockList);
  this._handle = null;
  this._connections = 0;
  this._unref = false;
  this[generation] = 0;
  this.allowHalfOpen = Boolean(options.allowHalfOpen);
  this.pauseOnConnect = Boolean(options.pauseOnConnect);
  this.noDelay = Boolean(options.noDelay);
  this.keepAlive = Boolean(options.keepAlive);
  this.keepAliveInitialDelay = options.keepAliveInitialDelay;
  this.highWaterMark = options.highWaterMark >= 0 ? options.highWaterMark : 64 * 1024;
  this.blockList = options.blockList;
  if (typeof listener === 'function') this.on('connection', listener);
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @param {...any} args */
  listen(...args) {
    if (this._handle) {
      throw coded(Error, 'ERR_SERVER_ALREADY_LISTEN', 'Listen method has been called more than once without closing.');
    }
    const [options, callback] = normalizeArguments(args);
    watched['tracing:net.server.listen:asyncStart']?.publish({ server: this, options });
    if (options.fd >= 0 || options.handle || options._handle || options.native) {
      if (callback) this.once('listening', callback);
      closeOnAbort(this, options.signal);
      open(this, () => require('internal/net/descriptor').take(options), undefined);
      return this;
    }
    const backlog =
      (options.backlog || args.slice(1, 3).find((value) => typeof value === 'number') || DEFAULT_BACKLOG) | 0;
    const anyPort = args.length === 0 || typeof args[0] === 'function' || ('port' in options && options.port == null);
    const hasPort = anyPort || typeof options.port === 'number' || typeof options.port === 'string';
    if (!hasPort && !isPath(options.path)) {
      const reason = 'port' in options || 'path' in options ? undefined : 'must have the property "port" or "path"';
      throw invalidArgValue('options', options, reason);
    }
    const port = hasPort && !anyPort ? checkPort(options.port, 'options.port') : 0;
    if (callback) this.once('listening', callback);
    closeOnAbort(this, options.signal);
    this[generation]++;
    if (delegate.listen !== undefined && !options.exclusive && !options.reusePort) {
      const started = this[generation];
      const { host, ipv6Only, path, readableAll, writableAll } = options;
      const place = hasPort ? { host, port, ipv6Only } : { path, readableAll, writableAll };
      delegate.listen(this, { ...place, backlog }, () => started === this[generation]);
    } else if (hasPort) {
      listenOnHost(this, port, backlog, options);
    } else {
      const addedMode = (options.readableAll ? 0o444 : 0) | (options.writableAll ? 0o222 : 0);
      open(this, () => binding.listenUnix(options.path, backlog, addedMode), options.path);
    }
    return this;
  },

  get listening() {
    return Boolean(this._handle);
  },

  address() {
    return this._handle?.address ?? null;
  },

  /** @param {Function} callback */
  getConnections(callback) {
    if (this._sentConnections) this._sentConnections.count(callback);
    else nextTick(callback, null, this._connections);
    return this;
  },

  /** @param {Function} [callback] */
  close(callback) {
    this[generation]++;
    const errors = this._handle ? [] : [coded(Error, 'ERR_SERVER_NOT_RUNNING', 'Server is not running.')];
    if (typeof callback === 'function') this.once('close', () => callback.apply(this, errors));
    if (this._handle) this._sentConnections?.awaitClosing();
    this._handle?.close();
    this._handle = null;
    closeIfDrained(this);
    return this;
  },

  async [Symbol.asyncDispose]() {
    if (this._handle) await new Promise((resolve) => this.close(resolve));
  },

  ref() {
    this._unref = false;
    this._handle?.alive.setReferenced(true);
    return this;
  },

  unref() {
    this._unref = true;
    this._handle?.alive.setReferenced(false);
    return this;
  },

  _forgetConnection() {
    this._connections--;
    closeIfDrained(this);
  },

  /** @type {(error: Error, event: string, socket: any) => void} */
  [Symbol.for('nodejs.rejection')](error, event, socket) {
    if (event === 'connection' || event === 'secureConnection') socket.destroy(error);
    else this.emit('error', error);
  },
};
inherit(Server, EventEmitter, members);

/** @type {(server: any, port: number, backlog: number, options: Record<string, any>) => void} */
function listenOnHost(server, port, backlog, { host, ipv6Only, reusePort }) {
  const bindTo = (/** @type {string} */ ip) => binding.listen(ip, port, backlog, Boolean(ipv6Only), Boolean(reusePort));
  if (!host) return open(server, () => bindToAll(bindTo), '::', port);
  const started = server[generation];
  /** @type {(error: Error & { code?: string } | null, ip: string) => void} */
  const onFound = (error, ip) => {
    if (started !== server[generation]) return;
    if (error?.code === 'ERR_ACCESS_DENIED') {
      const rethrow = () => {
        throw error;
      };
      open(server, rethrow, host, port);
    } else if (error) {
      server.emit('error', error);
    } else {
      open(server, () => bindTo(ip), ip, port);
    }
  };
  return isIP(host) ? nextTick(onFound, null, host) : require('node/dns').lookup(host, onFound);
}

/** @param {(ip: string) => NativeSocket} bindTo */
function bindToAll(bindTo) {
  try {
    return bindTo('::');
  } catch (error) {
    if (!['EAFNOSUPPORT', 'EADDRNOTAVAIL', 'ERR_ACCESS_DENIED'].includes(error.code)) throw error;
    return bindTo('0.0.0.0');
  }
}

/** @type {(server: any, bind: () => NativeSocket, address?: string, port?: number) => void} */
function open(server, bind, address, port) {
  let listener;
  try {
    const native = bind();
    const onAccepted = (/** @type {NativeSocket} */ accepted) => admit(server, accepted);
    const onError = (/** @type {Error} */ error) => server.emit('error', error);
    listener = new Listener(native, addressOf(native, false) ?? address, onAccepted, onError);
    if (current.app !== undefined) require('internal/handler/unload').watchServer(server);
  } catch (error) {
    listener = error.code === 'ERR_ACCESS_DENIED' ? server[whenDenied]?.(error, address, port) : undefined;
    if (listener === undefined) {
      const described = socketError(error, address, port);
      watched['tracing:net.server.listen:error']?.publish({ server, error: described });
      return nextTick(() => server.emit('error', described));
    }
  }
  server._handle = listener;
  watched['tracing:net.server.listen:asyncEnd']?.publish({ server });
  listener.alive.setReferenced(!server._unref);
  return nextTick(() => server._handle === listener && server.emit('listening'));
}

/** @type {(server: any, native: NativeSocket) => void} */
function admit(server, native) {
  const isFull = server.maxConnections != null && server._connections >= server.maxConnections;
  const peer = isFull || server.blockList ? addressOf(native, true) : undefined;
  if (isFull) {
    const local = addressOf(native, false);
    binding.close(native);
    server.emit(
      'drop',
      local && {
        localAddress: local.address,
        localPort: local.port,
        localFamily: local.family,
        remoteAddress: peer?.address,
        remotePort: peer?.port,
        remoteFamily: peer?.family,
      },
    );
  } else if (peer && server.blockList.check(peer.address, peer.family)) {
    binding.close(native);
  } else {
    const socket = new Socket({ allowHalfOpen: server.allowHalfOpen, highWaterMark: server.highWaterMark });
    // As in Node, only the `connection` event has the context of whoever started the server.
    socket[link].setContext(undefined);
    socket[link].attach(new SocketTransport(native, socket[link]));
    socket._server = server;
    socket.server = server;
    server._connections++;
    applySocketOptions(socket, server);
    if (server.pauseOnConnect) socket.pause();
    else socket.read(0);
    server.emit('connection', socket);
    watched['net.server.socket']?.publish({ socket });
  }
}

/** @param {any} server */
function closeIfDrained(server) {
  if (!server._handle && server._connections === 0) nextTick(() => server.emit('close'));
}

/** @type {(server: any, signal: unknown) => void} */
function closeOnAbort(server, signal) {
  validateAbortSignal(signal, 'options.signal');
  if (signal === undefined) return;
  const listener = require('internal/events/abort').addAbortListener(signal, () => server.close());
  server.once('close', listener[Symbol.dispose]);
}

module.exports = { Server: /** @type {any} */ (Server), admit, delegate, open, whenDenied };
