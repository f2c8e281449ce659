//! WebSockets (RFC 6455), as a server and as a client. tungstenite checks and decodes what arrives.
//!
//! A socket is a [`WebSocketChannel`] with two ends. A script queues frames at one end, and takes what has arrived. At
//! the other end a G, the *driver*, does all reading and writing. So a script never waits for its peer, the frames that
//! it sends in one callback leave in one system call, and its socket is closed properly even if it never runs again.
//!
//! An idle socket holds no buffer. Rejected: a `tungstenite::WebSocket` for each, whose buffers never shrink.

mod channel;
mod decode;
mod driver;
mod frames;
#[cfg(test)]
mod fuzz;
mod handshake;
mod relay;

use std::pin::Pin;
use std::time::Duration;

pub use channel::{SocketArrival, SocketFault, SocketFraming, WebSocketChannel, WebSocketTraffic};
pub use driver::WebSocketDriver;
pub use frames::{FrameSplitter, OutgoingFrame, encode};
pub use handshake::{HandshakeError, accept_key, answer_to, handshake_request, new_key};
pub use relay::relay;
use serde::{Deserialize, Serialize};
pub use tungstenite::protocol::Role;
pub use tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use super::ByteStream;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct WebSocketLimits {
    /// Bytes of one message from the peer.
    pub message: usize,
    /// Bytes that may be waiting for the peer when a script sends more.
    pub buffer: usize,
}

impl Default for WebSocketLimits {
    /// Workers has the same limit on messages.
    fn default() -> Self {
        Self { message: 32 << 20, buffer: 32 << 20 }
    }
}

/// Why a socket is closed without its script asking: a code of RFC 6455's registry, and a reason.
#[derive(Clone, Copy)]
pub struct CloseCause(u16, &'static str);

impl CloseCause {
    pub const GOING_AWAY: Self = Self(1001, "going away");
    pub const SCRIPT_ENDED: Self = Self(1011, "the app was ended");
    pub const RESTART: Self = Self(1012, "the app is restarting");
}

/// How long the peer has to answer a Close frame that has a [`CloseCause`]. An old version or process waits that long.
const FORCED_CLOSE_TIME: Duration = Duration::from_secs(3);

/// How long a socket that is closing, or is relayed, may wait for its peer without progress.
const STALL_TIME: Duration = Duration::from_secs(30);

/// How long input is discarded at the end. Closing a socket with unread bytes resets it, and the peer may lose the
/// Close frame.
const LINGER: Duration = Duration::from_secs(1);

/// A connection whose HTTP handshake is over.
pub struct UpgradedStream {
    pub stream: Pin<Box<dyn ByteStream>>,
    /// Bytes that were read along with the handshake.
    pub early: Vec<u8>,
}
