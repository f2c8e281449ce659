// node:fs.

const { constants } = require('internal/fs/constants');
const { callbackForm, syncForm } = require('internal/fs/forms');
const { lexicalRealpath, readdir, readlink, realpath } = require('internal/fs/names');
const { access, existsSync, lstat, readFile, stat } = require('internal/fs/read');
const { Dirent, Stats } = require('internal/fs/stats');

/** @type {Record<string, any>} */
const fs = {
  constants,
  Dirent,
  Stats,
  existsSync,
  get promises() {
    return require('node/fs/promises');
  },
};

for (const [name, operation] of Object.entries({ access, lstat, readdir, readFile, readlink, realpath: lexicalRealpath, stat })) {
  fs[name] = callbackForm(name, operation);
  fs[`${name}Sync`] = syncForm(`${name}Sync`, operation);
}
fs.realpath.native = callbackForm('native', realpath);
fs.realpathSync.native = syncForm('native', realpath);

module.exports = fs;
