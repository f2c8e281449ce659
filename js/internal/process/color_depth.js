// How many bits of colour a terminal has, by the conventions of its environment.

/** @type {Record<string, number | undefined>} */
const FORCED = { '': 4, 1: 4, true: 4, 2: 8, 3: 24 };

/** @param {Record<string, string | undefined>} env */
function colorDepth({ FORCE_COLOR, NO_COLOR, NODE_DISABLE_COLORS, COLORTERM, TERM = '' }) {
  if (FORCE_COLOR !== undefined) return Object.hasOwn(FORCED, FORCE_COLOR) ? Number(FORCED[FORCE_COLOR]) : 1;
  if (NO_COLOR || NODE_DISABLE_COLORS || TERM === 'dumb') return 1;
  if (COLORTERM === 'truecolor' || COLORTERM === '24bit' || TERM.endsWith('-direct')) return 24;
  if (TERM.includes('256')) return 8;
  return TERM || COLORTERM ? 4 : 1;
}

/**
 * Whether text written to a stream should be in colour.
 * @param {any} stream
 */
function wantsColor(stream) {
  if (process.env.FORCE_COLOR !== undefined) return colorDepth(process.env) > 1;
  return Boolean(stream.isTTY) && (stream.getColorDepth?.() ?? 4) > 2;
}

module.exports = { colorDepth, wantsColor };
