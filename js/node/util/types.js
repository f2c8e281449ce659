// node:util/types.

module.exports = require('internal/util/types').types;
