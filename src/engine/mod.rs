//! V8: the platform, isolates, the event loop, limits and module linking.
//!
//! An isolate and its event loop are one G. [`Launch::spawn`] starts one, and [`Handle`] is how other
//! threads reach it. Which natives it has is up to the caller of [`init`].

mod activity;
mod boot;
mod bootstrap;
pub mod budget;
pub mod builtins;
pub mod compile;
pub mod event_loop;
mod family;
pub mod fatal;
mod gc_pauses;
mod handle;
mod heap_pages;
mod isolate;
mod launch;
mod limits;
pub mod modules;
pub mod native;
pub mod ops;
mod page_pool;
mod platform;
mod probe;
pub mod realm;
mod scavenger;
mod spare;
mod v8_tasks;
mod vtable;

pub use activity::Activity;
pub use budget::{Budget, Lifetime, Quotas};
pub use family::Family;
pub use handle::{Exit, Handle};
pub use launch::Launch;
pub use limits::Limits;
pub use platform::init;
pub use probe::take_shared_locks;
pub use scavenger::scavenge;
