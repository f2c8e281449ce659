// `net.BlockList`. Every rule is a range of 128-bit numbers, in which IPv4 is mapped into IPv6.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { SocketAddress } = require('internal/net/socket_address');
const { validateArray, validateInteger, validateString } = require('internal/errors/validators');

const binding = internalBinding('net');

/** @typedef {InstanceType<typeof SocketAddress>} Address */
/** @typedef {[text: string, first: bigint, last: bigint]} Rule */

class BlockList {
  /** @type {Map<string, Rule>} */
  #rules = new Map();

  /** @param {any} value */
  static isBlockList(value) {
    return Object(value) === value && #rules in value;
  }

  /** @type {(address: unknown, family?: string) => void} */
  addAddress(address, family) {
    this.#add(addressRule(address, family));
  }

  /** @type {(addresses: unknown[], family?: string) => void} */
  addAddresses(addresses, family) {
    validateArray(addresses, 'addresses');
    for (const rule of addresses.map((address) => addressRule(address, family))) this.#add(rule);
  }

  /** @type {(start: unknown, end: unknown, family?: string) => void} */
  addRange(start, end, family) {
    this.#add(rangeRule(start, end, family));
  }

  /** @type {(network: unknown, prefix: number, family?: string) => void} */
  addSubnet(network, prefix, family) {
    this.#add(subnetRule(network, prefix, family));
  }

  /** @param {string} cidr */
  addCIDR(cidr) {
    this.#add(cidrRule(cidr));
  }

  /** @param {string[]} cidrs */
  addCIDRs(cidrs) {
    validateArray(cidrs, 'cidrs');
    for (const rule of cidrs.map(cidrRule)) this.#add(rule);
  }

  /** @type {(address: unknown, family?: string) => void} */
  removeAddress(address, family) {
    this.#rules.delete(addressRule(address, family)[0]);
  }

  /** @type {(start: unknown, end: unknown, family?: string) => void} */
  removeRange(start, end, family) {
    this.#rules.delete(rangeRule(start, end, family)[0]);
  }

  /** @type {(network: unknown, prefix: number, family?: string) => void} */
  removeSubnet(network, prefix, family) {
    this.#rules.delete(subnetRule(network, prefix, family)[0]);
  }

  /** @param {string} cidr */
  removeCIDR(cidr) {
    this.#rules.delete(cidrRule(cidr)[0]);
  }

  clear() {
    this.#rules.clear();
  }

  /** @type {(address: unknown, family?: string) => boolean} */
  check(address, family) {
    let number;
    try {
      number = toNumber(toAddress(address, family, 'address'));
    } catch (error) {
      if (error.code === 'ERR_INVALID_ARG_TYPE') throw error;
      return false;
    }
    return this.#rules.values().some(([, first, last]) => first <= number && number <= last);
  }

  /** The text of each rule, newest first. */
  get rules() {
    return [...this.#rules.keys()].toReversed();
  }

  get size() {
    return this.#rules.size;
  }

  toJSON() {
    return this.rules;
  }

  /** @param {unknown} data What `toJSON` gave, or its JSON text. */
  fromJSON(data) {
    const texts = typeof data === 'string' ? JSON.parse(data) : data;
    if (!Array.isArray(texts) || texts.some((text) => typeof text !== 'string')) {
      throw invalidArgType('data', 'of type string or an array of strings', data);
    }
    for (const text of texts) {
      const [, kind, family, first, second] =
        /^(Address|Range|Subnet): (IPv[46]) ([\da-f:.]+)(?:[-/](\S+))?$/i.exec(text) ?? [];
      if (kind === 'Address') this.addAddress(first, family);
      else if (kind === 'Range') this.addRange(first, second, family);
      else if (kind === 'Subnet') this.addSubnet(first, Number(second), family);
    }
  }

  /** @type {(depth: number, options: object, inspect: Function) => string} */
  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    return depth < 0 ? '[BlockList]' : `BlockList ${inspect({ rules: this.rules }, options)}`;
  }

  /** @param {Rule} rule */
  #add(rule) {
    this.#rules.set(rule[0], rule);
  }
}

/** @type {(given: unknown, family?: string) => Rule} */
function addressRule(given, family) {
  const address = toAddress(given, family, 'address');
  return [`Address: ${describe(address)}`, toNumber(address), toNumber(address)];
}

/** @type {(start: unknown, end: unknown, family?: string) => Rule} */
function rangeRule(start, end, family) {
  const first = toAddress(start, family, 'start');
  const last = toAddress(end, family, 'end');
  if (toNumber(first) > toNumber(last)) throw invalidArgValue('start', first, 'must come before end');
  return [`Range: ${describe(first)}-${last.address}`, toNumber(first), toNumber(last)];
}

/** @type {(network: unknown, prefix: number, family?: string) => Rule} */
function subnetRule(network, prefix, family) {
  const address = toAddress(network, family, 'network');
  const width = address.family === 'ipv4' ? 32 : 128;
  validateInteger(prefix, 'prefix', 0, width);
  const hostMask = (1n << BigInt(width - prefix)) - 1n;
  return [`Subnet: ${describe(address)}/${prefix}`, toNumber(address) & ~hostMask, toNumber(address) | hostMask];
}

/** @param {string} cidr */
function cidrRule(cidr) {
  validateString(cidr, 'cidr');
  const [, network, prefix] = /^(.+)\/(\d+)$/.exec(cidr) ?? [];
  if (network === undefined) throw invalidArgValue('cidr', cidr, 'must be an address and a prefix, as in 10.0.0.0/8');
  return subnetRule(network, Number(prefix), network.includes(':') ? 'ipv6' : 'ipv4');
}

/** @type {(address: any, family: string | undefined, name: string) => Address} */
function toAddress(address, family = 'ipv4', name) {
  if (SocketAddress.isSocketAddress(address)) return address;
  validateString(address, name);
  validateString(family, 'family');
  return new SocketAddress({ address, family });
}

/**
 * The address as 128 bits. `parseIp` gives them in hex, and cannot fail, since a `SocketAddress` is always valid.
 * @param {Address} address
 */
const toNumber = ({ address }) => BigInt(`0x${binding.parseIp(address)?.[1]}`);

/** @param {Address} address */
const describe = ({ family, address }) => `${family.replace('ip', 'IP')} ${address}`;

/** @param {unknown} value */
function validateBlockList(value) {
  if (!BlockList.isBlockList(value)) throw invalidArgType('options.blockList', 'an instance of net.BlockList', value);
}

module.exports = { BlockList, validateBlockList };
