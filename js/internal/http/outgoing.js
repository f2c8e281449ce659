// `http.OutgoingMessage`: what a `ServerResponse` and a `ClientRequest` share.
//
// Its underscored properties have Node's names and meanings, since middleware reads and sets them.

const { coded, invalidArgType } = require('internal/errors/codes');
const { fieldMembers, fields } = require('internal/http/fields');
const { sendBody, sendFramed, state } = require('internal/http/framing');
const { composeHead, composeTrailers, uniqueHeaders } = require('internal/http/head');
const { inherit } = require('internal/language/inherit');
const { isUint8Array } = require('internal/language/types');
const { nextTick } = require('internal/loop/ticks');
const { Stream } = require('node/stream');

/**
 * @this {any}
 * @param {{ highWaterMark?: number, rejectNonStandardBodyWrites?: boolean }} [options]
 */
function OutgoingMessage(options) {
  Stream.call(this);
  /** What was written before it was this message's turn on a socket. */
  this.outputData = [];
  this.outputSize = 0;
  this.writable = true;
  this.destroyed = false;
  this.finished = false;
  this.socket = null;
  this.sendDate = false;
  this.chunkedEncoding = false;
  this.shouldKeepAlive = true;
  this.useChunkedEncodingByDefault = true;
  this.maxRequestsOnConnectionReached = false;
  this.strictContentLength = false;
  this._last = false;
  this._closed = false;
  this._defaultKeepAlive = true;
  this._removedConnection = false;
  this._removedContLen = false;
  this._removedTE = false;
  this._contentLength = null;
  this._hasBody = true;
  this._trailer = '';
  this._header = null;
  this._headerSent = false;
  this._keepAliveTimeout = 0;
  this._maxRequestsPerSocket = 0;
  this[fields] = null;
  this[uniqueHeaders] = null;
  this[state] = {
    corks: 0,
    bodyBytes: 0,
    needsDrain: false,
    flushed: false,
    error: null,
    highWaterMark: options?.highWaterMark ?? 64 * 1024,
    rejectsBody: options?.rejectNonStandardBodyWrites ?? false,
  };
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @type {(chunk: any, encoding?: any, callback?: any) => boolean} */
  write(chunk, encoding, callback) {
    if (typeof encoding === 'function') {
      callback = encoding;
      encoding = undefined;
    }
    checkChunk(chunk);
    if (this.finished || this.destroyed) {
      refuseWrite(this, callback);
      return false;
    }
    const { socket } = this;
    if (socket && !socket.writableCorked) {
      // Cork until the next tick, so that all the writes of this tick go in one packet.
      socket.cork();
      nextTick(uncork, socket);
    }
    const hasRoom = sendBody(this, chunk, encoding, false, callback);
    if (!hasRoom) this[state].needsDrain = true;
    return hasRoom;
  },

  /** @type {(chunk?: any, encoding?: any, callback?: any) => unknown} */
  end(chunk, encoding, callback) {
    if (typeof chunk === 'function') {
      callback = chunk;
      chunk = undefined;
    } else if (typeof encoding === 'function') {
      callback = encoding;
      encoding = undefined;
    }
    if (this.finished) {
      if (chunk) {
        refuseWrite(this, callback);
      } else if (typeof callback === 'function' && !this.writableFinished) {
        this.once('finish', callback);
      } else if (typeof callback === 'function') {
        callback(coded(Error, 'ERR_STREAM_ALREADY_FINISHED', 'Cannot call end after a stream was finished'));
      }
      return this;
    }
    if (chunk) checkChunk(chunk);
    sendBody(this, chunk || '', encoding, true, (/** @type {unknown} */ error) => {
      if (error) return;
      this[state].flushed = true;
      this.emit('finish');
    });
    if (typeof callback === 'function') this.once('finish', callback);
    this.finished = true;
    this[state].corks = 0;
    for (let corks = this.socket?.writableCorked; corks > 0; corks--) this.socket.uncork();
    if (this.outputData.length === 0 && this.socket?._httpMessage === this) this._finish();
    return this;
  },

  flushHeaders() {
    if (!this._header) this._implicitHeader();
    this._send('');
  },

  /** @param {unknown} trailers */
  addTrailers(trailers) {
    this._trailer = composeTrailers(this, trailers);
  },

  cork() {
    this[state].corks++;
    this.socket?.cork();
  },

  uncork() {
    if (this[state].corks === 0) return;
    this[state].corks--;
    this.socket?.uncork();
  },

  /** @type {(milliseconds: number, listener?: Function) => unknown} */
  setTimeout(milliseconds, listener) {
    if (listener) this.on('timeout', listener);
    withSocket(this, (socket) => socket.setTimeout(milliseconds));
    return this;
  },

  /** @param {Error} [error] */
  destroy(error) {
    if (this.destroyed) return this;
    this.destroyed = true;
    this[state].error = error;
    withSocket(this, (socket) => socket.destroy(error));
    return this;
  },

  pipe() {
    this.emit('error', coded(Error, 'ERR_STREAM_CANNOT_PIPE', 'Cannot pipe, not readable'));
  },

  get connection() {
    return this.socket;
  },
  set connection(socket) {
    this.socket = socket;
  },
  get errored() {
    return this[state].error;
  },
  get closed() {
    return this._closed;
  },
  get writableEnded() {
    return this.finished;
  },
  get writableFinished() {
    return this.finished && (this[state].flushed || this.writableLength === 0);
  },
  get writableLength() {
    return this.outputSize + (this.socket?.writableLength ?? 0);
  },
  get writableHighWaterMark() {
    return this.socket?.writableHighWaterMark ?? this[state].highWaterMark;
  },
  get writableCorked() {
    return this[state].corks;
  },
  get writableNeedDrain() {
    return this[state].needsDrain && !this.destroyed && !this.finished;
  },
  get writableObjectMode() {
    return false;
  },

  /** @param {Error} error */
  [Symbol.for('nodejs.rejection')](error) {
    this.destroy(error);
  },

  _implicitHeader() {
    throw coded(Error, 'ERR_METHOD_NOT_IMPLEMENTED', 'The _implicitHeader() method is not implemented');
  },

  /** @type {(startLine: string, headers: unknown) => void} */
  _storeHeader(startLine, headers) {
    if (composeHead(this, startLine, headers)) this._send('');
  },

  /**
   * Sends `data`, after the head if the head is still unsent.
   * @type {(data: any, encoding?: string, callback?: Function) => boolean}
   */
  _send(data, encoding, callback) {
    return sendFramed(this, '', data, encoding, '', callback);
  },

  /** @type {(data: any, encoding?: string, callback?: Function) => boolean} */
  _writeRaw(data, encoding, callback) {
    const { socket } = this;
    if (socket?.destroyed) return false;
    if (socket?._httpMessage === this && socket.writable) {
      if (this.outputData.length > 0) writeQueued(this, socket);
      return socket.write(data, encoding, callback);
    }
    this.outputData.push({ data, encoding, callback });
    this.outputSize += data.length;
    return this.outputSize < this[state].highWaterMark;
  },

  /** Writes what was queued. Called when this message gets its turn on the socket. */
  _flush() {
    const { socket } = this;
    if (!socket?.writable) return;
    for (let corks = this[state].corks; corks > 0; corks--) socket.cork();
    if (this.outputData.length > 0) writeQueued(this, socket);
    if (this.finished) this._finish();
    else if (!socket.writableNeedDrain) emitDrain(this);
  },

  _finish() {
    this.emit('prefinish');
  },
};
inherit(OutgoingMessage, Stream, fieldMembers, members);

