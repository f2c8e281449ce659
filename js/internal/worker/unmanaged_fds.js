// A worker's descriptors from `fs.open`, which are closed when the worker ends. Warns when another isolate has a hand
// in them, since a descriptor that two isolates close may by then stand for another file.

/** @type {Set<number>} */
const open = new Set();

/** @param {string} message */
function warn(message) {
  require('internal/errors/warnings').emitWarning(message);
}

/** @param {number} fd */
function noteOpened(fd) {
  if (open.has(fd)) warn(`File descriptor ${fd} opened in unmanaged mode twice`);
  open.add(fd);
}

/** @param {number} fd */
function noteClosed(fd) {
  if (!open.delete(fd)) warn(`File descriptor ${fd} closed but not opened in unmanaged mode`);
}

module.exports = { noteClosed, noteOpened };
