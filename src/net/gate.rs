//! What every outbound connection and lookup has to pass.

use std::io;
use std::sync::Arc;

use futures_lite::future::Boxed;

use crate::permit::Permit;
use crate::sched::Nanos;

/// Counts one socket or lookup until its last clone is dropped. It is `None` where nothing is counted.
pub type Token = Option<Arc<dyn Send + Sync>>;

/// Is told how many bytes something holds now, and counts them until it is dropped. It fails as a [`Quota`] does.
pub type Gauge = Box<dyn FnMut(usize) -> io::Result<()> + Send + Sync>;

/// A program's limits. They refuse with `ErrorKind::QuotaExceeded`.
pub trait Quota: Send + Sync {
    /// A socket, if there is one to spare now.
    fn spare_socket(&self) -> io::Result<Token>;

    /// Joins the queue at once, and not at the first poll.
    fn wait_for_socket(&self) -> Boxed<io::Result<Token>>;

    fn wait_for_lookup(&self) -> Boxed<io::Result<Token>>;

    /// When the longest wait for a socket began, if anybody waits.
    fn waiting_since(&self) -> Option<Nanos>;

    fn gauge(&self) -> Gauge;
}

/// One program's way out. The default lets everything through.
#[derive(Clone, Default)]
pub struct Gate {
    pub permit: Permit,
    pub quota: Option<Arc<dyn Quota>>,
}

impl Gate {
    pub fn spare_socket(&self) -> io::Result<Token> {
        self.quota.as_ref().map_or(Ok(None), |quota| quota.spare_socket())
    }

    /// Sockets are given in the order of these calls.
    pub fn wait_for_socket(&self) -> impl Future<Output = io::Result<Token>> + Send + use<> {
        let waiting = self.quota.as_ref().map(|quota| quota.wait_for_socket());
        async {
            let Some(waiting) = waiting else { return Ok(None) };
            waiting.await
        }
    }

    pub fn waiting_since(&self) -> Option<Nanos> {
        self.quota.as_ref()?.waiting_since()
    }

    pub fn gauge(&self) -> Option<Gauge> {
        self.quota.as_ref().map(|quota| quota.gauge())
    }

    /// A lookup holds a thread, which this waits for. The caller has a token for the resolver's socket.
    pub async fn admit_lookup(&self, host: &str) -> io::Result<Token> {
        self.permit.check_lookup(host)?;
        let Some(quota) = &self.quota else { return Ok(None) };
        quota.wait_for_lookup().await
    }
}
