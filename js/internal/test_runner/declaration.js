// Reads the arguments of `test` and `suite`.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateInteger, validateString } = require('internal/errors/validators');

/**
 * @param {any[]} args A name, options and a function, each of which may be missing.
 * @param {TestLocation | undefined} location
 * @param {object} [overrides] Options that a form such as `test.skip` stands for.
 * @returns {TestDeclaration}
 */
function declare(args, location, overrides) {
  const [first] = args;
  const hasName = typeof first !== 'function' && (typeof first !== 'object' || first === null);
  const [second, third] = hasName ? args.slice(1) : args;
  const given = typeof second === 'function' ? second : third;
  const options = { __proto__: null, ...(typeof second === 'object' && second), ...overrides };
  const body = [options.fn, given].find((candidate) => typeof candidate === 'function');
  const name = options.name ?? first;
  return {
    name: typeof name === 'string' && name !== '' ? name : body?.name || '<anonymous>',
    options,
    body,
    location,
  };
}

/** @type {(value: unknown, inherited: number, ifTrue: number) => number} */
function readConcurrency(value, inherited, ifTrue) {
  if (value == null) return inherited;
  if (typeof value === 'boolean') return value ? ifTrue : 1;
  if (typeof value !== 'number') throw invalidArgType('options.concurrency', 'of type boolean or number', value);
  validateInteger(value, 'options.concurrency', 1, 2 ** 32 - 1);
  return value;
}

/**
 * Reads `skip` or `todo`: a reason, true, or undefined if the option is off.
 * @type {(value: unknown) => string | true | undefined}
 */
function readReason(value) {
  if (value === undefined || value === false) return undefined;
  return typeof value === 'string' ? value : true;
}

/** @type {(value: any) => { label?: string, match?: unknown } | undefined} */
function readExpectedFailure(value) {
  if (value == null || value === false) return undefined;
  if (typeof value === 'string') return { label: value };
  if (typeof value === 'function' || value instanceof RegExp) return { match: value };
  if (typeof value !== 'object') return {};
  const keys = Object.keys(value);
  if (keys.length === 0) throw invalidArgValue('options.expectFailure', value, 'must not be an empty object');
  return keys.every((key) => key === 'label' || key === 'match') ? value : { match: value };
}

/** @type {(value: any, inherited: readonly string[]) => readonly string[]} */
function readTags(value, inherited) {
  if (value === undefined) return inherited;
  validateArray(value, 'options.tags');
  const tags = new Set(inherited);
  for (const [index, tag] of value.entries()) {
    validateString(tag, `options.tags[${index}]`);
    if (tag === '') throw invalidArgValue(`options.tags[${index}]`, tag, 'must not be empty');
    tags.add(tag.toLowerCase());
  }
  return Object.freeze([...tags]);
}

module.exports = { declare, readConcurrency, readExpectedFailure, readReason, readTags };
