// Random values in small amounts, for both Web Crypto and node:crypto.

const binding = internalBinding('crypto');

/** Random bytes made in advance, because a native call costs far more than a few bytes. No byte is used twice. */
const pool = new Uint8Array(2048);
let used = pool.length;

/** Up to this many bytes are copied from the pool. */
const MAX_POOLED = 128;

const UUID_LENGTH = 36;
/** UUIDs of version 4 that were made in advance, one after another. */
let uuids = '';
let nextUuid = 0;

const HEX = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, '0'));

/** @type {(count: number) => number} Where `count` fresh bytes start in the pool. */
function draw(count) {
  if (used + count > pool.length) {
    binding.fillRandom(pool);
    used = 0;
  }
  const start = used;
  used += count;
  return start;
}

/** @param {Uint8Array} target */
function fillRandom(target) {
  const { length } = target;
  if (length > MAX_POOLED) return binding.fillRandom(target);
  const start = draw(length);
  for (let index = 0; index < length; index++) {
    target[index] = pool[start + index];
    // The bytes may become a key, which must not outlive the script's copy.
    pool[start + index] = 0;
  }
}

/** Returns a random integer below 2^48. */
function random48() {
  let value = 0;
  const start = draw(6);
  for (let index = start; index < start + 6; index++) value = value * 256 + pool[index];
  return value;
}

function uuid() {
  if (nextUuid === uuids.length) {
    uuids = binding.randomUuids();
    nextUuid = 0;
  }
  nextUuid += UUID_LENGTH;
  return uuids.slice(nextUuid - UUID_LENGTH, nextUuid);
}

/**
 * @param {number} [time] If given, the UUID is of version 7, which starts with this time in milliseconds, not 4.
 * @param {boolean} [fresh] Uses no bytes that were made in advance.
 */
function customUuid(time, fresh) {
  const at = draw(16);
  if (fresh) binding.fillRandom(pool.subarray(at, at + 16));
  if (time !== undefined) {
    for (let index = 0; index < 6; index++) pool[at + index] = time / 256 ** (5 - index);
  }
  pool[at + 6] = (pool[at + 6] & 0x0f) | (time === undefined ? 0x40 : 0x70);
  pool[at + 8] = (pool[at + 8] & 0x3f) | 0x80;
  let text = '';
  for (let index = 0; index < 16; index++) {
    if (index >= 4 && index <= 10 && index % 2 === 0) text += '-';
    text += HEX[pool[at + index]];
  }
  return text;
}

module.exports = { customUuid, fillRandom, random48, uuid };