/** @type {(message: any, socket: any) => void} */
function writeQueued(message, socket) {
  message.outputSize = 0;
  socket.cork();
  for (const { data, encoding, callback } of message.outputData.splice(0)) socket.write(data, encoding, callback);
  socket.uncork();
}

/** @param {unknown} chunk */
function checkChunk(chunk) {
  if (typeof chunk === 'string' || isUint8Array(chunk)) return;
  if (chunk === null) throw coded(TypeError, 'ERR_STREAM_NULL_VALUES', 'May not write null values to stream');
  throw invalidArgType('chunk', 'of type string or an instance of Buffer or Uint8Array', chunk);
}

/** @type {(message: any, callback: unknown) => void} */
function refuseWrite(message, callback) {
  const error = message.finished
    ? coded(Error, 'ERR_STREAM_WRITE_AFTER_END', 'write after end')
    : coded(Error, 'ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed');
  const isSilent = message.destroyed;
  nextTick(() => {
    if (typeof callback === 'function') callback(error);
    if (!isSilent && !message._closed) message.emit('error', error);
  });
}

/** @param {any} socket */
const uncork = (socket) => socket.uncork();

/** @type {(message: any, use: (socket: any) => void) => void} */
function withSocket(message, use) {
  if (message.socket) use(message.socket);
  else message.once('socket', use);
}

/** @param {any} message */
function emitDrain(message) {
  if (!message?.writableNeedDrain) return;
  message[state].needsDrain = false;
  message.emit('drain');
}

/** @param {any} message */
function emitClose(message) {
  if (message._closed) return;
  message._closed = true;
  message.destroyed = true;
  message.emit('close');
}

module.exports = { OutgoingMessage: /** @type {any} */ (OutgoingMessage), emitClose, emitDrain, withSocket };
