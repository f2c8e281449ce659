// The URLs of requests and redirects.

const { coded } = require('internal/errors/codes');
const { parseRecord } = require('internal/url/record');

/** @returns {string | undefined} What relative URLs resolve against. */
function baseURL() {
  const { location } = /** @type {any} */ (globalThis);
  return location?.href === undefined ? undefined : `${location.href}`;
}

/** @param {string} input */
function resolveURL(input) {
  const url = parseRecord(input, baseURL()) ?? parseRecord(input);
  if (url !== undefined) return url;
  const cause = Object.assign(coded(TypeError, 'ERR_INVALID_URL', 'Invalid URL'), { input });
  throw new TypeError(`Failed to parse URL from ${input}`, { cause });
}

/** @param {NonNullable<ReturnType<typeof parseRecord>>} url */
function originOf(url) {
  return `${url.protocol}//${url.host}`;
}

module.exports = { baseURL, originOf, resolveURL };
