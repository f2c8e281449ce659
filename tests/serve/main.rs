//! `isoproc serve`, from the outside.

#![cfg(feature = "js")]

mod bad_input;
mod caches;
#[path = "../common/mod.rs"]
mod common;
mod containment;
mod deploys;
mod harness;
mod html_rewriter;
mod http;
mod limits;
mod nginx;
mod operating;
mod sockets;
mod source_maps;
mod tenants;
