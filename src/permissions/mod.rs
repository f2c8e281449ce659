//! What a program may do outside its isolates. This module knows nothing of V8.
//!
//! [`Permissions`] is what the operator grants, a [`Permit`] checks each call against those permissions, and a
//! [`Sandbox`] has the kernel confine the whole process.

mod checks;
mod cwd;
mod denied;
mod endpoints;
mod files;
#[cfg(test)]
mod fuzz;
mod grants;
mod moves;
mod network;
mod open;
mod public;
mod sandbox;
mod syscalls;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::path::PathBuf;

pub use checks::Permit;
pub use cwd::OwnCwd;
pub use denied::{Denied, NEVER_GRANTED, Permission};
pub use endpoints::{Endpoints, InvalidEndpoints};
pub use files::{Access, CheckedPath, Files, FinalLink};
pub use grants::real_path;
pub use moves::{FolderEntry, Move, Mover};
pub use sandbox::{Sandbox, SandboxStatus};
use serde::{Deserialize, Serialize};

/// All that a restricted program may reach. Its workers and tasks have the same permissions.
///
/// A granted path may be a symbolic link, or may not exist yet. A relative one starts from `home`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Permissions {
    /// The real path of the program's folder, which the program may read and import from. It is also `process.cwd()`.
    pub home: PathBuf,
    /// More trees or files to read and import.
    pub read: Vec<PathBuf>,
    /// Trees or files to write and read.
    pub write: Vec<PathBuf>,
    /// Trees that are refused whatever `read` and `write` say, and that listings leave out. The folders and links that
    /// lead to one cannot be renamed or removed. A `home` inside one can still be read.
    pub hidden: Vec<PathBuf>,
    /// Where the program may connect. If this is empty, the program cannot look up names either.
    pub connect: Vec<Endpoints>,
    /// Where the program may listen.
    pub listen: Vec<Endpoints>,
    /// The tenants of the same server that the program may call through a service binding.
    #[doc(hidden)]
    pub call: Vec<String>,
    /// Listeners that are refused whatever `connect` says. One on `0.0.0.0` or `[::]` stands for every
    /// address of this machine.
    pub never: Vec<SocketAddr>,
}

impl Permissions {
    /// Permissions to read `home` and to connect to public addresses, and nothing else.
    pub fn new(home: PathBuf) -> Self {
        let connect = vec![Endpoints::PUBLIC];
        Self {
            home,
            read: Vec::new(),
            write: Vec::new(),
            hidden: Vec::new(),
            connect,
            listen: Vec::new(),
            call: Vec::new(),
            never: Vec::new(),
        }
    }
}
