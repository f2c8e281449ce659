// Which names a piece of syntax declares, and which it takes from outside. Nodes are ESTree's.
// `this`, `arguments`, `super` and `new.target` count as names, which every function but an arrow declares.

const IMPLICIT = ['this', 'arguments', 'super', 'new.target'];

/**
 * The names that the node uses and does not declare.
 * @param {any} node
 * @returns {Set<string>}
 */
function freeNames(node) {
  if (node.type === 'Identifier') return new Set([node.name]);
  if (node.type === 'ThisExpression') return new Set(['this']);
  if (node.type === 'Super') return new Set(['super']);
  if (node.type === 'MetaProperty') return new Set(node.meta.name === 'new' ? ['new.target'] : []);
  const free = new Set();
  for (const child of children(node)) {
    if (isReference(node, child) && child !== outerPart(node)) for (const name of freeNames(child)) free.add(name);
  }
  for (const name of declaredBy(node)) free.delete(name);
  for (const name of outerPart(node) ? freeNames(outerPart(node)) : []) free.add(name);
  // A parameter's default cannot see the variables of the body.
  if (isFunction(node)) {
    const own = [
      ...node.params.flatMap(namesIn),
      node.id?.name,
      ...(node.type === 'ArrowFunctionExpression' ? [] : IMPLICIT),
    ];
    for (const name of node.params.flatMap((/** @type {any} */ param) => [...freeNames(param)])) {
      if (!own.includes(name)) free.add(name);
    }
  }
  return free;
}

/**
 * The names that are in scope throughout the node, and not outside it.
 * @param {any} node
 * @returns {string[]}
 */
function declaredBy(node) {
  switch (node.type) {
    case 'ArrowFunctionExpression':
      return [...node.params.flatMap(namesIn), ...hoisted(node.body)];
    case 'FunctionDeclaration':
    case 'FunctionExpression':
      return [...IMPLICIT, ...namesIn(node.id), ...node.params.flatMap(namesIn), ...hoisted(node.body)];
    case 'ClassDeclaration':
    case 'ClassExpression':
      return namesIn(node.id);
    case 'PropertyDefinition':
      return IMPLICIT;
    case 'StaticBlock':
      return [...IMPLICIT, ...node.body.flatMap(lexical), ...node.body.flatMap(hoisted)];
    case 'Program':
      return [...node.body.flatMap(lexical), ...node.body.flatMap(hoisted)];
    case 'BlockStatement':
      return node.body.flatMap(lexical);
    case 'SwitchStatement':
      return node.cases.flatMap((/** @type {any} */ { consequent }) => consequent.flatMap(lexical));
    case 'ForStatement':
    case 'ForInStatement':
    case 'ForOfStatement':
      return lexical(node.init ?? node.left);
    case 'CatchClause':
      return namesIn(node.param);
    default:
      return [];
  }
}

/**
 * The child, if there is one, that does not see what the node declares.
 * @type {(node: any) => any}
 */
function outerPart(node) {
  return node.type === 'PropertyDefinition' && node.computed ? node.key : node.discriminant;
}

/**
 * What a statement declares in its block.
 * @type {(statement: any) => string[]}
 */
function lexical(statement) {
  const node = statement?.declaration ?? statement;
  if (node?.type === 'VariableDeclaration') {
    return node.kind === 'var' ? [] : node.declarations.flatMap((/** @type {any} */ { id }) => namesIn(id));
  }
  if (node?.type === 'ImportDeclaration') return node.specifiers.map((/** @type {any} */ { local }) => local.name);
  return node?.type === 'FunctionDeclaration' || node?.type === 'ClassDeclaration' ? namesIn(node.id) : [];
}

/**
 * The names that a node declares with `var`.
 * @type {(node: any) => string[]}
 */
function hoisted(node) {
  if (node.type === 'VariableDeclaration') {
    return node.kind === 'var' ? node.declarations.flatMap((/** @type {any} */ { id }) => namesIn(id)) : [];
  }
  return isFunction(node) || node.type.endsWith('Expression') || node.type === 'ClassDeclaration'
    ? []
    : children(node).flatMap(hoisted);
}

/**
 * The names that a binding pattern binds.
 * @param {any} pattern
 * @returns {string[]}
 */
function namesIn(pattern) {
  return targetsIn(pattern).map((target) => target.name);
}

/**
 * The targets of a pattern: its identifiers and, in an assignment, its member expressions.
 * @type {(pattern: any) => any[]}
 */
function targetsIn(pattern) {
  if (pattern?.type === 'Identifier' || pattern?.type === 'MemberExpression') return [pattern];
  if (!pattern) return [];
  const parts = pattern.properties ?? pattern.elements ?? [pattern.argument ?? pattern.left ?? pattern.value];
  return parts.flatMap(targetsIn);
}

/**
 * The names of the functions declared in a scope's blocks. Outside strict mode they are variables of the whole scope.
 * @type {(scope: any) => string[]}
 */
function functionsInBlocks(scope) {
  /** @type {(node: any) => string[]} */
  const within = (node) =>
    /Statement$|^Switch|^Catch/.test(node.type)
      ? children(node).flatMap((child) => (child.type === 'FunctionDeclaration' ? [child.id.name] : within(child)))
      : [];
  return children(isFunction(scope) ? scope.body : scope).flatMap(within);
}

/**
 * False for a label, or a property's fixed name.
 * @type {(parent: any, child: any) => boolean}
 */
function isReference(parent, child) {
  if (child === parent.label) return false;
  return parent.computed || child === parent.value || (child !== parent.key && child !== parent.property);
}

/** @type {(node: any) => any[]} */
function children(node) {
  return Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === 'string');
}

/** @param {any} node */
function isFunction(node) {
  return node?.type.includes('Function') ?? false;
}

module.exports = { children, declaredBy, freeNames, functionsInBlocks, isFunction, namesIn, targetsIn };
