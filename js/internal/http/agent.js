// `http.Agent`: sockets in use, idle sockets and waiting requests, each listed under the name of an origin.

const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { BUDGETED, fields, getContext, runInContext } = require('internal/loop/state');
const { inherit, isInstance } = require('internal/language/inherit');
const { isIP } = require('internal/net/ip');
const { Listeners } = require('internal/net/listeners');
const { validateNumber, validateString } = require('internal/errors/validators');
const EventEmitter = require('node/events');

/** The key, on a waiting request, of the options to connect with. */
const connectOptions = Symbol('connectOptions');
/** The key, on a waiting request, of the async context in which the request was made. */
const waitingContext = Symbol('waitingContext');
/** The key, on an idle socket, of the listeners that destroy the socket on any activity. */
const idleListeners = Symbol('idleListeners');

const budget = internalBinding('budget');

/** @type {Set<any>} The idle sockets of all agents. They are destroyed when a budget is short of sockets. */
const idleSockets = new Set();
budget.onSocketShortage(() => idleSockets.forEach((socket) => socket.destroy()));

/**
 * @this {any}
 * @param {Record<string, any>} [given]
 * @returns {any}
 */
function Agent(given) {
  if (!isInstance(this, Agent)) return Reflect.construct(Agent, [given]);
  EventEmitter.call(this);
  const options = Object.assign(Object.create(null), given, { noDelay: given?.noDelay ?? true, path: null });
  const { scheduling = 'lifo', maxTotalSockets = Infinity, agentKeepAliveTimeoutBuffer: margin } = options;
  if (scheduling !== 'lifo' && scheduling !== 'fifo') {
    throw invalidArgValue('scheduling', scheduling, "must be one of: 'fifo', 'lifo'");
  }
  validateNumber(maxTotalSockets, 'maxTotalSockets', 1);
  if (options.proxyEnv) throw unsupported('The option proxyEnv');
  Object.assign(this, {
    options,
    defaultPort: options.defaultPort || 80,
    protocol: options.protocol || 'http:',
    requests: Object.create(null),
    sockets: Object.create(null),
    freeSockets: Object.create(null),
    keepAlive: options.keepAlive || false,
    keepAliveMsecs: options.keepAliveMsecs || 1000,
    maxSockets: options.maxSockets || Agent.defaultMaxSockets,
    maxFreeSockets: options.maxFreeSockets || 256,
    scheduling,
    maxTotalSockets,
    totalSocketCount: 0,
    agentKeepAliveTimeoutBuffer: Number.isFinite(margin) && margin >= 0 ? margin : 1000,
  });
  this.on('free', onFree);
}
Agent.defaultMaxSockets = Infinity;

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  /** @type {(request: any, given: any, port?: number, localAddress?: string) => void} `given` may be just a host. */
  addRequest(request, given, port, localAddress) {
    const options = completeOptions(
      this,
      request,
      typeof given === 'string' ? { host: given, port, localAddress } : given,
    );
    const name = this.getName(options);
    const socket = takeIdle(this, name);
    if (socket !== undefined) {
      this.reuseSocket(socket, request);
      addToList(this.sockets, name, socket);
      assign(this, request, socket);
    } else if ((this.sockets[name]?.length ?? 0) < this.maxSockets && this.totalSocketCount < this.maxTotalSockets) {
      open(this, request, options);
    } else {
      request[connectOptions] = options;
      request[waitingContext] = getContext();
      addToList(this.requests, name, request);
      // Idle sockets to other origins count towards the total.
      if (this.totalSocketCount >= this.maxTotalSockets) Object.values(this.freeSockets)[0]?.[0].destroy();
    }
  },

  /** @type {(request: any, given: any, callback: Function) => void} */
  createSocket(request, given, callback) {
    const options = completeOptions(this, request, given);
    const name = this.getName(options);
    const extras = {
      encoding: null,
      timeout: request.timeout ?? options.timeout,
      keepAliveInitialDelay: this.keepAliveMsecs,
    };
    obtainSocket(
      (done) => this.createConnection(Object.assign(options, extras), done),
      (error, socket) => {
        if (error) return callback(error);
        addToList(this.sockets, name, socket);
        track(this, socket, options);
        return callback(null, socket);
      },
    );
  },

  /** @param {...unknown} args */
  createConnection(...args) {
    return require('node/net').createConnection(...args);
  },

  /** @param {Record<string, any>} [options] */
  getName({ host, port, localAddress, family, socketPath } = {}) {
    let name = `${host || 'localhost'}:${port || ''}:${localAddress || ''}`;
    if (family === 4 || family === 6) name += `:${family}`;
    return socketPath ? `${name}:${socketPath}` : name;
  },

  /** @type {(socket: any, options: any) => void} Forgets the socket, and gives its place to a waiting request. */
  removeSocket(socket, options) {
    const name = this.getName(options);
    removeFromList(this.sockets, name, socket);
    removeFromList(this.freeSockets, name, socket);
    const next = [name, ...Object.keys(this.requests)].find(
      (key) => this.requests[key] && (this.sockets[key]?.length ?? 0) < this.maxSockets,
    );
    if (next === undefined || this.totalSocketCount >= this.maxTotalSockets) return;
    const request = this.requests[next][0];
    removeFromList(this.requests, next, request);
    runInContext(request[waitingContext], () => open(this, request, request[connectOptions] ?? options));
  },

  /**
   * Prepares a socket to sit idle. Returns whether the socket is worth keeping.
   * @param {any} socket
   */
  keepSocketAlive(socket) {
    socket.setKeepAlive?.(true, this.keepAliveMsecs);
    socket.unref?.();
    const hint = /^timeout=(\d+)/.exec(socket._httpMessage?.res?.headers['keep-alive'] ?? '');
    // Give the socket up sooner than the server's timeout, so that no request is sent just as the server closes.
    const allowed = hint ? Number(hint[1]) * 1000 - this.agentKeepAliveTimeoutBuffer : Infinity;
    if (allowed <= 0) return false;
    socket.setTimeout?.(Math.min(this.options.timeout || 0, allowed));
    return true;
  },

  /** @type {(socket: any, request: any) => void} */
  reuseSocket(socket, request) {
    request.reusedSocket = true;
    socket.ref?.();
  },

  destroy() {
    for (const socket of [this.freeSockets, this.sockets].flatMap(Object.values).flat()) socket.destroy();
  },
};
inherit(Agent, EventEmitter, members);

