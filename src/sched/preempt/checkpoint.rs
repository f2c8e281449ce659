//! Stopping a G in the middle of a turn.
//!
//! The G's stack belongs to its thread, so it parks *locked to its M*, as Go's locked goroutines do.
//! It arms its [`ResumeTicket`], joins the fair queue, hands its P on and sleeps. Whoever takes it from
//! the queue claims the ticket and hands over their own P. A kill claims the ticket too, and wakes
//! the M with no P, to go on as a stray. The ticket can be claimed once, so the M is woken once; a killed
//! G never parks again, so the entry that it leaves in the queue can never resume a later park.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::signals::Unstoppable;
use crate::sched::fair::ordered::OrderedEntry;
use crate::sched::g::{G, GState};
use crate::sched::m::{M, Machine};
use crate::sched::observe::observer::Stop;
use crate::sched::p::Processor;
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::nanotime;
use crate::sched::sys::sync::Lock;
use crate::sched::sys::sync::atomic::Ordering::SeqCst;

/// A point at which the calling G may be preempted, or may wait for a P if its own was taken.
///
/// A checkpoint costs one load unless the scheduler has asked for something. The caller must hold nothing
/// that another G needs. Outside a G it does nothing.
pub fn checkpoint() {
    if let Some(machine) = Machine::current() {
        machine.checkpoint();
    }
}

impl Machine {
    #[inline]
    pub fn checkpoint(&self) {
        if self.m.preempt.load(SeqCst) {
            self.gopreempt();
        }
    }

    #[cold]
    fn gopreempt(&self) {
        let Some(g) = self.curg.borrow().clone() else { return };
        let sched = &self.sched;
        let _unstoppable = Unstoppable::new();
        let processor = match self.reclaim(&g, nanotime(), Stop::Preempted) {
            Some(own) => {
                sched.counters.preemptions.add(1);
                g.group.preemptions.add(1);
                self.park_locked(&g, Some(own))
            }
            None => sched.pidleget().or_else(|| self.park_locked(&g, None)),
        };
        g.set_state(GState::Running);
        match processor {
            Some(processor) => self.lend(processor, nanotime()),
            None => sched.report_stray(&self.m, g),
        }
    }

    /// Gives up the P that this M has, if any, and sleeps until it is handed one. A killed G goes on at once, with or without one.
    fn park_locked(&self, g: &Arc<G>, own: Option<Processor>) -> Option<Processor> {
        let sched = &self.sched;
        if !g.ticket.arm(&self.m) {
            return own;
        }
        sched.idle.tie_up(&self.m);
        g.set_state(GState::Preempted);
        sched.ordered.push(OrderedEntry::Parked(g.clone()), nanotime());
        match own {
            Some(processor) => sched.handoffp(processor),
            None => {
                sched.wakep();
                sched.preempt_for(g);
            }
        }
        self.m.note.sleep()
    }
}

impl Sched {
    /// Finds a use for a P whose M is staying with its G.
    pub fn handoffp(self: &Arc<Self>, mut processor: Processor) {
        // If another preempted G is next, hand the P straight to its M, without waking a third thread to choose.
        if !self.is_surplus(&processor.p)
            && !processor.p.has_work()
            && self.global.is_empty()
            && let Some(g) = self.ordered.pop_if_parked(processor.p.id, nanotime(), &self.knobs)
        {
            match g.resume(processor) {
                Ok(()) => return,
                Err(unused) => processor = unused,
            }
        }
        self.pidleput(processor);
        self.wakep_if_needed();
    }

    /// Wake-up preemption: if every P is busy, has a hog interrupted on behalf of a G in a shared queue.
    ///
    /// Sysmon sends the interrupt, since a waker may hold a lock that interrupting needs. V8 does, when
    /// `Atomics.notify` wakes an isolate.
    pub fn preempt_for(&self, woken: &G) {
        if !self.preempts_on_waking() || self.idle.npidle() > 0 || self.idle.spinning() > 0 {
            return;
        }
        let mut contested = self.contenders(woken).map(|id| self.allp.get(id)).filter_map(|p| {
            let running = p.turn.try_lock()?.as_ref().filter(|turn| !turn.contested)?.g.clone();
            let mut slot = self.contests(woken, &running).then(|| p.turn.try_lock())??;
            let turn = slot.as_mut().filter(|turn| Arc::ptr_eq(&turn.g, &running))?;
            turn.contested = true;
            Some(turn.long)
        });
        // Only a turn that is known to be long is worth waking sysmon for. Any other may end before its next tick.
        if contested.any(|is_long| is_long) {
            self.rouse_sysmon();
        }
    }

    pub fn preempts_on_waking(&self) -> bool {
        self.knobs.preemption && (self.knobs.wakeup_preemption || self.ordered.has_policy)
    }

    pub fn rouse_sysmon(&self) {
        self.sysmon.wakeup(());
        if self.netpoll.is_watched() {
            self.netpoll.interrupt();
        }
    }
}

/// The right to wake a preempted G's M. It can be claimed once, by a resume or by a kill.
#[derive(Default)]
pub struct ResumeTicket {
    /// The M to wake, while the G is parked and unclaimed.
    parked: Lock<Option<Arc<M>>>,
    /// Written under the lock of `parked`.
    killed: AtomicBool,
}

impl ResumeTicket {
    /// Notes which M is about to sleep. Returns false if the G has been killed, and so must not park.
    #[must_use]
    fn arm(&self, m: &Arc<M>) -> bool {
        let mut parked = self.parked.lock();
        *parked = (!self.killed.load(Relaxed)).then(|| m.clone());
        parked.is_some()
    }
}

impl G {
    /// Makes sure that the G gets to run, so that it can notice that it must end: it is unparked if
    /// it was preempted, and never parks again. Stopping its code is up to the caller.
    pub fn kill(&self) {
        let _unstoppable = Unstoppable::new();
        let mut parked = self.ticket.parked.lock();
        self.ticket.killed.store(true, Relaxed);
        let m = parked.take();
        drop(parked);
        match m {
            Some(m) => m.note.wakeup(None),
            None => self.sched.release_deferred(),
        }
    }

    /// Whether [`kill`](Self::kill) has been called.
    pub fn is_killed(&self) -> bool {
        self.ticket.killed.load(Relaxed)
    }

    /// Hands a P to the M on which this G is parked. Gives the P back if a kill came first.
    pub(in crate::sched) fn resume(&self, processor: Processor) -> Result<(), Processor> {
        let Some(m) = self.ticket.parked.lock().take() else { return Err(processor) };
        m.note.wakeup(Some(processor));
        Ok(())
    }
}
