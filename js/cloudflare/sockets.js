// cloudflare:sockets: outbound TCP and TLS connections, as Cloudflare Workers has them.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { illegalConstructor } = require('internal/webidl/interfaces');
const { checkPort, isIP } = require('internal/net/ip');
const { Socket: NetSocket } = require('internal/net/socket');
const { WebConnection } = require('internal/net/web_connection');
const { validateInteger, validateString } = require('internal/errors/validators');
const { defineInterface, toDictionary } = require('internal/webidl/common');
const current = require('internal/worker/current');

/** @typedef {{ host: string, secureTransport: string, allowHalfOpen: boolean, highWaterMark?: number }} Settings */

const FROM_INSIDE = Symbol('FROM_INSIDE');
const SECURE_TRANSPORTS = ['off', 'on', 'starttls'];

/**
 * Throws for bad arguments. A connection that fails, or is not permitted, rejects `opened` and `closed`.
 * @param {unknown} address @param {unknown} [options]
 */
function connect(address, options = undefined) {
  const { host, port } = readAddress(address);
  const settings = { host, ...readOptions(options) };
  const isSecure = settings.secureTransport === 'on';
  // The socket is always half-open, and `WebConnection` applies the caller's `allowHalfOpen` itself.
  const stream = isSecure ? tlsSocket(undefined, host) : new NetSocket({ allowHalfOpen: true });
  const connection = new WebConnection(settings);
  connection.attach(stream);
  stream.connect({ host, port, noDelay: true });
  return new Socket(FROM_INSIDE, connection, settings);
}

class Socket {
  #connection;
  #settings;
  #isUpgraded = false;

  /** @param {symbol} key @param {InstanceType<typeof WebConnection>} connection @param {Settings} settings */
  constructor(key, connection, settings) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
    this.#connection = connection;
    this.#settings = settings;
    closeWithRequest(connection);
  }

  get readable() {
    return this.#connection.readable;
  }
  get writable() {
    return this.#connection.writable;
  }
  get opened() {
    return this.#connection.opened;
  }
  get closed() {
    return this.#connection.closed;
  }
  get secureTransport() {
    return this.#settings.secureTransport;
  }
  get upgraded() {
    return this.#isUpgraded;
  }

  async close() {
    await this.#connection.close();
  }

  /**
   * Closes this socket, and returns a new socket that speaks TLS on the same connection.
   * @param {unknown} [options]
   */
  startTls(options = undefined) {
    if (this.secureTransport !== 'starttls') throw cannotUpgrade("the option secureTransport is not 'starttls'");
    if (this.#isUpgraded) throw cannotUpgrade('it has been called already');
    if (!this.#connection.isUsable) throw cannotUpgrade('the socket is closed');
    const { expectedServerHostname = this.#settings.host } = toDictionary(options, 'options');
    const host = readHost(expectedServerHostname, 'options.expectedServerHostname');

    this.#isUpgraded = true;
    const secure = new WebConnection(this.#settings);
    this.#connection
      .detach()
      .then((/** @type {object} */ plain) => secure.attach(tlsSocket(plain, host)))
      .catch((/** @type {unknown} */ error) => secure.fail(error));
    return new Socket(FROM_INSIDE, secure, { ...this.#settings, secureTransport: 'on' });
  }
}
defineInterface(Socket);

/**
 * Closes the connection when the current request ends. Code for Workers relies on that, and often closes nothing
 * itself.
 * @param {InstanceType<typeof WebConnection>} connection
 */
function closeWithRequest(connection) {
  const exchange = current.app && require('internal/handler/exchange').currentExchange();
  if (exchange === undefined) return;
  const close = () => void connection.close().catch(() => {});
  exchange.cleanups ??= new Set();
  const { cleanups } = exchange;
  const forget = () => cleanups.delete(close);
  cleanups.add(close);
  connection.closed.then(forget, forget);
}

/**
 * As in Workers, the certificate is always checked.
 * @type {(plain: object | undefined, host: string) => any}
 */
function tlsSocket(plain, host) {
  const { TLSSocket } = require('internal/tls/socket');
  const servername = isIP(host) ? undefined : host;
  return new TLSSocket(plain, { host, servername, allowHalfOpen: true, rejectUnauthorized: true });
}

/** @type {(address: any) => { host: string, port: number }} */
function readAddress(address) {
  if (typeof address === 'string') {
    const parts = /^(\[.*\]|[^:]*):(\d+)$/.exec(address);
    if (parts === null) throw invalidArgValue('address', address, "must have the form 'hostname:port'");
    return { host: readHost(parts[1], 'address'), port: checkPort(parts[2]) };
  }
  if (typeof address !== 'object' || address === null) {
    throw invalidArgType('address', 'of type string or object', address);
  }
  return { host: readHost(address.hostname, 'address.hostname'), port: checkPort(address.port) };
}

/**
 * An IPv6 address may be in brackets.
 * @type {(text: string, name: string) => string}
 */
function readHost(text, name) {
  validateString(text, name);
  const bare = text.replace(/^\[(.*)\]$/, '$1');
  if (isIP(bare) === 6 || /^[\w.-]{1,255}$/.test(text)) return bare;
  throw invalidArgValue(name, text, 'must hold a host name or an IP address');
}

/** @param {unknown} options */
function readOptions(options) {
  const { allowHalfOpen, highWaterMark: mark, secureTransport = 'off' } = toDictionary(options, 'options');
  if (!SECURE_TRANSPORTS.includes(secureTransport)) {
    throw invalidArgValue('options.secureTransport', secureTransport, "must be one of: 'off', 'on', 'starttls'");
  }
  const highWaterMark = typeof mark === 'bigint' ? Number(mark) : mark;
  if (highWaterMark !== undefined) validateInteger(highWaterMark, 'options.highWaterMark', 0);
  return { secureTransport, allowHalfOpen: Boolean(allowHalfOpen), highWaterMark };
}

/** @param {string} reason */
function cannotUpgrade(reason) {
  return coded(TypeError, 'ERR_INVALID_STATE', `Cannot call startTls: ${reason}`);
}

module.exports = { connect };
