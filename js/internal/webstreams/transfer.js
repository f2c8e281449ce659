// Transfers a stream to another isolate. The original is piped through a channel, with one chunk under way at a time.
//
// The reading end posts `pull` when it wants a chunk, the writing end posts `chunk` and `close`, and either may post
// `error`. A port keeps the loop alive only while its end waits for the other.

const { throwCloneError } = require('internal/messaging/clone');
const { adoptPort } = require('internal/messaging/port');
const { domException } = require('internal/webidl/interfaces');
const { ReadableStream, readableOf } = require('internal/webstreams/readable_stream');
const { pairOf, transformStreamFor } = require('internal/webstreams/transform_stream');
const { WritableStream, writableOf } = require('internal/webstreams/writable_stream');
const { describe, revive } = require('internal/worker/errors');

const binding = internalBinding('messaging');

/** @typedef {{ type: 'pull' | 'chunk' | 'close' | 'error', value?: any }} StreamMessage */

/**
 * The one or two plain streams that an object consists of, or none if it is no stream.
 * @type {(object: any) => any[]}
 */
function partsOf(object) {
  return pairOf(object) ?? (readableOf(object) || writableOf(object) ? [object] : []);
}

/** @param {object} object */
function isTransferable(object) {
  return partsOf(object).length > 0;
}

/** @type {(object: object, others: Map<object, string>) => void} */
function checkTransfer(object, others) {
  if (partsOf(object).some((part) => part.locked || (part !== object && others.has(part)))) {
    throwCloneError(`Cannot transfer a locked ${object.constructor.name}`);
  }
}

/** @param {object} object */
function detach(object) {
  return partsOf(object).map((part) => {
    const [ownEnd, otherEnd] = binding.channel();
    const port = adoptPort(ownEnd);
    const piped = readableOf(part) ? part.pipeTo(writeTo(port, false)) : readFrom(port, false).pipeTo(part);
    // The other end is told of any failure.
    piped.catch(() => {});
    return otherEnd;
  });
}

/**
 * Serializes a stream as the positions of its parts' ports among those of the message, and which parts are readable.
 * @type {(object: object, transfer: TransferList) => [number, boolean][]}
 */
function serialize(object, { ports, others }) {
  let first = ports.length;
  for (const listed of others?.keys() ?? []) {
    if (listed === object) break;
    first += partsOf(listed).length;
  }
  return partsOf(object).map((part, index) => [first + index, readableOf(part) !== undefined]);
}

/** @type {(description: [number, boolean][], ports: unknown[]) => object} */
function deserialize(description, ports) {
  const parts = description.map(([index, isReadable]) => {
    const port = ports[index];
    // A message's event does not list the ports that streams use.
    ports[index] = undefined;
    return isReadable ? readFrom(port, true) : writeTo(port, true);
  });
  return parts.length === 1 ? parts[0] : transformStreamFor(parts[0], parts[1]);
}

/**
 * Listens to a stream's port. `fail` is called if the other end reports an error, or goes away without a word.
 * @type {(port: any, receive: (message: StreamMessage) => void, fail: (error: unknown) => void) => void}
 */
function listen(port, receive, fail) {
  port.on('message', (/** @type {StreamMessage} */ message) => {
    port.unref();
    if (message.type !== 'error') return receive(message);
    fail(revive(message.value));
    port.close();
  });
  port.on('messageerror', (/** @type {unknown} */ error) => {
    fail(error);
    sendError(port, error);
  });
  port.on('close', () => fail(domException('The other end of the transferred stream has gone', 'AbortError')));
  port.unref();
}

/** @type {(port: any, error: unknown) => void} */
function sendError(port, error) {
  port.postMessage({ type: 'error', value: describe(error) });
  port.close();
}

/**
 * @param {any} port
 * @param {boolean} isCopy Whether a script reads the stream, and not the pipe into an original.
 */
function readFrom(port, isCopy) {
  let isClosed = false;
  return new ReadableStream(
    {
      /** @param {any} controller */
      start(controller) {
        /** @param {StreamMessage} message */
        const receive = ({ type, value }) => {
          if (isClosed) return;
          if (type === 'chunk') return controller.enqueue(value);
          isClosed = true;
          controller.close();
          port.close();
        };
        listen(port, receive, (error) => isClosed || controller.error(error));
      },
      pull() {
        if (isCopy) port.ref();
        port.postMessage({ type: 'pull' });
      },
      /** @param {unknown} reason */
      cancel(reason) {
        isClosed = true;
        sendError(port, reason);
      },
    },
    { highWaterMark: 0 },
  );
}

/**
 * @param {any} port
 * @param {boolean} isCopy Whether a script writes to the stream, and not the pipe from an original.
 */
function writeTo(port, isCopy) {
  /** Resolves when the other end wants the next chunk, and rejects if the stream has failed. */
  let wanted = Promise.withResolvers();
  return new WritableStream({
    /** @param {any} controller */
    start(controller) {
      /** @param {unknown} error */
      const fail = (error) => {
        controller.error(error);
        wanted.promise.catch(() => {});
        wanted.reject(error);
      };
      listen(port, () => wanted.resolve(undefined), fail);
    },
    /** @param {unknown} value */
    async write(value) {
      if (isCopy) port.ref();
      await wanted.promise;
      port.unref();
      wanted = Promise.withResolvers();
      try {
        port.postMessage({ type: 'chunk', value });
      } catch (error) {
        sendError(port, error);
        throw error;
      }
    },
    close() {
      port.postMessage({ type: 'close' });
      port.close();
    },
    abort: (/** @type {unknown} */ reason) => sendError(port, reason),
  });
}

module.exports = { checkTransfer, deserialize, detach, isTransferable, serialize };
