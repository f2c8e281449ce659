//! Spare Gs, which is Go's `gfree`: each M keeps the records of some that have finished, for those that it spawns.
//!
//! That saves an allocation. A spare also keeps its counts on the scheduler and on its group, to which
//! every spawn on every P would otherwise write twice.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use crate::sched::g::G;
use crate::sched::m::Machine;

/// This many spare Gs take about 24 KiB for each M.
const MOST_SPARES: usize = 128;

#[derive(Default)]
pub struct Spares(RefCell<Vec<Arc<G>>>);

impl Machine {
    /// Drops a reference to a G, or keeps it as a spare if it was the last.
    #[inline]
    pub fn gfput(&self, g: Arc<G>) {
        // A meter or an interrupt may own what must not outlive the G.
        if Arc::strong_count(&g) == 1
            && g.interrupt.is_none()
            && g.meter.is_none()
            && Arc::ptr_eq(&g.sched, &self.sched)
            && let Ok(mut spares) = self.spares.0.try_borrow_mut()
            && spares.len() < MOST_SPARES
        {
            spares.push(g);
        }
    }

    /// Takes a spare G. The caller must check that it is unique, since a weak reference to it may remain.
    #[inline]
    pub fn gfget(&self) -> Option<Arc<G>> {
        self.spares.0.try_borrow_mut().ok()?.pop()
    }
}

/// A task's metadata: its reference to its G. When the task ends, the G becomes a spare.
pub struct TaskMetadata(Option<Arc<G>>);

impl From<Arc<G>> for TaskMetadata {
    #[inline]
    fn from(g: Arc<G>) -> Self {
        Self(Some(g))
    }
}

impl Deref for TaskMetadata {
    type Target = Arc<G>;

    #[inline]
    fn deref(&self) -> &Arc<G> {
        self.0.as_ref().expect("the G is taken only when this is dropped")
    }
}

impl Drop for TaskMetadata {
    #[inline]
    fn drop(&mut self) {
        if let (Some(g), Some(machine)) = (self.0.take(), Machine::current()) {
            machine.gfput(g);
        }
    }
}
