// Decides whether the tasks of one function get a library's exports by loading the library, or as copies.

const { bareImports, setupsOf } = require('internal/closures/configuration');
const { entriesOf, reachesMain } = require('internal/closures/libraries');
const { filenameOf } = require('internal/modules/records');

class LibraryPlan {
  /**
   * @param {import('internal/closures/configuration').Library} library
   * @param {{ script: string, original: string } | undefined} taskSite The site of the task's function, if any.
   */
  constructor(library, taskSite) {
    this.library = library;
    /** The statements that may have configured the library, apart from those that the task's function has too. */
    this.setups = taskSite ? setupsOf(library).filter((setup) => !taskSite.original.includes(setup.text)) : [];

    const taskFile = taskSite && filenameOf(taskSite.script);
    /** @param {import('internal/closures/configuration').LoadedModule} module */
    const mayRunAgain = (module) => module.filename !== taskFile && !reachesMain(module);
    /** A setup that the receiver cannot repeat by loading the setup's module. */
    this.obstacle = this.setups.find((setup) => !setup.isTopLevel || !mayRunAgain(setup.module));
    this.mayBeLoaded = this.obstacle === undefined && (library.isPackage || library.modules.every(mayRunAgain));

    const packageImports = library.isPackage ? [...bareImports(), ...entriesOf(library).map(({ load }) => load)] : [];
    const setupModules = new Set(this.setups.map((setup) => setup.module));
    /** What the receiver loads before any module of the library. */
    this.imports = [...packageImports, ...[...setupModules].map(({ load }) => load)];
  }

  /** The receiver loads a package that has no setups. Any other library is copied, with its state, if it can be. */
  get isLoaded() {
    const isUnconfiguredPackage = this.library.isPackage && this.setups.length === 0;
    return this.mayBeLoaded && (isUnconfiguredPackage || this.library.hasUncopyablePart);
  }
}

module.exports = { LibraryPlan };
