//! Noticing that a set of isolates can never run again.
//!
//! An isolate is *busy* unless it is idle and waits only for other isolates. Whoever posts to one makes
//! it busy before ceasing to be busy itself, so the count reaches zero only when nothing is left that
//! could wake any of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::AcqRel};

pub struct Activity {
    busy: AtomicUsize,
    on_quiet: Box<dyn Fn() + Send + Sync>,
}

/// Counts as one busy isolate until it is dropped, which must be with no lock held.
pub struct Hold(Arc<Activity>);

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.end();
    }
}

impl Activity {
    pub fn new(on_quiet: impl Fn() + Send + Sync + 'static) -> Self {
        Self { busy: AtomicUsize::new(0), on_quiet: Box::new(on_quiet) }
    }

    /// For a G that is no isolate, but may yet wake one.
    pub fn hold(self: &Arc<Self>) -> Hold {
        self.begin();
        Hold(self.clone())
    }

    #[inline]
    pub fn begin(&self) {
        self.busy.fetch_add(1, AcqRel);
    }

    /// The caller must hold no lock.
    #[inline]
    pub fn end(&self) {
        if self.busy.fetch_sub(1, AcqRel) == 1 {
            (self.on_quiet)();
        }
    }
}
