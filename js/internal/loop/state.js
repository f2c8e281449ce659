// The numbers that JavaScript shares with `src/engine/event_loop.rs`: see `Field` in `realm.rs`. In the snapshot.

const NEXT_TIMER = 0;
const REFS = 1;
const TICKS = 2;
const IMMEDIATES = 3;
const CONTEXTS = 4;
const PASSIVE_REFS = 5;
const TIMEOUTS = 6;
const BUDGETED = 7;

const fields = new Float64Array(new ArrayBuffer(8 * 8));
fields[NEXT_TIMER] = Infinity;

/** Something that keeps the loop alive for as long as it is both active and referenced. */
class KeepAlive {
  referenced = true;
  active = false;
  #passive;

  /** @param {boolean} [passive] Whether the owner waits for another isolate, and so can be part of a deadlock. */
  constructor(passive = false) {
    this.#passive = passive;
  }

  /** @param {number} change */
  #count(change) {
    fields[REFS] += change;
    if (this.#passive) fields[PASSIVE_REFS] += change;
  }

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    if (this.active) this.#count(+referenced - +this.referenced);
    this.referenced = referenced;
  }

  /** @param {boolean} active */
  setActive(active) {
    if (this.referenced) this.#count(+active - +this.active);
    this.active = active;
  }
}

/** Whether something other than a wait for another isolate keeps the loop alive, such as a timer or a server. */
function hasOwnWork() {
  return fields[REFS] > fields[PASSIVE_REFS];
}

function countReferences() {
  return fields[REFS];
}

// The asynchronous context. V8 carries it along promise chains, and the loop's own queues save it with each callback.
const { getContinuationPreservedEmbedderData: getContext, setContinuationPreservedEmbedderData: setContext } =
  internalBinding('extras');

/** The value of `fields[CONTEXTS]` in an isolate that charges each callback to a request. */
const WATCHED = 2;

/** @param {AsyncContext} context The context of the callback that the loop is about to call. */
function enterContext(context) {
  setContext(context);
  if (fields[CONTEXTS] === WATCHED) internalBinding('event_loop').noteContext();
}

/**
 * Calls `body` in a context, and then restores the caller's context, even if `body` has entered another.
 * @template T
 * @param {AsyncContext} context
 * @param {() => T} body
 */
function runInContext(context, body) {
  const outer = getContext();
  setContext(context);
  try {
    return body();
  } finally {
    setContext(outer);
  }
}

module.exports = {
  BUDGETED,
  CONTEXTS,
  IMMEDIATES,
  KeepAlive,
  NEXT_TIMER,
  TICKS,
  TIMEOUTS,
  WATCHED,
  countReferences,
  enterContext,
  fields,
  getContext,
  hasOwnWork,
  runInContext,
  setContext,
};
