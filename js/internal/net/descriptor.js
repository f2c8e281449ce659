// Sockets that are open already: a child's pipes, and those that another process has sent or passed on.

const { coded } = require('internal/errors/codes');
const { link } = require('internal/net/link');
const { Listener } = require('internal/net/listener');
const { SocketTransport } = require('internal/net/transport');

const binding = internalBinding('net');

/** A socket that is neither a `net.Socket` nor a `net.Server` yet. Either can be made of it, once. */
class BareHandle {
  /** @param {NativeSocket} native */
  constructor(native) {
    this.native = native;
  }

  close() {
    binding.close(this.native);
  }
}

/**
 * The socket under a `net.Socket`, a `net.Server` or the `_handle` of either. One that is closed or speaks TLS has none.
 * @type {(owner: any) => NativeSocket | undefined}
 */
function nativeOf(owner) {
  const handle = owner._handle ?? owner.handle ?? owner;
  return [BareHandle, Listener, SocketTransport].some((Class) => handle instanceof Class) ? handle.native : undefined;
}

/**
 * Returns a socket of the caller's own, for the option `fd` or `handle`. A descriptor passes to the caller.
 * @type {(options: any) => NativeSocket}
 */
function take(options) {
  const native = nativeOf(options);
  if (native !== undefined) {
    return (options.handle ?? options) instanceof BareHandle ? native : binding.copy(native);
  }
  const fd = options.fd ?? (options._handle ?? options.handle).fd;
  if (fd === undefined) throw coded(TypeError, 'ERR_INVALID_HANDLE_TYPE', 'The handle is not an open socket');
  const opened = binding.openDescriptor(fd);
  closeDescriptor(fd);
  return opened;
}

/** @param {number} fd */
function closeDescriptor(fd) {
  try {
    internalBinding('fs').close(fd, undefined);
  } catch {
    // The script has closed the descriptor already.
  }
}

/**
 * Connects a new `net.Socket` to what its option `fd` or `handle` names.
 * @type {(socket: any, options: Record<string, any>) => void}
 */
function attach(socket, options) {
  let native;
  try {
    native = take(options);
  } catch (error) {
    if (error.code !== 'ENOTSOCK' && error.code !== 'EPROTOTYPE') throw error;
    throw coded(TypeError, 'ERR_INVALID_FD_TYPE', `Descriptor ${options.fd} is not a TCP or Unix stream socket`);
  }
  socket[link].attach(new SocketTransport(native, socket[link]));
  if (options.readable !== false) socket.read(0);
}

/** @type {(native: NativeSocket, readable: boolean) => any} */
function socketOn(native, readable) {
  return new (require('internal/net/socket').Socket)({ handle: new BareHandle(native), readable });
}

/**
 * Leaves what comes in for another process that shares the socket, until the script resumes the stream.
 * @param {any} socket
 */
function stopReading(socket) {
  socket.pause();
  socket[link].setReading(false);
  socket._readableState.reading = false;
}

module.exports = { BareHandle, attach, closeDescriptor, nativeOf, socketOn, stopReading, take };
