// node:fs/promises.

const { constants } = require('internal/fs/constants');
const { promiseForm } = require('internal/fs/forms');
const { readdir, readlink, realpath } = require('internal/fs/names');
const { access, lstat, readFile, stat } = require('internal/fs/read');

/** @type {Record<string, unknown>} */
const promises = { constants };

for (const [name, operation] of Object.entries({ access, lstat, readdir, readFile, readlink, realpath, stat })) {
  promises[name] = promiseForm(name, operation);
}

module.exports = promises;
