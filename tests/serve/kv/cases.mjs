// Calls of KV's API, each with what it returns or throws. `expected.json` is the answer of `wrangler dev` to this Worker.

const MIB = 1 << 20;
const encode = (text) => new TextEncoder().encode(text);
const streamOf = (...chunks) =>
  new ReadableStream({ pull: (out) => (chunks.length > 0 ? out.enqueue(chunks.shift()) : out.close()) });
const names = ({ keys }) => keys.map(({ name }) => name);
const nameOfError = (call) => Promise.try(call).catch((error) => error.name);
const inAnHour = () => Math.floor(Date.now() / 1000) + 3600;

/** Each case gets an empty namespace, and a function that puts a value under `k` and gets it back. */
const cases = {
  'a missing key': (kv) => Promise.all(['text', 'json', 'arrayBuffer', 'stream'].map((type) => kv.get('k', type))),
  'a missing key with metadata': (kv) => kv.getWithMetadata('k'),
  'what put and delete return': async (kv) => [await kv.put('k', 'v'), await kv.delete('k'), await kv.delete('k')],
  text: (_, roundTrip) => roundTrip('é😀\0'),
  'empty text': (_, roundTrip) => roundTrip(''),
  'bytes that are not UTF-8, as text': (_, roundTrip) => roundTrip(new Uint8Array([97, 255, 98])),
  json: (_, roundTrip) => roundTrip('{"a":[1]}', 'json'),
  'json by options': (_, roundTrip) => roundTrip('[1]', { type: 'json', cacheTtl: 60 }),
  'json with a byte order mark': (_, roundTrip) => nameOfError(() => roundTrip('\ufeff[1]', 'json')),
  'text with a byte order mark': async (_, roundTrip) => (await roundTrip('\ufeffa')).length,
  'text that is not JSON': (_, roundTrip) => roundTrip('x', 'json').catch((error) => error.name),
  'an ArrayBuffer': (_, roundTrip) => roundTrip(new Uint8Array([0, 255]).buffer, 'arrayBuffer'),
  'an empty ArrayBuffer': (_, roundTrip) => roundTrip(new ArrayBuffer(0), 'arrayBuffer'),
  'part of a buffer': (_, roundTrip) => roundTrip(new DataView(encode('abcd').buffer, 1, 2)),
  'wide elements': (_, roundTrip) => roundTrip(new Uint16Array([1, 2]), 'arrayBuffer'),
  'a buffer that changes after put': async (kv) => {
    const bytes = encode('abc');
    const put = kv.put('k', bytes);
    bytes.fill(0);
    await put;
    return kv.get('k');
  },
  'a stream': async (_, roundTrip) =>
    new Response(await roundTrip(streamOf(encode('a'), encode('b').buffer), 'stream')).text(),
  'an empty stream': async (_, roundTrip) => new Response(await roundTrip(streamOf(), 'stream')).text(),
  'a stream into a buffer': async (_, roundTrip) => {
    const reader = (await roundTrip('abc', 'stream')).getReader({ mode: 'byob' });
    return [...(await reader.read(new Uint8Array(2))).value];
  },
  "a response's body": (_, roundTrip) => roundTrip(new Response('abc').body),
  'a stream of text': (_, roundTrip) => roundTrip(streamOf('a')),
  'a stream of numbers': (_, roundTrip) => nameOfError(() => roundTrip(streamOf(1))),
  'a locked stream': (kv) => {
    const stream = streamOf();
    stream.getReader();
    return kv.put('k', stream).catch((error) => error.name);
  },
  'a stream that fails': async (kv) => {
    const stream = new ReadableStream({ pull: (out) => out.error(new Error('broken')) });
    return [await kv.put('k', stream).catch((error) => error.message), await kv.get('k')];
  },
  'a number': (_, roundTrip) => roundTrip(12),
  'a boolean': (_, roundTrip) => roundTrip(true),
  null: (_, roundTrip) => roundTrip(null),
  undefined: (_, roundTrip) => roundTrip(undefined).then((value) => [typeof value, value.length]),
  'no value': (kv) => nameOfError(() => kv.put('k')),
  'an object': (_, roundTrip) => roundTrip({}),
  'a Blob': (_, roundTrip) => roundTrip(new Blob(['a'])),
  'the largest value': async (_, roundTrip) => (await roundTrip(new Uint8Array(25 * MIB), 'arrayBuffer')).byteLength,
  'a value that is too large': (_, roundTrip) => roundTrip(new Uint8Array(25 * MIB + 1)),
  'an unknown type': (_, roundTrip) => roundTrip('v', 'blob'),
  'options with no type': (_, roundTrip) => Promise.all([{}, { type: undefined }].map((it) => roundTrip('v', it))),
  'null as options': (_, roundTrip) => roundTrip('v', null),
  'a short cacheTtl': (kv) => kv.get('k', { cacheTtl: 29 }),

  'an empty key': (kv) => kv.get(''),
  'a dot': (kv) => kv.put('.', ''),
  'two dots': (kv) => kv.delete('..'),
  'no key': (kv) => nameOfError(() => kv.get()),
  'undefined and null as keys': (kv) => Promise.all([kv.get(undefined), kv.get(null)]),
  'a number as a key': (kv) => kv.put(1, 'v').then(() => kv.get(1)),
  'the longest key': (kv) => kv.put('é'.repeat(256), 'v').then(() => kv.get('é'.repeat(256))),
  'a long key to get': (kv) => kv.get('é'.repeat(257)),
  'a long key to put': (kv) => kv.put('k'.repeat(513), ''),
  'a long key to delete': (kv) => kv.delete('k'.repeat(513)),

  metadata: (kv) => kv.put('k', '1', { metadata: { a: ['é😀'] } }).then(() => kv.getWithMetadata('k', 'json')),
  'falsy metadata': async (kv) => {
    for (const metadata of [0, '', false, null, undefined]) await kv.put(`k${metadata}`, '', { metadata });
    return kv.list();
  },
  'a put replaces metadata and expiry': async (kv) => {
    await kv.put('k', 'a', { metadata: 1, expirationTtl: 60 });
    await kv.put('k', 'b');
    return [await kv.getWithMetadata('k'), await kv.list()];
  },
  'the longest metadata': (kv) => kv.put('k', '', { metadata: 'm'.repeat(1022) }),
  'long metadata': (kv) => kv.put('k', '', { metadata: 'm'.repeat(1023) }),

  expiration: async (kv) => {
    const expiration = inAnHour();
    await kv.put('k', '', { expiration: expiration + 0.5 });
    return (await kv.list()).keys[0].expiration - expiration;
  },
  'expirationTtl comes first': async (kv) => {
    await kv.put('k', '', { expiration: 1, expirationTtl: '3600' });
    return Math.abs((await kv.list()).keys[0].expiration - inAnHour()) < 600;
  },
  'a short expirationTtl': (kv) => kv.put('k', '', { expirationTtl: 59 }),
  'an expirationTtl of zero': (kv) => kv.put('k', '', { expirationTtl: 0 }),
  'an expirationTtl of null': (kv) => kv.put('k', '', { expirationTtl: null }),
  'an expirationTtl that is no number': (kv) => kv.put('k', '', { expirationTtl: 'soon' }),
  'a past expiration': (kv) => kv.put('k', '', { expiration: 1000 }),
  'a near expiration': (kv) =>
    kv.put('k', '', { expiration: inAnHour() - 3545 }).catch((error) => error.message.replace(/\d{10}/, 'N')),
  'an expiration in milliseconds': (kv) => kv.put('k', '', { expiration: 4e12 }),

  'several keys': async (kv) => {
    await kv.put('b', '[2]', { metadata: 'm' });
    await kv.put('a', '1');
    const keys = ['b', 'none', 'a', 'b'];
    return [await kv.get(keys), await kv.get(keys, 'json'), await kv.getWithMetadata(keys, { type: 'json' })];
  },
  'no keys': (kv) => kv.get([]),
  'a hundred keys': async (kv) => (await kv.get(Array.from({ length: 100 }, (_, n) => `k${n}`))).size,
  'too many keys': (kv) => kv.get(Array.from({ length: 101 }, (_, n) => `k${n}`)),
  'several keys as streams': (kv) => kv.get(['k'], 'stream'),
  'several keys, one empty': (kv) => kv.get(['k', '']),
  'several keys, one a dot': (kv) => kv.get(['k', '.']),
  'several keys, one long': (kv) => kv.get(['k'.repeat(513)]),
  'several keys, one not JSON': (kv) => kv.put('k', 'x').then(() => kv.get(['k'], 'json')),
  'several keys with too much': async (kv) => {
    for (const key of ['a', 'b']) await kv.put(key, 'v'.repeat(13 * MIB));
    return kv.get(['a', 'b']);
  },

  'an empty list': (kv) => kv.list(),
  'the order of a list': async (kv) => {
    for (const key of ['😀', '\uffee', 'é', 'a/b', 'a b', 'a', 'B', '10', '9', "'; --", '%']) await kv.put(key, '');
    return names(await kv.list());
  },
  prefixes: async (kv) => {
    for (const key of ['a', 'a%', 'a_b', 'a😀', 'ab', 'A', 'b']) await kv.put(key, '');
    const prefixes = ['a', 'a%', 'a_', 'a😀', 'c', '', null];
    return Promise.all(prefixes.map((prefix) => kv.list({ prefix }).then(names)));
  },
  pages: async (kv) => {
    for (const key of ['a', 'pa', 'pb', 'pé', 'p😀', 'z']) await kv.put(key, '');
    const first = await kv.list({ prefix: 'p', limit: 2, cursor: null });
    await kv.delete('pb');
    return [{ ...first, cursor: typeof first.cursor }, await kv.list({ prefix: 'p', limit: 2, cursor: first.cursor })];
  },
  'an empty cursor and no limit': (kv) => kv.put('k', '').then(() => kv.list({ cursor: '', limit: 0 })),
  'a high limit': (kv) => kv.list({ limit: 1001 }),
  'a long prefix': (kv) => kv.list({ prefix: 'k'.repeat(513) }),
  'its class': (kv) => [kv.constructor.name, `${kv}`, Object.keys(kv)],
};

function show(_, value) {
  if (value instanceof ArrayBuffer) return `bytes ${new Uint8Array(value)}`;
  if (value instanceof Map) return { map: [...value] };
  return value === undefined ? 'undefined' : value;
}

export default {
  async fetch(_, { KV }) {
    const roundTrip = (value, type) => KV.put('k', value).then(() => KV.get('k', type));
    const lines = [];
    for (const [name, run] of Object.entries(cases)) {
      const outcome = await Promise.resolve()
        .then(() => run(KV, roundTrip))
        .catch((error) => `${error.name}: ${error.message}`);
      lines.push(`  ${JSON.stringify(name)}: ${JSON.stringify(outcome, show)}`);
      for (const key of names(await KV.list())) await KV.delete(key);
    }
    return new Response(`{\n${lines.join(',\n')}\n}\n`);
  },
};
