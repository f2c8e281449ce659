// What an app does when its isolate is unloaded: after a deploy, an eviction, or when the server stops.

const { exit } = require('internal/process/exit');
const { setInterval, setTimeout } = require('internal/timers/index');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);

const SIGTERM = 15;
/** How long a client with an idle connection may still send a last request, in milliseconds. */
const IDLE_GRACE = 500;
/** How long requests on an app's own ports get to finish, in milliseconds. */
const REQUEST_TIME = 30_000;
/** How long the app then gets to exit, in milliseconds. */
const EXIT_TIME = 5000;
const POLL_PERIOD = 20;

/** @type {Set<any>} The `net.Server`s that listen on a real socket. */
const servers = new Set();
/** @type {(() => void)[]} */
const callbacks = [];

internalBinding('handler').onUnload((isIdle) => void (isIdle ? shutDown() : stopAccepting()));

/**
 * Stops accepting connections, since the isolate that replaces this one has the same ports. The `net.Server` objects
 * stay open, because the app may want to close them itself.
 */
function stopAccepting() {
  for (const server of servers) {
    server._handle?.close();
    if (server.closeIdleConnections === undefined) continue;
    // With this limit, the next response on each connection says that the connection closes.
    server.maxRequestsPerSocket ||= 1;
    setTimeout(() => setInterval(() => server.closeIdleConnections(), POLL_PERIOD).unref(), IDLE_GRACE).unref();
  }
}

/** Ends the isolate. An app that listens for SIGTERM exits as under Node: by itself, or when nothing is pending. */
async function shutDown() {
  // Wait only for HTTP servers. The connections of other servers may last until the app closes them.
  await whenUnused((server) => server.closeIdleConnections !== undefined, REQUEST_TIME);
  setTimeout(exit, EXIT_TIME, 0).unref();
  app.alive.setActive(false);
  for (const callback of callbacks) callback();
  if (process.emit('SIGTERM', 'SIGTERM', SIGTERM) || callbacks.length > 0) return;
  await whenUnused(() => true, EXIT_TIME);
  exit(0);
}

/**
 * Resolves when no server that passes `counts` has a connection, or after `timeout` milliseconds.
 * @type {(counts: (server: any) => boolean, timeout: number) => Promise<void>}
 */
async function whenUnused(counts, timeout) {
  const isUsed = () => servers.values().some((server) => counts(server) && server._connections > 0);
  for (let waited = 0; waited < timeout && isUsed(); waited += POLL_PERIOD) {
    await new Promise((resolve) => setTimeout(resolve, POLL_PERIOD));
  }
}

/** @param {any} server A listening server, whose connections get time to finish when the isolate is unloaded. */
function watchServer(server) {
  servers.add(server);
  server.once('close', () => servers.delete(server));
}

/** @param {() => void} callback */
function beforeUnload(callback) {
  callbacks.push(callback);
}

module.exports = { beforeUnload, watchServer };
