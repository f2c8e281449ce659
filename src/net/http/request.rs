//! A request of the HTTP client, and writing it to a connection.

use std::io::{self, IoSlice};
use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_lite::AsyncWrite;
use hyper::Method;
use hyper::body::{Body, Buf, Bytes};

use super::connection::MAX_HEAD_BYTES;
use super::{HttpError, Pipe, Upload, header_lines};

/// Nothing can preempt the G that writes a request, so that G yields after this many writes.
const WRITES_PER_TURN: usize = 16;

pub struct ClientRequest {
    pub(super) method: Method,
    /// Whether the request says `connection: close`.
    pub(super) closes: bool,
    /// What is to be written next: the head and a whole body, or a chunk between its size and its line end.
    unsent: [Bytes; 3],
    /// The rest of a body that streams, with how many bytes its `content-length` still promises.
    rest: Option<(Upload, Option<u64>)>,
    has_begun: bool,
}

/// Names the part of a request that HTTP does not allow.
#[derive(Debug, thiserror::Error)]
pub enum InvalidRequest {
    #[error("its method is not valid")]
    Method,
    #[error("its path is not valid, or is over {} KiB", MAX_HEAD_BYTES >> 10)]
    Path,
    #[error("its header '{0}' has a control character, or no valid name")]
    Header(String),
}

impl ClientRequest {
    /// `head` has a line for the method, one for the path, and then the [`header_lines`]. A body that streams is sent in
    /// chunks unless the headers state its length, which they must for a whole body.
    pub fn new(head: &[u8], mut body: Upload) -> Result<Self, InvalidRequest> {
        let mut parts = head.splitn(3, |&byte| byte == b'\n');
        let [method, path, lines] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        let method = Method::from_bytes(method).map_err(|_| InvalidRequest::Method)?;
        if path.len() > MAX_HEAD_BYTES || !path.iter().all(u8::is_ascii_graphic) {
            return Err(InvalidRequest::Path);
        }
        let mut wire = Vec::with_capacity(head.len() + head.len() / 4 + 64);
        let mut write = |parts: &[&[u8]]| parts.iter().for_each(|part| wire.extend_from_slice(part));
        write(&[method.as_str().as_bytes(), b" ", path, b" HTTP/1.1\r\n"]);
        let mut length = None;
        let mut closes = false;
        for (name, value) in header_lines::pairs(lines) {
            let is_name =
                !name.is_empty() && name.iter().all(|&byte| byte.is_ascii_graphic() && byte != b':');
            if !is_name || value.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t') {
                return Err(InvalidRequest::Header(String::from_utf8_lossy(name).into()));
            }
            match name {
                b"content-length" => length = header_lines::number(value),
                b"connection" => closes |= header_lines::has_item(value, "close"),
                _ => {}
            }
            write(&[name, b": ", value, b"\r\n"]);
        }
        let (whole, rest) = match &mut body {
            Upload::Whole(bytes) => (mem::take(bytes), None),
            Upload::Streamed(_) => (Bytes::new(), Some((body, length))),
        };
        write(&[if matches!(rest, Some((_, None))) {
            b"transfer-encoding: chunked\r\n\r\n"
        } else {
            b"\r\n"
        }]);
        Ok(Self { method, closes, unsent: [wire.into(), whole, Bytes::new()], rest, has_begun: false })
    }

    pub(super) fn pipe(&self) -> Option<Arc<Pipe>> {
        self.rest.as_ref()?.0.pipe()
    }

    /// Whether any byte has been written.
    pub(super) fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// A copy of an unsent request to retry with. The server may have acted on a request that it did not answer, so
    /// only an idempotent request is copied.
    pub(super) fn copy_to_repeat(&self) -> Option<Self> {
        (self.method.is_idempotent() && self.rest.is_none()).then(|| Self {
            method: self.method.clone(),
            unsent: self.unsent.clone(),
            rest: None,
            ..*self
        })
    }

    /// Is ready once all of the request has been written. It fails with [`HttpError::Aborted`] if the body does.
    pub(super) fn poll_write(
        &mut self,
        cx: &mut Context,
        mut stream: Pin<&mut (impl AsyncWrite + ?Sized)>,
    ) -> Poll<Result<(), HttpError>> {
        for _ in 0..WRITES_PER_TURN {
            if let Some(last) = self.unsent.iter().rposition(|part| !part.is_empty()) {
                let parts = self.unsent.each_ref().map(|part| IoSlice::new(part));
                match ready!(stream.as_mut().poll_write_vectored(cx, &parts[..=last]))? {
                    0 => return Poll::Ready(Err(io::Error::from(io::ErrorKind::WriteZero).into())),
                    count => self.note_written(count),
                }
                continue;
            }
            ready!(stream.as_mut().poll_flush(cx))?;
            let Some((body, promised)) = &mut self.rest else { return Poll::Ready(Ok(())) };
            let frame = match promised {
                Some(0) => None,
                _ => ready!(Pin::new(body).poll_frame(cx)).transpose().map_err(|_| HttpError::Aborted)?,
            };
            match (frame.and_then(|frame| frame.into_data().ok()), promised) {
                (Some(bytes), Some(promised)) if bytes.len() as u64 <= *promised => {
                    *promised -= bytes.len() as u64;
                    self.unsent[0] = bytes;
                }
                (Some(bytes), None) => {
                    self.unsent = [format!("{:x}\r\n", bytes.len()).into(), bytes, "\r\n".into()];
                }
                (None, Some(0)) => self.rest = None,
                (None, None) => {
                    self.unsent[0] = "0\r\n\r\n".into();
                    self.rest = None;
                }
                (_, Some(_)) => return Poll::Ready(Err(HttpError::Aborted)),
            }
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }

    fn note_written(&mut self, mut count: usize) {
        self.has_begun = true;
        for part in &mut self.unsent {
            let written = count.min(part.len());
            part.advance(written);
            count -= written;
        }
    }
}
