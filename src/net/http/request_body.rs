//! A request's body on a server's connection, which cannot carry another request until the body is off it.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use crate::sched::within;

/// How much of a body that nobody wants is read to keep its connection, and for how long.
const MAX_DRAINED: u64 = 1 << 20;
const DRAIN_TIME: Duration = Duration::from_millis(250);

/// `None` for a request without a body. Dropping it gives the rest back to the connection.
pub struct ServerBody(Option<(Incoming, Arc<BodyProgress>)>);

/// The connection's view of a body that someone else is reading.
#[derive(Default)]
pub struct BodyProgress {
    received: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    BeingRead,
    /// Its reader has left this much.
    Returned(Incoming),
    Finished,
    /// The connection will close after the response, so it takes nothing back.
    Closing,
}

impl ServerBody {
    pub fn new(body: Incoming) -> Self {
        Self((!body.is_end_stream()).then(|| (body, Arc::default())))
    }

    pub fn progress(&self) -> Option<Arc<BodyProgress>> {
        self.0.as_ref().map(|(_, progress)| progress.clone())
    }
}

impl BodyProgress {
    pub fn received(&self) -> u64 {
        self.received.load(Relaxed)
    }

    pub fn is_finished(&self) -> bool {
        matches!(*self.state.lock().unwrap(), State::Finished)
    }

    /// Called once, before the response is sent. Returns whether the connection can take another request.
    /// With `may_drain`, it reads a short body that its reader has left.
    pub async fn settle(self: &Arc<Self>, may_drain: bool) -> bool {
        let rest = {
            let mut state = self.state.lock().unwrap();
            if matches!(*state, State::Finished) {
                return true;
            }
            std::mem::replace(&mut *state, State::Closing)
        };
        let State::Returned(rest) = rest else { return false };
        if !may_drain || rest.size_hint().lower() > MAX_DRAINED {
            return false;
        }
        let (mut body, limit) = (ServerBody(Some((rest, self.clone()))), self.received() + MAX_DRAINED);
        let drain = async { while self.received() <= limit && matches!(body.frame().await, Some(Ok(_))) {} };
        within(DRAIN_TIME, drain).await;
        self.is_finished()
    }
}

impl Body for ServerBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some((body, progress)) = &mut self.0 else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(&mut *body).poll_frame(cx));
        let data = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
        progress.received.fetch_add(data.map_or(0, Bytes::len) as u64, Relaxed);
        let outcome = match frame {
            Some(Err(_)) => State::Closing,
            Some(Ok(_)) if !body.is_end_stream() => return Poll::Ready(frame),
            _ => State::Finished,
        };
        *progress.state.lock().unwrap() = outcome;
        self.0 = None;
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.0.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        self.0.as_ref().map_or(SizeHint::with_exact(0), |(body, _)| body.size_hint())
    }
}

impl Drop for ServerBody {
    fn drop(&mut self) {
        if let Some((rest, progress)) = self.0.take() {
            let mut state = progress.state.lock().unwrap();
            if matches!(*state, State::BeingRead) {
                *state = State::Returned(rest);
            }
        }
    }
}
