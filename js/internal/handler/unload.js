// What an app does when its isolate is unloaded: after a deploy, an eviction, or when the server stops.
// The server ends the isolate a few seconds after its last request, whatever is left here.

const { exit } = require('internal/exit');
const { setInterval, setTimeout } = require('internal/timers');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);

const SIGTERM = 15;
/** Milliseconds in which a client with an idle connection may send a last request. */
const LAST_CALL = 500;
const POLL_PERIOD = 20;

/** @type {Set<any>} The `net.Server`s that listen on a real socket. */
const servers = new Set();
/** @type {(() => void)[]} */
const callbacks = [];

internalBinding('handler').onUnload((isIdle) => (isIdle ? windUp() : stopAccepting()));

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
function windUp() {
  app.alive.setActive(false);
  for (const callback of callbacks) callback();
  if (process.emit('SIGTERM', 'SIGTERM', SIGTERM) || callbacks.length > 0) return;
  setInterval(() => servers.values().every((server) => server._connections === 0) && exit(0), POLL_PERIOD).unref();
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
