// A parent's side of a running worker: starts it, and turns what happens to it into the `Worker`'s events.

const { KeepAlive, enterContext, getContext } = require('internal/loop/state');
const { adoptPort, endpointOf, receiveMessageOnPort } = require('internal/messaging/port');
const { afterCallback, nextTick } = require('internal/loop/ticks');
const { readOptions } = require('internal/worker/options');

const binding = internalBinding('worker');
const messaging = internalBinding('messaging');

class Child extends KeepAlive {
  /**
   * The binding's id for the worker. Undefined once the worker has ended, which is before its last messages are
   * emitted.
   * @type {number | undefined}
   */
  #id;
  #worker;
  #context = getContext();
  /** @type {((code: number) => void)[]} */
  #awaitingExit = [];
  /** @type {((statistics?: Record<string, number>) => void)[]} */
  #awaitingHeap = [];
  #isOnline = false;

  /**
   * @param {any} worker
   * @param {unknown} filename
   * @param {any} options
   */
  constructor(worker, filename, options) {
    super(true);
    const { start, launch, transferList, streams } = readOptions(filename, options);
    const [ownEnd, workersEnd] = messaging.channel();
    this.#worker = worker;
    /** By descriptor, the standard streams that have been asked for. */
    this.streams = streams;
    this.port = adoptPort(ownEnd);
    try {
      this.port.postMessage(start, transferList);
    } catch (error) {
      messaging.close(workersEnd);
      throw error;
    }
    const [id, threadId] = binding.spawn(workersEnd, launch, (event, value) => this.#on(event, value));
    this.#id = id;
    this.threadId = threadId;
    /** @type {string | null} */
    this.threadName = start.threadName;
    this.setActive(true);
    this.#forwardMessages();
    nextTick(() => process.emit('worker', worker));
  }

  /** Messages wait in the port for as long as the worker has no listener for them. */
  #forwardMessages() {
    const { port } = this;
    const worker = this.#worker;
    const endpoint = /** @type {NonNullable<ReturnType<typeof endpointOf>>} */ (endpointOf(port));
    port.on('message', (/** @type {unknown} */ message) => worker.emit('message', message));
    port.on('messageerror', (/** @type {unknown} */ error) => worker.emit('messageerror', error));
    port.unref();
    endpoint.listen(false);
    worker.on('newListener', (/** @type {unknown} */ event) => event === 'message' && endpoint.listen(true));
    worker.on(
      'removeListener',
      (/** @type {unknown} */ event) => event === 'message' && endpoint.listen(worker.listenerCount(event) > 0),
    );
  }

  /**
   * @param {'online' | 'error' | 'exit' | 'heap'} event
   * @param {any} value
   */
  #on(event, value) {
    enterContext(this.#context);
    if (event === 'online') {
      this.#isOnline = true;
      this.#awaitingHeap.forEach(() => binding.measureHeap(/** @type {number} */ (this.#id)));
      this.#worker.emit('online');
    } else if (event === 'error') {
      this.#drain();
      this.#worker.emit('error', value instanceof Error ? value : require('internal/worker/errors').revive(value));
    } else if (event === 'heap') {
      this.#awaitingHeap.shift()?.(value);
    } else {
      this.#exited(value);
    }
  }

  /** Emits the messages that the worker has sent, which must come before its 'error' or 'exit' event. */
  #drain() {
    for (let next = this.#receive(); next !== undefined; next = this.#receive()) {
      try {
        this.#worker.emit(next.event, next.value);
        // Run microtasks between messages, so that code which awaits one message after another can listen again.
        afterCallback();
      } catch (error) {
        require('internal/errors/uncaught').reportUncaught(error);
      }
      enterContext(this.#context);
    }
  }

  #receive() {
    try {
      const received = receiveMessageOnPort(this.port);
      return received && { event: 'message', value: received.message };
    } catch (error) {
      return { event: 'messageerror', value: error };
    }
  }

  /** @param {number} code */
  #exited(code) {
    this.#id = undefined;
    if (this.streams) require('internal/worker/stdio').flush(this.streams);
    this.#drain();
    this.setActive(false);
    endpointOf(this.port)?.close();
    this.threadId = -1;
    this.threadName = null;
    for (const resolve of this.#awaitingHeap) resolve();
    for (const resolve of this.#awaitingExit) resolve(code);
    this.#worker.emit('exit', code);
  }

  /** @returns {Promise<number | undefined>} */
  terminate() {
    if (!this.active) return Promise.resolve(undefined);
    this.setReferenced(true);
    if (this.#id !== undefined) binding.terminate(this.#id);
    return new Promise((resolve) => this.#awaitingExit.push(resolve));
  }

  get isRunning() {
    return this.#id !== undefined;
  }

  /**
   * A worker writes straight to the process's output, until its parent asks for the stream.
   * @param {1 | 2} fd
   */
  output(fd) {
    this.streams ??= [];
    if (this.streams[fd] === undefined) {
      const [ownEnd, workersEnd] = messaging.channel();
      // The offer comes before the streams are loaded, which would give the worker time to write.
      if (this.#id === undefined) messaging.close(workersEnd);
      else binding.offerOutput(this.#id, fd, workersEnd);
      this.streams[fd] = require('internal/worker/stdio').passOn(adoptPort(ownEnd), fd);
    }
    return this.streams[fd];
  }

  /** @returns {Promise<Record<string, number> | undefined>} Undefined if the worker ends first. */
  async measureHeap() {
    if (this.#id === undefined) return undefined;
    // A worker that has not started cannot be interrupted, and its script may then never yield.
    if (this.#isOnline) binding.measureHeap(this.#id);
    return new Promise((resolve) => this.#awaitingHeap.push(resolve));
  }

  resourceLimits() {
    return this.#id === undefined ? {} : binding.limitsOf(this.#id);
  }
}

module.exports = { Child };
