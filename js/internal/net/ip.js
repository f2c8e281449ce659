// Parses and checks IP addresses, ports, and the arguments of `connect` and `listen`.

const { coded } = require('internal/errors/codes');

const binding = internalBinding('net');

/** @type {(input: unknown) => 0 | 4 | 6} */
function isIP(input) {
  const [, ip, zone] = /^([\da-f:.]+)(%[\da-z:.-]+)?$/i.exec(`${input}`) ?? [];
  if (ip === undefined || binding.parseIp(ip) === undefined) return 0;
  if (ip.includes(':')) return 6;
  return zone === undefined ? 4 : 0;
}

/** @type {(port: any, name?: string) => number} */
function checkPort(port, name = 'Port') {
  const number = typeof port === 'string' && port.trim() !== '' ? Number(port) : port;
  if (Number.isInteger(number) && number >= 0 && number <= 0xffff) return number;
  const shown = require('internal/inspect/index').inspect(port);
  throw coded(
    RangeError,
    'ERR_SOCKET_BAD_PORT',
    `${name} should be >= 0 and < 65536. Received type ${typeof port} (${shown}).`,
  );
}

/**
 * The forms of `connect` and `listen`: options, a path, or a port and perhaps a host; then perhaps a callback.
 * @type {(args: any[]) => [Record<string, any>, Function | null]}
 */
function normalizeArguments(args) {
  const [first, second] = args;
  const callback = typeof args.at(-1) === 'function' ? args.at(-1) : null;
  if (args.length === 0) return [{}, null];
  if (typeof first === 'object' && first !== null) return [first, callback];
  if (isPath(first)) return [{ path: first }, callback];
  return [typeof second === 'string' ? { port: first, host: second } : { port: first }, callback];
}

/** @param {unknown} value */
const isPath = (value) => typeof value === 'string' && !(Number(value) >= 0);

module.exports = { checkPort, isIP, isPath, normalizeArguments };
