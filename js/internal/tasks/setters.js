// Recognises an export that is called through `go.module` to change its module's state, which one call does in only one
// isolate. Such a function returns nothing, and has a top-level statement that changes an outer variable.

const { parse } = require('vendor/acorn/dist/acorn');

const CHANGING_METHODS = /^(set|add|push|use|config|register|clear|delete|extend)/;

/**
 * Given an export that has returned nothing, returns a warning if the export looks like a setter.
 * @type {(fn: Function, name: string, url: string) => string | undefined}
 */
function warningFor(fn, name, url) {
  const changed = outerNameChangedBy(Function.prototype.toString.call(fn));
  if (changed === undefined) return undefined;
  return (
    `'${name}' of ${url} changed '${changed}' in only one of the pool's isolates. ` +
    `To call it in all of them, use ${name}.everywhere(...).`
  );
}

/** @param {string} source */
function outerNameChangedBy(source) {
  const parsed = parseExpression(`(${source})`) ?? parseExpression(`({${source}})`);
  const node = parsed?.properties?.[0].value ?? parsed;
  if (node?.params === undefined) return undefined;
  /** @type {any[]} */
  const statements = node.expression ? [{ expression: node.body }] : node.body.body;
  const declarations = statements.flatMap((statement) => statement.declarations ?? [statement]);
  const own = new Set([...node.params, ...declarations.map(({ id }) => id)].flatMap(boundNames));
  return statements.map(({ expression }) => nameChangedBy(expression)).find((name) => name && !own.has(name));
}

/** @type {(source: string) => any} */
function parseExpression(source) {
  try {
    const program = /** @type {any} */ (parse(source, { ecmaVersion: 'latest', allowImportExportEverywhere: true }));
    return program.body[0].expression;
  } catch {
    return undefined;
  }
}

/** @type {(pattern: any) => string[]} */
function boundNames(pattern) {
  if (pattern == null) return [];
  if (pattern.type === 'Identifier') return [pattern.name];
  return (pattern.elements ?? pattern.properties ?? [pattern.value ?? pattern.left ?? pattern.argument]).flatMap(
    boundNames,
  );
}

/** @type {(expression: any) => string | undefined} */
function nameChangedBy(expression) {
  if (expression?.type === 'UnaryExpression') return nameChangedBy(expression.argument);
  if (expression?.type === 'AssignmentExpression' && expression.operator === '=') return rootOf(expression.left);
  if (expression?.type !== 'CallExpression' || expression.callee.type !== 'MemberExpression') return undefined;
  const { object, property } = expression.callee;
  if (object.name === 'Object' && property.name === 'assign') return rootOf(expression.arguments[0]);
  const root = CHANGING_METHODS.test(property.name) ? rootOf(object) : undefined;
  return root !== undefined && root in globalThis ? undefined : root;
}

/** @type {(node: any) => string | undefined} */
function rootOf(node) {
  if (node?.type === 'MemberExpression') return rootOf(node.object);
  // A change to `process.env` reaches every isolate, so it needs no warning.
  return node?.name === 'process' ? undefined : node?.name;
}

module.exports = { warningFor };
