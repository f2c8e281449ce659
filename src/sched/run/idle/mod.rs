//! Idle Ps and idle Ms, and the protocol that never loses a wake-up.
//!
//! Waker: push the G, fence, then start a spinning M unless one is spinning or no P is idle.
//! Sleeper: give up the P, stop spinning, fence, then look at every queue once more.
//! The fences order the two, so either the waker sees that it must start an M or the sleeper sees
//! the G. A spinning M that finds work also stops spinning, fences and looks again, and starts
//! another M if more is waiting, since wakers relied on it.
//!
//! Rejected: waking an M on every push, which costs a system call each, and handing a G straight to
//! a sleeping M, which moves it away from a warm cache.

pub mod locked;
// Only the embedding API, which needs V8, asks whether a scheduler is quiet.
#[cfg(feature = "js")]
mod quiet;
mod sleep;
mod threads;

use std::sync::Arc;

use crate::sched::g::Runnable;
use crate::sched::knobs::Steal;
use crate::sched::m::{M, Machine};
use crate::sched::p::Processor;
use crate::sched::scheduler::Sched;
use crate::sched::sys::sync::Lock;
use crate::sched::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use crate::sched::sys::sync::atomic::{AtomicBool, AtomicUsize, fence};

pub struct Idle {
    pub(in crate::sched) lists: Lock<Lists>,
    /// The number of Ps. Written under the lock.
    nprocs: AtomicUsize,
    /// The length of `Lists::ps`. Written under the lock.
    npidle: AtomicUsize,
    /// Ms that hold a P and are looking for work: Go's `nmspinning`.
    spinning: AtomicUsize,
    /// The scheduler is shutting down. Written under the lock.
    stopping: AtomicBool,
    maxmcount: usize,
    /// How many Ms are in a turn that has lost its P at some point, by preemption, a blocking call or abandonment,
    /// or are locked to a G.
    tied_up: std::sync::atomic::AtomicUsize,
    /// The system refuses more threads: see `threads.rs`.
    out_of_threads: std::sync::atomic::AtomicBool,
    /// A G that has never run was put in `Lists::deferred` to save threads for Gs that have started. It is released
    /// when the ordered queue is empty.
    has_deferred_new_gs: std::sync::atomic::AtomicBool,
}

#[derive(Default)]
pub struct Lists {
    pub ps: Vec<Processor>,
    /// Ps that `procresize` removed. They come back if it adds some.
    pub retired: Vec<Processor>,
    /// Sleeping Ms. The last to sleep is woken first, so that the others stay idle long enough to exit.
    pub ms: Vec<Arc<M>>,
    /// m0, if a G ended while it was locked to m0. It sleeps until the scheduler stops.
    unusable_m0: Option<Arc<M>>,
    pub mcount: usize,
    /// How many of the `mcount` Ms have finished since the scheduler stopped.
    pub stopped: usize,
    /// The id of the newest M.
    last_m: u64,
    /// Gs that wait for an M to be free: see `threads.rs`.
    pub deferred: Vec<Runnable>,
    /// Sysmon sleeps because every P is idle. Whoever takes a P must wake it.
    pub sysmon_asleep: bool,
}

impl Sched {
    /// Call after queueing a G: makes sure that an idle P, if there is one, comes to look.
    #[inline]
    pub fn wakep(self: &Arc<Self>) {
        // Pairs with the fence in `Machine::stop_spinning_and_look`.
        fence(SeqCst);
        if self.idle.npidle() > 0 && self.idle.spinning() == 0 {
            self.start_spinning_m();
        }
    }

    fn start_spinning_m(self: &Arc<Self>) {
        let mut lists = self.idle.lists.lock();
        // Only count a spinner that is sure to get a P, because other wakers will rely on it.
        if lists.ps.is_empty() || self.idle.spinning.compare_exchange(0, 1, SeqCst, Relaxed).is_err() {
            return;
        }
        let processor = self.idle.take_p(&mut lists).expect("checked above");
        let sysmon_asleep = std::mem::take(&mut lists.sysmon_asleep);
        self.startm(lists, processor);
        if sysmon_asleep {
            self.sysmon.wakeup(());
        }
    }

