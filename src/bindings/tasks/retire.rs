//! The G that ends hosts which have had no task for a while. It runs while the pool has hosts.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::placement::{Mode, Need, Record};
use super::pool::Pool;
use crate::sched;

const UNUSED_SECONDS: u32 = 3;

pub fn start(pool: Arc<Pool>) {
    sched::spawn("task pool reaper", async move {
        loop {
            sched::sleep(Duration::from_secs(1)).await;
            if !retire_unused_hosts(&pool) {
                return;
            }
        }
    });
}

/// False if there was no host left to look at.
fn retire_unused_hosts(pool: &Arc<Pool>) -> bool {
    let mut placement = pool.lock();
    // The process may have room for another isolate again.
    let was_refused = !placement.is_closed() && placement.limit < placement.max_hosts;
    if was_refused {
        placement.limit = placement.max_hosts;
    }
    placement.is_retiring = !placement.hosts.is_empty();
    let mut unused = Vec::new();
    for Record { host, mode, unused: (seconds, progress), .. } in &mut placement.hosts {
        let has_asked = std::mem::replace(progress, host.progress.load(Relaxed)) != *progress;
        let is_unused = *mode == Mode::Asleep && !host.has_started_tasks();
        *seconds = if has_asked { 0 } else { *seconds };
        *seconds = if is_unused { seconds.saturating_add(1) } else { 0 };
        // A host with timers could not exit yet, so it may as well stay in the pool.
        if *seconds >= UNUSED_SECONDS && !host.has_timers.load(Relaxed) {
            unused.push(host.clone());
        }
    }
    unused.iter().for_each(|host| pool.remove_host(&mut placement, host));
    let with_timers: Vec<_> = placement.hosts.iter().filter_map(Record::host_with_timers).collect();
    let goes_on = placement.is_retiring;
    drop(placement);
    unused.iter().for_each(|host| host.retire());
    with_timers.iter().for_each(|host| host.recheck_leftovers());
    if was_refused || !unused.is_empty() {
        pool.dispatch(Need::Usual);
    }
    goes_on
}
