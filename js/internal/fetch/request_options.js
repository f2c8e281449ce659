// The members of a RequestInit that few requests use. Requests that set none share one object of defaults.

const { invalidArgValue, unsupported } = require('internal/errors/codes');

const DEFAULT_OPTIONS = Object.freeze({
  cache: /** @type {string} */ ('default'),
  /** `cf.cacheKey`, which `caches` uses in place of the URL. */
  cacheKey: /** @type {string} */ (''),
  credentials: /** @type {string} */ ('same-origin'),
  integrity: /** @type {string} */ (''),
  keepalive: /** @type {boolean} */ (false),
  mode: /** @type {string} */ ('cors'),
  redirect: /** @type {string} */ ('follow'),
  referrer: /** @type {string} */ ('about:client'),
  referrerPolicy: /** @type {string} */ (''),
});

/** @typedef {typeof DEFAULT_OPTIONS} Options */

const CHOICES = {
  cache: ['default', 'no-store', 'reload', 'no-cache', 'force-cache', 'only-if-cached'],
  credentials: ['omit', 'same-origin', 'include'],
  duplex: ['half'],
  mode: ['same-origin', 'no-cors', 'cors'],
  priority: ['high', 'low', 'auto'],
  redirect: ['follow', 'error', 'manual'],
  referrerPolicy: [
    '',
    'no-referrer',
    'no-referrer-when-downgrade',
    'same-origin',
    'origin',
    'strict-origin',
    'origin-when-cross-origin',
    'strict-origin-when-cross-origin',
    'unsafe-url',
  ],
};

/** @type {(init: Record<string, any>, inherited: Options) => Options} */
function readOptions(init, inherited) {
  const {
    cache,
    credentials,
    dispatcher,
    duplex,
    integrity,
    keepalive,
    mode,
    priority,
    redirect,
    referrer,
    referrerPolicy,
    window,
  } = init;
  if (dispatcher !== undefined && dispatcher !== null) throw unsupported("The 'dispatcher' option of fetch");
  if (window !== undefined && window !== null) throw invalidArgValue('init.window', window, 'must be null');
  choose('duplex', duplex);
  // `priority` is checked and then ignored: no request ever waits for another.
  choose('priority', priority);
  const cacheKey = init.cf?.cacheKey;
  const isPlain =
    cache === undefined &&
    credentials === undefined &&
    integrity === undefined &&
    keepalive === undefined &&
    cacheKey === undefined &&
    mode === undefined &&
    redirect === undefined &&
    referrer === undefined &&
    referrerPolicy === undefined;
  if (isPlain && inherited === DEFAULT_OPTIONS) return inherited;

  // The standard lets only an exact copy of a request keep its referrer.
  const isExactCopy =
    isPlain && [init.method, init.headers, init.body, init.signal].every((member) => member === undefined);
  const referral = isExactCopy ? inherited : DEFAULT_OPTIONS;
  const options = {
    cache: choose('cache', cache) ?? inherited.cache,
    cacheKey: cacheKey ? `${cacheKey}` : inherited.cacheKey,
    credentials: choose('credentials', credentials) ?? inherited.credentials,
    integrity: integrity === undefined ? inherited.integrity : `${integrity}`,
    keepalive: keepalive === undefined ? inherited.keepalive : Boolean(keepalive),
    mode: choose('mode', mode) ?? inherited.mode,
    redirect: choose('redirect', redirect) ?? inherited.redirect,
    referrer: referrer === undefined ? referral.referrer : toReferrer(`${referrer}`),
    referrerPolicy: choose('referrerPolicy', referrerPolicy) ?? referral.referrerPolicy,
  };
  if (options.cache === 'only-if-cached' && options.mode !== 'same-origin') {
    throw invalidArgValue('init.cache', options.cache, "needs the mode 'same-origin'");
  }
  return options;
}

/** @type {(name: keyof typeof CHOICES, value: unknown) => string | undefined} */
function choose(name, value) {
  if (value === undefined) return undefined;
  const text = `${value}`;
  if (CHOICES[name].includes(text)) return text;
  throw invalidArgValue(`init.${name}`, value, `must be one of: '${CHOICES[name].join("', '")}'`);
}

/** @param {string} text */
function toReferrer(text) {
  return text === '' ? '' : require('internal/fetch/url').resolveURL(text).href;
}

module.exports = { DEFAULT_OPTIONS, readOptions };
