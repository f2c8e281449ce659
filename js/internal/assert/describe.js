// Writes the message of an `AssertionError` for a comparison that failed.

const { inspect } = require('internal/inspect/index');
const { editScript } = require('internal/util/diff');

/** Options for `inspect`: one property to a line and in order, so that two values can be compared line by line. */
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
/** How many lines a diff shows at the start of each run of unchanged lines. */
const CONTEXT = 5;

/** @type {Record<string, string>} */
const DIFF_HEADINGS = {
  strictEqual: 'Expected values to be strictly equal:',
  deepStrictEqual: 'Expected values to be strictly deep-equal:',
  partialDeepStrictEqual: 'Expected values to be partially and strictly deep-equal:',
};

/**
 * @type {(
 *   message: string | undefined,
 *   actual: any,
 *   expected: any,
 *   operator: string | undefined,
 *   inFull: boolean,
 * ) => string}
 */
function describe(message, actual, expected, operator = '', inFull = false) {
  if (Object.hasOwn(DIFF_HEADINGS, operator)) return describeDifference(message, actual, expected, operator, inFull);
  if (message !== undefined) return message;
  const brief = (/** @type {unknown} */ value, /** @type {number} */ limit) => {
    const text = show(value);
    return text.length > limit && !inFull ? `${text.slice(0, limit - 3)}...` : text;
  };
  switch (operator) {
    case 'notStrictEqual': {
      const isReference = Object(actual) === actual;
      const relation = isReference ? 'not to be reference-equal to "expected"' : 'to be strictly unequal to';
      return describeOne(`Expected "actual" ${relation}:`, actual, inFull);
    }
    case 'notDeepStrictEqual':
      return describeOne('Expected "actual" not to be strictly deep-equal to:', actual, inFull);
    case 'deepEqual':
      return [
        'Expected values to be loosely deep-equal:',
        brief(actual, 512),
        'should loosely deep-equal',
        brief(expected, 512),
      ].join('\n\n');
    case 'notDeepEqual':
      if (show(actual) === show(expected)) {
        return `Expected "actual" not to be loosely deep-equal to:\n\n${brief(actual, 1024)}`;
      }
      return [
        'Expected values not to be loosely deep-equal:',
        brief(actual, 512),
        'should not loosely deep-equal',
        brief(expected, 512),
      ].join('\n\n');
    case 'match':
    case 'doesNotMatch': {
      if (typeof actual !== 'string') {
        return `The "string" argument must be of type string. Received type ${typeof actual} (${inspect(actual)})`;
      }
      const verb = operator === 'match' ? 'did not' : 'was expected to not';
      return `The input ${verb} match the regular expression ${inspect(expected)}. Input:\n\n${inspect(actual)}\n`;
    }
    default:
      return `${brief(actual, 512)} ${operator} ${brief(expected, 512)}`;
  }
}

/** @type {(heading: string, value: unknown, inFull: boolean) => string} */
function describeOne(heading, value, inFull) {
  const text = show(value);
  const lines = text.split('\n');
  if (lines.length === 1) return `${heading}${text.length > 5 ? '\n\n' : ' '}${text}`;
  const shown = lines.length > 50 && !inFull ? [...lines.slice(0, 46), '...'] : lines;
  return `${heading}\n\n${shown.join('\n')}\n`;
}

/** @type {(message: string | undefined, actual: any, expected: any, operator: string, inFull: boolean) => string} */
function describeDifference(message, actual, expected, operator, inFull) {
  const left = show(actual);
  const right = show(expected);
  const leftLines = left.split('\n');
  const rightLines = right.split('\n');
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
  // The last property of an object has no comma, so lines that differ only by a final comma count as equal.
  const edits = editScript(
    leftLines,
    rightLines,
    (one, other) => one === other || one === `${other},` || other === `${one},`,
  );
  const lines = abridge(edits);
  return `${heading}\n${legend}${lines.includes('...') ? '\n... Skipped lines' : ''}\n\n${lines.join('\n')}\n`;
}

/**
 * Turns an edit script into the lines of a diff, and shortens long runs of unchanged lines.
 * @type {(edits: [number, string][]) => string[]}
 */
function abridge(edits) {
  const lines = [];
  /** @type {string[]} */
  let run = [];
  for (const [side, line] of edits) {
    if (side === 0) {
      run.push(`  ${line}`);
      continue;
    }
    const context = run.length > CONTEXT + 2 ? [...run.slice(0, CONTEXT), '...', ...run.slice(-1)] : run;
    lines.push(...context, paint(`${side > 0 ? '+' : '-'} ${line}`, side));
    run = [];
  }
  return [...lines, ...run.slice(0, CONTEXT)];
}

/**
 * A line with a caret under the first difference. Empty if the difference is obvious or the lines would wrap.
 * @type {(left: string, right: string) => string}
 */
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

/**
 * Copies an error and its causes without their stacks, which always differ and would bury the real difference.
 * @type {(error: unknown, causes?: number) => unknown}
 */
function withoutStack(error, causes = 10) {
  if (!(error instanceof Error) || causes < 0) return error;
  const { stack: _stack, ...rest } = Object.getOwnPropertyDescriptors(error);
  if (rest.cause) rest.cause = { value: withoutStack(error.cause, causes - 1), enumerable: rest.cause.enumerable };
  const inherited = { name: { value: error.name }, message: { value: error.message }, stack: { value: '' } };
  return Object.create(Object.getPrototypeOf(error), { ...inherited, ...rest });
}

module.exports = { describe };
