// What is behind a `dns.Resolver`: its name servers, and its queries with their retries.

const { readAnswer, writeQuery } = require('internal/dns/message');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateInteger, validateString } = require('internal/errors/validators');
const { getContext, runInContext } = require('internal/loop/state');
const { nextTick } = require('internal/loop/ticks');
const { isIP } = require('internal/net/ip');

const binding = internalBinding('dns');
const loop = internalBinding('event_loop');

const DNS_PORT = 53;
const MAX_INT = 2 ** 31 - 1;
/** The errors for an answer's status, by its number. */
const STATUS_CODES = [undefined, 'EFORMERR', 'ESERVFAIL', 'ENOTFOUND', 'ENOTIMP', 'EREFUSED'];

/** @typedef {{ ip: string, port: number }} NameServer */
/** @typedef {(code: string | undefined, records?: import('internal/dns/message').DnsRecord[]) => void} OnAnswer */

class DnsClient {
  /** @type {NameServer[] | undefined} Undefined until the system's are first needed. */
  #servers;
  /** @type {Record<number, string | undefined>} The address to send from, by family. */
  #local = {};
  /** @type {Set<() => void>} What cancels each query in progress. */
  #pending = new Set();

  /** @param {Record<string, any>} [options] */
  constructor(options) {
    const { timeout = -1, tries = 4, maxTimeout = 0 } = options ?? {};
    validateInteger(timeout, 'options.timeout', -1, MAX_INT);
    validateInteger(tries, 'options.tries', 1, MAX_INT);
    validateInteger(maxTimeout, 'options.maxTimeout', 0, 2 ** 32 - 1);
    this.timeout = timeout > 0 ? timeout : 2000;
    this.tries = tries;
    this.maxTimeout = maxTimeout || Math.max(this.timeout, 5000);
  }

  get #nameServers() {
    if (this.#servers === undefined) {
      const listed = binding.nameServers().filter(isIP);
      this.#servers = (listed.length > 0 ? listed : ['127.0.0.1']).map((ip) => ({ ip, port: DNS_PORT }));
    }
    return this.#servers;
  }

  getServers() {
    return this.#nameServers.map(({ ip, port }) => {
      if (port === DNS_PORT) return ip;
      return isIP(ip) === 6 ? `[${ip}]:${port}` : `${ip}:${port}`;
    });
  }

  /** @param {string[]} servers */
  setServers(servers) {
    validateArray(servers, 'servers');
    this.#servers = servers.flatMap((server, index) => {
      validateString(server, `servers[${index}]`);
      const parts = isIP(server) ? [server, server] : /^(?:\[([^[\]]+)\]|([^:]+))(?::(\d{1,5}))?$/.exec(server);
      const ip = parts?.[1] ?? parts?.[2] ?? '';
      const port = Number(parts?.[3] ?? 0) || DNS_PORT;
      if (isIP(ip) && port <= 0xffff) return { ip, port };
      throw coded(TypeError, 'ERR_INVALID_IP_ADDRESS', `Invalid IP address: ${server}`);
    });
  }

  /** @type {(first: string, second?: string) => void} */
  setLocalAddress(first, second) {
    validateString(first, 'ipv4');
    if (second !== undefined) validateString(second, 'ipv6');
    if (!isIP(first)) throw invalidArgValue('ipv4', first);
    if (second !== undefined && (!isIP(second) || isIP(second) === isIP(first))) throw invalidArgValue('ipv6', second);
    this.#local = { [isIP(first)]: first, [isIP(second)]: second };
  }

  cancel() {
    for (const cancel of this.#pending) cancel();
  }

  /** @type {(name: string, type: string, done: OnAnswer) => void} Asks each server in turn, `tries` times over. */
  query(name, type, done) {
    const servers = this.#nameServers;
    const context = getContext();
    let op = 0;
    /** @type {OnAnswer} */
    const finish = (code, records) => {
      this.#pending.delete(cancel);
      runInContext(context, () => nextTick(done, code, records));
    };
    const cancel = () => {
      loop.cancelOp(op);
      finish('ECANCELLED');
    };
    /** @type {(attempt: number, lastFailure: string) => void} */
    const ask = (attempt, lastFailure) => {
      const message = writeQuery(name, type);
      if (message === undefined) return finish('EBADNAME');
      if (attempt >= servers.length * this.tries) return finish(lastFailure);
      const { ip, port } = servers[attempt % servers.length];
      const timeout = Math.min(this.timeout * 2 ** Math.floor(attempt / servers.length), this.maxTimeout);
      op = binding.query(ip, port, this.#local[isIP(ip)], message, timeout, (error, bytes) => {
        const { code, records } = error ? { code: 'ECONNREFUSED', records: undefined } : outcomeOf(bytes, message);
        return code === undefined || code === 'ENOTFOUND' ? finish(code, records) : ask(attempt + 1, code);
      });
      return undefined;
    };
    // RFC 7686 keeps these names from DNS.
    if (/\.onion\.?$/i.test(name)) return finish('ENOTFOUND');
    this.#pending.add(cancel);
    return ask(0, 'ENOSERVER');
  }
}

/** @type {(bytes: Uint8Array | undefined, query: Uint8Array) => { code?: string, records?: any[] }} */
function outcomeOf(bytes, query) {
  if (bytes === undefined) return { code: 'ETIMEOUT' };
  try {
    const { status, records } = readAnswer(bytes, query);
    return status === 0 ? { records } : { code: STATUS_CODES[status] ?? 'EBADRESP' };
  } catch {
    return { code: 'EBADRESP' };
  }
}

module.exports = { DnsClient };
