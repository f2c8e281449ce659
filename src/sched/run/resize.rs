//! `procresize`: changing the number of Ps while Gs run.
//!
//! The table of Ps only grows. A P whose id is at or above `nprocs` is *surplus*, and retires the
//! next time that it passes through `pidleput`, which checks under the same lock as this file.
//! Its queue then moves to the global one. Its timers stay where they are, and the P whose id is
//! congruent to it looks after them, so there is no moment at which one could be lost.
//!
//! Rejected: stopping the world, as Go does. That has to wait for every thread, and ours may be in
//! code that does not answer.

use std::sync::Arc;

use crate::sched::config::Procs;
use crate::sched::p::P;
use crate::sched::scheduler::Sched;

impl Sched {
    /// Returns the previous number of Ps.
    pub fn procresize(self: &Arc<Self>, procs: Procs) -> usize {
        let nprocs = procs.get();
        let mut guard = self.idle.lists.lock();
        let lists = &mut *guard;
        let previous = self.idle.nprocs();
        lists.ps.append(&mut lists.retired);
        lists.ps.extend((self.allp.len()..nprocs).map(|_| self.allp.grow(self.knobs.order)));
        lists.retired.extend(lists.ps.extract_if(.., |processor| processor.p.id >= nprocs));
        self.idle.set_nprocs(lists, nprocs);
        drop(guard);

        for p in self.allp.iter().skip(nprocs) {
            self.evacuate(p);
            let running = p.turn.try_lock().and_then(|mut slot| Some(slot.as_mut()?.ask()));
            if let Some(g) = running {
                g.request_interrupt();
            }
        }
        self.release_deferred();
        self.wakep_if_needed();
        previous
    }

    /// Moves a surplus P's Gs to where busy Ps will find them.
    pub fn evacuate(&self, p: &P) {
        p.drain().for_each(|runnable| self.global.push(runnable));
    }
}
