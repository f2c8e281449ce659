//! Passing a WebSocket's bytes between a client and the server that has accepted it.

use std::io;

use futures_lite::future::{or, pending};
use futures_lite::io::{ReadHalf, WriteHalf, split};
use futures_lite::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::frames::{MAX_HEADER, parse_header};
use super::{CloseCause, Control, FORCED_CLOSE_TIME, LINGER, OpCode, Role, STALL_TIME, UpgradedStream};
use crate::sched::{self, within};

const BUFFER_SIZE: usize = 8 << 10;

/// Copies in both directions until the server's side ends. If that dies, or `stop` resolves, the client gets a Close
/// frame in the first gap between frames.
pub async fn relay(client: UpgradedStream, server: UpgradedStream, stop: impl Future<Output = CloseCause>) {
    let (from_client, mut to_client) = split(client.stream);
    let (from_server, mut to_server) = split(server.stream);
    let (cause, has_cause) = futures_channel::oneshot::channel();
    let upstream = async {
        // The server's side decides when the connection is over.
        let _ = copy(client.early.as_slice().chain(from_client), &mut to_server).await;
        sched::sleep(STALL_TIME).await;
    };
    let downstream = async {
        let stop = async { has_cause.await.unwrap_or(CloseCause::SCRIPT_ENDED) };
        if copy_frames(&server.early, from_server, &mut to_client, stop).await.is_ok() {
            // `upstream` reads the client's answer meanwhile. Unread input would reset the connection.
            let _ = to_client.close().await;
            sched::sleep(LINGER).await;
        }
    };
    let deadline = async {
        let _ = cause.send(stop.await);
        sched::sleep(FORCED_CLOSE_TIME).await;
    };
    or(or(downstream, upstream), deadline).await;
}

/// Copies `from` to its end, and then ends `to`. Once `to` has failed, input is discarded.
async fn copy(
    mut from: impl AsyncRead + Unpin,
    to: &mut WriteHalf<impl AsyncWrite + Unpin>,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    while let Ok(size @ 1..) = from.read(&mut buffer).await {
        let _ = to.write_all(&buffer[..size]).await;
        sched::yield_now().await;
    }
    to.close().await
}

async fn copy_frames(
    early: &[u8],
    from: ReadHalf<impl AsyncRead + Unpin>,
    to: &mut (impl AsyncWrite + Unpin),
    stop: impl Future<Output = CloseCause>,
) -> io::Result<()> {
    let mut from = early.chain(from);
    let mut stop = std::pin::pin!(stop);
    let mut position = FramePosition::default();
    let mut buffer = vec![0; BUFFER_SIZE];
    let mut stop_cause = None;
    let cause = loop {
        let may_close = position.is_between_frames() && !position.has_seen_close;
        if let Some(cause) = stop_cause.filter(|_| may_close) {
            break cause;
        }
        let stopped = async { Err(if stop_cause.is_none() { stop.as_mut().await } else { pending().await }) };
        let size = match or(stopped, async { Ok(from.read(&mut buffer).await) }).await {
            Ok(Ok(size @ 1..)) => position.advance(&buffer[..size], stop_cause.is_some())?,
            Ok(_) if may_close => break CloseCause::SCRIPT_ENDED,
            Ok(_) => return Ok(()),
            Err(cause) => {
                stop_cause = Some(cause);
                continue;
            }
        };
        within(STALL_TIME, to.write_all(&buffer[..size])).await.ok_or(io::ErrorKind::TimedOut)??;
        sched::yield_now().await;
    };
    let close = cause.to_frame(Role::Server);
    within(STALL_TIME, to.write_all(close.as_bytes())).await.ok_or(io::ErrorKind::TimedOut)?
}

/// Follows the frames of a stream without keeping them.
#[derive(Default)]
struct FramePosition {
    /// The start of a header whose end has not passed.
    header: Vec<u8>,
    payload_left: u64,
    has_seen_close: bool,
}

impl FramePosition {
    fn is_between_frames(&self) -> bool {
        self.header.is_empty() && self.payload_left == 0
    }

    /// Moves past `all`, or with `stops_at_gap` only as far as the end of a frame. Returns how many bytes that is.
    fn advance(&mut self, all: &[u8], stops_at_gap: bool) -> io::Result<usize> {
        let mut bytes = all;
        while !bytes.is_empty() {
            let skipped = self.payload_left.min(bytes.len() as u64);
            self.payload_left -= skipped;
            bytes = &bytes[skipped as usize..];
            if stops_at_gap && self.is_between_frames() && !self.has_seen_close {
                return Ok(all.len() - bytes.len());
            }
            let known = self.header.len();
            self.header.extend(bytes.iter().take(MAX_HEADER));
            let parsed = parse_header(&self.header).map_err(|fault| io::Error::other(fault.message))?;
            let Some((header, size, length)) = parsed else { break };
            self.header.clear();
            self.payload_left = length;
            self.has_seen_close |= header.opcode == OpCode::Control(Control::Close);
            bytes = &bytes[size - known..];
        }
        Ok(all.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::websocket::{Data, encode};

    #[test]
    fn a_stream_that_is_cut_anywhere_stops_at_the_end_of_that_frame() {
        let frame = encode(Role::Server, OpCode::Data(Data::Binary), &[0x88; 300]);
        let wire = frame.repeat(3);
        for cut in 1..2 * frame.len() {
            let mut position = FramePosition::default();
            assert_eq!(position.advance(&wire[..cut], false).unwrap(), cut);
            let end = cut + position.advance(&wire[cut..], true).unwrap();
            assert_eq!(end, cut.next_multiple_of(frame.len()));
            assert!(position.is_between_frames() && !position.has_seen_close);
        }
    }
}
