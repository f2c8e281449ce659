// Closes the connections that a tenant's requests have opened and forgotten, such as a database client that is
// made for each request and never ended.
//
// The event loop normally keeps an open socket alive. During a garbage collection, the loop holds only weak references
// to the sockets whose requests are over. A socket that the app still holds, as in a pool, survives and is held
// strongly again, and the rest are closed. No other code runs in between, and nothing can observe a socket that did not
// survive.

const { getContext } = require('internal/loop/state');
const { pendingTimers } = require('internal/timers/index');

const binding = internalBinding('net');
const budget = internalBinding('budget');
const handler = internalBinding('handler');
const clock = internalBinding('event_loop');

/** This many idle sockets trigger a collection, even with no shortage. A database often allows only 100 connections. */
const IDLE_THRESHOLD = 32;
/** How long a socket counts as in use after a read, in milliseconds. */
const AFTER_READ = 50;
/** How long a socket counts as in use after a write, which may yet be answered, in milliseconds. */
const AFTER_WRITE = 10_000;
/** A timeout of at least this many milliseconds is taken for a client's lifetime, not for a step of some work. */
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
  /** The last request that wrote to the socket. */
  lastWriter;
  busyUntil = clock.now() + AFTER_WRITE;
  /** Whether the socket has survived a collection or served a second request. Such a socket triggers no collection. */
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
    this.opener = opener;
    this.lastWriter = opener;
  }

  noteRead() {
    this.busyUntil = clock.now() + AFTER_READ;
  }

  noteWrite() {
    this.busyUntil = clock.now() + AFTER_WRITE;
    this.lastWriter = getContext()?.request ?? this.lastWriter;
    if (this.lastWriter !== this.opener) this.seemsHeld = true;
  }

  close() {
    tracked.delete(this);
  }

  /** @param {number} now */
  isIdle(now) {
    return now >= this.busyUntil && !handler.isOpen(this.opener) && !handler.isOpen(this.lastWriter);
  }

  weaken() {
    this.weakWatcher = new WeakRef(/** @type {Watcher} */ (this.watcher));
    this.watcher = undefined;
    binding.watch(this.native, ignore);
  }

  /** Undoes `weaken`, or closes the socket if its watcher was collected. Returns whether the socket survived. */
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
 * Tracks a connection that a request has opened. Connections opened outside any request are never closed here.
 * @type {(native: NativeSocket, watcher: Watcher, alive: TrackedSocket['alive'], opener: number) => TrackedSocket}
 */
function track(native, watcher, alive, opener) {
  const socket = new TrackedSocket(native, watcher, alive, opener);
  tracked.add(socket);
  // Count the idle sockets only at every eighth socket, since a count for each new socket would take quadratic time.
  if (tracked.size >= IDLE_THRESHOLD && tracked.size % 8 === 0 && !isCollectionAsked) {
    isCollectionAsked =
      idleSockets().filter((idle) => !idle.seemsHeld && idle.alive.referenced).length >= IDLE_THRESHOLD;
    if (isCollectionAsked) budget.collectSoon();
  }
  return socket;
}

function idleSockets() {
  const now = clock.now();
  return [...tracked].filter((socket) => socket.isIdle(now));
}

/**
 * Closes the idle sockets that the app no longer holds. A garbage collection runs at each `yield`, so the local
 * variables must hold none of the app's objects at those points.
 * @returns {Generator<void, void, void>}
 */
function* closeForgotten() {
  isCollectionAsked = false;
  const idle = idleSockets();
  // A few idle sockets do no harm, and one may be a subscription that only its listeners refer to.
  if (idle.length < Math.min(IDLE_THRESHOLD, budget.socketLimit() / 4)) return yield;

  // A client's own long timeout would keep the client alive. Such a timer is recognised by its handle surviving the
  // collection, because a client holds the handle in order to clear the timer.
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

/**
 * Undoes `weakenHandle`. Returns whether anything holds the handle.
 * @type {(timer: Timer, handle: WeakRef<any>) => boolean}
 */
function restoreHandle(timer, handle) {
  const timeout = handle.deref();
  timer.timeout = timeout ?? timer.newHandle();
  return timeout !== undefined;
}

/**
 * Makes the timer's callback and arguments live only as long as the timer's handle or one of `sockets` does.
 * @type {(timer: any, sockets: TrackedSocket[] | undefined, keepers: WeakMap<object, object[]>) => WeakRef<object>}
 */
function weakenTimer(timer, sockets = [], keepers) {
  const { timeout, callback, args, context } = timer;
  const work = { timeout, callback, args, context };
  for (const keeper of [timeout, ...sockets.map((socket) => socket.watcher)]) {
    const works = keepers.get(keeper);
    if (works === undefined) keepers.set(keeper, [work]);
    else works.push(work);
  }
  timer.context = undefined;
  timer.args = undefined;
  timer.callback = undefined;
  timer.timeout = undefined;
  return new WeakRef(work);
}

/**
 * Undoes `weakenTimer`, or disarms the timer if its work was collected. `keepers` is a parameter so that the WeakMap
 * stays alive through the collection.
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
