// Functions on a header list: one flat array, in which lower-case names alternate with values. Headers cross to Rust in
// this form, and at the usual sizes a scan beats a Map.

/** @type {(list: string[], name: string) => string | null} Repeated headers are joined. */
function getHeader(list, name) {
  let joined = null;
  for (let index = 0; index < list.length; index += 2) {
    if (list[index] === name) joined = joined === null ? list[index + 1] : joined + separatorOf(name) + list[index + 1];
  }
  return joined;
}

/** @type {(list: string[], name: string, value: string) => void} */
function setHeader(list, name, value) {
  const index = findHeader(list, name, 0);
  if (index === list.length) {
    list.push(name, value);
  } else {
    list[index + 1] = value;
    deleteHeader(list, name, index + 2);
  }
}

/** @type {(list: string[], name: string, value: string) => void} */
function defaultHeader(list, name, value) {
  if (getHeader(list, name) === null) list.push(name, value);
}

/** @type {(list: string[], name: string, start: number) => number} The list's length if there is no such header. */
function findHeader(list, name, start) {
  let index = start;
  while (index < list.length && list[index] !== name) index += 2;
  return index;
}

/** @type {(list: string[], name: string, start?: number) => void} Headers before the index `start` stay. */
function deleteHeader(list, name, start = 0) {
  let kept = findHeader(list, name, start);
  for (let index = kept; index < list.length; index += 2) {
    if (list[index] === name) continue;
    list[kept++] = list[index];
    list[kept++] = list[index + 1];
  }
  if (kept < list.length) list.length = kept;
}

/** @type {(list: string[]) => [name: string, value: string][]} One pair for each name, except `set-cookie`. */
function sortAndCombine(list) {
  /** @type {[string, string][]} */
  const pairs = [];
  for (let index = 0; index < list.length; index += 2) pairs.push([list[index], list[index + 1]]);
  pairs.sort((left, right) => Number(left[0] > right[0]) - Number(left[0] < right[0]));
  /** @type {[string, string][]} */
  const combined = [];
  for (const pair of pairs) {
    const last = combined.at(-1);
    if (last?.[0] === pair[0] && pair[0] !== 'set-cookie') last[1] += separatorOf(pair[0]) + pair[1];
    else combined.push(pair);
  }
  return combined;
}

/**
 * The separator for repeated headers. Cookies joined by a comma would read as one cookie.
 * @param {string} name
 */
function separatorOf(name) {
  return name === 'cookie' ? '; ' : ', ';
}

module.exports = { defaultHeader, deleteHeader, getHeader, setHeader, sortAndCombine };
