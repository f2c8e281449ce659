// `moveMessagePortToContext`. The context gets an object of its own that stands for an ordinary port, and each message
// is cloned once more, into the context.

const { coded, invalidArgType } = require('internal/errors/codes');
const { hooks, markCloneable, messaging, structuredClone } = require('internal/messaging/clone');
const ports = require('internal/messaging/port');

/**
 * Evaluated inside each context, so that the port, its events and its errors inherit from that context's classes.
 * `call(port, method, args)` does a method's work.
 */
const CONTEXT_SOURCE = `(call) => {
  class DOMException extends Error {}
  class MessagePort {}
  for (const method of ['close', 'hasRef', 'postMessage', 'ref', 'start', 'unref']) {
    MessagePort.prototype[method] = function (...args) { return call(this, method, args); };
  }
  return {
    newPort: () => new MessagePort(),
    newError: (message, members) =>
      Object.assign(new (members.name === 'DataCloneError' ? DOMException : Error)(message), members),
    newEvent: (type, data, target, ports) => ({ type, data, target, ports: [...ports] }),
  };
}`;

/**
 * @typedef {object} Makers
 * @property {() => any} newPort
 * @property {(message: string, members: object) => Error} newError
 * @property {(type: string, data: unknown, target: object, ports: object[]) => object} newEvent
 */

/** @type {WeakMap<object, Makers>} By context. */
const makersOf = new WeakMap();
/** @type {WeakMap<object, { port: any, makers: Makers, listener: Function }>} By the object that a context has. */
const moved = new WeakMap();

/** @type {(port: any, context: any) => object} */
function movePort(port, context) {
  const endpoint = ports.endpointOf(port);
  if (endpoint === undefined) throw invalidArgType('port', 'a MessagePort instance', port);
  if (endpoint.id === undefined) {
    throw coded(Error, 'ERR_CLOSED_MESSAGE_PORT', 'Cannot send data on closed MessagePort');
  }
  const vm = /** @type {any} */ (require('node/vm'));
  if (!vm.isContext(context)) throw invalidArgType('contextifiedSandbox', 'a vm.Context', context);
  const makers = makersOf.get(context) ?? vm.runInContext(CONTEXT_SOURCE, context)(call);
  makersOf.set(context, makers);
  return standInFor(structuredClone(port, { transfer: [port] }), makers);
}

/** @type {(port: any, makers: Makers) => object} */
function standInFor(port, makers) {
  const standIn = makers.newPort();
  markCloneable(standIn, 'internal/messaging/moved_port');
  /** @param {any} event */
  const listener = (event) => {
    const arrived = event.ports.map((/** @type {object} */ one) => standInFor(one, makers));
    let { type, data } = event;
    try {
      data = cloneInto(standIn, data, event.ports, arrived);
    } catch (error) {
      type = 'messageerror';
      data = copyError(error, makers);
    }
    standIn[`on${type}`]?.(makers.newEvent(type, data, standIn, [...arrived]));
  };
  moved.set(standIn, { port, makers, listener });
  return standIn;
}

/** @type {(error: any, makers: Makers) => Error} */
function copyError({ message, name, code }, makers) {
  return makers.newError(message, { name, code });
}

/**
 * Clones a message that has just arrived, and so has no getters, into the context of `neighbour`. Each of its ports is
 * replaced by its stand-in. A context has no class for any other host object.
 * @type {(neighbour: object, value: unknown, arrived: object[], standIns: object[]) => unknown}
 */
function cloneInto(neighbour, value, arrived, standIns) {
  const { describeHost, reviveHost } = hooks;
  Object.assign(hooks, {
    describeHost(/** @type {object} */ object) {
      if (arrived.includes(object)) return [arrived.indexOf(object), undefined];
      const message = `A ${object.constructor.name} cannot be sent to a port in another context`;
      throw coded(Error, 'ERR_MESSAGE_TARGET_CONTEXT_UNAVAILABLE', message);
    },
    reviveHost: (/** @type {number} */ index) => standIns[index],
  });
  try {
    return messaging().cloneInto(value, { buffers: [], ports: [], others: undefined }, neighbour);
  } finally {
    Object.assign(hooks, { describeHost, reviveHost });
  }
}

/** @type {(standIn: object, method: string, args: any[]) => unknown} */
function call(standIn, method, args) {
  const state = moved.get(standIn);
  if (state === undefined) throw require('internal/webidl/common').invalidThis('MessagePort');
  const { port, makers, listener } = state;
  try {
    if (method === 'start') {
      for (const type of ['message', 'messageerror']) port.addEventListener(type, listener);
    } else if (method === 'postMessage' && args[1] != null) {
      const list = Array.from(args[1].transfer ?? args[1], (/** @type {any} */ item) => moved.get(item)?.port ?? item);
      return port.postMessage(args[0], list);
    }
    return port[method](...args);
  } catch (error) {
    throw error instanceof Error ? copyError(error, makers) : error;
  }
}

/** @type {(standIn: object, transfer?: TransferList) => number} A stand-in travels as its port. */
function serialize(standIn, transfer) {
  return ports.serialize(moved.get(standIn)?.port, transfer);
}

module.exports = { deserialize: ports.deserialize, movePort, serialize };
