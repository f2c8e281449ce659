// The message of a failed comparison.

const { inspect } = require('internal/inspect/index');
const { editScript } = require('internal/util/diff');

/** One property to a line and in order, so that lines can be compared. */
const LAYOUT = {
  compact: false,
  customInspect: false,
  depth: 1000,
  getters: true,
  maxArrayLength: Infinity,
  showHidden: false,
  showProxy: false,
  sorted: true,
};
/** Unchanged lines shown at the start of a run of them. */
const CONTEXT = 5;

/** @type {Record<string, string>} */
const DIFF_HEADINGS = {
  strictEqual: 'Expected values to be strictly equal:',
  deepStrictEqual: 'Expected values to be strictly deep-equal:',
  partialDeepStrictEqual: 'Expected values to be partially and strictly deep-equal:',
};

/** @type {(message: string | undefined, actual: any, expected: any, operator: string | undefined, inFull: boolean) => string} */
function describe(message, actual, expected, operator = '', inFull = false) {
  if (Object.hasOwn(DIFF_HEADINGS, operator)) return describeDifference(message, actual, expected, operator, inFull);
  if (message !== undefined) return message;
  const brief = (/** @type {unknown} */ value, /** @type {number} */ limit) => {
    const text = show(value);
    return text.length > limit && !inFull ? `${text.slice(0, limit - 3)}...` : text;
  };
  switch (operator) {
    case 'notStrictEqual':
      return describeOne(
        `Expected "actual" ${Object(actual) === actual ? 'not to be reference-equal to "expected"' : 'to be strictly unequal to'}:`,
        actual,
        inFull,
      );
    case 'notDeepStrictEqual':
      return describeOne('Expected "actual" not to be strictly deep-equal to:', actual, inFull);
    case 'deepEqual':
      return `Expected values to be loosely deep-equal:\n\n${brief(actual, 512)}\n\nshould loosely deep-equal\n\n${brief(expected, 512)}`;
    case 'notDeepEqual':
      if (show(actual) === show(expected)) {
        return `Expected "actual" not to be loosely deep-equal to:\n\n${brief(actual, 1024)}`;
      }
      return `Expected values not to be loosely deep-equal:\n\n${brief(actual, 512)}\n\nshould not loosely deep-equal\n\n${brief(expected, 512)}`;
    case 'match':
    case 'doesNotMatch':
      if (typeof actual !== 'string') {
        return `The "string" argument must be of type string. Received type ${typeof actual} (${inspect(actual)})`;
      }
      return `The input ${operator === 'match' ? 'did not' : 'was expected to not'} match the regular expression ${inspect(expected)}. Input:\n\n${inspect(actual)}\n`;
    default:
      return `${brief(actual, 512)} ${operator} ${brief(expected, 512)}`;
  }
}

/** @type {(heading: string, value: unknown, inFull: boolean) => string} */
function describeOne(heading, value, inFull) {
  const text = show(value);
  const lines = text.split('\n');
  if (lines.length === 1) return `${heading}${text.length > 5 ? '\n\n' : ' '}${text}`;
  return `${heading}\n\n${(lines.length > 50 && !inFull ? [...lines.slice(0, 46), '...'] : lines).join('\n')}\n`;
}

/** @type {(message: string | undefined, actual: any, expected: any, operator: string, inFull: boolean) => string} */
function describeDifference(message, actual, expected, operator, inFull) {
  const [left, right] = [show(actual), show(expected)];
  const [leftLines, rightLines] = [left.split('\n'), right.split('\n')];
  const areReferences = Object(actual) === actual && typeof actual === typeof expected && expected !== null;
  const heading =
    message ||
    (operator === 'strictEqual' && areReferences
      ? 'Expected "actual" to be reference-equal to "expected":'
      : DIFF_HEADINGS[operator]);
  const legend = `${paint('+ actual', 1)} ${paint('- expected', -1)}`;

  if (leftLines.length === 1 && rightLines.length === 1 && !(areReferences && typeof actual === 'object')) {
    const quotes = 2 * [actual, expected].filter((value) => typeof value === 'string').length;
    if (left.length + right.length - quotes <= 12 && actual !== expected) return `${heading}\n\n${left} !== ${right}\n`;
    return `${heading}\n${legend}\n\n${paint(`+ ${left}`, 1)}\n${paint(`- ${right}`, -1)}${pointer(left, right)}\n`;
  }
  if (left === right) {
    const lines = leftLines.length > 50 && !inFull ? [...leftLines.slice(0, 50), '...'] : leftLines;
    return `${message || 'Values have same structure but are not reference-equal:'}\n\n${lines.join('\n')}\n`;
  }
  // The last property of an object has no comma, which is no difference.
  const edits = editScript(
    leftLines,
    rightLines,
    (one, other) => one === other || one === `${other},` || other === `${one},`,
  );
  const lines = abridge(edits);
  return `${heading}\n${legend}${lines.includes('...') ? '\n... Skipped lines' : ''}\n\n${lines.join('\n')}\n`;
}

/** @type {(edits: [number, string][]) => string[]} */
function abridge(edits) {
  const lines = [];
  /** @type {string[]} */
  let run = [];
  for (const [side, line] of edits) {
    if (side === 0) {
      run.push(`  ${line}`);
      continue;
    }
    lines.push(
      ...(run.length > CONTEXT + 2 ? [...run.slice(0, CONTEXT), '...', ...run.slice(-1)] : run),
      paint(`${side > 0 ? '+' : '-'} ${line}`, side),
    );
    run = [];
  }
  return [...lines, ...run.slice(0, CONTEXT)];
}

/** @type {(left: string, right: string) => string} Marks the first difference, where it is not obvious and the lines do not wrap. */
function pointer(left, right) {
  if (left.length + right.length > 80) return '';
  const index = left.split('').findIndex((character, at) => character !== right[at]);
  return index < 3 ? '' : `\n${' '.repeat(index + 2)}^`;
}

/** @type {(text: string, side: number) => string} */
function paint(text, side) {
  return require('internal/util/style_text').styleText(side > 0 ? 'green' : 'red', text, { stream: process.stderr });
}

/** @param {unknown} value */
function show(value) {
  return inspect(withoutStack(value), LAYOUT);
}

/** @type {(error: unknown, causes?: number) => unknown} Two stacks always differ, and would bury what matters. */
function withoutStack(error, causes = 10) {
  if (!(error instanceof Error) || causes < 0) return error;
  const { stack: _stack, ...rest } = Object.getOwnPropertyDescriptors(error);
  if (rest.cause) rest.cause = { value: withoutStack(error.cause, causes - 1), enumerable: rest.cause.enumerable };
  const inherited = { name: { value: error.name }, message: { value: error.message }, stack: { value: '' } };
  return Object.create(Object.getPrototypeOf(error), { ...inherited, ...rest });
}

module.exports = { describe };
