// The structured clone of a plain tree, as `src/engine/v8_internals/trees.rs` defines that. It is several times faster
// than V8's serializer.

const { isArray } = Array;
const { keys } = Object;

/** @type {(value: any) => any} */
function copyTree(value) {
  if (typeof value !== 'object' || value === null) return value;
  if (isArray(value)) {
    const items = [];
    for (let index = 0; index < value.length; index++) items[index] = copyTree(value[index]);
    return items;
  }
  const copy = { ...value };
  const names = keys(copy);
  for (let index = 0; index < names.length; index++) {
    const field = copy[names[index]];
    if (typeof field === 'object') copy[names[index]] = copyTree(field);
  }
  return copy;
}

module.exports = { copyTree };
