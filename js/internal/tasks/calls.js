// The caller's side of a task: submits it, and turns its outcomes into a settled promise or a stream.

const { messaging } = require('internal/messaging/clone');
const { coded } = require('internal/errors/codes');
const { SavedPromise } = require('internal/language/intrinsics');
const { addFrames, captureFrames, rejectWithAwaiters, sampleFrames } = require('internal/tasks/frames');
const {
  CANCELLED,
  LOST,
  RETURNED,
  STREAMING,
  THROWN,
  TIMED_OUT,
  WARNING,
  YIELDED,
} = require('internal/tasks/outcomes');
const { PackedResult } = require('internal/tasks/packed_result');
const { takeTransfers } = require('internal/tasks/transfer');
const { Waits, hooks } = require('internal/tasks/waits');

const binding = internalBinding('tasks');

/**
 * What the caller keeps about a task. Most tasks without options need no `Call`.
 * @typedef {object} Call
 * @property {Function} fn
 * @property {TaskOptions} [options]
 * @property {unknown[]} [homes] The classes, functions and symbols that the task's result may refer to.
 * @property {object} [frames] Where the task was started.
 * @property {ReturnType<typeof import('internal/tasks/scopes').joinScope>} [scope]
 */

const pending = new Waits();
let lastId = 0;

/** @typedef {InstanceType<typeof import('internal/tasks/stream').StreamBuffer>} StreamBuffer */

/** @type {Map<number, { call?: Call, stream: StreamBuffer }>} By the tasks' ids. */
const streams = new Map();

/** @type {Set<string>} The warnings emitted so far. Each isolate of the pool may send the same one. */
const warnings = new Set();

messaging();
binding.setListener((outcomes) => {
  for (let index = 0; index < outcomes.length; index += 3) {
    const id = outcomes[index];
    const kind = outcomes[index + 1];
    const value = outcomes[index + 2];
    if (value instanceof PackedResult) receivePacked(id, kind, value);
    else receive(id, kind, value);
  }
});

/**
 * @param {PreparedTask} task
 * @param {TaskOptions | undefined} options
 * @param {Function} fn Only for naming the task in errors.
 * @returns {Promise<unknown>}
 */
function start(task, options, fn) {
  const promise = options === undefined ? startPlain(task, fn) : startWithOptions(task, options, fn);
  // Every task's promise is async iterable, since it is not known yet whether the task will return a generator.
  /** @type {any} */ (promise)[Symbol.asyncIterator] = iterateResult;
  return promise;
}

/** @type {(task: PreparedTask, fn: Function) => Promise<unknown>} */
function startPlain(task, fn) {
  const id = submit(task, undefined, undefined);
  const wait = pending.add(id, 'task');
  const frames = sampleFrames(task.code, start);
  if (frames !== undefined || task.homes !== undefined) wait.detail = { fn, homes: task.homes, frames };
  return wait.promise;
}

/** @type {(task: PreparedTask, options: TaskOptions, fn: Function) => Promise<unknown>} */
function startWithOptions(task, options, fn) {
  const { signal, timeout, group } = options;
  const promise = signal?.aborted ? SavedPromise.reject(signal.reason) : submitWithTerms();
  // A task in a group causes no unhandled rejection: the group's `wait` reports the first error.
  if (group !== undefined) promise.catch(() => {});
  return promise;

  function submitWithTerms() {
    /** @type {Call} */
    const call = { fn, options, homes: task.homes, frames: options.frames ?? captureFrames(start) };
    /** @type {{ aborted: boolean }[]} */
    const watched = [];
    const outerHook = hooks.onSignalSent;
    hooks.onSignalSent = (sent) => watched.push(sent);
    try {
      const id = submit(task, options.transfer, (id) => {
        if (signal !== undefined) call.scope = require('internal/tasks/scopes').joinScope(id, options, watched);
        return [call.scope?.id, timeout, group?.add(id) ?? false];
      });
      return Object.assign(pending.add(id, 'task'), { detail: call }).promise;
    } finally {
      hooks.onSignalSent = outerHook;
    }
  }
}

/** @type {(task: PreparedTask, transfer: unknown, getTerms?: (id: number) => TaskTerms) => number} */
function submit({ code, args, values }, transfer, getTerms) {
  const id = ++lastId;
  const isSole = values.length === 1;
  const transfers = takeTransfers(args, transfer);
  binding.submit(id, code, isSole ? values[0] : values, isSole, transfers, getTerms?.bind(undefined, id));
  return id;
}

