//! Decisions: who is within their share, when to preempt, and how hard to look for work.
//!
//! Everything here is a pure function of its arguments. The other files supply the mechanism.

use super::knobs::Knobs;
use super::os::Nanos;

/// Where a group stands among groups, or a G within its group.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    /// CPU time used, divided by `weight`.
    pub vtime: Nanos,
    /// The virtual time of the last competitor that the fair queue served.
    pub floor: Nanos,
    pub weight: Nanos,
}

/// What is known of the length of a turn that has not ended.
#[derive(Clone, Copy)]
pub(super) struct Outlook {
    /// From its group's last turns.
    pub expected: Nanos,
    /// What it had used when it was last preempted.
    pub attained: Nanos,
    /// Its group has lately ended a turn.
    pub is_recent: bool,
}

impl Outlook {
    /// Enough to end the turn, if the outlook is right.
    fn ample_time(self) -> Nanos {
        (2 * self.expected).max(3 * self.attained)
    }
}

/// Of the short queue. Each is for turns four times as long as the one before.
pub(super) const LEVELS: usize = 6;

/// What sysmon can see of a turn in progress.
pub(super) struct TurnView {
    /// Since the turn last got a P.
    pub age: Nanos,
    /// The G is in a call that it said may block.
    pub blocked: bool,
    /// The thread sleeps. That is usually a short wait for a lock, which more threads would make longer.
    pub asleep: bool,
    /// The CPU time that the turn has used since it was asked to give way, if it was.
    pub asked: Option<Nanos>,
    /// A G that deserves the CPU more has woken.
    pub contested: bool,
    /// Work is waiting that no idle P can take.
    pub work_waits: bool,
    /// The G should have ended, and may have missed the news.
    pub killed: bool,
    /// `procresize` has removed this P.
    pub surplus: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Leave,
    /// The slice is over and nobody wants the P.
    Renew,
    Interrupt,
    Retake,
}

impl Knobs {
    /// Whether a woken G may use the run queues. If not, it waits in the fair queue with the hogs.
    #[inline]
    pub(super) fn within_share(&self, lead: Nanos, weight: Nanos) -> bool {
        lead.saturating_mul(weight) <= self.slice
    }

    /// Whether a woken G should interrupt a running one. It takes a lead of a whole slice, so that
    /// a crowd of newcomers do not park one another, each holding a thread.
    #[inline]
    pub(super) fn contests(&self, woken: Standing, running: Standing) -> bool {
        self.wakeup_preemption
            && running.vtime.saturating_sub(woken.vtime).saturating_mul(woken.weight) > self.slice
    }

    /// The least CPU time that a turn gets while others wait.
    pub(super) fn least_slice(&self, turn: Outlook) -> Nanos {
        turn.ample_time().max(self.min_run).min(self.slice)
    }

    /// The slice of a turn behind which `waiting` light ones wait. Together they take about one whole slice.
    ///
    /// Outside a burst it is lenient, since an app's turns vary, and each preemption costs a thread and warm caches.
    pub(super) fn shrunk_slice(&self, turn: Outlook, waiting: usize, nprocs: usize, is_burst: bool) -> Nanos {
        let least = self.least_slice(turn).saturating_mul(if is_burst { 1 } else { 4 });
        (self.slice.saturating_mul(nprocs as Nanos) / waiting.max(1) as Nanos).max(least).min(self.slice)
    }

    /// A turn's level in the short queue, unless it has proved long.
    pub(super) fn level(&self, turn: Outlook) -> Option<usize> {
        let steps = (turn.ample_time().saturating_sub(1) / self.min_run.max(1)).checked_ilog(4);
        let is_known = turn.is_recent && turn.attained <= 2 * turn.expected;
        let level = steps.map_or(0, |steps| steps as usize + 1) + usize::from(!is_known);
        (turn.attained < self.slice).then_some(level.min(LEVELS - 1))
    }

    /// Whether the turn is likely to outlast an ordinary slice.
    pub(super) fn is_long(&self, turn: Outlook) -> bool {
        turn.attained.max(turn.expected) >= self.slice / 2
    }

