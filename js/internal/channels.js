// Channels and `select`.

const { markCloneable, messaging, sortTransfers } = require('internal/clone');
const { coded, invalidArgValue } = require('internal/errors');
const { SavedPromise } = require('internal/intrinsics');
const { validateArray, validateInteger } = require('internal/validators');
const { Waits, abortWith, readOptions } = require('internal/waits');

const binding = internalBinding('channels');

/** @typedef {ReturnType<typeof waits.add>} Wait */

const [OK, CLOSED] = [0, 1];
const [SEND, RECV, NEXT, SELECT] = ['chan send', 'chan receive', 'for await', 'select'];
const MAX_CASES = 65_536;

const waits = new Waits();
let lastId = 0;

/** @type {WeakMap<object, boolean[]>} For the wait of a `select`: which of its cases send. */
const sendCases = new WeakMap();

messaging();
binding.setListener((id, index, status, value) => {
  const wait = /** @type {Wait} */ (waits.take(id));
  try {
    wait.resolve(resultOf(wait.reason, status, value, index, wait.reason === SELECT && sendCases.get(wait)?.[index]));
  } catch (error) {
    wait.reject(error);
  }
});

/**
 * What an operation's promise resolves to. Throws what it rejects with.
 * @type {(operation: string, status: number, value: unknown, index?: number, sends?: boolean) => unknown}
 */
function resultOf(operation, status, value, index, sends) {
  if (status !== OK && status !== CLOSED) throw value;
  if (operation === NEXT) return { value, done: status === CLOSED };
  if (operation === SELECT && (status === OK || !sends)) return { index, value, ok: status === OK };
  if (status === OK) return value;
  throw coded(Error, 'ERR_CHANNEL_CLOSED', operation === RECV ? 'The channel is closed and drained' : 'Cannot send on a closed channel');
}

/** @type {(...outcome: Parameters<typeof resultOf>) => Promise<any>} */
const settled = async (operation, status, value, index, sends) => resultOf(operation, status, value, index, sends);

/** @type {(id: number, operation: string, options?: Record<string, any>) => Wait} */
function suspend(id, operation, options) {
  const wait = waits.add(id, operation);
  if (options === undefined) return wait;
  abortWith(wait, options, (timedOut) => {
    // If it is too late, a value has changed hands, and the operation has succeeded.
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
    markCloneable(this, 'internal/channels');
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
    const sent = binding.send(id, this.#resource, value, sortTransfers(given?.transfer));
    if (sent === undefined) return suspend(id, SEND, given).promise;
    return sent ? SENT : settled(SEND, CLOSED, undefined);
  }

  /** @param {unknown} [options] */
  recv(options) {
    const given = options === undefined ? undefined : readOptions(options, ['signal']);
    return given?.signal?.aborted ? SavedPromise.reject(given.signal.reason) : this.#receive(RECV, given);
  }

  close() {
    if (!binding.close(this.#resource)) throw coded(Error, 'ERR_CHANNEL_CLOSED', 'The channel is closed already');
  }

  /** Leaving the loop early does not close the channel. */
  [Symbol.asyncIterator]() {
    const iterator = { next: () => this.#receive(NEXT), [Symbol.asyncIterator]: () => iterator };
    return iterator;
  }

  /** @type {(operation: string, options?: Record<string, any>) => Promise<any>} */
  #receive(operation, options) {
    const id = ++lastId;
    const outcome = binding.recv(id, this.#resource);
    return outcome === undefined ? suspend(id, operation, options).promise : settled(operation, outcome[0], outcome[1]);
  }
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
  if (given.default && given.timeout !== undefined) throw invalidArgValue('options.timeout', given.timeout, 'cannot go with options.default');
  const sends = Array.from(cases, (one) => one?.send !== undefined);
  // As in Go, a case without a channel is never ready. A new channel that nobody else has is the same.
  const resources = Array.from(cases, (one, index) => {
    const resource = one === null || one === undefined ? binding.create(0) : resourceOf(one.send ?? one.recv);
    if (resource === undefined || (sends[index] && one.recv !== undefined)) {
      throw invalidArgValue(`cases[${index}]`, one, 'must be { recv: channel }, { send: channel, value } or null');
    }
    return resource;
  });
  if (given.signal?.aborted) return SavedPromise.reject(given.signal.reason);

  const id = given.default ? undefined : ++lastId;
  const chosen = binding.select(id, resources, sends.map((isSend, index) => (isSend ? [cases[index].value] : undefined)));
  if (chosen !== undefined) return settled(SELECT, ...chosen[1], chosen[0], sends[chosen[0]]);
  if (id === undefined) return SavedPromise.resolve(noCase());
  const wait = suspend(id, SELECT, given);
  sendCases.set(wait, sends);
  return wait.promise;
}

module.exports = {
  chan,
  select,
  resourceOf,
  serialize: () => undefined,
  deserialize: (/** @type {unknown} */ _, /** @type {unknown} */ __, /** @type {object} */ resource) => new Channel(resource),
};
