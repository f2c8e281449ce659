//! Breaks reference cycles among ports and channels. A port or channel that is sent into its own queue, directly or
//! through others, keeps itself alive. Ports and channels never leave their program, so all of them are emptied
//! when the program ends.

use std::sync::{Arc, Weak};

use crate::program::SharedState;
use crate::sched::UnstoppableMutex;

/// Something that holds messages, and can travel in one.
pub trait MessageHolder: Send + Sync {
    fn drop_messages(&self);
}

/// A program's ports and channels. Dropping this list drops the messages that they hold.
#[derive(Default)]
pub struct Cycles(UnstoppableMutex<Vec<Weak<dyn MessageHolder>>>);

impl SharedState for Cycles {}

impl Cycles {
    pub fn note(&self, holder: &Arc<impl MessageHolder + 'static>) {
        let mut holders = self.0.lock();
        if holders.len() == holders.capacity() {
            holders.retain(|holder| holder.strong_count() > 0);
            // Reserve a slot for each live holder, which makes the cost of sweeping constant per insertion.
            let alive = holders.len();
            holders.reserve(alive);
        }
        holders.push(Arc::downgrade(holder) as _);
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        for holder in self.0.get_mut().iter().filter_map(Weak::upgrade) {
            holder.drop_messages();
        }
    }
}
