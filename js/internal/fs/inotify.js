// Shares this isolate's inotify instance among its watchers.

const binding = internalBinding('fs');
const loop = internalBinding('event_loop');

/** From <sys/inotify.h>. */
const Mask = Object.freeze({
  modified: 0x2,
  attributes: 0x4,
  movedAway: 0x40,
  overflow: 0x4000,
  removed: 0x8000,
  directory: 0x40000000,
});

/** @typedef {(mask: number, name: Uint8Array | undefined) => void} Listener */

/** @type {Map<number, Set<Listener>>} By the id of the watch. */
const listeners = new Map();
/** @type {number | undefined} The op that waits for changes. */
let op;

/**
 * Watches `path`, and returns a function that stops the watch. A watch does not keep the event loop alive.
 * @type {(path: FsPath, listener: Listener) => () => void}
 */
function subscribe(path, listener) {
  let id = 0;
  try {
    id = binding.addWatch(path);
    listeners.getOrInsert(id, new Set()).add(listener);
  } finally {
    update();
  }
  return () => {
    const others = listeners.get(id);
    if (!others?.delete(listener) || others.size > 0) return;
    listeners.delete(id);
    binding.removeWatch(id);
    update();
  };
}

/** Waits for changes for as long as anybody listens. */
function update() {
  if (listeners.size > 0) {
    if (op === undefined) {
      op = binding.nextChanges(deliver);
      loop.refOp(op, false);
    }
    return;
  }
  if (op !== undefined) loop.cancelOp(op);
  op = undefined;
  binding.stopWatching();
}

/** @type {Parameters<typeof binding.nextChanges>[0]} */
function deliver(error, changes) {
  op = undefined;
  if (error) throw error;
  update();
  // Match ids to listeners before any listener runs: one may close the inotify instance, and the next instance reuses
  // the ids.
  for (const [id, mask, name] of changes) {
    const sets = mask & Mask.overflow ? [...listeners.values()] : [listeners.get(id) ?? new Set()];
    for (const set of sets) {
      for (const listener of set) {
        require('internal/loop/ticks').nextTick(() => set.has(listener) && listener(mask, name));
      }
    }
  }
}

module.exports = { Mask, subscribe };
