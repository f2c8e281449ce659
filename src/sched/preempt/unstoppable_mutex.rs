//! A mutex whose holder no signal can hold or stop.
//!
//! A signal handler may hold an isolate's thread for a while, or stop it for good, at almost any instruction. A plain
//! mutex that the thread had locked would stay locked. That would block sysmon and other isolates, and the handler
//! itself, which takes locks to release what the isolate holds and to report its exit.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::signals::Unstoppable;

#[derive(Default)]
pub struct UnstoppableMutex<T>(Mutex<T>);

impl<T> UnstoppableMutex<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// The guard must never be held while JavaScript runs, or across a checkpoint.
    #[inline]
    pub fn lock(&self) -> UnstoppableGuard<'_, T> {
        let unstoppable = Unstoppable::new();
        UnstoppableGuard { guard: self.0.lock().unwrap(), _unstoppable: unstoppable }
    }

    /// Runs `section` under the lock.
    #[inline]
    pub fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        section(&mut self.lock())
    }

    /// Destructors call this, so it does not panic on a poisoned mutex.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Fields are dropped in order, so the mutex is unlocked before the thread can be stopped again.
pub struct UnstoppableGuard<'a, T> {
    guard: MutexGuard<'a, T>,
    _unstoppable: Unstoppable,
}

impl<T> Deref for UnstoppableGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.guard
    }
}

impl<T> DerefMut for UnstoppableGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.guard
    }
}
