// A server's connections that have been sent to other processes. They still count in `getConnections`, and the
// server's `close` event waits for them, so each side keeps a tally under a key that stands for the server.

const { nextTick } = require('internal/loop/ticks');

/** @typedef {InstanceType<typeof import('internal/child_process/channel').ProcessChannel>} ProcessChannel */

let lastKey = 0;

/** The sender's side. A server has one as `_sentConnections`, once it has sent a connection. */
class SentConnections {
  key = `${process.pid}:${internalBinding('process').startup().threadId}:${++lastKey}`;
  /** @type {Set<ProcessChannel>} */
  #channels = new Set();
  /** How many peers the closed server waits for. Each counts as one of its connections meanwhile. */
  #awaited = 0;
  #server;

  /** @param {any} server */
  constructor(server) {
    this.#server = server;
  }

  /** @param {ProcessChannel} channel */
  add(channel) {
    if (this.#channels.has(channel)) return;
    this.#channels.add(channel);
    channel.target.once('disconnect', () => this.#channels.delete(channel));
  }

  /** @param {Function} callback */
  count(callback) {
    const own = this.#server._connections - this.#awaited;
    const replies = [...this.#channels].map((channel) => this.#ask(channel, 'GET_COUNT', 'COUNT'));
    Promise.all(replies).then((all) => {
      const total = all.reduce((sum, reply) => sum + (reply?.count ?? 0), own);
      nextTick(callback, null, total);
    });
  }

  /** Keeps the server from emitting `close` until every peer has closed the connections that it was sent. */
  awaitClosing() {
    for (const channel of this.#channels) {
      this.#awaited++;
      this.#server._connections++;
      this.#ask(channel, 'NOTIFY_CLOSE', 'ALL_CLOSED').then(() => {
        this.#awaited--;
        this.#server._forgetConnection();
      });
    }
  }

  /**
   * Resolves to the peer's reply, or to nothing if the channel closes first.
   * @type {(channel: ProcessChannel, question: string, answer: string) => Promise<any>}
   */
  #ask(channel, question, answer) {
    const { target } = channel;
    return new Promise((resolve) => {
      const finish = (/** @type {unknown} */ reply) => {
        target.off('internalMessage', onMessage).off('disconnect', finish);
        resolve(reply);
      };
      const onMessage = (/** @type {any} */ message) => {
        if (message.cmd === `NODE_SOCKET_${answer}` && message.key === this.key) finish(message);
      };
      target.on('internalMessage', onMessage).on('disconnect', finish);
      channel.tell({ cmd: `NODE_SOCKET_${question}`, key: this.key });
    });
  }
}

/**
 * Returns the server's key.
 * @type {(server: any, channel: ProcessChannel) => string}
 */
function noteSent(server, channel) {
  server._sentConnections ??= new SentConnections(server);
  server._sentConnections.add(channel);
  return server._sentConnections.key;
}

/** @type {WeakMap<ProcessChannel, Map<string, { count: number, isAwaited: boolean }>>} The receiver's side. */
const tallies = new WeakMap();

/** @type {(socket: any, key: string, channel: ProcessChannel) => void} */
function noteReceived(socket, key, channel) {
  if (!tallies.has(channel)) {
    tallies.set(channel, new Map());
    channel.target.on('internalMessage', (/** @type {any} */ message) => {
      if (message.cmd === 'NODE_SOCKET_NOTIFY_CLOSE') {
        tallyOf(channel, message.key).isAwaited = true;
        reportIfEmpty(channel, message.key);
      } else if (message.cmd === 'NODE_SOCKET_GET_COUNT') {
        channel.tell({ cmd: 'NODE_SOCKET_COUNT', key: message.key, count: tallyOf(channel, message.key).count });
      }
    });
  }
  tallyOf(channel, key).count++;
  socket.once('close', () => {
    tallyOf(channel, key).count--;
    reportIfEmpty(channel, key);
  });
}

/** @type {(channel: ProcessChannel, key: string) => { count: number, isAwaited: boolean }} */
function tallyOf(channel, key) {
  return /** @type {Map<string, any>} */ (tallies.get(channel)).getOrInsert(key, { count: 0, isAwaited: false });
}

/** @type {(channel: ProcessChannel, key: string) => void} */
function reportIfEmpty(channel, key) {
  const { count, isAwaited } = tallyOf(channel, key);
  if (count > 0) return;
  tallies.get(channel)?.delete(key);
  if (isAwaited) channel.tell({ cmd: 'NODE_SOCKET_ALL_CLOSED', key });
}

module.exports = { noteReceived, noteSent };
