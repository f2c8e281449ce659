// Every builtin module as a property, loaded when it is read.

const { requireBuiltin } = require('internal/modules/builtins');

module.exports = new Proxy({}, { get: (_, name) => requireBuiltin(`node:${String(name)}`) });
