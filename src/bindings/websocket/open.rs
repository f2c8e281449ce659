//! Opening a socket: as the answer to a request, or on the connection of a `fetch` that got a 101.

use std::time::Duration;

use hyper::header::HeaderMap;

use super::buffers::input_gauge;
use super::sockets::{self, SocketId};
use crate::bindings::fetch::OpenDownload;
use crate::bindings::handler::{HandlerState, parse_headers};
use crate::dispatch::{AcceptedWebSocket, EventKey};
use crate::engine::native::{Js, Resource, Result, Throw};
use crate::net::websocket::{self, Role, SocketFraming, WebSocketChannel, WebSocketDriver, WebSocketLimits};
use crate::sched;

/// For an isolate that answers no requests. A text of this size still fits in a string.
const SCRIPT_LIMITS: WebSocketLimits = WebSocketLimits { message: 256 << 20, buffer: usize::MAX };

pub fn new_key(_: &mut Js) -> Result<String> {
    Ok(websocket::new_key())
}

pub fn accept_key(_: &mut Js, key: String) -> Result<String> {
    Ok(websocket::accept_key(key.as_bytes()))
}

pub fn adopt(
    js: &mut Js,
    download: Resource<OpenDownload>,
    on_arrival: v8::Local<v8::Function>,
) -> Result<SocketId> {
    let stream = download.take_upgraded();
    let stream =
        stream.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The connection has not been upgraded"))?;
    let limits = HandlerState::of(js).map_or(SCRIPT_LIMITS, |handler| handler.dispatcher.limits.websocket);
    let channel = WebSocketChannel::new(Role::Client, SocketFraming::Messages, limits);
    let driver = WebSocketDriver { channel: channel.clone(), idle_timeout: None, gauge: input_gauge(js) };
    sched::spawn("websocket", driver.run(stream));
    Ok(sockets::add(js, channel, on_arrival))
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
    let idle_timeout = idle_timeout.map(|seconds| Duration::from_secs(seconds.into()));
    let driver = WebSocketDriver { channel: channel.clone(), idle_timeout, gauge: input_gauge(js) };
    handler.dispatcher.add_websocket(key, &channel);
    let is_wanted = exchange.upgrade(Box::new(AcceptedWebSocket { headers, driver }));
    Ok(is_wanted.then(|| sockets::add(js, channel, on_arrival)))
}
