// PerformanceEntry, which every kind of entry extends.

const { inspectMembers } = require('internal/inspect/members');
const { illegalConstructor } = require('internal/webidl/interfaces');
const { defineInterface } = require('internal/webidl/common');

/** The first argument of a constructor that scripts may not call. */
const FROM_INSIDE = Symbol('FROM_INSIDE');

/** @typedef {{ name: string, entryType: string, startTime: number, duration: number }} Entry */

class PerformanceEntry {
  #fields;

  /** @param {[key: symbol, fields: Entry]} args */
  constructor(...args) {
    if (args[0] !== FROM_INSIDE) throw illegalConstructor();
    this.#fields = args[1];
  }

  get name() {
    return this.#fields.name;
  }
  get entryType() {
    return this.#fields.entryType;
  }
  get startTime() {
    return this.#fields.startTime;
  }
  get duration() {
    return this.#fields.duration;
  }

  /** @returns {object} */
  toJSON() {
    return { ...this.#fields };
  }
}

/** @param {Function} Class */
function defineEntry(Class) {
  defineInterface(Class);
  const own = Object.keys(Class.prototype).filter((name) => name !== 'toJSON');
  inspectMembers(Class, ['name', 'entryType', 'startTime', 'duration', ...own]);
}
defineEntry(PerformanceEntry);

/**
 * The entries that have `type` and `name`, where those are given, sorted by start time.
 * @type {(entries: Entry[], type?: string, name?: string) => Entry[]}
 */
function select(entries, type, name) {
  const entryType = type === undefined ? undefined : `${type}`;
  return entries
    .filter(
      (entry) =>
        (entryType === undefined || entry.entryType === entryType) && (name === undefined || entry.name === name),
    )
    .sort((first, second) => first.startTime - second.startTime);
}

module.exports = { FROM_INSIDE, PerformanceEntry, defineEntry, select };
