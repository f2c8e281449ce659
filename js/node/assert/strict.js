// node:assert/strict: node:assert, with strict comparisons in place of the loose ones.

module.exports = require('node/assert').strict;
