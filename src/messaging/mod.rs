//! Values that travel between isolates: the structured clone, and the ports that carry messages.
//! JavaScript names an isolate's ports by number.

mod broadcast;
mod channel;
mod cycles;
mod flat;
mod host;
mod message;

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

pub use broadcast::Broadcasts;
pub use channel::{MessagePort, take_front};
use channel::{Next, PortQueue};
pub use cycles::{Cycles, MessageHolder};
pub use host::{host_kind_key, wasm_charge_key};
pub use message::{Message, Transfer};
use slab::Slab;

use crate::engine::event_loop::callback;
use crate::engine::native::{Eternal, IntoJs, Js, Result, Throw, Value, caught, get};
use crate::engine::realm::{Realm, RealmState, state};

pub type PortId = usize;

#[derive(Default)]
pub struct Ports {
    pub open: RefCell<Slab<MessagePort>>,
    /// The functions of `internal/messaging/clone` that this binding calls.
    pub hooks: OnceCell<v8::Global<v8::Object>>,
    on_event: OnceCell<Eternal<v8::Function>>,
}

impl RealmState for Ports {
    fn release(&self) {
        let _closed_unborrowed = self.open.try_borrow_mut().map(|mut open| std::mem::take(&mut *open));
    }
}

impl Ports {
    pub fn of(isolate: &v8::Isolate) -> Rc<Self> {
        state(isolate)
    }

    /// Makes this isolate the port's owner.
    pub fn adopt(&self, realm: &Realm, port: MessagePort) -> PortId {
        let queue = port.queue().clone();
        let id = self.open.borrow_mut().insert(port);
        queue.attach(realm.handle.clone(), id);
        id
    }

    /// Takes a port away from this isolate, with the messages that it has not delivered.
    pub fn disown(&self, id: PortId) -> Option<MessagePort> {
        self.open.borrow_mut().try_remove(id).inspect(|port| port.queue().detach())
    }

    pub fn queue(&self, id: PortId) -> Option<Arc<PortQueue>> {
        Some(self.open.borrow().get(id)?.queue().clone())
    }

    fn call_hook<'s>(&self, js: &mut Js<'s, '_>, name: &str, arguments: &[Value]) -> Result<Value<'s>> {
        let (hooks, hook) = self.hook(js, name)?;
        hook.call(js, hooks, arguments).ok_or(Throw::Pending)
    }

    /// The object that has the hooks, and one of them.
    fn hook<'s>(&self, js: &mut Js<'s, '_>, name: &str) -> Result<(Value<'s>, v8::Local<'s, v8::Function>)> {
        let hooks = self
            .hooks
            .get()
            .ok_or_else(|| Throw::error("ERR_INVALID_STATE", "internal/messaging/clone has not started"))?;
        let hooks = v8::Local::new(js, hooks);
        Ok((hooks.into(), get(js, hooks, name)?))
    }
}

/// The kind of event that is passed to the `onPortEvent` hook.
#[derive(Clone, Copy)]
enum PortEvent {
    Message,
    MessageError,
    Close,
}

/// Delivers the messages that were waiting when the call began. Later messages get a later turn, so that a port
/// cannot starve timers.
fn deliver(js: &mut Js, id: PortId, queue: &Arc<PortQueue>) -> Result<()> {
    let ports = Ports::of(js);
    let is_ours = || ports.open.borrow().get(id).is_some_and(|port| Arc::ptr_eq(port.queue(), queue));
    if !is_ours() {
        return Ok(());
    }
    for _ in 0..queue.begin_delivery() {
        if !is_ours() {
            break;
        }
        match queue.next() {
            Some(Next::Message(message)) => callback(js, |js| emit_message(js, &ports, id, message))?,
            Some(Next::Closed) => {
                ports.disown(id);
                return callback(js, |js| emit(js, &ports, id, PortEvent::Close, None, None));
            }
            None => break,
        }
    }
    Ok(())
}

fn emit_message(js: &mut Js, ports: &Ports, id: PortId, message: Message) -> Result<()> {
    match caught(js, |js| message.deserialize(js))? {
        Ok((value, transferred)) => emit(js, ports, id, PortEvent::Message, Some(value), transferred),
        Err(error) => emit(js, ports, id, PortEvent::MessageError, Some(error), None),
    }
}

fn emit<'s>(
    js: &mut Js<'s, '_>,
    ports: &Ports,
    id: PortId,
    event: PortEvent,
    value: Option<Value<'s>>,
    transferred: Option<Value<'s>>,
) -> Result<()> {
    let on_event = match ports.on_event.get() {
        Some(on_event) => on_event.get(js),
        None => {
            // An isolate that only clones never loads the module that has this hook.
            let on_event = ports.hook(js, "onPortEvent")?.1;
            ports.on_event.get_or_init(|| Eternal::new(js, on_event));
            on_event
        }
    };
    let arguments =
        [id.into_js(js)?, (event as u32).into_js(js)?, value.into_js(js)?, transferred.into_js(js)?];
    Realm::of(js).invoke(js, on_event, &arguments).map(drop)
}
