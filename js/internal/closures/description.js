// The form in which one node of a packet travels between isolates.

/** @typedef {[index: number, parcel?: string]} Link Points to a node in the same list, or in the named parcel. */

/**
 * One value of a packet. Each object, function or symbol that the value holds is replaced by a `Link`. The fields from
 * `prototype` on are those of the value's `Snapshot`, and are absent if its kind has no `keys`.
 * @typedef {object} Description
 * @property {string} kind The name of a `Kind`.
 * @property {import('internal/closures/node').Owner} owner
 * @property {any[]} contents
 * @property {Uint8Array} [bytes]
 * @property {unknown} [prototype] `undefined` stands for the kind's `usualPrototype`.
 * @property {any[]} [keys]
 * @property {any[]} [values]
 * @property {number[]} [attributes]
 * @property {any[]} [setters]
 * @property {any[]} [privates]
 * @property {import('internal/closures/snapshot').Integrity} [integrity]
 */

/**
 * A description travels as an array in this order, since the structured clone would repeat an object's keys for every
 * node.
 * @type {(keyof Description)[]}
 */
const FIELDS = [
  'kind',
  'owner',
  'contents',
  'bytes',
  'prototype',
  'keys',
  'values',
  'attributes',
  'setters',
  'privates',
  'integrity',
];

/** @type {(description: Description) => unknown[]} */
function encodeDescription(description) {
  const encoded = [];
  for (const field of FIELDS) encoded.push(description[field]);
  while (encoded.at(-1) === undefined) encoded.pop();
  return encoded;
}

/** @type {(encoded: unknown[]) => Description} */
function decodeDescription(encoded) {
  /** @type {any} */
  const description = {};
  for (let index = 0; index < FIELDS.length; index++) description[FIELDS[index]] = encoded[index];
  return description;
}

/** Replaces a method, getter or setter that the receiver gets by evaluating the text of its class. */
const OWN_MEMBER = /** @type {unknown[]} */ ([]);

/** @type {(part: unknown) => boolean} Whether a part of a received description is a copy of `OWN_MEMBER`. */
function isOwnMemberMark(part) {
  return Array.isArray(part) && part.length === 0;
}

/** @type {(part: unknown) => part is Link} Whether a part of a description is a link, and not a primitive. */
function isLink(part) {
  return typeof part === 'object' && part !== null;
}

module.exports = { OWN_MEMBER, decodeDescription, encodeDescription, isLink, isOwnMemberMark };
