// What `process` says about source maps. `src/bindings/source_maps` follows the maps.

const { validateBoolean } = require('internal/errors/validators');

const binding = internalBinding('source_maps');

/** @param {boolean} enabled */
function setSourceMapsEnabled(enabled) {
  validateBoolean(enabled, 'enabled');
  binding.setEnabled(enabled);
}

module.exports = { setSourceMapsEnabled };
