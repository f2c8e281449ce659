//! The short queue: turns that are within their share and may end soon, shortest first.
//!
//! It is a multi-level feedback queue. A turn that outlasts its slice comes back at a later level, with a longer
//! slice, until it has proved long and joins the hogs. So a brief turn waits for at most one small slice of each
//! turn that came before it, and for none if its group is known to be brief.
//!
//! Shortest first alone would starve the later levels, so the oldest entry gets about half of the time.

use std::collections::VecDeque;

use super::decisions::LEVELS;
use super::ordered::Entry;
use super::os::Nanos;

#[derive(Default)]
pub struct ShortQueue {
    levels: [VecDeque<Waiting>; LEVELS],
    arrivals: u64,
    /// The slices of the entries that have overtaken the oldest one.
    overtaken_by: Nanos,
}

struct Waiting {
    entry: Entry,
    slice: Nanos,
    arrival: u64,
}

impl ShortQueue {
    pub fn len(&self) -> usize {
        self.levels.iter().map(VecDeque::len).sum()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.levels.iter().flatten().map(|waiting| &waiting.entry)
    }

    pub fn push(&mut self, entry: Entry, level: usize, slice: Nanos) {
        self.arrivals += 1;
        self.levels[level].push_back(Waiting { entry, slice, arrival: self.arrivals });
    }

    /// The entry whose turn it is, if it is `wanted`.
    pub fn pop_if(&mut self, wanted: impl FnOnce(&Entry) -> bool) -> Option<Entry> {
        let heads =
            || self.levels.iter().enumerate().filter_map(|(level, queue)| Some((level, queue.front()?)));
        let (shortest, _) = heads().next()?;
        let (oldest, head) = heads().min_by_key(|(_, head)| head.arrival)?;
        let level = if self.overtaken_by >= head.slice { oldest } else { shortest };
        let served = self.levels[level].pop_front_if(|head| wanted(&head.entry))?;
        self.overtaken_by = if level == oldest { 0 } else { self.overtaken_by + served.slice };
        Some(served.entry)
    }

    pub fn pop_parked(&mut self) -> Option<Entry> {
        self.levels.iter_mut().find_map(|queue| {
            let index = queue.iter().position(|waiting| waiting.entry.is_parked())?;
            Some(queue.remove(index)?.entry)
        })
    }
}
