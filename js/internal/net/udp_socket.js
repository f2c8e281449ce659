// `dgram.Socket`.

const { Buffer } = require('internal/buffer/index');
const { watched } = require('internal/diagnostics/builtin');
const { coded, invalidArgType, unsupported } = require('internal/errors/codes');
const { refuse } = require('internal/errors/unsupported');
const {
  validateAbortSignal,
  validateFunction,
  validateInteger,
  validateString,
} = require('internal/errors/validators');
const { inherit, isInstance } = require('internal/language/inherit');
const { nextTick } = require('internal/loop/ticks');
const { socketError } = require('internal/net/errors');
const { checkPort } = require('internal/net/ip');
const { addressOf } = require('internal/net/transport');
const { udp, optionMembers, portOf } = require('internal/net/udp_options');
const { UdpPort } = require('internal/net/udp_port');
const EventEmitter = require('node/events');

const binding = internalBinding('net');

/**
 * @this {any}
 * @param {any} given A type, or options.
 * @param {Function} [listener]
 * @returns {any}
 */
function Socket(given, listener) {
  if (!isInstance(this, Socket)) return Reflect.construct(Socket, [given, listener]);
  EventEmitter.call(this);
  const options = typeof given === 'object' && given !== null ? { ...given } : { type: given };
  checkOptions(options);
  this.type = options.type;
  this[udp] = {
    options,
    port: new UdpPort(this, options.type === 'udp6', options.receiveBlockList),
    binding: 'no',
    connection: 'no',
    isClosed: false,
    /** What waits for the socket to be bound. Each is given the error, if binding fails. */
    waiting: [],
  };
  if (typeof listener === 'function') this.on('message', listener);
  if (options.signal) {
    const abort = require('internal/events/abort').addAbortListener(
      options.signal,
      () => this[udp].isClosed || this.close(),
    );
    this.once('close', abort[Symbol.dispose]);
  }
  watched['udp.socket']?.publish({ socket: this });
}

/** @param {Record<string, any>} options */
function checkOptions({ type, lookup, signal, receiveBlockList, sendBlockList, ...sizes }) {
  if (type !== 'udp4' && type !== 'udp6') {
    throw coded(TypeError, 'ERR_SOCKET_BAD_TYPE', 'Bad socket type specified. Valid types are: udp4, udp6');
  }
  if (lookup !== undefined) validateFunction(lookup, 'lookup');
  validateAbortSignal(signal, 'options.signal');
  for (const list of [receiveBlockList, sendBlockList]) {
    if (list) require('internal/net/block_list').validateBlockList(list);
  }
  for (const name of ['recvBufferSize', 'sendBufferSize']) {
    if (sizes[name]) validateInteger(sizes[name], `options.${name}`, 0, 2 ** 32 - 1);
  }
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @param {...any} args `[port][, address][, callback]` or `options[, callback]` */
  bind(...args) {
    const own = this[udp];
    portOf(this);
    if (own.binding !== 'no') throw coded(Error, 'ERR_SOCKET_ALREADY_BOUND', 'Socket is already bound');
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    const { port, address, fd } =
      typeof args[0] === 'object' && args[0] !== null ? args[0] : { port: args[0], address: args[1], fd: undefined };
    if (fd !== undefined) throw unsupported('Binding a UDP socket to a descriptor');
    const number = checkPort(port || 0);
    if (callback) this.once('listening', callback);
    own.binding = 'started';
    lookUp(this, address || (this.type === 'udp4' ? '0.0.0.0' : '::'), (failure, ip) => {
      const error = failure ?? bindNow(own, ip, number);
      own.binding = error ? 'no' : 'done';
      if (error && callback) this.removeListener('listening', callback);
      const waiting = own.waiting.splice(0);
      if (error) this.emit('error', error);
      else this.emit('listening');
      for (const action of waiting) if (!own.isClosed) action(error);
    });
    return this;
  },

  /** @type {(port: number, address?: any, callback?: Function) => void} */
  connect(port, address = '', callback = undefined) {
    if (typeof address === 'function') return this.connect(port, '', address);
    const own = this[udp];
    const number = checkRemotePort(port);
    validateString(address, 'address');
    if (own.connection !== 'no') throw alreadyConnected();
    own.connection = 'started';
    return resolveTarget(this, address, (failure, ip) => {
      const error = failure ?? attempt(() => binding.connectUdp(own.port.native, ip, number), ip, number);
      own.connection = error ? 'no' : 'done';
      if (callback && !error) this.once('connect', callback);
      if (!error) this.emit('connect');
      else if (callback) callback(error);
      else this.emit('error', error);
    });
  },

  disconnect() {
    binding.connectUdp(connectedPort(this).native, undefined, 0);
    this[udp].connection = 'no';
  },

  /** @type {(message: any, ...args: any[]) => void} `message[, offset, length][, port][, address][, callback]` */
  send(message, ...args) {
    const own = this[udp];
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    const hasRange = typeof args[0] === 'number' && typeof args[1] === 'number';
    const chunks = hasRange ? [slice(toView(message), args.shift(), args.shift())] : [message].flat().map(toView);
    const [port, address] = args;
    /** @type {(error: Error | null, length?: number) => void} */
    const done = (error, length) => callback?.(error, length);
    if (own.connection === 'done') {
      if (port || address) throw alreadyConnected();
      return portOf(this).send({ chunks, ip: undefined, port: 0, done });
    }
    const number = checkRemotePort(port);
    if (address) validateString(address, 'address');
    return resolveTarget(this, address, (error, ip) => {
      if (!error) own.port.send({ chunks, ip, port: number, done });
      else if (callback) callback(error);
      else if (own.binding === 'done') this.emit('error', error);
    });
  },

  /** @param {Function} [callback] */
  close(callback) {
    const own = this[udp];
    const port = portOf(this);
    if (typeof callback === 'function') this.once('close', callback);
    const closeNow = () => {
      if (own.isClosed) return;
      own.isClosed = true;
      port.close();
      nextTick(() => this.emit('close'));
    };
    // What was sent before binding goes out first. Looking up an address that needs no resolver takes a tick.
    if (own.waiting.length > 0) own.waiting.push(() => nextTick(closeNow));
    else closeNow();
    return this;
  },

  async [Symbol.asyncDispose]() {
    if (!this[udp].isClosed) await new Promise((resolve) => this.close(resolve));
  },

  address() {
    const port = portOf(this);
    if (this[udp].binding !== 'done') throw socketError({ code: 'EBADF', errno: -9, syscall: 'getsockname' });
    return addressOf(port.native, false);
  },

  remoteAddress() {
    return addressOf(connectedPort(this).native, true);
  },
};
const SOURCE_SPECIFIC = ['addSourceSpecificMembership', 'dropSourceSpecificMembership'];
inherit(Socket, EventEmitter, members, optionMembers, refuse({}, 'dgram.Socket', SOURCE_SPECIFIC));

