//! The fair queue: Gs that were preempted or are over their share, lowest virtual time first.
//!
//! A G passes through here about once for each slice of CPU that it uses, so one lock is enough. Gs within
//! their share use the run queues, and run before these.
//!
//! Each group's entries form a *line*, and the lines are ranked by their groups' virtual times. A group's time
//! grows while its other Gs run, so a stored rank may be too low, and the first line's is checked before it is served.
//! Rejected: scanning the lines, which with a thousand groups holds the lock for microseconds.
//!
//! Turns that may yet end soon wait in the [`ShortQueue`], ahead of the lines.
//!
//! Under *overload*, equal slices would make every turn end at the last moment, each holding a thread until then.
//! So a long turn that is served keeps its rank for a long slice. A round of such slices may take seconds, in
//! which the floor does not move. So that light groups keep running, their share then grows with the clock.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ordered::OrderedEntry;
use super::short::ShortQueue;
use crate::sched::g::{G, Runnable};
use crate::sched::knobs::Knobs;
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::Nanos;

#[derive(Default)]
pub struct FairQueue {
    short: ShortQueue,
    /// The lines, by rank. A line that becomes empty is removed.
    lines: BTreeMap<FairKey, GroupLine>,
    /// The rank of each group that has a line, by the group's address.
    ranks: BTreeMap<usize, FairKey>,
    arrivals: u64,
    /// When the queue last served its oldest entry, or was empty.
    oldest_served_at: Nanos,
    /// When `share_out` last ran.
    shared_until: Nanos,
}

type GroupLine = BTreeMap<FairKey, OrderedEntry>;

/// The order of entries and of lines. An entry has its G's virtual time. A line has its group's, with the
/// arrival of its first entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FairKey {
    vtime: Nanos,
    arrival: u64,
}

/// The keys of an entry's line and of the entry.
type EntryPlace = (FairKey, FairKey);

impl FairQueue {
    pub fn push(&mut self, entry: OrderedEntry, now: Nanos) {
        if let Some((level, slice)) = place_in_short_queue(entry.g(), now) {
            return self.short.push(entry, level, slice);
        }
        if self.lines.is_empty() {
            self.oldest_served_at = now;
        }
        self.arrivals += 1;
        let vtime = if entry.g().kept_rank().is_some() { 0 } else { entry.g().standing().vtime };
        let key = FairKey { vtime, arrival: self.arrivals };
        let rank = self.ranks.get(&group_of(entry.g()));
        let mut line = rank.and_then(|rank| self.lines.remove(rank)).unwrap_or_default();
        line.insert(key, entry);
        self.rank(line);
    }

    /// Takes the next entry if it is `wanted`. The second argument of `wanted` says whether the entry is urgent:
    /// in the short queue, or starved.
    pub fn pop_if(
        &mut self,
        now: Nanos,
        knobs: &Knobs,
        wanted: impl FnOnce(&OrderedEntry, bool) -> bool,
    ) -> Option<OrderedEntry> {
        self.share_out(now, knobs);
        // New Gs start with credit, so an endless stream of them would starve a hog without this limit. While the
        // short queue has entries the limit is a slice longer, to allow for the slice of the last starved entry.
        let limit = knobs.starvation_limit.saturating_add(if self.short.len() > 0 { knobs.slice } else { 0 });
        let starved = !self.lines.is_empty() && now.saturating_sub(self.oldest_served_at) >= limit;
        if !starved && self.short.len() > 0 {
            let is_burst = self.short.entries().next()?.g().sched.outruns.is_burst();
            return self.short.pop_if(is_burst, |entry| wanted(entry, true));
        }
        let place = if starved { self.oldest() } else { self.first() }?;
        let entry = &self.lines[&place.0][&place.1];
        if !wanted(entry, starved) {
            return None;
        }
        let g = entry.g();
        if starved {
            self.oldest_served_at = now;
        } else if g.kept_rank().is_none() {
            g.raise_floors();
        }
        // A starved turn keeps its rank too, or the slice that it gets early would send it to the end of the round.
        if g.kept_rank().is_none()
            && g.has_neighbours()
            && knobs.is_long(g.outlook(now))
            && knobs.is_overload(self.lines.len(), g.sched.idle.nprocs())
        {
            g.keep_rank(knobs.overload_slice);
        }
        self.remove(place)
    }

    pub fn short_len(&self) -> usize {
        self.short.len()
    }

    /// The CPU time of the turns that would be served before one of `g`'s.
    /// Each turn counts for its likely length, up to the long slice after which it would give way.
    pub fn work_ahead_of(&self, g: &G) -> Nanos {
        let knobs = &g.sched.knobs;
        let standing = g.group_standing();
        let lines =
            self.heads().take_while(|((line, _), _)| line.vtime <= standing.vtime).map(|(_, head)| head);
        lines
            .chain(self.short.entries())
            .map(|entry| entry.g().likely_length().min(knobs.overload_slice))
            .sum()
    }

    pub fn pop_parked(&mut self) -> Option<OrderedEntry> {
        if let Some(entry) = self.short.pop_parked() {
            return Some(entry);
        }
        let parked = self.entries().filter(|(_, entry)| entry.is_parked());
        let (place, _) = parked.min_by_key(|&(place, entry)| (entry.g().group_standing().vtime, place))?;
        self.remove(place)
    }

