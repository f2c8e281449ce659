// Evaluates one input of the REPL, as a classic script whose declarations stay.

const { children, isFunction, namesIn } = require('internal/language/syntax');
const { parse } = require('vendor/acorn/dist/acorn');

const binding = internalBinding('modules');

const OPTIONS = { ecmaVersion: 'latest', allowAwaitOutsideFunction: true, allowImportExportEverywhere: true };

let inputs = 0;

/**
 * Evaluates an input. The value is boxed, so that a promise is shown and not awaited.
 * @param {string} input
 * @returns {Promise<{ value: unknown }>}
 */
async function evaluate(input) {
  const source = /^\s*\{[^]*\}\s*$/.test(input) && tryParse(`(${input})`).program ? `(${input})` : input;
  const { program } = tryParse(source);
  if (program === undefined || !needsAsync(program)) return { value: run(source) };
  return (await run(asAsync(source, program))) ?? { value: undefined };
}

/**
 * @param {string} source
 * @returns {any}
 */
function run(source) {
  inputs++;
  const name = `REPL${inputs}`;
  binding.define(name, source, 'commonjs');
  return binding.runScript(/** @type {number} */ (binding.compileScript(name)));
}

/**
 * Whether `input` is invalid in a way that more lines could mend.
 * @param {string} input
 */
function isUnfinished(input) {
  const plain = tryParse(input);
  const asExpression = /^\s*\{/.test(input) ? tryParse(`(${input}`) : {};
  if (plain.program || (asExpression.error && tryParse(`(${input})`).program)) return false;
  const endsEarly = (/** @type {any} */ error, /** @type {number} */ length) =>
    error !== undefined && (error.pos >= length || /^Unterminated (template|comment)/.test(error.message));
  return endsEarly(plain.error, input.length) || endsEarly(asExpression.error, input.length + 1);
}

/**
 * @param {string} source
 * @returns {{ program?: any, error?: Error }}
 */
function tryParse(source) {
  try {
    return { program: parse(source, OPTIONS) };
  } catch (error) {
    return { error };
  }
}

/**
 * The node and those below it, without the insides of functions.
 * @param {any} node
 * @returns {any[]}
 */
function outsideFunctions(node) {
  return isFunction(node) ? [node] : [node, ...children(node).flatMap(outsideFunctions)];
}

/** @param {any} program */
function needsAsync(program) {
  return outsideFunctions(program).some(
    (node) => node.await || node.type === 'AwaitExpression' || node.type === 'ImportDeclaration',
  );
}

/**
 * Moves the statements into an async function, and leaves their declarations outside it.
 * The declarations become `var`s, so that an input whose `await` has failed can be tried again.
 * @param {string} source
 * @param {any} program
 */
function asAsync(source, program) {
  /** @type {string[]} */
  const outside = [];
  const text = (/** @type {any} */ node) => source.slice(node.start, node.end);
  /** @type {(name: string, value: string) => string} */
  const declare = (name, value) => {
    outside.push(`var ${name};`);
    return `${name} = ${value};`;
  };

  const inside = program.body.map((/** @type {any} */ node) => {
    switch (node.type) {
      case 'FunctionDeclaration':
        outside.push(text(node));
        return '';
      case 'ClassDeclaration':
        return declare(node.id.name, text(node));
      case 'VariableDeclaration':
        outside.push(
          ...node.declarations
            .flatMap((/** @type {any} */ { id }) => namesIn(id))
            .map((/** @type {string} */ name) => `var ${name};`),
        );
        return node.declarations.map((/** @type {any} */ one) => (one.init ? `void (${text(one)});` : '')).join('');
      case 'ImportDeclaration': {
        const load = `(await import(${text(node.source)}, { with: { ${node.attributes.map(text)} } }))`;
        const pick = (/** @type {any} */ { type, imported }) =>
          type === 'ImportNamespaceSpecifier'
            ? ''
            : `[${JSON.stringify(imported?.name ?? imported?.value ?? 'default')}]`;
        const bindings = node.specifiers.map((/** @type {any} */ one) => declare(one.local.name, load + pick(one)));
        return `${load};${bindings.join('')}`;
      }
      default:
        return node.type === 'ExpressionStatement' && node === program.body.at(-1)
          ? `return { value: (${text(node.expression)}) };`
          : `${text(node)};`;
    }
  });
  return `${outside.join(' ')} (async () => { ${inside.join('\n')} })()`;
}

module.exports = { evaluate, isUnfinished, run };
