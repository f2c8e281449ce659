// node:dns/promises: the promise form of node:dns.

const { common, emptyHostname, lookUp, lookUpService } = require('internal/dns/lookup');
const { promiseExports } = require('internal/dns/resolver');
const { coded } = require('internal/errors/codes');

/**
 * As in Node, bad arguments throw, except for an empty name.
 * @type {(hostname: string, options?: unknown) => Promise<unknown>}
 */
function lookup(hostname, options) {
  if (!hostname) return Promise.reject(emptyHostname(hostname));
  const { promise, resolve, reject } = Promise.withResolvers();
  lookUp(hostname, options, (/** @type {Error | null} */ error, /** @type {unknown} */ result) =>
    error ? reject(error) : resolve(result),
  );
  return promise;
}

/** @param {...unknown} args `address, port` */
function lookupService(...args) {
  if (args.length !== 2) {
    throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "address" and "port" arguments must be specified');
  }
  const { promise, resolve, reject } = Promise.withResolvers();
  lookUpService(args[0], args[1], (error, names) =>
    error ? reject(error) : resolve({ hostname: names[0], service: names[1] }),
  );
  return promise;
}

module.exports = { ...common, ...promiseExports, lookup, lookupService };
