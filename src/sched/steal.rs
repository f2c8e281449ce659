//! Spinning: looking for work on other Ps.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::g::Runnable;
use super::m::Machine;
use super::os::nanotime;
use super::p::{P, Processor, retry};

impl Machine {
    /// Visits the other Ps a few times, unless enough Ms are doing so already.
    pub fn spin(&self, own: &Processor) -> Option<Runnable> {
        if !self.start_spinning() {
            return None;
        }
        (0..self.sched.policy.steal_rounds)
            .find_map(|_| self.steal_once(own))
            .or_else(|| self.victims(own).find_map(|victim| self.steal_runnext(victim)))
    }

    /// Takes half of the first queue that has anything.
    pub fn steal_once(&self, own: &Processor) -> Option<Runnable> {
        let mut victims = self.victims(own).filter(|victim| !victim.stealer.is_empty());
        let stolen = victims.find_map(|victim| retry(|| victim.stealer.steal_batch_and_pop(&own.queue)))?;
        self.sched.counters.steals.add(1 + own.queue.len() as u64);
        self.share_surplus(own);
        Some(stolen)
    }

    /// A run-next G is usually about to run where it is, with a warm cache. Take it only if the turn
    /// that woke it goes on.
    fn steal_runnext(&self, victim: &P) -> Option<Runnable> {
        if !victim.runnext.is_full() {
            return None;
        }
        let (tick, deadline) = (victim.ticks.load(Relaxed), nanotime() + self.sched.policy.runnext_grace);
        // Without a look at the victim, whose cache line its owner is about to write.
        while nanotime() < deadline {
            std::hint::spin_loop();
        }
        if victim.ticks.load(Relaxed) != tick {
            return None;
        }
        victim.runnext.take().inspect(|_| self.sched.counters.steals.add(1))
    }

    /// While Gs on another P are waking one another, sleeps briefly and says to look again.
    ///
    /// Each of those wakes would otherwise find no spinning M and start one, at the cost of a system
    /// call that takes longer than the turn itself.
    pub fn nap(&self) -> bool {
        let nap = self.sched.policy.nap;
        if !self.spinning.get() || nap == 0 {
            return false;
        }
        let chains = self.sched.allp.iter().map(|p| p.chained.load(Relaxed)).sum();
        let lively = self.chains_seen.replace(chains) != chains && self.sched.idle.busy() > 1;
        if lively {
            std::thread::sleep(Duration::from_nanos(nap));
        }
        lively
    }

    fn victims<'a>(&'a self, own: &'a Processor) -> impl Iterator<Item = &'a P> {
        let allp = &self.sched.allp;
        let random = if cfg!(loom) { 0 } else { fastrand::usize(..) };
        self.sched.policy.victims(allp.len(), random).filter(|&id| id != own.p.id).map(|id| &**allp.get(id))
    }
}
