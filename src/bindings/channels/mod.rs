//! Channels between isolates. JavaScript holds the promises, and numbers the operations that wait.

mod channel;
mod select;

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::sync::Arc;

use channel::{Channel, ChannelWaiter, CompletedOp, Outcome, WaitEntry};
use select::Case;

use crate::engine::event_loop::callback;
use crate::engine::native::{Binding, IntoJs, Js, Resource, Result, Throw, Value, caught, natives};
use crate::engine::realm::{Realm, RealmState, state};
use crate::messaging::Cycles;
use crate::messaging::{Message, Transfer};
use crate::program::IsolateInfo;

pub const BINDING: Binding = Binding {
    name: "channels",
    natives: natives! {
        "setListener" => set_listener(listener),
        "create" => create(capacity),
        "measure" => measure(channel),
        "send" => send(id, channel, value, transfer),
        "recv" => recv(id, channel),
        "select" => select(id, channels, values),
        "cancel" => cancel(id),
        "close" => close(channel, error),
        "error" => error(channel),
    },
};

type WaitId = u64;
/// A waiter, and the channels whose queues it is in.
type PendingWait = (Arc<ChannelWaiter>, Vec<Arc<Channel>>);

/// How an operation ended, as JavaScript is told.
#[derive(Clone, Copy)]
enum Status {
    Ok,
    Closed,
    /// The value is the error from reading what was received.
    Unreadable,
}

#[derive(Default)]
struct Waits {
    pending: RefCell<BTreeMap<WaitId, PendingWait>>,
    listener: OnceCell<v8::Global<v8::Function>>,
}

impl RealmState for Waits {
    fn release(&self) {
        let pending =
            self.pending.try_borrow_mut().map(|mut all| std::mem::take(&mut *all)).unwrap_or_default();
        for (waiter, channels) in pending.values() {
            waiter.claim();
            for channel in channels {
                channel.forget_entry();
            }
        }
    }
}

/// Sets the function that is called with `(id, case, status, value)` when an operation that waited has ended.
fn set_listener(js: &mut Js, listener: v8::Local<v8::Function>) -> Result<()> {
    state::<Waits>(js).listener.get_or_init(|| v8::Global::new(js, listener));
    Ok(())
}

fn create(js: &mut Js, capacity: usize) -> Result<Resource<Channel>> {
    let channel = Resource::new(Channel::new(capacity));
    IsolateInfo::of(js).program.state.get_or_default::<Cycles>().note(&channel.0);
    Ok(channel)
}

/// The channel's length and capacity.
fn measure(_: &mut Js, channel: Resource<Channel>) -> Result<(usize, usize)> {
    Ok((channel.len(), channel.capacity))
}

/// Whether the channel was open, or `undefined` if the send waits.
fn send<'s>(
    js: &mut Js<'s, '_>,
    id: WaitId,
    channel: Resource<Channel>,
    value: Value<'s>,
    transfer: Option<Transfer<'s>>,
) -> Result<Option<bool>> {
    let message = Message::serialize_compact(js, value, transfer)?;
    let mut state = channel.lock();
    let done = channel
        .0
        .try_send(&mut state, message)
        .map_err(|message| state.enqueue(wait_on(js, id, &channel.0), Some(message)));
    drop(state);
    Ok(done.ok().map(|done| matches!(done.finish(), Outcome::Sent)))
}

/// `[status, value]`, or `undefined` if the receive waits.
fn recv<'s>(js: &mut Js<'s, '_>, id: WaitId, channel: Resource<Channel>) -> Result<Option<(u32, Value<'s>)>> {
    let mut state = channel.lock();
    let done = channel.0.try_recv(&mut state, &Realm::of(js).handle, true);
    if done.is_none() {
        state.enqueue(wait_on(js, id, &channel.0), None);
    }
    drop(state);
    done.map(CompletedOp::finish).map(|outcome| unpack(js, outcome)).transpose()
}

