// `v8.setFlagsFromString`. V8's flags are shared by every isolate and fixed at the start, so the few that programs set
// are carried out here, for the calling isolate.

const { unsupported } = require('internal/errors/codes');
const { validateInteger, validateString } = require('internal/errors/validators');
const { setSwitch } = require('internal/process/options');
const current = require('internal/worker/current');

/** @param {string} flags */
function setFlagsFromString(flags) {
  validateString(flags, 'flags');
  for (const flag of flags.split(/\s+/).filter(Boolean)) {
    const [name, value] = flag.replaceAll('_', '-').split('=');
    if (/^--(?:no-?)?expose-gc$/.test(name)) setSwitch('--expose-gc', name === '--expose-gc');
    else if (name === '--stack-size' && current.isMainThread) resizeStack(Number(value));
    // Vitest sets this so that V8's cache keeps no context alive, which `internal/vm/imports` sees to in any case.
    else if (name !== '--no-compilation-cache') throw unsupported(`Setting ${flag} while a script runs`);
  }
}

/** @param {number} kib */
function resizeStack(kib) {
  validateInteger(kib, '--stack-size', 0);
  internalBinding('v8').resizeStack(kib);
}

module.exports = { setFlagsFromString };
