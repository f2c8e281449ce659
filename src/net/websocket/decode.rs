//! Turns whole frames into messages, by tungstenite.

use std::io::{self, Read, Write};

use tungstenite::protocol::{WebSocketConfig, WebSocketContext};
use tungstenite::{Error, Message};

use super::{Role, SocketFault};

/// How much tungstenite copies at a time of a message that has several frames. It clears that much memory for every
/// frame, however short, so the size must not be the peer's to choose.
const FRAGMENT_READ: usize = 4 << 10;

pub struct MessageDecoder {
    role: Role,
    /// Present only between the frames of one message. Otherwise a context would hold nothing but buffers.
    context: Option<Box<WebSocketContext>>,
}

impl MessageDecoder {
    pub fn new(role: Role) -> Self {
        Self { role, context: None }
    }

    /// Returns the message or the control frame that `frame` completes, if any. The caller limits sizes.
    pub fn decode(&mut self, frame: &[u8], is_final: bool) -> Result<Option<Message>, SocketFault> {
        if let Some(context) = &mut self.context {
            let message = read(context, frame)?;
            if let Some(Message::Text(_) | Message::Binary(_)) = message {
                self.context = None;
            }
            return Ok(message);
        }
        let size = if is_final { frame.len() } else { FRAGMENT_READ };
        let config =
            WebSocketConfig::default().read_buffer_size(size).max_frame_size(None).max_message_size(None);
        let mut context = WebSocketContext::new(self.role, Some(config));
        let message = read(&mut context, frame)?;
        self.context = message.is_none().then(|| Box::new(context));
        Ok(message)
    }
}

fn read(context: &mut WebSocketContext, frame: &[u8]) -> Result<Option<Message>, SocketFault> {
    match context.read(&mut OneFrame(frame)) {
        Err(Error::Io(_)) => Ok(None),
        outcome => Ok(Some(outcome?)),
    }
}

/// A stream that has one frame to read, and then would block. What tungstenite writes to it is dropped, since the driver
/// sends the replies.
struct OneFrame<'a>(&'a [u8]);

impl Read for OneFrame<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.is_empty() { Err(io::ErrorKind::WouldBlock.into()) } else { self.0.read(buffer) }
    }
}

impl Write for OneFrame<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
