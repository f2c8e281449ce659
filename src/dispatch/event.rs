//! The kinds of event that an isolate can be given, and their replies.

use std::time::Duration;

use hyper::{HeaderMap, Response};

use super::{Failure, HandlerRequest, Occurrence};
use crate::net::http::Upload;
use crate::net::websocket::WebSocketDriver;

/// How long a client may keep a handler waiting for the next piece of a body.
pub const STALL_TIMEOUT: Duration = Duration::from_secs(30);

/// Work for an isolate. Every kind shares one queue, and has the same limits and billing.
#[allow(
    clippy::large_enum_variant,
    reason = "requests are the usual kind, and a box would cost each an allocation"
)]
pub enum IsolateEvent {
    Request(HandlerRequest),
    Call(ExportCall),
    Scheduled(Occurrence),
}

/// An embedder's call of a function that the module exports.
pub struct ExportCall {
    pub name: String,
    /// The JSON of an array.
    pub arguments: String,
}

pub enum EventReply {
    /// The answer to an [`IsolateEvent::Request`].
    Response(Response<Upload>),
    /// The answer to an [`IsolateEvent::Request`] that asked for a WebSocket.
    Upgraded(Box<AcceptedWebSocket>),
    /// The answer to an [`IsolateEvent::Call`]: its result as JSON. With `None`, the exchange has a [`ScriptError`].
    Value(Option<String>),
    Failed(Failure),
    /// The isolate ended before it had started on the event, so another isolate may be given it.
    NotStarted(Failure),
}

pub struct AcceptedWebSocket {
    /// The script's headers for the 101.
    pub headers: HeaderMap,
    /// Its `idle_timeout` is the script's choice, if that has made one. Zero means never.
    pub driver: WebSocketDriver,
}

/// Why an embedder's module gave no result for an event.
pub enum ScriptError {
    Threw(Box<Exception>),
    /// The result's JSON is over the `value` limit.
    ResultTooLarge,
    /// The event's last write to standard error, which is where a response that cannot be sent is explained.
    Logged(String),
}

/// What JavaScript threw. Each text is cut short at 16,384 characters.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{name}: {message}")]
#[non_exhaustive]
pub struct Exception {
    /// Such as `TypeError`. It is `Error` for a value that is no error.
    pub name: String,
    /// The error's message, or else the value as text.
    pub message: String,
    /// The error's `code`, if that is a string.
    pub code: Option<String>,
    /// The error's `stack`.
    pub stack: Option<String>,
}
