// Sets up `process` and the globals, and lists the hooks that the engine calls. In the snapshot.

require('bootstrap/process');
require('bootstrap/globals');

const { fields } = require('internal/loop/state');
const { onDrained } = require('internal/process/exit');
const { importDynamically, initImportMeta } = require('internal/modules/esm');
const { evaluateSynthetic } = require('internal/modules/records');
const { onRejection, runTicks } = require('internal/loop/ticks');
const { runTimers } = require('internal/timers/index');
const { runImmediates } = require('internal/timers/immediate');

module.exports = {
  fields: fields.buffer,
  runTicks,
  runTimers,
  runImmediates,
  onDrained,
  onRejection,
  /** @type {(error: unknown, place?: Place) => void} */
  onUncaught: (error, place) => require('internal/errors/uncaught').reportUncaught(error, place),
  /** @type {(specifier: string, referrer: string, attributes: Attributes, vmKey?: symbol) => Promise<unknown>} */
  importDynamically: (specifier, referrer, attributes, vmKey) =>
    vmKey === undefined
      ? importDynamically(specifier, referrer, attributes)
      : require('internal/vm/imports').importFromVm(specifier, referrer, attributes, vmKey),
  initImportMeta,
  evaluateSynthetic,
  /** @type {(id: string, name: string, argument: unknown) => unknown} */
  callBuiltin: (id, name, argument) => require(id)[name](argument),
};
