//! Go's channel: a buffer, and a queue of waiters on each side.
//!
//! A waiter may be in the queues of several channels. A task that completes a waiter first claims it with an atomic
//! swap, and the waiter's own isolate does the same to cancel it. A task whose claim fails leaves the value where
//! it is. If an isolate ends before taking a value that was handed to it, the value goes back to the channel. A
//! receiver that can wait is therefore told that the channel is drained only when no delivery is pending.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::AcqRel, Ordering::Acquire};

use super::{WaitId, complete};
use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{self, Js};
use crate::engine::realm::Realm;
use crate::messaging::{Message, MessageHolder, take_front};
use crate::sched::{UnstoppableGuard, UnstoppableMutex};

/// The address of an isolate's handle.
type IsolateId = usize;

pub struct Channel {
    pub capacity: usize,
    state: UnstoppableMutex<ChannelState>,
}

#[derive(Default)]
pub struct ChannelState {
    buffer: VecDeque<Message>,
    /// Values that their receivers never took, by delivery number. These are received before the values in
    /// `buffer`.
    returned: BTreeMap<u64, Message>,
    last_delivery: u64,
    /// For each isolate, the number of deliveries that it has not yet taken.
    pending_deliveries: BTreeMap<IsolateId, usize>,
    closed: bool,
    /// The description of the error that the channel was closed with.
    error: Option<Message>,
    receivers: VecDeque<WaitEntry>,
    senders: VecDeque<(WaitEntry, Message)>,
    /// About how many entries belong to waiters that have finished.
    stale: usize,
}

/// One operation, or one `select`, that could not go ahead.
pub struct ChannelWaiter {
    claimed: AtomicBool,
    isolate: Arc<IsolateHandle>,
    id: WaitId,
    _charge: Charge,
}

/// A waiter's place in one channel.
pub struct WaitEntry {
    pub waiter: Arc<ChannelWaiter>,
    pub case: usize,
}

pub enum Outcome {
    Sent,
    Received(Delivery),
    Closed,
}

/// An operation that has gone ahead.
#[must_use]
pub struct CompletedOp {
    outcome: Outcome,
    partner: Option<(WaitEntry, Outcome)>,
}

/// A value on its way to a receiver.
pub struct Delivery {
    message: Option<Message>,
    number: u64,
    to: IsolateId,
    from: Arc<Channel>,
}

impl Channel {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: UnstoppableMutex::default() }
    }

    pub fn lock(&self) -> UnstoppableGuard<'_, ChannelState> {
        self.state.lock()
    }

    /// Sends without waiting. Returns the message as the error if the sender would have to wait.
    pub fn try_send(
        self: &Arc<Self>,
        state: &mut ChannelState,
        message: Message,
    ) -> Result<CompletedOp, Message> {
        if state.closed {
            return Ok(CompletedOp { outcome: Outcome::Closed, partner: None });
        }
        let partner = match state.claim_receiver() {
            Some(receiver) => {
                let outcome = self.received(state, receiver.isolate(), None, message);
                Some((receiver, outcome))
            }
            None if state.len() >= self.capacity => return Err(message),
            None => {
                state.buffer.push_back(message);
                None
            }
        };
        Ok(CompletedOp { outcome: Outcome::Sent, partner })
    }

    pub fn try_recv(
        self: &Arc<Self>,
        state: &mut ChannelState,
        by: &IsolateHandle,
        can_wait: bool,
    ) -> Option<CompletedOp> {
        let isolate = std::ptr::from_ref(by).addr();
        // Returned values can leave the buffer over its capacity.
        let sender = if state.len() <= self.capacity { state.claim_sender() } else { None };
        let partner = sender.map(|(sender, message)| {
            state.buffer.push_back(message);
            (sender, Outcome::Sent)
        });
        let returned = state.returned.pop_first().map(|(number, message)| (Some(number), message));
        let outcome = match returned.or_else(|| Some((None, take_front(&mut state.buffer)?))) {
            Some((number, message)) => self.received(state, isolate, number, message),
            None if state.is_drained_for(isolate) || (state.closed && !can_wait) => Outcome::Closed,
            None => return None,
        };
        Some(CompletedOp { outcome, partner })
    }

    /// Closes the channel. Returns false if the channel was closed already.
    pub fn close(&self, error: Option<Message>) -> bool {
        let mut state = self.lock();
        if std::mem::replace(&mut state.closed, true) {
            return false;
        }
        state.error = error;
        let receivers = state.take_drained_receivers();
        let senders = std::mem::take(&mut state.senders);
        drop(state);
        wake_as_closed(receivers.into_iter().chain(senders.into_iter().map(|(entry, _)| entry)));
        true
    }

    /// A copy of the error that the channel was closed with.
    pub fn error(&self) -> native::Result<Option<Message>> {
        self.lock().error.as_ref().map(Message::copy).transpose()
    }

    pub fn len(&self) -> usize {
        self.lock().len()
    }

    /// Records that a finished waiter has left a stale entry in a queue. Stale entries are removed in batches,
    /// which keeps cancelling cheap.
    pub fn forget_entry(&self) {
        let mut state = self.lock();
        state.stale += 1;
        if 2 * state.stale > state.receivers.len() + state.senders.len() {
            state.stale = 0;
            state.receivers.retain(|entry| !entry.waiter.is_claimed());
            state.receivers.shrink_to(32);
            let (_withdrawn, waiting): (VecDeque<_>, _) =
                state.senders.drain(..).partition(|(entry, _)| entry.waiter.is_claimed());
            state.senders = waiting;
            drop(state);
        }
    }

    /// Wraps a message in a `Delivery` to the isolate `to`. A value that was returned to the channel keeps its
    /// `number`.
    fn received(
        self: &Arc<Self>,
        state: &mut ChannelState,
        to: IsolateId,
        number: Option<u64>,
        message: Message,
    ) -> Outcome {
        *state.pending_deliveries.entry(to).or_default() += 1;
        state.last_delivery += 1;
        let number = number.unwrap_or(state.last_delivery);
        Outcome::Received(Delivery { message: Some(message), number, to, from: self.clone() })
    }
}

