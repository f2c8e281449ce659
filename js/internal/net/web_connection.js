// A `net.Socket` as a pair of web streams, with promises of its opening and its closing.
//
// The readable side queues nothing, so the peer's end is seen only once the script has read every byte before the end.
// Database drivers rely on this order: they take `closed` to mean that no more bytes will come.

const { coded, invalidArgType } = require('internal/errors/codes');
const { viewBytes } = require('internal/webidl/interfaces');
const { isIP } = require('internal/net/ip');
const { nextTick } = require('internal/loop/ticks');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { ReadableStream } = require('internal/webstreams/readable_stream');
const { WritableStream, closeWritable } = require('internal/webstreams/writable_stream');
const { encodeUtf8 } = require('web/encoding');

/** Bytes that may wait to be written before the writer is told to pause. */
const DEFAULT_HIGH_WATER_MARK = 64 << 10;

/** Milliseconds for which `close` waits for earlier writes, which a peer may never take. */
const FLUSH_TIMEOUT = 2000;

const ignore = () => {};

class WebConnection {
  /** @type {any} The `net.Socket`. It allows half-open connections, since this class decides when to end. */
  #stream;
  /** @type {any} The readable side's controller, until that side is over. */
  #source;
  /** @type {any} The writable side's controller. */
  #sink;
  /** @type {'open' | 'closing' | 'detaching' | 'closed'} */
  #stage = 'open';
  #wantsBytes = false;
  #hasSentEnd = false;
  #allowHalfOpen;
  /** @type {PromiseWithResolvers<{ remoteAddress: string | null, localAddress: string | null }>} */
  #opened = Promise.withResolvers();
  /** @type {PromiseWithResolvers<void>} */
  #closed = Promise.withResolvers();

  /** @param {{ allowHalfOpen: boolean, highWaterMark?: number }} options */
  constructor({ allowHalfOpen, highWaterMark = DEFAULT_HIGH_WATER_MARK }) {
    this.#allowHalfOpen = allowHalfOpen;
    this.opened = this.#opened.promise;
    this.closed = this.#closed.promise;
    // A script need not await `opened` or `closed`, so their rejections must not count as unhandled.
    this.opened.catch(ignore);
    this.closed.catch(ignore);
    this.readable = new ReadableStream({
      type: 'bytes',
      start: (/** @type {unknown} */ controller) => {
        this.#source = controller;
      },
      pull: () => {
        this.#wantsBytes = true;
        this.#read();
      },
      cancel: () => {
        this.#source = undefined;
        this.#closeIfOver();
      },
    });
    this.writable = new WritableStream(
      {
        start: (/** @type {any} */ controller) => {
          this.#sink = controller;
          // Unlike a sink's `abort`, the signal does not wait for a write that is stuck.
          // Failing the stream from inside the event would make the script's own `abort` reject.
          const { signal } = controller;
          signal.addEventListener('abort', () => nextTick(() => this.fail(signal.reason)));
        },
        write: (/** @type {unknown} */ chunk) => this.#write(chunk),
        close: () => this.#sendEnd(),
      },
      { highWaterMark, size: (/** @type {any} */ chunk) => chunk?.byteLength ?? chunk?.length ?? 0 },
    );
  }

  get isUsable() {
    return this.#stage === 'open' && !this.#hasSentEnd;
  }

  /** @param {any} stream A `net.Socket` or a `TLSSocket` that has yet to connect. */
  attach(stream) {
    this.#stream = stream;
    stream.on('error', (/** @type {Error} */ error) => this.fail(error));
    if (this.#stage === 'closed') return void stream.destroy();
    stream.on('readable', () => this.#read()).on('end', () => this.#onPeerEnd());
    stream.once(stream.encrypted ? 'secureConnect' : 'connect', () => {
      const remoteAddress = formatAddress(stream.remoteAddress, stream.remotePort);
      this.#opened.resolve({ remoteAddress, localAddress: formatAddress(stream.localAddress, stream.localPort) });
    });
  }

  /** Ends both sides, and drops what has not been read. */
  close() {
    if (this.#stage !== 'open') return this.closed;
    this.#stage = 'closing';
    this.#endReadable();
    const finish = () => this.#finish();
    const timer = setTimeout(finish, FLUSH_TIMEOUT);
    closeWritable(this.writable).then(finish, finish);
    return this.closed.finally(() => clearTimeout(timer));
  }

  /** Ends both streams, and resolves to the `net.Socket`, still connected, once earlier writes have been sent. */
  async detach() {
    this.#stage = 'detaching';
    this.#endReadable();
    await closeWritable(this.writable);
    await this.opened;
    this.#stage = 'closed';
    this.#closed.resolve();
    await this.closed;
    return this.#stream;
  }

  /** @param {unknown} error */
  fail(error) {
    this.#source?.error(error);
    this.#source = undefined;
    if (this.#stage === 'closed') return;
    this.#closed.reject(error);
    this.#finish(error);
  }

  /**
   * Closes the connection. Code that still waits for the opening, or for a write, gets `error`.
   * @param {unknown} [error]
   */
  #finish(error = coded(TypeError, 'ERR_SOCKET_CLOSED', 'The socket has been closed')) {
    this.#stage = 'closed';
    this.#stream?.destroy();
    this.#sink.error(error);
    this.#opened.reject(error);
    this.#closed.resolve();
  }

  #read() {
    if (this.#source === undefined || !this.#wantsBytes) return;
    const chunk = this.#stream?.read();
    if (!chunk) return;
    this.#wantsBytes = false;
    // A byte stream detaches what it is given, and the chunk may be part of Buffer's pool.
    this.#source.enqueue(new Uint8Array(chunk));
    // If the peer's end comes next, this empty read makes the socket emit 'end'.
    this.#stream.read(0);
  }

  #endReadable() {
    const source = this.#source;
    this.#source = undefined;
    try {
      source?.close();
      source?.byobRequest?.respond(0);
    } catch {
      // A reader's buffer holds part of an element. The stream has failed, which tells the reader.
    }
  }

  #onPeerEnd() {
    this.#endReadable();
    if (!this.#allowHalfOpen) closeWritable(this.writable).catch(ignore);
    this.#closeIfOver();
  }

  /** @param {unknown} chunk */
  async #write(chunk) {
    try {
      const bytes = typeof chunk === 'string' ? encodeUtf8(chunk) : viewBytes(chunk);
      if (bytes === undefined) throw invalidArgType('chunk', 'a string, an ArrayBuffer or a view of one', chunk);
      await this.#whenOpen((done) => this.#stream.write(bytes, done));
    } catch (error) {
      this.fail(error);
      throw error;
    }
  }

  async #sendEnd() {
    if (this.#stage !== 'open') return;
    await this.#whenOpen((done) => this.#stream.end(done));
    this.#hasSentEnd = true;
    this.#closeIfOver();
  }

  /** @param {(done: (error?: Error) => void) => void} act */
  async #whenOpen(act) {
    await this.opened;
    await new Promise((resolve, reject) => act((error) => (error ? reject(error) : resolve(undefined))));
  }

  #closeIfOver() {
    if (this.#stage === 'open' && this.#hasSentEnd && this.#source === undefined) this.#finish();
  }
}

/** @type {(ip: string | undefined, port: number) => string | null} */
function formatAddress(ip, port) {
  if (ip === undefined) return null;
  return isIP(ip) === 6 ? `[${ip}]:${port}` : `${ip}:${port}`;
}

module.exports = { WebConnection };
