//! What an M does without a P: it watches the netpoller if nobody else does, or sleeps, or retires.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use crate::sched::m::Machine;
use crate::sched::p::Processor;

impl Machine {
    /// Waits until this M has a P again. `None` means that the M should exit.
    pub fn await_processor(&self) -> Option<Processor> {
        let sched = &self.sched;
        if self.stop_spinning_and_look()
            && let Some(processor) = sched.pidleget()
        {
            self.become_spinning();
            return Some(processor);
        }
        sched.netpoll.set_alarm(sched.next_timer());
        if let Some(wakers) = sched.netpoll.poll_blocking(None) {
            match sched.pidleget() {
                Some(processor) => return Some(self.wake_on(processor, wakers)),
                None => wakers.into_iter().for_each(Waker::wake),
            }
        }
        self.stopm().inspect(|_| self.spinning.set(true))
    }

    /// Sleeps until `startm` hands this M a P and counts it as spinning.
    fn stopm(&self) -> Option<Processor> {
        let sched = &self.sched;
        let mut lists = sched.idle.lists.lock();
        if sched.idle.is_stopping() {
            return None;
        }
        lists.ms.push(self.m.clone());
        let short_of_threads = lists.mcount >= sched.idle.maxmcount;
        drop(lists);
        if short_of_threads {
            // A waker may have found no M to wake just before this one was listed.
            sched.wakep_if_needed();
        }

        // m0 may be the program's first thread, which must not exit.
        if self.m.id != 0 {
            if let Some(handed) = self.m.note.sleep_for(Duration::from_nanos(sched.knobs.retire_after)) {
                return handed;
            }
            let mut lists = sched.idle.lists.lock();
            // If this M is no longer listed, another thread has taken it and is about to hand it a P.
            if let Some(index) = lists.ms.iter().position(|m| Arc::ptr_eq(m, &self.m)) {
                lists.ms.remove(index);
                lists.mcount -= 1;
                return None;
            }
        }
        self.m.note.sleep()
    }
}
