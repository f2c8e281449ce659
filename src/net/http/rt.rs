//! Lets hyper read and write our streams. hyper's HTTP/1 client needs nothing else from a runtime.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_lite::{AsyncRead, AsyncWrite};
use hyper::rt::{Read, ReadBufCursor, Write};
use rustix::net::{RecvFlags, recv};

use crate::net::TcpStream;
use crate::net::tls::TlsStream;
use crate::sched::Io;

pub struct HyperIo<S>(pub S);

/// A stream that can read into hyper's buffer, whose memory is not initialized.
pub trait FillBuffer: Unpin {
    fn poll_fill(&mut self, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>>;
}

impl<S: FillBuffer> Read for HyperIo<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        self.0.poll_fill(cx, buffer)
    }
}

impl FillBuffer for TcpStream {
    fn poll_fill(&mut self, cx: &mut Context, buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        poll_receive(self.io(), cx, buffer).map_ok(drop)
    }
}

/// Reads from a socket straight into hyper's buffer, and returns how many bytes came.
#[inline]
pub fn poll_receive(
    socket: &Io<mio::net::TcpStream>,
    cx: &mut Context,
    mut buffer: ReadBufCursor,
) -> Poll<io::Result<usize>> {
    // SAFETY: initialized bytes of the buffer must stay initialized. The slice goes only to `recv`, which writes only
    // received bytes.
    let room = unsafe { buffer.as_mut() };
    let size = room.len();
    let receive = |socket: &_| Ok(recv(socket, &mut *room, RecvFlags::empty())?.1);
    let count = ready!(socket.poll_read_with(cx, size, receive))?;
    // SAFETY: `advance` needs `count` more bytes to be initialized, and `recv` has just written that many.
    unsafe { buffer.advance(count) };
    Poll::Ready(Ok(count))
}

impl FillBuffer for TlsStream<TcpStream> {
    fn poll_fill(&mut self, cx: &mut Context, mut buffer: ReadBufCursor) -> Poll<io::Result<()>> {
        let count = match ready!(Pin::new(self).poll_read(cx, buffer.initialize_unfilled())) {
            // Many servers close without TLS's `close_notify`. HTTP's own framing detects a truncated message.
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => 0,
            result => result?,
        };
        // SAFETY: `advance` needs the next `count` bytes to be initialized. `initialize_unfilled` initialized the
        // whole unfilled part, and a read returns no more than the length of its buffer.
        unsafe { buffer.advance(count) };
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> Write for HyperIo<S> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_close(cx)
    }
}
