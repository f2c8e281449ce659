//! How a server or an embedder hears what its programs do.

use std::sync::Arc;

use super::{EventReport, Failure};
use crate::program::SharedState;
use crate::sched::Nanos;

/// Hears what a handler does. Its methods are called from any thread, and must not block.
pub trait EventObserver: Send + Sync {
    /// Called when an event is over, with all its `waitUntil` work.
    fn report(&self, report: &EventReport);

    /// Called with the CPU time of events that have just closed, which their reports will also contain. The
    /// dispatcher's lock is held, so that the time is never counted both here and by `cpu_in_flight`.
    fn count_request_cpu(&self, _cpu: Nanos) {}

    /// Called for each message that the program takes from a WebSocket.
    fn count_websocket_message(&self) {}

    /// Called with what the program printed, including its exceptions.
    fn output(&self, _level: Level, _request: Option<u64>, _text: &str) {}

    /// Called with the runtime's own messages about the program.
    fn notice(&self, _level: Level, _request: Option<u64>, _text: &str) {}

    /// Called if the program is ended while it serves. `_request` is the request that caused this, if one did.
    fn ended(&self, _failure: Failure, _request: Option<u64>, _reason: &str, _has_requests: bool) {}

    /// Called when a thread that ran the program has been abandoned. Only a new process can recover what the thread
    /// held.
    fn damaged(&self) {}
}

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Info,
    Warn,
    Error,
}

/// A handler's program keeps its observer, which gets what the program writes to standard output and error.
impl SharedState for Arc<dyn EventObserver> {}
