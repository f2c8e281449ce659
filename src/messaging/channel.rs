//! A port and its queue. Nothing here touches V8, so a port can travel inside a message.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

use super::broadcast::{Broadcasts, Subscription};
use super::message::Message;
use super::{Holder, PortId, deliver};
use crate::engine::Handle;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Js, Result};

/// A queue, with the room that it keeps while it is empty.
const PORT_SIZE: usize = 2 << 10;

/// One end of a channel. Dropping it closes both.
pub struct Port {
    queue: Arc<Queue>,
    peer: Peer,
    _charge: Charge,
}

#[derive(Clone)]
pub enum Peer {
    One(Arc<Queue>),
    Broadcast(Arc<Subscription>),
}

/// The messages that are on their way to one port.
#[derive(Default)]
pub struct Queue(Mutex<State>);

#[derive(Default)]
struct State {
    messages: VecDeque<Message>,
    /// One end has closed, so nothing more can arrive.
    closed: bool,
    owner: Option<Owner>,
}

struct Owner {
    isolate: Arc<Handle>,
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

impl Port {
    pub fn pair(js: &Js) -> [Self; 2] {
        let [one, other]: [Arc<Queue>; 2] = Default::default();
        [
            Self {
                queue: one.clone(),
                peer: Peer::One(other.clone()),
                _charge: budget::charge(js, PORT_SIZE),
            },
            Self { queue: other, peer: Peer::One(one), _charge: budget::charge(js, PORT_SIZE) },
        ]
    }

    pub fn subscribe(js: &Js, broadcasts: &Arc<Broadcasts>, name: String) -> Self {
        let (queue, _charge) = (Arc::<Queue>::default(), budget::charge(js, PORT_SIZE + 2 * name.len()));
        Self { peer: Peer::Broadcast(broadcasts.subscribe(name, queue.clone())), queue, _charge }
    }

    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    pub fn peer(&self) -> Peer {
        self.peer.clone()
    }

    /// Returns the messages that will now never be delivered.
    fn close(&self) -> VecDeque<Message> {
        if let Peer::One(peer) = &self.peer {
            peer.update(|state| state.closed = true);
        }
        let mut state = self.queue.lock();
        state.closed = true;
        state.owner = None;
        std::mem::take(&mut state.messages)
    }
}

/// Undelivered messages hold ports that hold undelivered messages, to any depth, so this does not recurse.
impl Drop for Port {
    fn drop(&mut self) {
        let mut undelivered = self.close();
        while let Some(message) = undelivered.pop_front() {
            message.ports().iter().for_each(|port| undelivered.append(&mut port.close()));
        }
    }
}

impl Peer {
    pub fn send(&self, message: Message) -> Result<()> {
        match self {
            Self::One(queue) => queue.push(message),
            Self::Broadcast(subscription) => subscription.publish(&message)?,
        }
        Ok(())
    }
}

impl Queue {
    pub fn push(self: &Arc<Self>, message: Message) {
        // Nobody could ever receive a port that is sent to itself. Dropping it closes the channel.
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

    pub fn attach(self: &Arc<Self>, isolate: Arc<Handle>, id: PortId) {
        self.update(|state| {
            state.owner = Some(Owner { isolate, id, started: false, notified: false, closing: false })
        });
    }

    pub fn detach(&self) {
        self.lock().owner = None;
    }

    pub fn set_started(self: &Arc<Self>, started: bool) {
        self.update(|state| state.owner.iter_mut().for_each(|owner| owner.started = started));
    }

    pub fn set_closing(&self) {
        self.lock().owner.iter_mut().for_each(|owner| owner.closing = true);
    }

    /// Returns how many events are waiting. Any that comes later asks for another delivery.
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

    /// Takes a message whether or not the port has been started.
    pub fn pop(self: &Arc<Self>) -> Option<Message> {
        self.update(|state| take_front(&mut state.messages))
    }

    /// Changes the state, then tells the owner if there is now something to deliver.
    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        if state.is_deliverable()
            && let Some(owner) = state.owner.as_mut().filter(|owner| !owner.notified)
        {
            owner.notified = true;
            let (isolate, id, queue) = (owner.isolate.clone(), owner.id, self.clone());
            drop(state);
            isolate.post(move |js| deliver(js, id, &queue));
        }
        result
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl Holder for Queue {
    fn drop_messages(&self) {
        let _dropped_unlocked = std::mem::take(&mut self.lock().messages);
    }
}

/// `pop_front`, for a queue that must not keep the room of a burst, since no budget counts that.
#[inline]
pub fn take_front<T>(queue: &mut VecDeque<T>) -> Option<T> {
    if queue.capacity() > 32 + 4 * queue.len() {
        queue.shrink_to(2 * queue.len());
    }
    queue.pop_front()
}

impl State {
    /// The close comes after every message, and reaches a port that has not been started too.
    fn is_deliverable(&self) -> bool {
        if self.messages.is_empty() {
            self.closed
        } else {
            self.owner.as_ref().is_some_and(|owner| owner.started)
        }
    }
}
