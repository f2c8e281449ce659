// What `process` and `node:module` say about source maps. `src/bindings/source_maps` follows the maps.

const { unsupported } = require('internal/errors/codes');
const { validateBoolean } = require('internal/errors/validators');

const binding = internalBinding('source_maps');

/** @param {boolean} enabled */
function setSourceMapsEnabled(enabled) {
  validateBoolean(enabled, 'enabled');
  binding.setEnabled(enabled);
}

/** @param {unknown} path */
function findSourceMap(path) {
  if (typeof path !== 'string') return undefined;
  const names = path.startsWith('/') ? [path, internalBinding('modules').fileURL(path)] : [path];
  if (names.some((name) => binding.hasMap(name))) throw unsupported('Reading a map with module.findSourceMap');
  return undefined;
}

module.exports = { findSourceMap, setSourceMapsEnabled };
