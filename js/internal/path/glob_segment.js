// Matches one name against one segment of a glob, in time proportional to the product of their lengths.
//
// Rejected: a regular expression, which backtracks for ever on `+(a|aa)b` or `*a*a*a*a*a*a*a*a*b`.

const { findGroups, mapChoices } = require('internal/path/glob_groups');

/** A set of characters, the start of a group, or one character. */
const TOKEN = /\[(?:[!^]|(?![!^]))(?:\[:[a-z]+:\]|[^])(?:\[:[a-z]+:\]|[^\]])*\]|[?*+@!]\(|[^]/gu;
const SET_MEMBER = /\[:([a-z]+):\]|([^])(?:-([^]))?/gu;

/** @type {Map<string, string>} */
const NAMED_SETS = new Map(
  Object.entries({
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
  }),
);

/**
 * A state of the automaton. A state with `accepts` takes one accepted character and goes to `next[0]`. Any other state
 * goes to any of `next` without taking a character, except where the state `unless` matches, and except at a leading
 * dot if `isWild` is set.
 * @typedef {{ next: number[], accepts?: (character: string) => boolean, unless?: number, isWild?: boolean }} State
 */

/** The index of the final state, at which the name must end. */
const END = 0;
const anything = () => true;

/** @type {(glob: string) => (name: string) => boolean} */
function compileSegment(glob) {
  if (isLiteral(glob)) return (name) => name === glob;
  const states = compile(glob.match(TOKEN) ?? []);
  return (name) => name !== '' && name !== '.' && name !== '..' && run(states, [...name]);
}

/** @param {string} glob One segment. */
function isLiteral(glob) {
  return !/[*?[(]/.test(glob);
}

/**
 * Builds the automaton from the end of the glob. The last state is the start, and only a loop leads to a state with a
 * higher index.
 * @type {(tokens: string[]) => State[]}
 */
function compile(tokens) {
  const groups = findGroups(tokens, '(', '|', ')');
  /** @type {State[]} */
  const states = [{ next: [] }];
  /** @type {(next: number[], more?: Partial<State>) => number} */
  const add = (next, { accepts, unless, isWild } = {}) => states.push({ next, accepts, unless, isWild }) - 1;
  /** @type {(accepts: State['accepts'], next: number) => number} */
  const wildcard = (accepts, next) => add([add([next], { accepts })], { isWild: true });

  /** @type {(next: number, body: (again: number) => number) => number} Adds states that match `body` once or more. */
  function loop(next, body) {
    const again = add([next]);
    const start = body(again);
    states[again].next.push(start);
    return start;
  }

  /** @param {number} next */
  const star = (next) => add([next, loop(next, (again) => add([again], { accepts: anything }))], { isWild: true });

  /** @type {(token: string, next: number) => number} */
  function single(token, next) {
    if (token === '*') return star(next);
    if (token === '?') return wildcard(anything, next);
    if (token === '[.]') token = '.';
    if (token[0] === '[' && token !== '[') {
      const set = new RegExp(translateSet(token), 'u');
      return wildcard((character) => set.test(character), next);
    }
    // A group that is never closed.
    if (token.length === 2 && token[1] === '(') return single(token[0], single('(', next));
    return add([next], { accepts: (character) => character === token });
  }

  /** @type {(kind: string, bounds: number[], next: number) => number} */
  function group(kind, bounds, next) {
    const choice = (/** @type {number} */ after) =>
      add(mapChoices(bounds, (start, end) => sequence(start, end, after)));
    if (kind === '!') return add([star(next)], { unless: choice(next) });
    const start = kind === '+' || kind === '*' ? loop(next, choice) : choice(next);
    return kind === '?' || kind === '*' ? add([start, next]) : start;
  }

  /** @type {(start: number, end: number, next: number) => number} */
  function sequence(start, end, next) {
    /** @type {[string, number[] | undefined][]} */
    const items = [];
    for (let index = start; index < end; index++) {
      const bounds = tokens[index] === '(' ? undefined : groups.get(index);
      items.push([tokens[index], bounds]);
      index = bounds?.at(-1) ?? index;
    }
    return items.reduceRight(
      (after, [token, bounds]) => (bounds ? group(token[0], bounds, after) : single(token, after)),
      next,
    );
  }

  add([sequence(0, tokens.length, END)]);
  return states;
}

/**
 * Whether the automaton matches `name`. Works backwards, finding the states that match each suffix of the name.
 * @type {(states: State[], name: string[]) => boolean}
 */
function run(states, name) {
  let matching = states.map(() => false);
  let later = states.map(() => false);
  for (let at = name.length; at >= 0; at--) {
    const spare = later;
    later = matching;
    matching = spare.fill(false);
    matching[END] = at === name.length;
    const isHidden = at === 0 && name[0] === '.';
    // No path of free moves needs to go round more than one loop, so two passes find them all.
    for (let pass = 0; pass < 2; pass++) {
      for (let index = 1; index < states.length; index++) {
        const { next, accepts, unless, isWild } = states[index];
        const isBarred = (isWild && isHidden) || (unless !== undefined && matching[unless]);
        matching[index] ||= accepts
          ? later[next[0]] && accepts(name[at])
          : !isBarred && next.some((state) => matching[state]);
      }
    }
    if (!matching.includes(true)) return false;
  }
  return matching[states.length - 1];
}

/**
 * Translates a glob's set, brackets included, to a character class of a regular expression.
 * @param {string} set
 */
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

module.exports = { compileSegment, isLiteral };
