//! Outbound networking on the scheduler's netpoller: names, TCP, TLS and HTTP. It knows nothing of V8.

pub mod http;
mod lookup;
mod tcp;
pub mod tls;

pub use lookup::{Family, LookupError, lookup};
pub use tcp::{TcpStream, dial};
