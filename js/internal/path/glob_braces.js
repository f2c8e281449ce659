// Expands the `{a,b}` and `{1..3}` of a glob into its alternatives.

const { invalidArgValue } = require('internal/errors/codes');
const { findGroups, mapChoices } = require('internal/path/glob_groups');

const MAX_EXPANSIONS = 10_000;
/** The most characters in all the patterns that an expansion goes through, intermediate ones included. */
const MAX_CHARACTERS = 2_000_000;

const SEQUENCE = /^(?:(-?\d+)\.\.(-?\d+)|([a-z])\.\.([a-z]))(?:\.\.-?(\d+))?$/i;

/** @param {string} pattern */
function expandBraces(pattern) {
  const finished = [];
  const pending = [pattern];
  let characters = 0;
  while (pending.length > 0) {
    const glob = /** @type {string} */ (pending.pop());
    const expansions = expandFirstBraces(glob);
    if (expansions) pending.push(...expansions);
    else finished.push(glob);
    characters += glob.length;
    if (pending.length + finished.length > MAX_EXPANSIONS || characters > MAX_CHARACTERS) {
      throw invalidArgValue(
        'pattern',
        pattern,
        `must expand to at most ${MAX_EXPANSIONS} alternatives and ${MAX_CHARACTERS} characters`,
      );
    }
  }
  return finished;
}

/** @param {string} glob */
function expandFirstBraces(glob) {
  for (const [start, bounds] of [...findGroups(glob, '{', ',', '}')].toSorted((a, b) => a[0] - b[0])) {
    const choices = mapChoices(bounds, (from, to) => glob.slice(from, to));
    const words = choices.length > 1 ? choices : expandSequence(choices[0]);
    if (words) return words.map((word) => glob.slice(0, start) + word + glob.slice(bounds[choices.length] + 1));
  }
  return undefined;
}

/**
 * Expands a sequence such as `01..10` or `a..z..2`. Undefined for any other text.
 * @param {string} text
 */
function expandSequence(text) {
  const [isSequence, first, last, firstLetter, lastLetter, stride] = SEQUENCE.exec(text) ?? [];
  if (!isSequence) return undefined;
  const from = firstLetter ? firstLetter.charCodeAt(0) : +first;
  const to = firstLetter ? lastLetter.charCodeAt(0) : +last;
  const step = (+stride || 1) * (from <= to ? 1 : -1);
  const width = [first, last].some((number) => /^0\d/.test(number)) ? Math.max(first.length, last.length) : 0;
  return Array.from({ length: Math.min((to - from) / step, MAX_EXPANSIONS) + 1 }, (_, index) => {
    const value = from + index * step;
    return firstLetter ? String.fromCharCode(value) : `${value}`.padStart(width, '0');
  });
}

module.exports = { expandBraces };
