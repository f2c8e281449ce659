// node:util. Nearly every package loads it for one small function, so each part waits for its first call.

const { invalidArgType } = require('internal/errors/codes');
const { defineLazily } = require('internal/language/lazy');
const { refuse } = require('internal/errors/unsupported');
const { callbackify, debuglog, deprecate, inherits, promisify } = require('internal/util/functions');
const { validateAbortSignal } = require('internal/errors/validators');

/** @type {Record<string, any>} */
const util = {
  aborted,
  callbackify,
  debug: debuglog,
  debuglog,
  deprecate,
  format,
  inherits,
  promisify,
  toUSVString: (/** @type {unknown} */ value) => `${value}`.toWellFormed(),
  markPromiseAsHandled,
  isArray: deprecate(
    Array.isArray,
    'The `util.isArray` API is deprecated. Please use `Array.isArray()` instead.',
    'DEP0044',
  ),
  _extend: deprecate(extend, 'The `util._extend` API is deprecated. Please use Object.assign() instead.', 'DEP0060'),
};

/**
 * Exports that load their module when called. They are functions and not getters, because `import` calls every getter.
 */
const forwarded = {
  'internal/process/dotenv': ['parseEnv'],
  'internal/inspect/index': ['formatWithOptions', 'inspect', 'stripVTControlCharacters'],
  'internal/util/call_sites': ['getCallSites'],
  'internal/util/compare': ['isDeepStrictEqual'],
  'internal/util/diff': ['diff'],
  'internal/util/parse_args': ['parseArgs'],
  'internal/util/style_text': ['styleText'],
  'internal/util/system_errors': [
    '_errnoException',
    '_exceptionWithHostPort',
    'convertProcessSignalToExitCode',
    'getSystemErrorMap',
    'getSystemErrorMessage',
    'getSystemErrorName',
  ],
};
for (const [id, names] of Object.entries(forwarded)) {
  for (const name of names) {
    Object.assign(util, { [name]: (/** @type {unknown[]} */ ...args) => require(id)[name](...args) });
  }
}

util.inspect.custom = Symbol.for('nodejs.util.inspect.custom');
for (const name of ['colors', 'defaultOptions', 'styles']) {
  Object.defineProperty(util.inspect, name, {
    get: () => require('internal/inspect/index').inspect[name],
    set: (value) => {
      require('internal/inspect/index').inspect[name] = value;
    },
    enumerable: name !== 'defaultOptions',
    configurable: true,
  });
}

defineLazily(
  util,
  {
    'internal/util/mime': ['MIMEParams', 'MIMEType'],
    'internal/util/types': ['types'],
    'web/encoding': ['TextDecoder', 'TextEncoder'],
  },
  true,
);
refuse(util, 'util', [
  'debounce',
  'setTraceSigInt',
  'throttle',
  'transferableAbortController',
  'transferableAbortSignal',
]);

/** @param {unknown[]} values */
function format(...values) {
  return (
    require('internal/inspect/plain').formatPlain(values, false) ?? require('internal/inspect/index').format(...values)
  );
}

/**
 * Stays pending if `resource` is collected first.
 * @type {(signal: any, resource: unknown) => Promise<unknown>}
 */
async function aborted(signal, resource) {
  validateAbortSignal(signal ?? null, 'signal');
  if (Object(resource) !== resource) throw invalidArgType('resource', 'of type object', resource);
  if (signal.aborted) return undefined;
  const { promise, resolve } = Promise.withResolvers();
  abandoned ??= new FinalizationRegistry((listener) => listener[Symbol.dispose]());
  const listener = require('internal/events/abort').addAbortListener(signal, resolve);
  abandoned.register(/** @type {object} */ (resource), listener);
  return promise;
}

/**
 * Removes the listener of `aborted` when its resource is collected.
 * @type {FinalizationRegistry<Disposable> | undefined}
 */
let abandoned;

/** @param {unknown} promise */
function markPromiseAsHandled(promise) {
  if (!internalBinding('types').isPromise(promise)) throw invalidArgType('promise', 'an instance of Promise', promise);
  require('internal/language/intrinsics').promiseThen(promise, undefined, () => {});
}

/** @type {(target: object, source: unknown) => object} */
function extend(target, source) {
  return typeof source === 'object' ? Object.assign(target, source) : target;
}

module.exports = util;
