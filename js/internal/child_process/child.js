// `ChildProcess`: one child, from its start to the closing of its streams.

const { EMITTED, describeEnding, spawnError, toCommand, toStdioList } = require('internal/child_process/command');
const { signalNumber } = require('internal/child_process/options');
const { channel } = require('internal/diagnostics/channel');
const { coded, invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateObject, validateString } = require('internal/errors/validators');
const { inherit } = require('internal/language/inherit');
const { nextTick } = require('internal/loop/ticks');
const { socketError } = require('internal/net/errors');
const { setImmediate } = require('internal/timers/index');
const EventEmitter = require('node/events');

const binding = internalBinding('child_process');
const loop = internalBinding('event_loop');

const onCreated = channel('child_process');
const [onStart, onEnd, onError] = ['start', 'end', 'error'].map((at) => channel(`tracing:child_process.spawn:${at}`));

/** @type {WeakSet<object>} Streams that another child has been given, and whose bytes are that child's to read. */
const lent = new WeakSet();

/** The key, on a `ChildProcess`, of its `ChildState`. */
const state = Symbol('state');

class ChildState {
  /** @type {NativeChild | undefined} Set while the child runs. */
  native;
  /** The id of the op that waits for the child's end. */
  op = 0;
  /** How many things must end before the `close` event: the child, its output streams and its channel. */
  unfinished = 1;
  /** @type {any[]} The streams that the child can write to. */
  outputs = [];
  /** @type {InstanceType<typeof import('internal/child_process/channel').ProcessChannel> | undefined} */
  channel;
}

/** @this {any} */
function ChildProcess() {
  EventEmitter.call(this);
  Object.defineProperty(this, state, { value: new ChildState() });
  this.connected = false;
  this.signalCode = null;
  this.exitCode = null;
  this.killed = false;
  this.spawnfile = null;
  if (onCreated.hasSubscribers) onCreated.publish({ process: this });
}

/** @type {ThisType<any> & Record<string | symbol, unknown>} */
const members = {
  /** @param {SpawnOptions} options */
  spawn(options) {
    validateObject(options, 'options');
    options = { __proto__: null, ...options };
    const stdio = toStdioList(options.stdio || 'pipe');
    const serialization = announceChannel(options, stdio);
    validateString(options.file, 'options.file');
    if (options.args !== undefined) validateArray(options.args, 'options.args');
    this.spawnfile = options.file;
    this.spawnargs = options.args ?? [];

    const { child, pid, pipes, error } = start(this, options, toCommand(options, stdio));
    this.pid = pid;
    if (child === undefined) {
      nextTick(onEnded, this, spawnError(error, 'spawn', options));
    } else {
      this[state].native = child;
      this[state].op = binding.wait(child, () => onExited(this));
      nextTick(() => this.emit('spawn'));
    }
    this.stdio = stdio.map((entry, number) => connect(this, entry, number, pipes[number], serialization));
    [this.stdin, this.stdout, this.stderr] = this.stdio;
    return error?.errno ?? 0;
  },

  /** @param {string | number} [signal] */
  kill(signal = 'SIGTERM') {
    const number = signal === 0 ? 0 : signalNumber(signal);
    if (this[state].native === undefined) return false;
    try {
      binding.kill(this[state].native, number);
    } catch (error) {
      if (error.code !== 'ESRCH') this.emit('error', socketError(error));
      return false;
    }
    this.killed = true;
    return true;
  },

  [Symbol.dispose]() {
    if (!this.killed) this.kill();
  },

  ref() {
    loop.refOp(this[state].op, true);
  },

  unref() {
    loop.refOp(this[state].op, false);
  },
};
inherit(ChildProcess, EventEmitter, members);

/**
 * Adds the variables by which the child finds its channel, if it has one. Returns the channel's serialization.
 * @type {(options: SpawnOptions, stdio: unknown[]) => Serialization}
 */
