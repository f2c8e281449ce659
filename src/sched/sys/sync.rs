//! The synchronisation primitives of the scheduler's protocols, swapped for loom's in the model.
//!
//! Counters and clocks that no protocol relies on use `std` directly, which keeps the model small.

use std::ops::{Deref, DerefMut};
use std::sync::PoisonError;
use std::time::Duration;

use crate::sched::preempt::signals::Unstoppable;
#[cfg(all(test, loom))]
pub use {
    crate::sched::model::deque::{Injector, Stealer, Worker},
    loom::sync::{Condvar, Mutex, MutexGuard, atomic},
    loom::{thread, thread_local},
};
#[cfg(not(all(test, loom)))]
pub use {
    crossbeam_deque::{Injector, Stealer, Worker},
    std::sync::{Condvar, Mutex, MutexGuard, atomic},
    std::{thread, thread_local},
};

/// Locks are taken in this order. Nothing is taken under a leaf, and no waker, interrupt or
/// destructor from outside the scheduler runs under any of them.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Rank {
    /// Held while blocked in `epoll_wait`, and while looking up the sources that it reported.
    Poller,
    Leaf,
}

/// A mutex whose order is checked in debug builds.
pub struct Lock<T> {
    rank: Rank,
    mutex: Mutex<T>,
}

pub struct Guard<'a, T> {
    guard: MutexGuard<'a, T>,
    _rank: Held,
}

impl<T> Lock<T> {
    pub fn new(rank: Rank, value: T) -> Self {
        Self { rank, mutex: Mutex::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        let _rank = Held::new(self.rank);
        Guard { guard: self.mutex.lock().unwrap_or_else(PoisonError::into_inner), _rank }
    }

    #[inline]
    pub fn try_lock(&self) -> Option<Guard<'_, T>> {
        let _rank = Held::new(self.rank);
        Some(Guard { guard: self.mutex.try_lock().ok()?, _rank })
    }
}

impl<T: Default> Default for Lock<T> {
    fn default() -> Self {
        Self::new(Rank::Leaf, T::default())
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}

/// loom's threads share one real thread, and so would share the record of what is held.
const CHECK_RANKS: bool = cfg!(debug_assertions) && !cfg!(loom);

std::thread_local!(static HIGHEST: std::cell::Cell<Option<Rank>> = const { std::cell::Cell::new(None) });

/// Exists from just before a lock is taken until just after it is released. It makes the lock's rank the
/// thread's highest, and keeps the previous one to restore. No signal holds or stops the thread meanwhile.
pub struct Held(Option<Rank>, #[allow(dead_code, reason = "it is for its drop")] Unstoppable);

impl Held {
    #[inline]
    pub fn new(rank: Rank) -> Self {
        let unstoppable = Unstoppable::new();
        if !CHECK_RANKS {
            return Self(None, unstoppable);
        }
        let outer = HIGHEST.replace(Some(rank));
        assert!(outer < Some(rank), "lock order: taking {rank:?} while holding {outer:?}");
        Self(outer, unstoppable)
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        if CHECK_RANKS {
            HIGHEST.set(self.0);
        }
    }
}

/// A mailbox for one value, on which one thread sleeps: Go's `note`, with a payload.
pub struct Note<T> {
    slot: Mutex<Option<T>>,
    filled: Condvar,
}

impl<T> Note<T> {
    pub fn new() -> Self {
        Self { slot: Mutex::new(None), filled: Condvar::new() }
    }

    pub fn wakeup(&self, value: T) {
        let _unstoppable = Unstoppable::new();
        *self.slot() = Some(value);
        self.filled.notify_one();
    }

    pub fn sleep(&self) -> T {
        let mut slot = self.slot();
        loop {
            match slot.take() {
                Some(value) => return value,
                None => slot = self.filled.wait(slot).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }

    /// Like `sleep`, but gives `None` after `timeout`, or sometimes earlier.
    pub fn sleep_for(&self, timeout: Duration) -> Option<T> {
        let mut slot = self.slot();
        if slot.is_none() {
            slot = self.filled.wait_timeout(slot, timeout).unwrap_or_else(PoisonError::into_inner).0;
        }
        slot.take()
    }

    fn slot(&self) -> MutexGuard<'_, Option<T>> {
        // This only checks that no leaf lock is held. A `Held` that was kept would make a sleeper unstoppable.
        drop(Held::new(Rank::Leaf));
        self.slot.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(all(test, debug_assertions, not(loom)))]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "lock order: taking Poller while holding Some(Leaf)")]
    fn taking_locks_out_of_order_panics() {
        let poller = Lock::new(Rank::Poller, ());
        let leaf = Lock::new(Rank::Leaf, ());
        let _leaf = leaf.lock();
        let _poller = poller.lock();
    }

    #[test]
    fn no_signal_stops_a_thread_until_its_last_guard_has_gone() {
        use crate::sched::preempt::signals::is_unstoppable;
        let lock = Lock::<()>::default();
        let first = lock.lock();
        let second = Unstoppable::new();
        drop(first);
        assert!(is_unstoppable());
        drop(second);
        assert!(!is_unstoppable());
        assert_eq!(lock.try_lock().map(|_guard| is_unstoppable()), Some(true));
    }
}
