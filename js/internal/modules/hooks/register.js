// `module.register`: asynchronous hooks, which run in a worker. `internal/modules/hooks/worker` is the other side.
//
// The worker answers on a port, and then bumps a shared counter. So a caller that cannot await, such as
// `import.meta.resolve`, waits on the counter and takes the answers off the port itself.

const { coded } = require('internal/errors/codes');
const { validateArray } = require('internal/errors/validators');
const { adoptPort, endpointOf, receiveMessageOnPort } = require('internal/messaging/port');
const { update } = require('internal/modules/hooks/registry');
const { revive } = require('internal/worker/errors');
const { Worker } = require('node/worker_threads');
const { URL, isURL } = require('web/url');

const messaging = internalBinding('messaging');

const ENTRY = "data:text/javascript,import Module from 'node:module'; Module[Symbol.for('isoproc.serveHooks')]()";
/** Node's exit code for a top-level `await` that can never finish. */
const UNSETTLED = 13;
/** A worker that a limit ends sends nothing, so a caller that waits looks this often, in milliseconds. */
const CHECK_PERIOD = 100;

/** @typedef {{ settle: (reply: HooksReply) => void, isSync: boolean, isStuck?: boolean }} PendingCall */
/**
 * A call's outcome, or else news of the worker.
 * @typedef {{ id?: number, value?: unknown, error?: any, isStuck?: boolean, exitCode?: number }} HooksReply
 */

class HooksWorker {
  #port;
  #counter = new Int32Array(new SharedArrayBuffer(4));
  /** @type {Map<number, PendingCall>} */
  #pending = new Map();
  #lastId = 0;

  constructor() {
    const [port1, port2] = messaging.channel().map(adoptPort);
    const workerData = { isForModuleHooks: true, port: port2, counter: this.#counter };
    const worker = new Worker(new URL(ENTRY), { name: 'module hooks', workerData, transferList: [port2] });
    worker.unref();
    this.#port = port1;
    port1.on('message', (/** @type {HooksReply} */ reply) => this.#receive(reply));
    // The port closes if a limit ends the worker. The loop must then stay alive for the worker's 'error' event.
    port1.on('close', () => worker.ref());
    port1.unref();
  }

  /** @type {(name: string, args: unknown[]) => Promise<unknown>} */
  async call(name, args) {
    return outcomeOf(await new Promise((settle) => this.#send(name, args, [], { settle, isSync: false })));
  }

  /** @type {(name: string, args: unknown[], transferList?: unknown[]) => unknown} */
  callSync(name, args, transferList = []) {
    /** @type {HooksReply | undefined} */
    let outcome;
    this.#send(name, args, transferList, { settle: (reply) => (outcome = reply), isSync: true });
    for (;;) {
      const seen = Atomics.load(this.#counter, 0);
      const received = receiveMessageOnPort(this.#port);
      if (received !== undefined) this.#receive(received.message);
      else if (Atomics.wait(this.#counter, 0, seen, CHECK_PERIOD) === 'timed-out') this.#checkAlive();
      if (outcome !== undefined) return outcomeOf(outcome);
    }
  }

  /** @type {(name: string, args: unknown[], transferList: unknown[], call: PendingCall) => void} */
  #send(name, args, transferList, call) {
    this.#checkAlive();
    const id = ++this.#lastId;
    this.#port.postMessage({ id, name, args }, transferList);
    this.#pending.set(id, call);
    this.#port.ref();
  }

  #checkAlive() {
    const id = endpointOf(this.#port)?.id;
    if (id !== undefined && !messaging.isExhausted(id)) return;
    throw coded(Error, 'ERR_WORKER_NOT_RUNNING', 'The worker that runs the module hooks has ended');
  }

  /** @param {HooksReply} reply */
  #receive(reply) {
    if (reply.exitCode !== undefined) process.exit(reply.exitCode);
    if (reply.id === undefined) throw revive(reply.error);
    const call = /** @type {PendingCall} */ (this.#pending.get(reply.id));
    if (reply.isStuck) {
      if (call.isSync) process.exit(UNSETTLED);
      call.isStuck = true;
    } else {
      this.#pending.delete(reply.id);
      call.settle(reply);
    }
    if (this.#pending.values().every(({ isStuck }) => isStuck)) this.#port.unref();
  }
}

/** @param {HooksReply} reply */
function outcomeOf({ value, error }) {
  if (error !== undefined) throw revive(error);
  return value;
}

/** @type {(specifier: string, parentURL: string, data: unknown, transferList: unknown[]) => void} */
let addHooks = (...firstHooks) => {
  const worker = new HooksWorker();
  addHooks = (specifier, parentURL, data, transferList) => {
    worker.callSync('register', [specifier, parentURL, data], transferList);
  };
  update({
    callAsyncHooks: (name, subject, context, isSync) =>
      isSync ? worker.callSync(name, [subject, context]) : worker.call(name, [subject, context]),
  });
  addHooks(...firstHooks);
};

/** @type {(specifier: unknown, parentURL?: any, options?: any) => void} */
function register(specifier, parentURL, options) {
  if (typeof parentURL === 'object' && parentURL !== null && !isURL(parentURL)) {
    options = parentURL;
    parentURL = options.parentURL;
  }
  const { data, transferList = [] } = options ?? {};
  validateArray(transferList, 'options.transferList');
  addHooks(`${specifier}`, `${parentURL ?? 'data:'}`, data, transferList);
}

/** @param {typeof addHooks} add In the hooks' own worker, `register` adds to the chain there. */
function registerWith(add) {
  addHooks = add;
}

module.exports = { register, registerWith };
