// Carries out the options that change an isolate's globals. The others are read where they matter.

const { coded } = require('internal/errors/codes');
const { hasOption, optionValue } = require('internal/process/options');

/** @type {Record<string, (value: string) => void>} */
const ACTIONS = {
  '--disable-proto': disableProto,
  '--enable-source-maps': () => internalBinding('source_maps').setEnabled(true),
  '--expose-gc': () => exposeGc(globalThis),
  '--no-deprecation': () => (process.noDeprecation = true),
  '--no-warnings': () => (process.noProcessWarnings = true),
  '--pending-deprecation': () => (process.pendingDeprecation = true),
  '--stack-trace-limit': (limit) => Object.assign(Error, { stackTraceLimit: Number(limit) }),
  '--throw-deprecation': () => (process.throwDeprecation = true),
  '--title': (title) => (process.title = title),
  '--trace-deprecation': () => (process.traceDeprecation = true),
  '--trace-exit': traceExit,
  '--trace-warnings': () => (process.traceProcessWarnings = true),
};

function applyOptions() {
  for (const name of Object.keys(ACTIONS).filter(hasOption)) ACTIONS[name](optionValue(name) ?? '');
}

/** @param {object} global That of the isolate, or of a context. */
function exposeGc(global) {
  const enumerable = global === globalThis;
  Reflect.defineProperty(global, 'gc', { value: gc, writable: true, enumerable, configurable: true });
}

/** @param {{ execution?: string }} [options] */
function gc(options) {
  const collect = () => internalBinding('util').collectGarbage();
  return options?.execution === 'async' ? require('node/timers/promises').setImmediate().then(collect) : collect();
}

function traceExit() {
  const { reallyExit } = process;
  process.reallyExit = function trace(/** @type {number} */ code) {
    const call = { name: 'WARNING', message: `Exited the environment with code ${code}`, stack: '' };
    Error.captureStackTrace(call, trace);
    internalBinding('stdio').write(2, `(node:${process.pid}) ${call.stack}\n`);
    reallyExit(code);
  };
}

/** @param {string} mode */
function disableProto(mode) {
  Reflect.deleteProperty(Object.prototype, '__proto__');
  if (mode === 'delete') return;
  const refuse = () => {
    throw coded(Error, 'ERR_PROTO_ACCESS', 'The `Object.prototype.__proto__` accessor has been disabled');
  };
  // oxlint-disable-next-line no-extend-native
  Object.defineProperty(Object.prototype, '__proto__', { get: refuse, set: refuse, configurable: true });
}

module.exports = { applyOptions, exposeGc };
