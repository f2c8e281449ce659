// The methods of a `dgram.Socket` that read and change its settings.

const { coded } = require('internal/errors/codes');
const { validateNumber, validateString } = require('internal/errors/validators');
const { socketError } = require('internal/net/errors');

const binding = internalBinding('net');

/** The key, on a socket, of its state. */
const udp = Symbol('udp');

/** @type {(socket: any) => InstanceType<typeof import('internal/net/udp_port').UdpPort>} Throws if it is closed. */
function portOf(socket) {
  if (socket[udp].isClosed) throw coded(Error, 'ERR_SOCKET_DGRAM_NOT_RUNNING', 'Not running');
  return socket[udp].port;
}

/** @type {<T>(socket: any, method: string, call: (native: NativeSocket) => T) => T} Errors name `method`, as in Node. */
function onNative(socket, method, call) {
  const port = portOf(socket);
  try {
    return call(port.native);
  } catch (error) {
    throw error.syscall ? socketError({ code: error.code, errno: error.errno, syscall: method }) : error;
  }
}

/** @type {(method: string, option: string, least: number) => (this: any, hops: number) => number} */
function hopsSetter(method, option, least) {
  return function (hops) {
    validateNumber(hops, 'ttl');
    if (!(hops >= least && hops <= 255)) throw socketError({ code: 'EINVAL', errno: -22, syscall: method });
    onNative(this, method, (native) => binding.setUdpOption(native, option, Math.trunc(hops)));
    return hops;
  };
}

/** @type {(method: string, option: string) => (this: any, size: number) => void} */
function sizeSetter(method, option) {
  return function (size) {
    if (size >>> 0 !== size) {
      throw coded(TypeError, 'ERR_SOCKET_BAD_BUFFER_SIZE', 'Buffer size must be a positive integer');
    }
    onNative(this, method, (native) => binding.setUdpOption(native, option, size));
  };
}

/** @type {(method: string) => (this: any, group: string, networkInterface?: string) => void} */
function membershipChanger(method) {
  return function (group, networkInterface) {
    if (!group) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "multicastAddress" argument must be specified');
    onNative(this, method, (native) => binding.multicast(native, method, group, networkInterface));
  };
}

/** @type {ThisType<any> & Record<string, unknown>} */
const optionMembers = {
  addMembership: membershipChanger('addMembership'),
  dropMembership: membershipChanger('dropMembership'),
  setTTL: hopsSetter('setTTL', 'ttl', 1),
  setMulticastTTL: hopsSetter('setMulticastTTL', 'multicastTtl', 0),
  setRecvBufferSize: sizeSetter('setRecvBufferSize', 'recvBufferSize'),
  setSendBufferSize: sizeSetter('setSendBufferSize', 'sendBufferSize'),

  /** @param {unknown} flag */
  setBroadcast(flag) {
    onNative(this, 'setBroadcast', (native) => binding.setUdpOption(native, 'broadcast', flag ? 1 : 0));
  },

  /** @param {unknown} flag */
  setMulticastLoopback(flag) {
    onNative(this, 'setMulticastLoopback', (native) => binding.setUdpOption(native, 'multicastLoopback', flag ? 1 : 0));
    return flag;
  },

  /** @param {string} networkInterface */
  setMulticastInterface(networkInterface) {
    const method = 'setMulticastInterface';
    validateString(networkInterface, 'interfaceAddress');
    onNative(this, method, (native) => binding.multicast(native, method, undefined, networkInterface));
  },

  getRecvBufferSize() {
    return onNative(this, 'getRecvBufferSize', binding.udpBufferSizes)[0];
  },

  getSendBufferSize() {
    return onNative(this, 'getSendBufferSize', binding.udpBufferSizes)[1];
  },

  getSendQueueCount() {
    return portOf(this).unsent.length;
  },

  getSendQueueSize() {
    return portOf(this)
      .unsent.flatMap(({ chunks }) => chunks)
      .reduce((sum, chunk) => sum + chunk.byteLength, 0);
  },

  ref() {
    this[udp].port.alive.setReferenced(true);
    return this;
  },

  unref() {
    this[udp].port.alive.setReferenced(false);
    return this;
  },
};

module.exports = { optionMembers, portOf, udp };
