// `url.parse` and `url.format`: the lenient URLs that Node had before the standard. See also legacy_resolve.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');

/** Schemes whose URLs always have `//` and a path. */
const SLASHED = /^(?:https?|ftp|gopher|file|wss?):$/;
/** Matches a plain path with no host, as an HTTP server usually gets. Such a URL is taken as it is. */
const PLAIN_PATH = /^\/\/?(?!\/)[^\s#@\\]*$/;
const FIELDS = [
  'protocol',
  'slashes',
  'auth',
  'host',
  'port',
  'hostname',
  'hash',
  'search',
  'query',
  'pathname',
  'path',
  'href',
];

/** @this {any} */
function Url() {
  for (const field of FIELDS) this[field] = null;
}

/** @type {ThisType<any> & Record<string, Function>} */
const methods = {
  /** @type {(input: string, parseQuery?: boolean, slashesDenoteHost?: boolean) => unknown} */
  parse(input, parseQuery, slashesDenoteHost) {
    validateString(input, 'url');
    let rest = trim(input).replace(/^[^?#]*/, (front) => front.replaceAll('\\', '/'));
    const isPlain = !slashesDenoteHost && PLAIN_PATH.test(rest);
    if (!isPlain) rest = parseFront(this, rest, input, slashesDenoteHost);

    const [, pathname, search = null, hash = null] = /** @type {string[]} */ (/^([^?#]*)(\?[^#]*)?(#.*)?$/s.exec(rest));
    this.hash = hash;
    this.search = search;
    this.query = parseQuery ? require('node/querystring').parse(search?.slice(1)) : (search?.slice(1) ?? null);
    this.pathname = pathname || (this.hostname && SLASHED.test(this.protocol) ? '/' : null);
    this.path = pathOf(this);
    this.href = isPlain ? rest : this.format();
    return this;
  },

  /** Moves the port out of `host`. */
  parseHost() {
    const [, hostname, port] = /** @type {string[]} */ (/^(.*?)(?::(\d*))?$/s.exec(this.host));
    if (port) this.port = port;
    if (hostname) this.hostname = hostname;
  },

  format() {
    const protocol = this.protocol && !this.protocol.endsWith(':') ? `${this.protocol}:` : this.protocol || '';
    const authority = formatAuthority(this);
    let pathname = (this.pathname || '').replace(/[#?]/g, encodeURIComponent);
    const isSlashed = this.slashes || (authority !== '' && SLASHED.test(protocol));
    if (isSlashed) pathname = withPrefix('/', pathname);
    const search =
      this.search || (typeof this.query === 'object' ? require('node/querystring').stringify(this.query) : '');
    const slashes = isSlashed || protocol === 'file:' ? '//' : '';
    return (
      protocol +
      slashes +
      authority +
      pathname +
      withPrefix('?', search.replaceAll('#', '%23')) +
      withPrefix('#', this.hash || '')
    );
  },

  /** @param {unknown} relative */
  resolve(relative) {
    return this.resolveObject(parse(relative, false, true)).format();
  },

  /** @param {any} relative */
  resolveObject(relative) {
    return require('internal/url/legacy_resolve').resolve(
      this,
      typeof relative === 'string' ? parse(relative, false, true) : relative,
    );
  },
};
Object.assign(Url.prototype, methods);

/** @type {(url: any, parseQuery?: boolean, slashesDenoteHost?: boolean) => any} */
function parse(url, parseQuery, slashesDenoteHost) {
  return url instanceof Url ? url : Reflect.construct(Url, []).parse(url, parseQuery, slashesDenoteHost);
}

/**
 * Parses the scheme and the authority into `url`. Returns the text after the host.
 * @type {(url: any, text: string, input: string, slashesDenoteHost?: boolean) => string}
 */
function parseFront(url, text, input, slashesDenoteHost) {
  const scheme = /^[a-z\d.+-]+:/i.exec(text)?.[0];
  if (scheme) url.protocol = scheme.toLowerCase();
  let rest = text.slice(scheme?.length);
  if (url.protocol === 'javascript:') return rest;

  if (rest.startsWith('//') && (scheme || slashesDenoteHost || /^\/\/[^@/]+@[^@/]/.test(rest))) {
    url.slashes = true;
    rest = parseAuthority(url, rest.slice(2), input);
  } else if (scheme && !SLASHED.test(scheme)) {
    rest = parseAuthority(url, rest, input);
  }
  return rest.replace(/[\t\n\r "'<>\\^`{|}]/g, (character) =>
    character === "'" ? '%27' : encodeURIComponent(character),
  );
}

/**
 * Parses the credentials, host and port into `url`. Returns the text after them.
 * @type {(url: any, text: string, input: string) => string}
 */
function parseAuthority(url, text, input) {
  const [whole] = text.split(/[/?#]/, 1);
  const authority = whole.replace(/[\t\n\r]/g, '');
  const at = authority.lastIndexOf('@');
  if (at !== -1) url.auth = decodeURIComponent(authority.slice(0, at));
  url.host = authority.slice(at + 1).split(/[ "%';<>\\^`{|}]/, 1)[0];
  const rest = authority.slice(at + 1 + url.host.length) + text.slice(whole.length);

  url.parseHost();
  const given = url.hostname ?? '';
  const isIPv6 = given.startsWith('[') && given.endsWith(']');
  if (!isIPv6 && given.includes(':')) throw invalidArgValue('url', input, 'has an invalid port');
  let hostname = given.length > 255 ? '' : given.toLowerCase();
  if (hostname !== '') {
    if (!isIPv6 && /[^\0-\x7f]/.test(hostname)) hostname = internalBinding('url').domainToASCII(hostname);
    // Refuse a name that a stricter parser would read as another host.
    if (hostname === '' || (isIPv6 ? /\0/ : /[\0[\]]/).test(hostname)) {
      throw Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input });
    }
  }
  url.host = url.port ? `${hostname}:${url.port}` : hostname;
  url.hostname = isIPv6 ? hostname.slice(1, -1) : hostname;
  return isIPv6 && !rest.startsWith('/') ? `/${rest}` : rest;
}

/** @param {any} url */
function formatAuthority({ auth, host, hostname, port }) {
  if (!host && !hostname) return '';
  host ||=
    (hostname.includes(':') && !hostname.startsWith('[') ? `[${hostname}]` : hostname) + (port ? `:${port}` : '');
  return auth ? `${encodeURIComponent(auth).replaceAll('%3A', ':')}@${host}` : host;
}

/** @param {{ pathname: string | null, search: string | null }} url */
function pathOf({ pathname, search }) {
  return (pathname ?? '') + (search ?? '') || null;
}

/** @type {(prefix: string, text: string) => string} */
function withPrefix(prefix, text) {
  return text === '' || text.startsWith(prefix) ? text : prefix + text;
}

/**
 * Trims whitespace and control characters.
 * @param {string} text
 */
function trim(text) {
  const isBlank = (/** @type {number} */ index) =>
    text[index] <= ' ' || text[index] === '\xa0' || text[index] === '\ufeff';
  let start = 0;
  let end = text.length;
  while (start < end && isBlank(start)) start++;
  while (start < end && isBlank(end - 1)) end--;
  return text.slice(start, end);
}

module.exports = { SLASHED, Url, parse, pathOf };
