// Pairs the brackets of a glob, for `{a,b}` and `+(a|b)` alike.

/**
 * Finds the groups that are closed. Maps the index of each group's opening token to the group's bounds: that index, the
 * indexes of its separators, and the index of its closing token.
 * @type {(tokens: ArrayLike<string>, open: string, separator: string, close: string) => Map<number, number[]>}
 */
function findGroups(tokens, open, separator, close) {
  const groups = new Map();
  /** @type {number[][]} */
  const unclosed = [];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index];
    if (token.endsWith(open)) unclosed.push([index]);
    if (token === separator || token === close) unclosed.at(-1)?.push(index);
    const bounds = token === close && unclosed.pop();
    if (bounds) groups.set(bounds[0], bounds);
  }
  return groups;
}

/** @type {<T>(bounds: number[], use: (start: number, end: number) => T) => T[]} */
function mapChoices(bounds, use) {
  return bounds.slice(1).map((end, index) => use(bounds[index] + 1, end));
}

module.exports = { findGroups, mapChoices };
