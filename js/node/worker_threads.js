// `node:worker_threads`. A worker is an isolate with no thread of its own. In the snapshot.
// `bootstrap/worker` fills in what differs in a worker.

const { isMarkedAsUntransferable, markAsUncloneable, markAsUntransferable } = require('internal/messaging/clone');
const { unsupported } = require('internal/errors/codes');
const { BroadcastChannel } = require('internal/messaging/broadcast');
const { MessageChannel, MessagePort, receiveMessageOnPort } = require('internal/messaging/port');
const current = require('internal/worker/current');
const { SHARE_ENV, Worker } = require('internal/worker/worker');

module.exports = {
  isMainThread: true,
  isInternalThread: false,
  parentPort: null,
  threadId: 0,
  threadName: '',
  workerData: null,
  BroadcastChannel,
  MessageChannel,
  MessagePort,
  SHARE_ENV,
  Worker,
  isMarkedAsUntransferable,
  markAsUncloneable,
  markAsUntransferable,
  receiveMessageOnPort,

  get resourceLimits() {
    return current.isMainThread ? {} : internalBinding('worker').limitsOf(undefined);
  },

  /** @param {unknown} key */
  getEnvironmentData(key) {
    return current.environmentData?.get(key);
  },

  /** @type {(key: unknown, value?: unknown) => void} */
  setEnvironmentData(key, value) {
    if (value === undefined) {
      current.environmentData?.delete(key);
    } else {
      current.environmentData ??= new Map();
      current.environmentData.set(key, value);
    }
  },

  moveMessagePortToContext() {
    throw unsupported('worker_threads.moveMessagePortToContext');
  },

  postMessageToThread() {
    throw unsupported('worker_threads.postMessageToThread');
  },
};
