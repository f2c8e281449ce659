//! A request's body on a server's connection. The connection cannot carry another request until the whole body has
//! been read.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_channel::oneshot;
use http_body_util::BodyExt;
use hyper::body::{Body, Bytes, Frame, Incoming, SizeHint};

use crate::sched::{self, within};

/// How much of a body that nobody wants is read to keep its connection, and for how long.
const MAX_DRAINED: u64 = 1 << 20;
const DRAIN_TIME: Duration = Duration::from_millis(250);

/// The limits on draining a body after a streaming response has already promised to keep the connection open.
const MAX_DRAINED_LATE: u64 = 128 << 20;
const LATE_DRAIN_TIME: Duration = Duration::from_secs(30);

/// The body of an incoming request, or `None` if it has none. Dropping this hands the unread rest to the connection.
pub struct ServerBody(Option<(Incoming, Arc<BodyProgress>)>);

/// The connection's view of a body that someone else is reading.
#[derive(Default)]
pub struct BodyProgress {
    received: AtomicU64,
    state: Mutex<ServerBodyState>,
}

#[derive(Default)]
enum ServerBodyState {
    #[default]
    BeingRead,
    /// The reader has dropped the body, and this is the unread rest.
    Returned(Incoming),
    /// The connection is being kept open, and a G waits on this channel to drain whatever the reader leaves.
    Awaited(oneshot::Sender<Incoming>),
    Finished,
    /// The rest is not wanted back: it is being drained, or the connection will close.
    Closing,
}

/// What may be done about a body that has not been read to its end when the response starts.
#[derive(Clone, Copy)]
pub enum Unread {
    Close,
    /// Drain the body if its reader has already dropped it and the rest is short.
    Drain,
    /// Like `Drain`, and also drain the body if its reader drops it later. A streaming response may still be reading
    /// the body.
    DrainLater,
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

    pub fn add_received(&self, bytes: u64) {
        self.received.fetch_add(bytes, Relaxed);
    }

    pub fn is_finished(&self) -> bool {
        matches!(*self.state.lock().unwrap(), ServerBodyState::Finished)
    }

    /// Called once, before the response is sent. Returns whether the connection can take another request.
    pub async fn settle(self: &Arc<Self>, policy: Unread) -> bool {
        let rest = {
            let mut state = self.state.lock().unwrap();
            match (std::mem::replace(&mut *state, ServerBodyState::Closing), policy) {
                (ServerBodyState::Finished, _) => {
                    *state = ServerBodyState::Finished;
                    return true;
                }
                (ServerBodyState::BeingRead, Unread::DrainLater) => {
                    let (sender, rest) = oneshot::channel();
                    *state = ServerBodyState::Awaited(sender);
                    drop(state);
                    sched::spawn("drain request", self.clone().drain_later(rest));
                    return true;
                }
                (ServerBodyState::Returned(rest), Unread::Drain | Unread::DrainLater) => rest,
                _ => return false,
            }
        };
        self.drain(rest, MAX_DRAINED, DRAIN_TIME).await;
        self.is_finished()
    }

    async fn drain_later(self: Arc<Self>, rest: oneshot::Receiver<Incoming>) {
        if let Ok(rest) = sched::waiting(sched::Wait::Message, rest).await {
            self.drain(rest, MAX_DRAINED_LATE, LATE_DRAIN_TIME).await;
        }
    }

    async fn drain(self: &Arc<Self>, rest: Incoming, most: u64, time: Duration) {
        let is_short = rest.size_hint().lower() <= most;
        let limit = self.received() + most;
        let mut body = ServerBody(Some((rest, self.clone())));
        let drain = async {
            while is_short && self.received() <= limit {
                if !matches!(body.frame().await, Some(Ok(_))) {
                    break;
                }
            }
        };
        within(time, drain).await;
    }
}

impl Body for ServerBody {
    type Data = Bytes;
    type Error = hyper::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<hyper::Result<Frame<Bytes>>>> {
        let Some((body, progress)) = &mut self.0 else { return Poll::Ready(None) };
        let frame = ready!(Pin::new(&mut *body).poll_frame(cx));
        let data = frame.as_ref().and_then(|frame| frame.as_ref().ok()?.data_ref());
        progress.add_received(data.map_or(0, Bytes::len) as u64);
        let outcome = match frame {
            Some(Err(_)) => ServerBodyState::Closing,
            Some(Ok(_)) if !body.is_end_stream() => return Poll::Ready(frame),
            _ => ServerBodyState::Finished,
        };
        let _dropped_unlocked = std::mem::replace(&mut *progress.state.lock().unwrap(), outcome);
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
            match std::mem::replace(&mut *state, ServerBodyState::Closing) {
                ServerBodyState::BeingRead => *state = ServerBodyState::Returned(rest),
                ServerBodyState::Awaited(drainer) => {
                    drop(state);
                    // The send fails only if the scheduler has stopped.
                    let _ = drainer.send(rest);
                }
                _ => {}
            }
        }
    }
}
