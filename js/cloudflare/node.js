// `cloudflare:node`: turns a `node:http` server into a Worker's `fetch` handler.

const { coded, unsupported } = require('internal/errors/codes');
const current = require('internal/worker/current');

/**
 * `target` is a port, or an object with one.
 * @type {(target: any, request: unknown) => Promise<object>}
 */
async function handleAsNodeRequest(target, request) {
  const port = typeof target === 'number' ? target : target?.port;
  const server = nodeServers().serverAt(port);
  if (server === undefined) throw coded(Error, 'ERR_INVALID_ARG_VALUE', `No http server listens on port ${port}`);
  return nodeServers().handlerFor(server).fetch(request);
}

/** @param {any} target A server, a port, or an object with one. */
function httpServerHandler(target) {
  nodeServers().noteUsedThroughWorker();
  if (typeof target?.listen === 'function') return nodeServers().handlerFor(target);
  return { fetch: (/** @type {unknown} */ request) => handleAsNodeRequest(target, request) };
}

function nodeServers() {
  if (current.app === undefined) throw unsupported("cloudflare:node outside a tenant's main isolate");
  return require('internal/handler/node_servers');
}

module.exports = { handleAsNodeRequest, httpServerHandler };
