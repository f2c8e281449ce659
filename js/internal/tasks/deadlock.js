// This isolate's part of a deadlock's report: what it waits for, and where.

const current = require('internal/worker/current');

const binding = internalBinding('deadlock');

/**
 * Reports each wait with the stack of the functions that await it. Recording a stack at each wait would cost more than
 * the wait. Instead the wait's promise is resolved with another promise, in whose callback V8 can list the awaiting
 * functions. The program is about to end, so it does no harm that neither promise ever settles.
 * @param {{ reason: string, resolve(value: unknown): void }[]} waits
 */
function describeWaits(waits) {
  const { threadId, threadName } = require('node/worker_threads');
  const isolate = current.isMainThread
    ? 'main isolate'
    : `${current.isRunner ? 'task on isolate' : 'worker'} ${threadId} ${threadName}`.trim();
  Object.assign(Error, { prepareStackTrace: undefined, stackTraceLimit: 10 });
  for (const { reason, resolve } of waits) {
    const follower = Promise.resolve()
      .then(noop)
      .then(noop)
      .then(noop)
      .then(() => {
        const frames = `${new Error().stack}`
          .replace(/at async task (.*?)(?: \[as \w+\])? \(node:.*/, 'in the task $1')
          .split('\n')
          .filter((frame) => frame.startsWith(' ') && !frame.includes('node:'));
        binding.addWait([`${isolate} [${reason}]${frames.length > 0 ? ':' : ''}`, ...frames].join('\n'));
        return new Promise(noop);
      });
    resolve(follower);
  }
}

function noop() {}

module.exports = { describeWaits };