    /// Takes the entries at the head of `served`'s line that could now use the run queues.
    pub fn release(&mut self, served: &G) -> Vec<Runnable> {
        let mut released = Vec::new();
        while let Some((place, entry)) = self.head_of(group_of(served))
            && !entry.is_parked()
            && entry.g().within_share()
            && let Some(OrderedEntry::Ready(runnable)) = self.remove(place)
        {
            released.push(runnable);
        }
        released
    }

    /// Once in a slice, while the share is ahead of the floor or about to be, moves the heads of lines that are
    /// within it to the short queue. That goes on after an overload, until the floor has caught up.
    fn share_out(&mut self, now: Nanos, knobs: &Knobs) {
        let time = now.saturating_sub(self.shared_until);
        let Some((_, head)) = self.heads().next().filter(|_| time >= knobs.slice) else { return };
        let sched = head.g().sched.clone();
        self.shared_until = now;
        if knobs.is_overload(self.lines.len() + self.short.len(), sched.idle.nprocs()) {
            self.raise_share(&sched, time);
        } else if sched.ordered.share.vtime() <= sched.ordered.floor.vtime() {
            return;
        }

        let may_leave = |(_, head): &(EntryPlace, &OrderedEntry)| head.g().is_group_within_share();
        for g in self.heads().filter(may_leave).map(|(_, head)| head.g().clone()).collect::<Vec<_>>() {
            g.raise_floor_of_group();
            while let Some((place, head)) = self.head_of(group_of(&g))
                && let Some((level, slice)) = place_in_short_queue(head.g(), now)
                && let Some(head) = self.remove(place)
            {
                self.short.push(head, level, slice);
            }
        }
    }

    /// Raises the share by what ideal sharing would have given each group that waits in this much time.
    fn raise_share(&self, sched: &Sched, time: Nanos) {
        let Sched { knobs, ordered, idle, .. } = sched;
        let waiting = (self.lines.len() + self.short.len()) as Nanos;
        let entries = self.heads().map(|(_, head)| head).chain(self.short.entries());
        let weight: Nanos = entries.map(|entry| entry.g().group().weight()).sum();
        let above_floor = |time: Nanos| ordered.floor.vtime() + time * waiting / weight;
        // Groups that wake start `max_credit` below the floor. A group that has been running is at the floor, and
        // gets the same credit here.
        let so_far = ordered.share.vtime().max(above_floor(knobs.max_credit));
        let gain = time.min(knobs.overload_slice) * idle.nprocs() as Nanos / weight;
        ordered.share.raise((so_far + gain).min(above_floor(knobs.overload_slice)));
    }

    fn head_of(&self, group: usize) -> Option<(EntryPlace, &OrderedEntry)> {
        let rank = *self.ranks.get(&group)?;
        self.lines[&rank].first_key_value().map(|(&key, head)| ((rank, key), head))
    }

    fn heads(&self) -> impl Iterator<Item = (EntryPlace, &OrderedEntry)> {
        self.lines
            .iter()
            .filter_map(|(&rank, line)| line.first_key_value().map(|(&key, head)| ((rank, key), head)))
    }

    fn first(&mut self) -> Option<EntryPlace> {
        // Ranks the first line again until its rank is current. The loop is bounded, since groups keep being charged.
        for _ in 0..self.lines.len() {
            let first = self.lines.first_entry()?;
            if rank_of(first.get()).is_some_and(|(_, rank)| rank == *first.key()) {
                break;
            }
            let line = first.remove();
            self.rank(line);
        }
        let (&rank, line) = self.lines.first_key_value()?;
        Some((rank, *line.first_key_value()?.0))
    }

    fn oldest(&self) -> Option<EntryPlace> {
        self.entries().map(|(place, _)| place).min_by_key(|(_, key)| key.arrival)
    }

    fn entries(&self) -> impl Iterator<Item = (EntryPlace, &OrderedEntry)> {
        self.lines.iter().flat_map(|(&rank, line)| line.iter().map(move |(&key, entry)| ((rank, key), entry)))
    }

    fn remove(&mut self, (rank, key): EntryPlace) -> Option<OrderedEntry> {
        let mut line = self.lines.remove(&rank)?;
        let entry = line.remove(&key)?;
        if line.is_empty() {
            self.ranks.remove(&group_of(entry.g()));
        }
        self.rank(line);
        Some(entry)
    }

    /// Inserts a line under its present rank, unless the line is empty.
    fn rank(&mut self, line: GroupLine) {
        if let Some((group, rank)) = rank_of(&line) {
            self.ranks.insert(group, rank);
            self.lines.insert(rank, line);
        }
    }
}

/// A line's group, and the rank that it should have now.
fn rank_of(line: &GroupLine) -> Option<(usize, FairKey)> {
    let (key, head) = line.first_key_value()?;
    let vtime = head.g().kept_rank().unwrap_or_else(|| head.g().group_standing().vtime);
    Some((group_of(head.g()), FairKey { vtime, arrival: key.arrival }))
}

/// The G's level and slice in the short queue, or `None` if the G belongs in its group's line.
fn place_in_short_queue(g: &G, now: Nanos) -> Option<(usize, Nanos)> {
    let knobs = &g.sched.knobs;
    let outlook = g.outlook(now);
    if g.group().is_foremost {
        return Some((0, knobs.min_run));
    }
    let is_long = g.kept_rank().is_some() || g.will_wait_a_round();
    let may_enter = knobs.short_first && g.has_neighbours() && g.within_share() && !is_long;
    Some((knobs.level(outlook).filter(|_| may_enter)?, knobs.least_slice(outlook)))
}

fn group_of(g: &G) -> usize {
    Arc::as_ptr(g.group()).addr()
}
