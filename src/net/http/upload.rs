//! A body on its way out: a client's request, or a server's response.

use std::mem;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, SizeHint};

use super::{HttpError, Pipe};

pub enum Upload {
    /// Empty for a request without a body.
    Whole(Bytes),
    /// A body that is written to a pipe. The pipe is closed when the message is over, whatever the reason.
    Streamed(Arc<Pipe>),
}

impl Upload {
    pub fn pipe(&self) -> Option<Arc<Pipe>> {
        if let Self::Streamed(pipe) = self { Some(pipe.clone()) } else { None }
    }
}

impl Body for Upload {
    type Data = Bytes;
    type Error = HttpError;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        let bytes = match self.get_mut() {
            Self::Whole(bytes) => mem::take(bytes),
            Self::Streamed(pipe) => ready!(pipe.poll_read(cx))?.bytes.into(),
        };
        Poll::Ready((!bytes.is_empty()).then(|| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        if let Self::Whole(bytes) = self { SizeHint::with_exact(bytes.len() as u64) } else { SizeHint::new() }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Self::Streamed(pipe) = self {
            pipe.close();
        }
    }
}
