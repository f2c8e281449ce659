// The sender's node for one value: what was read from the value, and where the receiver will find its description.

const { OWN_MEMBER } = require('internal/closures/description');
const { CLASS_PROTOTYPE, CLOSURE, isOwnMember } = require('internal/closures/function_kinds');
const { Node, UNREAD } = require('internal/closures/node');
const { REFERENCE } = require('internal/closures/references');

/** @typedef {import('internal/closures/description').Description} Description */

class OutgoingNode extends Node {
  /** @type {import('internal/closures/libraries').Export | undefined} Set if a loaded module exports the value. */
  export;
  /** The number of the last `Collector` that found a change in the value, or in anything that the value leads to. */
  changedAt = UNREAD;
  /** @type {InstanceType<typeof import('internal/closures/parcel').Parcel> | undefined} */
  parcel;
  /** The node's place in its parcel, or else in the packet that is being written. */
  index = 0;
  /** @type {OutgoingNode | undefined} Set if the value is sent as a member of this table. */
  container;
  /** @type {object[]} For a table: other collections that share its records. */
  joined = [];
  /** @type {InstanceType<typeof import('internal/closures/site').Site> | undefined} For a closure. */
  site;
  /** @type {{ key: PropertyKey, member: Function }[] | undefined} The properties that are sent as `OWN_MEMBER`. */
  ownMembers;
  /** The value is the task's function. A function that is also among its own variables has a second node for that. */
  isTaskFunction = false;

  /**
   * @param {any} value
   * @param {boolean} isPrototype The value was reached as the prototype of an object or a function.
   * @param {boolean} isHandedOver The value is data in an argument or a result, which the receiver owns.
   */
  constructor(value, isPrototype, isHandedOver) {
    super(value);
    this.isPrototype = isPrototype;
    this.isHandedOver = isHandedOver;
  }

  /** Whether the value is a prototype, a function or a symbol, as opposed to data. */
  get isCode() {
    return this.isPrototype || typeof this.value !== 'object';
  }

  /** Whether a copy that comes back in a result stands for the original value. */
  get isHome() {
    return this.isCode && this.kind !== REFERENCE && !this.isTaskFunction;
  }

  /** Sets `ownMembers` from a new snapshot. The choice is kept, since `children` has to match it. */
  findOwnMembers() {
    const { kind, snapshot, value } = this;
    this.ownMembers = undefined;
    if (kind !== CLOSURE && kind !== CLASS_PROTOTYPE) return;
    snapshot?.keys.forEach((key, index) => {
      for (const member of [snapshot.values[index], snapshot.setters?.[index]]) {
        if (!isOwnMember(value, kind, key, member)) continue;
        this.ownMembers ??= [];
        this.ownMembers.push({ key, member });
      }
    });
  }

  /** Whether the value still holds what was read from it. */
  isCurrent() {
    // A method that has been given a property no longer comes with the text of its class.
    if (this.ownMembers?.some(({ member }) => Object.keys(member).length > 0)) return false;
    return (this.table ?? this.snapshot)?.isCurrent() ?? true;
  }

  /**
   * @param {(part: any, isPrototype: boolean) => unknown} replace Gives the stand-in for each object, function and
   *   symbol that the value holds. Until the value is read again, it is called for the same parts in the same order.
   * @returns {Description}
   */
  describe(replace) {
    const { kind, owner, ownMembers, snapshot, value } = this;
    if (kind.isCloned) return { kind: kind.name, owner, contents: [value] };
    const contents = replaceParts(this.contents, replace);
    const bytes = snapshot?.bytes;
    if (snapshot === undefined || kind.keys === undefined) return { kind: kind.name, owner, contents, bytes };

    const { keys, prototype } = snapshot;
    /** @type {(part: any, index: number) => unknown} */
    const replaceProperty = (part, index) => {
      if (!needsNode(part)) return part;
      if (ownMembers?.some(({ key, member }) => member === part && key === keys[index])) return OWN_MEMBER;
      return replace(part, keys[index] === 'prototype' && typeof value === 'function');
    };
    return {
      kind: kind.name,
      owner,
      contents,
      bytes,
      prototype: prototype === kind.usualPrototype ? undefined : prototype && replace(prototype, true),
      keys: replaceParts(keys, replace),
      values: snapshot.values.map(replaceProperty),
      attributes: snapshot.attributes,
      setters: snapshot.setters?.map(replaceProperty),
      privates: replaceParts(snapshot.privates, replace),
      integrity: snapshot.integrity,
    };
  }
}

/** @type {(parts: any[], replace: (part: any, isPrototype: boolean) => unknown) => any[]} */
function replaceParts(parts, replace) {
  if (!parts.some(needsNode)) return parts;
  return parts.map((part) => (needsNode(part) ? replace(part, false) : part));
}

/** @param {unknown} value */
function needsNode(value) {
  return typeof value === 'object' ? value !== null : typeof value === 'function' || typeof value === 'symbol';
}

module.exports = { OutgoingNode };
