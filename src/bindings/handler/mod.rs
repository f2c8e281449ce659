//! A program that answers HTTP requests as a Worker, a Node server or a Deno one does.
//!
//! A request is an [`Exchange`], which a [`Call`] puts on an isolate's [`Desk`]. `dispatch.rs` takes it
//! from there to JavaScript, and `ledger.rs` counts its CPU time.

mod call;
mod desk;
mod dispatch;
mod exchange;
mod failure;
mod incoming;
mod ledger;
mod outgoing;

pub use call::Call;
pub use desk::{Desk, Loaded, Ready, Refusal, RequestLimits};
pub use dispatch::install;
use dispatch::{Clerk, on_unload, ready};
pub use exchange::{Exchange, Reply, Report, RequestLine};
pub use failure::Failure;
pub use incoming::STALL_TIMEOUT;
use incoming::{discard, read};
use ledger::Key;
use outgoing::respond;

use super::program::Member;
use crate::engine::native::{Binding, FromJs, Js, Result, Value, View, natives};
use crate::sched::Nanos;

pub const BINDING: Binding = Binding {
    name: "handler",
    natives: natives! {
        "ready" => ready(dispatch, abort, forget, warnings),
        "warn" => warn(text),
        "explainWaiting" => explain_waiting(reason),
        "onUnload" => on_unload(hook),
        "refuseToStart" => refuse_to_start(reason),
        "read" => read(body, done),
        "discard" => discard(body),
        "respond" => respond(key, status, reason, headers, body, is_last),
        "fail" => fail(key, limit),
        "close" => close(key),
        "isOpen" => is_open(key),
    },
};

/// The limits that a script meets as exceptions.
const THROWN_LIMITS: [&str; 5] = ["workers", "timers", "sockets", "files", "memory"];

/// A longer write to standard output is cut short.
const MAX_LOG_BYTES: usize = 16 << 10;

/// Hears what a handler does. It is called from any thread, and must not block.
pub trait Observer: Send + Sync {
    /// A request is over, with all its `waitUntil` work.
    fn report(&self, report: &Report);

    /// This much CPU time will be in a report. It is called with a lock held, as the time stops being in flight.
    fn count_request_cpu(&self, _cpu: Nanos) {}

    /// What the program printed, and its exceptions.
    fn output(&self, _level: Level, _request: Option<u64>, _text: &str) {}

    /// What the runtime has to say of it.
    fn notice(&self, _level: Level, _request: Option<u64>, _text: &str) {}

    /// The program was ended while it served.
    fn ended(&self, _failure: Failure, _request: Option<u64>, _reason: &str, _has_requests: bool) {}

    /// One of its threads was lost, and only a new process can get that back.
    fn damaged(&self) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Info,
    Warn,
    Error,
}

/// Sends a write to standard output or error to the program's observer. False if it has none.
pub(super) fn divert_output<'s>(js: &mut Js<'s, '_>, fd: i32, chunk: Value<'s>) -> bool {
    let member = Member::of(js);
    let Some(observer) = &member.program.startup.observer else { return false };
    let mut bytes = Vec::new();
    let whole = if let Ok(text) = chunk.try_cast::<v8::String>() {
        bytes.resize(MAX_LOG_BYTES.min(3 * text.length()), 0);
        let mut taken = 0;
        let size = text.write_utf8_v2(js, &mut bytes, v8::WriteFlags::kReplaceInvalidUtf8, Some(&mut taken));
        bytes.truncate(size);
        taken == text.length()
    } else {
        View::from_js(js, chunk).is_some_and(|view| {
            bytes.extend(view.bytes().iter().take(MAX_LOG_BYTES));
            view.bytes().len() == bytes.len()
        })
    };
    let text = String::from_utf8_lossy(bytes.trim_ascii_end()) + if whole { "" } else { " [cut short]" };
    observer.output(if fd == 2 { Level::Error } else { Level::Info }, current_request(js), &text);
    true
}

/// The id of the open exchange in whose asynchronous context the running code is.
pub(super) fn current_request(js: &mut Js) -> Option<u64> {
    let clerk = Clerk::of(js).ok()?;
    Some(clerk.desk.exchange(clerk.current_request(js)?)?.id)
}

fn refuse_to_start(js: &mut Js, reason: String) -> Result<()> {
    Clerk::of(js)?.desk.end(Failure::UNLOADABLE, None, for_log(&reason));
    Ok(())
}

fn warn(js: &mut Js, text: String) -> Result<()> {
    Clerk::of(js)?.desk.observer.notice(Level::Warn, None, for_log(&text));
    Ok(())
}

/// For the error that says that the program did not load in time.
fn explain_waiting(js: &mut Js, reason: String) -> Result<()> {
    Clerk::of(js)?.desk.set_reason_for_waiting(for_log(&reason).into());
    Ok(())
}

fn for_log(text: &str) -> &str {
    text[..text.floor_char_boundary(MAX_LOG_BYTES)].trim_end()
}

/// The handler threw, perhaps because of the named limit.
fn fail(js: &mut Js, key: Key, limit: Option<String>) -> Result<()> {
    let failure = match THROWN_LIMITS.into_iter().find(|known| Some(*known) == limit.as_deref()) {
        Some("memory") => Failure::MEMORY,
        limit => Failure { limit, ..Failure::EXCEPTION },
    };
    Clerk::of(js)?.desk.exchange(key).iter().for_each(|exchange| exchange.fail(failure));
    Ok(())
}

fn is_open(js: &mut Js, key: Key) -> Result<bool> {
    Ok(Clerk::of(js)?.desk.exchange(key).is_some())
}

/// The response is over, and so is all that `waitUntil` was given.
fn close(js: &mut Js, key: Key) -> Result<()> {
    Clerk::of(js).map(|clerk| clerk.close(key))
}
