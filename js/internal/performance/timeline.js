// The entries that `performance` keeps, and the observers that hear of new ones.

const { select } = require('internal/performance/entry');

/** @typedef {import('internal/performance/entry').Entry} Entry */

/** With this many marks or measures, a program has probably forgotten to clear them. */
const SUSPICIOUS_COUNT = 1e6;

/** @type {Map<string, Entry[]>} The kept entries, by type. Entries of other types only go to observers. */
const buffers = new Map([
  ['mark', []],
  ['measure', []],
  ['resource', []],
]);
/** @type {Set<(entry: Entry) => void>} */
const subscribers = new Set();

let resourceLimit = 250;
/** @type {Entry[]} Resource entries that wait for a 'resourcetimingbufferfull' listener to make room. */
const overflow = [];

/** @type {<E extends Entry>(entry: E) => E} */
function record(entry) {
  for (const subscriber of subscribers) subscriber(entry);
  const type = entry.entryType;
  const buffer = buffers.get(type);
  if (buffer === undefined) return entry;
  if (type === 'resource' && (buffer.length >= resourceLimit || overflow.length > 0)) {
    overflow.push(entry);
    if (overflow.length === 1) require('internal/timers/index').setImmediate(askForRoom);
    return entry;
  }
  buffer.push(entry);
  if (buffer.length === SUSPICIOUS_COUNT) {
    const message =
      'Possible perf_hooks memory leak detected. ' +
      `${SUSPICIOUS_COUNT} ${type} entries are buffered and none is cleared.`;
    require('internal/errors/warnings').emitWarning(message, 'MaxPerformanceEntryBufferExceededWarning');
  }
  return entry;
}

function askForRoom() {
  const { performance } = require('web/performance');
  const createEvent = (/** @type {string} */ type) => new (require('web/event').Event)(type);
  require('web/event_target').emitValue(performance, 'resourcetimingbufferfull', undefined, createEvent);
  const buffer = buffered('resource');
  for (const entry of overflow.splice(0)) {
    if (buffer.length < resourceLimit) buffer.push(entry);
  }
}

/** @param {number} limit */
function setResourceLimit(limit) {
  resourceLimit = limit;
}

/**
 * The kept entries of one type, in the order of recording.
 * @param {string} type
 */
function buffered(type) {
  return buffers.get(type) ?? [];
}

/** @type {(type?: string, name?: string) => Entry[]} */
function find(type, name) {
  return select([...buffers.values()].flat(), type, name);
}

/** @type {(type: string, name?: string) => void} */
function clear(type, name) {
  const text = `${name}`;
  buffers.set(type, name === undefined ? [] : buffered(type).filter((entry) => entry.name !== text));
}

module.exports = { buffered, clear, find, record, setResourceLimit, subscribers };
