//! The body of a response to the HTTP client. It is read a little ahead of its reader, so a short body frees its
//! connection even if nobody reads it.

use std::future::poll_fn;
use std::sync::{Arc, Weak};

use futures_lite::future::poll_once;
use hyper::body::Bytes;

use super::decode::ContentDecoder;
use super::framing::BodyFraming;
use super::{Chunk, Connection, ConnectionPool, HttpClient, HttpError, Pipe, ResponseHead, Timeouts};
use crate::net::websocket::UpgradedStream;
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
    /// The connection of a 101, until it is taken.
    upgraded: UnstoppableMutex<Option<Box<Connection>>>,
}

impl HttpDownload {
    pub(super) async fn start(
        head: &ResponseHead,
        connection: Box<Connection>,
        client: &HttpClient,
    ) -> Result<Self, HttpError> {
        let decoder = match head.framing {
            BodyFraming::ENDED => ContentDecoder::default(),
            _ => ContentDecoder::new(&head.codings, &client.access)?,
        };
        let pipe = Arc::<Pipe>::default();
        let is_decoded = decoder.has_stages();
        let length = match head.framing {
            BodyFraming::Length(length) if !is_decoded => Some(length),
            _ => None,
        };
        if head.status == 101 {
            pipe.end(Ok(()));
            let upgraded = UnstoppableMutex::new(Some(connection));
            return Ok(Self { is_decoded, length, pipe, task: UnstoppableMutex::new(None), upgraded });
        }
        let transfer = BodyTransfer { connection, decoder, pipe: pipe.clone(), timeouts: client.timeouts };
        let mut transfer = Box::pin(transfer.run(Arc::downgrade(&client.pool)));
        let is_complete = poll_once(&mut transfer).await.is_some();
        let task = (!is_complete).then(|| sched::spawn("download", transfer));
        Ok(Self {
            is_decoded,
            length,
            pipe,
            task: UnstoppableMutex::new(task),
            upgraded: UnstoppableMutex::new(None),
        })
    }

    /// The whole body, if it has all arrived. It is then less than the pipe holds before its writer waits.
    pub fn take_whole(&self) -> Option<Vec<u8>> {
        self.pipe.take_if_complete().filter(|_| self.upgraded.lock().is_none())
    }

    pub fn take_upgraded(&self) -> Option<UpgradedStream> {
        let connection = self.upgraded.lock().take();
        connection.map(|connection| connection.into_upgraded())
    }

    pub async fn read(&self) -> Result<Chunk, HttpError> {
        poll_fn(|cx| self.pipe.poll_read(cx)).await
    }

    pub fn cancel(&self) {
        drop(self.take_upgraded());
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
    connection: Box<Connection>,
    decoder: ContentDecoder,
    pipe: Arc<Pipe>,
    timeouts: Timeouts,
}

impl BodyTransfer {
    async fn run(mut self, pool: Weak<ConnectionPool>) {
        let outcome = self.copy().await;
        // Pool the connection before ending the pipe, so that a request made at the end of this body can reuse it.
        if outcome.is_ok()
            && self.connection.make_idle()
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
                let has_room = match self.decoder.step()? {
                    Some(bytes) => bytes.is_empty() || self.pipe.write(&*bytes),
                    None => match self.connection.next_piece()? {
                        [] => {
                            if self.connection.has_body_ended() {
                                return self.decoder.finish();
                            }
                            let received = within(limit, self.connection.receive_body()).await;
                            received.ok_or(HttpError::BodyTimeout(limit))??;
                            true
                        }
                        piece if self.decoder.has_stages() => {
                            self.decoder.feed(Bytes::copy_from_slice(piece));
                            true
                        }
                        piece => self.pipe.write(piece),
                    },
                };
                if !has_room {
                    self.connection.send_during(self.pipe.room()).await;
                }
            }
            sched::yield_now().await;
        }
    }
}
