// Logs the errors of a request handler, and explains why an app failed to load.

const { describeUncaught } = require('internal/errors/report');
const { currentExchange } = require('internal/handler/exchange');
const current = require('internal/worker/current');

const BUILD_FIRST = 'isoproc does not compile or bundle: build the project first, and name the output as `main`.';

/** The codes of the loader's errors for source that has to be compiled or bundled first. */
const NEEDS_BUILD_CODES = [
  'ERR_UNKNOWN_FILE_EXTENSION',
  'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX',
  'ERR_UNSUPPORTED_DIR_IMPORT',
  'ERR_UNSUPPORTED_ESM_URL_SCHEME',
  'ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING',
  'ERR_IMPORT_ATTRIBUTE_MISSING',
];

/** @type {(error: unknown, place?: Place) => string} */
function describe(error, place) {
  return describeUncaught(error, place).slice(0, 1 << 16);
}

/** @type {(error: unknown, place?: Place) => void} */
function log(error, place) {
  internalBinding('stdio').write(2, describe(error, place));
}

/**
 * Takes an exception that nothing caught, so that the exception does not end the tenant's isolate.
 * @type {(error: unknown, place?: Place, origin?: string) => void}
 */
function survive(error, place, origin) {
  const exchange = currentExchange();
  // A Node server has no promise for its response, so only `onFailure` can end its request.
  if (exchange?.onFailure !== undefined && !exchange.isAnswered && exchange.reason === undefined) {
    exchange.onFailure(error);
  } else if (current.app?.dispatchError?.(error, origin) !== false) {
    log(error, place);
  }
}

/** @type {(error: any, place?: Place) => string} */
function describeLoadFailure(error, place) {
  try {
    if (error?.code === 'ERR_NO_HANDLER') return error.message;
    return describe(error, place) + adviceFor(error);
  } catch {
    return describe(error, place);
  }
}

/** @param {any} error */
function adviceFor(error) {
  const message = `${error?.message}`;
  if (error instanceof ReferenceError && /^(?:document|window) is not defined$/.test(message)) {
    return '\nIf this is a script for browsers, set `main = "index.html"` to serve the folder as a static site.';
  }
  if (message.startsWith('Cannot find package')) {
    return '\nPackages, those under npm: and jsr: too, must be installed in node_modules, or be bundled.';
  }
  if (error instanceof ReferenceError && message === 'Deno is not defined') {
    return '\nTo get the global Deno, call Deno.serve at the top level, or have a deno.json and no package.json.';
  }
  const needsBuild = NEEDS_BUILD_CODES.includes(error?.code);
  const lacksExtension = error?.code === 'ERR_MODULE_NOT_FOUND' && !/\.[cm]?js$/.test(error.url ?? '.js');
  const isJsx =
    error instanceof SyntaxError &&
    /Unexpected token '[<@]'|Invalid or unexpected token/.test(message) &&
    /\n.*[<@].*\n *\^/.test(`${error.stack}`);
  return needsBuild || lacksExtension || isJsx ? `\n${BUILD_FIRST}` : '';
}

/**
 * Returns the name of the exceeded limit, if the error or its cause reports one.
 * @type {(error: any) => string | undefined}
 */
function limitOf(error) {
  try {
    const limit = [error, error?.cause].find((candidate) => candidate?.code === 'ERR_LIMIT_EXCEEDED')?.limit;
    return typeof limit === 'string' ? limit.slice(0, 32) : undefined;
  } catch {
    return undefined;
  }
}

module.exports = { describeLoadFailure, limitOf, log, survive };
