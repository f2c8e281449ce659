//! The state machine that tells a budget's garbage from real excess. It knows nothing of isolates, locks or clocks.
//!
//! A budget's total includes garbage, so passing the quota only opens a *round*, in which each isolate collects. The
//! other isolates run on meanwhile and make new garbage. So a round goes by what had been charged when its first
//! collection began, less all that has been released: that much survived some isolate's collection.
//!
//! A collection in the middle of a builtin keeps what the builtin is using, such as V8's whole cache of `eval`s. So the
//! isolates are ended only if a second round, the *retry*, also finds too much.

use crate::sched::Nanos;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Round {
    Idle,
    /// `start` is `None` until the first isolate begins to collect.
    Collecting {
        is_retry: bool,
        start: Option<RoundStart>,
    },
    /// The last round found too much, and the next is its retry.
    OverOnce,
}

/// When a round's first collection began, and all the bytes that had been charged by then.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoundStart {
    pub time: Nanos,
    pub charged: usize,
}

/// The state of a budget after one of its isolates has collected.
pub struct Measurement {
    /// The bytes that were charged before the round's start, less all that have been released.
    pub survived: usize,
    pub have_all_collected: bool,
    /// The bytes that are charged now, which include new garbage.
    pub in_use: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RoundOutcome {
    /// The round is over, and the budget is within its quota.
    Fits { survived: usize },
    /// More collections are needed, in this round or in a retry.
    Undecided,
    /// The retry has found too much, so the isolates must be ended.
    UsedUp,
}

/// The total past which allocations are refused, and a round fails without waiting for every isolate.
#[inline]
pub fn hard_limit(quota: usize) -> usize {
    2 * quota
}

impl Round {
    /// Does nothing if a round is open.
    pub fn open(&mut self) {
        match self {
            Self::Idle => *self = Self::Collecting { is_retry: false, start: None },
            Self::OverOnce => *self = Self::Collecting { is_retry: true, start: None },
            Self::Collecting { .. } => {}
        }
    }

    /// Notes that an isolate is about to collect. The first to do so sets the start. False if no round is open.
    pub fn join(&mut self, now: impl FnOnce() -> RoundStart) -> bool {
        let Self::Collecting { start, .. } = self else { return false };
        start.get_or_insert_with(now);
        true
    }

    /// `None` unless a round is open and some isolate has joined it.
    pub fn evaluate(
        &mut self,
        quota: usize,
        measure: impl FnOnce(RoundStart) -> Measurement,
    ) -> Option<RoundOutcome> {
        let Self::Collecting { is_retry, start: Some(start) } = *self else { return None };
        let Measurement { survived, have_all_collected, in_use } = measure(start);
        let is_over = (have_all_collected && survived > quota) || in_use > hard_limit(quota);
        let is_well_under = in_use <= quota / 8 * 7;
        if is_over && is_retry {
            Some(RoundOutcome::UsedUp)
        } else if is_over {
            *self = Self::OverOnce;
            Some(RoundOutcome::Undecided)
        } else if have_all_collected || is_well_under {
            *self = Self::Idle;
            Some(RoundOutcome::Fits { survived })
        } else {
            Some(RoundOutcome::Undecided)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::RoundOutcome::{Fits, Undecided, UsedUp};
    use super::*;

    const QUOTA: usize = 800;
    const START: RoundStart = RoundStart { time: 1, charged: 900 };

    /// Opens a round if none is open, and evaluates it after one collection.
    fn collect(round: &mut Round, survived: usize, in_use: usize, have_all_collected: bool) -> RoundOutcome {
        round.open();
        assert!(round.join(|| START));
        round.evaluate(QUOTA, |_| Measurement { survived, have_all_collected, in_use }).unwrap()
    }

    #[test]
    fn a_first_round_ends_as_its_measurement_says() {
        let open = Round::Collecting { is_retry: false, start: Some(START) };
        for (survived, in_use, have_all_collected, outcome, next) in [
            (800, 800, true, Fits { survived: 800 }, Round::Idle),
            (801, 801, true, Undecided, Round::OverOnce),
            // Garbage that was made during the round counts only against the hard limit.
            (100, 1600, true, Fits { survived: 100 }, Round::Idle),
            (100, 1601, true, Undecided, Round::OverOnce),
            // An isolate that has not collected is waited for, unless the total is well under or past the hard limit.
            (700, 700, false, Fits { survived: 700 }, Round::Idle),
            (701, 701, false, Undecided, open),
            (1600, 1600, false, Undecided, open),
            (1601, 1601, false, Undecided, Round::OverOnce),
        ] {
            let mut round = Round::Idle;
            assert_eq!(
                collect(&mut round, survived, in_use, have_all_collected),
                outcome,
                "{survived} {in_use}"
            );
            assert_eq!(round, next, "{survived} {in_use}");
        }
    }

    #[test]
    fn only_two_failed_rounds_in_a_row_use_up_the_budget() {
        let mut round = Round::Idle;
        assert_eq!(collect(&mut round, 900, 900, true), Undecided);
        assert_eq!(collect(&mut round, 100, 100, true), Fits { survived: 100 });
        assert_eq!(collect(&mut round, 900, 900, true), Undecided);
        assert_eq!(collect(&mut round, 900, 900, false), Undecided);
        assert_eq!(collect(&mut round, 900, 900, true), UsedUp);
    }

    #[test]
    fn a_round_starts_with_its_first_collection() {
        for mut round in [Round::Idle, Round::OverOnce] {
            assert!(!round.join(|| START));
            round.open();
            assert_eq!(round.evaluate(QUOTA, |_| unreachable!()), None);
            assert!(round.join(|| START));
            round.open();
            assert!(round.join(|| unreachable!()));
        }
    }
}
