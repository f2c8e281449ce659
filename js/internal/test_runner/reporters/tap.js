// The TAP reporter: version 13 of the Test Anything Protocol, with each test's details in YAML.

const { show } = require('internal/test_runner/failure');

/** The kinds of failure whose `cause` says more than the failure itself. */
const WRAPPERS = ['testCodeFailure', 'hookFailed', 'uncaughtException', 'unhandledRejection'];

/** @type {Record<string, string>} */
const ESCAPES = { '\b': 'b', '\f': 'f', '\t': 't', '\n': 'n', '\r': 'r', '\v': 'v' };

/** A value that could not be cloned from a test file arrives as an object with only this method. */
const INSPECT = Symbol.for('nodejs.util.inspect.custom');

/** Deeper values are shown on one line. */
const MAX_DEPTH = 32;

/** @returns {TestFormatter} */
function createFormatter() {
  return {
    header: 'TAP version 13\n',
    format(event) {
      const indent = '    '.repeat(event.data?.nesting ?? 0);
      return linesOf(event).reduce((text, line) => `${text}${indent}${line}\n`, '');
    },
  };
}

/** @type {(event: TestEvent) => string[]} */
function linesOf({ type, data }) {
  switch (type) {
    case 'test:start':
      return [`# Subtest: ${escape(data.name)}`];
    case 'test:pass':
    case 'test:fail':
      return outcome(type === 'test:pass', data);
    case 'test:plan':
      return [`1..${data.count}`];
    case 'test:diagnostic':
    case 'test:log':
      return [comment(data.message)];
    case 'test:stdout':
    case 'test:stderr':
      return data.message.split(/\r?\n/).filter(Boolean).map(comment);
    case 'test:interrupted':
      return data.tests.map((/** @type {any} */ test) =>
        comment(`Interrupted while running: ${test.name}${test.file ? ` at ${place(test)}` : ''}`),
      );
    default:
      return [];
  }
}

/** @param {unknown} text */
const escape = (text) => String(text).replace(/[\\#\b\f\t\n\r\v]/g, (found) => `\\${ESCAPES[found] ?? found}`);
/** @param {unknown} text */
const comment = (text) => `# ${escape(text)}`;
/** @param {TestLocation} location */
const place = ({ file, line, column }) => `${file}:${line}:${column}`;
/** @param {string} line */
const nested = (line) => `  ${line}`;

/** @type {(passed: boolean, data: any) => string[]} */
function outcome(passed, data) {
  const { duration_ms, type, error } = data.details ?? {};
  const directives = [
    ['SKIP', data.skip],
    ['TODO', data.todo],
    ['EXPECTED FAILURE', data.expectFailure],
  ];
  const [word, reason] = directives.find(([, value]) => value !== undefined) ?? [];
  const directive = word ? ` # ${word}${typeof reason === 'string' && reason ? ` ${escape(reason)}` : ''}` : '';
  const location = !passed && data.file ? place(data) : undefined;
  const details = [...mapping({ duration_ms, type, location }, []), ...(error ? errorLines(error, []) : [])];
  const title = `${passed ? 'ok' : 'not ok'} ${data.testNumber}${data.name ? ` - ${escape(data.name)}` : ''}`;
  return [title + directive, ...['---', ...details, '...'].map(nested)];
}

/** @type {(object: object, parents: unknown[]) => string[]} */
function mapping(object, parents) {
  return Object.entries(object).flatMap(([key, value]) => entry(key, value, parents));
}

/** @type {(key: string, value: any, parents: unknown[]) => string[]} */
function entry(name, value, parents) {
  const key = /^[\w$.-]+$/.test(name) ? name : JSON.stringify(name);
  if (value === undefined) return [];
  if (value === null) return [`${key}: ~`];
  if (typeof value === 'string' && /[\n\r]/.test(value)) return [`${key}: |-`, ...value.split(/\r\n?|\n/).map(nested)];
  if (typeof value !== 'object' || parents.length > MAX_DEPTH || Object.hasOwn(value, INSPECT)) {
    return [`${key}: ${show(value, { breakLength: Infinity })}`];
  }
  if (parents.includes(value)) return [`${key}: <Circular>`];
  if (value instanceof Date) return [`${key}: ${value.toJSON()}`];
  const lines = value instanceof Error ? errorLines(value, parents) : mapping(value, [...parents, value]);
  return [`${key}:`, ...lines.map(nested)];
}

/** @type {(error: any, parents: unknown[]) => string[]} */
function errorLines(error, parents) {
  const { cause, code: _, ...own } = error;
  const inner = error.code === 'ERR_TEST_FAILURE' && WRAPPERS.includes(error.failureType) ? Object(cause) : {};
  /** @param {string} key */
  const field = (key) => inner[key] ?? error[key];
  const compared = [inner, error].find((candidate) => 'expected' in candidate && 'actual' in candidate);
  const frames = typeof field('stack') === 'string' ? field('stack').match(/(?<=^ {4}at ).+/gm) : null;
  const fields = {
    ...own,
    error: field('message') ?? '<unknown error>',
    code: field('code') || undefined,
    name: field('name') === 'Error' ? undefined : field('name'),
    ...(compared && { expected: compared.expected, actual: compared.actual, operator: compared.operator }),
  };
  return [...mapping(fields, [...parents, error]), ...(frames ? ['stack: |-', ...frames.map(nested)] : [])];
}

module.exports = { createFormatter };
