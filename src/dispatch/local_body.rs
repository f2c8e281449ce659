//! A request's body that comes from within the process: from an embedder, or from a program that calls another.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};

use crate::net::http::{BodyProgress, HttpError, Upload};

pub struct LocalBody {
    upload: Upload,
    /// How many more bytes have been promised. A handler trusts a stated length, so a body of another length fails.
    remaining: Option<u64>,
    progress: Option<Arc<BodyProgress>>,
}

impl LocalBody {
    /// `length` is what the writer of a body that streams has promised.
    pub fn new(upload: Upload, length: Option<u64>) -> Self {
        if let (Upload::Streamed(pipe), Some(length)) = (&upload, length) {
            pipe.hold_at_most(length);
        }
        Self { remaining: upload.size_hint().exact().or(length), upload, progress: None }
    }

    /// Takes a body that is whole, if it `is_wanted`, and leaves an empty one.
    pub fn take_whole_if(&mut self, is_wanted: impl FnOnce(&[u8]) -> bool) -> Option<Bytes> {
        let Upload::Whole(bytes) = &mut self.upload else { return None };
        let bytes = is_wanted(bytes).then(|| std::mem::take(bytes))?;
        self.remaining = Some(0);
        self.count(bytes.len() as u64);
        Some(bytes)
    }

    /// Starts to count the bytes that are read.
    pub fn progress(&mut self) -> Arc<BodyProgress> {
        self.progress.get_or_insert_default().clone()
    }

    fn count(&self, bytes: u64) {
        if let Some(progress) = &self.progress {
            progress.add_received(bytes);
        }
    }
}

impl From<Vec<u8>> for LocalBody {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(Upload::Whole(bytes.into()), None)
    }
}

impl Body for LocalBody {
    type Data = Bytes;
    type Error = HttpError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        if self.is_end_stream() {
            return Poll::Ready(None);
        }
        let frame = ready!(Pin::new(&mut self.upload).poll_frame(cx)).transpose()?;
        let size = frame.as_ref().and_then(Frame::data_ref).map_or(0, Bytes::len) as u64;
        if let Some(remaining) = &mut self.remaining {
            *remaining = remaining.checked_sub(size).filter(|_| frame.is_some()).ok_or(HttpError::Aborted)?;
        }
        self.count(size);
        Poll::Ready(frame.map(Ok))
    }

    fn is_end_stream(&self) -> bool {
        self.remaining == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.remaining.map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}

#[cfg(test)]
mod tests {
    use futures_lite::future::block_on;
    use http_body_util::BodyExt;

    use super::*;
    use crate::net::http::Pipe;

    #[test]
    fn a_body_must_have_its_stated_length() {
        for (length, is_valid) in [(None, true), (Some(3), true), (Some(2), false), (Some(4), false)] {
            let pipe = Arc::new(Pipe::default());
            let body = LocalBody::new(Upload::Streamed(pipe.clone()), length);
            pipe.write(*b"abc");
            pipe.end(Ok(()));
            let received = block_on(body.collect()).ok().map(|body| body.to_bytes());
            assert_eq!(received, is_valid.then(|| "abc".into()), "{length:?}");
        }
    }
}
