// Changing a file's mode, owner, times and size. Each operation is a generator that yields its native calls, from
// which `internal/fs/forms` makes the synchronous, callback and promise APIs.

const { toDescriptor, toMode, toPath, toSeconds } = require('internal/fs/arguments');
const { withFile } = require('internal/fs/descriptors');
const { validateInteger } = require('internal/errors/validators');

const binding = internalBinding('fs');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** @type {Operation} */
function* chmod(file, mode) {
  const path = toPath(file);
  const bits = toMode(mode);
  yield (done) => binding.chmod(path, bits, done);
}

/** @type {Operation} */
function* fchmod(descriptor, mode) {
  const bits = toMode(mode);
  const fd = toDescriptor(descriptor);
  yield (done) => binding.fchmod(fd, bits, done);
}

/** @type {(follow: boolean) => Operation} */
function ownerChanger(follow) {
  return function* (file, uid, gid) {
    const path = toPath(file);
    const user = toId(uid, 'uid');
    const group = toId(gid, 'gid');
    yield (done) => binding.chown(path, follow, user, group, done);
  };
}

/** @type {Operation} */
function* fchown(descriptor, uid, gid) {
  const user = toId(uid, 'uid');
  const group = toId(gid, 'gid');
  const fd = toDescriptor(descriptor);
  yield (done) => binding.fchown(fd, user, group, done);
}

/** @type {(follow: boolean) => Operation} */
function timeChanger(follow) {
  return function* (file, atime, mtime) {
    const path = toPath(file);
    const accessed = toSeconds(atime);
    const modified = toSeconds(mtime);
    yield (done) => binding.utimes(path, follow, accessed, modified, done);
  };
}

/** @type {Operation} */
function* futimes(descriptor, atime, mtime) {
  const accessed = toSeconds(atime, 'atime');
  const modified = toSeconds(mtime, 'mtime');
  const fd = toDescriptor(descriptor);
  yield (done) => binding.futimes(fd, accessed, modified, done);
}

/** @type {Operation} */
function truncate(path, length = 0) {
  validateInteger(length, 'len');
  return withFile(path, 'r+', undefined, (/** @type {number} */ fd) => ftruncate(fd, length));
}

/** @type {Operation} */
function* ftruncate(descriptor, length = 0) {
  validateInteger(length, 'len');
  const fd = toDescriptor(descriptor);
  yield (done) => binding.ftruncate(fd, Math.max(length, 0), done);
}

/** @type {(id: any, name: string) => number} Checks a user or group id. An id of -1 leaves the owner unchanged. */
function toId(id, name) {
  validateInteger(id, name, -1, 2 ** 32 - 1);
  return id >>> 0;
}

module.exports = {
  chmod,
  chown: ownerChanger(true),
  fchmod,
  fchown,
  ftruncate,
  futimes,
  lchown: ownerChanger(false),
  lutimes: timeChanger(false),
  truncate,
  utimes: timeChanger(true),
};
