// The main script of a program's first isolate.

const { runFile } = require('internal/modules/entry');

module.exports = function main() {
  runFile(internalBinding('process').argv()[0]);
};
