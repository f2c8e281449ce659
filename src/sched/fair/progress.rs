//! How long turns take: a group's last ones, and a G's present one. The short queue is ordered by these.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::decisions::Outlook;
use crate::sched::g::G;
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::Nanos;

/// What a group's first turn is expected to take. It is about the start of an isolate.
const FIRST_TURN: Nanos = 2_000_000;

/// After this long without a turn, a group's history is trusted less.
const RECENT: Nanos = 100_000_000;

/// This many small turns after a long one are left out of the history.
const FOLLOW_UPS: u64 = 3;

/// The lengths of a group's last turns. If two of its Gs end turns at the same time, either may be recorded.
pub(in crate::sched) struct History {
    last: AtomicU64,
    /// The shorter of the last two, since the kernel or a collection can make any one turn long.
    expected: AtomicU64,
    ended_at: AtomicU64,
    /// How many small turns have been left out since a long one.
    follow_ups: AtomicU64,
}

impl Default for History {
    fn default() -> Self {
        Self {
            last: FIRST_TURN.into(),
            expected: FIRST_TURN.into(),
            ended_at: 0.into(),
            follow_ups: 0.into(),
        }
    }
}

/// Turns that have lately outrun a shrunk slice.
#[derive(Default)]
pub struct Outruns {
    /// Rises with each such turn, and falls with each turn that ends.
    count: AtomicU64,
    quick_ticks_until: AtomicU64,
}

impl Outruns {
    const BURST: u64 = 3;
    /// The count stops here, so that a burst is over once this many turns have ended normally.
    const MOST: u64 = 16;

    /// Whether most turns are now far longer than their groups' histories say.
    pub fn is_burst(&self) -> bool {
        self.count.load(Relaxed) >= Self::BURST
    }

    pub fn add(&self) {
        self.count.update(Relaxed, Relaxed, |count| (count + 1).min(Self::MOST));
    }

    pub fn tick_quickly_until(&self, end: Nanos) {
        self.quick_ticks_until.store(end, Relaxed);
    }

    /// Whether a slice of less than sysmon's tick has lately run out. The next will probably do so too.
    pub fn need_quick_ticks(&self, now: Nanos) -> bool {
        now < self.quick_ticks_until.load(Relaxed)
    }

    /// Lowers the count. At zero this only reads, so Ps do not contend for the cache line outside a burst.
    #[inline]
    fn subtract(&self) {
        _ = self.count.try_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }
}

/// A G's present turn. A G that is woken early may start its next turn before these are reset, which costs it
/// at most one wrong place in a queue.
#[derive(Default)]
pub(in crate::sched) struct TurnProgress {
    /// The G's total CPU time when its last turn ended.
    began: AtomicU64,
    /// The watched CPU time that the turn had used when it was last preempted.
    attained: AtomicU64,
    /// Until the G's total CPU time reaches this, it ranks as `kept_rank` in the fair queue.
    keeps_rank_until: AtomicU64,
    kept_rank: AtomicU64,
}

impl G {
    #[inline]
    pub(in crate::sched) fn expected_turn(&self) -> Nanos {
        self.group.history.expected.load(Relaxed)
    }

    /// What its group's last turns took, or what its present turn has used if that is more.
    pub(in crate::sched) fn likely_length(&self) -> Nanos {
        self.expected_turn().max(self.progress.attained.load(Relaxed))
    }

    pub(in crate::sched) fn outlook(&self, now: Nanos) -> Outlook {
        let ended_at = &self.group.history.ended_at;
        let attained = &self.progress.attained;
        Outlook {
            expected: self.expected_turn(),
            attained: attained.load(Relaxed),
            is_recent: now.saturating_sub(ended_at.load(Relaxed)) < RECENT,
        }
    }

    /// Whether the turns of this G's group are long and the scheduler is overloaded. A first slice would then only make its
    /// turn hold a thread, and delay those that wait.
    #[inline]
    pub(in crate::sched) fn will_wait_a_round(&self) -> bool {
        let Sched { knobs, ordered, idle, .. } = &*self.sched;
        self.expected_turn() >= knobs.slice && knobs.is_overload(ordered.len(), idle.nprocs())
    }

    /// If the turns of this G's group are long and the scheduler is overloaded, about how long the G's next turn
    /// would wait for other groups' turns. Otherwise zero.
    #[inline]
    pub fn expected_wait(&self) -> Duration {
        let work = if self.will_wait_a_round() { self.sched.ordered.work_ahead_of(self) } else { 0 };
        Duration::from_nanos(work / self.sched.idle.nprocs() as Nanos)
    }

    /// `watched` is the CPU time that the turn has been seen to use since it last got a P.
    pub(in crate::sched) fn note_preempted(&self, watched: Nanos) {
        self.progress.attained.fetch_add(watched, Relaxed);
    }

    #[inline]
    pub(in crate::sched) fn note_turn_ended(&self, now: Nanos) {
        if !self.has_neighbours() {
            return;
        }
        let progress = &self.progress;
        let history = &self.group.history;
        let used = self.account.used_nanos();
        progress.attained.store(0, Relaxed);
        progress.keeps_rank_until.store(0, Relaxed);
        self.sched.outruns.subtract();
        let length = used.saturating_sub(progress.began.load(Relaxed));
        progress.began.store(used, Relaxed);
        let last = history.last.load(Relaxed);
        // A long turn is often followed by small ones that are no requests, in which V8 installs optimised code.
        let is_follow_up = last >= self.sched.knobs.slice && length < last / 16;
        if is_follow_up && history.follow_ups.fetch_add(1, Relaxed) < FOLLOW_UPS {
            return;
        }
        history.follow_ups.store(0, Relaxed);
        history.expected.store(length.min(last), Relaxed);
        history.last.store(length, Relaxed);
        history.ended_at.store(now, Relaxed);
    }

    /// Lets the turn keep its group's present place in the fair queue for `length` of CPU time.
    pub(in crate::sched) fn keep_rank(&self, length: Nanos) {
        let standing = self.group_standing();
        // The rank is a slice lower than the group's time, so only a group that is a whole slice behind goes first.
        let rank = standing.vtime.saturating_sub(self.sched.knobs.slice / standing.weight);
        self.progress.kept_rank.store(rank, Relaxed);
        self.progress.keeps_rank_until.store(self.account.used_nanos() + length, Relaxed);
    }

    #[inline]
    pub(in crate::sched) fn kept_rank(&self) -> Option<Nanos> {
        let TurnProgress { keeps_rank_until, kept_rank, .. } = &self.progress;
        (self.account.used_nanos() < keeps_rank_until.load(Relaxed)).then(|| kept_rank.load(Relaxed))
    }
}
