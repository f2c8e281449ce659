//! An M looks for work, and Ps go idle and are woken. It mirrors `schedule.rs`, `run/steal.rs` and `run/idle/`.

use super::contention::SharedPart;
use super::real;
use super::task::Waker;
use super::world::{SimEvent, World};
use crate::sched::fair::ordered::OrderedEntry;
use crate::sched::run::queues::Reason;
use crate::sched::{Nanos, Steal};

/// The points in `findrunnable` before which time passes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Search {
    Start,
    /// The M has been round the other Ps as often as it may.
    Spun,
    /// The M has waited for a P to start its own run-next G.
    Waited {
        random: usize,
        visited: usize,
        victim: usize,
        turns: u64,
    },
    /// The M has found nothing, and gives up its P.
    GiveUp,
}

impl World {
    pub fn search(&mut self, p: usize, search: Search) {
        match search {
            Search::Start => self.findrunnable(p),
            Search::Spun => match self.steal_once(p) {
                Some(entry) => self.found_stolen(p, entry),
                None => {
                    let random = self.random();
                    self.await_runnext(p, random, 0);
                }
            },
            Search::Waited { random, visited, victim, turns } => {
                let own = &self.cores[p].processor;
                let victim = &self.cores[victim].processor.p;
                match (real::turns(victim) == turns).then(|| victim.runnext.take()).flatten() {
                    Some(token) => {
                        self.sched.note_steal(own, victim, 1, || self.clock);
                        self.spend(self.costs.steal);
                        self.found(p, OrderedEntry::Ready(token));
                    }
                    None => self.await_runnext(p, random, visited),
                }
            }
            Search::GiveUp => self.give_up(p),
        }
    }

    fn findrunnable(&mut self, p: usize) {
        let now = self.now;
        self.fire_timers(p, Some(p));
        if self.sched.is_time_to_look_around(&self.cores[p].processor.p)
            && let Some(entry) =
                self.take_shared(p, |world| world.sched.take_overdue(&world.cores[p].processor, now))
        {
            return self.found(p, entry);
        }
        while let Some(entry) = self.take_light(p) {
            if let Some(entry) = self.unless_sorted(p, entry) {
                return self.found(p, entry);
            }
        }
        if let Some(entry) = self.sched.ordered.pop_urgent(p, now, &self.sched.knobs) {
            self.touch(SharedPart::Ordered, Some(p));
            return self.found(p, entry);
        }

        self.scan(self.cores.len());
        if self.fire_timers(p, None) {
            self.after(0, SimEvent::Search(p, Search::Start));
            return;
        }
        let spins = self.sched.ordered.is_empty();
        if spins && !self.start_spinning(p) {
            return self.take_heavy(p);
        }
        match self.steal_once(p) {
            Some(entry) => self.found_stolen(p, entry),
            None if spins => {
                // The first round of stealing is done, and the last is simulated later. The rounds between are only
                // paid for, at the cost of cache hits.
                let rounds = Nanos::from(self.sched.knobs.spin_rounds.saturating_sub(2));
                self.spend_scanning(rounds * self.cores.len() as Nanos * self.costs.visit);
                self.after(0, SimEvent::Search(p, Search::Spun));
            }
            None => self.take_heavy(p),
        }
    }

    /// Takes a G from the P's own queue, or else from the global one.
    fn take_light(&mut self, p: usize) -> Option<OrderedEntry> {
        let now = self.now;
        let processor = &mut self.cores[p].processor;
        let chained = real::chained(&processor.p);
        if let Some(token) = processor.pop(now, self.sched.knobs.slice) {
            self.chained += real::chained(&processor.p) - chained;
            return Some(OrderedEntry::Ready(token));
        }
        let entry = self.take_shared(p, |world| world.sched.take_global(&world.cores[p].processor, now))?;
        self.share_surplus(p);
        Some(entry)
    }

    fn unless_sorted(&mut self, p: usize, entry: OrderedEntry) -> Option<OrderedEntry> {
        let unsorted = self.sched.unless_sorted(&self.cores[p].processor.p, entry, self.now);
        if unsorted.is_none() {
            self.touch(SharedPart::Ordered, Some(p));
            self.wakep(Some(p));
        }
        unsorted
    }

    /// Pays for the shared queues that `take` uses.
    fn take_shared(
        &mut self,
        p: usize,
        take: impl FnOnce(&Self) -> Option<OrderedEntry>,
    ) -> Option<OrderedEntry> {
        let global = !self.sched.global.is_empty();
        let ordered = self.sched.ordered.len();
        let entry = take(self);
        if global {
            self.touch(SharedPart::Global, Some(p));
        }
        let is_overdue_check = self.sched.is_time_to_look_around(&self.cores[p].processor.p);
        if ordered > 0 && (is_overdue_check || self.sched.ordered.len() < ordered) {
            self.touch(SharedPart::Ordered, Some(p));
        }
        entry
    }

    /// Queues on `p` the sleepers that are due, from one P or from any. Returns whether there were some.
    fn fire_timers(&mut self, p: usize, of: Option<usize>) -> bool {
        let mut fired = false;
        while let Some(key) = self.timers.pop_due(of, self.now) {
            self.ready(key, Reason::Woken, Waker::Between(p));
            fired = true;
        }
        if fired && self.cores[p].processor.p.queued() > 1 {
            self.wakep(Some(p));
        }
        fired
    }

