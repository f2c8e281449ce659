// The channel between a parent and its child. It gives a `ChildProcess`, or the child's `process`, its `send` and
// `disconnect` methods and its `message` events, and speaks Node's protocol, so the peer may be Node.
//
// A message whose `cmd` starts with `NODE_` is for the protocol. A socket travels with a `NODE_HANDLE` message that
// wraps the script's, and the sender holds back later messages until the peer has said whether the socket arrived.

const { ChannelSocket } = require('internal/child_process/channel_socket');
const { FrameSplitter, decode, encode } = require('internal/child_process/framing');
const { coded, invalidArgType } = require('internal/errors/codes');
const { validateObject } = require('internal/errors/validators');
const { KeepAlive, getContext, runInContext } = require('internal/loop/state');
const { nextTick } = require('internal/loop/ticks');
const EventEmitter = require('node/events');

const net = internalBinding('net');

/** `send` returns false while this many bytes are unsent. */
const HIGH_WATER_MARK = 128 * 1024;
/** How often a socket is sent to a peer that has no room for it. */
const MAX_ATTEMPTS = 4;

/** @typedef {{ bytes: Uint8Array, attached?: NativeSocket, attempts: number, done: Done }} Outgoing */
/** @typedef {(error: Error | null, hasWaited: boolean) => void} Done */

class ProcessChannel {
  /** @type {Outgoing | undefined} The message whose socket the peer has yet to confirm. */
  #unconfirmed;
  #confirming = new KeepAlive();
  /** @type {Outgoing[]} The messages that wait for that confirmation. */
  #held = [];
  /** @type {[message: unknown, handle: unknown][]} Messages that came before the first listener. */
  #unheard = [];
  /** @type {NativeSocket | undefined} A socket that has come ahead of the end of its message. */
  #arrived;
  #isClosed = false;
  #serialization;
  #splitter;
  #socket;
  #onClosed;

  /**
   * @param {any} target
   * @param {NativeSocket} native
   * @param {Serialization} serialization
   * @param {() => void} onClosed
   */
  constructor(target, native, serialization, onClosed) {
    this.target = target;
    this.#serialization = serialization;
    this.#splitter = new FrameSplitter(serialization);
    this.#socket = new ChannelSocket(native, this);
    this.#onClosed = onClosed;
  }

