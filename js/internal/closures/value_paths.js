// Names a node for an error message, by the path along which the last `walk` reached the node.

const { CLOSURE, TASK_FUNCTION, describeVariable } = require('internal/closures/function_kinds');
const { KINDS } = require('internal/closures/kinds');

/** @typedef {InstanceType<typeof import('internal/closures/node').Node>} Node */

const IDENTIFIER = /^[\p{ID_Start}$_][\p{ID_Continue}$]*$/u;

/**
 * Gives the subject of a sentence, such as `'config.db', which connect uses,`.
 * @param {Node} node
 * @param {(root: Node) => string} nameRoot
 * @param {string} [path] The steps from the node to the part that is to be named.
 * @returns {string}
 */
function describePath(node, nameRoot, path = '') {
  const { parent } = node;
  if (parent === undefined) return path === '' ? nameRoot(node) : `'${nameRoot(node)}${path}'`;
  const isInClosure = parent.kind === CLOSURE || parent.kind === TASK_FUNCTION;
  const variable = isInClosure ? describeVariable(parent.contents, node.value) : undefined;
  if (variable === undefined) return describePath(parent, nameRoot, stepTo(parent, node.value) + path);
  // A cell has no name of its own, so its path starts with `.variable`.
  const name = (variable + path).replace(/^\./, '');
  if (parent.parent === undefined) return `'${name}'`;
  return `'${name}', which ${parent.value.name || 'a function that it calls'} uses,`;
}

/** @type {(holder: Node, value: unknown) => string} The step of a path that leads from the holder to the value. */
function stepTo({ snapshot, kind, contents }, value) {
  const { keys = [], values = [], privates = [], prototype = undefined } = snapshot ?? {};
  if (values.includes(value)) return stepByKey(keys[values.indexOf(value)]);
  // `privates` has a class, a name and a value for each field.
  const privateIndex = privates.indexOf(value);
  if (privateIndex % 3 === 2) return `.${privates[privateIndex - 1]}`;
  if (kind === KINDS.Array && contents.includes(value)) return `[${contents.indexOf(value)}]`;
  if (prototype === value) return '.__proto__';
  return kind === KINDS.view ? '' : '[…]';
}

/** @param {PropertyKey} key */
function stepByKey(key) {
  const text = key.toString();
  return IDENTIFIER.test(text) ? `.${text}` : `[${text}]`;
}

module.exports = { describePath, stepByKey };
