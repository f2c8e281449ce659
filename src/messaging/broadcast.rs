//! The `BroadcastChannel`s of one program, by name.

use std::collections::HashMap;
use std::sync::Arc;

use super::channel::PortQueue;
use super::message::Message;
use crate::engine::native::Result;
use crate::program::SharedState;
use crate::sched::UnstoppableMutex;

#[derive(Default)]
pub struct Broadcasts(UnstoppableMutex<HashMap<String, Vec<Arc<PortQueue>>>>);

/// One channel's membership, which ends when this is dropped.
pub struct Subscription {
    broadcasts: Arc<Broadcasts>,
    name: String,
    own: Arc<PortQueue>,
}

impl SharedState for Arc<Broadcasts> {}

impl Broadcasts {
    pub fn subscribe(self: &Arc<Self>, name: String, own: Arc<PortQueue>) -> Arc<Subscription> {
        self.0.lock().entry(name.clone()).or_default().push(own.clone());
        Arc::new(Subscription { broadcasts: self.clone(), name, own })
    }
}

impl Subscription {
    pub fn publish(&self, message: &Message) -> Result<()> {
        let queues = self.broadcasts.0.lock().get(&self.name).cloned().unwrap_or_default();
        queues
            .iter()
            .filter(|queue| !Arc::ptr_eq(queue, &self.own))
            .try_for_each(|queue| message.copy().map(|copy| queue.push(copy)))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut all = self.broadcasts.0.lock();
        if let Some(queues) = all.get_mut(&self.name) {
            queues.retain(|queue| !Arc::ptr_eq(queue, &self.own));
            if queues.is_empty() {
                all.remove(&self.name);
            }
        }
    }
}
