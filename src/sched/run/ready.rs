//! Queueing a G that has become runnable.

use std::sync::Arc;

use super::queues::Reason;
use crate::sched::g::{GState, Runnable};
use crate::sched::m::Machine;
use crate::sched::observe::observer::Event;
use crate::sched::preempt::signals::Unstoppable;
use crate::sched::sys::os::nanotime;

/// Queues a G that has become runnable. Every waker ends up here.
pub fn ready(runnable: Runnable, reason: Reason) {
    let g = runnable.metadata();
    let _unstoppable = Unstoppable::new();
    g.set_state(GState::Runnable);
    let machine = Machine::current().filter(|machine| Arc::ptr_eq(&machine.sched, &g.sched));
    g.sched.observe(nanotime, || Event::Ready { g, by: machine.as_ref().and_then(|machine| machine.p()) });
    match machine.filter(|_| g.sched.is_local(g, reason)) {
        Some(machine) => machine.runqput(runnable, reason),
        None => globrunqput(runnable),
    }
}

/// Queues a G where any P can take it, wakes a P, and has a hog interrupted if the G deserves that.
#[inline(never)]
pub fn globrunqput(runnable: Runnable) {
    let g = Arc::clone(runnable.metadata());
    let may_preempt = g.sched.put_shared(runnable, nanotime);
    g.sched.wakep();
    if may_preempt {
        g.sched.preempt_for(&g);
    }
}

/// Runs `body`, and puts the Gs that it wakes at the back of this P's queue instead of in the run-next slot. A G
/// that several others wake in a row then handles all their work in one turn.
#[inline]
pub fn without_hurry<T>(body: impl FnOnce() -> T) -> T {
    let Some(machine) = Machine::current() else { return body() };
    let outer = machine.unhurried.replace(true);
    let result = body();
    machine.unhurried.set(outer);
    result
}

impl Machine {
    /// Queues a G on the waker's P, so that two Gs that pass messages never enter the kernel.
    #[inline]
    fn runqput(&self, runnable: Runnable, reason: Reason) {
        if let Some(processor) = &*self.waking_on.borrow() {
            return self.sched.put_local(processor, runnable, Reason::Unhurried);
        }
        let mut unplaced = Some(runnable);
        let needs_help = self.with_turn(|turn| {
            let runnable = unplaced.take().expect("set just above");
            if reason == Reason::Yielded {
                let behind_others = turn.processor.p.has_work();
                self.sched.put_local(&turn.processor, runnable, reason);
                return behind_others;
            }
            turn.contested |= runnable.metadata().contests(&turn.g);
            let is_unhurried = self.unhurried.get() && turn.processor.p.has_work();
            self.sched.put_local(
                &turn.processor,
                runnable,
                if is_unhurried { Reason::Unhurried } else { reason },
            );
            true
        });
        match unplaced {
            // Sysmon has taken this M's P.
            Some(runnable) => globrunqput(runnable),
            None if needs_help == Some(true) => self.sched.wakep(),
            None => {}
        }
    }
}
