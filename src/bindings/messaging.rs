//! The natives for message ports and the structured clone, which `src/messaging/` implements.

use std::sync::Arc;

use crate::engine::native::{self, Binding, Js, Result, Value, natives};
use crate::engine::realm::Realm;
pub(super) use crate::messaging::Message;
use crate::messaging::{Broadcasts, Cycles, MessagePort, PortId, Ports, Transfer};
use crate::program::IsolateInfo;

pub const BINDING: Binding = Binding {
    name: "messaging",
    natives: natives! {
        "setHooks" => set_hooks(hooks),
        "clone" => clone(value, transfer),
        "cloneInto" => clone_into(value, transfer, neighbour),
        "isPlainTree" => is_plain_tree(value),
        "channel" => channel(),
        "broadcast" => broadcast(name),
        "post" => post(id, value, transfer),
        "receive" => receive(id),
        "isExhausted" => is_exhausted(id),
        "listen" => listen(id, started),
        "beginClose" => begin_close(id),
        "close" => close(id),
    },
};

fn set_hooks<'s>(js: &mut Js<'s, '_>, hooks: v8::Local<'s, v8::Object>) -> Result<()> {
    Ports::of(js).hooks.get_or_init(|| v8::Global::new(js, hooks));
    Ok(())
}

fn clone<'s>(js: &mut Js<'s, '_>, value: Value<'s>, transfer: Option<Transfer<'s>>) -> Result<Value<'s>> {
    Ok(Message::serialize(js, value, transfer)?.deserialize(js)?.0)
}

/// Like `clone`, but makes the copy in the context that made `neighbour`.
fn clone_into<'s>(
    js: &mut Js<'s, '_>,
    value: Value<'s>,
    transfer: Transfer<'s>,
    neighbour: v8::Local<v8::Object>,
) -> Result<Value<'s>> {
    let message = Message::serialize(js, value, Some(transfer))?;
    let context = neighbour.get_creation_context(js).unwrap_or(js.get_current_context());
    Ok(message.deserialize(&mut v8::ContextScope::new(js, context))?.0)
}

fn is_plain_tree<'s>(js: &mut Js<'s, '_>, value: Value<'s>) -> Result<bool> {
    Ok(native::is_plain_tree(js, value))
}

fn channel(js: &mut Js) -> Result<(PortId, PortId)> {
    let ports = Ports::of(js);
    let realm = Realm::of(js);
    let [one, other] = MessagePort::pair(js);
    IsolateInfo::of(js).program.state.get_or_default::<Cycles>().note(one.queue());
    IsolateInfo::of(js).program.state.get_or_default::<Cycles>().note(other.queue());
    Ok((ports.adopt(&realm, one), ports.adopt(&realm, other)))
}

fn broadcast(js: &mut Js, name: String) -> Result<PortId> {
    Ok(Ports::of(js).adopt(
        &Realm::of(js),
        MessagePort::subscribe(
            js,
            IsolateInfo::of(js).program.state.get_or_default::<Arc<Broadcasts>>(),
            name,
        ),
    ))
}

/// A message for a closed port is still checked, and what it transfers is still given up.
fn post<'s>(
    js: &mut Js<'s, '_>,
    id: Option<PortId>,
    value: Value<'s>,
    transfer: Option<Transfer<'s>>,
) -> Result<()> {
    // Look up the peer before serializing, since a getter in `value` may close the port and the port's number may
    // be reused.
    let peer = id.and_then(|id| Some(Ports::of(js).open.borrow().get(id)?.peer()));
    let message = Message::serialize(js, value, transfer)?;
    peer.map_or(Ok(()), |peer| peer.send(message))
}

/// `[value, ports]`, or `undefined` if no message is waiting.
fn receive<'s>(js: &mut Js<'s, '_>, id: PortId) -> Result<Option<(Value<'s>, Option<Value<'s>>)>> {
    let message = Ports::of(js).queue(id).and_then(|queue| queue.pop());
    message.map(|message| message.deserialize(js)).transpose()
}

fn is_exhausted(js: &mut Js, id: PortId) -> Result<bool> {
    Ok(Ports::of(js).queue(id).is_none_or(|queue| queue.is_exhausted()))
}

fn listen(js: &mut Js, id: PortId, started: bool) -> Result<()> {
    if let Some(queue) = Ports::of(js).queue(id) {
        queue.set_started(started);
    }
    Ok(())
}

/// Stops delivery to a port. Messages that have arrived can still be read with `receive`, until `close`.
fn begin_close(js: &mut Js, id: PortId) -> Result<()> {
    if let Some(queue) = Ports::of(js).queue(id) {
        queue.set_closing();
    }
    Ok(())
}

fn close(js: &mut Js, id: PortId) -> Result<()> {
    Ports::of(js).disown(id);
    Ok(())
}
