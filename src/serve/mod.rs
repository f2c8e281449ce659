//! The multi-tenant server: a folder of tenants, each in isolates of its own.
//!
//! The server is several processes. The [supervisor](supervise) runs no JavaScript. It owns the sockets, the settings
//! and the secrets, and decides where each tenant runs. A [worker process](work) accepts connections and runs tenants,
//! and may be replaced at any time. `protocol.rs` has the messages between them.

mod app;
mod cron;
mod lease;
mod link;
mod log;
mod moves;
mod profile;
mod protocol;
#[cfg(test)]
mod sandbox_tests;
mod settings;
mod socket;
mod stats;
mod store_channel;
mod supervisor;
mod worker_process;

pub use app::has_entry;
pub use log::LogFormat;
pub use settings::DevProject;
pub use supervisor::{AccessLog, Check, Mode, Options, back_up, move_store, restore, supervise};
pub use worker_process::work;
