// Matches a path against a glob: `*`, `?`, `**`, `[a-z]`, `{a,b}`, `{1..3}`, and groups like `+(a|b)`.
//
// As in Node, a wildcard does not match a leading dot, and nothing can be escaped but by `[*]`.

const { invalidArgValue } = require('internal/errors/codes');
const { expandBraces } = require('internal/path/glob_braces');
const { compileSegment, isLiteral } = require('internal/path/glob_segment');

const MAX_PATTERN_LENGTH = 4096;

/**
 * Whether `path` matches `pattern`. The only separator in either is `/`.
 * @type {(path: string, pattern: string) => boolean}
 */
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

module.exports = { compileSegment, isLiteral, matchSegments, matches, parse, toSegments };
