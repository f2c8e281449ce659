// Changing a file's mode, owner, times and size. internal/fs/forms explains the shape of these operations.

const { toDescriptor, toMode, toPath, toSeconds } = require('internal/fs/arguments');
const { withFile } = require('internal/fs/descriptors');
const { validateInteger } = require('internal/errors/validators');

const binding = internalBinding('fs');

/** @typedef {import('internal/fs/forms').Operation} Operation */

/** @type {Operation} */
function* chmod(file, mode) {
  const [path, bits] = [toPath(file), toMode(mode)];
  yield (done) => binding.chmod(path, bits, done);
}

/** @type {Operation} */
function* fchmod(descriptor, mode) {
  const [bits, fd] = [toMode(mode), toDescriptor(descriptor)];
  yield (done) => binding.fchmod(fd, bits, done);
}

/** @type {(follow: boolean) => Operation} */
function ownerChanger(follow) {
  return function* (file, uid, gid) {
    const [path, user, group] = [toPath(file), toId(uid, 'uid'), toId(gid, 'gid')];
    yield (done) => binding.chown(path, follow, user, group, done);
  };
}

/** @type {Operation} */
function* fchown(descriptor, uid, gid) {
  const [user, group, fd] = [toId(uid, 'uid'), toId(gid, 'gid'), toDescriptor(descriptor)];
  yield (done) => binding.fchown(fd, user, group, done);
}

/** @type {(follow: boolean) => Operation} */
function timeChanger(follow) {
  return function* (file, atime, mtime) {
    const [path, accessed, modified] = [toPath(file), toSeconds(atime), toSeconds(mtime)];
    yield (done) => binding.utimes(path, follow, accessed, modified, done);
  };
}

/** @type {Operation} */
function* futimes(descriptor, atime, mtime) {
  const [accessed, modified, fd] = [toSeconds(atime, 'atime'), toSeconds(mtime, 'mtime'), toDescriptor(descriptor)];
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

/** @type {(id: any, name: string) => number} -1 leaves it as it is. */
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