/** @type {(own: any, ip: string, port: number) => Error | undefined} */
function bindNow({ options, port: udpPort }, ip, port) {
  const bind = () => {
    for (const name of ['reuseAddr', 'reusePort', 'ipv6Only', 'recvBufferSize', 'sendBufferSize']) {
      if (options[name]) binding.setUdpOption(udpPort.native, name, Number(options[name]));
    }
    binding.bindUdp(udpPort.native, ip, port);
    udpPort.startReading();
  };
  return attempt(bind, ip, port);
}

/** @type {(call: () => void, ip: string, port: number) => Error | undefined} */
function attempt(call, ip, port) {
  try {
    return void call();
  } catch (error) {
    return socketError(error, ip, port);
  }
}

/** @typedef {(error: Error | null | undefined, ip: string) => void} OnFound */

/** @type {(socket: any, host: string, callback: OnFound) => void} Does not call back once the socket is closed. */
function lookUp(socket, host, callback) {
  const own = socket[udp];
  /** @type {OnFound} */
  const onFound = (error, ip) => own.isClosed || callback(error, ip);
  (own.options.lookup ?? require('node/dns').lookup)(host, socket.type === 'udp4' ? 4 : 6, onFound);
}

/** @type {(socket: any, host: string | undefined, callback: OnFound) => void} Binds the socket first, if need be. */
function resolveTarget(socket, host, callback) {
  const own = socket[udp];
  portOf(socket);
  if (own.binding === 'no') socket.bind(0);
  if (own.binding !== 'done') {
    own.waiting.push((/** @type {Error} */ error) =>
      error ? callback(error, '') : resolveTarget(socket, host, callback),
    );
    return;
  }
  lookUp(socket, host || (socket.type === 'udp4' ? '127.0.0.1' : '::1'), (error, ip) => {
    const isBlocked = !error && own.options.sendBlockList?.check(ip, socket.type.replace('udp', 'ipv'));
    callback(isBlocked ? coded(Error, 'ERR_IP_BLOCKED', `IP(${ip}) is blocked by net.BlockList`) : error, ip);
  });
}

/** @type {(part: unknown) => ArrayBufferView} */
function toView(part) {
  if (typeof part === 'string') return Buffer.from(part);
  if (ArrayBuffer.isView(part)) return part;
  throw invalidArgType('buffer', 'of type string or an instance of Buffer, TypedArray, or DataView', part);
}

/** @type {(view: ArrayBufferView, offset: number, length: number) => Uint8Array} */
function slice(view, offset, length) {
  if (offset >>> 0 > view.byteLength || (offset >>> 0) + (length >>> 0) > view.byteLength) {
    const name = offset >>> 0 > view.byteLength ? 'offset' : 'length';
    throw coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', `"${name}" is outside of buffer bounds`);
  }
  return new Uint8Array(view.buffer, view.byteOffset + (offset >>> 0), length >>> 0);
}

/** @param {unknown} port */
function checkRemotePort(port) {
  const number = checkPort(port);
  if (number === 0) throw coded(RangeError, 'ERR_SOCKET_BAD_PORT', 'Port should be > 0 and < 65536. Received 0.');
  return number;
}

/** @param {any} socket */
function connectedPort(socket) {
  const port = portOf(socket);
  if (socket[udp].connection !== 'done') throw coded(Error, 'ERR_SOCKET_DGRAM_NOT_CONNECTED', 'Not connected');
  return port;
}

const alreadyConnected = () => coded(Error, 'ERR_SOCKET_DGRAM_IS_CONNECTED', 'Already connected');

module.exports = { Socket: /** @type {any} */ (Socket) };
