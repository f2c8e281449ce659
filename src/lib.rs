//! A JavaScript runtime with a Go-style scheduler.

#[cfg(feature = "js")]
mod bindings;
#[cfg(feature = "js")]
mod engine;
#[cfg(feature = "js")]
mod loader;
pub mod sched;
