// Makes a response's body and its `content-encoding` header agree.
//
// As in Workers, the header says how the body is to be sent, and the body is plain unless `encodeBody` is 'manual'.
// That rule makes `new Response(changedBody, upstream)` right, since `fetch` has decoded the body. Code for Node and
// Deno compresses the body itself without setting `encodeBody`, so a body that starts with the coding's signature is
// left alone.

const { deleteHeader, getHeader } = require('internal/fetch/header_list');
const { awaitJob } = require('internal/loop/jobs');
const { EMPTY, FINISH, Pass } = require('internal/zlib/pass');

const zlib = internalBinding('zlib');

/** @typedef {import('internal/fetch/body').Feed} Feed */

/** @type {(start: Uint8Array) => boolean} */
const isGzip = (start) => start[0] === 0x1f && start[1] === 0x8b;

/**
 * The codings that `fetch` decodes, each with a test for the first bytes of a body in that coding.
 * @type {Map<string, (start: Uint8Array) => boolean>}
 */
const SIGNATURES = new Map([
  ['gzip', isGzip],
  ['x-gzip', isGzip],
  ['deflate', (start) => start[0] === 0x78 && [0x01, 0x5e, 0x9c, 0xda].includes(start[1])],
  ['zstd', (start) => start[0] === 0x28 && start[1] === 0xb5],
  // Brotli has no signature.
  ['br', () => false],
]);
const SIGNATURE_BYTES = 2;

/** @type {Map<string, [format: string, parameters: number[]]>} Brotli gets quality 4 and a window of 256 KiB. */
const ENCODERS = new Map([
  ['gzip', ['gzip', []]],
  ['br', ['brotli', [1, 4, 2, 18]]],
]);
const SYNC_FLUSH = 2;

/**
 * Returns the feed to send, and changes `headers` to match.
 * @type {(feed: Feed, status: number, headers: string[], requestHeaders: string[]) => Promise<Feed>}
 */
async function applyCoding(feed, status, headers, requestHeaders) {
  const codings = `${getHeader(headers, 'content-encoding')}`
    .toLowerCase()
    .split(',')
    .map((name) => name.trim());
  if (!codings.every((coding) => SIGNATURES.has(coding))) return feed;
  // A body that `fetch` has decoded is sent plain, which spares a proxy from compressing what it only passes on.
  if (feed.isDecoded) return withoutCoding(feed, headers);

  const coding = codings[codings.length - 1];
  const [start, whole] = await peek(feed);
  if (SIGNATURES.get(coding)?.(start)) return whole;
  const encoder = ENCODERS.get(coding);
  if (encoder === undefined || codings.length > 1 || status === 206 || start.length === 0) {
    return withoutCoding(whole, headers);
  }
  if (!/accept-encoding|\*/i.test(getHeader(headers, 'vary') ?? '')) headers.push('vary', 'accept-encoding');
  return accepts(requestHeaders, coding) ? compress(whole, encoder) : withoutCoding(whole, headers);
}

/** @type {(feed: Feed, headers: string[]) => Feed} */
function withoutCoding(feed, headers) {
  deleteHeader(headers, 'content-encoding');
  return feed;
}

/**
 * Reads a feed's first bytes. Returns them, and a feed that still yields the whole body.
 * @type {(feed: Feed) => Promise<[start: Uint8Array, whole: Feed]>}
 */
async function peek(feed) {
  /** @type {(Uint8Array | undefined)[]} The chunks read so far. The last is undefined if the feed has ended. */
  const seen = [];
  /** @type {number[]} */
  const start = [];
  while (start.length < SIGNATURE_BYTES) {
    const chunk = await feed.read();
    if (chunk?.length !== 0) seen.push(chunk);
    if (chunk === undefined) break;
    start.push(...chunk.subarray(0, SIGNATURE_BYTES));
  }
  const read = async () => (seen.length > 0 ? seen.shift() : feed.read());
  return [
    Uint8Array.from(start),
    { read, cancel: (reason) => feed.cancel(reason), onAbort: undefined, length: feed.length },
  ];
}

/** @type {(requestHeaders: string[], coding: string) => boolean} */
function accepts(requestHeaders, coding) {
  const offers = (getHeader(requestHeaders, 'accept-encoding') ?? '').toLowerCase().split(',');
  const parsed = offers.map((offer) => offer.split(';').map((part) => part.trim()));
  const offer = parsed.find(([name]) => name === coding) ?? parsed.find(([name]) => name === '*');
  return offer !== undefined && !/^q=0(?:\.0*)?$/.test(offer[1] ?? '');
}

/**
 * Compresses a feed. Each chunk is flushed, so that server-sent events arrive as they are written.
 * @type {(feed: Feed, encoder: [string, number[]]) => Feed}
 */
function compress(feed, [format, parameters]) {
  const codec = zlib.open(format, true, parameters);
  /** @type {InstanceType<typeof Pass> | undefined} */
  let pass;
  let isOver = false;
  async function read() {
    for (;;) {
      if (pass === undefined || pass.done) {
        if (isOver) return void zlib.close(codec);
        const chunk = await feed.read();
        isOver = chunk === undefined;
        pass = new Pass({ codec }, chunk ?? EMPTY, isOver ? FINISH : SYNC_FLUSH);
      }
      const current = pass;
      const output = current.take(await awaitJob(current.start));
      if (output.length > 0) return output;
    }
  }
  /** @param {unknown} reason */
  function cancel(reason) {
    isOver = true;
    pass = undefined;
    feed.cancel(reason);
  }
  return { read, cancel, onAbort: undefined };
}

module.exports = { applyCoding };
