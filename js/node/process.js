// `node:process` is the global `process`, which `bootstrap/process` sets up.

module.exports = process;
