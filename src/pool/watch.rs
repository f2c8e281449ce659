//! The G that watches the runners while tasks wait. It finds the hogs, and has another runner take a task when
//!
//! - a P stays idle, because the runners' tasks are waiting for something;
//! - the runners have had nothing to do for a while, though other work keeps the Ps busy; or
//! - hogs have run for so long that they may be spinning until a held task has run.
//!
//! One look proves nothing, since a task that reads a file leaves its P idle for a moment.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::TaskPool;
use super::placement::{PoolState, RunnerMode, RunnerNeed, RunnerRecord};
use crate::sched::{self, Nanos, nanotime};

const TICK: Duration = Duration::from_millis(10);
/// The tick while the runners seem short of work.
const SHORT_TICK: Duration = Duration::from_millis(2);

/// A runner that spends this much CPU time without asking for a task is a hog.
const HOGGED: Duration = Duration::from_millis(50);
/// A runner is idle after this long without activity. Its CPU time lags, and may seem to stand still for a moment.
const IDLE: Nanos = 8_000_000;
/// How long a runner may load code before it counts as stuck. The time is long, since another runner would have to
/// load the same code.
const LOADING: Nanos = 1_000_000_000;

/// What one look at the pool adds to the evidence that it needs another runner, depending on what the look finds. The
/// pool grows when the evidence reaches `ENOUGH`.
const IDLE_P: i32 = 5;
const IDLE_RUNNERS: i32 = 1;
const BUSY_RUNNERS: i32 = -10;
const ENOUGH: i32 = 40;

/// A spinning task looks like a long computation, so a held task starts after all once each hog of its code has
/// used this much CPU time. The time doubles with each extra hog, which keeps a batch of very long tasks small.
const PATIENCE: Duration = Duration::from_secs(2);
/// Replaces `PATIENCE` for tasks that share memory, which are far likelier to spin. The times are for the first extra
/// hog and for later ones.
const SHARED_PATIENCE: [Duration; 2] = [Duration::from_secs(1), Duration::from_millis(200)];

/// What the watcher has seen of a runner since the runner last asked for a task.
#[derive(Default)]
pub struct RunnerUsage {
    first_sample: Option<UsageSample>,
    last_sample: Nanos,
    /// The last look at which the runner wanted a P, or had used a tenth of one since the look before.
    last_active: Nanos,
    cpu_time: Duration,
    pub is_hog: bool,
    pub is_idle: bool,
}

#[derive(Clone, Copy)]
struct UsageSample {
    progress: u64,
    time: Nanos,
    cpu_time: Duration,
}

/// Starts the watcher, unless it is running.
pub fn start(pool: &Arc<TaskPool>) {
    if pool.watched.load(SeqCst) || pool.watched.swap(true, SeqCst) {
        return;
    }
    let pool = pool.clone();
    // The watcher may yet start a runner, so the program is not deadlocked while it runs.
    let busy = pool.busy_counter.hold();
    sched::spawn("task pool watcher", async move {
        let _busy = busy;
        let mut evidence = 0;
        loop {
            sched::sleep(if evidence > 0 { SHORT_TICK } else { TICK }).await;
            let Some((need, count)) = look(&pool, &mut evidence) else { return };
            (0..count).for_each(|_| pool.dispatch(need));
            if !should_continue(&pool) {
                return;
            }
        }
    });
}

/// What the pool needs, and for how many runners. `None` if the pool is closed.
fn look(pool: &TaskPool, evidence: &mut i32) -> Option<(RunnerNeed, usize)> {
    let is_p_idle = !pool.scheduler.has_waiting_work();
    let mut guard = pool.lock();
    let placement = &mut *guard;
    if placement.is_closed() {
        return None;
    }
    for record in &mut placement.runners {
        if update_usage(record) && record.mode == RunnerMode::Awake {
            pool.set_mode(record, RunnerMode::Stalled);
        }
        let code =
            record.runner.code().filter(|code| record.usage.is_hog && !placement.long_codes.contains(code));
        placement.long_codes.extend(code);
    }
    let PoolState { long_codes, queue, runners, .. } = placement;
    long_codes.retain(|&code| queue.has_code(code) || runners.iter().any(|record| record.runs(code)));
    pool.sort(placement);

    let spare_ps = |counts: fn(&RunnerRecord) -> bool| {
        placement.procs.saturating_sub(placement.runners.iter().filter(|record| counts(record)).count())
    };
    let idle_ps = spare_ps(RunnerRecord::uses_p);
    let (weight, need, count) = if !pool.has_tasks() {
        (BUSY_RUNNERS, RunnerNeed::Usual, 1)
    } else if is_p_idle && idle_ps > 0 {
        (IDLE_P, RunnerNeed::IgnoreHolds, idle_ps)
    } else if spare_ps(|record| !record.usage.is_idle) > 0 {
        (IDLE_RUNNERS, RunnerNeed::IgnoreHolds, 1)
    } else if spare_ps(|record| !record.usage.is_idle && !record.usage.is_hog) > 0
        && placement.has_unheld_tasks()
    {
        (IDLE_RUNNERS, RunnerNeed::AnotherRunner, 1)
    } else {
        (BUSY_RUNNERS, RunnerNeed::Usual, 1)
    };
    let is_halfway = *evidence < ENOUGH / 2 && *evidence + weight >= ENOUGH / 2;
    *evidence = (*evidence + weight).clamp(0, 2 * ENOUGH);
    if *evidence >= ENOUGH {
        return Some((need, count));
    }
    // Before the pool grows: a runner whose timers have run since its last task can take any task again.
    let idle_runners = placement.runners.iter().filter(|record| record.usage.is_idle && is_halfway);
    let with_timers: Vec<_> = idle_runners.filter_map(RunnerRecord::runner_with_timers).collect();
    let need = if may_be_spinning(placement) { RunnerNeed::IgnoreHolds } else { RunnerNeed::Usual };
    drop(guard);
    with_timers.iter().for_each(|runner| runner.recheck_leftovers());
    Some((need, 1))
}

