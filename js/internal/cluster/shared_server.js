// A listening socket that the primary holds for its workers. With round-robin scheduling the primary accepts each
// connection and offers it to the worker that has been free for longest. Otherwise workers get the socket itself.

const { tell } = require('internal/cluster/worker');
const { BareHandle } = require('internal/net/descriptor');
const { Server } = require('internal/net/server');
const { setTimeout } = require('internal/timers/index');

const REFUSAL_PAUSE_MS = 10;

/** @type {Map<string, SharedServer>} */
const servers = new Map();

class SharedServer {
  #server = new Server();
  /** @type {Map<any, number>} The workers that share the socket, each with its own number for its server. */
  #members = new Map();
  /** @type {Set<any>} The members that have no offer to answer. */
  #free = new Set();
  /** @type {Map<any, InstanceType<typeof BareHandle>>} */
  #offers = new Map();
  /** @type {InstanceType<typeof BareHandle>[]} Connections that wait for a free member. */
  #waiting = [];
  #isStarted = false;
  #key;
  #isRoundRobin;

  /**
   * @param {string} key
   * @param {object} options Those of `listen`.
   * @param {boolean} isRoundRobin
   */
  constructor(key, options, isRoundRobin) {
    this.#key = key;
    this.#isRoundRobin = isRoundRobin;
    this.#server.on('error', (/** @type {Error} */ error) => this.#isStarted || this.#fail(error));
    this.#server.listen(options, () => this.#start());
  }

  #start() {
    this.#isStarted = true;
    const listener = this.#server._handle;
    if (this.#isRoundRobin) listener.onAccepted = (/** @type {NativeSocket} */ native) => this.#queue(native);
    else internalBinding('net').watch(listener.native, () => {});
    for (const worker of this.#members.keys()) this.#welcome(worker);
  }

  /** @param {Error} error */
  #fail(error) {
    servers.delete(this.#key);
    for (const [worker, id] of this.#members) {
      tell(worker, { act: 'failed', id, error: { ...error, message: error.message } });
    }
  }

  /** @type {(worker: any, id: number) => void} */
  add(worker, id) {
    this.#members.set(worker, id);
    if (this.#isStarted) this.#welcome(worker);
  }

  /** @param {any} worker */
  #welcome(worker) {
    const message = { act: 'opened', id: this.#members.get(worker), address: this.#server.address() };
    tell(worker, message, this.#isRoundRobin ? undefined : this.#server._handle);
    this.#free.add(worker);
    this.#offer();
  }

  /** @param {any} worker */
  remove(worker) {
    if (!this.#members.delete(worker)) return;
    this.#free.delete(worker);
    // The worker may have taken the connection and read from it, so it cannot go to another.
    this.#offers.get(worker)?.close();
    this.#offers.delete(worker);
    if (this.#members.size > 0) return;
    servers.delete(this.#key);
    this.#server.close();
    for (const connection of this.#waiting.splice(0)) connection.close();
  }

  /** @param {NativeSocket} native */
  #queue(native) {
    this.#waiting.push(new BareHandle(native));
    this.#offer();
  }

  #offer() {
    for (const worker of this.#free) {
      const connection = this.#waiting.shift();
      if (connection === undefined) return;
      this.#free.delete(worker);
      this.#offers.set(worker, connection);
      try {
        tell(worker, { act: 'connection', id: this.#members.get(worker), key: this.#key }, connection);
      } catch {
        // There is no descriptor left for the copy that travels, so this connection is dropped to make room.
        this.onAnswer(worker, true);
      }
    }
  }

  /** @type {(worker: any, isTaken: boolean) => void} */
  onAnswer(worker, isTaken) {
    const connection = this.#offers.get(worker);
    if (connection === undefined) return;
    this.#offers.delete(worker);
    if (isTaken) connection.close();
    else this.#waiting.unshift(connection);
    // A worker that refuses is full or closing, so it gets no offer for a while.
    if (isTaken) this.#free.add(worker);
    else setTimeout(() => this.#offerAgain(worker), REFUSAL_PAUSE_MS).unref();
    this.#offer();
  }

  /** @param {any} worker */
  #offerAgain(worker) {
    if (!this.#members.has(worker) || this.#offers.has(worker)) return;
    this.#free.add(worker);
    this.#offer();
  }
}

/** @type {(worker: any, request: { id: number, key: string, options: object }, isRoundRobin: boolean) => void} */
function join(worker, { id, key, options }, isRoundRobin) {
  servers.getOrInsertComputed(key, () => new SharedServer(key, options, isRoundRobin)).add(worker, id);
}

module.exports = { join, servers };
