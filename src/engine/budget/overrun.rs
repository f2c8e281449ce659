//! How far a call that cannot be interrupted may go past its budget.
//!
//! Such a call either returns, and its isolate is ended and disposed of, or its thread is stopped for good, which leaks
//! and may leave a lock held. So past the budget's `overrun_allowance` the call goes on while there is memory to spare.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Budget;
use super::growth::resident_size;
use crate::sched;

/// What overrunning calls must leave of the machine's free memory, or of the cgroup's.
const KEPT_FREE: usize = 512 << 20;

static CEILING: AtomicUsize = AtomicUsize::new(usize::MAX);

/// Sets the resident size of the process above which no call may pass its budget's `overrun_allowance`.
pub fn set_overrun_ceiling(bytes: usize) {
    CEILING.store(bytes, Relaxed);
}

impl Budget {
    /// How much a call that has `used` bytes may have for now. It reads files, so no signal handler may call it.
    pub(in crate::engine) fn overrun_limit(&self, used: usize) -> usize {
        let under_ceiling =
            resident_size().map_or(0, |resident| CEILING.load(Relaxed).saturating_sub(resident));
        let free = sched::free_memory().map_or(0, |free| (free as usize).saturating_sub(KEPT_FREE));
        // Enough to parse a quarter of the budget of the densest JSON.
        let most = 8 * self.room() + (32 << 20);
        (used + under_ceiling.min(free)).clamp(self.overrun_allowance(), most)
    }

    /// How much an overrunning call may have of memory that would leak if its thread were stopped after all.
    pub(super) fn most_leaked(&self) -> usize {
        self.overrun_allowance().max(CEILING.load(Relaxed) / 8)
    }
}
