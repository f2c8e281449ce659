//! What threads that were stopped for good have left behind: giving back what can be, and adding up the rest.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::allocations::{self, Discarded};
use super::growth::Taken;
use super::{Account, Budget, background};
use crate::engine::handle::Handle;
use crate::sched::{self, Group, Scheduler, Spawn, Wait};

/// An isolate's records, its first pages and its thread's stack, which no list has.
const BYTES_PER_ISOLATE: usize = 2 << 20;
const MAPPINGS_PER_THREAD: usize = 16;

static THREADS: AtomicUsize = AtomicUsize::new(0);

/// The outermost budgets that have lost a thread. All their isolates have been ended.
static BUDGETS: Mutex<Vec<Arc<Budget>>> = Mutex::new(Vec::new());

/// The part of an [`Account`] that is used once its isolate's thread has been stopped.
#[derive(Default)]
pub struct Remains {
    /// What the thread had taken in its last turn. It is set after the thread's last use of the heap.
    pub(super) last_turn: OnceLock<Taken>,
    is_claimed: AtomicBool,
    discarded: OnceLock<Discarded>,
}

/// What the process has lost to the stopped threads of budgeted programs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Leaks {
    pub threads: usize,
    /// An estimate. It includes memory that is yet to be given back.
    pub bytes: usize,
    pub mappings: usize,
    /// Whether some memory is waiting for background tasks to finish, before it can be given back.
    pub is_waiting: bool,
}

pub fn leaks() -> Leaks {
    let threads = THREADS.load(Relaxed);
    let mut leaks = Leaks { threads, mappings: threads * MAPPINGS_PER_THREAD, ..Leaks::default() };
    let budgets = BUDGETS.lock().unwrap().clone();
    for budget in budgets {
        // What is still charged, such as small buffers, will never be released.
        let mut bytes = budget.memory();
        for account in budget.isolates.handles().iter().flat_map(|handle| &handle.account) {
            let Some(last_turn) = account.remains.last_turn.get() else { continue };
            let discarded = account.remains.discarded.get();
            let Discarded { heap_bytes, buffer_bytes, mappings } = discarded.copied().unwrap_or_default();
            // Where no page is listed, all that the thread has touched is lost.
            let unexplained = if allocations::can_discard() { last_turn.unexplained } else { usize::MAX };
            let listed = if discarded.is_none() { account.allocations.heap_bytes() } else { 0 };
            let unlisted = unexplained.min(last_turn.kept.saturating_sub(heap_bytes + buffer_bytes + listed));
            let counted_twice = if allocations::can_discard() { account.measured_heap() } else { 0 };
            bytes = (bytes + BYTES_PER_ISOLATE + listed + unlisted).saturating_sub(counted_twice);
            leaks.mappings += mappings;
            leaks.is_waiting |= discarded.is_none() && allocations::can_discard();
        }
        leaks.bytes += bytes;
    }
    leaks
}

/// For sysmon, when a thread has been stopped in an isolate or in a job. `budget` is the outermost, unless it has gone.
pub(super) fn note_stopped_thread(budget: Option<Arc<Budget>>, scheduler: &Scheduler) {
    THREADS.fetch_add(1, Relaxed);
    let Some(budget) = budget else { return };
    let handles = budget.isolates.handles();
    let mut budgets = BUDGETS.lock().unwrap();
    if !budgets.iter().any(|known| Arc::ptr_eq(known, &budget)) {
        budgets.push(budget);
    }
    drop(budgets);
    let is_new = |account: &Account| {
        account.remains.last_turn.get().is_some() && !account.remains.is_claimed.swap(true, Relaxed)
    };
    for handle in handles {
        if allocations::can_discard() && handle.account.as_ref().is_some_and(is_new) {
            Spawn::on(scheduler.clone(), "reclaim").group(Group::new(NonZeroU32::MIN)).spawn(reclaim(handle));
        }
    }
}

async fn reclaim(handle: Arc<Handle>) {
    let Some(account) = &handle.account else { return };
    background::outlast_tasks(&account.allocations, handle.isolate_address()).await;
    // SAFETY: only a thread that is being stopped for good sets `last_turn`, and the tasks have been waited for since.
    let discarded = sched::blocking(Wait::File, || unsafe { account.allocations.discard() });
    account.release_heap();
    // Only the isolate could have freed these buffers, so nothing else takes them off the budget.
    account.budget.subtract(discarded.buffer_bytes);
    account.remains.discarded.get_or_init(|| discarded);
}
