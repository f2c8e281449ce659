// From the options of `socket.connect` to a connection: looks the host up and tries its addresses in turn.

const { coded, invalidArgType } = require('internal/errors/codes');
const { socketError } = require('internal/net/errors');
const { checkPort, isIP } = require('internal/net/ip');
const { link } = require('internal/net/link');
const { SocketTransport } = require('internal/net/transport');
const { nextTick } = require('internal/loop/ticks');
const { validateBoolean, validateFunction, validateInteger, validateString } = require('internal/errors/validators');

const binding = internalBinding('net');
const loop = internalBinding('event_loop');

/** The errors that come from a local address, when one was asked for. */
const BIND_FAILURES = new Set(['EADDRINUSE', 'EADDRNOTAVAIL', 'EAFNOSUPPORT', 'EINVAL']);

const defaults = { autoSelectFamily: true, attemptTimeout: 500 };

/** @typedef {{ address: string, family: number }} Candidate */

class Dialer {
  #isOver = false;
  /** The op of the connection attempt in progress. */
  #op = 0;
  /** @type {Error[]} */
  #errors = [];

  /**
   * Throws for bad options.
   * @param {any} socket
   * @param {Record<string, any>} options
   * @param {(transport: Transport) => void} onConnected
   */
  constructor(socket, options, onConnected) {
    this.socket = socket;
    this.options = options;
    this.onConnected = onConnected;
    this.port = checkOptions(options);
    this.triesAll = options.autoSelectFamily ?? defaults.autoSelectFamily;
    this.attemptTimeout = checkAttemptTimeout(
      options.autoSelectFamilyAttemptTimeout ?? defaults.attemptTimeout,
      'options.autoSelectFamilyAttemptTimeout',
    );
  }

  start() {
    const { path } = this.options;
    const host = this.options.host || 'localhost';
    const family = isIP(host);
    this.socket._host = path ? undefined : host;
    if (path) this.#connectUnix(path);
    else if (family !== 0) nextTick(() => this.#attempt([{ address: host, family }]));
    else this.#lookUp(host);
  }

  cancel() {
    this.#isOver = true;
    loop.cancelOp(this.#op);
  }

  /** @param {string} path */
  #connectUnix(path) {
    this.#op = binding.connectUnix(path, (error, native) => {
      return error ? this.#fail(socketError(error, path)) : this.#succeed(native);
    });
  }

  /** @param {string} host */
  #lookUp(host) {
    const dns = require('node/dns');
    const {
      localAddress,
      family = localAddress ? isIP(localAddress) : undefined,
      hints = family ? 0 : dns.ADDRCONFIG,
    } = this.options;
    const all = this.triesAll && family !== 4 && family !== 6;
    /** @type {(error: any, found: any, family?: number) => void} */
    const onFound = (error, found, family) => {
      if (this.#isOver) return;
      const candidates = Array.isArray(found) ? found : [{ address: found, family }];
      for (const candidate of error ? [{}] : candidates) {
        this.socket.emit('lookup', error, candidate.address, candidate.family, host);
      }
      const usable = candidates.filter(
        (candidate) => isIP(candidate.address) && (candidate.family === 4 || candidate.family === 6),
      );
      if (error || usable.length === 0) {
        nextTick(() => this.#fail(error || lookupFault(candidates[0], host, this.port)));
      } else {
        this.#attempt(alternate(usable));
      }
    };
    (this.options.lookup ?? dns.lookup)(host, all ? { family, hints, all } : { family, hints }, onFound);
  }

  /** @param {Candidate[]} candidates */
  #attempt([{ address, family }, ...others]) {
    const { socket, port } = this;
    if (this.#isOver) return;
    /** @type {(error: Error) => void} */
    const moveOn = (error) => {
      this.#errors.push(error);
      if (others.length > 0) {
        this.#attempt(others);
      } else if (this.#errors.length === 1) {
        this.#fail(error);
      } else {
        const code = Reflect.get(this.#errors[0], 'code');
        this.#fail(Object.assign(new AggregateError(this.#errors), { code }));
      }
    };
    if (socket[link].blockList?.check(address, `ipv${family}`)) {
      return nextTick(moveOn, coded(Error, 'ERR_IP_BLOCKED', `IP(${address}) is blocked by net.BlockList`));
    }
    if (others.length > 0 || this.#errors.length > 0) {
      socket.autoSelectFamilyAttemptedAddresses ??= [];
      socket.autoSelectFamilyAttemptedAddresses.push(`${address}:${port}`);
    }
    const timeout = others.length > 0 ? this.attemptTimeout : undefined;
    const { localAddress, localPort } = this.options;
    const from = localAddress || (localPort ? (family === 4 ? '0.0.0.0' : '::') : undefined);
    this.#op = binding.connect(address, port, timeout, from, localPort || 0, (failure, native) => {
      if (native) return this.#succeed(native);
      if (failure?.code === 'ERR_LIMIT_EXCEEDED') return this.#fail(failure);
      if (from && BIND_FAILURES.has(failure?.code)) {
        return this.#fail(socketError(Object.assign(failure, { syscall: 'bind' }), from, localPort));
      }
      const error = socketError(failure ?? { code: 'ETIMEDOUT', errno: -110, syscall: 'connect' }, address, port);
      if (failure) socket.emit('connectionAttemptFailed', address, port, family, error);
      else socket.emit('connectionAttemptTimeout', address, port, family);
      return moveOn(error);
    });
    socket.emit('connectionAttempt', address, port, family);
  }

  /** @param {NativeSocket} native */
  #succeed(native) {
    this.cancel();
    this.onConnected(new SocketTransport(native, this.socket[link], true));
  }

  /** @param {Error} error */
  #fail(error) {
    if (!this.#isOver) this.socket.destroy(error);
  }
}