/// `values` has `[value]` for a send and nothing for a receive. Without `id`, nothing waits.
/// Gives `[case, [status, value]]`, or `undefined` if no case can go ahead.
fn select<'s>(
    js: &mut Js<'s, '_>,
    id: Option<WaitId>,
    channels: Vec<Resource<Channel>>,
    values: Vec<Option<Vec<Value<'s>>>>,
) -> Result<Option<(usize, (u32, Value<'s>))>> {
    let mut cases = Vec::new();
    for (channel, value) in channels.iter().zip(values) {
        let to_send = value
            .and_then(|mut boxed| boxed.pop())
            .map(|value| Message::serialize_compact(js, value, None))
            .transpose()?;
        cases.push(Case { channel: channel.0.clone(), to_send });
    }
    let waiter = id.map(|id| ChannelWaiter::new(js, id, cases.len()));
    if let Some((case, outcome)) = select::select(cases, &Realm::of(js).handle, waiter.as_ref()) {
        return Ok(Some((case, unpack(js, outcome)?)));
    }
    if let Some((id, waiter)) = id.zip(waiter) {
        state::<Waits>(js)
            .pending
            .borrow_mut()
            .insert(id, (waiter, channels.into_iter().map(|channel| channel.0).collect()));
    }
    Ok(None)
}

/// Cancels a waiting operation. Returns false if the operation has already completed and its outcome is on its way.
fn cancel(js: &mut Js, id: WaitId) -> Result<bool> {
    let waits = state::<Waits>(js);
    let cancelled = waits.pending.borrow().get(&id).is_some_and(|(waiter, _)| waiter.claim());
    let removed = if cancelled { waits.pending.borrow_mut().remove(&id) } else { None };
    if let Some((_, channels)) = &removed {
        for channel in channels {
            channel.forget_entry();
        }
    }
    Ok(cancelled)
}

/// `error` is a description from `internal/worker/errors`. False if the channel was closed already.
fn close<'s>(js: &mut Js<'s, '_>, channel: Resource<Channel>, error: Option<Value<'s>>) -> Result<bool> {
    Ok(channel.close(error.map(|error| Message::serialize(js, error, None)).transpose()?))
}

/// The description that the channel was closed with, if it was closed with one.
fn error<'s>(js: &mut Js<'s, '_>, channel: Resource<Channel>) -> Result<Option<Value<'s>>> {
    channel.error()?.map(|message| Ok(message.deserialize(js)?.0)).transpose()
}

fn wait_on(js: &mut Js, id: WaitId, channel: &Arc<Channel>) -> WaitEntry {
    let waiter = ChannelWaiter::new(js, id, 1);
    state::<Waits>(js).pending.borrow_mut().insert(id, (waiter.clone(), vec![channel.clone()]));
    WaitEntry { waiter, case: 0 }
}

fn complete(js: &mut Js, id: WaitId, case: usize, outcome: Outcome) -> Result<()> {
    let waits = state::<Waits>(js);
    let channels = waits.pending.borrow_mut().remove(&id).map(|(_, channels)| channels).unwrap_or_default();
    for (index, channel) in channels.iter().enumerate() {
        if index != case {
            channel.forget_entry();
        }
    }
    callback(js, |js| {
        let listener = v8::Local::new(js, waits.listener.get().ok_or(Throw::Pending)?);
        let (status, value) = unpack(js, outcome)?;
        let arguments = [id.into_js(js)?, case.into_js(js)?, status.into_js(js)?, value];
        Realm::of(js).invoke(js, listener, &arguments).map(drop)
    })
}

fn unpack<'s>(js: &mut Js<'s, '_>, outcome: Outcome) -> Result<(u32, Value<'s>)> {
    let (status, value) = match outcome {
        Outcome::Sent => (Status::Ok, ().into_js(js)?),
        Outcome::Closed => (Status::Closed, ().into_js(js)?),
        Outcome::Received(delivery) => match caught(js, |js| delivery.open().deserialize(js))? {
            Ok((value, _)) => (Status::Ok, value),
            Err(error) => (Status::Unreadable, error),
        },
    };
    Ok((status as u32, value))
}
