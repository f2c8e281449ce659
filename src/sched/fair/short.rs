//! The short queue: turns that are within their share and may end soon, shortest first.
//!
//! It is a multi-level feedback queue. A turn that outlasts its slice comes back at a later level, with a longer
//! slice, until it has proved long and joins the hogs. So a brief turn waits for at most one small slice of each
//! turn that came before it, and for none if its group is known to be brief.
//!
//! In a burst, most entries are longer than their levels say, and one that comes after them is likelier to be
//! brief. So the newest turn that has not started then takes turns with the shortest.
//!
//! Those two rules alone would starve some entries, so the oldest one gets about half of the time.

use std::collections::VecDeque;

use super::decisions::LEVELS;
use super::ordered::OrderedEntry;
use crate::sched::sys::os::Nanos;

#[derive(Default)]
pub struct ShortQueue {
    levels: [VecDeque<Waiting>; LEVELS],
    arrivals: u64,
    /// The sum of the slices of the entries that have been served since the oldest one last was.
    overtaken_by: Nanos,
    /// The last entry was served for being the newest.
    served_newest: bool,
}

struct Waiting {
    entry: OrderedEntry,
    slice: Nanos,
    arrival: u64,
}

impl ShortQueue {
    pub fn len(&self) -> usize {
        self.levels.iter().map(VecDeque::len).sum()
    }

    pub fn entries(&self) -> impl Iterator<Item = &OrderedEntry> {
        self.levels.iter().flatten().map(|waiting| &waiting.entry)
    }

    pub fn push(&mut self, entry: OrderedEntry, level: usize, slice: Nanos) {
        self.arrivals += 1;
        self.levels[level].push_back(Waiting { entry, slice, arrival: self.arrivals });
    }

    /// Takes the next entry if it is `wanted`.
    pub fn pop_if(
        &mut self,
        is_burst: bool,
        wanted: impl FnOnce(&OrderedEntry) -> bool,
    ) -> Option<OrderedEntry> {
        let heads =
            || self.levels.iter().enumerate().filter_map(|(level, queue)| Some((level, queue.front()?)));
        let (shortest_level, _) = heads().next()?;
        let (oldest_level, oldest) = heads().min_by_key(|(_, head)| head.arrival)?;
        let is_oldest_due = self.overtaken_by >= oldest.slice;
        let newest = if is_burst && !is_oldest_due && !self.served_newest { self.newest() } else { None };
        let (level, index) = newest.unwrap_or((if is_oldest_due { oldest_level } else { shortest_level }, 0));
        if !wanted(&self.levels[level][index].entry) {
            return None;
        }
        let served = self.levels[level].remove(index)?;
        self.served_newest = newest.is_some();
        self.overtaken_by =
            if (level, index) == (oldest_level, 0) { 0 } else { self.overtaken_by + served.slice };
        Some(served.entry)
    }

    /// The level and index of the last entry to come whose turn has not started.
    fn newest(&self) -> Option<(usize, usize)> {
        let newest_of_each = self.levels.iter().enumerate().filter_map(|(level, queue)| {
            Some((level, queue.iter().rposition(|waiting| !waiting.entry.is_parked())?))
        });
        newest_of_each.max_by_key(|&(level, index)| self.levels[level][index].arrival)
    }

    pub fn pop_parked(&mut self) -> Option<OrderedEntry> {
        self.levels.iter_mut().find_map(|queue| {
            let index = queue.iter().position(|waiting| waiting.entry.is_parked())?;
            Some(queue.remove(index)?.entry)
        })
    }
}
