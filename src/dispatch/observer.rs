//! How a server or an embedder hears what its programs do.

use std::sync::Arc;

use super::{EventReport, Failure};
use crate::program::SharedState;
use crate::sched::Nanos;

/// Hears what a handler does. It is called from any thread, and must not block.
pub trait EventObserver: Send + Sync {
    /// A request is over, with all its `waitUntil` work.
    fn report(&self, report: &EventReport);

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

/// A handler's program keeps its observer, which gets what the program writes to standard output and error.
impl SharedState for Arc<dyn EventObserver> {}
