// node:constants, the old home of `os.constants` and `fs.constants`.

const { dlopen, errno, priority, signals } = require('node/os').constants;

module.exports = Object.freeze({ ...dlopen, ...errno, ...priority, ...signals, ...require('node/fs').constants });
