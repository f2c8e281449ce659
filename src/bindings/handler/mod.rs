//! The natives of a program that answers HTTP requests as a Worker, a Node server or a Deno one does.
//!
//! `events.rs` takes events from the isolate's dispatcher (see `src/dispatch/`) to JavaScript. `incoming.rs` reads a
//! request's body, and `outgoing.rs` sends the response.

mod events;
mod incoming;
mod outgoing;
mod scheduled;

use std::sync::Arc;

pub(super) use events::HandlerState;
pub use events::install;
use events::{on_unload, ready};
use incoming::{discard, forward_body, read};
pub(super) use outgoing::parse_headers;
use outgoing::respond;
pub(super) use outgoing::{UNCHARGED_BYTES, to_body as whole_or_piped_body};
use scheduled::{end_run, on_scheduled};

use super::host::Host;
use crate::dispatch::{EventKey, EventObserver, Exchange, Failure, Level, ScriptError};
use crate::engine::native::{Binding, BufferView, FromJs, Js, Result, Value, natives};
use crate::program::IsolateInfo;

pub const BINDING: Binding = Binding {
    name: "handler",
    natives: natives! {
        "ready" => ready(dispatch, abort, forget, warnings),
        "warn" => warn(text),
        "explainWaiting" => explain_waiting(reason),
        "onUnload" => on_unload(hook),
        "refuseToStart" => refuse_to_start(reason),
        "read" => read(body, done),
        "forward" => forward_body(body, pipe, length, done),
        "discard" => discard(body),
        "respond" => respond(key, status, reason, headers, body, is_last),
        "fail" => fail(key, limit),
        "close" => close(key),
        "isOpen" => is_open(key),
        "onScheduled" => on_scheduled(hook),
        "endRun" => end_run(key, error, no_retry),
    },
};

/// The limits that throw an exception when a script reaches them.
const THROWN_LIMITS: [&str; 7] = ["workers", "timers", "sockets", "files", "memory", "calls", "call_depth"];

/// The most bytes that are kept of one write to standard output or error.
const MAX_LOG_BYTES: usize = 16 << 10;

/// Sends a write to standard output or error to the program's observer. Returns false if the program has no observer.
pub(super) fn divert_output<'s>(js: &mut Js<'s, '_>, fd: i32, chunk: Value<'s>) -> bool {
    let info = IsolateInfo::of(js);
    let Some(observer) = info.program.state.find::<Arc<dyn EventObserver>>() else { return false };
    let mut bytes = Vec::new();
    let whole = if let Ok(text) = chunk.try_cast::<v8::String>() {
        bytes.resize(MAX_LOG_BYTES.min(3 * text.length()), 0);
        let mut taken = 0;
        let size = text.write_utf8_v2(js, &mut bytes, v8::WriteFlags::kReplaceInvalidUtf8, Some(&mut taken));
        bytes.truncate(size);
        taken == text.length()
    } else {
        BufferView::from_js(js, chunk).is_some_and(|view| {
            bytes.extend(view.bytes(js).iter().take(MAX_LOG_BYTES));
            view.byte_length() == bytes.len()
        })
    };
    let text = String::from_utf8_lossy(bytes.trim_ascii_end()) + if whole { "" } else { " [cut short]" };
    let level = if fd == 2 { Level::Error } else { Level::Info };
    let exchange = current_exchange(js);
    if let Some(exchange) = &exchange
        && level == Level::Error
        && info.program.state.find::<Arc<Host>>().is_some()
    {
        exchange.set_script_error(ScriptError::Logged(text.to_string()));
    }
    observer.output(level, exchange.map(|exchange| exchange.id), &text);
    true
}

/// The open exchange in whose asynchronous context the running code is.
pub(super) fn current_exchange(js: &mut Js) -> Option<Arc<Exchange>> {
    let handler = HandlerState::of(js).ok()?;
    handler.dispatcher.exchange(handler.current_event(js)?)
}

fn refuse_to_start(js: &mut Js, reason: String) -> Result<()> {
    HandlerState::of(js)?.dispatcher.end(Failure::UNLOADABLE, None, for_log(&reason));
    Ok(())
}

fn warn(js: &mut Js, text: String) -> Result<()> {
    HandlerState::of(js)?.dispatcher.observer.notice(Level::Warn, None, for_log(&text));
    Ok(())
}

/// Records what the program is waiting for, to be shown if it does not load in time.
fn explain_waiting(js: &mut Js, reason: String) -> Result<()> {
    HandlerState::of(js)?.dispatcher.set_reason_for_waiting(for_log(&reason).into());
    Ok(())
}

fn for_log(text: &str) -> &str {
    text[..text.floor_char_boundary(MAX_LOG_BYTES)].trim_end()
}

/// Fails an event whose handler threw. `limit` names the limit that caused the exception, if one did.
fn fail(js: &mut Js, key: EventKey, limit: Option<String>) -> Result<()> {
    let failure = match THROWN_LIMITS.into_iter().find(|known| Some(*known) == limit.as_deref()) {
        Some("memory") => Failure::MEMORY,
        limit => Failure { limit, ..Failure::EXCEPTION },
    };
    if let Some(exchange) = HandlerState::of(js)?.dispatcher.exchange(key) {
        exchange.fail(failure);
    }
    Ok(())
}

fn is_open(js: &mut Js, key: EventKey) -> Result<bool> {
    Ok(HandlerState::of(js)?.dispatcher.exchange(key).is_some())
}

/// Closes an event whose response is over, and whose `waitUntil` promises have all settled.
fn close(js: &mut Js, key: EventKey) -> Result<()> {
    HandlerState::of(js).map(|handler| handler.close(key))
}
