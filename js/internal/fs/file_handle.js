// FileHandle: a descriptor with promise methods, which closes only once the calls in progress are over.

const { markAsUncloneable, throwCloneError } = require('internal/messaging/clone');
const { coded } = require('internal/errors/codes');
const { toBoolean } = require('internal/fs/arguments');
const { fchmod, fchown, ftruncate, futimes } = require('internal/fs/attributes');
const { closeFile, fdatasync, fsync, openFile, read, readv, write, writev } = require('internal/fs/descriptors');
const { perform } = require('internal/fs/forms');
const { fstat, readFile } = require('internal/fs/read');
const { appendAnything, writeAnything } = require('internal/fs/write');
const { validateObject } = require('internal/errors/validators');
const EventEmitter = /** @type {any} */ (require('node/events'));

const binding = internalBinding('fs');

/** The methods that are an operation on the descriptor, each with the `syscall` that its errors name. */
const OPERATIONS = /** @type {const} */ ([
  ['appendFile', appendAnything, 'writeFile'],
  ['chmod', fchmod, 'fchmod'],
  ['chown', fchown, 'fchown'],
  ['datasync', fdatasync, 'fdatasync'],
  ['read', read, 'read'],
  ['readFile', readFile, 'readFile'],
  ['readv', readv, 'readv'],
  ['stat', fstat, 'fstat'],
  ['sync', fsync, 'fsync'],
  ['truncate', ftruncate, 'ftruncate'],
  ['utimes', futimes, 'futimes'],
  ['write', write, 'write'],
  ['writeFile', writeAnything, 'writeFile'],
  ['writev', writev, 'writev'],
]);

const WEB_CHUNK_SIZE = 16384;

/** @type {FinalizationRegistry<number>} Closes the descriptor of a FileHandle that was garbage-collected while open. */
const collected = new FinalizationRegistry((fd) => {
  const warn = () =>
    require('internal/errors/warnings').emitWarning(`Closing file descriptor ${fd} on garbage collection`);
  perform(closeFile(fd)).then(warn, () => {});
});

/** @type {(path: unknown, flags: unknown, mode: unknown) => Promise<FileHandle>} */
async function open(path, flags, mode) {
  return new FileHandle(await perform(openFile(path, flags, mode)));
}

/**
 * The exports by which `internal/messaging/transfer` moves a FileHandle to another isolate.
 * @type {Record<string, (...args: any[]) => unknown>}
 */
let transferrer;

class FileHandle extends EventEmitter {
  #fd;
  /** @type {Set<Promise<unknown>>} */
  #calls = new Set();
  /** @type {Promise<void> | undefined} */
  #closing;
  #hasWebStream = false;
  /** @type {object | undefined} What holds the file while a message carries it. */
  #transit;
  #isTransferred = false;

  /** @param {number} fd */
  constructor(fd) {
    super();
    this.#fd = fd;
    collected.register(this, fd, this);
    markAsUncloneable(this);
  }

  get fd() {
    return this.#fd;
  }

  /** An arrow function, because Node lets `close` be called without its FileHandle as `this`. */
  close = () => {
    if (this.#closing) return this.#closing;
    const fd = this.#fd;
    this.#fd = -1;
    collected.unregister(this);
    const close = () => perform(closeFile(fd));
    this.#closing = this.#calls.size === 0 ? close() : Promise.allSettled(this.#calls).then(close);
    this.emit('close');
    return this.#closing;
  };

  async [Symbol.asyncDispose]() {
    await this.close();
  }

  /** @param {object} [options] */
  createReadStream(options) {
    return new (require('node/fs').ReadStream)(undefined, { ...options, fd: this });
  }

  /** @param {object} [options] */
  createWriteStream(options) {
    return new (require('node/fs').WriteStream)(undefined, { ...options, fd: this });
  }

  /** @param {object} [options] */
  readLines(options) {
    return require('node/readline').createInterface({ input: this.createReadStream(options), crlfDelay: Infinity });
  }

  /** @param {any} options */
  readableWebStream(options = {}) {
    const obstacle = this.#closing ? 'closed' : this.#hasWebStream && 'locked';
    if (obstacle) throw coded(Error, 'ERR_INVALID_STATE', `Invalid state: The FileHandle is ${obstacle}`);
    validateObject(options, 'options');
    const autoClose = toBoolean(options.autoClose, 'autoClose');
    this.#hasWebStream = true;

    /** @type {any} The stream's controller, until the stream is over. */
    let source;
    const finish = () => {
      const controller = source;
      source = undefined;
      controller?.close();
      controller?.byobRequest?.respond(0);
    };
    this.once('close', finish);
    return new (require('web/streams').ReadableStream)({
      type: 'bytes',
      autoAllocateChunkSize: WEB_CHUNK_SIZE,
      start: (/** @type {object} */ controller) => {
        source = controller;
      },
      pull: async () => {
        const { bytesRead } = await this.#call(read, 'read', [source.byobRequest.view]);
        if (bytesRead > 0) source?.byobRequest.respond(bytesRead);
        else if (autoClose) await this.close();
        else finish();
      },
      cancel: async () => {
        source = undefined;
        if (autoClose) await this.close();
      },
    });
  }

  /** @type {(operation: import('internal/fs/forms').Operation, syscall: string, args: unknown[]) => Promise<any>} */
  async #call(operation, syscall, args) {
    if (this.#closing) {
      const message = this.#isTransferred ? 'The FileHandle has been transferred' : 'file closed';
      throw Object.assign(new Error(message), { code: 'EBADF', syscall });
    }
    const call = perform(operation(this.#fd, ...args));
    this.#calls.add(call);
    try {
      return await call;
    } finally {
      this.#calls.delete(call);
    }
  }

  static {
    for (const [name, operation, syscall] of OPERATIONS) {
      const { [name]: value } = {
        /** @type {(this: FileHandle, ...args: unknown[]) => Promise<unknown>} */
        [name](...args) {
          return this.#call(operation, syscall, args);
        },
      };
      Object.defineProperty(this.prototype, name, { value, writable: true, configurable: true });
    }

    transferrer = {
      isTransferable: (/** @type {object} */ object) => #fd in object,
      /** @param {FileHandle} handle */
      checkTransfer(handle) {
        // Streams listen for `close`.
        if (handle.#closing || handle.#calls.size > 0 || handle.listenerCount('close') > 0) {
          throwCloneError('Cannot transfer FileHandle while in use');
        }
      },
      /** @param {FileHandle} handle */
      detach(handle) {
        if (handle.#transit === undefined) perform(closeFile(handle.#fd)).catch(() => {});
        else binding.detach(handle.#fd, handle.#transit);
        collected.unregister(handle);
        handle.#fd = -1;
        handle.#closing = Promise.resolve();
        handle.#transit = undefined;
        handle.#isTransferred = true;
        return [];
      },
      serialize: () => undefined,
      resourceOf: (/** @type {FileHandle} */ handle) => (handle.#transit = binding.newTransit()),
      deserialize: (_data, _ports, transit) => new FileHandle(binding.attach(transit)),
    };
  }
}

module.exports = { FileHandle, open, ...transferrer };
