// node:sys, the old name of node:util.

require('internal/errors/warnings').emitWarning(
  'sys is deprecated. Use `node:util` instead.',
  'DeprecationWarning',
  'DEP0025',
);

module.exports = require('node/util');
