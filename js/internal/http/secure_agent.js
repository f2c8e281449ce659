// `https.Agent`: an `http.Agent` whose sockets are TLS, and which remembers their sessions.

const { asBuffer } = require('internal/buffer/index');
const { Agent: HttpAgent } = require('internal/http/agent');
const { inherit, isInstance } = require('internal/language/inherit');
const { normalizeArguments } = require('internal/net/ip');

/**
 * The options that go into a socket's name in the pool, in Node's order, so that a socket is reused only by a request
 * that would have made, and accepted, the same connection.
 */
const NAMED_OPTIONS =
  `ca cert clientCertEngine ciphers key pfx rejectUnauthorized servername minVersion maxVersion secureProtocol crl
honorCipherOrder ecdhCurve dhparam secureOptions sessionIdContext sigalgs privateKeyIdentifier privateKeyEngine`.split(
    /\s/,
  );
/** Options that Node leaves out of the name, although they change what a connection is. */
const FURTHER_OPTIONS = ['checkServerIdentity', 'secureContext', 'ALPNProtocols', 'allowPartialTrustChain'];

/** The key, on an agent, of the latest session for each name, with the oldest first. */
const sessions = Symbol('sessions');

/** @type {WeakMap<object, number>} */
const identities = new WeakMap();
let lastIdentity = 0;

/** @this {any} @param {object} [options] @returns {any} */
function Agent(options) {
  if (!isInstance(this, Agent)) return Reflect.construct(Agent, [options]);
  HttpAgent.call(this, options);
  this.defaultPort = this.options.defaultPort || 443;
  this.protocol = this.options.protocol || 'https:';
  this.maxCachedSessions = this.options.maxCachedSessions ?? 100;
  this[sessions] = new Map();
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  /** @param {...any} args */
  createConnection(...args) {
    const options = { ...args.findLast((value) => typeof value === 'object'), ...normalizeArguments(args)[0] };
    // Packages borrow this method for agents of other classes.
    const cache = this?.maxCachedSessions > 0 ? this[sessions] : undefined;
    const name = cache && this.getName(options);
    const socket = require('node/tls').connect({ session: cache?.get(name), ...options });
    if (this?.listenerCount?.('keylog') > 0) {
      socket.on('keylog', (/** @type {unknown} */ line) => this.emit('keylog', line, socket));
    }
    if (cache === undefined) return socket;
    socket.on('session', (/** @type {unknown} */ session) => {
      cache.delete(name);
      cache.set(name, session);
      if (cache.size > this.maxCachedSessions) cache.delete(cache.keys().next().value);
    });
    return socket.once('close', (/** @type {boolean} */ hasFailed) => hasFailed && cache.delete(name));
  },

  /** @param {Record<string, any>} [options] */
  getName(options = {}) {
    let name = HttpAgent.prototype.getName.call(this, options);
    for (const key of NAMED_OPTIONS) {
      const value = key === 'servername' && options.servername === options.host ? undefined : options[key];
      name += `:${key === 'sigalgs' && value ? JSON.stringify(value) : nameOf(value)}`;
    }
    for (const key of FURTHER_OPTIONS) if (options[key]) name += `:${key}=${nameOf(options[key])}`;
    return name;
  },
};
inherit(Agent, HttpAgent, members);

/** @type {(value: any) => string} */
function nameOf(value) {
  if (value === undefined) return '';
  if (Array.isArray(value)) return value.length > 0 ? value.map(nameOf).join() : '[]';
  if (ArrayBuffer.isView(value)) return /** @type {any} */ (asBuffer(value)).toString('latin1');
  if (Object(value) !== value) return String(value);
  return `#${identities.getOrInsertComputed(value, () => ++lastIdentity)}`;
}

module.exports = { Agent: /** @type {any} */ (Agent) };