/// Samples a runner's usage, and returns whether the runner is stuck in a task.
fn update_usage(record: &mut RunnerRecord) -> bool {
    let RunnerRecord { runner, usage, .. } = record;
    let cpu_time = runner.handle.get().map(|handle| handle.cpu_time()).unwrap_or_default();
    let now = UsageSample { progress: runner.progress.load(Relaxed), time: nanotime(), cpu_time };
    let earlier = usage.first_sample.filter(|look| look.progress == now.progress);
    let first = earlier.unwrap_or(now);
    let used = now.cpu_time.saturating_sub(first.cpu_time);
    let tenth = Duration::from_nanos(now.time - usage.last_sample) / 10;
    let is_active = earlier.is_none() || runner.is_runnable() || used.saturating_sub(usage.cpu_time) >= tenth;
    let last_active = if is_active { now.time } else { usage.last_active };
    let is_idle = now.time - last_active >= IDLE;
    let is_hog = used >= HOGGED && !is_idle;
    *usage = RunnerUsage {
        first_sample: Some(first),
        last_sample: now.time,
        last_active,
        cpu_time: used,
        is_hog,
        is_idle,
    };

    let is_paused = runner.paused.load(Relaxed);
    if is_paused && now.time - first.time < LOADING {
        usage.is_hog = false;
        usage.is_idle = false;
        return false;
    }
    is_hog || is_paused || (is_idle && runner.is_blocked())
}

/// Whether some code's hogs have run for so long that they may be spinning until one of its held tasks has run.
fn may_be_spinning(placement: &PoolState) -> bool {
    let is_overdue = |&code: &_| {
        let hogs: Vec<_> = placement.runners.iter().filter(|record| record.runs(code)).collect();
        let extra = hogs.len().saturating_sub(placement.procs);
        let patience = if hogs.iter().any(|record| record.runner.shares_memory.load(Relaxed)) {
            SHARED_PATIENCE[extra.min(1)]
        } else {
            PATIENCE * (1 << extra.min(16))
        };
        placement.queue.has_code(code) && hogs.iter().all(|record| record.usage.cpu_time >= patience)
    };
    !placement.runners.iter().any(|record| record.ignores_holds)
        && placement.long_codes.iter().any(is_overdue)
}

/// Returns false if the watcher is to end, because no task is waiting or the watcher can do nothing for those that
/// are.
fn should_continue(pool: &TaskPool) -> bool {
    let mut placement = pool.lock();
    let is_at_rest = |record: &RunnerRecord| record.usage.is_idle && record.mode != RunnerMode::Awake;
    let is_powerless =
        !placement.can_grow() && placement.runners.iter().all(is_at_rest) && !placement.merge_children();
    if !is_powerless && (pool.has_tasks() || !placement.long_codes.is_empty()) {
        return true;
    }
    placement.runners.iter_mut().for_each(|record| record.usage = RunnerUsage::default());
    placement.long_codes.clear();
    pool.sort(&mut placement);
    // A submitter that finds `watched` false starts another watcher.
    pool.watched.store(false, SeqCst);
    !is_powerless && pool.has_tasks() && !pool.watched.swap(true, SeqCst)
}

impl RunnerRecord {
    /// Whether the runner occupies a P. Loading code and brief blocking calls count, though the runner may be without
    /// its P just now.
    fn uses_p(&self) -> bool {
        let is_loading = self.mode == RunnerMode::Awake && self.runner.paused.load(Relaxed);
        self.runner.is_runnable() || is_loading || (self.runner.is_blocked() && !self.usage.is_idle)
    }
}
