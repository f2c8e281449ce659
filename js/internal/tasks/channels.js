// Go-style channels and `select`, on the channels of `src/bindings/channels`.

const { markCloneable, messaging } = require('internal/messaging/clone');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { SavedPromise } = require('internal/language/intrinsics');
const { takeTransfer } = require('internal/tasks/transfer');
const { validateArray, validateInteger } = require('internal/errors/validators');
const { Waits, abortWith, readOptions } = require('internal/tasks/waits');

const binding = internalBinding('channels');

/** @typedef {ReturnType<typeof waits.add>} Wait */

// How an operation has ended. Any other status comes with an error.
const OK = 0;
const CLOSED = 1;

// The operations, named as a deadlock's report shows them.
const SEND = 'chan send';
const RECV = 'chan receive';
const NEXT = 'for await';
const SELECT = 'select';

const MAX_CASES = 65_536;

const waits = new Waits();
let lastId = 0;

/**
 * The callbacks of `watchClosing`, by the id of their receive. Those receives are not in `waits`.
 * @type {Map<number, () => void>}
 */
const watchers = new Map();

/**
 * An operation's detail: its channel, or for a `select` the channels and which of the cases send.
 * @typedef {any} Subject
 */

messaging();
binding.setListener((id, index, status, value) => {
  const wait = waits.take(id);
  if (wait === undefined) return notifyWatcher(id);
  try {
    wait.resolve(resultOf(wait.reason, wait.detail, status, value, index));
  } catch (error) {
    wait.reject(error);
  }
});

/**
 * Returns the value that an operation's promise resolves to, or throws the error that it rejects with.
 * @type {(operation: string, subject: Subject, status: number, value: unknown, index?: number) => unknown}
 */
function resultOf(operation, subject, status, value, index = 0) {
  if (status === CLOSED && operation === SELECT) checkClosed(subject.resources[index], subject.sends[index]);
  else if (status === CLOSED) checkClosed(subject, operation === SEND);
  else if (status !== OK) throw value;
  if (operation === NEXT) return { value, done: status === CLOSED };
  if (operation === SELECT) return { index, value, ok: status === OK };
  if (status === OK) return value;
  throw coded(Error, 'ERR_CHANNEL_CLOSED', 'The channel is closed and drained');
}

/**
 * Throws for a send on a closed channel, and for a receive if the channel was closed with an error.
 * @type {(resource: object, isSend: boolean) => void}
 */
function checkClosed(resource, isSend) {
  const closing = errorOf(resource);
  if (isSend) {
    const error = coded(Error, 'ERR_CHANNEL_CLOSED', 'Cannot send on a closed channel');
    throw Object.assign(error, closing && { cause: closing.error });
  }
  if (closing !== undefined) throw closing.error;
}

/**
 * What a channel was closed with, if anything.
 * @type {(resource: object) => { error: unknown } | undefined}
 */
function errorOf(resource) {
  const description = binding.error(resource);
  return description && { error: require('internal/worker/errors').revive(description) };
}

/** @type {(...outcome: Parameters<typeof resultOf>) => Promise<any>} */
const settled = async (operation, subject, status, value, index) => resultOf(operation, subject, status, value, index);

/** @type {(id: number, operation: string, subject: Subject, options?: Record<string, any>) => Wait} */
function suspend(id, operation, subject, options) {
  const wait = waits.add(id, operation);
  wait.detail = subject;
  if (options === undefined) return wait;
  abortWith(wait, options, (timedOut) => {
    // If it is too late to cancel, a value has already been passed, and the operation succeeds.
    if (!binding.cancel(id)) return;
    if (timedOut) waits.take(id)?.resolve(noCase());
    else waits.take(id)?.reject(options.signal.reason);
  });
  return wait;
}

const noCase = () => ({ index: -1, value: undefined, ok: false });

const SENT = SavedPromise.resolve();

/** @type {(value: any) => object | undefined} */
let resourceOf;

class Channel {
  #resource;

