//! What a server gives an app beside its requests.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use crate::assets::Assets;
use crate::loader::ModuleRules;
use crate::net::cache::Cache;
use crate::net::{ListenOptions, Token};

pub struct AppSetup {
    /// JSON, for `js/internal/handler/environment.js`.
    pub description: Option<Arc<str>>,
    pub assets: Option<Arc<Assets>>,
    pub module_rules: Option<Arc<ModuleRules>>,
    pub cache: Arc<Cache>,
    pub ports: Option<Arc<dyn PortOpener>>,
    /// The app is loaded only to see whether it loads.
    pub is_check: bool,
}

/// Opens the ports that a program may listen on, so that its successor can take them over.
pub trait PortOpener: Send + Sync {
    /// The port is the program's until the token is dropped. It may block.
    fn listen(&self, options: ListenOptions) -> io::Result<(OwnedFd, Token)>;
}
