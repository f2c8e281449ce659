//! Lending a P for the length of a turn.
//!
//! An M does not keep its [`Processor`] while it polls a G, because the G may never give the thread
//! back. It puts the processor in the P's `turn` slot, where a wake from inside the turn borrows it
//! and sysmon may take it. The slot names the lender, so an M cannot take back a processor that was
//! taken from it and has since been lent by another.
//!
//! The slot's lock is held only for the scheduler's own work, at most sysmon's look at the thread's clock and
//! state. Only the lender waits for it, so nobody waits for a thread that is stuck.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::sched::g::{G, GState};
use crate::sched::m::{M, Machine};
use crate::sched::observe::observer::{Event, Stop};
use crate::sched::p::Processor;
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::{NEVER, Nanos};
use crate::sched::sys::sync::atomic::Ordering::SeqCst;

pub struct Turn {
    pub processor: Processor,
    pub m: Arc<M>,
    pub g: Arc<G>,
    /// When the present time slice began.
    pub since: Nanos,
    charged_until: Nanos,
    /// The M's CPU clock at `charged_until`. A turn is *watched* once this is set.
    pub cpu_charged: Option<Nanos>,
    /// The CPU time that the turn has used while it was watched, without time spent waiting for a core.
    pub watched: Nanos,
    /// What the M's CPU clock read when the turn was asked to give way.
    pub asked_at: Option<Nanos>,
    /// A G that deserves the CPU more has woken.
    pub contested: bool,
    /// The M's CPU clock and the G's state when sysmon last saw this turn.
    pub last_seen: Option<(Nanos, GState)>,
    /// The turn is known to be a long one: it has outlasted a tick of sysmon's, or was resumed.
    pub long: bool,
}

impl Turn {
    /// Charges the G up to `now`. Time that its thread spent waiting for a core is not charged. Time that it slept
    /// is, since nobody else could use the P. Telling them apart reads the CPU clock, so only a watched turn does.
    #[inline]
    pub fn charge(&mut self, now: Nanos, is_runnable: impl FnOnce(&M) -> bool) {
        let time = self.uncharged(now);
        self.charged_until += time;
        let Some(before) = &mut self.cpu_charged else { return self.g.charge(time, time) };
        let cpu = self.m.cpu_time();
        let used = cpu.saturating_sub(std::mem::replace(before, cpu)).min(time);
        self.watched += used;
        self.g.charge(if time - used > time / 4 && !is_runnable(&self.m) { time } else { used }, used);
    }

    #[inline]
    pub fn uncharged(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.charged_until)
    }

    /// Asks the turn to give way. Returns the G to interrupt once the slot is unlocked.
    #[must_use]
    pub fn ask(&mut self) -> Arc<G> {
        self.asked_at.get_or_insert_with(|| self.m.cpu_time());
        self.m.preempt.store(true, SeqCst);
        self.g.clone()
    }
}

impl Sched {
    /// Marks an M's turn as a *stray*: one that goes on without a P until its next checkpoint.
    pub fn stray(&self, m: &M) {
        self.idle.tie_up(m);
        m.strayed_at.store(m.cpu_time(), Relaxed);
        m.preempt.store(true, SeqCst);
    }
}

impl Machine {
    /// Lends the P for a turn of `curg`.
    #[inline]
    pub fn lend(&self, processor: Processor, now: Nanos) {
        let g = self.curg.borrow().clone().expect("a turn has a G");
        self.follow(&processor.p);
        self.sched.observe(|| now, || Event::Run { g: &g, p: processor.p.id });
        let mut lent = self.lent.borrow_mut();
        let p = match &*lent {
            Some(p) if Arc::ptr_eq(p, &processor.p) => p,
            _ => lent.insert(processor.p.clone()),
        };
        let is_resumed = self.m.tied_up.load(Relaxed);
        // While hogs are queued, a tenant's turn is watched from its start. Otherwise a wait for a core could be
        // charged to it, and put it behind every hog.
        let is_watched = is_resumed || (self.sched.ordered.parked() > 0 && g.has_neighbours());
        // No request to give way can be lost here: others set this flag only while this M's turn is in the slot.
        self.m.preempt.store(false, Relaxed);
        *p.turn.lock() = Some(Turn {
            processor,
            m: self.m.clone(),
            g,
            since: now,
            charged_until: now,
            cpu_charged: is_watched.then(|| self.m.cpu_time()),
            watched: 0,
            asked_at: None,
            contested: false,
            last_seen: None,
            long: is_resumed,
        });
    }

    /// Borrows this M's turn, unless its P was taken.
    #[inline]
    pub fn with_turn<T>(&self, borrow: impl FnOnce(&mut Turn) -> T) -> Option<T> {
        let lent = self.lent.borrow();
        let mut slot = lent.as_ref()?.turn.lock();
        slot.as_mut().filter(|turn| Arc::ptr_eq(&turn.m, &self.m)).map(borrow)
    }

    /// Takes the P back, unless it was taken, and charges the G for the time since it was last charged.
    #[inline]
    pub fn reclaim(&self, g: &G, now: Nanos, why: Stop) -> Option<Processor> {
        let turn = self.lent.borrow().as_ref()?.turn.lock().take_if(|turn| Arc::ptr_eq(&turn.m, &self.m));
        let Some(mut turn) = turn else {
            let strayed_at = self.m.strayed_at.swap(NEVER, Relaxed);
            if strayed_at != NEVER {
                let used = self.m.cpu_time().saturating_sub(strayed_at);
                g.charge(used, used);
            }
            return None;
        };
        turn.charge(now, |_| true);
        if why == Stop::Preempted {
            g.note_preempted(turn.watched);
        }
        self.sched.observe(|| now, || Event::Stop { g, p: turn.processor.p.id, why });
        Some(turn.processor)
    }
}
