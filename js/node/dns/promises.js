// node:dns/promises.

const { common, lookUp } = require('internal/dns/lookup');

/** @type {(hostname: string, options?: unknown) => Promise<unknown>} Bad arguments throw, as in Node. */
function lookup(hostname, options) {
  const { promise, resolve, reject } = Promise.withResolvers();
  lookUp(hostname, options, (/** @type {Error | null} */ error, /** @type {unknown} */ result) =>
    error ? reject(error) : resolve(result),
  );
  return promise;
}

module.exports = { ...common, lookup };
