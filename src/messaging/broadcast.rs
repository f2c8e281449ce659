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
        for queue in &queues {
            if !Arc::ptr_eq(queue, &self.own) {
                queue.push(message.copy()?);
            } else if queues.len() > 2 {
                // As in Node, an isolate's channels get their messages in the order in which the channels were made,
                // whichever of them sent first.
                queue.schedule_delivery();
            }
        }
        Ok(())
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
