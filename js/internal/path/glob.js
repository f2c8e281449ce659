// Matches a path against a glob: `*`, `?`, `**`, `[a-z]`, `{a,b}`, `{1..3}`, and groups like `+(a|b)`.
//
// As in Node, a wildcard does not match a leading dot, and nothing can be escaped but by `[*]`.

const { invalidArgValue } = require('internal/errors');

const MAX_PATTERN_LENGTH = 4096;
const MAX_EXPANSIONS = 10_000;
/** Each one doubles the size of the regular expression. */
const MAX_NEGATIONS = 8;

const SEQUENCE = /^(?:(-?\d+)\.\.(-?\d+)|([a-z])\.\.([a-z]))(?:\.\.-?(\d+))?$/i;
/** A set of characters, the start of a group, or one character. */
const TOKEN = /\[(?:[!^]|(?![!^]))(?:\[:[a-z]+:\]|[^])(?:\[:[a-z]+:\]|[^\]])*\]|[?*+@!]\(|[^]/gu;
const SET_MEMBER = /\[:([a-z]+):\]|([^])(?:-([^]))?/gu;

/** @type {Map<string, string>} */
const NAMED_SETS = new Map(Object.entries({
  alnum: '\\p{L}\\p{Nl}\\p{Nd}',
  alpha: '\\p{L}\\p{Nl}',
  ascii: '\\p{ASCII}',
  blank: '\\p{Zs}\\t',
  cntrl: '\\p{Cc}',
  digit: '\\p{Nd}',
  graph: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}',
  lower: '\\p{Ll}',
  print: '\\p{L}\\p{M}\\p{N}\\p{P}\\p{S}\\p{Zs}',
  punct: '\\p{P}',
  space: '\\s',
  upper: '\\p{Lu}',
  word: '\\p{L}\\p{Nl}\\p{Nd}\\p{Pc}',
  xdigit: '\\p{AHex}',
}));

/** @type {(path: string, pattern: string) => boolean} Both use `/` alone. */
function matches(path, pattern) {
  const names = toSegments(path);
  return parse(pattern).some((globs) => matchSegments(names, globs));
}

/** @type {(pattern: string) => string[][]} The segments of each alternative. */
function parse(pattern) {
  if (pattern.length > MAX_PATTERN_LENGTH) {
    throw invalidArgValue('pattern', pattern, `must be at most ${MAX_PATTERN_LENGTH} characters long`);
  }
  return expandBraces(pattern).map(toSegments);
}

