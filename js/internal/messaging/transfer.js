// Checks a transfer list, and sorts it into buffers and ports.

const { isMarkedAsUntransferable, throwCloneError } = require('internal/messaging/clone');
const { invalidArgType } = require('internal/errors/codes');
const { endpointOf } = require('internal/messaging/port');
const { isArrayBuffer } = require('internal/language/types');

/**
 * @param {any} list
 * @returns {TransferList | undefined}
 */
function sort(list) {
  if (typeof list !== 'object' || typeof list?.[Symbol.iterator] !== 'function') {
    throw invalidArgType('transferList', 'an iterable', list);
  }
  const items = [...list];
  if (new Set(items).size < items.length) throwCloneError('Transfer list contains duplicate entries');
  /** @type {TransferList} */
  const sorted = { buffers: [], ports: [] };
  for (const item of items) {
    if (Object(item) !== item) throw invalidArgType('transferList', 'a list of objects', item);
    if (isMarkedAsUntransferable(item)) throwCloneError('Cannot transfer object of unsupported type.');
    if (isArrayBuffer(item)) sorted.buffers.push(item);
    else if (endpointOf(item) !== undefined) sorted.ports.push(item);
    else throwCloneError('Found invalid object in transferList.');
  }
  return items.length > 0 ? sorted : undefined;
}

module.exports = { sort };
