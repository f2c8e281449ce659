// `url.resolve`: RFC 3986's resolution, with Node's deviations. The base may be relative, and in a URL such as
// `mailto:a@b/c` the "host" is only the first segment of the path.

const { SLASHED, Url, pathOf } = require('internal/url/legacy');

/** @typedef {Record<string, any>} Parts */

const AUTHORITY = ['auth', 'host', 'hostname', 'port'];

/** @type {(base: Parts, relative: Parts) => Parts} */
function resolve(base, relative) {
  const result = Object.assign(Reflect.construct(Url, []), base, { hash: relative.hash });
  if (relative.href !== '') {
    if (relative.slashes && !relative.protocol) takeAllButScheme(result, relative);
    else if (relative.protocol && relative.protocol !== base.protocol) changeScheme(result, relative);
    else merge(result, relative);
    result.path = pathOf(result);
  }
  result.href = result.format();
  return result;
}

/** @type {(result: Parts, relative: Parts) => void} */
function takeAllButScheme(result, relative) {
  Object.assign(result, relative, { protocol: result.protocol });
  if (SLASHED.test(result.protocol) && result.hostname) result.pathname ||= '/';
}

/** @type {(result: Parts, relative: Parts) => void} */
function changeScheme(result, relative) {
  const { slashes } = result;
  Object.assign(result, relative);
  if (!SLASHED.test(relative.protocol)) return;
  result.slashes ||= slashes;
  if (!relative.host && relative.protocol !== 'file:') {
    // In `https:example.com/a`, the first segment is the host.
    const [host, ...segments] = (relative.pathname ?? '').replace(/^\/+/, '').split('/');
    Object.assign(result, { host, hostname: host, pathname: `/${segments.join('/')}` });
  }
  result.host ??= '';
  result.hostname ||= result.host;
}

/** @type {(result: Parts, relative: Parts) => void} */
function merge(result, relative) {
  const hostIsSegment = Boolean(result.protocol) && !SLASHED.test(result.protocol);
  const pathToMerge = (/** @type {Parts} */ url) => (hostIsSegment ? pathWithHost(url) : (url.pathname ?? ''));
  const basePath = pathToMerge(result);
  const path = pathToMerge(relative);
  const replacesPath = Boolean(relative.host) || path.startsWith('/');
  const isRooted = hostIsSegment
    ? path.startsWith('/') || basePath.startsWith('/')
    : replacesPath || basePath.startsWith('/') || Boolean(result.host);

  if (path === '' && !replacesPath) {
    if (relative.search !== null) Object.assign(result, { search: relative.search, query: relative.query });
    return;
  }
  Object.assign(result, {
    search: relative.search,
    query: relative.query,
    slashes: result.slashes || relative.slashes,
  });
  if (!hostIsSegment && relative.host !== null) {
    const auth = relative.auth ?? (relative.host === result.host ? result.auth : null);
    for (const field of AUTHORITY) result[field] = relative[field];
    result.auth = auth;
  }
  if (hostIsSegment && relative.host) result.auth = null;

  const joined = replacesPath ? path : basePath.slice(0, basePath.lastIndexOf('/') + 1) + path;
  const merged = removeDots(joined, isRooted || Boolean(result.host));
  if (hostIsSegment) splitHost(result, merged, relative.auth);
  else result.pathname = (isRooted && !merged.startsWith('/') && joined !== '' ? `/${merged}` : merged) || null;
}

/** @param {Parts} url */
function pathWithHost({ host, pathname }) {
  return !host || !pathname || pathname.startsWith('/') ? (host ?? '') + (pathname ?? '') : `${host}/${pathname}`;
}

/** @type {(result: Parts, path: string, auth: string | null) => void} */
function splitHost(result, path, auth) {
  const [first] = path.split('/', 1);
  const at = first.indexOf('@');
  const host = at > 0 ? first.slice(at + 1) : first;
  Object.assign(result, { host, hostname: host, port: null, pathname: path.slice(first.length) || null });
  result.auth = auth || (at > 0 ? first.slice(0, at) : result.auth);
}

/** @type {(path: string, isRooted: boolean) => string} A path without a root keeps the `..` that lead out of it. */
function removeDots(path, isRooted) {
  const segments = path.split('/');
  /** @type {string[]} */
  const kept = [];
  for (const segment of segments) {
    if (segment === '..' && kept.length > 0 && kept.at(-1) !== '..') kept.pop();
    else if (segment !== '.' && !(segment === '..' && isRooted)) kept.push(segment);
  }
  const endsInDots = segments.at(-1) === '.' || segments.at(-1) === '..';
  if (endsInDots && !kept.join('/').endsWith('/')) kept.push('');
  const result = kept.join('/');
  return path.startsWith('/') && !result.startsWith('/') ? `/${result}` : result;
}

module.exports = { resolve };
