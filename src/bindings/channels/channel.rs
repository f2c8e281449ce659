//! Go's channel: a buffer, and a queue of waiters on each side.
//!
//! A waiter may be in the queues of several channels. Whoever wants to complete it claims it first, by
//! compare-and-swap, and so does its own isolate to cancel it. The loser leaves the value where it is.
//! A value that was handed to an isolate which ends before taking it goes back to the channel, so a
//! receiver that can wait is told that the channel is drained only once no value is on its way.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::AcqRel, Ordering::Acquire};
use std::sync::{Arc, Mutex, MutexGuard};

use super::{WaitId, complete};
use crate::engine::Handle;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{self, Js};
use crate::engine::realm::Realm;
use crate::messaging::{Holder, Message, take_front};

/// The address of an isolate's handle.
type IsolateId = usize;

pub struct Channel {
    pub capacity: usize,
    state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    buffer: VecDeque<Message>,
    /// By their parcels' numbers. They come before the buffer.
    returned: BTreeMap<u64, Message>,
    last_parcel: u64,
    /// How many each isolate has.
    unopened_parcels: BTreeMap<IsolateId, usize>,
    closed: bool,
    /// The description of the error that the channel was closed with.
    error: Option<Message>,
    receivers: VecDeque<Entry>,
    senders: VecDeque<(Entry, Message)>,
    /// About how many entries belong to waiters that have finished.
    stale: usize,
}

/// One operation, or one `select`, that could not go ahead.
pub struct Waiter {
    claimed: AtomicBool,
    isolate: Arc<Handle>,
    id: WaitId,
    _charge: Charge,
}

/// A waiter's place in one channel.
pub struct Entry {
    pub waiter: Arc<Waiter>,
    pub case: usize,
}

pub enum Outcome {
    Sent,
    Received(Parcel),
    Closed,
}

/// An operation that has gone ahead.
#[must_use]
pub struct Done {
    outcome: Outcome,
    partner: Option<(Entry, Outcome)>,
}

/// A value on its way to a receiver.
pub struct Parcel {
    message: Option<Message>,
    number: u64,
    to: IsolateId,
    from: Arc<Channel>,
}

