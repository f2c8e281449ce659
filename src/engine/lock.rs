//! A mutex whose holder no signal can hold or stop.
//!
//! A signal handler may hold an isolate's thread for a while, or stop it for good, at almost any instruction. A plain
//! mutex that the thread had locked would stay locked. That would block sysmon and other isolates, and the handler
//! itself, which takes the locks of the isolate's handle to report the exit.

use std::sync::Mutex;

use crate::sched;

#[derive(Default)]
pub struct UnstoppableMutex<T>(Mutex<T>);

impl<T> UnstoppableMutex<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Runs `section` under the lock. It must be brief and must not run JavaScript.
    #[inline]
    pub fn with<R>(&self, section: impl FnOnce(&mut T) -> R) -> R {
        sched::unstoppable(|| section(&mut self.0.lock().unwrap()))
    }
}
