//! A budget's total of memory, and what happens when the total passes the quota: the isolates are asked to collect
//! their garbage, and are ended if that does not help. `round.rs` makes the decisions, and this file acts on them.
//!
//! An isolate that does not answer holds a round of collections open. What bounds the others meanwhile is the *hard
//! limit*, twice the quota: allocations past it are refused, and a collection that leaves that much fails the round.
//! Rejected: refusing at the quota itself, which would make one isolate fail for another's garbage.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Budget;
use super::round::{self, Measurement, Round, RoundOutcome, RoundStart};
use crate::engine::handle::Exit;
use crate::sched::{self, UnstoppableMutex, nanotime};

pub const USED_UP: Exit = Exit::OutOfMemory("the memory budget is used up");

pub struct MemoryTotals {
    /// All the bytes ever charged, and released.
    charged: AtomicUsize,
    released: AtomicUsize,
    /// The total past which isolates are asked to collect.
    threshold: AtomicUsize,
    round: UnstoppableMutex<Round>,
}

impl MemoryTotals {
    pub fn new(quota: usize) -> Self {
        Self {
            charged: 0.into(),
            released: 0.into(),
            threshold: quota.into(),
            round: UnstoppableMutex::new(Round::Idle),
        }
    }
}

impl Budget {
    /// The bytes in use, which may include garbage.
    #[inline]
    pub fn memory(&self) -> usize {
        // Acquire: whatever was released had been charged, so the difference is not negative.
        let released = self.totals.released.load(Acquire);
        self.totals.charged.load(Relaxed) - released
    }

    #[inline]
    pub(super) fn add(&self, bytes: usize) {
        for budget in self.and_outer() {
            budget.report_memory(budget.totals.charged.fetch_add(bytes, Relaxed), bytes);
            budget.check_threshold();
        }
    }

    #[inline]
    fn check_threshold(&self) {
        if self.memory() > self.totals.threshold.load(Relaxed) {
            self.start_round();
        }
    }

    #[inline]
    pub(super) fn subtract(&self, bytes: usize) {
        for budget in self.and_outer() {
            budget.report_memory(budget.totals.released.fetch_add(bytes, Release), bytes);
        }
    }

    /// The innermost budget, if any, that refuses to let an allocation grow by `growth` bytes to `size` bytes.
    #[inline]
    pub(super) fn refusing_budget(&self, size: usize, growth: usize) -> Option<&Self> {
        self.and_outer().find(|budget| size > budget.quotas.memory || budget.passes_hard_limit_with(growth))
    }

    fn passes_hard_limit_with(&self, growth: usize) -> bool {
        self.memory() + growth > round::hard_limit(self.quotas.memory)
    }

    /// Sets the threshold an eighth of the quota above `level`, so that a nearly full budget does not collect at every
    /// allocation.
    fn set_threshold_above(&self, level: usize) {
        self.totals.threshold.store(self.quotas.memory.max(level + self.quotas.memory / 8), Relaxed);
    }

    /// All the bytes ever charged.
    pub(super) fn total_charged(&self) -> usize {
        self.totals.charged.load(Relaxed)
    }

    /// Asks every isolate to collect, and opens a round unless one is open. Allocators call this from deep inside V8.
    #[cold]
    pub(super) fn start_round(&self) {
        // A thread that was stopped halfway would leave a round open that some isolates never hear of.
        sched::unstoppable(|| {
            self.totals.round.with(|round| {
                self.set_threshold_above(self.memory());
                round.open();
            });
            for handle in self.isolates.handles() {
                super::memory_check::request_collection(&handle);
            }
        });
    }

    /// Opens the second round, if the first found too much. Call it when a turn has ended, or some time has passed.
    pub(super) fn retry_collection(&self) {
        if self.totals.round.with(|round| *round == Round::OverOnce) {
            self.start_round();
        }
    }

    /// Whether a round is open.
    pub(super) fn is_collecting(&self) -> bool {
        self.totals.round.with(|round| matches!(round, Round::Collecting { .. }))
    }

    /// Notes that an isolate is about to collect. False if no round is open.
    pub(super) fn join_round(&self) -> bool {
        let start = || RoundStart { time: nanotime(), charged: self.total_charged() };
        self.totals.round.with(|round| round.join(start))
    }

    /// Decides the open round if it can be decided. Call it when an isolate has collected, or has been disposed of.
    pub(super) fn evaluate_round(&self) {
        let isolates = self.isolates.handles();
        let measure = |start: RoundStart| {
            let survived = start.charged.saturating_sub(self.totals.released.load(Relaxed));
            let mut trackers = isolates.iter().flat_map(|handle| &handle.tracker);
            let have_all_collected = trackers.all(|tracker| tracker.has_collected_since(start.time));
            Measurement { survived, have_all_collected, in_use: self.memory() }
        };
        let outcome = self.totals.round.with(|round| {
            let outcome = round.evaluate(self.quotas.memory, measure);
            match outcome {
                Some(RoundOutcome::Fits { survived }) => self.set_threshold_above(survived),
                Some(RoundOutcome::Undecided) => self.set_threshold_above(self.memory()),
                Some(RoundOutcome::UsedUp) | None => {}
            }
            outcome
        });
        match outcome {
            Some(RoundOutcome::UsedUp) => self.isolates.stop(USED_UP),
            // The outcome says nothing of what was charged during the round.
            Some(RoundOutcome::Fits { .. }) => self.check_threshold(),
            Some(RoundOutcome::Undecided) | None => {}
        }
    }
}
