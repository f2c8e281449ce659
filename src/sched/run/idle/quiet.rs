//! What the owner of a scheduler looks at, to stop it without cutting anything short.

use std::sync::atomic::Ordering::Relaxed;

use crate::sched::Scheduler;

impl Scheduler {
    /// Whether the calling G is the only one that is queued or in a turn.
    pub(crate) fn is_quiet(&self) -> bool {
        let idle = &self.0.idle;
        !self.0.has_work() && idle.npidle() + 1 >= idle.nprocs() && idle.tied_up.load(Relaxed) == 0
    }

    /// The Ms that have yet to finish, leaving out those that were abandoned.
    pub(crate) fn live_threads(&self) -> usize {
        let lists = self.0.idle.lists.lock();
        // An M that retires just as the scheduler stops is subtracted from `mcount` and also counted in `stopped`.
        lists.mcount.saturating_sub(lists.stopped)
    }
}
