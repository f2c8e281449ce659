//! Telling a tenant that is broken from a process that has run out of descriptors or threads.

use super::version::LoadFailure;
use crate::dispatch::Failure;
use crate::sched::{self, Exhausted};

/// The server lacks a descriptor, a thread or a process.
pub const SHORTAGE: Failure = Failure::overload("server.resources");

/// Puts a failed load down to the server if the process is out of descriptors or threads. A shortage can cause any
/// error, even that a module is missing, so this checks the process and ignores the error. Successful loads do not pay
/// for the check.
pub fn blame_shortage(load_failure: LoadFailure) -> LoadFailure {
    let may_be_innocent = [Failure::UNLOADABLE, Failure::NO_ROOM].contains(&load_failure.failure);
    if !may_be_innocent {
        return load_failure;
    }
    match shortage() {
        Some(exhausted) => LoadFailure { failure: SHORTAGE, reason: exhausted.to_string(), ..load_failure },
        None => load_failure,
    }
}

pub fn shortage() -> Option<Exhausted> {
    if sched::is_short_of_descriptors() {
        return Some(Exhausted::Descriptors);
    }
    // Try to start a plain thread too, since TypeScript is stripped on a thread of its own.
    (sched::is_out_of_threads() || std::thread::Builder::new().spawn(|| {}).is_err())
        .then_some(Exhausted::Threads)
}
