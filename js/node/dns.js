// node:dns. Names are looked up by the system, and there is no DNS client.

const { HINTS, common, lookUp } = require('internal/dns/lookup');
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
Object.defineProperty(lookup, Symbol.for('nodejs.util.promisify.custom'), { value: promises.lookup });

module.exports = { ...common, ...HINTS, lookup, promises };