/** @type {(this: any, socket: any, options: any) => void} */
function onFree(socket, options) {
  if (!socket.writable) return socket.destroy();
  const name = this.getName(options);
  const waiting = this.requests[name]?.[0];
  if (waiting !== undefined) {
    removeFromList(this.requests, name, waiting);
    return runInContext(waiting[waitingContext], () => assign(this, waiting, socket));
  }
  const isWanted =
    this.keepAlive &&
    socket._httpMessage?.shouldKeepAlive &&
    (this.freeSockets[name]?.length ?? 0) < this.maxFreeSockets;
  const blocksOthers = this.totalSocketCount >= this.maxTotalSockets && Object.keys(this.requests).length > 0;
  if (!isWanted || blocksOthers || budget.isShortOfSockets() || !this.keepSocketAlive(socket)) return socket.destroy();
  socket._httpMessage = null;
  removeFromList(this.sockets, name, socket);
  addToList(this.freeSockets, name, socket);
  if (fields[BUDGETED] > 0) idleSockets.add(socket);
  // Bytes that arrive on an idle socket answer no request, and must not be taken for the next response.
  const drop = () => socket.destroy();
  socket[idleListeners] = new Listeners(socket, { data: drop, end: drop, error: drop, timeout: drop });
}

/** @type {(agent: any, name: string) => any} */
function takeIdle(agent, name) {
  while (agent.freeSockets[name] !== undefined) {
    const socket = agent.freeSockets[name].at(agent.scheduling === 'fifo' ? 0 : -1);
    removeFromList(agent.freeSockets, name, socket);
    idleSockets.delete(socket);
    if (socket === undefined || socket.destroyed) continue;
    socket[idleListeners]?.remove();
    return socket;
  }
  return undefined;
}

/** @type {(agent: any, request: any, options: any) => void} */
function open(agent, request, options) {
  agent.createSocket(request, options, (/** @type {Error} */ error, /** @type {any} */ socket) => {
    if (error) request.onSocket(socket, error);
    else assign(agent, request, socket);
  });
}

/** @type {(agent: any, request: any, socket: any) => void} */
function assign(agent, request, socket) {
  const timeout = request.timeout ?? agent.options.timeout;
  if (timeout !== undefined) socket.setTimeout?.(timeout);
  request.onSocket(socket);
}

/** @type {(agent: any, socket: any, options: any) => void} */
function track(agent, socket, options) {
  agent.totalSocketCount++;
  const forget = () => {
    listeners.remove();
    idleSockets.delete(socket);
    agent.totalSocketCount--;
    agent.removeSocket(socket, options);
  };
  const listeners = new Listeners(socket, {
    free: () => agent.emit('free', socket, options),
    close: forget,
    agentRemove: forget,
  });
}

/** @type {(agent: any, request: any, given: any) => Record<string, any>} */
function completeOptions(agent, request, given) {
  const options = { ...given, ...agent.options, __proto__: null };
  if (options.socketPath) options.path = options.socketPath;
  if (options.servername == null) {
    const header = request.getHeader?.('host');
    if (header !== undefined) validateString(header, 'options.headers.host');
    const host = header ? /^\[(.*)\]|^[^:]*/.exec(header)?.findLast(Boolean) : options.host;
    options.servername = isIP(host) ? '' : host;
  }
  return options;
}

/** @type {(lists: Record<string, unknown[]>, name: string, item: unknown) => void} */
function addToList(lists, name, item) {
  lists[name] ??= [];
  lists[name].push(item);
}

/** @type {(lists: Record<string, unknown[]>, name: string, item: unknown) => void} */
function removeFromList(lists, name, item) {
  const index = lists[name]?.indexOf(item) ?? -1;
  if (index >= 0) lists[name].splice(index, 1);
  if (lists[name]?.length === 0) delete lists[name];
}

/**
 * Calls `callback` once with the result of a `createConnection`, which may return its socket, pass the socket to a
 * callback, do both, or fail.
 * @type {(
 *   connect: (done: (error: any, socket?: any) => void) => any,
 *   callback: (error: any, socket?: any) => void,
 * ) => void}
 */
function obtainSocket(connect, callback) {
  let called = false;
  /** @type {typeof callback} */
  const done = (error, socket) => {
    if (called) return;
    called = true;
    callback(error, socket);
  };
  const socket = connect(done);
  if (socket) done(null, socket);
}

const GLOBAL_OPTIONS = { keepAlive: true, scheduling: 'lifo', timeout: 5000 };

/** Programs may replace `http.globalAgent`. */
const globalAgents = { http: Reflect.construct(Agent, [GLOBAL_OPTIONS]) };

module.exports = { Agent: /** @type {any} */ (Agent), GLOBAL_OPTIONS, globalAgents, obtainSocket };
