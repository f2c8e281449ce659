// Tells which lines of a bundle came from packages, by the comments that the bundler has left.

const { textOf } = require('internal/modules/records');

/** The comment that esbuild and Rolldown put before each module of a bundle that is not minified. */
const BUNDLED_FILE = /^\s*\/\/(?:#region)? (\S+\.(?:[cm]?[jt]sx?|json))\s*$/;

/** @typedef {{ firstLine: number, isPackage: boolean }} BundledFile */

/** @type {Map<string, BundledFile[]>} By script. */
const bundledFiles = new Map();

/** @type {(script: string, line: number) => boolean} Whether a bundler says that the line came from a package. */
function isBundledPackage(script, line) {
  if (!bundledFiles.has(script)) bundledFiles.set(script, findBundledFiles(textOf(script) ?? ''));
  return bundledFiles.get(script)?.findLast(({ firstLine }) => firstLine <= line)?.isPackage ?? false;
}

/** @type {(text: string) => BundledFile[]} */
function findBundledFiles(text) {
  if (!text.includes('node_modules/')) return [];
  return text.split('\n').flatMap((line, index) => {
    const path = BUNDLED_FILE.exec(line)?.[1];
    return path === undefined ? [] : { firstLine: index + 1, isPackage: path.includes('node_modules/') };
  });
}

module.exports = { isBundledPackage };
