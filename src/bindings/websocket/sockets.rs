//! An isolate's open sockets, and giving JavaScript what arrives on them. Each arrival is a callback of the loop.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Wake, Waker};

use super::buffers::SocketInput;
use crate::bindings::handler::HandlerState;
use crate::dispatch::EventKey;
use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Charge};
use crate::engine::event_loop::callback;
use crate::engine::native::{Bytes, IntoJs, Js, Result, Value};
use crate::engine::realm::{Realm, RealmState, state};
use crate::net::websocket::{CloseCause, FrameSplitter, Role, SocketArrival, WebSocketChannel};

pub type SocketId = u64;

/// The bytes that an idle socket takes outside the heap, with its driver and its request.
const OVERHEAD: usize = 2 << 10;
/// After this many arrivals on one socket, the rest of the loop has a turn.
const ARRIVALS_PER_TURN: usize = 64;

/// A socket as its isolate holds it.
pub struct ScriptSocket {
    pub channel: Arc<WebSocketChannel>,
    /// The start of a frame that the script has not finished writing, and the charge for its memory.
    pub unfinished_frame: RefCell<(FrameSplitter, Charge)>,
    on_arrival: v8::Global<v8::Function>,
    /// The asynchronous context in which the socket was opened.
    context: v8::Global<v8::Value>,
    /// The event that `context` belongs to.
    opener: Option<EventKey>,
    is_reading: Cell<bool>,
    waker: Waker,
    /// What has arrived stays counted after the driver has gone.
    _input: Arc<SocketInput>,
    _charge: Charge,
}

#[derive(Default)]
struct ScriptSockets {
    open: RefCell<BTreeMap<SocketId, Rc<ScriptSocket>>>,
    last_id: Cell<SocketId>,
}

impl RealmState for ScriptSockets {
    fn release(&self) {
        let Ok(open) = self.open.try_borrow() else { return };
        open.values().for_each(|socket| socket.close_unheard());
    }
}

impl ScriptSocket {
    /// Closes a socket whose script will hear no more of it.
    fn close_unheard(&self) {
        let is_client = self.channel.role == Role::Client;
        self.channel.close_because(if is_client { CloseCause::GOING_AWAY } else { CloseCause::SCRIPT_ENDED });
    }
}

/// Adds a socket, which is not read until `set_reading`. `js/types/bindings/websocket.d.ts` has the arguments of
/// `on_arrival`.
pub fn add(js: &mut Js, input: Arc<SocketInput>, on_arrival: v8::Local<v8::Function>) -> SocketId {
    let sockets = state::<ScriptSockets>(js);
    let id = sockets.last_id.get() + 1;
    sockets.last_id.set(id);
    let context = js.get_continuation_preserved_embedder_data();
    let socket = ScriptSocket {
        channel: input.channel().clone(),
        _input: input,
        unfinished_frame: RefCell::new((FrameSplitter::new(usize::MAX / 2), budget::charge(js, 0))),
        on_arrival: v8::Global::new(js, on_arrival),
        context: v8::Global::new(js, context),
        opener: HandlerState::of(js).ok().and_then(|handler| handler.current_event(js)),
        is_reading: Cell::new(false),
        waker: Arc::new(ArrivalWaker { isolate: Realm::of(js).handle.clone(), id }).into(),
        _charge: budget::charge(js, OVERHEAD),
    };
    sockets.open.borrow_mut().insert(id, Rc::new(socket));
    id
}

pub fn find(js: &Js, id: SocketId) -> Option<Rc<ScriptSocket>> {
    state::<ScriptSockets>(js).open.borrow().get(&id).cloned()
}

pub fn set_reading(js: &mut Js, id: SocketId, is_reading: bool) -> Result<()> {
    if let Some(socket) = find(js, id)
        && !socket.is_reading.replace(is_reading)
        && is_reading
    {
        socket.waker.wake_by_ref();
    }
    Ok(())
}

/// Closes a socket, of which the script then hears no more.
pub fn discard(js: &mut Js, id: SocketId) -> Result<()> {
    if let Some(socket) = remove(js, id) {
        socket.is_reading.set(false);
        socket.close_unheard();
    }
    Ok(())
}

fn remove(js: &Js, id: SocketId) -> Option<Rc<ScriptSocket>> {
    state::<ScriptSockets>(js).open.borrow_mut().remove(&id)
}

struct ArrivalWaker {
    isolate: Arc<IsolateHandle>,
    id: SocketId,
}

impl Wake for ArrivalWaker {
    fn wake(self: Arc<Self>) {
        let id = self.id;
        self.isolate.post(move |js| take_arrivals(js, id));
    }
}

fn take_arrivals(js: &mut Js, id: SocketId) -> Result<()> {
    let Some(socket) = find(js, id) else { return Ok(()) };
    let handler = Realm::of(js).find::<HandlerState>();
    for _ in 0..ARRIVALS_PER_TURN {
        let Some(arrival) = socket.channel.take(socket.is_reading.get(), &socket.waker) else {
            return Ok(());
        };
        if let SocketArrival::Ended(_) = arrival {
            remove(js, id);
        }
        let mut has_no_request = false;
        callback(js, |js| {
            let context = v8::Local::new(js, &socket.context);
            js.set_continuation_preserved_embedder_data(context);
            if let Some(handler) = &handler {
                handler.owner.set(handler.dispatcher.start_websocket_callback(socket.opener));
                has_no_request = handler.owner.get().is_none();
                if arrival.is_message(socket.channel.framing) {
                    handler.dispatcher.observer.count_websocket_message();
                }
            }
            let arguments = to_arguments(js, arrival)?;
            let on_arrival = v8::Local::new(js, &socket.on_arrival);
            Realm::of(js).invoke(js, on_arrival, &arguments).map(drop)
        })?;
        if let Some(handler) = handler.as_ref().filter(|_| has_no_request) {
            handler.owner.set(handler.dispatcher.switch(None));
        }
    }
    socket.waker.wake_by_ref();
    Ok(())
}

fn to_arguments<'s>(js: &mut Js<'s, '_>, arrival: SocketArrival) -> Result<[Value<'s>; 3]> {
    let none = ().into_js(js)?;
    let (kind, value, code) = match arrival {
        SocketArrival::Text(text) => (0, text.as_str().into_js(js)?, None),
        SocketArrival::Binary(bytes) => (0, Bytes(bytes.into()).into_js(js)?, None),
        SocketArrival::Close(code, reason) => (1, reason.as_str().into_js(js)?, code),
        SocketArrival::Flushed => (2, none, None),
        SocketArrival::Ended(None) => (3, none, None),
        SocketArrival::Ended(Some(fault)) => (3, fault.message.into_js(js)?, fault.code),
    };
    Ok([u32::into_js(kind, js)?, value, code.into_js(js)?])
}
