//! Outbound networking on the scheduler's netpoller: names, TCP, TLS and HTTP. It knows nothing of V8.

pub mod cache;
mod gate;
pub mod http;
mod listen;
mod lookup;
mod tcp;
pub mod tls;

pub use gate::{Gate, Gauge, Quota, Token};
pub use listen::ListenOptions;
pub use lookup::{Family, LookupError, lookup};
pub use tcp::{TcpStream, dial};
