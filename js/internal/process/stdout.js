// `process.stdout` and `process.stderr`, each made when it is first read.

const { isTerminal, streams } = require('internal/process/stdio');

/** @param {1 | 2} fd */
function create(fd) {
  const Class = isTerminal(fd)
    ? require('node/tty').WriteStream
    : require('internal/process/output_stream').OutputStream;
  streams[fd] ??= new Class(fd);
  return streams[fd];
}

module.exports = {
  get stdout() {
    return create(1);
  },
  get stderr() {
    return create(2);
  },
};
