// `util.format` for the commonest calls, so that an isolate need not load `inspect` for them.

/** @type {{ colors?: boolean, numericSeparator?: boolean } | undefined} */
let defaults;

/**
 * @param {unknown[]} values
 * @param {boolean} colors
 * @returns {string | undefined} Undefined if the values need the full `util.format`.
 */
function formatPlain(values, colors) {
  if (values.length > 1 && typeof values[0] === 'string' && values[0].includes('%')) return undefined;
  const styled = colors || defaults?.colors || defaults?.numericSeparator;
  let text = '';
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    const isPlain = typeof value === 'number' ? !Object.is(value, -0) : typeof value === 'boolean' || value == null;
    if (typeof value !== 'string' && (styled || !isPlain)) return undefined;
    text += index === 0 ? `${value}` : ` ${value}`;
  }
  return text;
}

/** @param {object} options `inspect.defaultOptions`, which a script can change once `inspect` is loaded. */
function followDefaults(options) {
  defaults = options;
}

module.exports = { followDefaults, formatPlain };
