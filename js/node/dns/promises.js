// node:dns/promises: the promise form of node:dns.

const { common, lookUp } = require('internal/dns/lookup');

/**
 * Bad arguments throw, as in Node.
 * @type {(hostname: string, options?: unknown) => Promise<unknown>}
 */
function lookup(hostname, options) {
  const { promise, resolve, reject } = Promise.withResolvers();
  lookUp(hostname, options, (/** @type {Error | null} */ error, /** @type {unknown} */ result) =>
    error ? reject(error) : resolve(result),
  );
  return promise;
}

module.exports = { ...common, lookup };
