//! Ports and channels can be sent into their own queues, or into each other's, and then keep themselves
//! alive. None leaves its program, so they are all emptied when that has ended.

use std::sync::{Arc, Mutex, Weak};

use crate::program::SharedState;

/// Something that holds messages, and can travel in one.
pub trait Holder: Send + Sync {
    fn drop_messages(&self);
}

/// Empties what it has noted when it is dropped.
#[derive(Default)]
pub struct Cycles(Mutex<Vec<Weak<dyn Holder>>>);

impl SharedState for Cycles {}

impl Cycles {
    pub fn note(&self, holder: &Arc<impl Holder + 'static>) {
        let mut holders = self.0.lock().unwrap();
        if holders.len() == holders.capacity() {
            holders.retain(|holder| holder.strong_count() > 0);
            // So that the next sweep is as far off as this one was long.
            let alive = holders.len();
            holders.reserve(alive);
        }
        holders.push(Arc::downgrade(holder) as _);
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        self.0.get_mut().unwrap().iter().filter_map(Weak::upgrade).for_each(|holder| holder.drop_messages());
    }
}
