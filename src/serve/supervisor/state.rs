//! The state folder, in which the server keeps what outlives its processes. Every method may block.
//!
//! | Name | Holds |
//! |---|---|
//! | `code/` | The tenants' compiled code: `loader/code_cache/` |

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::ServeError;
use crate::loader::CodeFolder;
use crate::permissions::{Permissions, real_path};

/// The state folder's name in the folder of tenants, unless `--state` names another place.
pub const DEFAULT_NAME: &str = ".isoproc";

pub struct StateFolder {
    /// The real path. The folder need not exist.
    path: PathBuf,
    /// The absolute path by which the folder is named, which may pass through links.
    name: PathBuf,
}

impl StateFolder {
    /// `tenants` is the real path of the folder of tenants.
    pub fn new(name: &Path, tenants: &Path) -> Result<Self, ServeError> {
        let path = real_path(name);
        let shown = name.display();
        let refuse = |reason| Err(ServeError(format!("the state folder {shown} {reason}")));
        if tenants.starts_with(&path) {
            return refuse("must not hold the folder of tenants, since tenants cannot read what is in it");
        }
        let name = real_path(".".as_ref()).join(name);
        if path.to_str().is_none() || name.to_str().is_none() {
            return refuse("has a path that is not UTF-8");
        }
        Ok(Self { name, path })
    }

    /// Keeps a tenant from the state folder, whatever it has been granted. It must not replace a link to the folder
    /// either, or it could choose the code that other tenants run.
    pub fn hide_from(&self, permissions: &mut Permissions) -> Result<(), String> {
        if self.path.starts_with(&permissions.home) {
            let path = self.path.display();
            return Err(format!("its folder holds the server's state folder {path}: move that with --state"));
        }
        // Most tenants can reach only their own folders, and are spared the system calls that resolve these paths.
        if !(permissions.read.is_empty() && permissions.write.is_empty())
            || permissions.home.starts_with(&self.path)
        {
            permissions.hidden.extend([self.name.clone(), self.code_path()]);
        }
        Ok(())
    }

    pub fn code_path(&self) -> PathBuf {
        self.path.join("code")
    }
}

/// Makes a folder inside the state folder, and checks that it can be written.
pub fn prepare_folder(path: &Path) -> io::Result<()> {
    CodeFolder::create(path)?;
    Ok(access(path, Access::WRITE_OK)?)
}
