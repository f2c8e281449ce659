// Holds back an isolate's KV calls, so that only a bounded number of them, and of bytes, are with the store at once.
//
// Reads and writes wait apart, so a read does not wait for the disk behind writes. Each kind starts in the order of the
// calls, and the store makes a tenant's writes in the order in which they start.

const { failure } = require('internal/kv/checks');
const { getContext, setContext } = require('internal/loop/state');

/**
 * A larger value is written alone. `LARGE_VALUE_BYTES` in src/serve/worker_process/kv.rs relies on that, and must not
 * be less.
 */
const MAX_BYTES = 1 << 20;

/**
 * @typedef {object} Call
 * @property {string} method
 * @property {(done: NativeKvDone) => unknown} start Passes `done` to a native.
 * @property {(entries: NativeKvEntry[]) => void} resolve
 * @property {(reason: { method: string, error: unknown }) => void} reject
 * @property {number} bytes
 * @property {AsyncContext} context
 * @property {Call | undefined} next
 */

class CallQueue {
  #slots;
  /** The calls that are with the store, and the bytes of their values. */
  #started = 0;
  #bytes = 0;
  /** @type {Call | undefined} */
  #first;
  /** @type {Call | undefined} */
  #last;

  /** @param {number} slots How many calls may be with the store. */
  constructor(slots) {
    this.#slots = slots;
  }

  /**
   * Whether a call would start before `run` returns.
   * @param {number} bytes
   */
  startsAtOnce(bytes) {
    return this.#first === undefined && this.#hasRoom(bytes);
  }

  /**
   * @template T
   * @param {string} method The call's name in error messages.
   * @param {number} bytes The size of the value that it writes.
   * @param {Call['start']} start
   * @param {(entries: NativeKvEntry[]) => T} convert
   */
  run(method, bytes, start, convert) {
    /** @type {PromiseWithResolvers<NativeKvEntry[]>} */
    const { promise, resolve, reject } = Promise.withResolvers();
    /** @type {Call} */
    const call = { method, start, resolve, reject, bytes, context: getContext(), next: undefined };
    if (this.#last) this.#last.next = call;
    else this.#first = call;
    this.#last = call;
    this.#startWaiting();
    return promise.then(convert, throwFailure);
  }

  /** @param {number} bytes */
  #hasRoom(bytes) {
    return this.#started === 0 || (this.#started < this.#slots && this.#bytes + bytes <= MAX_BYTES);
  }

  #startWaiting() {
    for (let call = this.#first; call !== undefined && this.#hasRoom(call.bytes); call = this.#first) {
      this.#first = call.next;
      if (this.#first === undefined) this.#last = undefined;
      this.#start(call);
    }
  }

  /** @param {Call} call */
  #start({ method, start, resolve, reject, bytes, context }) {
    const outer = getContext();
    setContext(context);
    try {
      start((error, entries) => {
        this.#started--;
        this.#bytes -= bytes;
        if (error) reject({ method, error });
        else resolve(entries);
        this.#startWaiting();
      });
      this.#started++;
      this.#bytes += bytes;
    } catch (error) {
      reject({ method, error });
    } finally {
      setContext(outer);
    }
  }
}

/**
 * Throws a native's error in Workers' form. An error that is made here has the script's own call in its stack.
 * @type {(reason: { method: string, error: any }) => never}
 */
function throwFailure({ method, error }) {
  const { status, message, ...details } = error;
  throw status === undefined ? error : Object.assign(failure(method, status, message), details);
}

// One commit can take all of an isolate's writes, so more of those are let through.
module.exports = { reads: new CallQueue(64), writes: new CallQueue(256) };
