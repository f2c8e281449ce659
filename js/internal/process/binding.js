// `process.binding`, Node's old way to reach its internals. It gives only the constants, which Emscripten's code reads.

const { unsupported } = require('internal/errors/codes');

/** Each group loads its module when it is first read. */
const constants = Object.create(null);
for (const name of ['os', 'fs', 'crypto', 'zlib']) {
  Object.defineProperty(constants, name, { get: () => require(`node/${name}`).constants, enumerable: true });
}

/** @param {unknown} name */
function binding(name) {
  if (name === 'constants') return constants;
  throw unsupported(`process.binding('${String(name)}')`);
}

module.exports = { binding };
