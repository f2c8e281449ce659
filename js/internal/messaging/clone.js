// The JavaScript half of the structured clone: transfer lists and host objects. In the snapshot.

const { coded, invalidArgType } = require('internal/errors/codes');

const binding = internalBinding('messaging');
const { hostKey } = internalBinding('extras');

/** @type {WeakSet<object>} */
const untransferable = new WeakSet();

/** The functions that `src/bindings/messaging` calls. `endpoint.js` adds the hook for ports' events. */
const hooks = {
  throwCloneError,

  /** @param {TransferList} transfer */
  releasePorts: (transfer) => require('internal/messaging/transfer').detachAll(transfer),

  /** @param {number[]} ids */
  adoptPorts: (ids) => ids.map(require('internal/messaging/port').adoptPort),

  /**
   * @param {object} object
   * @param {string | [string]} [kind] The id of the module that knows how to clone the object, or '' if the object may
   *   at most be transferred. Undefined for a typed array or a DataView.
   * @param {TransferList} [transfer]
   */
  describeHost(object, kind = 'internal/messaging/views', transfer = undefined) {
    if (kind === '') {
      kind = transfer?.others?.get(object) ?? throwCloneError('Cannot clone object of unsupported type.');
    }
    const id = typeof kind === 'string' ? kind : kind[0];
    const { serialize, resourceOf } = require(id);
    return [[id, serialize(object, transfer)], resourceOf?.(object)];
  },

  /**
   * @param {[string, unknown]} description
   * @param {object[]} [ports] The ports that came with the message.
   * @param {object} [resource]
   */
  reviveHost(description, ports, resource) {
    return require(description[0]).deserialize(description[1], ports, resource);
  },
};

let connected = false;

/** Returns the messaging binding, and gives it the hooks on the first call. */
function messaging() {
  if (!connected) binding.setHooks(hooks);
  connected = true;
  return binding;
}

/**
 * @param {unknown} value
 * @param {{ transfer?: Iterable<object> } | null} [options]
 */
function structuredClone(value, options = undefined) {
  if (arguments.length === 0) throw coded(TypeError, 'ERR_MISSING_ARGS', 'The "value" argument must be specified');
  if (options != null && Object(options) !== options) throw invalidArgType('options', 'of type object', options);
  const transfer = sortTransfers(options?.transfer);
  if (transfer !== undefined || !binding.isPlainTree(value)) return messaging().clone(value, transfer);
  return require('internal/messaging/plain_trees').copyTree(value);
}

/**
 * @param {any} list
 * @param {string} [name] What the caller's documentation calls the list.
 * @returns {TransferList | undefined}
 */
function sortTransfers(list, name = 'options.transfer') {
  return list === undefined ? undefined : require('internal/messaging/transfer').sort(list, name);
}

/**
 * @param {string} message
 * @returns {never}
 */
function throwCloneError(message) {
  throw new (require('web/dom_exception').DOMException)(message, 'DataCloneError');
}

/**
 * A class with many instances stores the mark itself. The store here sees so many classes that V8 gives up caching it,
 * and then each call costs more than a small object's whole constructor.
 * @param {object} object
 * @param {string | [string]} id The id of a module that exports `serialize(object)`, which gives cloneable data, and
 *   `deserialize(data)`. If the module exports `resourceOf(object)` too, the copy shares that native resource. An id in
 *   an array counts only for tasks and channels, and not for the standard clone.
 */
function markCloneable(object, id) {
  /** @type {any} */ (object)[hostKey] = id;
}

/** @param {any} object */
function markAsUncloneable(object) {
  if (Object(object) === object) markCloneable(object, '');
}

/** @param {any} object */
function markAsUntransferable(object) {
  if (Object(object) === object) untransferable.add(object);
}

/** @param {any} object */
function isMarkedAsUntransferable(object) {
  return untransferable.has(object);
}

module.exports = {
  hooks,
  isMarkedAsUntransferable,
  markAsUncloneable,
  markAsUntransferable,
  markCloneable,
  messaging,
  sortTransfers,
  structuredClone,
  throwCloneError,
};
