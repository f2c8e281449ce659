// node:url: the standard URL classes, the legacy `url.parse` API, and conversions between file URLs and paths.

const { invalidArgType } = require('internal/errors/codes');
const { encodedPathOf, fileURLToPath, pathToFileURL } = require('internal/url/file');
const { Url, parse } = require('internal/url/legacy');
const { UrlRecord } = require('internal/url/record');
const { validateObject } = require('internal/errors/validators');
const { missingArguments } = require('internal/webidl/common');
const { URL, URLSearchParams } = require('web/url');

const binding = internalBinding('url');

/** @param {unknown} domain */
function domainToASCII(domain) {
  if (arguments.length === 0) throw missingArguments('domain');
  return binding.domainToASCII(`${domain}`);
}

/** @param {unknown} domain */
function domainToUnicode(domain) {
  if (arguments.length === 0) throw missingArguments('domain');
  return binding.domainToUnicode(`${domain}`);
}

/**
 * @type {(
 *   url: unknown,
 *   options?: { auth?: boolean, fragment?: boolean, search?: boolean, unicode?: boolean },
 * ) => string}
 */
function format(url, options) {
  if (typeof url === 'string') return parse(url).format();
  if (typeof url !== 'object' || url === null) throw invalidArgType('urlObject', 'one of type object or string', url);
  if (!(url instanceof URL)) return Url.prototype.format.call(url);
  if (options) validateObject(options, 'options');
  const { href, hostname, credentials, isSpecial, hostStart, hostEnd, searchStart, hashStart } = new UrlRecord(
    url.href,
  );
  return [
    credentials === '' || (options?.auth ?? true) ? href.slice(0, hostStart) : `${url.protocol}//`,
    options?.unicode && isSpecial ? domainToUnicode(hostname) : hostname,
    href.slice(hostEnd, searchStart),
    (options?.search ?? true) ? href.slice(searchStart, hashStart) : '',
    (options?.fragment ?? true) ? href.slice(hashStart) : '',
  ].join('');
}

/** @type {(url: any) => Record<string, unknown>} */
function urlToHttpOptions(url) {
  validateObject(url, 'url');
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  return {
    ...url,
    __proto__: null,
    protocol,
    hostname: hostname?.startsWith('[') ? hostname.slice(1, -1) : hostname,
    hash,
    search,
    pathname,
    path: `${pathname || ''}${search || ''}`,
    href,
    ...(port !== '' && { port: Number(port) }),
    ...((username || password) && { auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}` }),
  };
}

/** @type {(base: unknown, relative: unknown) => string} */
function resolve(base, relative) {
  return parse(base, false, true).resolve(relative);
}

/** @type {(base: unknown, relative: unknown) => unknown} */
function resolveObject(base, relative) {
  return base ? parse(base, false, true).resolveObject(relative) : relative;
}

/**
 * Like `fileURLToPath`, for a path that is not UTF-8.
 * @type {(url: any, options?: { windows?: boolean }) => Uint8Array}
 */
function fileURLToPathBuffer(url, options) {
  return require('node/querystring').unescapeBuffer(encodedPathOf(url, options));
}

/** A proxy that loads the large polyfill on first use. A getter would load it for every `import` of this module. */
const URLPattern = new Proxy(function () {}, {
  construct: (_, args, Class) => Reflect.construct(require('web/url_pattern').URLPattern, args, Class),
  get: (_, key) => require('web/url_pattern').URLPattern[key],
});

module.exports = {
  URL,
  URLPattern,
  URLSearchParams,
  Url,
  domainToASCII,
  domainToUnicode,
  fileURLToPath,
  fileURLToPathBuffer,
  format,
  parse,
  pathToFileURL,
  resolve,
  resolveObject,
  urlToHttpOptions,
};
