//! What the supervisor is asked to do.

use std::net::SocketAddr;
use std::path::PathBuf;

use crate::serve::{DevProject, LogFormat};

/// What to serve, and how.
pub struct Options {
    /// The folder of tenants.
    pub directory: PathBuf,
    /// The state folder, if it is not the default.
    pub state: Option<PathBuf>,
    /// The single tenant to serve, under `isoproc dev`.
    pub dev_project: Option<DevProject>,
    /// Whether to serve the tenants or to check them.
    pub mode: Mode,
    /// The form of both logs.
    pub log_format: LogFormat,
    /// The arguments with which this executable calls [`work`](crate::serve::work).
    pub worker_arguments: Vec<std::ffi::OsString>,
}

/// What the supervisor is to do.
pub enum Mode {
    /// Serve until `SIGTERM` or `SIGINT`.
    Serve {
        /// Where clients connect.
        listen: SocketAddr,
        /// Where the operator connects.
        admin: Option<SocketAddr>,
        /// The token that the operator must send. It is required unless `admin` is on loopback.
        admin_token: Option<String>,
        /// Where a record of each request goes.
        access_log: Option<AccessLog>,
    },
    /// Load tenants, and print what came of each.
    Check(Check),
}

/// Where the access log goes.
#[derive(Clone)]
pub enum AccessLog {
    /// To standard output.
    Stdout,
    /// To the end of this file, which is opened again on `SIGHUP`.
    File(PathBuf),
}

/// What to check.
pub struct Check {
    /// The tenant to check. `None` checks all.
    pub tenant: Option<String>,
    /// A folder to load in place of that tenant's own.
    pub source: Option<PathBuf>,
}
