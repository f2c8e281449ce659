// Apps that export no `fetch`: they start a server, add a listener, or export something that Node would call.

const { coded } = require('internal/errors');
const current = require('internal/worker/current');
const { Response } = require('web/response');

const binding = internalBinding('handler');
const app = /** @type {App} */ (current.app);

const KINDS = `An entry must export default { fetch(request, env, ctx) {} }, or else do one of these:
- export a class that extends WorkerEntrypoint, as its default
- call addEventListener('fetch', listener)
- call listen() on a server from node:http, or export a (req, res) function
- call Deno.serve(handler)
A static site needs no entry: set \`assets\`, or \`main = "index.html"\``;

/**
 * @typedef {object} AppServer
 * @property {(request: any, env?: object, ctx?: object) => unknown} fetch
 * @property {number} [port] The one that it has asked for.
 * @property {boolean} [hasRealPort]
 */

/** @type {AppServer[]} Those that take requests, in the order in which they started. */
const servers = [];
/** @type {AppServer | undefined} */
let chosen;
let isExpected = false;
/** @type {PromiseWithResolvers<void> | undefined} For as long as the entry has run and no server has started. */
let waiting;
let entryPath = '';

const handler = {
  /** @type {AppServer['fetch']} */
  fetch: (request, env, ctx) => (chosen ? chosen.fetch(request, env, ctx) : new Response(null, { status: 503 })),
};

/** Notes that a server is about to start, so that it comes before whatever the entry exports. */
function expectServer() {
  isExpected = true;
}

/** @type {(server: AppServer) => () => void} Returns what takes the server out of service. */
function addServer(server) {
  isExpected = true;
  servers.push(server);
  choose();
  waiting?.resolve();
  return () => {
    if (servers.includes(server)) servers.splice(servers.indexOf(server), 1);
    choose();
  };
}

/** A server with a port of its own is often only for metrics, so it comes last. */
function choose() {
  const port = Number(process.env.PORT);
  chosen = servers.find((server) => server.port === port) ?? servers.find((server) => !server.hasRealPort) ?? servers[0];
}

/** @type {(server: AppServer, appHandler: object) => boolean} Whether the tenant's requests go to this server. */
function getsRequests(server, appHandler) {
  return appHandler === handler && server === chosen;
}

/** @type {(namespace: any, path: string) => Promise<object>} */
async function findHandler(namespace, path) {
  const exported = [namespace.default?.default, namespace.default, namespace.handler];
  const Entrypoint = exported.find((value) => typeof value === 'function' && typeof value.prototype?.fetch === 'function');
  if (Entrypoint !== undefined) {
    /** @type {AppServer['fetch']} */
    const fetch = (request, env, ctx) => new Entrypoint(ctx, env).fetch(request);
    // The other handlers stay visible, so that they are reported.
    return Object.create(Entrypoint.prototype, { fetch: { value: fetch } });
  }
  const listener = isExpected ? undefined : exported.find(isNodeListener);
  if (listener !== undefined) return require('internal/handler/node_servers').handlerFor(listener);
  if (chosen === undefined) {
    entryPath = path;
    binding.explainWaiting(`${path} has run, and has started no server. ${KINDS}`);
    waiting = Promise.withResolvers();
    app.alive.setActive(false);
    await waiting.promise;
    waiting = undefined;
  }
  return handler;
}

/** @param {any} value A function of one parameter has no way to answer, and a class cannot be called. */
function isNodeListener(value) {
  if (typeof value === 'function') return value.length !== 1 && !/^class\b/.test(Function.prototype.toString.call(value));
  return typeof value?.listen === 'function' && value.listenerCount?.('request') > 0;
}

/** Called while the app loads, when nothing is left that could run any more of its code. */
function onDrained() {
  app.alive.setActive(true);
  if (waiting !== undefined) waiting.reject(coded(TypeError, 'ERR_NO_HANDLER', `${entryPath} answers no requests. ${KINDS}`));
  else if (chosen !== undefined) app.stopAwaitingEntry?.();
  else binding.explainWaiting('its top-level await waits for something that cannot happen');
}

module.exports = { addServer, expectServer, findHandler, getsRequests, onDrained };
