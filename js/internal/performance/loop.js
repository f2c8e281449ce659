// `performance.eventLoopUtilization` and `performance.nodeTiming`, from the times in `src/engine/loop_times.rs`.

const { FROM_INSIDE, PerformanceEntry } = require('internal/performance/entry');
const { inspectMembers } = require('internal/inspect/members');
const current = require('internal/worker/current');

const binding = internalBinding('worker');
const loop = internalBinding('event_loop');

/** @typedef {{ idle: number, active: number, utilization: number }} Utilization */

/**
 * When an isolate reached each of Node's milestones, or -1 for one that is still to come.
 * @param {number} [threadId] By default, this isolate.
 * @returns {Record<string, number>}
 */
function milestonesOf(threadId) {
  const [launched = -1, created = -1, started = -1, looping = -1, drained = -1] = binding.lifeStages(threadId) ?? [];
  const isMain = threadId === undefined && current.isMainThread;
  return {
    nodeStart: 0,
    v8Start: launched,
    environment: created,
    bootstrapComplete: started,
    // As in Node, a worker's script runs inside its loop, and the main script before the loop.
    loopStart: isMain ? looping : started,
    loopExit: drained,
  };
}

/**
 * With no earlier result, gives the totals so far. With one, gives the change since then. With two, gives the change
 * from the second to the first.
 * @type {(threadId: number | undefined, first?: Utilization, second?: Utilization) => Utilization}
 */
function utilizationOf(threadId, first, second) {
  const { loopStart } = milestonesOf(threadId);
  const [totalIdle, now] = binding.idleTime(threadId) ?? [0, 0];
  if (loopStart < 0) return { idle: 0, active: 0, utilization: 0 };
  const later = first && second ? first : { idle: totalIdle, active: now - loopStart - totalIdle };
  const earlier = second ?? first;
  const idle = later.idle - (earlier?.idle ?? 0);
  const active = later.active - (earlier?.active ?? 0);
  return { idle, active, utilization: active / (idle + active) };
}

const MILESTONES = Object.keys(milestonesOf());
const SHOWN = ['name', 'entryType', 'startTime', 'duration', ...MILESTONES, 'idleTime'];

class PerformanceNodeTiming extends PerformanceEntry {
  constructor() {
    super(FROM_INSIDE, { name: 'node', entryType: 'node', startTime: 0, duration: 0 });
    for (const name of MILESTONES) {
      Object.defineProperty(this, name, { get: () => milestonesOf()[name], enumerable: true, configurable: true });
    }
  }

  get duration() {
    return loop.now();
  }

  get idleTime() {
    return binding.idleTime(undefined)?.[0];
  }

  toJSON() {
    return Object.fromEntries(SHOWN.map((name) => [name, Reflect.get(this, name)]));
  }
}
inspectMembers(PerformanceNodeTiming, SHOWN);

module.exports = { MILESTONES, milestonesOf, nodeTiming: new PerformanceNodeTiming(), utilizationOf };
