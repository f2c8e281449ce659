// `node:cluster` in a worker process, whose servers listen through the primary.

const { Worker, listenTo, role, tell } = require('internal/cluster/worker');
const { KeepAlive } = require('internal/loop/state');
const { nextTick } = require('internal/loop/ticks');
const { admit, delegate, open } = require('internal/net/server');
const EventEmitter = require('node/events');

/**
 * @typedef {object} Share One server's use of a socket of the primary's.
 * @property {any} server
 * @property {string} key The same in each worker that is to share the socket.
 * @property {Record<string, any>} options
 * @property {() => boolean} isWanted False if the server has been closed, or told to listen elsewhere.
 */

/** @type {Map<number, Share>} */
const shares = new Map();
let lastId = 0;

const worker = new Worker({ id: Number(process.env.NODE_UNIQUE_ID), process, state: 'online' });
const cluster = Object.assign(Reflect.construct(EventEmitter, []), {
  Worker,
  isMaster: false,
  isPrimary: false,
  isWorker: true,
  worker,
});

function joinCluster() {
  delete process.env.NODE_UNIQUE_ID;
  role.isMember = true;
  delegate.listen = requestShare;
  process.once('disconnect', () => {
    worker.emit('disconnect');
    // The primary has gone without warning.
    if (!worker.exitedAfterDisconnect) process.exit(0);
  });
  listenTo(process, { opened: onOpened, failed: onFailed, connection: onConnection, disconnect: leave });
  tell(process, { act: 'online' });
}

/** @type {(server: any, options: Record<string, any>, isWanted: () => boolean) => void} */
function requestShare(server, options, isWanted) {
  if (options.path !== undefined && options.path[0] !== '\0') options.path = require('node/path').resolve(options.path);
  // Each worker's first server on an address shares one socket, its second another, and so on. That matters for port 0.
  const taken = new Set(shares.values().map((share) => share.key));
  let index = 0;
  const keyOf = () => JSON.stringify([options.host, options.port, options.path, index]);
  while (taken.has(keyOf())) index++;
  shares.set(++lastId, { server, key: keyOf(), options, isWanted });
  tell(process, { act: 'open', id: lastId, key: keyOf(), options });
}

/** @type {(message: { id: number, address: any }, handle?: { native: NativeSocket, close(): void }) => void} */
function onOpened({ id, address }, handle) {
  const { server, key, options, isWanted } = /** @type {Share} */ (shares.get(id));
  const release = () => shares.delete(id) && tell(process, { act: 'close', key });
  if (!isWanted()) {
    handle?.close();
    release();
    return;
  }
  server.once('listening', () => {
    const addressType = options.path === undefined ? (options.host && address.family === 'IPv6' ? 6 : 4) : -1;
    const place = options.path ?? (options.host ? address.address : null);
    worker.state = 'listening';
    tell(process, { act: 'listening', address: { addressType, address: place, port: address.port ?? -1 } });
  });
  if (handle === undefined) acceptFromPrimary(server, address);
  else open(server, () => handle.native, address);
  const listener = server._handle;
  const close = listener.close.bind(listener);
  listener.close = () => {
    close();
    release();
  };
}

/** @type {(server: any, address: unknown) => void} */
function acceptFromPrimary(server, address) {
  // The channel keeps the process alive, so `alive` is never active.
  const listener = { address, alive: new KeepAlive(), close() {} };
  server._handle = listener;
  nextTick(() => server._handle === listener && server.emit('listening'));
}

/** @param {{ id: number, error: { message: string } }} message */
function onFailed({ id, error: { message, ...details } }) {
  const share = shares.get(id);
  shares.delete(id);
  if (share?.isWanted()) share.server.emit('error', Object.assign(new Error(message), details));
}

/** @type {(message: { id: number, key: string }, handle: { native: NativeSocket, close(): void }) => void} */
function onConnection({ id, key }, handle) {
  const server = shares.get(id)?.server;
  const isFull = server?.maxConnections != null && server._connections >= server.maxConnections;
  const isTaken = server !== undefined && (!isFull || Boolean(server.dropMaxConnection));
  tell(process, { act: 'answer', key, isTaken });
  if (isTaken) admit(server, handle.native);
  else handle.close();
}

/** Closes the servers, waits for their connections to end, and then closes the channel. */
function leave() {
  if (worker.state === 'disconnecting' || worker.state === 'destroying') return;
  worker.state = 'disconnecting';
  worker.exitedAfterDisconnect = true;
  tell(process, { act: 'leaving' });
  const closing = [...shares.values()].map(({ server }) => new Promise((resolve) => server.close(resolve)));
  Promise.all(closing).then(() => process.connected && process.disconnect());
}

Worker.prototype.disconnect = function () {
  leave();
  return this;
};

Worker.prototype.destroy = function () {
  if (this.state === 'destroying') return;
  this.state = 'destroying';
  this.exitedAfterDisconnect = true;
  if (!process.connected) process.exit(0);
  tell(process, { act: 'leaving' });
  process.once('disconnect', () => process.exit(0));
  process.disconnect();
};

module.exports = { cluster, joinCluster };
