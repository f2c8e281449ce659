//! What threads that were stopped for good have left behind: giving back what can be, and adding up the rest.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::allocations::{self, Discarded};
use super::growth::GrowthSample;
use super::{Budget, MemoryTracker};
use crate::engine::handle::IsolateHandle;
use crate::engine::v8_internals::background;
use crate::sched::{self, Group, Scheduler, Spawn, UnstoppableMutex, Wait};

/// The bytes of a stopped isolate that no list has: its records, its first pages and its thread's stack.
const BYTES_PER_ISOLATE: usize = 2 << 20;
const MAPPINGS_PER_THREAD: usize = 16;

static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The outermost budgets that have lost a thread. All their isolates have been ended.
static BUDGETS: UnstoppableMutex<Vec<Arc<Budget>>> = UnstoppableMutex::new(Vec::new());

/// The part of a [`MemoryTracker`] that is used once its isolate's thread has been stopped.
#[derive(Default)]
pub struct LeakRecord {
    /// What the thread had taken in its last turn. It is set after the thread's last use of the heap.
    pub(super) last_turn: OnceLock<GrowthSample>,
    is_claimed: AtomicBool,
    discarded: OnceLock<Discarded>,
}

/// What the process has lost to the stopped threads of budgeted programs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaks {
    pub threads: usize,
    /// An estimate of the bytes lost, including memory that is yet to be given back.
    pub bytes: usize,
    pub mappings: usize,
    /// Whether some memory is waiting for background tasks to finish, before it can be given back.
    pub is_waiting: bool,
}

pub fn leaks() -> Leaks {
    let threads = THREADS.load(Relaxed);
    let mut leaks = Leaks { threads, mappings: threads * MAPPINGS_PER_THREAD, ..Leaks::default() };
    let budgets = BUDGETS.with(|budgets| budgets.clone());
    for budget in budgets {
        // What is still charged, such as small buffers, will never be released.
        let mut bytes = budget.memory();
        for tracker in budget.isolates.handles().iter().flat_map(|handle| &handle.tracker) {
            let Some(last_turn) = tracker.leak_record.last_turn.get() else { continue };
            let discarded = tracker.leak_record.discarded.get();
            let Discarded { heap_bytes, buffer_bytes, mappings } = discarded.copied().unwrap_or_default();
            // Where no page is listed, all that the thread has touched is lost.
            let unexplained = if allocations::can_discard() { last_turn.unexplained } else { usize::MAX };
            let listed = if discarded.is_none() { tracker.allocations.heap_bytes() } else { 0 };
            let unlisted = unexplained.min(last_turn.kept.saturating_sub(heap_bytes + buffer_bytes + listed));
            let counted_twice = if allocations::can_discard() { tracker.measured_heap() } else { 0 };
            bytes = (bytes + BYTES_PER_ISOLATE + listed + unlisted).saturating_sub(counted_twice);
            leaks.mappings += mappings;
            leaks.is_waiting |= discarded.is_none() && allocations::can_discard();
        }
        leaks.bytes += bytes;
    }
    leaks
}

/// Records a thread that has been stopped in an isolate or in a job, and starts to give back its memory. Sysmon calls
/// this. `budget` is the outermost budget, unless that has been dropped.
pub(super) fn note_stopped_thread(budget: Option<Arc<Budget>>, scheduler: &Scheduler) {
    THREADS.fetch_add(1, Relaxed);
    let Some(budget) = budget else { return };
    let handles = budget.isolates.handles();
    BUDGETS.with(|budgets| {
        if !budgets.iter().any(|known| Arc::ptr_eq(known, &budget)) {
            budgets.push(budget);
        }
    });
    let is_new = |tracker: &MemoryTracker| {
        tracker.leak_record.last_turn.get().is_some() && !tracker.leak_record.is_claimed.swap(true, Relaxed)
    };
    for handle in handles {
        if allocations::can_discard() && handle.tracker.as_ref().is_some_and(is_new) {
            Spawn::on(scheduler.clone(), "reclaim").group(Group::new(NonZeroU32::MIN)).spawn(reclaim(handle));
        }
    }
}

async fn reclaim(handle: Arc<IsolateHandle>) {
    let Some(tracker) = &handle.tracker else { return };
    background::wait_for_tasks(&tracker.allocations, handle.isolate_address()).await;
    // SAFETY: only a thread that is being stopped for good sets `last_turn`, and the tasks have been waited for since.
    let discarded = sched::blocking(Wait::File, || unsafe { tracker.allocations.discard() });
    tracker.release_heap();
    // Only the isolate could have freed these buffers, so nothing else takes them off the budget.
    tracker.budget.subtract(discarded.buffer_bytes);
    tracker.leak_record.discarded.get_or_init(|| discarded);
}
