// Checks the arguments of KV's calls. Programs match Workers' errors by their text, so these have the same.

const buffer = internalBinding('buffer');

const MAX_KEY_BYTES = 512;
const MAX_METADATA_BYTES = 1024;
const MAX_VALUE_BYTES = 25 << 20;
const MAX_KEYS_TO_GET = 100;
const MAX_KEYS_TO_LIST = 1000;

/** In seconds. */
const MIN_CACHE_TTL = 30;
const MIN_LIFETIME = 60;

const TYPES = ['text', 'json', 'arrayBuffer', 'stream'];

/** @type {(method: string, status: number, reason: string) => Error} */
function failure(method, status, reason) {
  return new Error(`KV ${method} failed: ${status} ${reason}`);
}

/** @type {(method: string, value: unknown) => string} */
function toKey(method, value) {
  const key = toShortText(method, value);
  if (key === '') throw new TypeError('Key name cannot be empty.');
  if (key === '.' || key === '..') throw new TypeError(`"${key}" is not allowed as a key name.`);
  return key;
}

/** @type {(values: unknown[]) => string[]} The keys of a call that gets several, each once. */
function toKeys(values) {
  if (values.length === 0) throw failure('GET_BULK', 400, 'You must request a minimum of 1 key');
  if (values.length > MAX_KEYS_TO_GET) {
    throw failure('GET_BULK', 400, `You can request a maximum of ${MAX_KEYS_TO_GET} keys`);
  }
  const keys = new Set(Array.from(values, (value) => toShortText('GET_BULK', value)));
  if (keys.has('')) throw failure('GET_BULK', 400, 'Key names must not be empty');
  const dots = ['.', '..'].find((name) => keys.has(name));
  if (dots) throw failure('GET_BULK', 400, `Illegal key name "${dots}". Please use a different name.`);
  return [...keys];
}

/** @type {(method: string, value: unknown) => string} A key or a prefix, as the store will have it. */
function toShortText(method, value) {
  const text = `${value}`;
  const bytes = buffer.utf8Length(text);
  if (bytes > MAX_KEY_BYTES) {
    throw failure(method, 414, `UTF-8 encoded length of ${bytes} exceeds key length limit of ${MAX_KEY_BYTES}.`);
  }
  return text.toWellFormed();
}

/**
 * The type in which a value is wanted. `cacheTtl` allows an old value, and every read here gives the newest.
 * @type {(method: 'GET' | 'GET_BULK', options: any) => string}
 */
function toType(method, options) {
  const { type: given = 'text', cacheTtl } = typeof options === 'object' ? (options ?? {}) : { type: options };
  const seconds = toInteger(cacheTtl) ?? MIN_CACHE_TTL;
  if (seconds < MIN_CACHE_TTL) {
    throw failure(method, 400, `Invalid cache_ttl of ${seconds}. Cache TTL must be at least ${MIN_CACHE_TTL}.`);
  }
  const type = `${given}`;
  if (method === 'GET_BULK' && type !== 'text' && type !== 'json') {
    throw failure(method, 400, `"${type}" is not a valid type. Use "json" or "text"`);
  }
  if (!TYPES.includes(type)) {
    throw new TypeError('Unknown response type. Possible types are "text", "arrayBuffer", "json", and "stream".');
  }
  return type;
}

/**
 * The result gives the time in seconds since 1970. A lifetime starts when that is called, since a value may be slow to come.
 * @type {(options: { expiration?: unknown, expirationTtl?: unknown }) => () => number | undefined}
 */
function toExpiration(options) {
  const expiration = toInteger(options.expiration);
  const lifetime = toInteger(options.expirationTtl);
  const now = Math.floor(Date.now() / 1000);
  if (lifetime !== undefined) {
    if (lifetime >= MIN_LIFETIME) return () => Math.floor(Date.now() / 1000) + lifetime;
    const rule =
      lifetime > 0 ? `Expiration TTL must be at least ${MIN_LIFETIME}.` : 'Please specify integer greater than 0.';
    throw failure('PUT', 400, `Invalid expiration_ttl of ${lifetime}. ${rule}`);
  }
  if (expiration === undefined || expiration >= now + MIN_LIFETIME) return () => expiration;
  const rule =
    expiration > now
      ? `Expiration times must be at least ${MIN_LIFETIME} seconds in the future.`
      : 'Please specify integer greater than the current number of seconds since the UNIX epoch.';
  throw failure('PUT', 400, `Invalid expiration of ${expiration}. ${rule}`);
}

/** @type {(metadata: unknown) => string | undefined} */
function toMetadataJson(metadata) {
  const json = metadata === null ? undefined : JSON.stringify(metadata);
  const bytes = buffer.utf8Length(json ?? '');
  if (bytes > MAX_METADATA_BYTES) {
    throw failure('PUT', 413, `Metadata length of ${bytes} exceeds limit of ${MAX_METADATA_BYTES}.`);
  }
  return json;
}

/** @param {number} bytes */
function checkValueSize(bytes) {
  if (bytes > MAX_VALUE_BYTES) {
    throw failure('PUT', 413, `Value length of ${bytes} exceeds limit of ${MAX_VALUE_BYTES}.`);
  }
  return bytes;
}

/** @param {unknown} value */
function toListLimit(value) {
  const limit = toInteger(value) ?? 0;
  if (limit > MAX_KEYS_TO_LIST) {
    const rule = `Please specify an integer less than ${MAX_KEYS_TO_LIST}.`;
    throw failure('GET', 400, `Invalid key_count_limit of ${limit}. ${rule}`);
  }
  return limit > 0 ? limit : MAX_KEYS_TO_LIST;
}

/** @type {(value: any) => number | undefined} The range catches a time that was given in milliseconds. */
function toInteger(value) {
  if (value === undefined) return undefined;
  const integer = Math.trunc(value) || 0;
  if (integer !== (integer | 0)) {
    throw new TypeError('Value out of range. Must be between -2147483648 and 2147483647 (inclusive).');
  }
  return integer;
}

module.exports = {
  checkValueSize,
  failure,
  toExpiration,
  toKey,
  toKeys,
  toListLimit,
  toMetadataJson,
  toShortText,
  toType,
};