/** @type {(options: Record<string, any>) => number} Returns the port. */
function checkOptions({ path, host, port, lookup, localAddress, localPort, autoSelectFamily, hints }) {
  if (port === undefined && path == null) {
    throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "options" or "port" or "path" argument must be specified');
  }
  if (path) {
    validateString(path, 'options.path');
    return 0;
  }
  if (host) validateString(host, 'options.host');
  if (localAddress && !isIP(localAddress)) {
    throw coded(TypeError, 'ERR_INVALID_IP_ADDRESS', `Invalid IP address: ${localAddress}`);
  }
  if (localPort && typeof localPort !== 'number') {
    throw invalidArgType('options.localPort', 'of type number', localPort);
  }
  if (localPort) checkPort(localPort, 'options.localPort');
  if (typeof port !== 'number' && typeof port !== 'string') {
    throw invalidArgType('options.port', 'one of type number or string', port);
  }
  if (autoSelectFamily != null) validateBoolean(autoSelectFamily, 'options.autoSelectFamily');
  if (lookup != null) validateFunction(lookup, 'options.lookup');
  if (hints != null) validateInteger(hints, 'options.hints');
  return checkPort(port);
}

/** @type {(milliseconds: number, name: string) => number} */
function checkAttemptTimeout(milliseconds, name) {
  validateInteger(milliseconds, name, 1, 2 ** 31 - 1);
  return Math.max(milliseconds, 10);
}

/**
 * The error for a custom `lookup` whose answer is unusable.
 * @type {(candidate: Candidate | undefined, host: string, port: number) => Error}
 */
function lookupFault(candidate, host, port) {
  if (!isIP(candidate?.address)) {
    return coded(TypeError, 'ERR_INVALID_IP_ADDRESS', `Invalid IP address: ${candidate?.address}`);
  }
  return Object.assign(
    coded(RangeError, 'ERR_INVALID_ADDRESS_FAMILY', `Invalid address family: ${candidate?.family} ${host}:${port}`),
    { host, port },
  );
}

/**
 * Sorts addresses in RFC 8305's order: the two families in turn, starting with that of the first address.
 * @param {Candidate[]} candidates
 */
function alternate(candidates) {
  const distinct = new Map(candidates.map((candidate) => [candidate.address, candidate])).values();
  const [first, second = []] = Map.groupBy(distinct, ({ family }) => family).values();
  return [...first.flatMap((candidate) => [candidate, ...second.splice(0, 1)]), ...second];
}

module.exports = { Dialer, checkAttemptTimeout, defaults };
