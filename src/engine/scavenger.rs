//! Returning free memory to the system, as Go's scavenger does.
//!
//! Disposing of an isolate frees half a megabyte to the C allocator, which keeps that memory. The allocator has many
//! arenas, and isolates change threads, so in time each arena would grow to the most that it has ever held.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::sched::{self, Group, Spawn, Wait, nanotime};

/// Memory that is wanted again this soon is not worth returning.
const DELAY: Duration = Duration::from_secs(2);

/// A pass holds the allocator's locks, so the next waits this many times as long as the last one took.
const REST: u32 = 100;

static LAST_TOOK: AtomicU64 = AtomicU64::new(0);
static IS_DUE: AtomicBool = AtomicBool::new(false);

/// Returns the page pool and the C allocator's free memory to the system now.
pub fn scavenge() {
    let began = nanotime();
    sched::blocking(Wait::File, super::v8_internals::page_pool::empty);
    // SAFETY: `malloc_trim` has no preconditions.
    sched::blocking(Wait::File, || unsafe { libc::malloc_trim(0) });
    LAST_TOOK.store(nanotime() - began, Relaxed);
}

/// Schedules a pass, unless one is due already. The pass is charged to no program.
pub(super) fn scavenge_later() {
    if IS_DUE.swap(true, Relaxed) {
        return;
    }
    let due = PendingPass;
    let delay = DELAY.max(Duration::from_nanos(LAST_TOOK.load(Relaxed)) * REST);
    Spawn::new("scavenger").group(Group::new(NonZeroU32::MIN)).spawn(async move {
        sched::sleep(delay).await;
        drop(due);
        scavenge();
    });
}

/// Clears `IS_DUE` when dropped, so that the flag is cleared even if the scheduler stops before the pass.
struct PendingPass;

impl Drop for PendingPass {
    fn drop(&mut self) {
        IS_DUE.store(false, Relaxed);
    }
}
