// The `navigator` global.

const { illegalConstructor } = require('internal/webidl/interfaces');
const { defineInterface } = require('internal/webidl/common');

const FROM_INSIDE = Symbol('FROM_INSIDE');
const MACHINES = new Map([
  ['x64', 'x86_64'],
  ['arm64', 'aarch64'],
]);

class Navigator {
  /** @type {readonly string[] | undefined} */
  #languages;

  /** @param {symbol} [key] */
  constructor(key = undefined) {
    if (key !== FROM_INSIDE) throw illegalConstructor();
  }

  /** The number of Ps, since that is how many workers can run at once. */
  get hardwareConcurrency() {
    return internalBinding('scheduler').maxProcs(undefined);
  }

  get language() {
    return this.languages[0];
  }

  get languages() {
    this.#languages ??= Object.freeze([new Intl.Collator().resolvedOptions().locale]);
    return this.#languages;
  }

  get locks() {
    return require('internal/worker/locks').locks;
  }

  get platform() {
    return `Linux ${MACHINES.get(process.arch) ?? process.arch}`;
  }

  get userAgent() {
    return `isoproc/${process.versions.isoproc}`;
  }
}
defineInterface(Navigator);

module.exports = { Navigator, navigator: new Navigator(FROM_INSIDE) };
