// `http.IncomingMessage`: a request on the server, a response on the client.

const { inherit } = require('internal/language/inherit');
const { nextTick } = require('internal/loop/ticks');
const { Readable, finished } = require('node/stream');

/** Fields that cannot be lists. Repeats are dropped, unless `joinDuplicateHeaders` is set. */
const SINGLETONS = new Set([
  'age',
  'authorization',
  'content-length',
  'content-type',
  'etag',
  'expires',
  'from',
  'host',
  'if-modified-since',
  'if-unmodified-since',
  'last-modified',
  'location',
  'max-forwards',
  'proxy-authorization',
  'referer',
  'retry-after',
  'server',
  'user-agent',
]);

const headers = Symbol('headers');
const cached = Symbol('cached');

/**
 * @this {any}
 * @param {any} socket
 */
function IncomingMessage(socket) {
  Readable.call(this, socket ? { highWaterMark: socket.readableHighWaterMark } : undefined);
  // Nothing is read ahead until someone asks for the body.
  this._readableState.readingMore = true;
  this.socket = socket;
  this.httpVersionMajor = null;
  this.httpVersionMinor = null;
  this.httpVersion = null;
  this.complete = false;
  this.rawHeaders = [];
  this.rawTrailers = [];
  this.joinDuplicateHeaders = false;
  this.aborted = false;
  this.upgrade = null;
  this.url = '';
  this.method = null;
  this.statusCode = null;
  this.statusMessage = null;
  this.client = socket;
  this._consuming = false;
  this._dumped = false;
  this[headers] = undefined;
  this[cached] = undefined;
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  get connection() {
    return this.socket;
  },
  set connection(socket) {
    this.socket = socket;
  },

  get headers() {
    this[headers] ??= joined(this.rawHeaders, this.joinDuplicateHeaders);
    return this[headers];
  },
  set headers(value) {
    this[headers] = value;
  },

  get headersDistinct() {
    const cache = cacheOf(this);
    cache.headersDistinct ??= distinct(this.rawHeaders);
    return cache.headersDistinct;
  },
  set headersDistinct(value) {
    cacheOf(this).headersDistinct = value;
  },

  get trailers() {
    const cache = cacheOf(this);
    cache.trailers ??= joined(this.rawTrailers, this.joinDuplicateHeaders);
    return cache.trailers;
  },
  set trailers(value) {
    cacheOf(this).trailers = value;
  },

  get trailersDistinct() {
    const cache = cacheOf(this);
    cache.trailersDistinct ??= distinct(this.rawTrailers);
    return cache.trailersDistinct;
  },
  set trailersDistinct(value) {
    cacheOf(this).trailersDistinct = value;
  },

  /** Aborts if the connection is lost before the exchange is over. */
  get signal() {
    const cache = cacheOf(this);
    cache.controller ??= watchForLoss(this);
    return cache.controller.signal;
  },

  /** @type {(milliseconds: number, listener?: Function) => unknown} */
  setTimeout(milliseconds, listener) {
    if (listener) this.on('timeout', listener);
    this.socket.setTimeout(milliseconds);
    return this;
  },

  _read() {
    if (!this._consuming) this._readableState.readingMore = false;
    this._consuming = true;
    if (!this.complete) resumeSocket(this.socket);
  },

  /** @type {(error: Error | null, done: (error: Error | null) => void) => void} */
  _destroy(error, done) {
    if (!this.readableEnded || !this.complete) {
      this.aborted = true;
      this.emit('aborted');
    }
    // The error is emitted only to a listener: most programs have none, and a peer must not be able to crash them.
    const report = () => done(this.listenerCount('error') > 0 ? error : null);
    if (this.aborted && this.socket && !this.socket.destroyed) {
      this.socket.destroy(error);
      const stopWatching = finished(this.socket, () => {
        stopWatching();
        nextTick(report);
      });
    } else {
      nextTick(report);
    }
  },

  /** Discards the rest of the body, so that the connection can go on. */
  _dump() {
    if (this._dumped) return;
    this._dumped = true;
    this.removeAllListeners('data');
    this.resume();
  },
};
inherit(IncomingMessage, Readable, members);

/**
 * @type {(message: any, head: InstanceType<typeof import('internal/http/parser').Head>, maxFields: unknown) => void}
 */
function receiveHead(message, { minorVersion, fields }, maxFields) {
  message.httpVersionMajor = 1;
  message.httpVersionMinor = minorVersion;
  message.httpVersion = minorVersion === 1 ? '1.1' : '1.0';
  message.rawHeaders = typeof maxFields === 'number' && maxFields > 0 ? fields.slice(0, maxFields * 2) : fields;
}

/** @type {(message: any, bytes: Uint8Array) => void} */
function receiveBody(message, bytes) {
  if (!message._dumped && !message.push(bytes)) message.socket?.pause();
}

/** @type {(message: any, trailers: string[] | undefined) => void} */
function receiveEnd(message, trailers) {
  message.complete = true;
  if (trailers?.length) {
    message.rawTrailers = trailers;
    message.trailersDistinct = undefined;
    message.trailers = undefined;
  }
  message.push(null);
  resumeSocket(message.socket);
}

/** @param {any} message One without a body, which is ended at once and emits no event, for `optimizeEmptyRequests`. */
function endUnread(message) {
  message._dumped = true;
  message.complete = true;
  Object.assign(message._readableState, {
    ended: true,
    endEmitted: true,
    destroyed: true,
    closed: true,
    closeEmitted: true,
  });
}

/**
 * Resumes a paused socket, unless `_paused` says that the server is behind with its responses.
 * @param {any} socket
 */
function resumeSocket(socket) {
  if (socket?.readableFlowing === false && !socket._paused) socket.resume();
}

/** @type {(message: any) => Record<string, any>} A message's cache of seldom used properties. */
function cacheOf(message) {
  message[cached] ??= {};
  return message[cached];
}

/** @param {any} message */
function watchForLoss(message) {
  const { AbortController } = require('web/abort');
  const controller = new AbortController();
  const response = message[responseOf];
  const check = () => {
    const isOver = response ? response.writableFinished : message.complete;
    if (!isOver) controller.abort();
  };
  if ((response ?? message).destroyed) check();
  else (response ?? message).once('close', check);
  return controller;
}

/** The key, on a request, of its `ServerResponse`. */
const responseOf = Symbol('response');

/** @type {(fields: string[], joinAll: boolean) => Record<string, any>} */
function joined(fields, joinAll) {
  /** @type {Record<string, any>} */
  const result = {};
  for (let index = 0; index < fields.length; index += 2) {
    const name = fields[index].toLowerCase();
    const value = fields[index + 1];
    if (name === 'set-cookie') {
      result[name] ??= [];
      result[name].push(value);
    } else if (typeof result[name] !== 'string') {
      result[name] = value;
    } else if (joinAll || !SINGLETONS.has(name)) {
      result[name] += `${name === 'cookie' ? ';' : ','} ${value}`;
    }
  }
  return result;
}

/** @param {string[]} fields */
function distinct(fields) {
  const result = Object.create(null);
  for (let index = 0; index < fields.length; index += 2) {
    const name = fields[index].toLowerCase();
    result[name] ??= [];
    result[name].push(fields[index + 1]);
  }
  return result;
}

module.exports = {
  IncomingMessage: /** @type {any} */ (IncomingMessage),
  endUnread,
  receiveBody,
  receiveEnd,
  receiveHead,
  responseOf,
};
