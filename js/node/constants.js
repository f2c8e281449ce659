// node:constants, the old home of the constants of `os`, `fs` and `crypto`.

const { dlopen, errno, priority, signals } = require('node/os').constants;

module.exports = Object.freeze({
  ...dlopen,
  ...errno,
  ...priority,
  ...signals,
  ...require('node/fs').constants,
  ...require('internal/crypto/constants').constants,
});
