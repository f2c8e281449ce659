// Runs a chain of `resolve` or `load` hooks, and checks what each hook returns. The last hook registered runs first.

const { coded, invalidArgType } = require('internal/errors/codes');
const { isAnyArrayBuffer } = require('internal/language/types');
const { URL } = require('web/url');

/** @typedef {(subject: string, context: any, next?: any) => any} Hook */
/** @typedef {'resolve' | 'load'} HookName */

/**
 * @param {HookName} name
 * @param {readonly Hook[]} hooks In the order of registration.
 * @param {Hook} last What the first hook registered calls as the next.
 * @param {boolean} isAsync Whether hooks may return promises. Then the result is one.
 * @returns {Hook}
 */
function chainOf(name, hooks, last, isAsync) {
  return (firstSubject, context) => {
    let hasReachedLast = false;
    let hasShortCircuited = false;

    /** @param {any} result */
    function check(result) {
      CHECKS[name](result, isAsync);
      hasShortCircuited ||= result.shortCircuit === true;
      if (hasReachedLast || hasShortCircuited) return result;
      const message = `A "${name}" hook neither called the next hook nor returned "shortCircuit: true"`;
      throw isAsync
        ? coded(Error, 'ERR_LOADER_CHAIN_INCOMPLETE', message)
        : coded(TypeError, 'ERR_INVALID_RETURN_PROPERTY_VALUE', message);
    }

    /** @type {(index: number, subject: unknown, changes: unknown) => any} */
    function call(index, subject, changes) {
      if (typeof subject !== 'string') {
        throw invalidArgType(name === 'load' ? 'url' : 'specifier', 'of type string', subject);
      }
      // All hooks share one context, so a hook may pass on only what it changes.
      Object.assign(context, changes);
      hasReachedLast ||= index < 0;
      return index < 0 ? last(subject, context) : hooks[index](subject, context, stepAt(index - 1));
    }

    /** @type {(index: number) => Hook} */
    function stepAt(index) {
      if (isAsync) return async (subject, changes) => check(await call(index, subject, changes));
      return (subject, changes) => check(call(index, subject, changes));
    }

    return stepAt(hooks.length - 1)(firstSubject, undefined);
  };
}

/** @type {Record<HookName, (result: any, isAsync: boolean) => void>} */
const CHECKS = {
  resolve(result, isAsync) {
    checkResult('resolve', result);
    const { url, importAttributes } = result;
    if (typeof url !== 'string' || (isAsync && !URL.canParse(url))) throw badProperty('resolve', 'url', 'a URL string');
    if (importAttributes != null && typeof importAttributes !== 'object') {
      throw badProperty('resolve', 'importAttributes', 'an object');
    }
  },
  load(result) {
    checkResult('load', result);
    const { source } = result;
    if (source != null && typeof source !== 'string' && !ArrayBuffer.isView(source) && !isAnyArrayBuffer(source)) {
      throw badSource();
    }
  },
};

/** @type {(name: HookName, result: any) => void} */
function checkResult(name, result) {
  if (typeof result !== 'object' || result === null) {
    throw coded(TypeError, 'ERR_INVALID_RETURN_VALUE', `Expected an object to be returned from a "${name}" hook`);
  }
  if (result.format != null && typeof result.format !== 'string') throw badProperty(name, 'format', 'a string');
}

/** @type {(name: HookName, property: string, expected: string) => Error} */
function badProperty(name, property, expected) {
  const message = `Expected ${expected} to be returned for the "${property}" from a "${name}" hook`;
  return coded(TypeError, 'ERR_INVALID_RETURN_PROPERTY_VALUE', message);
}

function badSource() {
  return badProperty('load', 'source', 'a string, an ArrayBuffer, or a TypedArray');
}

module.exports = { badSource, chainOf };
