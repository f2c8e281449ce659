//! Telling a tenant that is broken from a process that has run out of descriptors or threads.

use super::version::Unloadable;
use crate::dispatch::Failure;
use crate::sched::{self, Exhausted};

/// The server lacks a descriptor, a thread or a process.
pub const SHORTAGE: Failure = Failure::overload("server.resources");

/// A shortage makes a load fail with any error, even that a module is missing. So the process is looked at
/// and not the error, and only after a failure, which costs a load that succeeds nothing.
pub fn excuse(unloadable: Unloadable) -> Unloadable {
    let may_be_innocent = [Failure::UNLOADABLE, Failure::NO_ROOM].contains(&unloadable.failure);
    match may_be_innocent.then(shortage).flatten() {
        Some(exhausted) => Unloadable { failure: SHORTAGE, reason: exhausted.to_string(), ..unloadable },
        None => unloadable,
    }
}

pub fn shortage() -> Option<Exhausted> {
    if sched::is_short_of_descriptors() {
        return Some(Exhausted::Descriptors);
    }
    // TypeScript is stripped on a thread of its own.
    (sched::is_out_of_threads() || std::thread::Builder::new().spawn(|| {}).is_err())
        .then_some(Exhausted::Threads)
}