  static {
    resourceOf = (value) => (Object(value) === value && #resource in value ? value.#resource : undefined);
  }

  /** @param {object} resource */
  constructor(resource) {
    this.#resource = resource;
    markCloneable(this, 'internal/tasks/channels');
  }

  get length() {
    return binding.measure(this.#resource)[0];
  }

  get capacity() {
    return binding.measure(this.#resource)[1];
  }

  /** @type {(value: unknown, options?: unknown) => Promise<void>} */
  send(value, options) {
    const given = options === undefined ? undefined : readOptions(options, ['signal', 'transfer']);
    if (given?.signal?.aborted) return SavedPromise.reject(given.signal.reason);
    const id = ++lastId;
    const sent = binding.send(id, this.#resource, value, takeTransfer(value, given?.transfer));
    if (sent === undefined) return suspend(id, SEND, this.#resource, given).promise;
    return sent ? SENT : settled(SEND, this.#resource, CLOSED, undefined);
  }

  /** @param {unknown} [options] */
  recv(options) {
    return receive(this.#resource, RECV, options === undefined ? undefined : readOptions(options, ['signal']));
  }

  /** @param {unknown} [error] Receivers get this error once the buffer is drained. */
  close(error) {
    const description = error === undefined ? undefined : require('internal/worker/errors').describe(error);
    const wasOpen = binding.close(this.#resource, description);
    if (!wasOpen) throw coded(Error, 'ERR_CHANNEL_CLOSED', 'The channel is closed already');
  }

  /** Leaving the loop early does not close the channel. */
  [Symbol.asyncIterator]() {
    return iterate(this.#resource);
  }
}

/** @type {(resource: object, operation: string, options?: Record<string, any>) => Promise<any>} */
function receive(resource, operation, options) {
  if (options?.signal?.aborted) return SavedPromise.reject(options.signal.reason);
  const id = ++lastId;
  const outcome = binding.recv(id, resource);
  if (outcome === undefined) return suspend(id, operation, resource, options).promise;
  return settled(operation, resource, outcome[0], outcome[1]);
}

/** @type {(resource: object, options?: Record<string, any>) => AsyncIterableIterator<unknown>} */
function iterate(resource, options) {
  const iterator = { next: () => receive(resource, NEXT, options), [Symbol.asyncIterator]: () => iterator };
  return iterator;
}

/**
 * Like a channel's own iterator, but the signal withdraws a receive that nobody wants any more.
 * @type {(channel: object, signal: object) => AsyncIterableIterator<unknown>}
 */
function receiveUntil(channel, signal) {
  return iterate(/** @type {object} */ (resourceOf(channel)), { signal });
}

/**
 * Calls back when a channel that carries no values is closed, without keeping the isolate alive meanwhile.
 * @type {(resource: object, callback: () => void) => () => void} Returns the function that stops watching.
 */
function watchClosing(resource, callback) {
  const id = ++lastId;
  watchers.set(id, callback);
  if (binding.recv(id, resource) !== undefined) require('internal/loop/ticks').queueMicrotask(() => notifyWatcher(id));
  return () => {
    binding.cancel(id);
    watchers.delete(id);
  };
}

/** @param {number} id */
function notifyWatcher(id) {
  const callback = watchers.get(id);
  watchers.delete(id);
  callback?.();
}

function chan(capacity = 0) {
  validateInteger(capacity, 'capacity', 0, 2 ** 32 - 1);
  return new Channel(binding.create(capacity));
}

/**
 * @param {any[]} cases
 * @param {unknown} [options]
 */
function select(cases, options) {
  validateArray(cases, 'cases');
  validateInteger(cases.length, 'cases.length', 0, MAX_CASES);
  const given = readOptions(options, ['default', 'signal', 'timeout']);
  if (given.default && given.timeout !== undefined) {
    throw invalidArgValue('options.timeout', given.timeout, 'cannot go with options.default');
  }
  const sends = Array.from(cases, (one) => one?.send !== undefined);
  // As in Go, a case without a channel is never ready. A new channel that nobody else has stands in for it.
  const resources = Array.from(cases, (one, index) => {
    const resource = one === null || one === undefined ? binding.create(0) : resourceOf(one.send ?? one.recv);
    if (resource === undefined || (sends[index] && one.recv !== undefined)) {
      throw invalidArgValue(`cases[${index}]`, one, 'must be { recv: channel }, { send: channel, value } or null');
    }
    return resource;
  });
  if (given.signal?.aborted) return SavedPromise.reject(given.signal.reason);

  const id = given.default ? undefined : ++lastId;
  const chosen = binding.select(
    id,
    resources,
    sends.map((isSend, index) => (isSend ? [cases[index].value] : undefined)),
  );
  if (chosen !== undefined) return settled(SELECT, { resources, sends }, ...chosen[1], chosen[0]);
  if (id === undefined) return SavedPromise.resolve(noCase());
  return suspend(id, SELECT, { resources, sends }, given).promise;
}

module.exports = {
  chan,
  select,
  errorOf,
  receiveUntil,
  resourceOf,
  watchClosing,
  serialize: () => undefined,
  deserialize: (/** @type {unknown} */ _, /** @type {unknown} */ __, /** @type {object} */ resource) =>
    new Channel(resource),
};
