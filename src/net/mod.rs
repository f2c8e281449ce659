//! Outbound networking on the scheduler's netpoller: names, TCP, TLS, HTTP and WebSockets. This module knows nothing of V8.

mod access;
pub mod cache;
mod dns_query;
pub mod http;
mod listen;
mod lookup;
mod memory;
mod tcp;
pub mod tls;
pub mod websocket;

pub use access::{MemoryGauge, NetAccess, Quota, QuotaToken};
pub use dns_query::{query_name_server, system_name_servers};
pub use listen::ListenOptions;
pub use lookup::{IpFamily, LookupError, lookup, lookup_service};
pub use memory::MemoryStream;
pub use tcp::{ByteStream, TcpStream, dial, dial_from, receive_now, send_now};
