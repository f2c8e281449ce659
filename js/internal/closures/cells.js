// A *cell* is an object whose one property stands for a variable that some copied function assigns to. All copied
// functions that use the variable share the cell, so that each sees the assignment.

const binding = internalBinding('closures');

/** @typedef {InstanceType<typeof import('internal/closures/site').Site>} Site */

/** @type {WeakMap<Function, Map<string, object>>} By function, and then by the variable's name. */
const cellsByFunction = new WeakMap();

/** @type {(fn: Function, name: string) => object | undefined} */
function cellOf(fn, name) {
  return cellsByFunction.get(fn)?.get(name);
}

/** @type {(fn: Function, name: string, cell: object) => void} */
function setCell(fn, name, cell) {
  if (!cellsByFunction.has(fn)) cellsByFunction.set(fn, new Map());
  cellsByFunction.get(fn)?.set(name, cell);
}

/**
 * Makes all the functions that use one assigned variable share one cell for it.
 * @param {[Function, Site][]} closures Closures that have been read, so each has cells for the variables it assigns to.
 * @returns {boolean} Whether any closure has been given another cell, and must be read again.
 */
function shareCells(closures) {
  /** @type {Map<string, { user: Function, cell: object }[]>} By name: each cell, with one function that uses it. */
  const cellsByName = new Map();
  for (const [fn] of closures) {
    for (const [name, cell] of cellsByFunction.get(fn) ?? []) {
      const entries = cellsByName.get(name) ?? [];
      if (!entries.some((entry) => entry.cell === cell)) entries.push({ user: fn, cell });
      cellsByName.set(name, entries);
    }
  }
  if (cellsByName.size === 0) return false;

  let hasChanged = false;
  for (const [fn, site] of closures) {
    for (const name of site.variables) {
      const own = cellOf(fn, name);
      const first = cellsByName
        .get(name)
        ?.find(({ user, cell }) => cell === own || binding.isSameVariable(fn, user, name));
      if (first === undefined || first.cell === own) continue;
      setCell(fn, name, first.cell);
      hasChanged = true;
    }
  }
  return hasChanged;
}

module.exports = { cellOf, setCell, shareCells };
