// A serialized URL and the offsets of its parts, from which every getter is a slice.
//
//   https://user:pass@example.com:8080/a/b?query#hash
//         |           |          |    |   |     `hashStart
//         |           |          |    |   `searchStart
//         |           |          |    `pathStart
//         |           `hostStart `hostEnd
//         `protocolEnd

const binding = internalBinding('url');

const SPECIAL_PROTOCOLS = ['http:', 'https:', 'file:', 'ws:', 'wss:', 'ftp:'];

class UrlRecord {
  /** @param {string} href The parser's output, in which a delimiter inside a part is always escaped. */
  constructor(href) {
    this.href = href;
    this.protocolEnd = href.indexOf(':') + 1;
    this.hashStart = find(href, '#', 0, href.length);
    this.searchStart = find(href, '?', 0, this.hashStart);
    /** Whether the URL has a host, which may be the empty string. */
    this.hasHost = href.startsWith('//', this.protocolEnd);
    this.pathStart = this.hasHost ? find(href, '/', this.protocolEnd + 2, this.searchStart) : this.protocolEnd;
  }

  get hostStart() {
    if (!this.hasHost) return this.protocolEnd;
    const credentialsEnd = find(this.href, '@', this.protocolEnd, this.pathStart);
    return credentialsEnd < this.pathStart ? credentialsEnd + 1 : this.protocolEnd + 2;
  }
  get hostEnd() {
    const { href, hostStart, pathStart } = this;
    const isAddress = hostStart < pathStart && href[hostStart] === '[';
    return find(href, ':', isAddress ? href.indexOf(']', hostStart) : hostStart, pathStart);
  }

  get protocol() {
    return this.href.slice(0, this.protocolEnd);
  }
  get credentials() {
    return this.href.slice(this.protocolEnd + 2, this.hostStart - 1);
  }
  get username() {
    return this.credentials.split(':')[0];
  }
  get password() {
    return this.credentials.split(':')[1] ?? '';
  }
  get host() {
    return this.href.slice(this.hostStart, this.pathStart);
  }
  get hostname() {
    return this.href.slice(this.hostStart, this.hostEnd);
  }
  get port() {
    return this.href.slice(this.hostEnd + 1, this.pathStart);
  }
  get search() {
    return this.hashStart - this.searchStart > 1 ? this.href.slice(this.searchStart, this.hashStart) : '';
  }
  get hash() {
    return this.href.length - this.hashStart > 1 ? this.href.slice(this.hashStart) : '';
  }

  get pathname() {
    // In a URL without a host, the parser puts "/." before a path that starts with "//" and would be read as a host.
    const guard = !this.hasHost && this.href.startsWith('/.//', this.pathStart) ? 2 : 0;
    return this.href.slice(this.pathStart + guard, this.searchStart);
  }

  get hasOpaquePath() {
    return !this.hasHost && this.href[this.pathStart] !== '/';
  }
  get isSpecial() {
    return SPECIAL_PROTOCOLS.includes(this.protocol);
  }
}

/**
 * The index of `character` between `start` and `end`, or `end` if the character is not there.
 * @type {(text: string, character: string, start: number, end: number) => number}
 */
function find(text, character, start, end) {
  const index = text.indexOf(character, start);
  return index === -1 || index > end ? end : index;
}

/** @type {(input: string, base?: string) => UrlRecord | undefined} */
function parseRecord(input, base) {
  const href = binding.parse(input, base);
  return href === undefined ? undefined : new UrlRecord(href);
}

module.exports = { SPECIAL_PROTOCOLS, UrlRecord, parseRecord };
