//! Outbound networking on the scheduler's netpoller: names, TCP, TLS, HTTP and WebSockets. This module knows nothing of V8.

mod access;
pub mod cache;
pub mod http;
mod listen;
mod lookup;
mod memory;
mod tcp;
pub mod tls;
pub mod websocket;

pub use access::{MemoryGauge, NetAccess, Quota, QuotaToken};
pub use listen::ListenOptions;
pub use lookup::{IpFamily, LookupError, lookup};
pub use memory::MemoryStream;
pub use tcp::{ByteStream, TcpStream, dial, receive_now, send_now};
