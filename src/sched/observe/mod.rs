//! Watching a scheduler: events, traces, counters and dumps.

pub mod dump;
pub mod observer;
pub mod stats;
#[cfg(not(loom))]
pub mod trace;
