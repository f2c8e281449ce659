// The Web Locks API: `navigator.locks` and `worker_threads.locks`. All the isolates of a program share the locks.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateFunction } = require('internal/errors/validators');
const { addAbortListener } = require('internal/events/abort');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface, toDictionary } = require('internal/webidl/common');
const { domException, illegalConstructor } = require('internal/webidl/interfaces');

const binding = internalBinding('locks');

const FROM_INSIDE = Symbol('FROM_INSIDE');

/** @type {Map<number, { grant(): void, reject(error: unknown): void }>} The requests that wait or hold a lock. */
const requests = new Map();
let lastId = 0;

class Lock {
  #name;
  #mode;

  /** @param {[key: symbol, name: string, mode: string]} args */
  constructor(...args) {
    if (args[0] !== FROM_INSIDE) throw illegalConstructor();
    this.#name = args[1];
    this.#mode = args[2];
  }

  get name() {
    return this.#name;
  }

  get mode() {
    return this.#mode;
  }
}
defineInterface(Lock);
inspectMembers(Lock, ['name', 'mode']);

class LockManager {
  /** @param {symbol} [key] */
  constructor(key = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
  }

  /** @type {(name: string, options: any, callback?: any) => Promise<unknown>} */
  async request(name, options, callback = undefined) {
    if (callback === undefined) {
      callback = options;
      options = undefined;
    }
    name = `${name}`;
    validateFunction(callback, 'callback');
    const { mode, steal, ifAvailable, signal } = readOptions(name, options);
    signal?.throwIfAborted();

    const id = ++lastId;
    if (!binding.request(name, id, mode === 'shared', steal, ifAvailable)) return callback(await null);
    const granted = Promise.withResolvers();
    const outcome = Promise.withResolvers();
    const release = () => requests.delete(id) && binding.release(name, id);
    const aborting =
      signal &&
      addAbortListener(signal, () => {
        release();
        outcome.reject(signal.reason);
      });
    requests.set(id, {
      grant() {
        aborting?.[Symbol.dispose]();
        granted.resolve(undefined);
      },
      reject: outcome.reject,
    });
    // A reaction that is added here keeps the caller's asynchronous context.
    granted.promise
      .then(() => callback(new Lock(FROM_INSIDE, name, mode)))
      .finally(release)
      .then(outcome.resolve, outcome.reject);
    return outcome.promise;
  }

  async query() {
    /** @type {{ held: object[], pending: object[] }} */
    const snapshot = { held: [], pending: [] };
    for (const [name, threadId, isShared, isHeld] of binding.list()) {
      const mode = isShared ? 'shared' : 'exclusive';
      snapshot[isHeld ? 'held' : 'pending'].push({ name, mode, clientId: `node-${process.pid}-${threadId}` });
    }
    return snapshot;
  }
}
defineInterface(LockManager);

/** @type {(name: string, options: unknown) => { mode: string, steal: boolean, ifAvailable: boolean, signal: any }} */
function readOptions(name, options) {
  const { ifAvailable, mode: given = 'exclusive', signal, steal } = toDictionary(options, 'options');
  const mode = `${given}`;
  if (mode !== 'exclusive' && mode !== 'shared') {
    throw invalidArgValue('options.mode', mode, "must be 'exclusive' or 'shared'");
  }
  if (signal !== undefined && typeof signal?.throwIfAborted !== 'function') {
    throw invalidArgType('options.signal', 'an instance of AbortSignal', signal);
  }
  const problem =
    (name.startsWith('-') && 'The name of a lock may not start with a hyphen') ||
    (steal && ifAvailable && 'The steal and ifAvailable options exclude each other') ||
    (steal && mode === 'shared' && 'Only an exclusive lock can be stolen') ||
    (signal && (steal || ifAvailable) && 'The signal option excludes steal and ifAvailable');
  if (problem) throw domException(problem, 'NotSupportedError');
  return { mode, steal: Boolean(steal), ifAvailable: Boolean(ifAvailable), signal };
}

/** @param {number} id The binding calls this when a request gets its lock. */
function onGranted(id) {
  requests.get(id)?.grant();
}

/** @param {number} id The binding calls this when a request has lost its lock. Its callback goes on. */
function onStolen(id) {
  requests.get(id)?.reject(domException('The lock was stolen by another request', 'AbortError'));
  requests.delete(id);
}

module.exports = { locks: new LockManager(FROM_INSIDE), onGranted, onStolen };