function announceChannel(options, stdio) {
  const { serialization = 'json', envPairs = [] } = options;
  if (serialization !== 'json' && serialization !== 'advanced') {
    throw invalidArgValue('options.serialization', serialization, "must be one of: undefined, 'json', 'advanced'");
  }
  const fd = stdio.indexOf('ipc');
  if (fd === -1) return serialization;
  if (stdio.lastIndexOf('ipc') !== fd) throw coded(Error, 'ERR_IPC_ONE_PIPE', 'A child can have only one channel');
  validateArray(envPairs, 'options.envPairs');
  options.envPairs = [
    ...envPairs.filter((pair) => !/^NODE_CHANNEL_(?:FD|SERIALIZATION_MODE)=/.test(pair)),
    `NODE_CHANNEL_FD=${fd}`,
    `NODE_CHANNEL_SERIALIZATION_MODE=${serialization}`,
  ];
  return serialization;
}

/**
 * Throws, unless the child has started or its failure is one to emit.
 * @type {(child: any, options: SpawnOptions, command: NativeCommand) => StartedChild}
 */
function start(child, options, command) {
  if (onStart.hasSubscribers) onStart.publish({ process: child, options });
  /** @type {StartedChild} */
  let started;
  try {
    started = { __proto__: null, ...binding.spawn(command) };
  } catch (error) {
    if (error.syscall === undefined) throw error;
    started = { pipes: [], error };
  }
  const { error, pipes } = started;
  if (error === undefined) {
    if (onEnd.hasSubscribers) onEnd.publish({ process: child });
    return started;
  }
  if (onError.hasSubscribers) onError.publish({ process: child, error: socketError(error) });
  if (EMITTED.has(error.code)) return started;
  for (const pipe of pipes) if (pipe !== undefined) internalBinding('net').close(pipe);
  throw socketError(error);
}

/**
 * Sets up this side of one of the child's descriptors. Returns its stream, if it has one.
 * @type {(child: any, entry: any, number: number, pipe: NativeSocket | undefined, format: Serialization) => unknown}
 */
function connect(child, entry, number, pipe, serialization) {
  if (pipe === undefined) {
    if (typeof entry?.pause === 'function' && typeof entry.fd !== 'number') {
      lent.add(entry);
      require('internal/net/descriptor').stopReading(entry);
    }
    return null;
  }
  if (entry === 'ipc') {
    child[state].unfinished++;
    const { ProcessChannel } = require('internal/child_process/channel');
    child[state].channel = new ProcessChannel(child, pipe, serialization, () => finishOne(child));
    child[state].channel.install();
    return null;
  }
  const stream = require('internal/net/descriptor').socketOn(pipe, number > 0);
  if (number > 0) {
    child[state].unfinished++;
    child[state].outputs.push(stream);
    stream.on('close', () => finishOne(child));
  }
  return stream;
}

/**
 * Programs expect a child's last output and messages before its `exit` event, so those are read first.
 * @param {any} child
 */
function onExited(child) {
  setImmediate(reap, child);
  for (const stream of child[state].outputs) {
    if (stream.readableFlowing) require('internal/child_process/channel_socket').readAhead(stream);
  }
  child[state].channel?.readAhead();
}

/** @param {any} child */
function reap(child) {
  const { native } = child[state];
  child[state].native = undefined;
  let ending;
  try {
    ending = binding.reap(native);
  } catch (error) {
    return onEnded(child, socketError(error));
  }
  [child.exitCode, child.signalCode] = describeEnding(ending?.[0], ending?.[1]);
  return onEnded(child, undefined);
}

/** @type {(child: any, error: any) => void} */
function onEnded(child, error) {
  child.stdin?.destroy();
  try {
    if (error === undefined) {
      child.emit('exit', child.exitCode, child.signalCode);
    } else {
      child.exitCode = error.errno;
      child.emit('error', error);
    }
  } finally {
    nextTick(discardUnread, child);
    finishOne(child);
  }
}

/**
 * Lets the streams that nobody reads reach their end, without which there would be no `close` event.
 * @param {any} child
 */
function discardUnread(child) {
  for (const stream of child[state].outputs) if (stream.readable && !lent.has(stream)) stream.resume();
}

/** @param {any} child */
function finishOne(child) {
  if (--child[state].unfinished === 0) child.emit('close', child.exitCode, child.signalCode);
}

module.exports = { ChildProcess: /** @type {any} */ (ChildProcess) };
