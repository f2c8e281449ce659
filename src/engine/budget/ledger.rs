//! A budget's memory, and the verdict when there is too much of it.
//!
//! The total includes garbage, so going over only opens a *round*, in which each isolate collects. The
//! others run on meanwhile and make new garbage. So the verdict is on what had been charged when the first
//! collection began, less all that has been released: that much was alive in somebody's collection.
//! A collection in the middle of a builtin keeps what that has in hand, such as V8's whole cache of `eval`s.
//! So it takes a second round, the *appeal*, to end the isolates.
//!
//! An isolate that does not answer holds the round open. What bounds the others then is the *overdraft*,
//! twice the quota: allocations past it are refused, and a collection that leaves that much is the end.
//! Rejected: refusing at the quota itself, which would make one isolate fail for another's garbage.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Budget;
use crate::engine::handle::Exit;
use crate::sched::{self, Nanos, nanotime};

pub const USED_UP: Exit = Exit::OutOfMemory("the memory budget is used up");

pub struct Ledger {
    /// All the bytes ever charged, and released.
    charged: AtomicUsize,
    released: AtomicUsize,
    /// The total past which isolates are asked to collect.
    alarm: AtomicUsize,
    round: Mutex<Round>,
}

#[derive(Clone, Copy, PartialEq)]
enum Round {
    Closed,
    /// `start` is when its first collection began, and what had been charged by then.
    Open {
        is_appeal: bool,
        start: Option<(Nanos, usize)>,
    },
    /// The last round found too much.
    Adjourned,
}

impl Ledger {
    pub fn new(quota: usize) -> Self {
        Self { charged: 0.into(), released: 0.into(), alarm: quota.into(), round: Mutex::new(Round::Closed) }
    }
}

impl Budget {
    /// The bytes in use, which may include garbage.
    #[inline]
    pub fn memory(&self) -> usize {
        // Acquire: whatever was released had been charged, so the difference is not negative.
        let released = self.ledger.released.load(Acquire);
        self.ledger.charged.load(Relaxed) - released
    }

    #[inline]
    pub(super) fn add(&self, bytes: usize) {
        for budget in self.and_outer() {
            budget.report_memory(budget.ledger.charged.fetch_add(bytes, Relaxed), bytes);
            budget.check_alarm();
        }
    }

    #[inline]
    fn check_alarm(&self) {
        if self.memory() > self.ledger.alarm.load(Relaxed) {
            self.call_round();
        }
    }

    #[inline]
    pub(super) fn subtract(&self, bytes: usize) {
        for budget in self.and_outer() {
            budget.report_memory(budget.ledger.released.fetch_add(bytes, Release), bytes);
        }
    }

    /// The budget, if there is one, that cannot let something of `size` bytes have `growth` of them now.
    #[inline]
    pub(super) fn refuser(&self, size: usize, growth: usize) -> Option<&Self> {
        self.and_outer().find(|budget| size > budget.quotas.memory || budget.is_overdrawn_by(growth))
    }

    fn is_overdrawn_by(&self, growth: usize) -> bool {
        self.memory() + growth > 2 * self.quotas.memory
    }

    /// The slack keeps a nearly full budget from collecting at every allocation.
    fn set_alarm_above(&self, level: usize) {
        self.ledger.alarm.store(self.quotas.memory.max(level + self.quotas.memory / 8), Relaxed);
    }

    /// All the bytes ever charged.
    pub(super) fn turnover(&self) -> usize {
        self.ledger.charged.load(Relaxed)
    }

    /// Allocators call this from deep inside V8, and sysmon needs the same locks.
    #[cold]
    pub(super) fn call_round(&self) {
        sched::unstoppable(|| self.open_round());
    }

    fn open_round(&self) {
        let mut round = self.ledger.round.lock().unwrap();
        self.set_alarm_above(self.memory());
        *round = match *round {
            Round::Closed => Round::Open { is_appeal: false, start: None },
            Round::Adjourned => Round::Open { is_appeal: true, start: None },
            open => open,
        };
        drop(round);
        self.isolates.handles().iter().for_each(|handle| super::audit::ask_to_collect(handle));
    }

    /// For when some time has passed since the last collection, or a turn has ended.
    pub(super) fn hear_appeal(&self) {
        if *self.ledger.round.lock().unwrap() == Round::Adjourned {
            self.call_round();
        }
    }

    /// For an isolate that has been enrolled too late for the call.
    pub(super) fn is_in_session(&self) -> bool {
        matches!(*self.ledger.round.lock().unwrap(), Round::Open { .. })
    }

    /// For an isolate that is about to collect. False if no round is open.
    pub(super) fn join_round(&self) -> bool {
        let Round::Open { start, .. } = &mut *self.ledger.round.lock().unwrap() else { return false };
        start.get_or_insert_with(|| (nanotime(), self.ledger.charged.load(Relaxed)));
        true
    }

    /// For an isolate that has collected, or is gone.
    pub(super) fn judge_round(&self) {
        let isolates = self.isolates.handles();
        let mut round = self.ledger.round.lock().unwrap();
        let Round::Open { is_appeal, start: Some((time, charged)) } = *round else { return };
        let (alive, quota) = (charged.saturating_sub(self.ledger.released.load(Relaxed)), self.quotas.memory);
        let mut accounts = isolates.iter().flat_map(|handle| &handle.account);
        let is_complete = accounts.all(|account| account.has_collected_since(time));
        let is_over = (is_complete && alive > quota) || self.is_overdrawn_by(0);
        if is_over && is_appeal {
            drop(round);
            self.isolates.stop(USED_UP);
        } else if is_over {
            self.set_alarm_above(self.memory());
            *round = Round::Adjourned;
        } else if is_complete || self.memory() <= quota / 8 * 7 {
            self.set_alarm_above(alive);
            *round = Round::Closed;
            drop(round);
            // The verdict says nothing of what was charged during the round.
            self.check_alarm();
        } else {
            self.set_alarm_above(self.memory());
        }
    }
}