    fn steal_once(&mut self, p: usize) -> Option<OrderedEntry> {
        let random = self.random();
        let own = &self.cores[p].processor;
        let visit = || self.sched.victims(own, random).position(|victim| !victim.stealer.is_empty());
        let Some(passed) = self.has_local_work().then(visit).flatten() else {
            self.scan(self.cores.len());
            return None;
        };
        let stolen = self.sched.steal(own, random, || self.clock, |victim| self.cores[victim.id].is_idle);
        self.scan(passed);
        stolen.map(OrderedEntry::Ready).inspect(|_| self.spend(self.costs.steal))
    }

    /// Goes on to the next P that has a run-next G, and gives it time to start that itself.
    fn await_runnext(&mut self, p: usize, random: usize, visited: usize) {
        let may_rob = |id: usize| self.sched.knobs.steal != Steal::None || self.cores[id].is_idle;
        let visit = || {
            let mut victims = self.sched.victims(&self.cores[p].processor, random).enumerate().skip(visited);
            victims.find(|(_, victim)| victim.runnext.is_full() && may_rob(victim.id))
        };
        let Some((passed, victim)) = self.has_local_work().then(visit).flatten() else {
            self.scan(self.cores.len() - visited);
            return self.take_heavy(p);
        };
        let waited =
            Search::Waited { random, visited: passed + 1, victim: victim.id, turns: real::turns(victim) };
        self.scan(passed - visited);
        self.after(self.sched.knobs.runnext_grace, SimEvent::Search(p, waited));
    }

    /// The end of a search that found no light work: a hog, a nap, or nothing.
    fn take_heavy(&mut self, p: usize) {
        if let Some(entry) = self.sched.take_heavy(&self.cores[p].processor, self.now) {
            self.touch(SharedPart::Ordered, Some(p));
            self.share_surplus(p);
            return self.found(p, entry);
        }
        let nap = self.sched.knobs.nap;
        let core = &mut self.cores[p];
        let is_lively = core.spinning
            && nap > 0
            && std::mem::replace(&mut core.chains_seen, self.chained) != self.chained;
        if is_lively && self.busy() > 1 {
            self.after(nap + self.costs.oversleep, SimEvent::Search(p, Search::Start));
        } else {
            self.after(0, SimEvent::Search(p, Search::GiveUp));
        }
    }

    fn give_up(&mut self, p: usize) {
        self.set_spinning(p, false);
        // A real M that may not steal looks again and again, which would be an event each time.
        let may_find =
            self.queued > 0 && (self.sched.knobs.steal != Steal::None || self.sched.has_shared_work());
        self.pidleput(p, Some(p));
        if may_find && let Some(p) = self.pidleget(Some(p)) {
            self.set_spinning(p, true);
            self.after(0, SimEvent::Search(p, Search::Start));
        } else {
            // The M lists itself as idle.
            self.touch(SharedPart::Idle, Some(p));
            self.set_alarm();
        }
    }

    fn found_stolen(&mut self, p: usize, entry: OrderedEntry) {
        self.share_surplus(p);
        match self.unless_sorted(p, entry) {
            Some(entry) => self.found(p, entry),
            None => _ = self.after(0, SimEvent::Search(p, Search::Start)),
        }
    }

    fn share_surplus(&mut self, p: usize) {
        if !self.cores[p].processor.queue.is_empty() {
            self.wakep(Some(p));
        }
    }

    fn found(&mut self, p: usize, entry: OrderedEntry) {
        real::count_turn(&self.cores[p].processor.p);
        self.queued -= 1;
        if self.cores[p].spinning {
            self.set_spinning(p, false);
            if self.queued > 0 { self.wakep(Some(p)) } else { self.scan(self.cores.len()) }
        }
        let key = self.keys[&entry.g().id()];
        match entry {
            OrderedEntry::Ready(token) => self.execute(p, key, token),
            OrderedEntry::Parked(_) => self.resume(p, key),
        }
    }

    /// Makes sure that an idle P, if there is one, comes to look.
    pub fn wakep(&mut self, by: Option<usize>) {
        if self.start_spinning_m(by, self.costs.wake) {
            self.spend(self.costs.signal);
        }
    }

    pub fn start_spinning_m(&mut self, by: Option<usize>, delay: Nanos) -> bool {
        let Some(p) = (self.spinning == 0).then(|| self.pidleget(by)).flatten() else { return false };
        self.set_spinning(p, true);
        self.contention.other.waking += delay;
        self.after(delay, SimEvent::Search(p, Search::Start));
        true
    }

    pub fn pidleget(&mut self, by: Option<usize>) -> Option<usize> {
        let p = self.idle.pop()?;
        self.cores[p].is_idle = false;
        self.touch(SharedPart::Idle, by);
        self.note_busy(p);
        Some(p)
    }

    pub fn pidleput(&mut self, p: usize, by: Option<usize>) {
        self.cores[p].is_idle = true;
        self.idle.push(p);
        self.touch(SharedPart::Idle, by);
        self.sysmon.busy.remove(&p);
    }

    pub fn busy(&self) -> usize {
        self.cores.len() - self.idle.len()
    }

    fn start_spinning(&mut self, p: usize) -> bool {
        if self.sched.knobs.may_spin(self.spinning, self.busy()) {
            self.set_spinning(p, true);
        }
        self.cores[p].spinning
    }

    fn set_spinning(&mut self, p: usize, spinning: bool) {
        let was_spinning = std::mem::replace(&mut self.cores[p].spinning, spinning);
        self.spinning = self.spinning + usize::from(spinning) - usize::from(was_spinning);
    }

    fn has_local_work(&self) -> bool {
        self.queued > self.sched.global.len() + self.sched.ordered.len()
    }

    /// A seeded random number that is the same on every platform.
    fn random(&mut self) -> usize {
        self.random.u32(..) as usize
    }
}
