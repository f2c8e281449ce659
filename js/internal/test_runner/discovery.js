// Finds the test files of a run, by Node's rules.

const { coded } = require('internal/errors/codes');
const fs = require('node/fs');
const { join, resolve } = require('node/path');

const SCRIPT = /\.[cm]?[jt]s$/;
const TEST_NAME = /^(?:test|test-.*|.+[._-]test)\.[cm]?[jt]s$/;

/**
 * The files' paths as they are shown: relative to `cwd`, unless a pattern is absolute.
 * @type {(plan: TestRunPlan) => string[]}
 */
function findTestFiles({ files, globPatterns, cwd, shard }) {
  const patterns = globPatterns?.length ? globPatterns : ['.'];
  const all = files ?? [...new Set(patterns.flatMap((pattern) => expand(pattern, cwd)))].toSorted();
  return shard ? all.filter((_, index) => index % shard.total === shard.index - 1) : all;
}

/** @type {(pattern: string, cwd: string) => string[]} */
function expand(pattern, cwd) {
  const stats = fs.statSync(resolve(cwd, pattern), { throwIfNoEntry: false });
  if (stats?.isDirectory()) return search(pattern, cwd).files;
  if (stats !== undefined) return [join(pattern)];
  if (!/[*?[{]|[+@!]\(/.test(pattern)) throw coded(Error, 'ERR_MODULE_NOT_FOUND', `Could not find '${pattern}'`);
  const exclude = (/** @type {string} */ path) => path.split('/').at(-1) === 'node_modules';
  /** @param {string} path */
  const isFile = (path) => fs.statSync(resolve(cwd, path), { throwIfNoEntry: false })?.isFile();
  return fs.globSync(pattern, { cwd, exclude }).filter(isFile);
}

/**
 * Lists the files under `top` that are named as tests or are in a folder `test`, and the folders that were searched.
 * Hidden entries, `node_modules` and links to folders are passed over.
 * @type {(top: string, cwd: string) => { files: string[], folders: string[] }}
 */
function search(top, cwd) {
  const files = [];
  const folders = [{ path: top, isInTests: false }];
  for (const { path, isInTests } of folders) {
    for (const entry of entriesOf(resolve(cwd, path))) {
      const { name } = entry;
      if (name.startsWith('.') || name === 'node_modules') continue;
      if (entry.isDirectory()) folders.push({ path: join(path, name), isInTests: isInTests || name === 'test' });
      else if ((isInTests ? SCRIPT : TEST_NAME).test(name)) files.push(join(path, name));
    }
  }
  return { files, folders: folders.map(({ path }) => resolve(cwd, path)) };
}

/** @type {(folder: string) => { name: string, isDirectory(): boolean }[]} */
function entriesOf(folder) {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    if (error.code === 'EACCES' || error.code === 'ENOENT') return [];
    throw error;
  }
}

module.exports = { findTestFiles, search };
