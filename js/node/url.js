// node:url.

const { unsupported } = require('internal/errors');
const { fileURLToPath, pathToFileURL } = require('internal/url/file');
const { UrlRecord } = require('internal/url/record');
const { validateObject } = require('internal/validators');
const { missingArguments } = require('internal/webidl');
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

/** @type {(url: unknown, options?: { auth?: boolean, fragment?: boolean, search?: boolean, unicode?: boolean }) => string} */
function format(url, options) {
  if (typeof url !== 'string') validateObject(url, 'urlObject');
  if (!(url instanceof URL)) throw unsupported('url.format() of a string or a legacy URL object');
  if (options) validateObject(options, 'options');
  const { href, hostname, credentials, isSpecial, hostStart, hostEnd, searchStart, hashStart } = new UrlRecord(url.href);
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
    __proto__: null,
    ...url,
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

module.exports = { URL, URLSearchParams, domainToASCII, domainToUnicode, fileURLToPath, format, pathToFileURL, urlToHttpOptions };
