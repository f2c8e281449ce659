//! A port and its queue. Nothing here touches V8, so a port can travel inside a message.

use std::collections::VecDeque;
use std::sync::Arc;

use super::broadcast::{Broadcasts, Subscription};
use super::message::Message;
use super::{MessageHolder, PortId, deliver};
use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Js, Result};
use crate::sched::{UnstoppableGuard, UnstoppableMutex};

/// The bytes charged for a port: its queue, and the capacity that the queue keeps while empty.
const PORT_SIZE: usize = 2 << 10;

/// One end of a channel. Dropping one end closes both ends.
pub struct MessagePort {
    queue: Arc<PortQueue>,
    peer: PortPeer,
    _charge: Charge,
}

#[derive(Clone)]
pub enum PortPeer {
    One(Arc<PortQueue>),
    Broadcast(Arc<Subscription>),
}

/// The messages that are on their way to one port.
#[derive(Default)]
pub struct PortQueue(UnstoppableMutex<PortQueueState>);

#[derive(Default)]
struct PortQueueState {
    messages: VecDeque<Message>,
    /// One end has closed, so nothing more can arrive.
    closed: bool,
    owner: Option<PortOwner>,
}

struct PortOwner {
    isolate: Arc<IsolateHandle>,
    id: PortId,
    started: bool,
    /// A delivery is in the isolate's inbox.
    notified: bool,
    /// The script has closed the port. A delivery that has begun goes on, but no other begins.
    closing: bool,
}

pub enum Next {
    Message(Message),
    Closed,
}

impl MessagePort {
    pub fn pair(js: &Js) -> [Self; 2] {
        let one = Arc::<PortQueue>::default();
        let other = Arc::<PortQueue>::default();
        [
            Self {
                queue: one.clone(),
                peer: PortPeer::One(other.clone()),
                _charge: budget::charge(js, PORT_SIZE),
            },
            Self { queue: other, peer: PortPeer::One(one), _charge: budget::charge(js, PORT_SIZE) },
        ]
    }

    pub fn subscribe(js: &Js, broadcasts: &Arc<Broadcasts>, name: String) -> Self {
        let queue = Arc::<PortQueue>::default();
        let _charge = budget::charge(js, PORT_SIZE + 2 * name.len());
        Self { peer: PortPeer::Broadcast(broadcasts.subscribe(name, queue.clone())), queue, _charge }
    }

    pub fn queue(&self) -> &Arc<PortQueue> {
        &self.queue
    }

    pub fn peer(&self) -> PortPeer {
        self.peer.clone()
    }

    /// Returns the messages that will now never be delivered.
    fn close(&self) -> VecDeque<Message> {
        if let PortPeer::One(peer) = &self.peer {
            peer.update(|state| state.closed = true);
        }
        let mut state = self.queue.lock();
        state.closed = true;
        state.owner = None;
        std::mem::take(&mut state.messages)
    }
}

/// An undelivered message can hold ports that hold undelivered messages, to any depth, so the drop uses a loop
/// instead of recursion.
impl Drop for MessagePort {
    fn drop(&mut self) {
        let mut undelivered = self.close();
        while let Some(message) = undelivered.pop_front() {
            for port in message.ports() {
                undelivered.append(&mut port.close());
            }
        }
    }
}

impl PortPeer {
    pub fn send(&self, message: Message) -> Result<()> {
        match self {
            Self::One(queue) => queue.push(message),
            Self::Broadcast(subscription) => subscription.publish(&message)?,
        }
        Ok(())
    }
}

impl PortQueue {
    pub fn push(self: &Arc<Self>, message: Message) {
        // A port that is sent to its own queue could never be received. Dropping the message closes the channel.
        if message.ports().iter().any(|port| Arc::ptr_eq(&port.queue, self)) {
            return;
        }
        let _dropped_unlocked = self.update(|state| {
            if state.closed {
                return Some(message);
            }
            state.messages.push_back(message);
            None
        });
    }

    pub fn attach(self: &Arc<Self>, isolate: Arc<IsolateHandle>, id: PortId) {
        self.update(|state| {
            state.owner = Some(PortOwner { isolate, id, started: false, notified: false, closing: false })
        });
    }

    pub fn detach(&self) {
        self.lock().owner = None;
    }

    pub fn set_started(self: &Arc<Self>, started: bool) {
        self.update(|state| {
            if let Some(owner) = &mut state.owner {
                owner.started = started;
            }
        });
    }

    pub fn set_closing(&self) {
        if let Some(owner) = &mut self.lock().owner {
            owner.closing = true;
        }
    }

    /// Returns how many events are waiting. An event that arrives later schedules another delivery.
    pub fn begin_delivery(&self) -> usize {
        let mut state = self.lock();
        let Some(owner) = state.owner.as_mut().filter(|owner| !owner.closing) else { return 0 };
        owner.notified = false;
        state.messages.len() + usize::from(state.closed)
    }

    pub fn next(&self) -> Option<Next> {
        let mut state = self.lock();
        state.is_deliverable().then(|| take_front(&mut state.messages).map_or(Next::Closed, Next::Message))
    }

    /// Whether one end has closed, and every message has been taken.
    pub fn is_exhausted(&self) -> bool {
        let state = self.lock();
        state.closed && state.messages.is_empty()
    }

    /// Takes a message whether or not the port has been started.
    pub fn pop(self: &Arc<Self>) -> Option<Message> {
        self.update(|state| take_front(&mut state.messages))
    }

    /// Changes the state, then tells the owner if there is now something to deliver.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut PortQueueState) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        if state.is_deliverable() {
            self.notify_owner(state);
        }
        result
    }

    /// Takes a place in the owner's inbox now, for any messages that arrive before the owner gets to it.
    pub fn schedule_delivery(self: &Arc<Self>) {
        self.notify_owner(self.lock());
    }

    fn notify_owner(self: &Arc<Self>, mut state: UnstoppableGuard<PortQueueState>) {
        if let Some(owner) = state.owner.as_mut().filter(|owner| !owner.notified) {
            owner.notified = true;
            let isolate = owner.isolate.clone();
            let id = owner.id;
            let queue = self.clone();
            drop(state);
            isolate.post(move |js| deliver(js, id, &queue));
        }
    }

    fn lock(&self) -> UnstoppableGuard<'_, PortQueueState> {
        self.0.lock()
    }
}

impl MessageHolder for PortQueue {
    fn drop_messages(&self) {
        let _dropped_unlocked = std::mem::take(&mut self.lock().messages);
    }
}

/// Like `pop_front`, but also shrinks the queue after a burst, since no budget counts spare capacity.
#[inline]
pub fn take_front<T>(queue: &mut VecDeque<T>) -> Option<T> {
    if queue.capacity() > 32 + 4 * queue.len() {
        queue.shrink_to(2 * queue.len());
    }
    queue.pop_front()
}

impl PortQueueState {
    /// Whether an event can be delivered. The close event comes after every message, and is delivered even to a
    /// port that has not been started.
    fn is_deliverable(&self) -> bool {
        if self.messages.is_empty() {
            self.closed
        } else {
            self.owner.as_ref().is_some_and(|owner| owner.started)
        }
    }
}
