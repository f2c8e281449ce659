// Signals as events of `process`. They reach the main isolate only, and do not keep it alive.

const { getContext, setContext } = require('internal/loop/state');
const current = require('internal/worker/current');

const binding = internalBinding('signals');

/** The signals that do not end a process that has no listener for them. */
const HARMLESS = ['SIGCHLD', 'SIGCONT', 'SIGPIPE', 'SIGURG', 'SIGWINCH'];

/**
 * By signal number. The context is that of the signal's first listener.
 * @type {Map<number, { name: string, context: AsyncContext }>}
 */
const listening = new Map();
let started = false;

/** @param {string} name An event that is about to get a listener. */
function listen(name) {
  const signal = binding.numberOf(name);
  if (signal === undefined || !current.isMainThread || listening.has(signal)) return;
  if (current.app !== undefined) {
    // No real signal reaches a tenant. `internal/handler/unload` emits SIGTERM when the tenant is unloaded.
    if (name === 'SIGTERM') require('internal/handler/unload');
    return;
  }
  // A test file gets only the signals that it sends to itself, through `simulate`.
  if (require('internal/process/options').isNested) return;
  binding.listen(signal, true);
  listening.set(signal, { name, context: getContext() });
  if (started) return;
  started = true;
  process.on('removeListener', stopListeningIfUnused);
  awaitSignal();
}

/** @param {unknown} event */
function stopListeningIfUnused(event) {
  for (const [signal, { name }] of listening) {
    if (name !== event || process.listenerCount(name) > 0) continue;
    listening.delete(signal);
    binding.listen(signal, false);
  }
}

function awaitSignal() {
  const op = binding.next((error, signal) => {
    if (error) throw error;
    awaitSignal();
    const entry = listening.get(signal);
    if (entry === undefined) return;
    setContext(entry.context);
    process.emit(entry.name, entry.name, signal);
  });
  internalBinding('event_loop').refOp(op, false);
}

/**
 * Acts on a signal that a test file has sent to its own process, which it shares with other files.
 * @param {number} signal
 */
function simulate(signal) {
  /** @param {unknown} name */
  const isSignal = (name) => typeof name === 'string' && binding.numberOf(name) === signal;
  const name = process.eventNames().find(isSignal);
  if (name !== undefined) process.emit(name, name, signal);
  else if (!HARMLESS.some(isSignal)) require('internal/process/exit').halt(128 + signal);
}

module.exports = { listen, simulate };
