//! Outbound networking on the scheduler's netpoller: names, TCP, TLS and HTTP. This module knows nothing of V8.

mod access;
pub mod cache;
pub mod http;
mod listen;
mod lookup;
mod tcp;
pub mod tls;

pub use access::{Gate, Gauge, Quota, Token};
pub use listen::ListenOptions;
pub use lookup::{Family, LookupError, lookup};
pub use tcp::{TcpStream, dial};
