//! What the scheduler needs from Linux and from the standard library: clocks, locks and the process's limits.

pub mod ceiling;
mod cgroup;
pub mod free;
pub mod os;
pub mod sync;
