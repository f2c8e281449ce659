// Sockets and servers that are sent over a channel.

const { noteReceived, noteSent } = require('internal/child_process/sent_connections');
const { coded } = require('internal/errors/codes');
const { BareHandle, nativeOf, socketOn } = require('internal/net/descriptor');
const { Server } = require('internal/net/server');
const { Socket } = require('internal/net/socket');

const net = internalBinding('net');

/** @typedef {InstanceType<typeof import('internal/child_process/channel').ProcessChannel>} ProcessChannel */

/**
 * Wraps a message, and takes a copy of its socket to go with it. Returns nothing if the socket is closed, and the
 * message then goes alone.
 * @param {ProcessChannel} channel
 * @param {unknown} message
 * @param {any} handle
 * @param {unknown} keepOpen
 * @param {(wrapper: object) => Uint8Array} encode
 */
function pack(channel, message, handle, keepOpen, encode) {
  const type = handle instanceof Socket ? 'net.Socket' : handle instanceof Server ? 'net.Server' : 'net.Native';
  const native = nativeOf(handle);
  if (native === undefined) {
    if (type !== 'net.Native' && !handle._handle) return undefined;
    throw coded(TypeError, 'ERR_INVALID_HANDLE_TYPE', 'This handle type cannot be sent');
  }
  const key = type === 'net.Socket' && handle.server ? noteSent(handle.server, channel) : undefined;
  const bytes = encode({ cmd: 'NODE_HANDLE', type, msg: message, ...(key && { key }) });
  const attached = net.copy(native);
  if (type === 'net.Socket' && !keepOpen) handle.destroy();
  return { bytes, attached };
}

/** @type {(channel: ProcessChannel, wrapper: { type: string, key?: string }, native: NativeSocket) => unknown} */
function unpack(channel, { type, key }, native) {
  if (type === 'net.Socket') {
    const socket = socketOn(native, true);
    if (key) noteReceived(socket, key, channel);
    return socket;
  }
  const handle = new BareHandle(native);
  return type === 'net.Server' ? new Server().listen(handle) : handle;
}

module.exports = { pack, unpack };
