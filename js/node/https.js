// node:https, for clients.

const { Agent: HttpAgent, GLOBAL_OPTIONS } = require('internal/http/agent');
const { ClientRequest, requestArguments } = require('internal/http/request');
const { inherit, isInstance } = require('internal/language/inherit');
const { normalizeArguments } = require('internal/net/ip');
const { refuse } = require('internal/errors/unsupported');

/**
 * The options that go into a socket's name in the pool, so that a socket is reused only by a request that would have
 * made, and accepted, the same connection.
 */
const TLS_OPTIONS =
  `ca cert key servername rejectUnauthorized checkServerIdentity secureContext minVersion maxVersion secureProtocol
ALPNProtocols ciphers crl pfx secureOptions sigalgs ecdhCurve`.split(/\s/);

/** @type {WeakMap<object, number>} */
const identities = new WeakMap();
let lastIdentity = 0;

/** @this {any} @param {object} [options] @returns {any} */
function Agent(options) {
  if (!isInstance(this, Agent)) return Reflect.construct(Agent, [options]);
  HttpAgent.call(this, options);
  this.defaultPort = this.options.defaultPort || 443;
  this.protocol = this.options.protocol || 'https:';
}

/** @type {ThisType<any> & Record<string, unknown>} */
const members = {
  /** @param {...any} args */
  createConnection(...args) {
    const options = args.findLast((value) => typeof value === 'object');
    return require('node/tls').connect({ ...normalizeArguments(args)[0], ...options });
  },

  /** @param {Record<string, any>} [options] */
  getName(options = {}) {
    const httpName = HttpAgent.prototype.getName.call(this, options);
    const tlsName = JSON.stringify(TLS_OPTIONS.map((name) => nameOf(options[name])));
    return `${httpName}:${tlsName}`;
  },
};
inherit(Agent, HttpAgent, members);

/** @type {(value: any) => unknown} */
function nameOf(value) {
  if (Array.isArray(value)) return value.map(nameOf);
  if (value instanceof Uint8Array) return value.toString();
  if (Object(value) !== value) return value;
  if (!identities.has(value)) identities.set(value, ++lastIdentity);
  return { identity: identities.get(value) };
}

/** @param {...unknown} args */
function request(...args) {
  const { options, callback } = requestArguments(args);
  return new ClientRequest({ ...options, _defaultAgent: module.exports.globalAgent }, callback);
}

module.exports = {
  Agent,
  globalAgent: Reflect.construct(Agent, [GLOBAL_OPTIONS]),
  request,
  /** @param {...unknown} args */
  get: (...args) => request(...args).end(),
};
refuse(module.exports, 'https', ['Server', 'createServer']);
