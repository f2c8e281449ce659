//! The multi-tenant server: a folder of tenants, each in isolates of its own.
//!
//! It is several processes. The [supervisor](supervise) runs no JavaScript. It owns the sockets, the
//! settings and the secrets, and decides where each tenant runs. A [worker](work) accepts connections and
//! runs tenants, and may be replaced at any time. `protocol.rs` is what they say to each other.

mod app;
mod lease;
mod link;
mod log;
mod moves;
mod protocol;
mod settings;
mod signals;
mod socket;
mod stats;
mod supervisor;
#[cfg(test)]
mod wall_tests;
mod worker;

pub use app::has_entry;
pub use log::LogFormat;
pub use settings::DevProject;
pub use supervisor::{AccessLog, Check, Mode, Options, supervise};
pub use worker::work;
