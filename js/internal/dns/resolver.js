// `Resolver`, in the form with callbacks and the form with promises, and the functions that use a shared one.

const { toAscii } = require('internal/dns/lookup');
const { invalidArgValue } = require('internal/errors/codes');
const { validateFunction, validateString } = require('internal/errors/validators');
const { isIP } = require('internal/net/ip');

/** @typedef {InstanceType<typeof import('internal/dns/client').DnsClient>} Client */
/** @typedef {import('internal/dns/message').DnsRecord} DnsRecord */
/** @typedef {(error: Error | null, result?: unknown) => void} Done */
/** @typedef {(client: Client, name: any, option: any, done: Done) => void} Operation Throws for bad arguments. */

const TYPES = ['A', 'AAAA', 'ANY', 'CAA', 'CNAME', 'MX', 'NAPTR', 'NS', 'PTR', 'SOA', 'SRV', 'TLSA', 'TXT'];
const SETTINGS = /** @type {const} */ (['cancel', 'getServers', 'setLocalAddress', 'setServers']);

/** @param {string} type */
const capitalized = (type) => type[0] + type.slice(1).toLowerCase();

/** @type {(type: string) => Operation} */
const queryOf = (type) => (client, name, options, done) => {
  validateString(name, 'name');
  client.query(toAscii(name), type, (code, all = []) => {
    const records = all.filter((record) => type === 'ANY' || record.type === type);
    if (code || records.length === 0) return done(failure(`query${capitalized(type)}`, code ?? 'ENODATA', name));
    if (type === 'ANY') return done(null, records.map(withType));
    if (type === 'SOA') return done(null, records[0].value);
    const hasTtl = options?.ttl && (type === 'A' || type === 'AAAA');
    return done(
      null,
      records.map((record) => (hasTtl ? { address: record.value, ttl: record.ttl } : valueOf(record))),
    );
  });
};

/** @param {DnsRecord} record */
const valueOf = ({ type, value }) => (['CAA', 'MX', 'SRV'].includes(type) ? { ...value, type } : value);

/** @param {DnsRecord} record */
function withType({ type, ttl, value }) {
  if (type === 'A' || type === 'AAAA') return { address: value, ttl, type };
  if (type === 'TXT') return { entries: value, type };
  return typeof value === 'string' ? { value, type } : { ...value, type };
}

/** @type {(syscall: string, code: string, hostname: string) => Error} */
function failure(syscall, code, hostname) {
  return Object.assign(new Error(`${syscall} ${code}${hostname && ` ${hostname}`}`), {
    errno: undefined,
    code,
    syscall,
    hostname,
  });
}

/** @type {Record<string, Operation>} */
const OPERATIONS = {
  ...Object.fromEntries(TYPES.map((type) => [`resolve${{ A: 4, AAAA: 6 }[type] ?? capitalized(type)}`, queryOf(type)])),

  resolve(client, name, type, done) {
    if (type !== undefined) validateString(type, 'rrtype');
    if (type !== undefined && !TYPES.includes(type)) throw invalidArgValue('rrtype', type);
    queryOf(type ?? 'A')(client, name, undefined, done);
  },

  reverse(client, ip, _, done) {
    validateString(ip, 'name');
    const digits = internalBinding('net').parseIp(ip)?.[1];
    if (digits === undefined) throw failure('getHostByAddr', 'EINVAL', ip);
    const labels = isIP(ip) === 4 ? ['in-addr', ...ip.split('.')] : ['ip6', ...digits.split('')];
    client.query(['arpa', ...labels].toReversed().join('.'), 'PTR', (code, records = []) => {
      const names = records.filter(({ type }) => type === 'PTR').map(({ value }) => value);
      if (names.length > 0) done(null, names);
      else done(failure('getHostByAddr', code === 'ECANCELLED' ? code : 'ENOTFOUND', ip));
    });
  },
};

/** @typedef {(operation: Operation, client: Client, args: any[]) => unknown} Style How a call gives its result. */

/** @type {Style} */
function withCallback(operation, client, [name, option, callback]) {
  if (typeof option === 'function') return withCallback(operation, client, [name, undefined, option]);
  validateString(name, 'name');
  validateFunction(callback, 'callback');
  return operation(client, name, option, callback);
}

/** @type {Style} */
function withPromise(operation, client, [name, option]) {
  const { promise, resolve, reject } = Promise.withResolvers();
  operation(client, name, option, (error, result) => (error ? reject(error) : resolve(result)));
  return promise;
}

/** @type {(options?: Record<string, any>) => Client} */
const createClient = (options) => new (require('internal/dns/client').DnsClient)(options);

/** @type {Client | undefined} The client of the functions of node:dns and node:dns/promises. */
let shared;
const sharedClient = () => (shared ??= createClient());

/** @type {WeakMap<object, Client>} */
const clients = new WeakMap();

/** @type {(style: Style, clientOf: (self: any) => any) => Record<string, Function>} */
function methodsIn(style, clientOf) {
  /** @type {Record<string, (this: unknown, ...args: any[]) => unknown>} */
  const methods = {};
  for (const [name, operation] of Object.entries(OPERATIONS)) {
    methods[name] = function (...args) {
      return style(operation, clientOf(this), args);
    };
  }
  for (const name of SETTINGS) {
    methods[name] = function (...args) {
      return clientOf(this)[name](...args);
    };
  }
  return methods;
}

/** @param {Style} style */
function exportsIn(style) {
  // oxlint-disable-next-line typescript/no-extraneous-class -- Its methods are added below.
  class Resolver {
    /** @param {Record<string, any>} [options] */
    constructor(options) {
      clients.set(this, createClient(options));
    }
  }
  Object.assign(
    Resolver.prototype,
    methodsIn(style, (resolver) => clients.get(resolver)),
  );
  const { cancel: _cancel, setLocalAddress: _setLocalAddress, ...functions } = methodsIn(style, sharedClient);
  return { ...functions, Resolver };
}

module.exports = { callbackExports: exportsIn(withCallback), promiseExports: exportsIn(withPromise) };
