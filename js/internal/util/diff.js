// `util.diff`, and the differences that a failed assertion shows.

const { validateString } = require('internal/errors/validators');

/** @typedef {[side: -1 | 0 | 1, item: string]} Edit 1 is only in the actual sequence, and -1 only in the expected. */

/**
 * The most edits that the search tries. It keeps a row for each edit, so its memory grows with the square of this
 * limit.
 */
const MAX_EDITS = 2000;

/** @type {(actual: string | string[], expected: string | string[]) => Edit[]} */
function diff(actual, expected) {
  if (actual === expected) return [];
  for (const [name, value] of Object.entries({ actual, expected })) {
    if (Array.isArray(value)) value.forEach((item, index) => validateString(item, `${name}[${index}]`));
    else validateString(value, name);
  }
  return editScript(actual, expected);
}

/**
 * Myers' shortest edit script. Past `MAX_EDITS`, whatever is left counts as replaced.
 * Of two items that are the same only by `same`, the longer is kept.
 * @type {(
 *   actual: ArrayLike<string>,
 *   expected: ArrayLike<string>,
 *   same?: (one: string, other: string) => boolean,
 * ) => Edit[]}
 */
function editScript(actual, expected, same = Object.is) {
  /**
   * `x` and `y` count the items taken from each side. `from` is the path one edit earlier.
   * @typedef {{ x: number, y: number, from?: Path }} Path
   */
  /** @type {(x: number, y: number, from?: Path) => Path} */
  const slide = (x, y, from) => {
    while (x < actual.length && y < expected.length && same(actual[x], expected[y])) {
      x++;
      y++;
    }
    return { x, y, from };
  };
  const isDone = (/** @type {Path} */ { x, y }) => x === actual.length && y === expected.length;

  let row = [slide(0, 0)];
  while (row.length <= MAX_EDITS && !row.some(isDone)) {
    const last = row;
    row = Array.from({ length: last.length + 1 }, (_, index) => {
      const left = last[index - 1];
      const above = last[index];
      return above === undefined || left?.x >= above.x
        ? slide(left.x + 1, left.y, left)
        : slide(above.x, above.y + 1, above);
    });
  }

  const end = row.find(isDone) ?? slide(0, 0);
  /** @type {Edit[]} Built backwards. */
  const edits = [];
  for (let y = expected.length; y > end.y; y--) edits.push([-1, expected[y - 1]]);
  for (let x = actual.length; x > end.x; x--) edits.push([1, actual[x - 1]]);
  for (let /** @type {Path | undefined} */ path = end; path !== undefined; path = path.from) {
    const { x, y } = path.from ?? { x: 0, y: 0 };
    const shared = Math.min(path.x - x, path.y - y);
    for (let count = 1; count <= shared; count++) {
      const one = actual[path.x - count];
      const other = expected[path.y - count];
      edits.push([0, one.length < other.length ? other : one]);
    }
    if (path.from) edits.push(path.x - x > shared ? [1, actual[x]] : [-1, expected[y]]);
  }
  return edits.reverse();
}

module.exports = { diff, editScript };
