// node:dns. `lookup` asks the system, and `resolve` asks name servers.

const { HINTS, common, lookUp, lookUpService } = require('internal/dns/lookup');
const { callbackExports } = require('internal/dns/resolver');
const { coded } = require('internal/errors/codes');
const { validateFunction } = require('internal/errors/validators');
const promises = require('node/dns/promises');

/** @type {(hostname: string, options: any, callback?: any) => void} */
function lookup(hostname, options, callback) {
  if (typeof options === 'function') {
    callback = options;
    options = undefined;
  }
  validateFunction(callback, 'callback');
  lookUp(hostname, options, (/** @type {Error | null} */ error, /** @type {any} */ result) => {
    if (error) callback(error);
    else if (Array.isArray(result)) callback(null, result);
    else callback(null, result.address, result.family);
  });
}

/** @param {...any} args `address, port, callback` */
function lookupService(...args) {
  const [address, port, callback] = args;
  if (args.length !== 3) {
    throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "address", "port", and "callback" arguments must be specified');
  }
  validateFunction(callback, 'callback');
  lookUpService(address, port, (error, names) => (error ? callback(error) : callback(null, ...names)));
}

const PROMISIFIED = Symbol.for('nodejs.util.promisify.custom');
Object.defineProperty(lookup, PROMISIFIED, { value: promises.lookup });
Object.defineProperty(lookupService, PROMISIFIED, { value: promises.lookupService });

module.exports = { ...common, ...HINTS, ...callbackExports, lookup, lookupService, promises };