    pub(super) fn is_overload(&self, groups: usize, nprocs: usize) -> bool {
        groups > self.overload.saturating_mul(nprocs)
    }

    pub(super) fn judge(&self, turn: &TurnView) -> Verdict {
        let expired = turn.age >= self.slice;
        let contested = turn.contested && turn.age >= self.min_run;
        match turn.asked {
            _ if turn.blocked && (turn.work_waits || turn.surplus || expired) => Verdict::Retake,
            _ if turn.asleep && (contested || turn.surplus || expired) => Verdict::Retake,
            Some(waited) if waited >= self.answer_grace => Verdict::Retake,
            Some(_) => Verdict::Leave,
            None if turn.surplus
                || (self.preemption && turn.work_waits && (expired || contested))
                || (turn.killed && expired) =>
            {
                Verdict::Interrupt
            }
            None if expired && (self.preemption || !turn.work_waits) => Verdict::Renew,
            None => Verdict::Leave,
        }
    }

    /// In Go, at most half as many Ms spin as there are busy Ps.
    pub(super) fn may_spin(&self, spinning: usize, busy: usize) -> bool {
        100 * spinning < self.spinners as usize * busy
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    const MICROS: Nanos = 1_000;
    const MILLIS: Nanos = 1_000_000;

    #[test]
    fn a_turn_that_outlasts_its_slices_gets_longer_ones_at_later_levels() {
        let knobs = Knobs::FAIR;
        let known = Outlook { expected: 50 * MICROS, attained: 0, is_recent: true };
        let idle = Outlook { is_recent: false, ..known };
        for (turn, level, slice) in [
            (known, Some(0), 200),
            (idle, Some(1), 200),
            (Outlook { attained: 250 * MICROS, ..known }, Some(2), 750),
            (Outlook { attained: MILLIS, ..idle }, Some(3), 3000),
            (Outlook { attained: 4 * MILLIS, ..idle }, Some(4), 10_000),
            (Outlook { attained: 14 * MILLIS, ..idle }, None, 10_000),
            (Outlook { expected: 3 * MILLIS, ..known }, Some(3), 6000),
            (Outlook { expected: 900 * MILLIS, ..idle }, Some(5), 10_000),
        ] {
            assert_eq!((knobs.level(turn), knobs.shrunk_slice(turn, 1000, 2, true)), (level, slice * MICROS));
        }
        assert_eq!(
            [1, 2, 20].map(|waiting| knobs.shrunk_slice(idle, waiting, 2, true) / MILLIS),
            [10, 10, 1]
        );
        assert_eq!(knobs.shrunk_slice(idle, 1000, 2, false), 800 * MICROS);
    }

    #[test]
    fn verdicts() {
        const YOUNG: TurnView = TurnView {
            age: MILLIS,
            blocked: false,
            asleep: false,
            asked: None,
            contested: false,
            work_waits: true,
            killed: false,
            surplus: false,
        };
        const OLD: TurnView = TurnView { age: 10 * MILLIS, ..YOUNG };
        for (turn, verdict) in [
            (YOUNG, Verdict::Leave),
            (OLD, Verdict::Interrupt),
            (TurnView { work_waits: false, ..OLD }, Verdict::Renew),
            (TurnView { contested: true, ..YOUNG }, Verdict::Interrupt),
            (TurnView { contested: true, age: MICROS, ..YOUNG }, Verdict::Leave),
            (TurnView { surplus: true, work_waits: false, ..YOUNG }, Verdict::Interrupt),
            (TurnView { asked: Some(MILLIS), ..OLD }, Verdict::Leave),
            (TurnView { asked: Some(2 * MILLIS), ..OLD }, Verdict::Retake),
            (TurnView { asleep: true, ..YOUNG }, Verdict::Leave),
            (TurnView { asleep: true, ..OLD }, Verdict::Retake),
            (TurnView { blocked: true, ..YOUNG }, Verdict::Retake),
            (TurnView { blocked: true, work_waits: false, ..YOUNG }, Verdict::Leave),
        ] {
            assert_eq!(Knobs::FAIR.judge(&turn), verdict);
        }
        assert_eq!(Knobs::COOPERATIVE.judge(&OLD), Verdict::Leave);
    }
}
