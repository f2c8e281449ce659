//! The fair queue: Gs that were preempted or are over their share, lowest virtual time first.
//!
//! A G passes through here about once for each slice of CPU that it uses, so one lock and a scan of
//! the groups cost little. Gs within their share use the run queues, and run before these.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::g::{G, Runnable};
use super::group::{Floor, Group};
use super::os::{Nanos, nanotime};
use super::policy::Policy;
use super::sync::Lock;
use super::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub enum Entry {
    /// Between turns.
    Ready(Runnable),
    /// In the middle of a turn, and so without a `Runnable`: see `preempt.rs`.
    Parked(Arc<G>),
}

impl Entry {
    pub fn g(&self) -> &Arc<G> {
        match self {
            Self::Ready(runnable) => runnable.metadata(),
            Self::Parked(g) => g,
        }
    }

    fn is_parked(&self) -> bool {
        matches!(self, Self::Parked(_))
    }

    fn into_g(self) -> Arc<G> {
        self.g().clone()
    }
}

pub struct FairQueue {
    /// The floor among groups.
    pub floor: Floor,
    lines: Lock<Lines>,
    /// Written under the lock.
    len: AtomicUsize,
}

#[derive(Default)]
struct Lines {
    /// One for each group that has an entry.
    lines: Vec<Line>,
    arrivals: u64,
    /// When the queue last served its oldest entry, or was empty.
    relieved: Nanos,
}

struct Line {
    group: Arc<Group>,
    entries: BTreeMap<Key, Entry>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    vtime: Nanos,
    arrival: u64,
}

/// An entry's line and key.
type Place = (usize, Key);

impl FairQueue {
    pub fn new() -> Self {
        Self { floor: Floor::new(), lines: Lock::default(), len: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len.load(Relaxed)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&self, entry: Entry) {
        let mut all = self.lines.lock();
        if all.lines.is_empty() {
            all.relieved = nanotime();
        }
        all.arrivals += 1;
        let key = Key { vtime: entry.g().standing().vtime, arrival: all.arrivals };
        let group = &entry.g().group;
        let index = all.line_of(group).unwrap_or_else(|| {
            all.lines.push(Line { group: group.clone(), entries: BTreeMap::new() });
            all.lines.len() - 1
        });
        all.lines[index].entries.insert(key, entry);
        self.len.store(self.len() + 1, Relaxed);
    }

    /// The entry whose turn it is.
    pub fn pop(&self, now: Nanos, policy: &Policy) -> Option<Entry> {
        self.pop_if(now, policy, |_, _| true)
    }

    /// The entry whose turn it is, if it should not wait for the run queues to empty.
    pub fn pop_overdue(&self, now: Nanos, policy: &Policy) -> Option<Entry> {
        self.pop_if(now, policy, |entry, starved| starved || entry.g().is_owed())
    }

    /// The entry whose turn it is, if it has an M of its own.
    pub fn pop_if_parked(&self, now: Nanos, policy: &Policy) -> Option<Arc<G>> {
        self.pop_if(now, policy, |entry, _| entry.is_parked()).map(Entry::into_g)
    }

    /// The first of the entries that have an M of their own.
    pub fn pop_parked(&self, policy: &Policy) -> Option<Arc<G>> {
        let mut all = self.lines.lock();
        let place = self.first(&all, policy, Entry::is_parked)?;
        self.remove(&mut all, place).map(Entry::into_g)
    }

    pub fn has_parked(&self) -> bool {
        self.lines.lock().lines.iter().any(|line| line.entries.values().any(Entry::is_parked))
    }

    /// Takes the entries at the head of `served`'s line that could now use the run queues.
    pub fn release(&self, served: &G) -> Vec<Runnable> {
        let mut all = self.lines.lock();
        let mut released = Vec::new();
        while let Some(index) = all.line_of(&served.group)
            && let Some((&key, entry)) = all.lines[index].entries.first_key_value()
            && !entry.is_parked()
            && entry.g().within_share()
            && let Some(Entry::Ready(runnable)) = self.remove(&mut all, (index, key))
        {
            released.push(runnable);
        }
        released
    }

    pub fn clear(&self) {
        let mut all = self.lines.lock();
        let _dropped_unlocked = std::mem::take(&mut all.lines);
        self.len.store(0, Relaxed);
        drop(all);
    }

    fn pop_if(
        &self,
        now: Nanos,
        policy: &Policy,
        wanted: impl FnOnce(&Entry, bool) -> bool,
    ) -> Option<Entry> {
        if self.is_empty() {
            return None;
        }
        let mut all = self.lines.lock();
        // Newcomers start with credit, so an endless stream of them would starve a hog.
        let starved = now.saturating_sub(all.relieved) >= policy.starvation_limit;
        let place = if starved { all.oldest() } else { self.first(&all, policy, |_| true) }?;
        let entry = &all.lines[place.0].entries[&place.1];
        if !wanted(entry, starved) {
            return None;
        }
        if starved {
            all.relieved = now;
        } else {
            entry.g().raise_floors();
        }
        self.remove(&mut all, place)
    }

    fn first(&self, all: &Lines, policy: &Policy, eligible: impl Fn(&Entry) -> bool) -> Option<Place> {
        let heads = all.lines.iter().enumerate().filter_map(|(index, line)| {
            let (&key, _) = line.entries.iter().find(|(_, entry)| eligible(entry))?;
            Some((index, key))
        });
        heads.min_by_key(|&(index, key)| {
            (all.lines[index].group.standing(&self.floor, policy).vtime, key.arrival)
        })
    }

    fn remove(&self, all: &mut Lines, (index, key): Place) -> Option<Entry> {
        let entry = all.lines[index].entries.remove(&key)?;
        if all.lines[index].entries.is_empty() {
            all.lines.swap_remove(index);
        }
        self.len.store(self.len() - 1, Relaxed);
        Some(entry)
    }
}

impl Lines {
    fn line_of(&self, group: &Arc<Group>) -> Option<usize> {
        self.lines.iter().position(|line| Arc::ptr_eq(&line.group, group))
    }

    fn oldest(&self) -> Option<Place> {
        let lines = self.lines.iter().enumerate();
        lines
            .flat_map(|(index, line)| line.entries.keys().map(move |&key| (index, key)))
            .min_by_key(|(_, key)| key.arrival)
    }
}
