// node:path. The host is Linux, so this is the POSIX flavour.

module.exports = require('node/path/posix');
