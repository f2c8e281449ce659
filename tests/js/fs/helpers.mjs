// What the tests that change files share.

import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'isoproc é ')));
process.on('exit', () => fs.rmSync(root, { recursive: true }));

/** Makes a directory from `{ path: contents }`, where `-> target` is a link. Returns a function that resolves in it. */
export function sandbox(files = {}) {
  const directory = fs.mkdtempSync(`${root}/`);
  const at = (path = '') => join(directory, path);
  for (const [path, contents] of Object.entries(files)) {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    if (contents.startsWith('-> ')) fs.symlinkSync(contents.slice(3), at(path));
    else fs.writeFileSync(at(path), contents);
  }
  return at;
}

export const text = (path) => fs.readFileSync(path, 'utf8');

/** The three forms of an operation, each as an async function. */
export const forms = {
  sync: async (name, ...args) => fs[`${name}Sync`](...args),
  callback: async (name, ...args) => promisify(fs[name])(...args),
  promise: async (name, ...args) => fs.promises[name](...args),
};
