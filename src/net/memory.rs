//! A connection within the process.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_lite::{AsyncRead, AsyncWrite};

/// The bytes that each direction holds. They are allocated at once, and so an idle connection has them too.
const CAPACITY: usize = 2 << 10;

/// One end of a connection that has no socket.
pub struct MemoryStream {
    reader: piper::Reader,
    writer: piper::Writer,
}

impl MemoryStream {
    pub fn pair() -> [Self; 2] {
        let (first_reader, second_writer) = piper::pipe(CAPACITY);
        let (second_reader, first_writer) = piper::pipe(CAPACITY);
        [
            Self { reader: first_reader, writer: first_writer },
            Self { reader: second_reader, writer: second_writer },
        ]
    }
}

impl AsyncRead for MemoryStream {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.reader).poll_read(cx, buffer)
    }
}

impl AsyncWrite for MemoryStream {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.writer).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_flush(cx)
    }

    fn poll_close(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.writer).poll_close(cx)
    }
}