impl Channel {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, state: Mutex::default() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Gives the value back if the sender would have to wait.
    pub fn try_send(self: &Arc<Self>, state: &mut State, message: Message) -> Result<Done, Message> {
        if state.closed {
            return Ok(Done { outcome: Outcome::Closed, partner: None });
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
        Ok(Done { outcome: Outcome::Sent, partner })
    }

    pub fn try_recv(self: &Arc<Self>, state: &mut State, by: &Handle, can_wait: bool) -> Option<Done> {
        let isolate = std::ptr::from_ref(by).addr();
        // Returned values can leave the buffer over its capacity.
        let sender = (state.len() <= self.capacity).then(|| state.claim_sender()).flatten();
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
        Some(Done { outcome, partner })
    }

    /// False if it was closed already.
    pub fn close(&self, error: Option<Message>) -> bool {
        let mut state = self.lock();
        if std::mem::replace(&mut state.closed, true) {
            return false;
        }
        state.error = error;
        let (receivers, senders) = (state.take_hopeless_receivers(), std::mem::take(&mut state.senders));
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

    /// Notes that a waiter has left an entry behind. Sweeping only now and then keeps cancelling cheap.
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

    /// A value that was returned keeps its number.
    fn received(
        self: &Arc<Self>,
        state: &mut State,
        to: IsolateId,
        number: Option<u64>,
        message: Message,
    ) -> Outcome {
        *state.unopened_parcels.entry(to).or_default() += 1;
        state.last_parcel += 1;
        let number = number.unwrap_or(state.last_parcel);
        Outcome::Received(Parcel { message: Some(message), number, to, from: self.clone() })
    }
}

impl Holder for Channel {
    fn drop_messages(&self) {
        let _dropped_unlocked = std::mem::take(&mut *self.lock());
    }
}

fn wake_as_closed(entries: impl IntoIterator<Item = Entry>) {
    entries.into_iter().filter(|entry| entry.waiter.claim()).for_each(|entry| entry.wake(Outcome::Closed));
}

impl State {
    fn len(&self) -> usize {
        self.returned.len() + self.buffer.len()
    }

    /// Whether an empty channel will stay so. What is on its way to the asking isolate would end with it.
    fn is_drained_for(&self, isolate: IsolateId) -> bool {
        self.closed && self.unopened_parcels.keys().all(|&holder| holder == isolate)
    }

    fn take_hopeless_receivers(&mut self) -> VecDeque<Entry> {
        if !self.closed {
            return VecDeque::new();
        }
        let (hopeless, waiting) = std::mem::take(&mut self.receivers)
            .into_iter()
            .partition(|entry| self.is_drained_for(entry.isolate()));
        self.receivers = waiting;
        hopeless
    }

    pub fn enqueue(&mut self, entry: Entry, to_send: Option<Message>) {
        match to_send {
            Some(message) => self.senders.push_back((entry, message)),
            None => self.receivers.push_back(entry),
        }
    }

    fn claim_receiver(&mut self) -> Option<Entry> {
        std::iter::from_fn(|| take_front(&mut self.receivers)).find(|entry| entry.waiter.claim())
    }

    fn claim_sender(&mut self) -> Option<(Entry, Message)> {
        std::iter::from_fn(|| take_front(&mut self.senders)).find(|(entry, _)| entry.waiter.claim())
    }
}

impl Waiter {
    pub fn new(js: &Js, id: WaitId, cases: usize) -> Arc<Self> {
        let (isolate, _charge) = (Realm::of(js).handle.clone(), budget::charge(js, 192 + 64 * cases));
        Arc::new(Self { claimed: AtomicBool::new(false), isolate, id, _charge })
    }

    /// True for the one caller that gets to finish it. A waiter whose isolate is ending has no such caller.
    pub fn claim(&self) -> bool {
        !self.claimed.swap(true, AcqRel) && self.isolate.exit().is_none()
    }

    fn is_claimed(&self) -> bool {
        self.claimed.load(Acquire)
    }
}

impl Entry {
    fn isolate(&self) -> IsolateId {
        Arc::as_ptr(&self.waiter.isolate).addr()
    }

    fn wake(self, outcome: Outcome) {
        let (id, case) = (self.waiter.id, self.case);
        self.waiter.isolate.post(move |js| complete(js, id, case, outcome));
    }
}

impl Done {
    /// Wakes the other side. Call it with no channel locked.
    pub fn finish(self) -> Outcome {
        if let Some((entry, outcome)) = self.partner {
            entry.wake(outcome);
        }
        self.outcome
    }
}

impl Parcel {
    pub fn open(mut self) -> Message {
        self.message.take().expect("only `drop` takes it otherwise")
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        let mut state = self.from.lock();
        match state.unopened_parcels.get_mut(&self.to) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = state.unopened_parcels.remove(&self.to),
        }
        let Some(message) = self.message.take() else {
            let receivers = state.take_hopeless_receivers();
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

/// Buffered values hold channels that hold values, to any depth, so only the outermost drop does the work.
impl Drop for Channel {
    fn drop(&mut self) {
        thread_local!(static DYING: RefCell<Option<Vec<State>>> = const { RefCell::new(None) });
        let mut own = Some(std::mem::take(self.state.get_mut().unwrap()));
        DYING.with_borrow_mut(|dying| match dying {
            Some(dying) => dying.extend(own.take()),
            None => *dying = Some(Vec::new()),
        });
        if own.take().is_some() {
            while DYING.with_borrow_mut(|dying| dying.as_mut()?.pop()).is_some() {}
            DYING.set(None);
        }
    }
}
