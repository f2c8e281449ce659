//! The fair queue: Gs that were preempted or are over their share, lowest virtual time first.
//!
//! A G passes through here about once for each slice of CPU that it uses, so one lock is enough. Gs within
//! their share use the run queues, and run before these.
//!
//! Each group's entries form a line, and the lines are ranked by the group's virtual time. That grows while
//! the group's other Gs run, so a rank may be too early, and the first is checked before it is served.
//! Rejected: scanning the lines, which with a thousand groups holds the lock for microseconds.
//!
//! Turns that may yet end soon wait in the [`ShortQueue`], ahead of the lines.
//!
//! Under *overload*, equal slices would make every turn end at the last moment, each holding a thread until then.
//! So a long turn that is served keeps its rank for a long slice. A round of those may take seconds, in which the
//! floor stands still, so the share that light groups may use then grows with the clock.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::g::{G, Runnable};
use super::knobs::Knobs;
use super::ordered::Entry;
use super::os::Nanos;
use super::scheduler::Sched;
use super::short::ShortQueue;

#[derive(Default)]
pub struct FairQueue {
    short: ShortQueue,
    /// By rank. None is empty.
    lines: BTreeMap<Key, Line>,
    /// The rank of each group that has a line, by the group's address.
    ranks: BTreeMap<usize, Key>,
    arrivals: u64,
    /// When the queue last served its oldest entry, or was empty.
    relieved: Nanos,
    /// Up to when light groups have been given their share of an overload.
    shared_until: Nanos,
}

type Line = BTreeMap<Key, Entry>;

/// For an entry, its G's virtual time. For a line, the group's, with the arrival of the line's head.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    vtime: Nanos,
    arrival: u64,
}

/// The keys of an entry's line and of the entry.
type Place = (Key, Key);

impl FairQueue {
    pub fn push(&mut self, entry: Entry, now: Nanos) {
        if let Some((level, slice)) = place_in_short_queue(entry.g(), now) {
            return self.short.push(entry, level, slice);
        }
        if self.lines.is_empty() {
            self.relieved = now;
        }
        self.arrivals += 1;
        let vtime = if entry.g().kept_rank().is_some() { 0 } else { entry.g().standing().vtime };
        let key = Key { vtime, arrival: self.arrivals };
        let rank = self.ranks.get(&group_of(entry.g()));
        let mut line = rank.and_then(|rank| self.lines.remove(rank)).unwrap_or_default();
        line.insert(key, entry);
        self.rank(line);
    }

    /// The entry whose turn it is, if it is `wanted`. That is also told whether the entry is short or starved.
    pub fn pop_if(
        &mut self,
        now: Nanos,
        knobs: &Knobs,
        wanted: impl FnOnce(&Entry, bool) -> bool,
    ) -> Option<Entry> {
        self.share_out(now, knobs);
        // Newcomers start with credit, so an endless stream of them would starve a hog.
        // The slice that the last starved entry had is not the short queue's time.
        let limit = knobs.starvation_limit.saturating_add(if self.short.len() > 0 { knobs.slice } else { 0 });
        let starved = !self.lines.is_empty() && now.saturating_sub(self.relieved) >= limit;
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
            self.relieved = now;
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

    /// Each turn counts for its likely length, up to the long slice after which it would give way.
    pub fn work_ahead_of(&self, g: &G) -> Nanos {
        let (knobs, standing) = (&g.sched.knobs, g.group_standing());
        let lines =
            self.heads().take_while(|((line, _), _)| line.vtime <= standing.vtime).map(|(_, head)| head);
        lines
            .chain(self.short.entries())
            .map(|entry| entry.g().likely_length().min(knobs.overload_slice))
            .sum()
    }

    pub fn pop_parked(&mut self) -> Option<Entry> {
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
            && let Some(Entry::Ready(runnable)) = self.remove(place)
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

        let may_leave = |(_, head): &(Place, &Entry)| head.g().is_group_within_share();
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
        // A group that has run beside sleepers is about at the floor, and they come with their credit.
        let so_far = ordered.share.vtime().max(above_floor(knobs.max_credit));
        let gain = time.min(knobs.overload_slice) * idle.nprocs() as Nanos / weight;
        ordered.share.raise((so_far + gain).min(above_floor(knobs.overload_slice)));
    }

    fn head_of(&self, group: usize) -> Option<(Place, &Entry)> {
        let rank = *self.ranks.get(&group)?;
        self.lines[&rank].first_key_value().map(|(&key, head)| ((rank, key), head))
    }

    fn heads(&self) -> impl Iterator<Item = (Place, &Entry)> {
        self.lines
            .iter()
            .filter_map(|(&rank, line)| line.first_key_value().map(|(&key, head)| ((rank, key), head)))
    }

    fn first(&mut self) -> Option<Place> {
        // Bounded, since groups are charged meanwhile.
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

    fn oldest(&self) -> Option<Place> {
        self.entries().map(|(place, _)| place).min_by_key(|(_, key)| key.arrival)
    }

    fn entries(&self) -> impl Iterator<Item = (Place, &Entry)> {
        self.lines.iter().flat_map(|(&rank, line)| line.iter().map(move |(&key, entry)| ((rank, key), entry)))
    }

    fn remove(&mut self, (rank, key): Place) -> Option<Entry> {
        let mut line = self.lines.remove(&rank)?;
        let entry = line.remove(&key)?;
        if line.is_empty() {
            self.ranks.remove(&group_of(entry.g()));
        }
        self.rank(line);
        Some(entry)
    }

    /// Puts a line in its present place, unless it is empty.
    fn rank(&mut self, line: Line) {
        if let Some((group, rank)) = rank_of(&line) {
            self.ranks.insert(group, rank);
            self.lines.insert(rank, line);
        }
    }
}

/// A line's group, and the rank that it should have now.
fn rank_of(line: &Line) -> Option<(usize, Key)> {
    let (key, head) = line.first_key_value()?;
    let vtime = head.g().kept_rank().unwrap_or_else(|| head.g().group_standing().vtime);
    Some((group_of(head.g()), Key { vtime, arrival: key.arrival }))
}

/// A level and a slice, unless the G belongs in a line.
fn place_in_short_queue(g: &G, now: Nanos) -> Option<(usize, Nanos)> {
    let (knobs, outlook) = (&g.sched.knobs, g.outlook(now));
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
