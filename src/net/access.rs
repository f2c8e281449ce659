//! The permissions and quotas that every outbound connection and lookup must pass.

use std::io;
use std::sync::Arc;

use futures_lite::future::Boxed;

use crate::permissions::Permit;
use crate::sched::Nanos;

/// Counts one socket or lookup until its last clone is dropped. It is `None` where nothing is counted.
pub type QuotaToken = Option<Arc<dyn Send + Sync>>;

/// A callback that is told how many bytes its owner holds now, and counts those bytes until it is dropped. Over the
/// limit, it fails with `ErrorKind::QuotaExceeded`.
pub type MemoryGauge = Box<dyn FnMut(usize) -> io::Result<()> + Send + Sync>;

/// A program's limits on networking. A method that refuses fails with `ErrorKind::QuotaExceeded`.
pub trait Quota: Send + Sync {
    /// A token for a socket, if one is available without waiting.
    fn spare_socket(&self) -> io::Result<QuotaToken>;

    /// Waits for a socket's token. The caller joins the queue during this call, and not at the first poll.
    fn wait_for_socket(&self) -> Boxed<io::Result<QuotaToken>>;

    fn wait_for_lookup(&self) -> Boxed<io::Result<QuotaToken>>;

    /// When the longest wait for a socket began, if anybody waits.
    fn waiting_since(&self) -> Option<Nanos>;

    fn gauge(&self) -> MemoryGauge;
}

/// One program's network permissions and quota. The default allows everything.
#[derive(Clone, Default)]
pub struct NetAccess {
    pub permit: Permit,
    pub quota: Option<Arc<dyn Quota>>,
}

impl NetAccess {
    pub fn spare_socket(&self) -> io::Result<QuotaToken> {
        self.quota.as_ref().map_or(Ok(None), |quota| quota.spare_socket())
    }

    /// Sockets are given in the order of these calls.
    pub fn wait_for_socket(&self) -> impl Future<Output = io::Result<QuotaToken>> + Send + use<> {
        let waiting = self.quota.as_ref().map(|quota| quota.wait_for_socket());
        async {
            let Some(waiting) = waiting else { return Ok(None) };
            waiting.await
        }
    }

    pub fn waiting_since(&self) -> Option<Nanos> {
        self.quota.as_ref()?.waiting_since()
    }

    pub fn gauge(&self) -> Option<MemoryGauge> {
        self.quota.as_ref().map(|quota| quota.gauge())
    }

    /// Checks that the program may look up names, and waits until it may occupy a thread with one more lookup. The
    /// caller must already hold a token for the resolver's socket.
    pub async fn admit_lookup(&self, host: &str) -> io::Result<QuotaToken> {
        self.permit.check_lookup(host)?;
        let Some(quota) = &self.quota else { return Ok(None) };
        quota.wait_for_lookup().await
    }
}
