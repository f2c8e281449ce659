// The failure paths of emitters: unhandled errors, rejections and leak warnings. They are here to keep the snapshot
// small.

const { coded } = require('internal/errors/codes');
const { capturesRejections } = require('internal/events/emitter');

const captureRejectionSymbol = Symbol.for('nodejs.rejection');

/**
 * Returns the error to throw for an 'error' event that has no listener.
 * @param {unknown} reason
 */
function unhandledError(reason) {
  if (reason instanceof Error) return reason;
  let shown;
  try {
    shown = require('internal/inspect/index').inspect(reason);
  } catch {
    shown = reason;
  }
  return Object.assign(coded(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${shown})`), { context: reason });
}

/**
 * Routes the rejection of a listener's promise to the emitter.
 * @type {(emitter: any, result: any, type: string | symbol, args: unknown[]) => void}
 */
function captureRejection(emitter, result, type, args) {
  /** @param {unknown} error */
  const deliver = (error) => {
    if (typeof emitter[captureRejectionSymbol] === 'function') {
      emitter[captureRejectionSymbol](error, type, ...args);
      return;
    }
    // Turn capturing off during the emit, or an 'error' listener that rejects would be called forever.
    emitter[capturesRejections] = false;
    try {
      emitter.emit('error', error);
    } finally {
      emitter[capturesRejections] = true;
    }
  };
  try {
    const then = result?.then;
    if (typeof then !== 'function') return;
    // `deliver` runs in a tick of its own, where a throw is an uncaught exception and not another rejection.
    then.call(result, undefined, (/** @type {unknown} */ error) =>
      require('internal/loop/ticks').nextTick(deliver, error),
    );
  } catch (error) {
    emitter.emit('error', error);
  }
}

/**
 * @type {(
 *   kind: 'EventEmitter' | 'EventTarget',
 *   source: object,
 *   type: string | symbol,
 *   count: number,
 *   limit: number,
 * ) => void}
 */
function warnOfLeak(kind, source, type, count, limit) {
  const role = kind === 'EventEmitter' ? 'emitter' : 'target';
  const remedy = kind === 'EventEmitter' ? 'emitter' : 'events';
  const shown = require('internal/inspect/index').inspect(source, { depth: -1 });
  const warning = new Error(
    `Possible ${kind} memory leak detected. ${count} ${String(type)} listeners added to ${shown}. ` +
      `MaxListeners is ${limit}. Use ${remedy}.setMaxListeners() to increase limit`,
  );
  Object.assign(warning, { name: 'MaxListenersExceededWarning', [role]: source, type, count });
  require('internal/errors/warnings').emitWarning(warning);
}

module.exports = { captureRejection, unhandledError, warnOfLeak };
