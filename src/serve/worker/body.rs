//! A response's body on its way to the client.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use super::static_files::Download;
use super::wire::{Phase, Watch};
use crate::dispatch::{Exchange, InFlightEvent};
use crate::net::http::{HttpError, Upload};

const LARGE_FRAME: u64 = 16 << 10;

/// hyper drops it when it has taken the last byte, or the client has left.
pub struct ResponseBody {
    source: Source,
    watch: Arc<Watch>,
    /// It has given a large frame. hyper would go on for as long as both ends keep up, in one turn.
    must_yield: bool,
    bytes_sent: u64,
    /// If there is an access log. Its record waits until this is dropped.
    exchange: Option<Arc<Exchange>>,
}

pub enum Source {
    Whole(Upload),
    /// From a handler, with the number of bytes that its headers still promise.
    Streamed(Upload, Option<InFlightEvent>, Option<u64>),
    Forwarded(Incoming),
    File(Download),
}

impl ResponseBody {
    pub fn new(source: Source, watch: Arc<Watch>, exchange: Option<Arc<Exchange>>) -> Self {
        Self { source, watch, must_yield: false, bytes_sent: 0, exchange }
    }
}

impl Source {
    fn poll_frame(&mut self, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        match self {
            Source::Whole(body) => Pin::new(body).poll_frame(cx),
            Source::Forwarded(body) => Pin::new(body).poll_frame(cx).map_err(HttpError::from),
            Source::File(file) => Poll::Ready(file.next().map(|bytes| bytes.map(Frame::data))),
            Source::Streamed(body, call, promised) => {
                let frame = ready!(Pin::new(body).poll_frame(cx));
                if let (Some(Ok(frame)), Some(promised)) = (&frame, &mut *promised) {
                    *promised = promised.saturating_sub(length_of(frame));
                }
                if frame.is_none() || *promised == Some(0) {
                    call.take().into_iter().for_each(InFlightEvent::complete);
                }
                Poll::Ready(frame)
            }
        }
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = HttpError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
    ) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        if std::mem::take(&mut self.must_yield) {
            cx.waker().wake_by_ref();
            return Poll::Pending;
        }
        let frame = ready!(self.source.poll_frame(cx));
        match &frame {
            Some(Ok(frame)) => {
                self.must_yield = length_of(frame) >= LARGE_FRAME;
                self.bytes_sent += length_of(frame);
            }
            Some(Err(_)) => self.watch.is_cut_short.store(true),
            None => {}
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        match &self.source {
            Source::Whole(body) | Source::Streamed(body, ..) => body.is_end_stream(),
            Source::Forwarded(body) => body.is_end_stream(),
            Source::File(file) => file.remaining() == 0,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.source {
            Source::Whole(body) | Source::Streamed(body, ..) => body.size_hint(),
            Source::Forwarded(body) => body.size_hint(),
            Source::File(file) => SizeHint::with_exact(file.remaining()),
        }
    }
}

impl Drop for ResponseBody {
    fn drop(&mut self) {
        if let Source::Streamed(_, call, Some(0)) = &mut self.source {
            call.take().into_iter().for_each(InFlightEvent::complete);
        }
        self.exchange.iter().for_each(|exchange| exchange.note_sent(self.bytes_sent));
        self.watch.enter(Phase::Idle);
        self.watch.charge_to(None);
    }
}

fn length_of(frame: &Frame<Bytes>) -> u64 {
    frame.data_ref().map_or(0, Bytes::len) as u64
}
