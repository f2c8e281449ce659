// Conversions between POSIX paths and file: URLs.

const { coded, invalidArgType, unsupported } = require('internal/errors/codes');
const { validateString } = require('internal/errors/validators');
const { URL, isURL } = require('web/url');

/** @type {(url: any, options?: { windows?: boolean }) => string} */
function fileURLToPath(url, options) {
  return decodeURIComponent(encodedPathOf(url, options));
}

/** @type {(url: any, options?: { windows?: boolean }) => string} */
function encodedPathOf(url, options) {
  if (options?.windows) throw unsupported('A Windows file URL');
  if (typeof url !== 'string' && !isURL(url)) throw invalidArgType('path', 'of type string or an instance of URL', url);
  const input = typeof url === 'string' ? new URL(url) : url;
  if (input.protocol !== 'file:') throw coded(TypeError, 'ERR_INVALID_URL_SCHEME', 'The URL must be of scheme file');
  if (input.hostname !== '') {
    throw coded(
      TypeError,
      'ERR_INVALID_FILE_URL_HOST',
      `File URL host must be "localhost" or empty on ${process.platform}`,
    );
  }
  if (/%2f/i.test(input.pathname)) {
    const message = 'File URL path must not include encoded / characters';
    throw Object.assign(coded(TypeError, 'ERR_INVALID_FILE_URL_PATH', message), { input });
  }
  return input.pathname;
}

/** @type {(path: string, options?: { windows?: boolean }) => InstanceType<typeof URL>} */
function pathToFileURL(path, options) {
  if (options?.windows) throw unsupported('A Windows file URL');
  validateString(path, 'path');
  const resolved = require('node/path').resolve(path);
  const slash = path.endsWith('/') && resolved !== '/' ? '/' : '';
  // `encodeURI` leaves `#`, `?` and `~` alone, and Node escapes them.
  const escaped = encodeURI(resolved.toWellFormed()).replace(/[#?]/g, encodeURIComponent).replaceAll('~', '%7E');
  return new URL(`file://${escaped}${slash}`);
}

module.exports = { encodedPathOf, fileURLToPath, pathToFileURL };