  /** Gives the target its methods and properties. */
  install() {
    const { target } = this;
    target.channel = new Control(this.#socket.reading);
    target.connected = true;
    target.send = (/** @type {any[]} */ ...args) => this.#send(args[0], ...sortSendArguments(args.slice(1, 4)));
    target.disconnect = () => this.#disconnect();
    target.on('newListener', (/** @type {unknown} */ event) => {
      if (event === 'message' && this.#unheard.length > 0) nextTick(() => this.#deliverUnheard());
    });
  }

  /** @type {(message: unknown, handle: unknown, options: { keepOpen?: boolean }, callback?: Function) => boolean} */
  #send(message, handle, { keepOpen }, callback) {
    const context = getContext();
    /** @type {Done} */
    const done = (error, hasWaited) => {
      if (callback) runInContext(context, () => nextTick(callback, error));
      // As in Node, a message that was accepted and then lost with the peer is not an error of the target's.
      else if (error && !hasWaited) nextTick(() => this.target.emit('error', error));
    };
    if (!this.target.connected || this.#isClosed) {
      done(coded(Error, 'ERR_IPC_CHANNEL_CLOSED', 'Channel closed'), false);
      return false;
    }
    if (message === undefined) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "message" argument must be specified');
    if (!['string', 'object', 'number', 'boolean'].includes(typeof message)) {
      throw invalidArgType('message', 'one of type string, object, number, or boolean', message);
    }
    const toBytes = (/** @type {unknown} */ value) => encode(value, this.#serialization);
    const packed = handle
      ? require('internal/child_process/handles').pack(this, message, handle, keepOpen, toBytes)
      : undefined;
    return this.#enqueue({ ...(packed ?? { bytes: toBytes(message) }), attempts: 0, done });
  }

  /**
   * Sends a message of the protocol's own, whose loss nobody is told of.
   * @param {object} message
   */
  tell(message) {
    if (!this.#isClosed) this.#enqueue({ bytes: encode(message, this.#serialization), attempts: 0, done() {} });
  }

  /** @param {Outgoing} outgoing */
  #enqueue(outgoing) {
    if (this.#unconfirmed !== undefined) return this.#held.push(outgoing) === 1;
    this.#write(outgoing);
    return this.#socket.unsentBytes < HIGH_WATER_MARK;
  }

  /** @param {Outgoing} outgoing */
  #write(outgoing) {
    const { bytes, attached } = outgoing;
    const isFirst = outgoing.attempts++ === 0;
    if (attached !== undefined) this.#setUnconfirmed(outgoing);
    /** @type {Done} */
    const done = (error, hasWaited) => {
      if (isFirst) outgoing.done(error, hasWaited);
      if (error && outgoing === this.#unconfirmed) nextTick(() => outgoing === this.#unconfirmed && this.#release());
      this.#closeIfDone();
    };
    this.#socket.write({ bytes, attached, done });
  }

  /** @param {Outgoing | undefined} outgoing */
  #setUnconfirmed(outgoing) {
    this.#unconfirmed = outgoing;
    this.#confirming.setActive(outgoing !== undefined);
  }

  /** Closes this side's copy of the unconfirmed socket, and sends the messages that were held back. */
  #release() {
    if (this.#unconfirmed?.attached) net.close(this.#unconfirmed.attached);
    this.#setUnconfirmed(undefined);
    let count = 0;
    while (this.#unconfirmed === undefined && count < this.#held.length) this.#write(this.#held[count++]);
    this.#held.splice(0, count);
    this.#closeIfDone();
  }

  /** @type {(bytes: Uint8Array, attached?: NativeSocket) => void} */
  onBytes(bytes, attached) {
    if (attached !== undefined) {
      if (this.#arrived !== undefined) net.close(this.#arrived);
      this.#arrived = attached;
    }
    try {
      for (const frame of this.#splitter.push(bytes)) this.#onMessage(decode(frame, this.#serialization));
    } catch (error) {
      // The peer does not keep to the format, so nothing that follows can be trusted.
      nextTick(() => this.target.emit('error', error));
      this.#close();
    }
  }

  /** @param {any} message */
  #onMessage(message) {
    const command = isInternal(message) ? message.cmd : undefined;
    if (command === 'NODE_HANDLE') {
      this.#onHandle(message);
    } else if (command === 'NODE_HANDLE_NACK' && this.#unconfirmed && this.#unconfirmed.attempts < MAX_ATTEMPTS) {
      this.#write(this.#unconfirmed);
    } else if (command === 'NODE_HANDLE_NACK' || command === 'NODE_HANDLE_ACK') {
      if (command === 'NODE_HANDLE_NACK') {
        process.emitWarning('The other process could not take a socket', 'SentHandleNotReceivedWarning');
      }
      this.#release();
    } else {
      nextTick(() => this.#deliver(message, undefined));
    }
  }

  /** @param {any} wrapper */
  #onHandle(wrapper) {
    const native = this.#arrived;
    this.#arrived = undefined;
    // The answer is not held back, since the peer may be holding back its answer to a socket of ours.
    const bytes = encode({ cmd: native === undefined ? 'NODE_HANDLE_NACK' : 'NODE_HANDLE_ACK' }, this.#serialization);
    this.#write({ bytes, attempts: 0, done() {} });
    if (native === undefined) return;
    const handle = require('internal/child_process/handles').unpack(this, wrapper, native);
    nextTick(() => this.#deliver(wrapper.msg, handle));
  }

  /** @type {(message: unknown, handle: unknown) => void} */
  #deliver(message, handle) {
    if (isInternal(message)) this.target.emit('internalMessage', message, handle);
    else if (this.#unheard.length > 0 || !this.#hasListener()) this.#unheard.push([message, handle]);
    else this.target.emit('message', message, handle);
  }

  #deliverUnheard() {
    for (const [message, handle] of this.#unheard.splice(0)) this.#deliver(message, handle);
  }

  #hasListener() {
    return this.target.listenerCount('message') > 0;
  }

  readAhead() {
    this.#socket.read();
  }

  onEnd() {
    this.#close();
  }

  #disconnect() {
    if (!this.target.connected) {
      this.target.emit('error', coded(Error, 'ERR_IPC_DISCONNECTED', 'IPC channel is already disconnected'));
      return;
    }
    this.target.connected = false;
    if (this.#unconfirmed === undefined) this.target.channel = null;
    this.#closeIfDone();
  }

  /** After `disconnect`, closes the channel once all that was sent before has been written. */
  #closeIfDone() {
    if (this.target.connected || this.#isClosed) return;
    nextTick(() => this.#unconfirmed === undefined && this.#socket.unsentBytes === 0 && this.#close());
  }

  #close() {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.target.connected = false;
    this.target.channel = null;
    this.#socket.close();
    for (const { attached } of [...this.#held, { attached: this.#arrived }]) if (attached) net.close(attached);
    for (const { done } of this.#held.splice(0)) done(coded(Error, 'ERR_IPC_CHANNEL_CLOSED', 'Channel closed'), true);
    this.#release();
    nextTick(() => this.target.emit('disconnect'));
    nextTick(this.#onClosed);
  }
}

/** `subprocess.channel` and `process.channel`, which say whether the channel keeps the loop alive. */
class Control extends /** @type {any} */ (EventEmitter) {
  #alive;
  #users = 0;
  #isChosen = false;

  /** @param {InstanceType<typeof KeepAlive>} alive */
  constructor(alive) {
    super();
    this.#alive = alive;
  }

  ref() {
    this.#isChosen = true;
    this.#alive.setReferenced(true);
  }

  unref() {
    this.#isChosen = true;
    this.#alive.setReferenced(false);
  }

  /** The counted forms give way to `ref` and `unref`. Node does not document them, but execa calls them. */
  refCounted() {
    if (++this.#users === 1 && !this.#isChosen) this.#alive.setReferenced(true);
  }

  unrefCounted() {
    if (--this.#users === 0 && !this.#isChosen) this.#alive.setReferenced(false);
  }
}

/** @type {(rest: any[]) => [handle: unknown, options: object, callback: Function | undefined]} */
function sortSendArguments([handle, options, callback]) {
  if (typeof handle === 'function') return [undefined, {}, handle];
  if (typeof options === 'function') return [handle, {}, options];
  if (options !== undefined) validateObject(options, 'options');
  return [handle, options ?? {}, typeof callback === 'function' ? callback : undefined];
}

/** @param {any} message */
const isInternal = (message) => typeof message?.cmd === 'string' && /^NODE_./s.test(message.cmd);

module.exports = { ProcessChannel };
