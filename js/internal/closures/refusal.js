// Words the error for a task or a result that holds a value which cannot be sent to another isolate.

const { invalidTask } = require('internal/closures/kinds');
const { ancestorsOf } = require('internal/closures/node');
const { describePath } = require('internal/closures/value_paths');

/** @typedef {import('internal/closures/pack').OutgoingNode} OutgoingNode */
/** @typedef {import('internal/closures/pack').PacketCollector} PacketCollector */
/** @typedef {import('internal/closures/pack').Patch} Patch */

/**
 * @param {Error} error The `CannotCopy` that reading `collector.current` threw.
 * @param {PacketCollector} collector
 * @param {import('internal/closures/pack').PackRequest} request
 * @param {Map<OutgoingNode, Patch>} patches By the nodes of their records.
 */
function refusal(error, collector, request, patches) {
  const ancestors = ancestorsOf(collector.current);
  /** @param {any} root */
  const nameRoot = (root) => (root.value === request.fn ? 'its function' : (patches.get(root)?.name ?? 'arguments'));
  // A patch's value is at `.descriptor.value` of its record, which the user never sees.
  const subject = describePath(ancestors[0], nameRoot).replace('.descriptor.value', '');
  const isResult = request.homes !== undefined;
  if (isResult) {
    const problem = `${subject.replace('arguments[0]', 'result')} ${error.message}`;
    return invalidTask(
      `The task's result cannot be sent back: ${problem}. Return only the data that the caller needs.`,
    );
  }
  const patch = patches.get(ancestors[ancestors.length - 1]);
  const advice = adviceOnLibraries(collector, ancestors) ?? adviceOnValue(error.message, patch);
  return invalidTask(`This function cannot run as a task: ${subject} ${error.message}. ${advice}`);
}

/**
 * If the value belongs to a library, says which statement keeps the task from loading that library instead.
 * @type {(collector: PacketCollector, ancestors: OutgoingNode[]) => string | undefined}
 */
function adviceOnLibraries(collector, ancestors) {
  const libraries = ancestors.flatMap((node) => node.export?.module.library ?? []);
  const obstacle = libraries.map((library) => collector.planFor(library).obstacle).find(Boolean);
  if (obstacle === undefined) return undefined;
  return (
    `Nor can ${obstacle.library.name} be loaded again, since ${obstacle.module.filename}:${obstacle.line} may have ` +
    `configured it. Make that call inside the task too, or move it to the top level of a module of its own.`
  );
}

/** @type {(problem: string, patch: Patch | undefined) => string} `patch` is the one that leads to the value, if any. */
function adviceOnValue(problem, patch) {
  if (patch !== undefined) return `It is reached through the patched ${patch.name}. Undo that patch before calling go.`;
  if (problem.startsWith('is a Promise')) return 'Await it first, and use its value.';
  const isAboutFunctionText = /^(?:uses|has)/.test(problem);
  if (isAboutFunctionText) return 'Read what the task needs into a constant outside it, and use that.';
  return 'Create it inside the task, or copy what the task needs from it into a constant, and use that.';
}

module.exports = { refusal };
