// The two links of a `WebSocketPair`.
//
// A pair passes messages in memory until one half is given to a client. The other half then uses the client's
// connection directly.

const { getContext, runInContext } = require('internal/loop/state');
const { setImmediate } = require('internal/timers/index');

/** @typedef {{ data: string | Uint8Array } | { code: number | undefined, reason: string } | { fault?: string }} Sent */

/** @implements {MessageLink} */
class PairLink {
  /** @type {PairLink} */
  #peer = this;
  /** @type {MessageLink | undefined} The connection that has taken the peer's place. */
  #connection;
  /** @type {MessageReceiver | undefined} */
  #receiver;
  /** @type {AsyncContext} */
  #context;
  /** @type {Sent[]} What the peer has sent, and the receiver has not been given. */
  #inbox = [];
  #hasClosed = false;
  #hasEnded = false;

  /** @returns {[PairLink, PairLink]} */
  static create() {
    const first = new PairLink();
    first.#peer = new PairLink();
    first.#peer.#peer = first;
    return [first, first.#peer];
  }

  /** @param {MessageReceiver} receiver */
  listen(receiver) {
    this.#receiver = receiver;
    this.#context = getContext();
    if (this.#connection !== undefined) this.#connection.listen(receiver);
    else if (this.#inbox.length > 0) this.#deliverSoon();
  }

  /** @param {string | Uint8Array} data */
  send(data) {
    if (this.#connection !== undefined) this.#connection.send(data);
    else if (!this.#hasClosed) this.#peer.#add({ data: typeof data === 'string' ? data : new Uint8Array(data) });
  }

  /** @type {MessageLink['close']} */
  close(code, reason) {
    if (this.#connection !== undefined) return this.#connection.close(code, reason);
    if (this.#hasClosed) return undefined;
    this.#hasClosed = true;
    this.#peer.#add({ code, reason });
    return this.#peer.#hasClosed ? this.#endBoth(undefined) : undefined;
  }

  abandon() {
    if (this.#connection !== undefined) this.#connection.abandon();
    else this.#endBoth('the other end has gone');
  }

  /** @returns {number} */
  get bufferedAmount() {
    return this.#connection?.bufferedAmount ?? 0;
  }

  /** Whether something takes what the peer sends: a receiver, or a client. */
  get isInUse() {
    return this.#receiver !== undefined || this.#peer.#connection !== undefined;
  }

  /** @type {MessageLink['joinTo']} */
  joinTo(connection) {
    const peer = this.#peer;
    for (const sent of this.#inbox.splice(0)) {
      if ('data' in sent) connection.send(sent.data);
      else if ('reason' in sent) connection.close(sent.code, sent.reason);
      else connection.abandon();
    }
    peer.#connection = connection;
    peer.#inbox = [];
    if (peer.#receiver !== undefined) connection.listen(peer.#receiver);
  }

  /** @param {string | undefined} fault */
  #endBoth(fault) {
    for (const link of [this, this.#peer]) {
      link.#add({ fault });
      link.#hasClosed = true;
      link.#hasEnded = true;
    }
  }

  /** @param {Sent} sent */
  #add(sent) {
    if (!this.#hasEnded && this.#inbox.push(sent) === 1 && this.#receiver !== undefined) this.#deliverSoon();
  }

  #deliverSoon() {
    const receiver = /** @type {MessageReceiver} */ (this.#receiver);
    const deliver = () => {
      for (const sent of this.#inbox.splice(0)) {
        if ('data' in sent) receiver.onMessage(sent.data);
        else if ('reason' in sent) receiver.onClose(sent.code, sent.reason);
        else receiver.onEnd(sent.fault);
      }
    };
    runInContext(this.#context, () => setImmediate(deliver));
  }
}

module.exports = { PairLink };
