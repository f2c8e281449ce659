// Finds the handler of an app that exports no `fetch`. Such an app starts a server, adds a listener, or exports a
// function that Node would call.

const { coded } = require('internal/errors/codes');
const { setTimeout } = require('internal/timers/index');
const current = require('internal/worker/current');
const { Response } = require('web/response');

const binding = internalBinding('handler');
const app = /** @type {App} */ (current.app);

/** How long to wait for an entry to call `listen` before its exported function is used, in milliseconds. */
const LISTEN_TIMEOUT = 2000;

const ENTRY_HELP = `An entry must export default { fetch(request, env, ctx) {} }, or else do one of these:
- export a class that extends WorkerEntrypoint, as its default
- call addEventListener('fetch', listener)
- call listen() on a server from node:http, or export a (req, res) function
- call Deno.serve(handler)
- export default { scheduled(controller, env, ctx) {} }, if it only runs on a schedule
A static site needs no entry: set \`assets\`, or \`main = "index.html"\``;

/**
 * @typedef {object} AppServer
 * @property {(request: any, env?: object, ctx?: object) => unknown} fetch
 * @property {number} [port] The port that the server has asked for.
 * @property {boolean} [hasRealPort]
 */

/** @type {AppServer[]} The servers that can take requests, in the order in which they started. */
const servers = [];
/** @type {AppServer | undefined} */
let chosen;
/** @type {AppServer | undefined} Gets the requests while no server listens: an exported `(req, res)` function, or `ONLY_SCHEDULED`. */
let fallback;
let isExpected = false;
/** @type {PromiseWithResolvers<void> | undefined} Set while the entry has run and no server has started yet. */
let waiting;
let entryPath = '';

/** @type {AppServer} Answers for an app that has closed its server. */
const NO_SERVER = { fetch: () => new Response(null, { status: 503 }) };

/** @type {AppServer} */
const NO_FETCH = { fetch: () => new Response('Not Found\n', { status: 404 }) };

/** @type {AppServer} Answers for an app that has a `scheduled` handler, and none for requests. It fails, as on Workers. */
const ONLY_SCHEDULED = {
  fetch() {
    throw coded(TypeError, 'ERR_NO_HANDLER', 'The app answers no requests, since it has no fetch handler');
  },
};

const handler = {
  /** @type {AppServer['fetch']} */
  fetch: (request, env, ctx) => (chosen ?? fallback ?? NO_SERVER).fetch(request, env, ctx),
};

/** Notes that a server is about to start, so that the server is preferred to a function that the entry exports. */
function expectServer() {
  isExpected = true;
}

/**
 * Adds a server that can take requests. Returns the function that removes it.
 * @type {(server: AppServer) => () => void}
 */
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

/** Chooses the server that gets the requests. One with a real port is often only for metrics, so it comes last. */
function choose() {
  const port = Number(process.env.PORT);
  chosen =
    servers.find((server) => server.port === port) ?? servers.find((server) => !server.hasRealPort) ?? servers[0];
}

/**
 * Whether the tenant's requests go to this server.
 * @type {(server: AppServer, appHandler: object) => boolean}
 */
function getsRequests(server, appHandler) {
  return appHandler === handler && server === chosen;
}

/** Notes that the app listens for `scheduled` events, and so can load without a server. */
function noteScheduledListener() {
  app.listensForScheduled = true;
  if (!isExpected) waiting?.resolve();
  if (waiting !== undefined) fallback ??= ONLY_SCHEDULED;
}

/**
 * `scheduled` is the export that has a `scheduled` handler, if any does.
 * @type {(namespace: any, path: string, scheduled: object | undefined) => Promise<object>}
 */
async function findHandler(namespace, path, scheduled) {
  const exported = [namespace.default?.default, namespace.default, namespace.handler];
  const Entrypoint = exported.find(isEntrypoint);
  if (Entrypoint !== undefined) {
    /** @type {AppServer['fetch']} */
    const fetch = (request, env, ctx) => {
      const instance = new Entrypoint(ctx, env);
      if (instance.fetch !== undefined) return instance.fetch(request);
      return (scheduled === undefined ? NO_FETCH : ONLY_SCHEDULED).fetch(request);
    };
    // Inheriting from the class keeps its other handlers visible, so that `bootstrap/handler` warns about them.
    return Object.create(Entrypoint.prototype, { fetch: { value: fetch } });
  }
  const listener = isExpected ? undefined : exported.find(isNodeListener);
  if (listener !== undefined) fallback = require('internal/handler/node_servers').handlerFor(listener);
  else if (!isExpected && (scheduled !== undefined || app.listensForScheduled)) fallback = ONLY_SCHEDULED;
  if (fallback !== undefined) {
    // An entry that exports its app may still be about to listen, once it has connected to its database.
    const modules = internalBinding('modules');
    if (!modules.text(modules.fileURL(path))?.includes('.listen(')) return handler;
    setTimeout(() => waiting?.resolve(), LISTEN_TIMEOUT).unref();
  }
  // An app that only other tenants call has no `fetch`.
  if (!isExpected && fallback === undefined && Object.values(namespace).some(isServiceClass)) return NO_FETCH;
  if (chosen === undefined) {
    entryPath = path;
    binding.explainWaiting(`${path} has run, and has started no server. ${ENTRY_HELP}`);
    waiting = Promise.withResolvers();
    app.alive.setActive(false);
    await waiting.promise;
    waiting = undefined;
  }
  return handler;
}

/** @param {any} value */
function isEntrypoint(value) {
  return (typeof value === 'function' && typeof value.prototype?.fetch === 'function') || isServiceClass(value);
}

/** @param {any} value */
function isServiceClass(value) {
  return typeof value === 'function' && value.prototype instanceof require('cloudflare/workers').WorkerEntrypoint;
}

/**
 * Whether a value is a Node server or a `(req, res)` function. A wrapper function counts too: it takes its arguments by
 * `...` or `arguments`.
 * @param {any} value
 */
function isNodeListener(value) {
  if (typeof value !== 'function') return typeof value?.listen === 'function' && value.listenerCount?.('request') > 0;
  const source = Function.prototype.toString.call(value);
  return !/^class\b/.test(source) && (value.length >= 2 || /^[^)]*\.\.\.|\barguments\b/.test(source));
}

/** Called while the app loads, when nothing is left that could run any more of its code. */
function onDrained() {
  app.alive.setActive(true);
  if (waiting !== undefined && fallback !== undefined) waiting.resolve();
  else if (waiting !== undefined) {
    waiting.reject(coded(TypeError, 'ERR_NO_HANDLER', `${entryPath} answers no requests. ${ENTRY_HELP}`));
  } else if (chosen !== undefined) app.stopAwaitingEntry?.();
  else binding.explainWaiting('its top-level await waits for something that cannot happen');
}

module.exports = { addServer, expectServer, findHandler, getsRequests, noteScheduledListener, onDrained };
