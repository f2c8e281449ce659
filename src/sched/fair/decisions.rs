//! Decisions: who is within their share, when to preempt, and how hard to look for work.
//!
//! Everything here is a pure function of its arguments. The other files supply the mechanism.

use crate::sched::knobs::Knobs;
use crate::sched::sys::os::Nanos;

/// Where a group stands among groups, or a G within its group.
#[derive(Clone, Copy)]
pub(in crate::sched) struct Standing {
    /// CPU time used, divided by `weight`.
    pub vtime: Nanos,
    /// The virtual time of the last competitor that the fair queue served.
    pub floor: Nanos,
    pub weight: Nanos,
}

/// What is known of the length of a turn that has not ended.
#[derive(Clone, Copy)]
pub(in crate::sched) struct Outlook {
    /// How long its group's last turns took.
    pub expected: Nanos,
    /// The CPU time that the turn had used when it was last preempted.
    pub attained: Nanos,
    /// The group has lately ended a turn, so `expected` is likely to hold.
    pub is_recent: bool,
}

impl Outlook {
    /// CPU time that should be enough for the turn to end.
    fn ample_time(self) -> Nanos {
        (2 * self.expected).max(3 * self.attained)
    }
}

/// How many levels the short queue has. Each is for turns four times as long as the one before.
pub(in crate::sched) const LEVELS: usize = 6;

/// What sysmon can see of a turn in progress.
pub(in crate::sched) struct TurnView {
    /// The time since the turn last got a P.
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
    /// The G has been killed, and may not have noticed.
    pub killed: bool,
    /// `procresize` has removed this P.
    pub surplus: bool,
}

#[derive(Debug, PartialEq)]
pub(in crate::sched) enum Verdict {
    Leave,
    /// The slice is over and nobody wants the P.
    Renew,
    Interrupt,
    Retake,
}

impl Knobs {
    /// Whether a woken G may use the run queues. If not, it waits in the fair queue with the hogs.
    #[inline]
    pub(in crate::sched) fn within_share(&self, lead: Nanos, weight: Nanos) -> bool {
        lead.saturating_mul(weight) <= self.slice
    }

    /// Whether a woken G should interrupt a running one. The running one must be a whole slice ahead, so
    /// that Gs which wake together do not preempt one another, each then holding a thread.
    #[inline]
    pub(in crate::sched) fn contests(&self, woken: Standing, running: Standing) -> bool {
        self.wakeup_preemption
            && running.vtime.saturating_sub(woken.vtime).saturating_mul(woken.weight) > self.slice
    }

    /// The least CPU time that a turn gets while others wait.
    pub(in crate::sched) fn least_slice(&self, turn: Outlook) -> Nanos {
        turn.ample_time().max(self.min_run).min(self.slice)
    }

    /// The slice of a turn while `waiting` other Gs are queued. All their slices together add up to about one whole
    /// slice on each P.
    ///
    /// Outside a burst the least slice is four times as long, since an app's turns vary, and each preemption costs a thread and warm caches.
    pub(in crate::sched) fn shrunk_slice(
        &self,
        turn: Outlook,
        waiting: usize,
        nprocs: usize,
        is_burst: bool,
    ) -> Nanos {
        let least = self.least_slice(turn).saturating_mul(if is_burst { 1 } else { 4 });
        (self.slice.saturating_mul(nprocs as Nanos) / waiting.max(1) as Nanos).max(least).min(self.slice)
    }

    /// A turn's level in the short queue, unless it has proved long.
    pub(in crate::sched) fn level(&self, turn: Outlook) -> Option<usize> {
        let steps = (turn.ample_time().saturating_sub(1) / self.min_run.max(1)).checked_ilog(4);
        let is_known = turn.is_recent && turn.attained <= 2 * turn.expected;
        let level = steps.map_or(0, |steps| steps as usize + 1) + usize::from(!is_known);
        (turn.attained < self.slice).then_some(level.min(LEVELS - 1))
    }

    /// Whether the turn is likely to outlast an ordinary slice.
    pub(in crate::sched) fn is_long(&self, turn: Outlook) -> bool {
        turn.attained.max(turn.expected) >= self.slice / 2
    }

    pub(in crate::sched) fn is_overload(&self, groups: usize, nprocs: usize) -> bool {
        groups > self.overload.saturating_mul(nprocs)
    }

    pub(in crate::sched) fn judge(&self, turn: &TurnView) -> Verdict {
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
    pub(in crate::sched) fn may_spin(&self, spinning: usize, busy: usize) -> bool {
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
