// `process.getActiveResourcesInfo`: a name for each thing that keeps this isolate's loop alive.

const { countReferences } = require('internal/loop/state');
const { pendingImmediates } = require('internal/timers/immediate');
const { pendingTimers } = require('internal/timers/index');

/**
 * The loop only counts what is no timer. A socket, a port or a watcher is a `Handle`, and an unfinished call or a
 * running child is a `Request`.
 */
function getActiveResourcesInfo() {
  const timeouts = pendingTimers().filter((timer) => timer.referenced).length;
  const immediates = pendingImmediates().filter((immediate) => immediate.hasRef()).length;
  const counts = {
    Request: internalBinding('process').referencedOps(),
    Handle: countReferences() - timeouts - immediates,
    Timeout: timeouts,
    Immediate: immediates,
  };
  return Object.entries(counts).flatMap(([name, count]) => Array.from({ length: count }, () => name));
}

module.exports = { getActiveResourcesInfo };
