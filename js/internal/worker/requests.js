// Asks another isolate of the program to do something, and waits for its reply: `postMessageToThread`, and a worker's
// profiles. Each request has a channel of its own, which closes if that isolate does not exist or ends first.

const { coded } = require('internal/errors/codes');
const { validateNumber } = require('internal/errors/validators');
const { adoptPort, endpointOf, receiveMessageOnPort } = require('internal/messaging/port');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { describe, revive } = require('internal/worker/errors');

const binding = internalBinding('worker');
const messaging = internalBinding('messaging');

/** The longest delay that a timer takes. */
const MAX_TIMEOUT = 2 ** 31 - 1;

/** @typedef {{ value: any } | { error: unknown } | { isLate: true } | { isUnanswered: true }} Reply */

/**
 * Has another isolate call an export of a builtin module.
 * @param {number} threadId
 * @param {[id: string, name: string, ...args: unknown[]]} call
 * @param {{ transferList?: unknown, timeout?: number }} [options]
 * @returns {Promise<Reply>}
 */
function callInThread(threadId, call, { transferList, timeout = Infinity } = {}) {
  const [ownEnd, otherEnd] = messaging.channel();
  const port = adoptPort(ownEnd);
  try {
    port.postMessage(call, transferList);
  } catch (error) {
    messaging.close(otherEnd);
    throw error;
  }
  binding.sendRequest(threadId, otherEnd);
  return new Promise((resolve) => {
    /** @param {Reply} reply */
    const finish = (reply) => {
      clearTimeout(timer);
      endpointOf(port)?.close();
      resolve(reply);
    };
    const timer = timeout <= MAX_TIMEOUT ? setTimeout(finish, timeout, { isLate: true }) : undefined;
    port.on('message', (/** @type {any} */ reply) => finish('error' in reply ? { error: revive(reply.error) } : reply));
    port.on('close', () => finish({ isUnanswered: true }));
  });
}

/** @param {number} portId The binding calls this in the isolate that is asked. */
function answer(portId) {
  const port = adoptPort(portId);
  try {
    const [id, name, ...args] = receiveMessageOnPort(port)?.message ?? [];
    port.postMessage({ value: require(id)[name](...args) });
  } catch (error) {
    port.postMessage({ error: describe(error) });
  }
  endpointOf(port)?.close();
}

/** @type {(threadId: number, value: unknown, transferList?: unknown, timeout?: number) => Promise<void>} */
async function postMessageToThread(threadId, value, transferList, timeout) {
  if (typeof transferList === 'number' && timeout === undefined) {
    timeout = transferList;
    transferList = undefined;
  }
  validateNumber(threadId, 'threadId');
  if (timeout !== undefined) validateNumber(timeout, 'timeout', 0);
  const source = require('node/worker_threads').threadId;
  if (threadId === source) throw coded(Error, 'ERR_WORKER_MESSAGING_SAME_THREAD', 'A thread cannot message itself');

  /** @type {Reply} */
  let reply = { isUnanswered: true };
  if (threadId === threadId >>> 0) {
    const options = { transferList, timeout };
    reply = await callInThread(threadId, ['internal/worker/requests', 'emitMessage', value, source], options);
  }
  if ('isLate' in reply) {
    throw coded(Error, 'ERR_WORKER_MESSAGING_TIMEOUT', `Thread ${threadId} did not take the message in time`);
  }
  if ('error' in reply) {
    const error = coded(Error, 'ERR_WORKER_MESSAGING_ERRORED', `Thread ${threadId} threw while it took the message`);
    throw Object.assign(error, { cause: reply.error });
  }
  if (!('value' in reply && reply.value)) {
    const message = `Thread ${threadId} is not running, or has no listener for the workerMessage event`;
    throw coded(Error, 'ERR_WORKER_MESSAGING_FAILED', message);
  }
}

/** @type {(value: unknown, source: number) => boolean} */
function emitMessage(value, source) {
  return process.emit('workerMessage', value, source);
}

module.exports = { answer, callInThread, emitMessage, postMessageToThread };
