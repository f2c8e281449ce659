// Reads and writes the DER of keys and certificates. Unlike internal/crypto/der, the reader refuses what does not fit.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded } = require('internal/errors/codes');

/** @typedef {{ tag: number, bytes: any, whole: any }} Element Its contents, and those with their header, as Buffers. */

const TAGS = { BOOLEAN: 1, INTEGER: 2, BIT_STRING: 3, OCTET_STRING: 4, NULL: 5, OID: 6, SEQUENCE: 0x30 };

const malformed = () => coded(Error, 'ERR_OSSL_ASN1_WRONG_TAG', 'The data is not the DER that was expected');

/** @type {(der: Uint8Array) => Element[]} The elements that follow one another in `der`, and share its memory. */
function readAll(der) {
  const elements = [];
  for (let rest = asBuffer(der); rest.length > 0; rest = rest.subarray(elements[elements.length - 1].whole.length)) {
    elements.push(readFirst(rest));
  }
  return elements;
}

/** @type {(der: Uint8Array) => Element} Ignores whatever follows the element. */
function readFirst(der) {
  const bytes = /** @type {any} */ (asBuffer(der));
  const lengthBytes = bytes[1] < 0x80 ? 0 : bytes[1] - 0x80;
  const start = 2 + lengthBytes;
  if (!(start <= bytes.length) || bytes[1] === 0x80 || lengthBytes > 4) throw malformed();
  const end = start + (lengthBytes === 0 ? bytes[1] : bytes.readUIntBE(2, lengthBytes));
  if (end > bytes.length) throw malformed();
  return { tag: bytes[0], bytes: bytes.subarray(start, end), whole: bytes.subarray(0, end) };
}

/** @type {(element: Element | undefined, tag: number) => any} The contents of an element that must have this tag. */
function contentsOf(element, tag) {
  if (element?.tag !== tag) throw malformed();
  return element.bytes;
}

/** @type {(element: Element | undefined) => Element[]} */
const membersOf = (element) => readAll(contentsOf(element, TAGS.SEQUENCE));

/** @type {(element: Element) => Element[]} The members of a sequence that must have two. */
function pairOf(element) {
  const members = membersOf(element);
  if (members.length !== 2) throw malformed();
  return members;
}

/** @type {(der: Uint8Array) => Element[]} The members of the sequence that is all of `der`. */
function readSequence(der) {
  const sequence = readFirst(der);
  if (sequence.whole.length !== der.length) throw malformed();
  return membersOf(sequence);
}

/** @type {(element: Element | undefined) => any} An integer's bytes, without the zero that keeps it positive. */
function unsignedOf(element) {
  const bytes = contentsOf(element, TAGS.INTEGER);
  return bytes.length > 1 && bytes[0] === 0 ? bytes.subarray(1) : bytes;
}

/** @type {(element: Element | undefined) => number} */
const numberOf = (element) => Number(toBigInt(unsignedOf(element)));

/** @type {(element: Element | undefined) => any} */
const bitsOf = (element) => contentsOf(element, TAGS.BIT_STRING).subarray(1);

/** @type {(element: Element | undefined, tag?: number) => string} An object identifier, with dots. */
function oidOf(element, tag = TAGS.OID) {
  const bytes = contentsOf(element, tag);
  if (bytes.length === 0 || bytes.length > 128) throw malformed();
  const arcs = [];
  let arc = 0n;
  for (const byte of bytes) {
    arc = (arc << 7n) | BigInt(byte & 0x7f);
    if (byte >= 0x80) continue;
    const root = arc < 80n ? arc / 40n : 2n;
    arcs.push(arcs.length === 0 ? `${root}.${arc - root * 40n}` : arc);
    arc = 0n;
  }
  return arcs.join('.');
}

/** @type {(tag: number, ...parts: Uint8Array[]) => Uint8Array} */
function tagged(tag, ...parts) {
  const length = parts.reduce((sum, part) => sum + part.length, 0);
  const long = length < 0x80 ? undefined : fromBigInt(BigInt(length));
  return Buffer.concat([Uint8Array.of(tag, ...(long ? [0x80 + long.length, ...long] : [length])), ...parts]);
}

/** The writers of each type. */
const write = {
  NULL: Uint8Array.of(TAGS.NULL, 0),
  tagged,
  sequence: (/** @type {Uint8Array[]} */ ...members) => tagged(TAGS.SEQUENCE, ...members),
  octets: (/** @type {Uint8Array} */ bytes) => tagged(TAGS.OCTET_STRING, bytes),
  bits: (/** @type {Uint8Array} */ bytes) => tagged(TAGS.BIT_STRING, Uint8Array.of(0), bytes),

  /** @param {Uint8Array | number} value Not negative. */
  integer(value) {
    const digits = trimmed(typeof value === 'number' ? fromBigInt(BigInt(value)) : value);
    return tagged(TAGS.INTEGER, new Uint8Array(digits.length === 0 || digits[0] >= 0x80 ? 1 : 0), digits);
  },

  /** @param {string} dotted */
  oid(dotted) {
    const [root, second, ...rest] = dotted.split('.').map(Number);
    const bytes = [root * 40 + second, ...rest].flatMap((arc) => {
      const digits = [arc & 0x7f];
      while ((arc >>= 7) > 0) digits.unshift((arc & 0x7f) | 0x80);
      return digits;
    });
    return tagged(TAGS.OID, Uint8Array.from(bytes));
  },
};

/** @type {(bytes: Uint8Array) => Uint8Array} A number without its leading zeroes. */
function trimmed(bytes) {
  const start = bytes.findIndex((byte) => byte !== 0);
  return bytes.subarray(start < 0 ? bytes.length : start);
}

/** @type {(bytes: Uint8Array, length: number) => Uint8Array} A copy of a number, with leading zeroes. */
function padded(bytes, length) {
  const digits = trimmed(bytes);
  const result = new Uint8Array(Math.max(length, digits.length));
  result.set(digits, result.length - digits.length);
  return result;
}

/** @param {Uint8Array} bytes */
function bitLength(bytes) {
  const digits = trimmed(bytes);
  return digits.length && digits.length * 8 - (Math.clz32(digits[0]) - 24);
}

/** @param {Uint8Array} bytes */
const toBigInt = (bytes) => BigInt(`0x0${/** @type {any} */ (asBuffer(bytes)).toString('hex')}`);

/** @type {(number: bigint) => Uint8Array} */
function fromBigInt(number) {
  const hex = number.toString(16);
  return Buffer.from(hex.length % 2 === 0 ? hex : `0${hex}`, 'hex');
}

module.exports = {
  TAGS,
  bitLength,
  bitsOf,
  contentsOf,
  fromBigInt,
  membersOf,
  numberOf,
  oidOf,
  padded,
  pairOf,
  readAll,
  readFirst,
  readSequence,
  toBigInt,
  trimmed,
  unsignedOf,
  write,
};
