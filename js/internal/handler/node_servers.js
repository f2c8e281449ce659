// An app's `node:http` servers. They get the tenant's requests, and open a real port only if the operator has granted
// it.

const { KeepAlive } = require('internal/loop/state');
const { askNodeServer } = require('internal/handler/node_request');
const { addServer, expectServer, getsRequests } = require('internal/handler/servers');
const { Server } = require('internal/http/server');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);

const LOOPBACK = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0', '[::]'];

/** @typedef {import('internal/handler/servers').AppServer & { server: any, denial?: Error }} Listening */

/** @type {Set<Listening>} */
const listening = new Set();
/** @type {WeakSet<object>} */
const adopted = new WeakSet();
/** The made-up port for the next server that asks for port 0. */
let nextFreePort = 49152;
/** @type {object | undefined} The object that answers the tenant's requests, once the app has loaded. */
let appHandler;
let isUsedThroughWorker = false;

/** Stands in for the listening socket of a server that is not permitted to open one. */
class NoListener {
  /** Never active: requests come only for as long as the tenant is loaded, so the listener need not keep it alive. */
  alive = new KeepAlive();

  /**
   * @param {Error} denial
   * @param {string} address An IP address, or the path of a Unix socket.
   * @param {number} [port]
   */
  constructor(denial, address, port) {
    this.denial = denial;
    this.address =
      port === undefined
        ? address
        : { address, family: address.includes(':') ? 'IPv6' : 'IPv4', port: port || nextFreePort++ };
  }

  close() {}
}

/**
 * Offers a server the tenant's requests, from when it listens until it closes.
 * @param {any} server A `node:http` server that is about to listen.
 */
function adopt(server) {
  expectServer();
  if (adopted.has(server)) return;
  adopted.add(server);
  server.prependListener('listening', () => {
    const { denial } = server._handle;
    /** @type {Listening} */
    const entry = {
      server,
      port: server.address().port,
      denial,
      hasRealPort: !denial,
      fetch: (request) => askNodeServer(server, request),
    };
    const remove = addServer(entry);
    listening.add(entry);
    server.once('close', () => {
      if (listening.delete(entry)) remove();
    });
    if (appHandler !== undefined) warnIfUnreachable(entry);
  });
}

app.onHandlerChosen = (handler) => {
  appHandler = handler;
  listening.forEach(warnIfUnreachable);
};

/** @param {Listening} entry */
function warnIfUnreachable(entry) {
  const isUsed = isUsedThroughWorker || getsRequests(entry, /** @type {object} */ (appHandler));
  // A server that gets requests is reported only if the operator has granted some port, and so expects one to open.
  if (entry.denial === undefined || (isUsed && !internalBinding('process').startup().mayListen)) return;
  const unused =
    ', and gets no requests. ' +
    "The tenant's go to its `fetch`, or to the server on the port in `env.PORT`, or to the first";
  app.warn(`an http server has opened no port${isUsed ? '' : unused}. ${entry.denial.message}`);
}

/** @param {any} listener A `(req, res)` function, or a server that does not listen. */
function handlerFor(listener) {
  const server = typeof listener === 'function' ? new Server(listener) : listener;
  return { fetch: (/** @type {unknown} */ request) => askNodeServer(server, request) };
}

/** @type {(port: number | undefined) => any} */
function serverAt(port) {
  return listening.values().find((entry) => entry.port === port)?.server;
}

/** Notes that a Worker's `fetch` passes requests on to a Node server, so that no server is reported as unreachable. */
function noteUsedThroughWorker() {
  isUsedThroughWorker = true;
}

// Frameworks fetch from their own server. Such a request must not reach another process that has the same port.
app.findOwnServer = ({ protocol, hostname, port }) => {
  if (protocol !== 'http:' || !LOOPBACK.includes(hostname)) return undefined;
  return listening.values().find((entry) => !entry.hasRealPort && entry.port === Number(port || 80));
};

module.exports = { NoListener, adopt, handlerFor, noteUsedThroughWorker, serverAt };
