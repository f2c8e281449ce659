// The numbers that JavaScript shares with `src/engine/event_loop.rs`: see `Field` in `realm.rs`. In the snapshot.

const NEXT_TIMER = 0;
const REFS = 1;
const TICKS = 2;
const IMMEDIATES = 3;
const CONTEXTS = 4;

const fields = new Float64Array(new ArrayBuffer(5 * 8));
fields[NEXT_TIMER] = Infinity;

/** Something that keeps the loop alive for as long as it is both active and referenced. */
class KeepAlive {
  referenced = true;
  active = false;

  /** @param {boolean} referenced */
  setReferenced(referenced) {
    if (this.active) fields[REFS] += +referenced - +this.referenced;
    this.referenced = referenced;
  }

  /** @param {boolean} active */
  setActive(active) {
    if (this.referenced) fields[REFS] += +active - +this.active;
    this.active = active;
  }
}

// V8 carries this value along promise chains. The loop's own queues save it with each callback.
const { getContinuationPreservedEmbedderData: getContext, setContinuationPreservedEmbedderData: setContext } = internalBinding('extras');

module.exports = { CONTEXTS, IMMEDIATES, KeepAlive, NEXT_TIMER, TICKS, fields, getContext, setContext };
