//! How long turns take: a group's last ones, and a G's present one. Queueing among many groups goes by these.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::decisions::Outlook;
use super::g::G;
use super::os::Nanos;
use super::scheduler::Sched;

/// What a group's first turn is expected to take. It is about the start of an isolate.
const FIRST_TURN: Nanos = 2_000_000;

/// After this long without a turn, a group's history says less about its next.
const RECENT: Nanos = 100_000_000;

/// This many small turns after a long one are left out of the history.
const FOLLOW_UPS: u64 = 3;

/// A group's last turns. Its Gs may end turns at once, and then either's is as good a sample.
pub(super) struct History {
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
    /// By how many they outnumber the turns that have ended.
    count: AtomicU64,
    quick_ticks_until: AtomicU64,
}

impl Outruns {
    const BURST: u64 = 3;
    /// A burst is over this many turns after its last outrun, at most.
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

    /// At zero this only reads, so that Ps do not contend for it.
    #[inline]
    fn subtract(&self) {
        _ = self.count.try_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    }
}

/// A G's present turn. A G that is woken early may start its next turn before these are reset, which costs it
/// at most one wrong place in a queue.
#[derive(Default)]
pub(super) struct Progress {
    /// What the G had used when its last turn ended.
    began: AtomicU64,
    /// The watched CPU time that the turn had used when it was last preempted.
    attained: AtomicU64,
    /// Until the G has used this much, it ranks as `kept_rank` in the fair queue.
    keeps_rank_until: AtomicU64,
    kept_rank: AtomicU64,
}

impl G {
    #[inline]
    pub(super) fn expected_turn(&self) -> Nanos {
        self.group.history.expected.load(Relaxed)
    }

    /// What its group's last turns took, or what its present turn has used if that is more.
    pub(super) fn likely_length(&self) -> Nanos {
        self.expected_turn().max(self.progress.attained.load(Relaxed))
    }

    pub(super) fn outlook(&self, now: Nanos) -> Outlook {
        let (ended_at, attained) = (&self.group.history.ended_at, &self.progress.attained);
        Outlook {
            expected: self.expected_turn(),
            attained: attained.load(Relaxed),
            is_recent: now.saturating_sub(ended_at.load(Relaxed)) < RECENT,
        }
    }

    /// Whether its group's turns are long and the scheduler is overloaded. A first slice would then only make its
    /// turn hold a thread, and delay those that wait.
    #[inline]
    pub(super) fn will_wait_a_round(&self) -> bool {
        let Sched { knobs, ordered, idle, .. } = &*self.sched;
        self.expected_turn() >= knobs.slice && knobs.is_overload(ordered.len(), idle.nprocs())
    }

    /// If its group's turns are long and the scheduler is overloaded, about how long its next would wait for the
    /// others. Otherwise zero.
    #[inline]
    pub fn expected_wait(&self) -> Duration {
        let work = if self.will_wait_a_round() { self.sched.ordered.work_ahead_of(self) } else { 0 };
        Duration::from_nanos(work / self.sched.idle.nprocs() as Nanos)
    }

    /// `watched` is the CPU time that it has been seen to use since it last got a P.
    pub(super) fn note_preempted(&self, watched: Nanos) {
        self.progress.attained.fetch_add(watched, Relaxed);
    }

    #[inline]
    pub(super) fn note_turn_ended(&self, now: Nanos) {
        if !self.has_neighbours() {
            return;
        }
        let (progress, history, used) = (&self.progress, &self.group.history, self.account.used_nanos());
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
    pub(super) fn keep_rank(&self, length: Nanos) {
        let standing = self.group_standing();
        // A little ahead, so that only a group that is a whole slice behind displaces it.
        let rank = standing.vtime.saturating_sub(self.sched.knobs.slice / standing.weight);
        self.progress.kept_rank.store(rank, Relaxed);
        self.progress.keeps_rank_until.store(self.account.used_nanos() + length, Relaxed);
    }

    #[inline]
    pub(super) fn kept_rank(&self) -> Option<Nanos> {
        let Progress { keeps_rank_until, kept_rank, .. } = &self.progress;
        (self.account.used_nanos() < keeps_rank_until.load(Relaxed)).then(|| kept_rank.load(Relaxed))
    }
}
