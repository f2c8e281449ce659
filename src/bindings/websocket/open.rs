//! Opening a socket: as the answer to a request, or on the connection of a `fetch` that got a 101.

use std::sync::{Arc, Weak};
use std::time::Duration;

use hyper::header::HeaderMap;

use super::buffers::SocketInput;
use super::sockets::{self, SocketId};
use crate::bindings::fetch::OpenDownload;
use crate::bindings::handler::{HandlerState, parse_headers};
use crate::bindings::services::StreamedReply;
use crate::dispatch::{AcceptedWebSocket, Dispatcher, EventKey};
use crate::engine::native::{FromJs, Js, Resource, Result, Throw, Value};
use crate::net::websocket::{self, Role, SocketFraming, WebSocketChannel, WebSocketDriver, WebSocketLimits};
use crate::program::IsolateInfo;
use crate::sched;

/// For a program that answers no requests. A text of this size still fits in a string.
const SCRIPT_LIMITS: WebSocketLimits = WebSocketLimits { message: 256 << 20, buffer: usize::MAX };

pub fn new_key(_: &mut Js) -> Result<String> {
    Ok(websocket::new_key())
}

pub fn accept_key(_: &mut Js, key: String) -> Result<String> {
    Ok(websocket::accept_key(key.as_bytes()))
}

/// `body` is that of a response with the status 101, from the network or from a service binding.
pub fn adopt<'s>(
    js: &mut Js<'s, '_>,
    body: Value<'s>,
    on_arrival: v8::Local<v8::Function>,
) -> Result<SocketId> {
    let stream = match Resource::<OpenDownload>::from_js(js, body) {
        Some(download) => download.take_upgraded(),
        None => Resource::<StreamedReply>::from_js(js, body).and_then(|reply| reply.take_upgraded()),
    };
    let stream =
        stream.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The connection has not been upgraded"))?;
    // An app's workers and tasks have no `HandlerState`, but its limits apply to them.
    let dispatcher = IsolateInfo::of(js).program.state.find::<Weak<Dispatcher>>().and_then(|it| it.upgrade());
    let limits = dispatcher.as_ref().map_or(SCRIPT_LIMITS, |dispatcher| dispatcher.limits.websocket);
    let counted = dispatcher.map(|dispatcher| dispatcher.count_dialled_websocket());
    let input = SocketInput::new(js, WebSocketChannel::new(Role::Client, SocketFraming::Messages, limits));
    let driver = driver_of(input.clone(), None);
    sched::spawn("websocket", async move {
        driver.run(stream).await;
        drop(counted);
    });
    Ok(sockets::add(js, input, on_arrival))
}

/// Answers a request with a 101. `None` if nobody wants the response any more. `idle_timeout` is in seconds, and zero
/// means never.
pub fn accept<'s>(
    js: &mut Js<'s, '_>,
    key: EventKey,
    header_lines: v8::Local<'s, v8::String>,
    passes_frames: bool,
    idle_timeout: Option<u32>,
    on_arrival: v8::Local<v8::Function>,
) -> Result<Option<SocketId>> {
    let handler = HandlerState::of(js)?;
    let Some(exchange) = handler.dispatcher.exchange(key) else { return Ok(None) };
    let mut headers = HeaderMap::new();
    parse_headers(js, header_lines, &mut headers)?;
    let framing = if passes_frames { SocketFraming::Frames } else { SocketFraming::Messages };
    let channel = WebSocketChannel::new(Role::Server, framing, handler.dispatcher.limits.websocket);
    handler.dispatcher.add_websocket(key, &channel);
    let input = SocketInput::new(js, channel);
    let driver = driver_of(input.clone(), idle_timeout.map(|seconds| Duration::from_secs(seconds.into())));
    let is_wanted = exchange.upgrade(Box::new(AcceptedWebSocket { headers, driver }));
    Ok(is_wanted.then(|| sockets::add(js, input, on_arrival)))
}

fn driver_of(input: Arc<SocketInput>, idle_timeout: Option<Duration>) -> WebSocketDriver {
    let channel = input.channel().clone();
    WebSocketDriver { channel, idle_timeout, count_input: Box::new(move |bytes| input.set_size(bytes)) }
}
