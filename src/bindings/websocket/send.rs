//! What a script sends on a socket, and the ways in which it closes one.

use super::buffers::ChargedFrame;
use super::sockets::{ScriptSocket, SocketId, find};
use crate::engine::budget;
use crate::engine::native::{BufferView, FromJs, Js, Result, Throw, Value};
use crate::net::websocket::{Control, Data, OpCode, OutgoingFrame, SocketFault, encode};

/// A script that can wait is told to from this many unsent bytes.
const WRITE_AHEAD: usize = 64 << 10;

/// Sends text or bytes as one message.
pub fn send<'s>(js: &mut Js<'s, '_>, id: SocketId, data: Value<'s>) -> Result<()> {
    let Some(socket) = find(js, id) else { return Ok(()) };
    let role = socket.channel.role;
    let (frame, length) = if let Ok(text) = data.try_cast::<v8::String>() {
        let _room = budget::try_charge(js, text.length())?;
        let text = text.to_rust_string_lossy(js);
        (encode(role, OpCode::Data(Data::Text), text.as_bytes()), text.len())
    } else {
        let view = BufferView::from_js(js, data);
        let view =
            view.ok_or_else(|| Throw::type_error("ERR_INVALID_ARG_TYPE", "A message is text or bytes"))?;
        let _room = budget::try_charge(js, view.byte_length())?;
        (encode(role, OpCode::Data(Data::Binary), view.bytes(js)), view.byte_length())
    };
    queue(js, &socket, frame, length, false);
    Ok(())
}

/// Sends bytes that are frames already, or parts of frames.
pub fn send_frames(js: &mut Js, id: SocketId, chunks: Vec<BufferView>) -> Result<()> {
    let Some(socket) = find(js, id) else { return Ok(()) };
    let size = chunks.iter().map(BufferView::byte_length).sum();
    let _room = budget::try_charge(js, size)?;
    let mut frames = Vec::new();
    let mut unfinished = socket.unfinished_frame.borrow_mut();
    let (splitter, charge) = &mut *unfinished;
    let outcome = BufferView::bytes_of_each(&chunks, js).try_for_each(|bytes| {
        splitter.push(bytes, |header, frame| {
            frames.push((frame.to_vec(), header.opcode == OpCode::Control(Control::Close)));
            Ok(())
        })
    });
    charge.resize(splitter.partial_length());
    for (frame, is_close) in frames {
        let length = frame.len();
        queue(js, &socket, frame, length, is_close);
    }
    if let Err(fault) = outcome {
        let message = format!("the app wrote what is no frame: {}", fault.message);
        socket.channel.fail(SocketFault { code: Some(1011), limit: None, message });
    }
    Ok(())
}

/// Whether the script may send more at once. If not, the socket reports a flush when it may.
pub fn has_room(js: &mut Js, id: SocketId) -> Result<bool> {
    let full = find(js, id).filter(|socket| socket.channel.unsent() >= WRITE_AHEAD);
    Ok(full.inspect(|socket| socket.channel.report_flush()).is_none())
}

fn queue(js: &Js, socket: &ScriptSocket, frame: Vec<u8>, data_length: usize, is_close: bool) {
    socket.channel.send(OutgoingFrame { bytes: ChargedFrame::new(js, frame), data_length, is_close });
}

pub fn buffered_amount(js: &mut Js, id: SocketId) -> Result<usize> {
    Ok(find(js, id).map_or(0, |socket| socket.channel.unsent()))
}

/// Applies the `buffer` limit to bytes that wait in JavaScript for the socket's flush.
pub fn fail_if_over_buffer(js: &mut Js, id: SocketId, bytes: usize) -> Result<()> {
    if let Some(socket) = find(js, id).filter(|socket| bytes > socket.channel.limits.buffer) {
        socket.channel.fail(SocketFault::buffer_full(socket.channel.limits.buffer));
    }
    Ok(())
}

/// Sends a Close frame, after all that has been sent.
pub fn close(js: &mut Js, id: SocketId, code: Option<u16>, reason: String) -> Result<()> {
    if let Some(socket) = find(js, id) {
        socket.channel.send(OutgoingFrame::close(socket.channel.role, code, &reason));
    }
    Ok(())
}

/// Ends the connection with no Close frame, after all that has been sent.
pub fn abandon(js: &mut Js, id: SocketId) -> Result<()> {
    if let Some(socket) = find(js, id) {
        socket.channel.abandon();
    }
    Ok(())
}
