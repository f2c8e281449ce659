// `node:worker_threads`. A worker is an isolate with no thread of its own. In the snapshot.
// `bootstrap/worker` fills in what differs in a worker.

const { isMarkedAsUntransferable, markAsUncloneable, markAsUntransferable } = require('internal/messaging/clone');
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

  /** Importing this module reads every export, so these stand-ins put off loading the module that has the locks. */
  locks: {
    /** @param {[name: string, options: unknown, callback?: unknown]} args */
    request: (...args) => require('internal/worker/locks').locks.request(...args),
    query: () => require('internal/worker/locks').locks.query(),
  },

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

  /** @type {(port: unknown, context: unknown) => object} */
  moveMessagePortToContext: (port, context) => require('internal/messaging/moved_port').movePort(port, context),

  /** @param {[threadId: number, value: unknown, transferList?: unknown, timeout?: number]} args */
  postMessageToThread: (...args) => require('internal/worker/requests').postMessageToThread(...args),
};
