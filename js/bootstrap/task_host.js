// The main script of an isolate in the pool that runs `go()`'s tasks.

const { messaging } = require('internal/clone');
const { KeepAlive } = require('internal/event_loop');
const { afterPreloads } = require('internal/modules/entry');
const { load } = require('internal/tasks/load');
const { hooks, isWaiting } = require('internal/waits');
const current = require('internal/worker/current');

const binding = internalBinding('tasks');

const serving = new KeepAlive(true);

/** @type {{ task: Function, finish: (slot: number, result: unknown) => void }[]} By the pool's number for their code. */
const loaded = [];

/**
 * @param {number} [slot] Names the task. Without it, the isolate is to retire.
 * @param {any} [code] The error, if the arguments could not be read.
 * @param {...unknown} args
 */
function run(slot, code, ...args) {
  if (slot === undefined) return serving.setActive(false);
  if (typeof code !== 'number') return fail(slot, code);
  if (loaded[code] === undefined) return void loadAndRun(slot, code, args);
  try {
    const result = Reflect.apply(loaded[code].task, undefined, args);
    if (typeof result?.then !== 'function') binding.settle(slot, true, result, isWaiting());
    else loaded[code].finish(slot, result);
  } catch (error) {
    fail(slot, error);
  }
}

let loading = 0;

function resume() {
  hooks.onWait = undefined;
  binding.serve(run);
}

/**
 * Other tasks stay in the queue meanwhile, where any isolate can take them. But once the isolate waits for
 * a task or a channel it takes tasks again, since the module that is loading may need one of them.
 * @type {(slot: number, code: number, args: unknown[]) => Promise<void>}
 */
async function loadAndRun(slot, code, args) {
  if (loading++ === 0) {
    binding.pause();
    hooks.onWait = resume;
  }
  try {
    const { task, place } = await load(code);
    loaded[code] = { task, finish: finisher(place) };
  } catch (error) {
    return fail(slot, error);
  } finally {
    loading--;
    resume();
  }
  run(slot, code, ...args);
}

/**
 * It is named for the task, which is then in the stack of whatever the task waits for, even without an `await`.
 * @param {string} place
 */
function finisher(place) {
  /** @type {(slot: number, result: unknown) => Promise<void>} */
  const finish = async (slot, result) => {
    try {
      binding.settle(slot, true, await result, isWaiting());
    } catch (error) {
      fail(slot, error);
    }
  };
  return Object.defineProperty(finish, 'name', { value: `task ${place}` });
}

/** @type {(slot: number, error: any) => void} */
function fail(slot, error) {
  const description = require('internal/worker/errors').describe(error);
  const stack = description.properties?.find(([key]) => key === 'stack')?.[1].value;
  internalBinding('deadlock').addFailure(typeof stack === 'string' ? stack : require('internal/inspect').inspect(description.value));
  binding.settle(slot, false, description, isWaiting());
}

module.exports = function main() {
  const { threadId, requires, imports } = internalBinding('process').startup();
  current.isMainThread = false;
  current.isTaskHost = true;
  if (requires.length + imports.length > 0) current.preloads = { requires, imports };
  Object.assign(require('node/worker_threads'), { isMainThread: false, threadId });
  // An error that belongs to no task is the program's, as a goroutine's panic is.
  process.on('uncaughtException', (/** @type {unknown} */ error) => binding.raise(require('internal/worker/errors').describe(error)));
  messaging();
  serving.setActive(true);
  afterPreloads(() => binding.serve(run));
};
