//! The bytes that a connection of the HTTP client has received and not yet used.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::AsyncRead;

use super::connection::MAX_HEAD_BYTES;

/// The buffer starts at the least size, and doubles whenever a read fills it.
const LEAST_BYTES: usize = 8 << 10;
/// There is always room for a read, since no more than a head is ever left unused.
const MOST_BYTES: usize = 2 * MAX_HEAD_BYTES;
/// The most that an idle connection keeps.
const IDLE_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct ReadBuffer {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl ReadBuffer {
    pub fn unused(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    /// Calls `take` with the unused bytes. It uses some by advancing the slice.
    pub fn use_with<'a, T>(&'a mut self, take: impl FnOnce(&mut &'a [u8]) -> T) -> T {
        let mut unused = &self.bytes[self.start..self.end];
        let taken = take(&mut unused);
        self.start = self.end - unused.len();
        taken
    }

    /// Reads more, and returns how many bytes came, which is zero at the stream's end.
    pub fn poll_fill(
        &mut self,
        cx: &mut Context,
        stream: Pin<&mut (impl AsyncRead + ?Sized)>,
    ) -> Poll<io::Result<usize>> {
        if self.end == self.bytes.len() {
            self.bytes.resize((2 * self.end).clamp(LEAST_BYTES, MOST_BYTES), 0);
        }
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            self.end -= std::mem::take(&mut self.start);
        }
        let count = match ready!(stream.poll_read(cx, &mut self.bytes[self.end..])) {
            // Many servers close without TLS's `close_notify`. HTTP's own framing detects a truncated message.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => 0,
            result => result?,
        };
        self.end += count;
        Poll::Ready(Ok(count))
    }

    /// Frees a large buffer in which nothing is unused.
    pub fn shrink(&mut self) {
        if self.bytes.len() > IDLE_BYTES && self.start == self.end {
            *self = Self::default();
        }
    }
}
