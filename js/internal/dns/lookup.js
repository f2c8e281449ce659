// `lookup` and `lookupService`, by the system's resolver, and what node:dns and node:dns/promises have in common.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { checkPort, isIP } = require('internal/net/ip');
const { nextTick } = require('internal/loop/ticks');
const { validateBoolean, validateNumber, validateString } = require('internal/errors/validators');

const binding = internalBinding('dns');

/** `getaddrinfo`'s flags on Linux. */
const HINTS = { V4MAPPED: 8, ALL: 16, ADDRCONFIG: 32 };
const ORDERS = ['verbatim', 'ipv4first', 'ipv6first'];
/** @type {Map<unknown, number>} */
const FAMILIES = new Map(
  /** @type {[unknown, number][]} */ ([
    [0, 0],
    [4, 4],
    [6, 6],
    ['IPv4', 4],
    ['IPv6', 6],
  ]),
);

let defaultOrder = require('internal/process/options').optionValue('--dns-result-order') ?? 'verbatim';

/**
 * Throws for bad arguments. The result is an array if `options.all` is set.
 * @type {(hostname: any, options: any, done: (error: Error | null, result?: any) => void) => void}
 */
function lookUp(hostname, options, done) {
  if (hostname) validateString(hostname, 'hostname');
  const { family, hints, all, order } = readOptions(options);
  if (!hostname) throw emptyHostname(hostname);
  if (hostname.includes('\0')) throw invalidArgValue('hostname', hostname, 'must be a string without null bytes');
  /** @type {(error: Error | null, addresses: string[]) => void} */
  const finish = (error, addresses) => {
    if (error) return done(error);
    const found = addresses.map((address) => ({ address, family: isIP(address) }));
    if (order !== 'verbatim') found.sort((a, b) => (order === 'ipv4first' ? a.family - b.family : b.family - a.family));
    return done(null, all ? found : found[0]);
  };
  if (isIP(hostname)) return nextTick(finish, null, [hostname]);
  binding.lookup(toAscii(hostname), family, hints, finish);
}

/** @param {unknown} hostname */
const emptyHostname = (hostname) => invalidArgValue('hostname', hostname, 'must be a non-empty string');

/** @param {string} name */
const toAscii = (name) => (/[^\0-~]/.test(name) ? internalBinding('url').domainToASCII(name) || name : name);

/** @type {(address: any, port: any, done: (error: Error | null, names: string[]) => void) => void} */
function lookUpService(address, port, done) {
  if (!isIP(address)) throw invalidArgValue('address', address);
  binding.lookupService(`${address}`, checkPort(port), done);
}

/** @param {any} given */
function readOptions(given) {
  if (given != null && typeof given !== 'object' && typeof given !== 'number') {
    throw invalidArgType('options', 'of type object or integer', given);
  }
  const options = typeof given === 'number' ? { family: given } : (given ?? {});
  const family = FAMILIES.get(options.family ?? 0);
  const hints = options.hints ?? 0;
  const all = options.all ?? false;
  validateNumber(hints, 'options.hints');
  if (hints & ~(HINTS.V4MAPPED | HINTS.ALL | HINTS.ADDRCONFIG)) throw invalidArgValue('hints', hints);
  if (family === undefined) {
    const name = typeof given === 'number' ? 'family' : 'options.family';
    throw invalidArgValue(name, options.family, 'must be one of: 0, 4, 6');
  }
  validateBoolean(all, 'options.all');
  let order = defaultOrder;
  if (options.verbatim != null) {
    validateBoolean(options.verbatim, 'options.verbatim');
    order = options.verbatim ? 'verbatim' : 'ipv4first';
  }
  return { family, hints: hints | 0, all, order: checkOrder(options.order ?? order, 'options.order') };
}

/** @type {(order: string, name: string) => string} */
function checkOrder(order, name) {
  if (!ORDERS.includes(order)) {
    throw invalidArgValue(name, order, "must be one of: 'verbatim', 'ipv4first', 'ipv6first'");
  }
  return order;
}

const ERROR_NAMES =
  `NODATA FORMERR SERVFAIL NOTFOUND NOTIMP REFUSED BADQUERY BADNAME BADFAMILY BADRESP CONNREFUSED TIMEOUT FILE NOMEM
DESTRUCTION BADSTR BADFLAGS NONAME BADHINTS NOTINITIALIZED LOADIPHLPAPI ADDRGETNETWORKPARAMS CANCELLED`.split(/\s/);

const common = {
  ...Object.fromEntries(ERROR_NAMES.map((name) => [name, `E${name}`])),
  EOF: 'EOF',
  getDefaultResultOrder: () => defaultOrder,
  /** @param {string} order */
  setDefaultResultOrder(order) {
    defaultOrder = checkOrder(order, 'dnsOrder');
  },
};

module.exports = { HINTS, common, emptyHostname, lookUp, lookUpService, toAscii };
