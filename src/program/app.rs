//! What a server gives an app beside its requests.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use crate::assets::Assets;
use crate::loader::ModuleRules;
use crate::net::cache::HttpCache;
use crate::net::{ListenOptions, QuotaToken};
use crate::store::{KvEntry, KvOperation, StoreFuture};

pub struct AppSetup {
    /// JSON, for `js/internal/handler/environment.js`.
    pub description: Option<Arc<str>>,
    pub assets: Option<Arc<Assets>>,
    pub module_rules: Option<Arc<ModuleRules>>,
    pub cache: Arc<HttpCache>,
    /// `None` if the app has no namespaces.
    pub kv: Option<Arc<dyn KvAccess>>,
    pub ports: Option<Arc<dyn PortOpener>>,
    /// The app is loaded only to see whether it loads.
    pub is_check: bool,
}

/// One tenant's data in KV.
pub trait KvAccess: Send + Sync {
    /// Gives the entries that a read finds, or none for a write. This does not block.
    fn call(&self, namespace: String, operation: KvOperation) -> StoreFuture<Vec<KvEntry>>;
}

/// Opens the ports that an app may listen on. The server owns them, so that the app's next version can take them
/// over.
pub trait PortOpener: Send + Sync {
    /// Opens a port, which is the program's until the token is dropped. This may block.
    fn listen(&self, options: ListenOptions) -> io::Result<(OwnedFd, QuotaToken)>;
}
