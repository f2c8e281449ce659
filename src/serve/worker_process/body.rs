//! A response's body on its way to the client.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use super::client_socket::{ConnectionState, Phase};
use super::static_files::Download;
use super::websocket::PendingWebSocket;
use crate::dispatch::{Exchange, InFlightEvent};
use crate::net::http::{HttpError, Upload};

const LARGE_FRAME: u64 = 16 << 10;

/// A response body as hyper polls it. hyper drops the body once it has taken the last byte, or the client has left.
pub struct ResponseBody {
    source: BodySource,
    connection_state: Arc<ConnectionState>,
    /// Set after a large frame, to end the turn. Otherwise hyper would go on for as long as both ends keep up.
    must_yield: bool,
    bytes_sent: u64,
    /// Present if the bytes sent are logged or counted. The request is not reported until this reference is dropped.
    exchange: Option<Arc<Exchange>>,
}

pub enum BodySource {
    Whole(Upload),
    /// A stream from a handler, with the number of bytes that its `Content-Length` still promises.
    Streamed(Upload, Option<InFlightEvent>, Option<u64>),
    Forwarded(Incoming),
    File(Download),
    /// The response is a 101, and has no body.
    WebSocket(Box<PendingWebSocket>),
}

impl ResponseBody {
    pub fn new(
        source: BodySource,
        connection_state: Arc<ConnectionState>,
        exchange: Option<Arc<Exchange>>,
    ) -> Self {
        Self { source, connection_state, must_yield: false, bytes_sent: 0, exchange }
    }
}

impl BodySource {
    pub fn poll_frame(&mut self, cx: &mut Context) -> Poll<Option<Result<Frame<Bytes>, HttpError>>> {
        match self {
            BodySource::Whole(body) => Pin::new(body).poll_frame(cx),
            BodySource::Forwarded(body) => Pin::new(body).poll_frame(cx).map_err(HttpError::from),
            BodySource::WebSocket(_) => Poll::Ready(None),
            BodySource::File(file) => Poll::Ready(file.next().map(|bytes| bytes.map(Frame::data))),
            BodySource::Streamed(body, event, promised) => {
                let frame = ready!(Pin::new(body).poll_frame(cx));
                if let (Some(Ok(frame)), Some(promised)) = (&frame, &mut *promised) {
                    *promised = promised.saturating_sub(length_of(frame));
                }
                if (frame.is_none() || *promised == Some(0))
                    && let Some(event) = event.take()
                {
                    event.complete();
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
            Some(Err(_)) => self.connection_state.is_cut_short.store(true),
            None => {}
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        match &self.source {
            BodySource::Whole(body) | BodySource::Streamed(body, ..) => body.is_end_stream(),
            BodySource::Forwarded(body) => body.is_end_stream(),
            BodySource::File(file) => file.remaining() == 0,
            BodySource::WebSocket(_) => true,
        }
    }

    fn size_hint(&self) -> SizeHint {
        match &self.source {
            BodySource::Whole(body) | BodySource::Streamed(body, ..) => body.size_hint(),
            BodySource::Forwarded(body) => body.size_hint(),
            BodySource::File(file) => SizeHint::with_exact(file.remaining()),
            BodySource::WebSocket(_) => SizeHint::with_exact(0),
        }
    }
}

impl Drop for ResponseBody {
    fn drop(&mut self) {
        if let BodySource::Streamed(_, event, Some(0)) = &mut self.source
            && let Some(event) = event.take()
        {
            event.complete();
        }
        if let BodySource::WebSocket(_) = self.source
            && let BodySource::WebSocket(websocket) =
                std::mem::replace(&mut self.source, BodySource::Whole(Upload::Whole(Bytes::new())))
        {
            *self.connection_state.websocket.lock().unwrap() = Some(websocket);
        }
        if let Some(exchange) = &self.exchange {
            exchange.note_sent(self.bytes_sent);
        }
        self.connection_state.enter(Phase::Idle);
        self.connection_state.charge_to(None);
    }
}

fn length_of(frame: &Frame<Bytes>) -> u64 {
    frame.data_ref().map_or(0, Bytes::len) as u64
}
