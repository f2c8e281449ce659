// The JavaScript half of the structured clone: transfer lists and host objects. In the snapshot.

const { coded, invalidArgType } = require('internal/errors/codes');

const binding = internalBinding('messaging');
const { hostKey } = internalBinding('extras');

/** @type {WeakSet<object>} */
const untransferable = new WeakSet();

/** What `src/bindings/messaging` calls. `internal/messaging/port` adds those that need a port to exist. */
const hooks = {
  throwCloneError,

  /** @param {number[]} ids */
  adoptPorts: (ids) => ids.map(require('internal/messaging/port').adoptPort),

  /**
   * @param {object} object
   * @param {string | [string]} [kind] The id of the module that knows how to clone it. Empty if nothing may.
   *   A view has none.
   * @param {TransferList} [transfer]
   */
  describeHost(object, kind = 'internal/messaging/views', transfer = undefined) {
    if (kind === '') throwCloneError('Cannot clone object of unsupported type.');
    const id = typeof kind === 'string' ? kind : kind[0];
    const { serialize, resourceOf } = require(id);
    return [[id, serialize(object, transfer)], resourceOf?.(object)];
  },

  /**
   * @param {[string, unknown]} description
   * @param {object[]} [ports] Those that came with the message.
   * @param {object} [resource]
   */
  reviveHost(description, ports, resource) {
    return require(description[0]).deserialize(description[1], ports, resource);
  },
};

let connected = false;

/** The binding, once it knows the hooks. */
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
  return messaging().clone(value, sortTransfers(options?.transfer));
}

/**
 * @param {any} list
 * @returns {TransferList | undefined}
 */
function sortTransfers(list) {
  return list === undefined ? undefined : require('internal/messaging/transfer').sort(list);
}

/**
 * @param {string} message
 * @returns {never}
 */
function throwCloneError(message) {
  throw new (require('web/dom_exception').DOMException)(message, 'DataCloneError');
}

/**
 * @param {object} object
 * @param {string | [string]} id A module that exports `serialize(object)`, giving cloneable data, and
 *   `deserialize(data)`. If it exports `resourceOf(object)` too, the copy shares that native resource.
 *   An id in an array counts only for tasks and channels, and not for the standard clone.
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
