// DOMException, as Web IDL defines it.

const { markCloneable } = require('internal/messaging/clone');
const { defineInterface } = require('internal/webidl/common');

/** The legacy constants and the error names that map to them. Codes count from 1, and three have no name. */
const LEGACY = [
  ['INDEX_SIZE_ERR', 'IndexSizeError'],
  ['DOMSTRING_SIZE_ERR'],
  ['HIERARCHY_REQUEST_ERR', 'HierarchyRequestError'],
  ['WRONG_DOCUMENT_ERR', 'WrongDocumentError'],
  ['INVALID_CHARACTER_ERR', 'InvalidCharacterError'],
  ['NO_DATA_ALLOWED_ERR'],
  ['NO_MODIFICATION_ALLOWED_ERR', 'NoModificationAllowedError'],
  ['NOT_FOUND_ERR', 'NotFoundError'],
  ['NOT_SUPPORTED_ERR', 'NotSupportedError'],
  ['INUSE_ATTRIBUTE_ERR', 'InUseAttributeError'],
  ['INVALID_STATE_ERR', 'InvalidStateError'],
  ['SYNTAX_ERR', 'SyntaxError'],
  ['INVALID_MODIFICATION_ERR', 'InvalidModificationError'],
  ['NAMESPACE_ERR', 'NamespaceError'],
  ['INVALID_ACCESS_ERR', 'InvalidAccessError'],
  ['VALIDATION_ERR'],
  ['TYPE_MISMATCH_ERR', 'TypeMismatchError'],
  ['SECURITY_ERR', 'SecurityError'],
  ['NETWORK_ERR', 'NetworkError'],
  ['ABORT_ERR', 'AbortError'],
  ['URL_MISMATCH_ERR', 'URLMismatchError'],
  ['QUOTA_EXCEEDED_ERR', 'QuotaExceededError'],
  ['TIMEOUT_ERR', 'TimeoutError'],
  ['INVALID_NODE_TYPE_ERR', 'InvalidNodeTypeError'],
  ['DATA_CLONE_ERR', 'DataCloneError'],
];

class DOMException extends Error {
  #name;
  #message;

  /**
   * @param {string} message
   * @param {any} options A name, or as in Node `{ name, cause }`.
   */
  constructor(message = '', options = 'Error') {
    const hasOptions = typeof options === 'object' && options !== null;
    // V8 starts the stack with the message that `super` gets. It also makes `message` an own property, which would hide
    // the getter.
    const text = `${message}`;
    super(text, hasOptions ? options : undefined);
    Reflect.deleteProperty(this, 'message');
    this.#message = text;
    this.#name = `${hasOptions ? (options.name ?? 'Error') : options}`;
    markCloneable(this, 'web/dom_exception');
  }

  get name() {
    return this.#name;
  }
  get message() {
    return this.#message;
  }
  get code() {
    return LEGACY.findIndex((entry) => entry[1] === this.#name) + 1;
  }
}
defineInterface(DOMException, Object.fromEntries(LEGACY.map(([constant], index) => [constant, index + 1])));

/** @typedef {{ name: string, message: string, stack: string }} Serialized */

/** @type {(exception: DOMException) => Serialized} */
function serialize({ name, message, stack }) {
  return { name, message, stack: String(stack) };
}

/** @param {Serialized} data */
function deserialize({ name, message, stack }) {
  return Object.assign(new DOMException(message, name), { stack });
}

module.exports = { DOMException, deserialize, serialize };