impl MessageHolder for Channel {
    fn drop_messages(&self) {
        let _dropped_unlocked = std::mem::take(&mut *self.lock());
    }
}

fn wake_as_closed(entries: impl IntoIterator<Item = WaitEntry>) {
    for entry in entries {
        if entry.waiter.claim() {
            entry.wake(Outcome::Closed);
        }
    }
}

impl ChannelState {
    fn len(&self) -> usize {
        self.returned.len() + self.buffer.len()
    }

    /// Whether an empty channel will stay empty for `isolate`. Deliveries to `isolate` itself do not count, since
    /// they return to the channel only if that isolate ends.
    fn is_drained_for(&self, isolate: IsolateId) -> bool {
        self.closed && self.pending_deliveries.keys().all(|&holder| holder == isolate)
    }

    fn take_drained_receivers(&mut self) -> VecDeque<WaitEntry> {
        if !self.closed {
            return VecDeque::new();
        }
        let (drained, waiting) = std::mem::take(&mut self.receivers)
            .into_iter()
            .partition(|entry| self.is_drained_for(entry.isolate()));
        self.receivers = waiting;
        drained
    }

    pub fn enqueue(&mut self, entry: WaitEntry, to_send: Option<Message>) {
        match to_send {
            Some(message) => self.senders.push_back((entry, message)),
            None => self.receivers.push_back(entry),
        }
    }

    fn claim_receiver(&mut self) -> Option<WaitEntry> {
        std::iter::from_fn(|| take_front(&mut self.receivers)).find(|entry| entry.waiter.claim())
    }

    fn claim_sender(&mut self) -> Option<(WaitEntry, Message)> {
        std::iter::from_fn(|| take_front(&mut self.senders)).find(|(entry, _)| entry.waiter.claim())
    }
}

impl ChannelWaiter {
    pub fn new(js: &Js, id: WaitId, cases: usize) -> Arc<Self> {
        let isolate = Realm::of(js).handle.clone();
        let _charge = budget::charge(js, 192 + 64 * cases);
        Arc::new(Self { claimed: AtomicBool::new(false), isolate, id, _charge })
    }

    /// Returns true to the one caller that may complete this waiter. Returns false to every caller if the waiter's
    /// isolate is ending.
    pub fn claim(&self) -> bool {
        !self.claimed.swap(true, AcqRel) && self.isolate.exit().is_none()
    }

    fn is_claimed(&self) -> bool {
        self.claimed.load(Acquire)
    }
}

impl WaitEntry {
    fn isolate(&self) -> IsolateId {
        Arc::as_ptr(&self.waiter.isolate).addr()
    }

    fn wake(self, outcome: Outcome) {
        let id = self.waiter.id;
        let case = self.case;
        self.waiter.isolate.post(move |js| complete(js, id, case, outcome));
    }
}

impl CompletedOp {
    /// Wakes the waiter that the operation was paired with, if any. No channel may be locked during this call.
    pub fn finish(self) -> Outcome {
        if let Some((entry, outcome)) = self.partner {
            entry.wake(outcome);
        }
        self.outcome
    }
}

impl Delivery {
    pub fn open(mut self) -> Message {
        self.message.take().expect("only `drop` takes it otherwise")
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        let mut state = self.from.lock();
        match state.pending_deliveries.get_mut(&self.to) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = state.pending_deliveries.remove(&self.to),
        }
        let Some(message) = self.message.take() else {
            let receivers = state.take_drained_receivers();
            drop(state);
            return wake_as_closed(receivers);
        };
        match state.claim_receiver() {
            Some(receiver) => {
                let outcome = self.from.received(&mut state, receiver.isolate(), Some(self.number), message);
                drop(state);
                receiver.wake(outcome);
            }
            None => _ = state.returned.insert(self.number, message),
        }
    }
}

/// A buffered value can hold a channel that holds values, to any depth. To avoid recursion, a nested drop only
/// queues its state, and the outermost drop empties the queue.
impl Drop for Channel {
    fn drop(&mut self) {
        thread_local!(static DROP_QUEUE: RefCell<Option<Vec<ChannelState>>> = const { RefCell::new(None) });
        let mut own = Some(std::mem::take(self.state.get_mut()));
        DROP_QUEUE.with_borrow_mut(|queue| match queue {
            Some(queue) => queue.extend(own.take()),
            None => *queue = Some(Vec::new()),
        });
        if own.take().is_some() {
            while DROP_QUEUE.with_borrow_mut(|queue| queue.as_mut()?.pop()).is_some() {}
            DROP_QUEUE.set(None);
        }
    }
}
