//! An HTTP/1.1 client. It makes one exchange at a time: redirects are its caller's business.
//!
//! Heads go straight between the wire and the `header_lines` that JavaScript uses. Rejected: hyper's client, whose
//! header maps and channels made a proxied request much dearer.
//!
//! A connection has no G of its own: whoever holds a connection polls it, and dropping it closes it. So when a
//! response arrives in one piece, the G that sent the request reads the response and pools the connection.

mod connection;
mod decode;
mod download;
mod error;
mod framing;
#[cfg(test)]
mod fuzz;
pub mod header_lines;
mod pipe;
mod pool;
mod read_buffer;
mod request;
mod request_body;
mod response_head;
mod rt;
#[cfg(test)]
mod tests;
mod upload;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures_lite::future::{Boxed, or};

pub use self::connection::HttpOrigin;
use self::connection::{Admission, Connection};
pub use self::download::HttpDownload;
pub use self::error::HttpError;
pub use self::pipe::{Chunk, Pipe};
use self::pool::ConnectionPool;
pub use self::request::ClientRequest;
pub use self::request_body::{BodyProgress, ServerBody, Unread};
pub use self::response_head::ResponseHead;
pub use self::rt::HyperIo;
pub use self::upload::Upload;
use super::{NetAccess, QuotaToken, tls};
use crate::sched::{self, within};

/// One program's HTTP client. Its idle connections close when it is dropped.
#[derive(Default)]
pub struct HttpClient {
    access: NetAccess,
    timeouts: Timeouts,
    skip_verification: bool,
    tls: OnceLock<tls::TlsClient>,
    pool: Arc<ConnectionPool>,
}

/// What a request has waited for: an existing connection, or the right to open a socket.
enum ConnectionSlot {
    Reuse(Box<Connection>),
    Open(QuotaToken),
}

#[derive(Clone, Copy)]
struct Timeouts {
    /// For the lookup, TCP and TLS together.
    connect: Duration,
    /// For the response's head, or for the next piece of a body in either direction.
    silence: Duration,
    /// For a pooled connection's next request.
    idle: Duration,
}

impl Default for Timeouts {
    /// Node's timeouts. Node's servers drop an idle connection after 5 s, so the client closes it before that.
    fn default() -> Self {
        Self {
            connect: Duration::from_secs(10),
            silence: Duration::from_secs(300),
            idle: Duration::from_secs(4),
        }
    }
}

impl HttpClient {
    /// If `verify` is false, the client accepts any certificate.
    pub fn new(access: NetAccess, verify: bool) -> Self {
        let pool = Arc::new(ConnectionPool::new(access.clone()));
        Self { access, pool, skip_verification: !verify, ..Self::default() }
    }

    /// Sends a request, whose headers are complete. The response's body is decoded.
    ///
    /// Requests that must wait for a socket get one in the order of these calls.
    pub fn send(
        self: Arc<Self>,
        origin: HttpOrigin,
        request: ClientRequest,
    ) -> impl Future<Output = Result<(ResponseHead, HttpDownload), HttpError>> {
        let idle_or_waiting = self.pool.take(&origin).ok_or_else(|| self.queue(&origin));
        async move {
            let slot = match idle_or_waiting {
                Ok(connection) => ConnectionSlot::Reuse(connection),
                Err(waiting) => waiting.await?,
            };
            self.send_with_slot(slot, &origin, request).await
        }
    }

    pub fn close_idle(&self) {
        self.pool.close_all();
    }

    /// Waits for a socket, or for the connection of a request that finishes meanwhile.
    fn queue(&self, origin: &HttpOrigin) -> Boxed<Result<ConnectionSlot, HttpError>> {
        let socket = self.access.wait_for_socket();
        let opening = async { socket.await.map(ConnectionSlot::Open).map_err(HttpError::Socket) };
        if self.access.waiting_since().is_none() {
            return Box::pin(opening);
        }
        let connection = self.pool.wait_for(origin);
        Box::pin(or(async { Ok(ConnectionSlot::Reuse(connection.await)) }, opening))
    }

    async fn send_with_slot(
        &self,
        mut slot: ConnectionSlot,
        origin: &HttpOrigin,
        mut request: ClientRequest,
    ) -> Result<(ResponseHead, HttpDownload), HttpError> {
        loop {
            let (mut connection, reused) = match slot {
                ConnectionSlot::Reuse(connection) if connection.is_quiet() => (connection, true),
                ConnectionSlot::Reuse(stale) => {
                    slot = match self.pool.take(origin) {
                        Some(other) => ConnectionSlot::Reuse(other),
                        None => ConnectionSlot::Open(stale.into_token()),
                    };
                    continue;
                }
                // Boxed because connecting takes much memory, and most requests need none of it.
                ConnectionSlot::Open(token) => (Box::pin(self.connect(origin, token)).await?, false),
            };
            let spare = if reused { request.copy_to_repeat() } else { None };
            match self.exchange(&mut connection, request).await {
                Ok(head) => {
                    let download = HttpDownload::start(&head, connection, self).await?;
                    return Ok((head, download));
                }
                // A server may close an idle connection while our request is on its way.
                Err(error) => match connection.take_unsent().or(spare) {
                    Some(again) if reused && error.is_hangup() && !connection.has_partial_head() => {
                        request = again
                    }
                    _ => return Err(error),
                },
            }
            slot = ConnectionSlot::Open(connection.into_token());
        }
    }

    async fn connect(&self, origin: &HttpOrigin, token: QuotaToken) -> Result<Box<Connection>, HttpError> {
        let tls = origin.secure.then(|| self.tls()).transpose()?;
        let admission = Admission::new(token, origin, &self.access).await.map_err(HttpError::Socket)?;
        let limit = self.timeouts.connect;
        // Boxed, or `within` would hold several copies of a TLS handshake.
        let opening = Box::pin(Connection::open(origin, tls, &self.access, admission));
        within(limit, opening).await.ok_or(HttpError::ConnectTimeout(limit))?.map(Box::new)
    }

    fn tls(&self) -> Result<&tls::TlsClient, tls::TlsError> {
        if let Some(client) = self.tls.get() {
            return Ok(client);
        }
        // The client is made outside `get_or_init`, since making it may block and give up the P.
        let alpn = vec![b"http/1.1".into()];
        let skip_verification = self.skip_verification;
        let client = tls::TlsClient::new(tls::TlsOptions { alpn, skip_verification, ..Default::default() })?;
        Ok(self.tls.get_or_init(|| client))
    }

    /// Sends a request and waits for the response's head.
    fn exchange(
        &self,
        connection: &mut Connection,
        request: ClientRequest,
    ) -> impl Future<Output = Result<ResponseHead, HttpError>> {
        let limit = self.timeouts.silence;
        let pipe = request.pipe();
        let silence = async move {
            sched::sleep(limit).await;
            while pipe.as_ref().is_some_and(|pipe| pipe.has_moved()) {
                sched::sleep(limit).await;
            }
            Err(HttpError::HeadersTimeout(limit))
        };
        or(connection.send(request), silence)
    }
}
