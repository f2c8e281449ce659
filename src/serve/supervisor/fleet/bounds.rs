//! Keeping the workers that drain few, and all workers together under the memory ceiling.
//!
//! The main worker makes room for the others, by eviction, up to their part of the ceiling. If they hold more than
//! that and the total is over the ceiling, the largest of them is killed.

use std::sync::Arc;
use std::time::Duration;

use super::{Supervisor, Worker, drain};
use crate::sched;
use crate::serve::log::Level;
use crate::serve::protocol::{OTHER_WORKERS_PART, Order};

const PERIOD: Duration = Duration::from_millis(200);

/// How many replaced main workers may drain at leisure. As many replaced quarantines may, counted apart so that
/// one tenant's strikes cut no neighbour's stream.
const MOST_DRAINING: usize = 4;

/// What an older one gets instead. Beyond this many of those, the oldest are killed.
const SHORT_DRAIN: Duration = Duration::from_secs(2);
const MOST_IN_SHORT_DRAIN: usize = 8;

/// A replaced worker needs this long to unload its idle tenants, and is not killed for its memory before.
const UNLOADING: Duration = Duration::from_secs(5);

impl Supervisor {
    pub async fn bound_workers(self: Arc<Self>) {
        let mut in_short_drain = Vec::new();
        let mut had_several = false;
        loop {
            sched::sleep(PERIOD).await;
            let workers = self.workers();
            self.bound_draining(&workers, &mut in_short_drain);
            // The last worker has to hear that the others have gone.
            if std::mem::replace(&mut had_several, workers.len() > 1) || had_several {
                self.bound_memory(&workers).await;
            }
        }
    }

    /// `in_short_drain` has the processes that were told so earlier.
    fn bound_draining(&self, workers: &[Arc<Worker>], in_short_drain: &mut Vec<u32>) {
        in_short_drain.retain(|&pid| workers.iter().any(|worker| worker.pid == pid));
        for are_quarantines in [false, true] {
            let mut draining = workers.to_vec();
            draining.retain(|worker| {
                worker.dismissed_at.get().is_some() && worker.only.is_some() == are_quarantines
            });
            draining.sort_by_key(|worker| worker.dismissed_at.get().copied());
            for (rank, worker) in draining.into_iter().rev().skip(MOST_DRAINING).enumerate() {
                if rank >= MOST_IN_SHORT_DRAIN {
                    worker.kill();
                } else if !in_short_drain.contains(&worker.pid) {
                    let pid = worker.pid;
                    self.note(
                        Level::Warn,
                        &format!("too many worker processes drain, so {pid} must finish now"),
                    );
                    in_short_drain.push(pid);
                    drain(worker, SHORT_DRAIN, true);
                }
            }
        }
    }

    async fn bound_memory(&self, workers: &[Arc<Worker>]) {
        let ceiling = self.catalog.lock().await.shared().server.memory.unwrap_or(self.default_memory);
        let is_main =
            |worker: &Arc<Worker>| worker.only.is_none() && self.fleet.lock().unwrap().is_active(worker);
        let mut sizes: Vec<_> =
            workers.iter().map(|worker| (worker, worker.resident_size(is_main(worker)))).collect();
        let total: u64 = sizes.iter().map(|(_, size)| size).sum();
        for (worker, size) in &sizes {
            // A main worker that drains loads nothing, and must not end requests to make room for its successor.
            if worker.only.is_some() || is_main(worker) {
                worker.link.tell(Order::MemoryElsewhere(total - size));
            }
        }
        sizes.retain(|(worker, _)| !is_main(worker));
        let unloading = sizes.extract_if(.., |(worker, _)| {
            worker.only.is_none() && worker.dismissed_at.get().is_none_or(|when| when.elapsed() < UNLOADING)
        });
        let settled = total - unloading.map(|(_, size)| size).sum::<u64>();
        if settled > ceiling
            && sizes.iter().map(|(_, size)| size).sum::<u64>() > ceiling / OTHER_WORKERS_PART
            && let Some((worker, size)) = sizes.into_iter().max_by_key(|(_, size)| *size)
        {
            let message = format!(
                "the server is over its memory ceiling, so worker process {} is killed for its {} MiB",
                worker.pid,
                size >> 20
            );
            self.note(Level::Error, &message);
            // The end of a quarantine that is in service would be a strike, and a shortage counts against no tenant.
            self.fleet.lock().unwrap().remove_quarantine(worker);
            worker.kill();
        }
    }
}
