// Formats data as the box-drawn table that `console.table` prints.

const { getStringWidth, inspect } = require('internal/inspect/index');
const { isMap, isMapIterator, isSet, isSetIterator, isTypedArray } = require('internal/language/types');

const binding = internalBinding('inspect');

/** @typedef {(value: unknown) => string} Show */

/** @type {(data: object, columns: string[] | undefined, inspectOptions: object) => string} */
function formatTable(data, columns, inspectOptions) {
  /** @type {Show} */
  const show = (value) => {
    const isWide =
      typeof value === 'object' &&
      value !== null &&
      !Array.isArray(value) &&
      !isTypedArray(value) &&
      Object.keys(value).length > 2;
    return inspect(value, { depth: isWide ? -1 : 0, maxArrayLength: 3, breakLength: Infinity, ...inspectOptions });
  };
  return draw(collectionRows(data, show) ?? propertyRows(data, columns, show));
}

/** @type {(data: any, show: Show) => string[][] | undefined} */
function collectionRows(data, show) {
  let items;
  let paired = isMap(data);
  if (paired) items = [...data].flat();
  else if (isSet(data)) items = [...data];
  else if (isMapIterator(data)) [items, paired] = binding.previewEntries(data);
  else if (isSetIterator(data)) [items] = binding.previewEntries(data);
  else return undefined;

  const heads = paired ? ['Key', 'Values'] : ['Values'];
  const rows = [['(iteration index)', ...heads]];
  for (let start = 0; start < items.length; start += heads.length) {
    rows.push([rows.length - 1, ...items.slice(start, start + heads.length)].map(show));
  }
  return rows;
}

/** @type {(data: object, columns: string[] | undefined, show: Show) => string[][]} */
function propertyRows(data, columns, show) {
  const entries = Object.entries(data);
  const records = entries.map((entry) => entry[1]).filter(isRecord);
  // Using the column names as an object's keys removes repeats, and puts array indices first.
  const candidates = columns ?? records.flatMap(Object.keys);
  const names = Object.keys(Object.fromEntries(candidates.map((name) => [name, true])));
  const hasValues = columns === undefined && records.length < entries.length;

  const rows = entries.map(([index, item]) => {
    const cells = names.map((name) => (isRecord(item) && Object.hasOwn(item, name) ? show(item[name]) : ''));
    if (hasValues) cells.push(isRecord(item) ? '' : show(item));
    return [index, ...cells];
  });
  return [['(index)', ...names, ...(hasValues ? ['Values'] : [])], ...rows];
}

/** @param {unknown} value */
function isRecord(value) {
  return Object(value) === value;
}

/** @param {string[][]} rows The first row is the table's header. */
function draw(rows) {
  const widths = rows[0].map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, getStringWidth(row[column])), 0),
  );
  /** @param {string} corners */
  const rule = ([left, middle, right]) => left + widths.map((width) => '\u2500'.repeat(width + 2)).join(middle) + right;
  const [head, ...body] = rows.map((row) => {
    const cells = row.map((cell, column) => cell + ' '.repeat(widths[column] - getStringWidth(cell)));
    return `\u2502 ${cells.join(' \u2502 ')} \u2502`;
  });
  return [rule('\u250c\u252c\u2510'), head, rule('\u251c\u253c\u2524'), ...body, rule('\u2514\u2534\u2518')].join('\n');
}

module.exports = { formatTable };