    pub fn pidleget(&self) -> Option<Processor> {
        let mut lists = self.idle.lists.lock();
        let processor = self.idle.take_p(&mut lists)?;
        if std::mem::take(&mut lists.sysmon_asleep) {
            drop(lists);
            self.sysmon.wakeup(());
        }
        Some(processor)
    }

    /// Makes a P idle. The caller must look at the queues afterwards, or call `wakep`. The P's own queue need not be
    /// empty: thieves visit idle Ps too.
    pub fn pidleput(&self, processor: Processor) {
        let mut lists = self.idle.lists.lock();
        if self.is_surplus(&processor.p) {
            let p = processor.p.clone();
            lists.retired.push(processor);
            drop(lists);
            self.evacuate(&p);
        } else {
            lists.ps.push(processor);
            self.idle.npidle.store(lists.ps.len(), Relaxed);
        }
    }

    /// Starts a spinning M if any G is queued.
    pub fn wakep_if_needed(self: &Arc<Self>) {
        fence(SeqCst);
        if self.has_work() {
            self.wakep();
        }
    }
}

impl Machine {
    /// Counts this M as spinning. Returns false if enough Ms are spinning already.
    pub fn start_spinning(&self) -> bool {
        let idle = &self.sched.idle;
        if !self.spinning.get() && self.sched.knobs.may_spin(idle.spinning(), idle.busy()) {
            self.become_spinning();
        }
        self.spinning.get()
    }

    fn become_spinning(&self) {
        self.spinning.set(true);
        self.sched.idle.spinning.fetch_add(1, SeqCst);
    }

    /// Called by an M that has found work. Wakers relied on this M, so it wakes another if more work is queued.
    #[inline]
    pub fn stop_spinning(&self) {
        if self.spinning.get() && self.stop_spinning_and_look() {
            self.sched.wakep();
        }
    }

    /// Stops spinning, and returns whether any G is queued that this M could take.
    #[must_use]
    fn stop_spinning_and_look(&self) -> bool {
        if self.spinning.replace(false) {
            self.sched.idle.spinning.fetch_sub(1, SeqCst);
        }
        // Pairs with the fence in `wakep`.
        fence(SeqCst);
        if self.sched.knobs.steal == Steal::None {
            return self.sched.has_shared_work()
                || self.sched.allp.iter().any(|p| p.has_work() && self.is_unattended(p));
        }
        self.sched.has_work()
    }
}

impl Idle {
    pub fn new(maxmcount: usize) -> Self {
        Self {
            lists: Lock::new(crate::sched::sys::sync::Rank::Leaf, Lists { mcount: 1, ..Lists::default() }),
            nprocs: AtomicUsize::new(0),
            npidle: AtomicUsize::new(0),
            spinning: AtomicUsize::new(0),
            stopping: AtomicBool::new(false),
            maxmcount,
            tied_up: 0.into(),
            out_of_threads: false.into(),
            has_deferred_new_gs: false.into(),
        }
    }

    #[inline]
    pub fn nprocs(&self) -> usize {
        self.nprocs.load(Acquire)
    }

    #[inline]
    pub fn npidle(&self) -> usize {
        self.npidle.load(Relaxed)
    }

    #[inline]
    pub fn spinning(&self) -> usize {
        self.spinning.load(Relaxed)
    }

    pub fn busy(&self) -> usize {
        self.nprocs().saturating_sub(self.npidle())
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Acquire)
    }

    /// Publishes a new number of Ps, and the idle list that goes with it.
    pub fn set_nprocs(&self, lists: &Lists, nprocs: usize) {
        self.nprocs.store(nprocs, Release);
        self.npidle.store(lists.ps.len(), Relaxed);
    }

    /// Wakes every sleeping M so that it exits.
    pub fn stop(&self) {
        let mut lists = self.lists.lock();
        self.stopping.store(true, Release);
        let mut ms = std::mem::take(&mut lists.ms);
        ms.extend(lists.unusable_m0.take());
        // Dropping a G runs its destructors, which must not happen under the lock.
        let _dropped_unlocked = std::mem::take(&mut lists.deferred);
        drop(lists);
        // An M that is woken without a P exits.
        ms.iter().for_each(|m| m.note.wakeup(None));
    }

    fn take_p(&self, lists: &mut Lists) -> Option<Processor> {
        let processor = lists.ps.pop()?;
        self.npidle.store(lists.ps.len(), Relaxed);
        Some(processor)
    }
}
