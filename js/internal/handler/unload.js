// What an app does when its isolate is unloaded: after a deploy, an eviction, or when the server stops.

const { exit } = require('internal/process/exit');
const { setInterval, setTimeout } = require('internal/timers/index');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);

const SIGTERM = 15;
/** Milliseconds in which a client with an idle connection may send a last request. */
const LAST_CALL = 500;
/** Milliseconds for the requests on an app's own ports to finish, and then for the app to exit. */
const REQUEST_TIME = 30_000;
const EXIT_TIME = 5000;
const POLL_PERIOD = 20;

/** @type {Set<any>} The `net.Server`s that listen on a real socket. */
const servers = new Set();
/** @type {(() => void)[]} */
const callbacks = [];

internalBinding('handler').onUnload((isIdle) => void (isIdle ? windUp() : stopAccepting()));

/** The successor has the same ports. The servers stay open, since the app may want to close them itself. */
function stopAccepting() {
  for (const server of servers) {
    server._handle?.close();
    if (server.closeIdleConnections === undefined) continue;
    // The next response on each connection says that it is the last.
    server.maxRequestsPerSocket ||= 1;
    setTimeout(() => setInterval(() => server.closeIdleConnections(), POLL_PERIOD).unref(), LAST_CALL).unref();
  }
}

/** An app that listens for the signal exits as it would under Node: by itself, or when nothing is pending. */
async function windUp() {
  // The connections of other servers may last until the app closes them.
  await whenUnused((server) => server.closeIdleConnections !== undefined, REQUEST_TIME);
  setTimeout(exit, EXIT_TIME, 0).unref();
  app.alive.setActive(false);
  for (const callback of callbacks) callback();
  if (process.emit('SIGTERM', 'SIGTERM', SIGTERM) || callbacks.length > 0) return;
  await whenUnused(() => true, EXIT_TIME);
  exit(0);
}

/** @type {(counts: (server: any) => boolean, patience: number) => Promise<void>} Until those servers have no connection. */
async function whenUnused(counts, patience) {
  const isUsed = () => servers.values().some((server) => counts(server) && server._connections > 0);
  for (let waited = 0; waited < patience && isUsed(); waited += POLL_PERIOD) {
    await new Promise((resolve) => setTimeout(resolve, POLL_PERIOD));
  }
}

/** @param {any} server Its connections get to finish. */
function watchServer(server) {
  servers.add(server);
  server.once('close', () => servers.delete(server));
}

/** @param {() => void} callback */
function beforeUnload(callback) {
  callbacks.push(callback);
}

module.exports = { beforeUnload, watchServer };
