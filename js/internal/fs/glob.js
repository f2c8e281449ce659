// `glob`: finding files by the patterns of internal/path/glob.
//
// A visit is a path and the rest of a pattern to match below it. Only a wildcard makes it list a directory.

const { invalidArgType } = require('internal/errors/codes');
const { toBoolean, toPath } = require('internal/fs/arguments');
const { perform } = require('internal/fs/forms');
const { encode, readdir, realpath } = require('internal/fs/names');
const { exists, lstat } = require('internal/fs/read');
const { Dirent, entryTypeOf } = require('internal/fs/stats');
const { compileSegment, isLiteral, matchSegments, parse, toSegments } = require('internal/path/glob');
const { validateObject, validateString } = require('internal/errors/validators');
const { basename, dirname, join, resolve } = require('node/path');

/** @typedef {import('internal/fs/forms').Steps} Steps */
/** @typedef {{ path: string, globs: string[], entry?: any }} Visit `entry` is the path's Dirent, once that is known. */

/** Errors that mean a lack of resources, and say nothing about the path. */
const SHORTAGES = ['EMFILE', 'ENFILE', 'ENOMEM', 'ERR_LIMIT_EXCEEDED'];

/** @type {import('internal/fs/forms').Operation} */
function* glob(pattern, options) {
  const search = new Search(pattern, options);
  const matches = [];
  for (;;) {
    const match = yield* search.next();
    if (match === undefined) return matches;
    matches.push(match);
  }
}

/** @type {(pattern: unknown, options: unknown) => AsyncGenerator<unknown>} */
async function* globIterator(pattern, options) {
  const search = new Search(pattern, options);
  for (;;) {
    const match = await perform(search.next());
    if (match === undefined) return;
    yield match;
  }
}

class Search {
  /** @type {Visit[]} The visits still to make, as a stack. */
  #pending;
  /** The keys of the visits already made. Without this set, each `**` would multiply the visits. */
  #visited = new Set();
  /** @type {Map<string, (name: string) => boolean>} */
  #tests = new Map();
  /** The patterns, before any of their segments is matched. */
  #whole;
  #root;
  #withFileTypes;
  #followSymlinks;
  #isExcluded;

  /**
   * @param {unknown} pattern
   * @param {any} options
   */
  constructor(pattern, options = {}) {
    validateObject(options, 'options');
    this.#root = resolve(encode(toPath(options.cwd ?? '.', 'options.cwd'), 'utf8'));
    this.#withFileTypes = Boolean(options.withFileTypes);
    this.#followSymlinks = toBoolean(options.followSymlinks ?? undefined, 'followSymlinks');
    this.#isExcluded = this.#readExclude(options.exclude ?? []);
    this.#pending = parseAll(Array.isArray(pattern) ? pattern : [pattern], 'patterns')
      .filter((globs) => globs.length > 1 || globs[0] !== '')
      .map((globs) => (globs[0] === '' ? { path: '/', globs: globs.slice(1) } : { path: '.', globs }))
      .toReversed();
    this.#whole = new Set(this.#pending.map(({ globs }) => globs));
  }

