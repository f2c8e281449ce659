// An app's `node:http` servers. They get the tenant's requests, and open a port only where that is granted.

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
/** Stands for the port that the kernel would have picked. */
let nextFreePort = 49152;
/** @type {object | undefined} What answers the tenant's requests, once that is known. */
let appHandler;
let isUsedThroughWorker = false;

/** Stands in for the listening socket of a server that may not have one. */
class NoListener {
  /** It is never active, since requests come only for as long as the tenant is loaded. */
  alive = new KeepAlive();

  /** @param {Error} denial @param {string} address An IP address, or the path of a Unix socket. @param {number} [port] */
  constructor(denial, address, port) {
    this.denial = denial;
    this.address =
      port === undefined
        ? address
        : { address, family: address.includes(':') ? 'IPv6' : 'IPv4', port: port || nextFreePort++ };
  }

  close() {}
}

/** @param {any} server It is about to listen. */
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
    server.once('close', () => listening.delete(entry) && remove());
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
  // An operator who has granted some port expects one to open.
  if (entry.denial === undefined || (isUsed && !internalBinding('process').startup().mayListen)) return;
  const unused =
    ", and gets no requests. The tenant's go to its `fetch`, or to the server on the port in `env.PORT`, or to the first";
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

/** A Worker's `fetch` passes its requests on to a server, so that is not unreachable. */
function noteUsedThroughWorker() {
  isUsedThroughWorker = true;
}

// Frameworks fetch from their own server, which must not reach whatever else has that port on this machine.
app.findOwnServer = ({ protocol, hostname, port }) => {
  if (protocol !== 'http:' || !LOOPBACK.includes(hostname)) return undefined;
  return listening.values().find((entry) => !entry.hasRealPort && entry.port === Number(port || 80));
};

module.exports = { NoListener, adopt, handlerFor, noteUsedThroughWorker, serverAt };
