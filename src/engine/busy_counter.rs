//! Noticing that a set of isolates can never run again.
//!
//! An isolate is *busy* unless it is idle and waits only for other isolates. A sender makes the receiver busy before
//! the sender itself stops being busy, so the count reaches zero only when nothing is left that could wake any isolate.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

use crate::sched;

pub struct BusyCounter {
    busy: AtomicUsize,
    on_quiet: Box<dyn Fn() + Send + Sync>,
}

/// Counts as one busy isolate until it is dropped, which must be with no lock held.
pub struct BusyGuard(Arc<BusyCounter>);

impl Drop for BusyGuard {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl BusyCounter {
    pub fn new(on_quiet: impl Fn() + Send + Sync + 'static) -> Self {
        Self { busy: AtomicUsize::new(0), on_quiet: Box::new(on_quiet) }
    }

    /// Counts a G that is not an isolate, but may yet wake one, as busy.
    pub fn hold(self: &Arc<Self>) -> BusyGuard {
        self.begin();
        BusyGuard(self.clone())
    }

    #[inline]
    pub fn begin(&self) {
        self.busy.fetch_add(1, AcqRel);
    }

    /// Counts one isolate less as busy, and calls `on_quiet` if that was the last. The caller must hold no lock.
    #[inline]
    pub fn end(&self) {
        if self.busy.fetch_sub(1, AcqRel) == 1 {
            // The callback takes locks that the whole program shares.
            sched::unstoppable(&self.on_quiet);
        }
    }
}