  /** @returns {Steps} The next match, if there is one. */
  *next() {
    while (this.#pending.length > 0) {
      const visit = /** @type {Visit} */ (this.#pending.pop());
      const { path, globs } = visit;
      const key = [path, ...globs].join('\0');
      if (this.#visited.has(key)) continue;
      this.#visited.add(key);
      const entry = visit.entry ?? (yield* this.#lookUp(path));
      if (!entry) continue;
      if (globs.length === 0) return this.#withFileTypes ? entry : path;
      for (const next of (yield* this.#expand(path, globs, entry)).toReversed()) this.#pending.push(next);
    }
    return undefined;
  }

  /**
   * @type {(path: string, globs: string[], entry: any) => Generator<import('internal/fs/forms').Step, Visit[], any>}
   */
  *#expand(path, globs, entry) {
    const [first, ...rest] = globs;
    if (!entry.isDirectory() && !(entry.isSymbolicLink() && (yield* exists(`${resolve(this.#root, path)}/`)))) {
      return first === '**' && rest.length === 0 && entry.isSymbolicLink() ? [{ path, globs: rest, entry }] : [];
    }
    if (first === '' || first === '.') return [{ path, globs: rest, entry }];
    if (isLiteral(first)) return [{ path: join(path, first), globs: rest }];

    /** @type {Visit[]} */
    const visits = first === '**' ? [{ path, globs: rest, entry }] : [];
    // As in a shell, a `**` that does not start the pattern may end at a link that it does not follow.
    const endsAtLinks = !this.#whole.has(globs) || rest[0] === '';
    const accepts = this.#testFor(first === '**' ? '*' : first);
    for (const child of yield* attempt(readdir(resolve(this.#root, path), { withFileTypes: true }), [])) {
      if (!accepts(child.name)) continue;
      const childPath = join(path, child.name);
      if (this.#isExcluded(childPath, child, first === '**')) continue;
      const descends =
        first === '**' && (child.isDirectory() || (child.isSymbolicLink() && (yield* this.#mayFollow(childPath))));
      if (descends) {
        visits.push({ path: childPath, globs, entry: child });
      } else if (first !== '**' || rest.length === 0 || (endsAtLinks && child.isSymbolicLink())) {
        visits.push({ path: childPath, globs: rest, entry: child });
      }
    }
    return visits;
  }

  /** @type {(path: string) => Steps} */
  *#lookUp(path) {
    const absolute = resolve(this.#root, path);
    const stats = yield* attempt(lstat(absolute), undefined);
    const entry = stats && new Dirent(basename(absolute), entryTypeOf(stats), dirname(absolute));
    return entry && (path === '.' || !this.#isExcluded(path, entry)) ? entry : undefined;
  }

  /**
   * Whether `**` may follow the link at `path`. A link to a directory above itself is never followed.
   * @type {(path: string) => Steps}
   */
  *#mayFollow(path) {
    const link = resolve(this.#root, path);
    const target = this.#followSymlinks && (yield* attempt(realpath(link), false));
    if (!target) return false;
    for (let above = link; above !== '/';) {
      above = dirname(above);
      if ((yield* attempt(realpath(above), false)) === target) return false;
    }
    return true;
  }

  /** @param {string} segment */
  #testFor(segment) {
    return this.#tests.getOrInsertComputed(segment, compileSegment);
  }

  /** @type {(exclude: unknown) => (path: string, entry: any, isAtAnyDepth?: boolean) => boolean} */
  #readExclude(exclude) {
    if (typeof exclude === 'function') {
      if (this.#withFileTypes) return (_, entry) => exclude(entry);
      // Under `**` Node also passes the bare name, which is how scripts leave out every `node_modules`.
      return (path, entry, isAtAnyDepth) =>
        (isAtAnyDepth && entry.name !== path && exclude(entry.name)) || exclude(path);
    }
    if (!Array.isArray(exclude)) {
      throw invalidArgType('options.exclude', 'of type function or an array of strings', exclude);
    }
    const patterns = parseAll(exclude, 'options.exclude').map((globs) => (globs[0] === '.' ? globs.slice(1) : globs));
    return (path, entry) =>
      patterns.some((globs) => {
        // With its slash, a directory matches `directory/**` too, and is not entered.
        const subject = (globs[0] === '' ? resolve(this.#root, path) : path) + (entry.isDirectory() ? '/' : '');
        return matchSegments(toSegments(subject), globs);
      });
  }
}

/** @type {(patterns: any[], name: string) => string[][]} */
function parseAll(patterns, name) {
  return patterns.flatMap((pattern, index) => {
    validateString(pattern, `${name}[${index}]`);
    return parse(pattern.replaceAll('\\', '/'));
  });
}

/**
 * Runs `steps`, and gives `fallback` if they fail: what cannot be read does not match. A lack of resources is rethrown,
 * so that it does not look like an empty folder.
 * @type {(steps: Steps, fallback: unknown) => Steps}
 */
function* attempt(steps, fallback) {
  try {
    return yield* steps;
  } catch (error) {
    if (SHORTAGES.includes(error.code)) throw error;
    return fallback;
  }
}

module.exports = { glob, globIterator };
