// The URL standard's setters. Each puts the new part into the serialized URL, with whatever could end
// that part escaped or cut off, and leaves the rest to the parser. `undefined` means no change.

const { SPECIAL_PROTOCOLS, UrlRecord, parseRecord } = require('internal/url/record');

/** @typedef {InstanceType<typeof UrlRecord>} Url */

/** @satisfies {Record<string, (url: Url, value: string) => Url | undefined>} */
const setters = {
  protocol(url, value) {
    const protocol = /^[a-z][a-z\d+.-]*:/i.exec(`${withoutBreaks(value)}:`)?.[0].toLowerCase();
    if (protocol === undefined || SPECIAL_PROTOCOLS.includes(protocol) !== url.isSpecial) return undefined;
    if (protocol === 'file:' && (url.credentials !== '' || url.port !== '')) return undefined;
    if (url.protocol === 'file:' && url.host === '') return undefined;
    return splice(url, 0, url.protocolEnd, protocol);
  },

  username: (url, value) => withCredentials(url, escapeCredential(value), url.password),
  password: (url, value) => withCredentials(url, url.username, escapeCredential(value)),

  /** @returns {Url | undefined} */
  host(url, value) {
    const [hostname, port] = splitHost(url, value);
    const changed = withHostname(url, hostname, port);
    return (changed && port && setters.port(changed, port)) || changed;
  },

  hostname(url, value) {
    const [hostname, port] = splitHost(url, value);
    return port === undefined ? withHostname(url, hostname, port) : undefined;
  },

  port(url, value) {
    const digits = value === '' ? '' : /^\d+/.exec(withoutBreaks(value))?.[0];
    if (digits === undefined || !takesCredentialsAndPort(url)) return undefined;
    return splice(url, url.hostEnd, url.pathStart, `:${digits}`);
  },

  pathname(url, value) {
    if (url.hasOpaquePath) return undefined;
    const path = escape(withoutBreaks(value), /[\0- #?]/g);
    const isRooted = path[0] === '/' || (url.isSpecial && path[0] === '\\') || (path === '' && url.hasHost);
    const rooted = isRooted ? path : `/${path}`;
    return splice(url, url.pathStart, url.searchStart, url.hasHost ? rooted : `/.${rooted}`);
  },

  search(url, value) {
    const query = escape(withoutBreaks(value[0] === '?' ? value.slice(1) : value), /[\0- #]/g);
    return splice(url, url.searchStart, url.hashStart, value === '' ? '' : `?${query}`);
  },

  hash(url, value) {
    const fragment = escape(withoutBreaks(value[0] === '#' ? value.slice(1) : value), /[\0- ]/g);
    return splice(url, url.hashStart, url.href.length, value === '' ? '' : `#${fragment}`);
  },
};

/** @type {(url: Url, username: string, password: string) => Url | undefined} */
function withCredentials(url, username, password) {
  if (!takesCredentialsAndPort(url)) return undefined;
  return splice(url, url.protocolEnd, url.hostStart, `//${username}:${password}@`);
}

/** @type {(url: Url, hostname: string, port: string | undefined) => Url | undefined} */
function withHostname(url, hostname, port) {
  if (url.hasOpaquePath || hostname.includes('@')) return undefined;
  // The parser would take "C|" for a drive, not for a host.
  if (url.protocol === 'file:' && (port !== undefined || hostname.includes('|'))) return undefined;
  const needsHost =
    (url.isSpecial && url.protocol !== 'file:') || url.credentials !== '' || url.port !== '' || port !== undefined;
  if (hostname === '' && needsHost) return undefined;

  const parsed = parseRecord(`${url.protocol}//${hostname}/`)?.hostname;
  if (parsed === undefined) return undefined;
  const { href, hostStart, hostEnd } = url;
  if (url.hasHost) return new UrlRecord(href.slice(0, hostStart) + parsed + href.slice(hostEnd));
  return new UrlRecord(`${url.protocol}//${parsed}${url.pathname}${href.slice(url.searchStart)}`);
}

/** @type {(url: Url, value: string) => [hostname: string, port: string | undefined]} */
function splitHost(url, value) {
  const [host] = withoutBreaks(value).split(url.isSpecial ? /[/?#\\]/ : /[/?#]/, 1);
  const colon = host.indexOf(':', host[0] === '[' ? host.indexOf(']') : 0);
  return colon === -1 ? [host, undefined] : [host.slice(0, colon), host.slice(colon + 1)];
}

/** @param {Url} url */
function takesCredentialsAndPort(url) {
  return url.hostname !== '' && url.protocol !== 'file:';
}

/** @type {(url: Url, start: number, end: number, text: string) => Url | undefined} */
function splice({ href }, start, end, text) {
  return parseRecord(href.slice(0, start) + text + href.slice(end));
}

/** @param {string} text */
function withoutBreaks(text) {
  // Replace lone surrogates first, or two of them could form a pair where a break was removed.
  return text.toWellFormed().replace(/[\t\n\r]/g, '');
}

/** @param {string} text */
function escapeCredential(text) {
  return escape(text, /[\0- #/:?@\\]/g);
}

/** @type {(text: string, characters: RegExp) => string} */
function escape(text, characters) {
  // A replacement by a function is slow to start, even if nothing matches.
  return text.search(characters) === -1 ? text : text.replace(characters, encodeURIComponent);
}

module.exports = { setters };
