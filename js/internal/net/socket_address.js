// `net.SocketAddress`.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { checkPort } = require('internal/net/ip');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');

const binding = internalBinding('net');

class SocketAddress {
  #parts;

  /** @param {Record<string, any>} [options] */
  constructor(options = {}) {
    validateObject(options, 'options');
    const family =
      typeof options.family === 'string' ? options.family.toLowerCase() : options.family === undefined && 'ipv4';
    if (family !== 'ipv4' && family !== 'ipv6') throw invalidArgValue('options.family', options.family);
    const { address = family === 'ipv4' ? '127.0.0.1' : '::', port = 0, flowlabel = 0 } = options;
    validateString(address, 'options.address');
    validateInteger(flowlabel, 'options.flowlabel', 0, 2 ** 32 - 1);
    const parsed =
      address.includes(':') === (family === 'ipv6') ? binding.parseIp(address.replace(/%.*/, '')) : undefined;
    if (parsed === undefined) throw coded(Error, 'ERR_INVALID_ADDRESS', 'Invalid socket address');
    this.#parts = {
      address: parsed[0],
      port: checkPort(port, 'options.port'),
      family,
      flowlabel: family === 'ipv6' ? flowlabel & 0xfffff : 0,
    };
  }

  /** @type {(value: any) => value is SocketAddress} */
  static isSocketAddress(value) {
    return Object(value) === value && #parts in value;
  }

  /** @param {string} input As in `1.2.3.4:80` or `[::1]:80`. */
  static parse(input) {
    validateString(input, 'input');
    const url = require('web/url').URL.parse(`http://${input}`);
    const address = url?.hostname.replace(/^\[|\]$/g, '') ?? '';
    if (!url || binding.parseIp(address) === undefined) return undefined;
    // The URL leaves out its scheme's default port.
    const port = url.port || (input.endsWith(':80') ? 80 : 0);
    return new SocketAddress({ address, port, family: address.includes(':') ? 'ipv6' : 'ipv4' });
  }

  get address() {
    return this.#parts.address;
  }
  get port() {
    return this.#parts.port;
  }
  get family() {
    return this.#parts.family;
  }
  get flowlabel() {
    return this.#parts.flowlabel;
  }

  toJSON() {
    return { ...this.#parts };
  }

  /** @type {(depth: number, options: object, inspect: Function) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    return depth < 0 ? '[SocketAddress]' : `SocketAddress ${inspect(this.#parts, options)}`;
  }
}

module.exports = { SocketAddress };
