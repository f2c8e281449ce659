// Closes the connections that a tenant's requests have opened and forgotten, such as a database client that is
// made for each request and never ended.
//
// An open socket is normally kept alive by the event loop. For the length of a collection, the loop lets go of
// those whose requests are over. What the app still holds, such as a pool, survives and is taken back. No other
// code runs in between, and nothing can see a socket that did not survive.

const { getContext } = require('internal/loop/state');
const { pendingTimers } = require('internal/timers/index');

const binding = internalBinding('net');
const budget = internalBinding('budget');
const handler = internalBinding('handler');
const clock = internalBinding('event_loop');

/** So many bring a collection before any shortage does. A database often allows only 100 connections. */
const CROWD = 32;
/** How long a socket is taken to be in use after a read, and after a write that may yet be answered. */
const [AFTER_READ, AFTER_WRITE] = [50, 10_000];
/** A timeout of this length is a client's lifetime or the like, and not a step of some work. */
const LONG_DELAY = 60_000;

/** @typedef {ReturnType<typeof pendingTimers>[number]} Timer */
/** @typedef {(forWriting: boolean) => void} Watcher */

/** @type {Set<TrackedSocket>} */
const tracked = new Set();
/** @type {Generator<void, void> | undefined} */
let sweep;
let isCollectionAsked = false;
let hasWarned = false;

const ignore = () => {};

/** A connection that was opened in a request. Only `watcher` leads from here to the app's objects. */
class TrackedSocket {
  /** The last request to write to it. */
  user;
  busyUntil = clock.now() + AFTER_WRITE;
  /** It has survived a collection or served a second request, so it is no reason for another collection. */
  seemsHeld = false;
  /** @type {WeakRef<Watcher> | undefined} */
  weakWatcher;

  /**
   * @param {NativeSocket} native
   * @param {Watcher | undefined} watcher
   * @param {{ referenced: boolean, setActive(active: boolean): void }} alive
   * @param {number} opener
   */
  constructor(native, watcher, alive, opener) {
    this.native = native;
    this.watcher = watcher;
    this.alive = alive;
    this.opener = this.user = opener;
  }

  noteRead() {
    this.busyUntil = clock.now() + AFTER_READ;
  }

  noteWrite() {
    this.busyUntil = clock.now() + AFTER_WRITE;
    this.user = getContext()?.request ?? this.user;
    if (this.user !== this.opener) this.seemsHeld = true;
  }

  close() {
    tracked.delete(this);
  }

  /** @param {number} now */
  isIdle(now) {
    return now >= this.busyUntil && !handler.isOpen(this.opener) && !handler.isOpen(this.user);
  }

  weaken() {
    this.weakWatcher = new WeakRef(/** @type {Watcher} */ (this.watcher));
    this.watcher = undefined;
    binding.watch(this.native, ignore);
  }

  /** Returns whether it has survived. */
  restore() {
    this.watcher = this.weakWatcher?.deref();
    this.seemsHeld = true;
    if (this.watcher !== undefined) {
      binding.watch(this.native, this.watcher);
      return true;
    }
    binding.close(this.native);
    this.alive.setActive(false);
    this.close();
    return false;
  }
}

/**
 * For a connection that a request has opened. One that was opened outside any request is never closed for the app.
 * @type {(native: NativeSocket, watcher: Watcher, alive: TrackedSocket['alive'], opener: number) => TrackedSocket}
 */
function track(native, watcher, alive, opener) {
  const socket = new TrackedSocket(native, watcher, alive, opener);
  tracked.add(socket);
  // Looking at them all for each new one would be quadratic.
  if (tracked.size >= CROWD && tracked.size % 8 === 0 && !isCollectionAsked) {
    isCollectionAsked = idleSockets().filter((idle) => !idle.seemsHeld && idle.alive.referenced).length >= CROWD;
    if (isCollectionAsked) budget.collectSoon();
  }
  return socket;
}

function idleSockets() {
  const now = clock.now();
  return [...tracked].filter((socket) => socket.isIdle(now));
}

/**
 * Each `yield` is a collection. Its variables must hold none of the app's objects then.
 * @returns {Generator<void, void, void>}
 */
function* closeForgotten() {
  isCollectionAsked = false;
  const idle = idleSockets();
  // A few do no harm, and one of them may be a subscription that only its listeners refer to.
  if (idle.length < Math.min(CROWD, budget.socketLimit() / 4)) return yield;

  // A client's own long timeout keeps it alive. The client holds the handle of such a timer, to clear it.
  const timers = longTimers(idle);
  const handles = timers.map(weakenHandle);
  idle.forEach((socket) => socket.weaken());
  yield;
  let survivors = idle.filter((socket) => socket.restore());
  const held = timers.filter((timer, index) => restoreHandle(timer, handles[index]));

  const byOpener = Map.groupBy(survivors, (socket) => socket.opener);
  const suspects = held.filter((timer) => byOpener.has(timer.context?.request ?? 0));
  if (suspects.length > 0) {
    /** @type {WeakMap<object, object[]>} */
    const keepers = new WeakMap();
    const works = suspects.map((timer) => weakenTimer(timer, byOpener.get(timer.context?.request ?? 0), keepers));
    survivors.forEach((socket) => socket.weaken());
    yield;
    survivors = survivors.filter((socket) => socket.restore());
    suspects.forEach((timer, index) => restoreTimer(timer, works[index], keepers));
  }
  if (survivors.length < idle.length && !hasWarned) {
    hasWarned = true;
    handler.warn('connections that requests left open and unused were closed: end each client, or share a pool');
  }
  return undefined;
}

/** @param {TrackedSocket[]} sockets */
function longTimers(sockets) {
  const openers = new Set(sockets.map((socket) => socket.opener));
  const isLong = (/** @type {Timer} */ timer) => !timer.repeats && timer.delay >= LONG_DELAY;
  return pendingTimers().filter((timer) => isLong(timer) && openers.has(timer.context?.request ?? 0));
}

/** @param {any} timer */
function weakenHandle(timer) {
  const handle = new WeakRef(timer.timeout);
  timer.timeout = undefined;
  return handle;
}

/** @type {(timer: Timer, handle: WeakRef<any>) => boolean} Tells whether anything holds the handle. */
function restoreHandle(timer, handle) {
  const timeout = handle.deref();
  timer.timeout = timeout ?? timer.newHandle();
  return timeout !== undefined;
}

/**
 * Makes the timer's work live only as long as its handle does, or one of its request's sockets.
 * @type {(timer: any, sockets: TrackedSocket[] | undefined, keepers: WeakMap<object, object[]>) => WeakRef<object>}
 */
function weakenTimer(timer, sockets = [], keepers) {
  const { timeout, callback, args, context } = timer;
  const work = { timeout, callback, args, context };
  for (const keeper of [timeout, ...sockets.map((socket) => socket.watcher)]) {
    if (!keepers.get(keeper)?.push(work)) keepers.set(keeper, [work]);
  }
  timer.timeout = timer.callback = timer.args = timer.context = undefined;
  return new WeakRef(work);
}

/**
 * `keepers` is passed so that it outlives the collection.
 * @type {(timer: Timer, weakWork: WeakRef<object>, keepers: WeakMap<object, object[]>) => void}
 */
function restoreTimer(timer, weakWork, keepers) {
  const work = weakWork.deref();
  if (work === undefined) return timer.disarm();
  Object.assign(timer, work);
  return void keepers.delete(timer.timeout);
}

budget.onCollection((isStart) => {
  if (isStart) sweep = closeForgotten();
  return sweep?.next().done === false;
});

module.exports = { track };
