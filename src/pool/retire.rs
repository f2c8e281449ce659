//! The G that ends runners which have had no task for a while. It runs while the pool has runners.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::TaskPool;
use super::placement::{RunnerMode, RunnerNeed, RunnerRecord};
use crate::sched;

const UNUSED_SECONDS: u32 = 3;

pub fn start(pool: Arc<TaskPool>) {
    sched::spawn("task pool reaper", async move {
        loop {
            sched::sleep(Duration::from_secs(1)).await;
            if !retire_unused_runners(&pool) {
                return;
            }
        }
    });
}

/// Retires the runners that have been unused for `UNUSED_SECONDS`. Returns false if the pool had no runners.
fn retire_unused_runners(pool: &Arc<TaskPool>) -> bool {
    let mut placement = pool.lock();
    // A limit that was lowered when an isolate could not start is lifted, since the process may have room again.
    let was_refused = !placement.is_closed() && placement.limit < placement.max_runners;
    if was_refused {
        placement.limit = placement.max_runners;
    }
    placement.is_retiring = !placement.runners.is_empty();
    let mut unused = Vec::new();
    for RunnerRecord { runner, mode, unused_seconds: seconds, last_progress, .. } in &mut placement.runners {
        let progress = runner.progress.load(Relaxed);
        let has_asked = progress != *last_progress;
        *last_progress = progress;
        let is_unused = *mode == RunnerMode::Asleep && !runner.has_started_tasks();
        *seconds = if has_asked { 0 } else { *seconds };
        *seconds = if is_unused { seconds.saturating_add(1) } else { 0 };
        // A runner with timers could not exit yet, so it may as well stay in the pool.
        if *seconds >= UNUSED_SECONDS && !runner.has_timers.load(Relaxed) {
            unused.push(runner.clone());
        }
    }
    unused.iter().for_each(|runner| pool.remove_runner(&mut placement, runner));
    let with_timers: Vec<_> = placement.runners.iter().filter_map(RunnerRecord::runner_with_timers).collect();
    let should_continue = placement.is_retiring;
    drop(placement);
    unused.iter().for_each(|runner| runner.retire());
    with_timers.iter().for_each(|runner| runner.recheck_leftovers());
    if was_refused || !unused.is_empty() {
        pool.dispatch(RunnerNeed::Usual);
    }
    should_continue
}
