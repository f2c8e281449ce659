//! Limiting how many worker processes drain at once, and keeping all of them together under the memory ceiling.
//!
//! The main worker process makes room for the others, by eviction, up to their part of the ceiling. If they hold more
//! than that and the total is over the ceiling, the largest of them is killed.

use std::sync::Arc;
use std::time::Duration;

use super::{Supervisor, WorkerProcess, drain};
use crate::sched;
use crate::serve::log::Level;
use crate::serve::protocol::{OTHER_PROCESSES_PART, SupervisorMessage};

const PERIOD: Duration = Duration::from_millis(200);

/// How many replaced main worker processes get the full time to drain. As many replaced quarantines do, counted
/// separately so that one tenant's strikes cut short no other tenant's stream.
const MOST_DRAINING: usize = 4;

/// The time to drain for processes beyond `MOST_DRAINING`. When more than `MOST_IN_SHORT_DRAIN` have this deadline, the
/// oldest are killed.
const SHORT_DRAIN: Duration = Duration::from_secs(2);
const MOST_IN_SHORT_DRAIN: usize = 8;

/// A replaced worker process needs this long to unload its idle tenants, and is not killed for its memory before.
const UNLOADING: Duration = Duration::from_secs(5);

impl Supervisor {
    pub async fn enforce_process_limits(self: Arc<Self>) {
        let mut in_short_drain = Vec::new();
        let mut had_several = false;
        loop {
            sched::sleep(PERIOD).await;
            let processes = self.processes();
            self.bound_draining(&processes, &mut in_short_drain);
            // Run once more when only one process is left, to tell it that the others hold no memory.
            let has_several = processes.len() > 1;
            let must_bound_memory = had_several || has_several;
            had_several = has_several;
            if must_bound_memory {
                self.bound_memory(&processes).await;
            }
        }
    }

    /// Hurries or kills the oldest draining processes. `in_short_drain` has the ids of those that were hurried earlier.
    fn bound_draining(&self, processes: &[Arc<WorkerProcess>], in_short_drain: &mut Vec<u32>) {
        in_short_drain.retain(|&pid| processes.iter().any(|process| process.pid == pid));
        for are_quarantines in [false, true] {
            let mut draining = processes.to_vec();
            draining.retain(|process| {
                process.retired_at.get().is_some() && process.quarantined_tenant.is_some() == are_quarantines
            });
            draining.sort_by_key(|process| process.retired_at.get().copied());
            for (rank, process) in draining.into_iter().rev().skip(MOST_DRAINING).enumerate() {
                if rank >= MOST_IN_SHORT_DRAIN {
                    process.kill();
                } else if !in_short_drain.contains(&process.pid) {
                    let pid = process.pid;
                    self.note(
                        Level::Warn,
                        &format!("too many worker processes drain, so {pid} must finish now"),
                    );
                    in_short_drain.push(pid);
                    drain(process, SHORT_DRAIN, true);
                }
            }
        }
    }

    async fn bound_memory(&self, processes: &[Arc<WorkerProcess>]) {
        let ceiling = self.catalog.lock().await.shared().server.memory.unwrap_or(self.default_memory);
        let is_main = |process: &Arc<WorkerProcess>| {
            process.quarantined_tenant.is_none() && self.pool.lock().unwrap().is_active(process)
        };
        let mut sizes: Vec<_> =
            processes.iter().map(|process| (process, process.resident_size(is_main(process)))).collect();
        let total: u64 = sizes.iter().map(|(_, size)| size).sum();
        for (process, size) in &sizes {
            // A main worker process that drains loads nothing, and must not end requests to make room for its
            // successor.
            if process.quarantined_tenant.is_some() || is_main(process) {
                process.link.tell(SupervisorMessage::MemoryElsewhere(total - size));
            }
        }
        sizes.retain(|(process, _)| !is_main(process));
        let unloading = sizes.extract_if(.., |(process, _)| {
            process.quarantined_tenant.is_none()
                && process.retired_at.get().is_none_or(|when| when.elapsed() < UNLOADING)
        });
        let settled = total - unloading.map(|(_, size)| size).sum::<u64>();
        if settled > ceiling
            && sizes.iter().map(|(_, size)| size).sum::<u64>() > ceiling / OTHER_PROCESSES_PART
            && let Some((process, size)) = sizes.into_iter().max_by_key(|(_, size)| *size)
        {
            let message = format!(
                "the server is over its memory ceiling, so worker process {} is killed for its {} MiB",
                process.pid,
                size >> 20
            );
            self.note(Level::Error, &message);
            // Take a quarantine out of service first. Otherwise its end would be a strike, and a shortage counts
            // against no tenant.
            self.pool.lock().unwrap().remove_quarantine(process);
            process.kill();
        }
    }
}
