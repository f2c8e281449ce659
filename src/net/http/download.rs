//! The body of a response to the HTTP client. It is read a little ahead of its reader, so a short body frees its
//! connection even if nobody reads it.

use std::future::poll_fn;
use std::sync::{Arc, Weak};

use futures_lite::future::poll_once;
use http_body_util::BodyExt;
use hyper::Response;
use hyper::body::{Body, Incoming};

use super::decode::ContentDecoder;
use super::{Chunk, Connection, ConnectionPool, HttpClient, HttpError, Pipe, Timeouts};
use crate::sched::{self, JoinHandle, UnstoppableMutex, within};

/// Nothing can preempt the G that downloads, so that G yields after this many reads and decoding steps.
const STEPS_PER_TURN: u32 = 16;

/// A response's body. Dropping it closes the connection, unless the whole body has arrived.
pub struct HttpDownload {
    /// Whether a content coding is being decoded.
    pub is_decoded: bool,
    /// How many bytes can be read, if the head says so and no coding is undone.
    pub length: Option<u64>,
    pipe: Arc<Pipe>,
    task: UnstoppableMutex<Option<JoinHandle<()>>>,
}

impl HttpDownload {
    pub(super) async fn start(
        response: Response<Incoming>,
        connection: Connection,
        client: &HttpClient,
    ) -> Result<Response<Self>, HttpError> {
        let (head, body) = response.into_parts();
        // hyper would leave any transfer coding but `chunked` on the body.
        let mut codings = head.headers.get_all(hyper::header::TRANSFER_ENCODING).iter().enumerate();
        if codings.any(|(index, name)| index > 0 || !name.as_bytes().eq_ignore_ascii_case(b"chunked")) {
            return Err(HttpError::Malformed("its only transfer coding may be `chunked`".into()));
        }
        let decoder = match body.is_end_stream() {
            true => ContentDecoder::default(),
            false => ContentDecoder::new(&head.headers, &client.access)?,
        };
        let pipe = Arc::<Pipe>::default();
        let is_decoded = decoder.has_stages();
        let length = body.size_hint().exact().filter(|_| !is_decoded);
        let transfer =
            BodyTransfer { connection, body, decoder, pipe: pipe.clone(), timeouts: client.timeouts };
        let mut transfer = Box::pin(transfer.run(Arc::downgrade(&client.pool)));
        let is_complete = poll_once(&mut transfer).await.is_some();
        let task = (!is_complete).then(|| sched::spawn("download", transfer));
        Ok(Response::from_parts(head, Self { is_decoded, length, pipe, task: UnstoppableMutex::new(task) }))
    }

    /// The whole body, if it has all arrived. It is then less than the pipe holds before its writer waits.
    pub fn take_whole(&self) -> Option<Vec<u8>> {
        self.pipe.take_if_complete()
    }

    pub async fn read(&self) -> Result<Chunk, HttpError> {
        poll_fn(|cx| self.pipe.poll_read(cx)).await
    }

    pub fn cancel(&self) {
        let task = self.task.lock().take();
        if let Some(task) = task {
            task.cancel();
            self.pipe.end(Err(HttpError::Aborted));
        }
    }
}

impl Drop for HttpDownload {
    fn drop(&mut self) {
        self.cancel();
    }
}

struct BodyTransfer {
    connection: Connection,
    body: Incoming,
    decoder: ContentDecoder,
    pipe: Arc<Pipe>,
    timeouts: Timeouts,
}

impl BodyTransfer {
    async fn run(mut self, pool: Weak<ConnectionPool>) {
        let outcome = self.copy().await;
        // Pool the connection before ending the pipe, so that a request made at the end of this body can reuse it.
        if outcome.is_ok()
            && self.connection.is_reusable()
            && let Some(pool) = pool.upgrade()
        {
            pool.put(self.connection, self.timeouts.idle);
        }
        self.pipe.end(outcome);
    }

    async fn copy(&mut self) -> Result<(), HttpError> {
        let limit = self.timeouts.silence;
        loop {
            for _ in 0..STEPS_PER_TURN {
                if let Some(bytes) = self.decoder.step()? {
                    // The request's body may still be on its way out.
                    if !bytes.is_empty() && !self.pipe.write(&*bytes) {
                        self.connection.drive(self.pipe.room()).await;
                    }
                    continue;
                }
                let frame = within(limit, self.connection.drive(self.body.frame())).await;
                let Some(frame) = frame.ok_or(HttpError::BodyTimeout(limit))? else {
                    return self.decoder.finish();
                };
                self.decoder.feed(frame?.into_data().unwrap_or_default());
            }
            sched::yield_now().await;
        }
    }
}
