//! The state folder, in which the server keeps what outlives its processes. Every method may block.
//!
//! | Name | Holds |
//! |---|---|
//! | `code/` | The tenants' compiled code: `loader/code_cache/`. `isoproc dev` keeps none. |
//! | `store/` | The tenants' data, once one has used KV: `store/sqlite/` |

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::ServeError;
use crate::loader::CodeFolder;
use crate::permissions::{Permissions, real_path};

/// The state folder's name in the folder of tenants or in a developer's project, unless `--state` names another place.
const DEFAULT_NAME: &str = ".isoproc";

pub struct StateFolder {
    /// The real path. The folder need not exist.
    path: PathBuf,
    /// The absolute path by which the folder is named, which may pass through links.
    name: PathBuf,
    /// Whether a tenant's own folder may hold the state folder.
    may_be_in_tenant: bool,
}

impl StateFolder {
    /// A server's state folder. `tenants` is the real path of the folder of tenants.
    pub fn for_tenants(name: Option<PathBuf>, tenants: &Path) -> Result<Self, ServeError> {
        let name = name.unwrap_or_else(|| tenants.join(DEFAULT_NAME));
        let path = real_path(&name);
        let shown = name.display();
        let refuse = |reason| Err(ServeError(format!("the state folder {shown} {reason}")));
        if tenants.starts_with(&path) {
            return refuse("must not hold the folder of tenants, since tenants cannot read what is in it");
        }
        let name = real_path(".".as_ref()).join(&name);
        if path.to_str().is_none() || name.to_str().is_none() {
            return refuse("has a path that is not UTF-8");
        }
        Ok(Self { name, path, may_be_in_tenant: false })
    }

    /// The state folder of `isoproc dev`. `project` is a real path.
    pub fn for_project(name: Option<PathBuf>, project: &Path) -> Result<Self, ServeError> {
        let folder = Self::for_tenants(name, project)?;
        // Only under that name is a folder left out of static files, and of the changes that restart an app.
        let inner = folder.path.strip_prefix(project).ok();
        if inner.is_some_and(|inner| !inner.iter().any(|step| step == DEFAULT_NAME)) {
            return Err(ServeError(format!(
                "the state folder {} must be outside the project, or in a folder named {DEFAULT_NAME}",
                folder.path.display()
            )));
        }
        Ok(Self { may_be_in_tenant: true, ..folder })
    }

    /// Keeps a tenant from the state folder, whatever it has been granted. It must not replace a link to the folder
    /// either, or it could choose the code that other tenants run.
    pub fn hide_from(&self, permissions: &mut Permissions) -> Result<(), String> {
        let is_in_tenant = self.path.starts_with(&permissions.home);
        if is_in_tenant && !self.may_be_in_tenant {
            let path = self.path.display();
            return Err(format!("its folder holds the server's state folder {path}: move that with --state"));
        }
        // Most tenants can reach only their own folders, and are spared the system calls that resolve these paths.
        if !(permissions.read.is_empty() && permissions.write.is_empty())
            || permissions.home.starts_with(&self.path)
            || is_in_tenant
        {
            permissions.hidden.extend([self.name.clone(), self.code_path(), self.store_path()]);
        }
        Ok(())
    }

    pub fn code_path(&self) -> PathBuf {
        self.path.join("code")
    }

    pub fn store_path(&self) -> PathBuf {
        self.path.join("store")
    }
}

/// Makes a folder inside the state folder, and checks that it can be written.
pub fn prepare_folder(path: &Path) -> io::Result<()> {
    CodeFolder::create(path)?;
    Ok(access(path, Access::WRITE_OK)?)
}
