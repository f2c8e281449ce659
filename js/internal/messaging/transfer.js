// Checks a transfer list, and sorts it into buffers, ports, and objects that a module of their own transfers.

const { isMarkedAsUntransferable, throwCloneError } = require('internal/messaging/clone');
const { coded, invalidArgType } = require('internal/errors/codes');
const { endpointOf } = require('internal/messaging/port');
const { isArrayBuffer } = require('internal/language/types');

/**
 * The modules that transfer objects which cannot be cloned. Besides what `markCloneable` asks for, each exports
 * `isTransferable(object)`; `checkTransfer(object, others)`, which throws if the object is in use; and
 * `detach(object)`, which gives the object up, and returns the ids of any native ports that are to travel with it.
 */
const TRANSFERRERS = ['internal/webstreams/transfer', 'internal/fs/file_handle'];

/**
 * @param {any} list
 * @param {string} name What the caller's documentation calls the list.
 * @returns {TransferList | undefined}
 */
function sort(list, name) {
  /** @type {TransferList} */
  const sorted = { buffers: [], ports: [], others: undefined };
  const seen = new Set();
  for (const item of itemsOf(list, name)) {
    if (Object(item) !== item) throw invalidArgType(name, 'a list of objects', item);
    if (isMarkedAsUntransferable(item)) throwCloneError('Cannot transfer object of unsupported type.');
    if (seen.has(item)) throwCloneError(`Transfer list contains duplicate ${item.constructor?.name}`);
    seen.add(item);
    if (isArrayBuffer(item)) {
      sorted.buffers.push(item);
    } else if (endpointOf(item) !== undefined) {
      sorted.ports.push(item);
    } else {
      const id = TRANSFERRERS.find((candidate) => require(candidate).isTransferable(item));
      if (id === undefined) throwCloneError('Found invalid object in transferList.');
      (sorted.others ??= new Map()).set(item, id);
    }
  }
  return seen.size > 0 ? sorted : undefined;
}

/** @type {(list: any, name: string) => any[]} */
function itemsOf(list, name) {
  if (Array.isArray(list)) return [...list];
  const iterator = typeof list === 'object' && typeof list?.[Symbol.iterator] === 'function' && list[Symbol.iterator]();
  if (typeof iterator?.next !== 'function') {
    throw coded(TypeError, 'ERR_INVALID_ARG_TYPE', `Optional ${name} argument must be an iterable`);
  }
  return Array.from({ [Symbol.iterator]: () => iterator });
}

/**
 * Gives up everything in a list but its buffers, or else nothing. Returns the ids of the native ports that travel with
 * the message: those of the listed ports, and then those of the other objects, in order.
 * @param {TransferList} transfer
 */
function detachAll({ ports, others }) {
  const endpoints = /** @type {NonNullable<ReturnType<typeof endpointOf>>[]} */ (ports.map(endpointOf));
  if (endpoints.some(({ id }) => id === undefined)) throwCloneError('MessagePort in transfer list is already detached');
  for (const [object, id] of others ?? []) require(id).checkTransfer(object, others);
  for (const endpoint of endpoints) endpoint.emitCloseSoon();
  const ids = endpoints.map((endpoint) => endpoint.release());
  for (const [object, id] of others ?? []) ids.push(...require(id).detach(object));
  return ids;
}

module.exports = { detachAll, sort };
