// The main script of an isolate in the pool that runs `go()`'s tasks.

const { messaging } = require('internal/messaging/clone');
const { isPlain } = require('internal/closures/plain');
const { KeepAlive, hasOwnWork } = require('internal/loop/state');
const { afterPreloads } = require('internal/modules/entry');
const { load } = require('internal/tasks/load');
const { RETURNED, THROWN, WARNING, YIELDED } = require('internal/tasks/outcomes');
const { takeTransfer } = require('internal/tasks/transfer');
const { isGeneratorObject } = require('internal/language/types');
const { hooks, isWaiting } = require('internal/tasks/waits');
const current = require('internal/worker/current');

const binding = internalBinding('tasks');

/** Loading code is not part of a task's time, but a task with a timeout must not hang in it. In milliseconds. */
const LEAST_LOADING_TIME = 10_000;

/** The bits of `Leftovers` in `src/bindings/tasks/hosting.rs`. */
const [TIMERS, WAITS] = [1, 2];

const serving = new KeepAlive(true);

/** @typedef {LoadedTask & { finish: (slot: number, result: unknown) => void }} Runner */

/** @type {Runner[]} By the pool's number for their code. */
const runners = [];

/** @type {Map<number, InstanceType<typeof import('internal/tasks/environment').Environment>>} By slot. */
const environments = new Map();

/**
 * @param {number} slot Names the task.
 * @param {any} code The error, if the arguments could not be read.
 * @param {...unknown} args
 */
function run(slot, code, ...args) {
  if (typeof code !== 'number') return fail(slot, code);
  const runner = runners[code];
  if (runner === undefined || runner.isCurrent?.() === false) loadAndCall(slot, code, args);
  else call(slot, runner, args);
}

/** @type {(slot: number, runner: Runner, args: unknown[]) => void} */
function call(slot, runner, args) {
  try {
    const result = runner.hasPacket ? callPacked(slot, runner, args) : Reflect.apply(runner.task, undefined, args);
    if (typeof result?.then === 'function' || isGenerator(result)) runner.finish(slot, result);
    else succeed(slot, runner, result);
  } catch (error) {
    fail(slot, error);
  }
}

/** @type {(slot: number, runner: Runner, values: any[]) => unknown} The arguments are in the packet, or follow it. */
function callPacked(slot, runner, [packet, ...args]) {
  const environment = new (require('internal/tasks/environment').Environment)(packet);
  environments.set(slot, environment);
  return Reflect.apply(environment.fn ?? runner.task, undefined, [...environment.args, ...args]);
}

/** @param {any} value @returns {value is Generator | AsyncGenerator} */
function isGenerator(value) {
  return typeof value?.next === 'function' && isGeneratorObject(value);
}

let loading = 0;

function resume() {
  hooks.onWait = undefined;
  binding.serve();
}

/**
 * Other tasks stay in the queue meanwhile, where any isolate can take them. But once the isolate waits for
 * a task or a channel it takes tasks again, since the module that is loading may need one of them.
 * @type {(slot: number, code: number, args: unknown[]) => Promise<void>}
 */
async function loadAndCall(slot, code, args) {
  if (loading++ === 0) {
    binding.pause();
    hooks.onWait = resume;
  }
  binding.restartTimeout(slot, LEAST_LOADING_TIME);
  try {
    runners[code] = createRunner(await load(code));
  } catch (error) {
    return fail(slot, error);
  } finally {
    loading--;
    resume();
  }
  binding.restartTimeout(slot, 0);
  call(slot, runners[code], args);
}

/**
 * `finish` is named for the task, which is then in the stack of whatever the task waits for, even without an `await`.
 * @type {(loaded: LoadedTask) => Runner}
 */
function createRunner(loaded) {
  /** @type {Runner['finish']} */
  const finish = async (slot, result) => {
    try {
      let value = await result;
      if (isGenerator(value)) {
        value = await require('internal/tasks/produce').produce(value, (kind, item) => send(slot, kind, item));
      }
      succeed(slot, runner, value);
    } catch (error) {
      fail(slot, error);
    }
  };
  const runner = { ...loaded, finish: Object.defineProperty(finish, 'name', { value: `task ${loaded.place}` }) };
  return runner;
}

/** @type {(slot: number, runner: Runner, value: unknown) => void} */
function succeed(slot, runner, value) {
  if (value === undefined && runner.warnIfVoid !== undefined) {
    const warning = runner.warnIfVoid();
    runner.warnIfVoid = undefined;
    if (warning !== undefined) send(slot, WARNING, warning);
  }
  send(slot, RETURNED, value);
}

/** @type {(slot: number, error: any) => void} */
function fail(slot, error) {
  const description = require('internal/worker/errors').describe(error);
  // An error of one of the caller's own classes gets that class back.
  const home = description.base && environments.get(slot)?.homes().get(Object.getPrototypeOf(error));
  closeEnvironment(slot);
  const stack = description.properties?.find(([key]) => key === 'stack')?.[1].value;
  const text = typeof stack === 'string' ? stack : require('internal/inspect/index').inspect(description.value);
  internalBinding('deadlock').addFailure(text);
  send(slot, THROWN, { ...description, home });
}

/**
 * Everything that a task sends its caller leaves here.
 * @type {(slot: number, kind: number, value: unknown) => void}
 */
function send(slot, kind, value) {
  const transfers = takeTransfer(value);
  const sent = (kind === RETURNED || kind === YIELDED) && !isPlain(value) ? packResult(slot, value) : value;
  const lostChange = kind === RETURNED && environments.size > 0 ? closeEnvironment(slot) : undefined;
  if (lostChange !== undefined) throw lostChange;
  binding.send(slot, kind, sent, transfers, leftovers());
}

/** @type {(slot: number, value: unknown) => object} */
function packResult(slot, value) {
  return require('internal/tasks/packed_result').PackedResult.of(value, environments.get(slot)?.homes() ?? new Map());
}

/** @param {number} slot Returns an error if the task has changed a value that it captured. */
function closeEnvironment(slot) {
  const environment = environments.get(slot);
  environments.delete(slot);
  return environment?.close();
}

/** What would be lost if the isolate were stopped, besides its tasks. */
function leftovers() {
  return (hasOwnWork() ? TIMERS : 0) | (isWaiting() ? WAITS : 0);
}

module.exports = function main() {
  const { threadId, requires, imports } = internalBinding('process').startup();
  current.isMainThread = false;
  current.isTaskHost = true;
  if (requires.length + imports.length > 0) current.preloads = { requires, imports };
  Object.assign(require('node/worker_threads'), { isMainThread: false, threadId });
  // An error that belongs to no task is the program's, as a goroutine's panic is.
  process.on('uncaughtException', (/** @type {unknown} */ error) => {
    binding.raise(require('internal/worker/errors').describe(error));
  });
  messaging();
  serving.setActive(true);
  hooks.onLastWait = () => binding.noteLeftovers(leftovers());
  binding.setHostHooks(run, () => serving.setActive(false), hooks.onLastWait);
  afterPreloads(() => binding.serve());
};