/** @param {string} glob One segment. */
function isLiteral(glob) {
  return !/[*?[(]/.test(glob);
}

/** @type {(path: string) => string[]} A separator at either end gives an empty segment. */
function toSegments(path) {
  /** @type {string[]} */
  const segments = [];
  for (const segment of path.split(/\/+/)) {
    if (segment === '..' && !['', '.', '..', '**'].includes(segments.at(-1) ?? '')) segments.pop();
    else if (segment !== '.' || segments.length === 0) segments.push(segment);
  }
  return segments;
}

/** @type {(names: string[], globs: string[]) => boolean} */
function matchSegments(names, globs) {
  // `reached[n]` says that the globs so far can match exactly the first n names.
  let reached = [true, ...names.map(() => false)];
  for (const [position, glob] of globs.entries()) {
    const isGlobstar = glob === '**';
    const accepts = isGlobstar ? (/** @type {string} */ name) => name[0] !== '.' : compileSegment(glob);
    const next = [false];
    for (const [index, name] of names.entries()) {
      next.push((reached[index] || (isGlobstar && next[index])) && accepts(name));
    }
    // `a/**/b` matches `a/b`, but `a/**` does not match `a`.
    reached = isGlobstar && position < globs.length - 1 ? next.map((is, index) => is || reached[index]) : next;
  }
  return reached[names.length] || (names.length > 1 && names.at(-1) === '' && reached[names.length - 1]);
}

/** @type {(glob: string) => (name: string) => boolean} */
function compileSegment(glob) {
  if (isLiteral(glob)) return (name) => name === glob;
  if (glob.split('!(').length - 1 > MAX_NEGATIONS) {
    throw invalidArgValue('pattern', glob, `must have at most ${MAX_NEGATIONS} negated groups in a segment`);
  }
  const regexp = new RegExp(`^${translate(glob.match(TOKEN) ?? [], '$', '(?!\\.)')}$`, 'u');
  return (name) => name !== '' && name !== '.' && name !== '..' && regexp.test(name);
}

/**
 * @param {string[]} tokens
 * @param {string} after What must follow these tokens. A negated group looks ahead to it.
 * @param {string} guard Goes before a wildcard, if it comes first.
 * @returns {string} The source of a regular expression.
 */
function translate(tokens, after, guard) {
  if (tokens.length === 0) return '';
  const [token] = tokens;
  const group = /^.\($/.test(token) ? splitGroup(tokens, '(', '|', ')') : undefined;
  if (!group) {
    const rest = translate(token.endsWith('(') && token !== '(' ? ['(', ...tokens.slice(1)] : tokens.slice(1), after, '');
    if (token[0] === '*') return `${guard}[^]*${rest}`;
    if (token[0] === '?') return `${guard}[^]${rest}`;
    if (token[0] === '[' && token !== '[') return `${token === '[.]' ? '' : guard}${translateSet(token)}${rest}`;
    return `${escape(token)}${rest}`;
  }
  const rest = translate(tokens.slice(group.end + 1), after, '');
  const choices = group.choices.map((choice) => translate(choice, rest + after, guard)).join('|');
  if (token[0] === '!') return `(?!(?:${choices})${rest}${after})${guard}[^]*${rest}`;
  return `(?:${choices})${token[0] === '@' ? '' : token[0]}${rest}`;
}

/** @param {string} set With its brackets. */
function translateSet(set) {
  const isNegated = set[1] === '!' || set[1] === '^';
  const members = set.slice(isNegated ? 2 : 1, -1).replace(SET_MEMBER, (_, name, low, high = low) => {
    if (name) return NAMED_SETS.get(name) ?? '';
    return low.codePointAt(0) <= high.codePointAt(0) ? `${escape(low)}-${escape(high)}` : '';
  });
  return `[${isNegated ? '^' : ''}${members}]`;
}

/** @param {string} character */
function escape(character) {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

/** @param {string} pattern */
function expandBraces(pattern) {
  const finished = [];
  const pending = [pattern];
  for (let glob; (glob = pending.pop()) !== undefined; ) {
    const expansions = expandFirstBraces(glob);
    if (expansions) pending.push(...expansions);
    else finished.push(glob);
    if (pending.length + finished.length > MAX_EXPANSIONS) {
      throw invalidArgValue('pattern', pattern, `must expand to at most ${MAX_EXPANSIONS} alternatives`);
    }
  }
  return finished;
}

/** @param {string} glob */
function expandFirstBraces(glob) {
  for (let start = glob.indexOf('{'); start >= 0; start = glob.indexOf('{', start + 1)) {
    const group = splitGroup(glob.slice(start).split(''), '{', ',', '}');
    if (!group) continue;
    const choices = group.choices.map((choice) => choice.join(''));
    const words = choices.length > 1 ? choices : expandSequence(choices[0]);
    if (words) return words.map((word) => glob.slice(0, start) + word + glob.slice(start + group.end + 1));
  }
  return undefined;
}

/** @param {string} text As in `01..10` or `a..z..2`. */
function expandSequence(text) {
  const [isSequence, first, last, firstLetter, lastLetter, stride] = SEQUENCE.exec(text) ?? [];
  if (!isSequence) return undefined;
  const [from, to] = firstLetter ? [firstLetter.charCodeAt(0), lastLetter.charCodeAt(0)] : [+first, +last];
  const step = (+stride || 1) * (from <= to ? 1 : -1);
  const width = [first, last].some((number) => /^0\d/.test(number)) ? Math.max(first.length, last.length) : 0;
  return Array.from({ length: Math.min((to - from) / step, MAX_EXPANSIONS) + 1 }, (_, index) => {
    const value = from + index * step;
    return firstLetter ? String.fromCharCode(value) : `${value}`.padStart(width, '0');
  });
}

/**
 * Splits the group that the first token opens, unless it is never closed.
 * @type {(tokens: string[], open: string, separator: string, close: string) => { choices: string[][], end: number } | undefined}
 */
function splitGroup(tokens, open, separator, close) {
  /** @type {string[][]} */
  const choices = [[]];
  for (let end = 1, depth = 0; end < tokens.length; end++) {
    const token = tokens[end];
    if (token === close && depth-- === 0) return { choices, end };
    if (token.endsWith(open)) depth++;
    if (token === separator && depth === 0) choices.push([]);
    else choices.at(-1)?.push(token);
  }
  return undefined;
}

module.exports = { compileSegment, isLiteral, matchSegments, matches, parse, toSegments };
