// The methods of `Worker` that measure or profile the worker.

const { coded } = require('internal/errors/codes');
const { validateNumber, validateObject } = require('internal/errors/validators');

const binding = internalBinding('worker');

/** @typedef {InstanceType<typeof import('internal/worker/child').Child>} Child */

const PROFILES = 'internal/performance/profiles';

function notRunning() {
  return coded(Error, 'ERR_WORKER_NOT_RUNNING', 'Worker instance not running');
}

/**
 * The scheduler does not tell the kernel's time from the script's, so all of it counts as `user`.
 * @type {(child: Child, since?: { user: number, system: number }) => Promise<object>}
 */
function cpuUsage(child, since) {
  if (since) {
    validateObject(since, 'prev');
    validateNumber(since.user, 'prev.user', 0);
    validateNumber(since.system, 'prev.system', 0);
  }
  const used = child.isRunning ? binding.cpuTime(child.threadId) : undefined;
  if (used === undefined) return Promise.reject(notRunning());
  return Promise.resolve({ user: used - (since?.user ?? 0), system: 0 - (since?.system ?? 0) });
}

/** @param {Child} child */
async function getHeapStatistics(child) {
  const statistics = await child.measureHeap();
  if (statistics === undefined) throw notRunning();
  return { ...statistics, does_zap_garbage: Boolean(statistics.does_zap_garbage) };
}

/** @param {Child} child */
function performanceOf(child) {
  const { utilizationOf } = require('internal/performance/loop');
  return {
    /** @type {(first?: any, second?: any) => object} */
    eventLoopUtilization: (first, second) =>
      child.isRunning ? utilizationOf(child.threadId, first, second) : { idle: 0, active: 0, utilization: 0 },
  };
}

/**
 * Has the worker call an export of `internal/performance/profiles`.
 * @type {(child: Child, name: string, argument?: unknown) => Promise<any>}
 */
async function callProfiler(child, name, argument) {
  if (!child.isRunning) throw notRunning();
  const reply = await require('internal/worker/requests').callInThread(child.threadId, [PROFILES, name, argument]);
  if ('value' in reply) return reply.value;
  throw 'error' in reply ? reply.error : notRunning();
}

/** @type {(child: Child, options: unknown) => Promise<object>} */
function getHeapSnapshot(child, options) {
  const { checkSnapshotOptions, streamOf } = require(PROFILES);
  checkSnapshotOptions(options);
  return callProfiler(child, 'takeHeapSnapshot').then(streamOf);
}

/** @type {(child: Child, kind: 'cpu' | 'heap', options: unknown) => Promise<object>} */
function startProfile(child, kind, options) {
  return callProfiler(child, 'start', require(PROFILES).readSettings(kind, options)).then((id) => {
    /** @type {Promise<string> | undefined} */
    let profile;
    const stop = () => (profile ??= callProfiler(child, 'stop', id));
    return { stop, [Symbol.asyncDispose]: () => stop().then(() => {}) };
  });
}

module.exports = { cpuUsage, getHeapSnapshot, getHeapStatistics, performanceOf, startProfile };
