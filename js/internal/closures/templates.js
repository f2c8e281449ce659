// Compiles the templates that `internal/closures/site` writes, in the isolate that is to run their functions.

const tasks = internalBinding('tasks');
const vm = internalBinding('vm');

const NO_LIMITS = { timeout: undefined, breakOnSigint: false };

/** @typedef {import('internal/closures/site').Template} Template */

/**
 * `factory(...cells).call(thisValue, ...placeholders)` makes a closure, and returns `[bind, closure]`. `bind` sets the
 * closure's other variables, in the order of the template's `names`.
 * @typedef {(...cells: object[]) => (...placeholders: unknown[]) => [(values: unknown[]) => void, Function]} Factory
 */

/** @type {Map<number, Template & { factory: Factory }>} By the numbers that `tasks.intern` gave their texts. */
const templates = new Map();

/** @param {number} number */
function loadTemplate(number) {
  let template = templates.get(number);
  if (template === undefined) {
    const parts = JSON.parse(tasks.text(number));
    const [script] = vm.compileScript(parts.code, undefined);
    const factory = vm.runScript(script, undefined, NO_LIMITS, undefined);
    template = /** @type {Template & { factory: Factory }} */ ({ ...parts, factory });
    templates.set(number, template);
  }
  return template;
}

module.exports = { loadTemplate };
