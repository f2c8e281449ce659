// `util.styleText`: wraps text in the escape sequences of colours and styles.

const { wantsColor } = require('internal/process/color_depth');
const { invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { inspect } = require('internal/inspect/index');
const { validateBoolean, validateObject, validateString } = require('internal/errors/validators');

/** @type {(format: unknown, text: string, options?: { validateStream?: boolean, stream?: any }) => string} */
function styleText(format, text, options = {}) {
  validateString(text, 'text');
  validateObject(options, 'options');
  const { validateStream = true } = options;
  validateBoolean(validateStream, 'options.validateStream');
  const styles = [format]
    .flat()
    .filter((name) => name !== 'none')
    .map(codesOf);
  if (validateStream && !wantsColor(checked(options.stream ?? process.stdout))) return text;
  return styles.reduceRight(applyStyle, text);
}

/** @type {(name: unknown) => [on: number | string, off: number]} */
function codesOf(name) {
  if (typeof name === 'string' && /^#(?:[\da-f]{3}){1,2}$/i.test(name)) {
    const digits = name.length === 4 ? name.replace(/\w/g, '$&$&') : name;
    return [`38;2;${[1, 3, 5].map((start) => parseInt(digits.slice(start, start + 2), 16)).join(';')}`, 39];
  }
  if (typeof name === 'string' && Object.hasOwn(inspect.colors, name)) return inspect.colors[name];
  throw invalidArgValue(
    'format',
    name,
    `must be a hex color or one of: ${Object.getOwnPropertyNames(inspect.colors).join(', ')}`,
  );
}

/**
 * Wraps text in one style, which is resumed wherever a nested style ends.
 * @type {(text: string, codes: [number | string, number]) => string}
 */
function applyStyle(text, [on, off]) {
  const start = `\x1b[${on}m`;
  const end = `\x1b[${off}m`;
  // Bold and dim add up, so a nested one must be ended before resuming. A colour simply replaces the nested one.
  const resume = off === 22 ? end + start : start;
  return start + text.replaceAll(end, (_, index) => (index + end.length < text.length ? resume : end)) + end;
}

/** @param {any} stream */
function checked(stream) {
  if (![stream.write, stream.pipe, stream.getReader, stream.getWriter].some((method) => typeof method === 'function')) {
    throw invalidArgType('stream', 'an instance of ReadableStream, WritableStream, or Stream', stream);
  }
  return stream;
}

module.exports = { styleText };
