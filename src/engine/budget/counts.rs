//! Things of which a budget allows only so many at once, such as sockets. `queue.rs` lets a caller wait for one.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::queue::PermitQueue;
use super::usage::ProcessResource;
use super::{Budget, exceeded, shortage};
use crate::engine::native::{Result, Throw};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Counted {
    Workers,
    Timers,
    Sockets,
    Files,
    /// Isolates that have an inotify instance.
    Watchers,
    /// Name lookups in progress, each of which holds a thread.
    Lookups,
}

/// Linux gives a user 128 inotify instances by default, which all budgets share.
const WATCHERS: usize = 4;
const LOOKUPS: usize = 64;

/// A caller that can wait leaves one in this many free, for callers that cannot.
const SPARE_DIVISOR: usize = 8;

pub type Counts = [Count; 6];

#[derive(Default)]
pub struct Count {
    taken: AtomicUsize,
    pub(super) queue: PermitQueue,
}

/// The right to one of a budget's counted things, until this is dropped. The default belongs to no budget.
#[derive(Default)]
#[must_use]
pub struct QuotaPermit {
    of: Option<(Arc<Budget>, Counted)>,
    /// How many budgets have counted the permit so far, from the innermost outwards.
    depth: usize,
}

/// [`Budget::take`], for an isolate that may have no budget. It frees what it can before it refuses.
pub fn take(isolate: &mut v8::Isolate, counted: Counted) -> Result<QuotaPermit> {
    let Some(budget) = Budget::of(isolate) else { return Ok(QuotaPermit::default()) };
    budget.take(counted).or_else(|refusal| {
        if !matches!(counted, Counted::Sockets | Counted::Files) {
            return Err(refusal);
        }
        shortage::free_now(isolate, counted);
        budget.take(counted)
    })
}

impl Budget {
    /// Takes a permit or fails at once, ahead of any callers that are waiting.
    pub fn take(self: &Arc<Self>, counted: Counted) -> Result<QuotaPermit> {
        let mut permit = QuotaPermit::empty(self.clone(), counted);
        for budget in self.and_outer() {
            if !permit.count_in(budget, false) {
                return Err(budget.refusal(counted));
            }
        }
        Ok(permit)
    }

    /// Like [`take`](Self::take), for a caller that will try again. It leaves the spare permits, and gives way to
    /// callers that are waiting.
    pub fn take_if_plentiful(self: &Arc<Self>, counted: Counted) -> Result<QuotaPermit> {
        let mut permit = QuotaPermit::empty(self.clone(), counted);
        for budget in self.and_outer() {
            if !budget.count(counted).queue.is_empty() || !permit.count_in(budget, true) {
                shortage::announce(budget, counted, Some(shortage::LONGEST_PAUSE));
                return Err(budget.refusal(counted));
            }
        }
        Ok(permit)
    }

    /// The most that this budget and those around it could allow.
    pub fn most(&self, counted: Counted) -> usize {
        self.and_outer().map(|budget| budget.limit(counted).1).fold(usize::MAX, usize::min)
    }

    pub(super) fn refusal(&self, counted: Counted) -> Throw {
        let (name, quota) = self.limit(counted);
        exceeded(name, quota)
    }

    pub(super) fn limit(&self, counted: Counted) -> (&'static str, usize) {
        match counted {
            Counted::Workers => ("workers", self.quotas.workers),
            Counted::Timers => ("timers", self.quotas.timers),
            Counted::Sockets => ("sockets", self.quotas.sockets),
            Counted::Files => ("files", self.quotas.files),
            Counted::Watchers => ("watchers", WATCHERS),
            Counted::Lookups => ("lookups", LOOKUPS),
        }
    }

    /// Reports a descriptor to the process's totals. Only the outermost budget does so, since it counts a permit last.
    fn report_descriptor(&self, counted: Counted, change: i64) {
        if matches!(counted, Counted::Sockets | Counted::Files | Counted::Watchers) && self.outer.is_none() {
            self.report(ProcessResource::Descriptors, change);
        }
    }

    pub(super) fn count(&self, counted: Counted) -> &Count {
        &self.counts[counted as usize]
    }
}

impl QuotaPermit {
    /// A permit that no budget has counted yet.
    pub(super) fn empty(budget: Arc<Budget>, counted: Counted) -> Self {
        Self { of: Some((budget, counted)), depth: 0 }
    }

    /// Counts the permit in the next budget outwards, and tells whether that had room.
    pub(super) fn count_in(&mut self, budget: &Budget, leaves_spare: bool) -> bool {
        let Some((_, counted)) = self.of else { return true };
        let quota = budget.limit(counted).1;
        let most = if leaves_spare { quota - quota / SPARE_DIVISOR } else { quota };
        let one_more = |count| (count < most).then_some(count + 1);
        let has_room = budget.count(counted).taken.try_update(SeqCst, SeqCst, one_more).is_ok();
        if has_room {
            self.depth += 1;
            budget.report_descriptor(counted, 1);
        }
        has_room
    }
}

impl Drop for QuotaPermit {
    fn drop(&mut self) {
        let Some((budget, counted)) = &self.of else { return };
        for budget in budget.and_outer().take(self.depth) {
            budget.report_descriptor(*counted, -1);
            let count = budget.count(*counted);
            // SeqCst: a waiter joins the queue and then reads `taken`, so one of the two sees the other.
            count.taken.fetch_sub(1, SeqCst);
            count.queue.wake_first();
        }
    }
}
