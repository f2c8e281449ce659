// Decides which tests run, by their names and by the `only` option. A test that is left out is not reported.

const { invalidArgType, invalidArgValue } = require('internal/errors/codes');

/** One test's or suite's part in the choice. */
class Selection {
  /** Whether children without `only` are left out. */
  runsOnly = false;
  /** Whether a descendant that is known before this suite starts has `only`. */
  #containsOnly = false;
  #isNameExcluded = false;
  #matchesName = false;
  #matchesSkip = false;
  /** The names from the top-level test down, with spaces between them. */
  #path = '';
  #only;
  /** @type {Selection | undefined} */
  #parent;
  #settings;

  /**
   * @param {TestSettings} settings
   * @param {TestNode | undefined} parent
   * @param {string} name
   * @param {unknown} only
   */
  constructor(settings, parent, name, only) {
    this.#settings = settings;
    this.#only = only;
    if (parent === undefined) {
      this.runsOnly = settings.only === true;
      return;
    }
    this.#parent = parent.selection;
    if (settings.namePatterns || settings.skipPatterns) this.#matchNames(parent.selection, name);
    if (!only || !settings.obeysOnly) return;
    parent.selection.runsOnly = true;
    if (parent.type === 'test') return;
    for (const above of this.#ancestors()) above.#containsOnly = true;
  }

  /** @type {(parent: Selection, name: string) => void} */
  #matchNames(parent, name) {
    const { namePatterns, skipPatterns } = this.#settings;
    this.#path = `${parent.#path} ${name}`.trim();
    /** @param {RegExp} pattern */
    const matches = (pattern) => name.search(pattern) !== -1 || this.#path.search(pattern) !== -1;
    this.#matchesName = parent.#matchesName || (namePatterns?.some(matches) ?? true);
    this.#matchesSkip = parent.#matchesSkip || (skipPatterns?.some(matches) ?? false);
    this.#isNameExcluded = !this.#matchesName || this.#matchesSkip;
    if (this.#isNameExcluded) return;
    for (const above of this.#ancestors()) above.#isNameExcluded = false;
  }

  /** @returns {Selection[]} */
  #ancestors() {
    return this.#parent === undefined ? [] : [this.#parent, ...this.#parent.#ancestors()];
  }

  /** Whether the test or its parent has asked for `only` where that has no effect. */
  get isOnlyIgnored() {
    return !this.#settings.obeysOnly && Boolean(this.#only || this.#parent?.runsOnly);
  }

  get isExcluded() {
    if (this.#isNameExcluded) return true;
    const parent = this.#parent;
    if (!this.#settings.obeysOnly || this.#only || this.#containsOnly || parent === undefined) return false;
    return parent.runsOnly || parent.#containsOnly || this.#only === false;
  }
}

/**
 * Reads patterns of names. A string is a regular expression, with or without slashes and flags.
 * @type {(given: unknown, name: string) => RegExp[] | undefined}
 */
function readPatterns(given, name) {
  const patterns = [given ?? []].flat().map((pattern) => {
    if (require('internal/language/types').isRegExp(pattern)) return /** @type {RegExp} */ (pattern);
    if (typeof pattern !== 'string') throw invalidArgType(name, 'of type string or an instance of RegExp', pattern);
    const [, source = pattern, flags] = /^\/(.*)\/([a-z]*)$/.exec(pattern) ?? [];
    try {
      return new RegExp(source, flags);
    } catch (error) {
      throw invalidArgValue(name, pattern, `is an invalid regular expression. ${error.message}`);
    }
  });
  return patterns.length > 0 ? patterns : undefined;
}

module.exports = { Selection, readPatterns };