/** @this {Promise<any>} */
function iterateResult() {
  return require('internal/tasks/stream').iterateResult(this);
}

/** @type {(id: number, kind: number, result: InstanceType<typeof PackedResult>) => void} */
function receivePacked(id, kind, result) {
  /** @type {Call | undefined} */
  const call = streams.has(id) ? streams.get(id)?.call : pending.peek(id)?.detail;
  let value;
  try {
    value = result.unpack(call?.homes);
  } catch (error) {
    return receive(id, LOST, error);
  }
  receive(id, kind, value);
}

/**
 * Handles one outcome of a task. Every result, error, yielded value and warning goes through this function.
 * @type {(id: number, kind: number, value: any) => void}
 */
function receive(id, kind, value) {
  if (kind === YIELDED) return streams.get(id)?.stream.push(value);
  if (kind === WARNING) return warnOnce(value);
  if (streams.size > 0 && streams.has(id)) return endStream(id, kind, value);
  const wait = pending.take(id);
  if (wait === undefined) return;
  /** @type {Call | undefined} */
  const call = wait.detail;
  if (kind === RETURNED && call?.options === undefined) return wait.resolve(value);
  if (kind === STREAMING) {
    const { StreamBuffer, createStream } = require('internal/tasks/stream');
    const stream = new StreamBuffer(id, pending, value, call?.options?.grace);
    streams.set(id, { call, stream });
    return wait.resolve(createStream(stream));
  }
  const ending = end(id, call, kind, value);
  if (ending === undefined) return;
  if (!ending.failed) wait.resolve(ending.value);
  else if (call?.frames !== undefined) wait.reject(ending.value);
  else rejectWithAwaiters(wait, ending.value);
}

/** @type {(id: number, kind: number, value: unknown) => void} */
function endStream(id, kind, value) {
  const { call, stream } = /** @type {NonNullable<ReturnType<typeof streams.get>>} */ (streams.get(id));
  streams.delete(id);
  const ending = end(id, call, kind, value);
  if (ending !== undefined) stream.end(ending, call?.options?.signal?.aborted === true);
}

/**
 * Takes a finished task out of its scope and its group, and returns how it ended. Returns undefined if the task was
 * cancelled along with the task that started it, since no code is left that waits for it.
 * @type {(id: number, call: Call | undefined, kind: number, value: any) => TaskEnding | undefined}
 */
function end(id, call, kind, value) {
  const { signal, group } = call?.options ?? {};
  /** @type {TaskEnding | undefined} */
  let ending;
  if (signal?.aborted) ending = { failed: true, value: signal.reason };
  else if (kind === RETURNED) ending = { failed: false, value };
  else if (kind !== CANCELLED) ending = { failed: true, value: addFrames(errorOf(call, kind, value), call?.frames) };
  call?.scope?.leave(id);
  if (ending !== undefined) group?.remove(id, ending);
  return ending;
}

/** @type {(call: Call | undefined, kind: number, value: any) => unknown} */
function errorOf(call, kind, value) {
  if (kind === THROWN) {
    const error = require('internal/worker/errors').revive(value);
    const ownClass = /** @type {object | undefined} */ (call?.homes?.[value.home]);
    return ownClass === undefined ? error : Object.setPrototypeOf(error, ownClass);
  }
  if (kind !== TIMED_OUT || call === undefined) return value;
  const message = `The task ${nameOf(call.fn)} did not finish within ${call.options?.timeout} ms of its start`;
  const error = Object.assign(coded(Error, 'ERR_TASK_TIMEOUT', message), { name: 'TimeoutError' });
  error.stack = `TimeoutError [ERR_TASK_TIMEOUT]: ${message}`;
  return error;
}

/**
 * Names a function in a message. An anonymous function goes by the start of its source.
 * @param {Function} fn
 */
function nameOf(fn) {
  if (typeof fn.name === 'string' && fn.name !== '') return `'${fn.name}'`;
  const source = Function.prototype.toString.call(fn).replace(/\s+/g, ' ');
  return `\`${source.length > 60 ? `${source.slice(0, 57)}...` : source}\``;
}

/** @param {string} text */
function warnOnce(text) {
  if (!warnings.has(text)) require('internal/errors/warnings').emitWarning(text, 'TaskStateWarning');
  warnings.add(text);
}

module.exports = { start };
