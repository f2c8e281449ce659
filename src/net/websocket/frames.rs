//! Making frames, and finding where they end in a stream of bytes.

use std::io::Cursor;
use std::sync::Arc;

use tungstenite::protocol::frame::{Frame, FrameHeader};

use super::{CloseCause, Control, OpCode, Role, SocketFault};

/// The longest header: two bytes, eight for the length, and four for the mask.
pub(super) const MAX_HEADER: usize = 14;
const MAX_CONTROL_PAYLOAD: u64 = 125;

/// A whole frame that waits to be written.
pub struct OutgoingFrame {
    /// Several sockets may share the bytes, whose owner may also count them against a budget.
    pub bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
    /// How many of the bytes count as the script's data.
    pub data_length: usize,
    pub is_close: bool,
}

impl OutgoingFrame {
    pub fn control(role: Role, opcode: Control, payload: &[u8]) -> Self {
        let bytes = Arc::new(encode(role, OpCode::Control(opcode), payload));
        Self { bytes, data_length: 0, is_close: opcode == Control::Close }
    }

    /// A Close frame. Without a code it has no reason either, and a reason that does not fit is cut short.
    pub fn close(role: Role, code: Option<u16>, reason: &str) -> Self {
        let reason = &reason[..reason.floor_char_boundary(MAX_CONTROL_PAYLOAD as usize - 2)];
        let payload = code.map(|code| [&code.to_be_bytes(), reason.as_bytes()].concat());
        Self::control(role, Control::Close, &payload.unwrap_or_default())
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }
}

impl CloseCause {
    pub(super) fn to_frame(self, role: Role) -> OutgoingFrame {
        OutgoingFrame::close(role, Some(self.0), self.1)
    }
}

/// The bytes of a frame that is a whole message, or a control frame.
pub fn encode(role: Role, opcode: OpCode, payload: &[u8]) -> Vec<u8> {
    let mut header = FrameHeader { opcode, ..FrameHeader::default() };
    let mut bytes = Vec::with_capacity(MAX_HEADER + payload.len());
    let written = match role {
        Role::Server => header.format(payload.len() as u64, &mut bytes).map(|()| bytes.extend(payload)),
        Role::Client => {
            let mask = header.mask.insert([0; 4]);
            aws_lc_rs::rand::fill(mask).expect("the system has random numbers");
            Frame::from_payload(header, payload.to_vec().into()).format(&mut bytes)
        }
    };
    written.expect("a vector takes whatever is written");
    bytes
}

/// Parses the header at the start of `bytes`. Returns the header, its size and the payload's, or `None` if the header
/// has not all arrived.
pub(super) fn parse_header(bytes: &[u8]) -> Result<Option<(FrameHeader, usize, u64)>, SocketFault> {
    let mut cursor = Cursor::new(bytes);
    let parsed = FrameHeader::parse(&mut cursor)?;
    Ok(parsed.map(|(header, length)| (header, cursor.position() as usize, length)))
}

/// Cuts a stream into whole frames. A message that is too long is refused as soon as a header says so.
pub struct FrameSplitter {
    /// The start of a frame whose end has not arrived.
    partial: Vec<u8>,
    /// The size so far of a message whose last frame has not arrived.
    message_length: u64,
    max_message: u64,
}

impl FrameSplitter {
    pub fn new(max_message: usize) -> Self {
        Self { partial: Vec::new(), message_length: 0, max_message: max_message as u64 }
    }

    /// How many bytes are kept of a frame that is not complete.
    pub fn partial_length(&self) -> usize {
        self.partial.len()
    }

    /// How many bytes have come of messages that are not complete.
    pub fn incomplete_length(&self) -> usize {
        self.partial.len() + self.message_length as usize
    }

    /// Takes the stream's next bytes, and calls `on_frame` with the header and all the bytes of each frame that they
    /// complete.
    pub fn push(
        &mut self,
        bytes: &[u8],
        mut on_frame: impl FnMut(&FrameHeader, &[u8]) -> Result<(), SocketFault>,
    ) -> Result<(), SocketFault> {
        let mut joined = std::mem::take(&mut self.partial);
        if !joined.is_empty() {
            joined.extend_from_slice(bytes);
        }
        let mut rest = if joined.is_empty() { bytes } else { &joined };
        while let Some((header, header_size, length)) = parse_header(rest)? {
            let is_data = matches!(header.opcode, OpCode::Data(_));
            if is_data && length > self.max_message - self.message_length {
                return Err(SocketFault::message_too_long(self.max_message));
            }
            if !is_data && length > MAX_CONTROL_PAYLOAD {
                return Err(
                    tungstenite::Error::from(tungstenite::error::ProtocolError::ControlFrameTooBig).into()
                );
            }
            let Some(frame) = rest.split_off(..header_size + length as usize) else { break };
            if is_data {
                self.message_length = if header.is_final { 0 } else { self.message_length + length };
            }
            on_frame(&header, frame)?;
        }
        // A long frame arrives in many pieces, and must not be copied again for each.
        self.partial =
            if rest.len() == joined.len() && rest.as_ptr() == joined.as_ptr() { joined } else { rest.into() };
        Ok(())
    }
}
