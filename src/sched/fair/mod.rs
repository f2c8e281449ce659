//! Who runs next when Ps are scarce: CPU accounts, the fair queue, and policies from outside.

pub mod decisions;
pub mod group;
pub mod meter;
pub mod ordered;
pub mod policy;
pub mod progress;
mod queue;
mod short;
