//! The permission checks that native functions make. For an unrestricted program, each check is one branch.

use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;

use super::denied::NEVER_GRANTED;
use super::files::SET_ID_BITS;
use super::network::is_local;
use super::{Access, CheckedPath, Denied, Files, FinalLink, OwnCwd, Permission, Permissions};

/// A program's permissions, ready for use. The default permits everything.
#[derive(Clone, Default)]
pub struct Permit(Option<Arc<Rules>>, Option<Arc<OwnCwd>>);

struct Rules {
    permissions: Arc<Permissions>,
    files: Files,
}

impl Permit {
    /// Resolves the links in the granted paths, which takes a system call for each path component.
    pub fn new(permissions: Option<Arc<Permissions>>) -> Self {
        Self(
            permissions.map(|permissions| Arc::new(Rules { files: Files::new(&permissions), permissions })),
            None,
        )
    }

    /// Permits everything, and takes relative paths from `cwd`.
    pub fn with_own_cwd(cwd: OwnCwd) -> Self {
        Self(None, Some(cwd.into()))
    }

    pub fn own_cwd(&self) -> Option<&OwnCwd> {
        self.1.as_deref()
    }

    /// The program's current directory, if the program has one of its own.
    pub fn cwd(&self) -> Option<PathBuf> {
        self.files().map(Files::cwd).or_else(|| self.own_cwd()?.get().ok())
    }

    /// For an unrestricted program, the path to give the kernel in place of `path`.
    pub fn anchor<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        self.own_cwd().map_or(path.into(), |cwd| cwd.anchor(path))
    }

    /// The same permissions, with the granted paths followed afresh.
    pub fn renewed(&self) -> Self {
        Self::new(self.0.as_ref().map(|rules| rules.permissions.clone()))
    }

    pub fn is_restricted(&self) -> bool {
        self.0.is_some()
    }

    /// `None` if the program sees the whole file system.
    pub fn files(&self) -> Option<&Files> {
        self.0.as_ref().map(|rules| &rules.files)
    }

    pub fn locate(&self, path: &Path, access: Access, last: FinalLink) -> io::Result<CheckedPath> {
        self.files().map_or_else(
            || Ok(CheckedPath::unchecked(&self.anchor(path))),
            |files| files.locate(path, access, last),
        )
    }

    /// Opens a file, and also returns whether the program may change that file.
    pub fn open(&self, path: &Path, flags: i32, mode: u32) -> io::Result<(File, bool)> {
        let flags = OFlags::from_bits_retain(flags as u32) | OFlags::CLOEXEC;
        match self.files() {
            Some(files) => files.open(path, flags, mode),
            None => Ok((
                retry_on_intr(|| rustix::fs::open(&*self.anchor(path), flags, Mode::from_bits_retain(mode)))?
                    .into(),
                true,
            )),
        }
    }

    /// Removes from a file's mode the bits that the program may not set.
    pub fn mode(&self, mode: u32) -> u32 {
        if self.is_restricted() { mode & !SET_ID_BITS } else { mode }
    }

    /// A restricted program may not change a file's owner to another user or group. An id of `u32::MAX` leaves the
    /// owner or the group unchanged.
    pub fn check_owner(&self, uid: u32, gid: u32) -> Result<(), Denied> {
        let is_own = |_: &Permissions| {
            [u32::MAX, rustix::process::geteuid().as_raw()].contains(&uid)
                && [u32::MAX, rustix::process::getegid().as_raw()].contains(&gid)
        };
        self.check(is_own, Permission::FileSystemWrite, format_args!("the owner {uid}:{gid}"))
            .map_err(|denied| denied.because(NEVER_GRANTED))
    }

    pub fn check_connect(&self, address: SocketAddr) -> Result<(), Denied> {
        self.check(|permissions| permissions.may_connect(address, is_local), Permission::Net, address)
    }

    /// A restricted program may never share a port, because it would receive some of another listener's connections.
    pub fn check_listen(&self, address: SocketAddr, shares_port: bool) -> Result<(), Denied> {
        self.check(|_| !shares_port, Permission::Net, "reusePort")
            .map_err(|denied| denied.because(NEVER_GRANTED))?;
        self.check(|permissions| permissions.may_listen(address), Permission::Net, address)
            .map_err(|denied| denied.because("the setting `permissions.listen` would have to allow it"))
    }

    /// A DNS query can carry data out in the name that it asks for, so a lookup needs permission to connect.
    pub fn check_lookup(&self, host: &str) -> Result<(), Denied> {
        self.check(|permissions| !permissions.connect.is_empty(), Permission::Net, host)
    }

    pub fn check_call(&self, tenant: &str) -> Result<(), Denied> {
        self.check(|permissions| permissions.call.iter().any(|name| name == tenant), Permission::Call, tenant)
    }

    /// Refuses a restricted program an operation that affects the whole process, or reveals information about the
    /// process.
    pub fn check_process(&self, what: &str) -> Result<(), Denied> {
        self.check(|_| false, Permission::Process, what)
    }

    fn check(
        &self,
        allows: impl FnOnce(&Permissions) -> bool,
        permission: Permission,
        resource: impl ToString,
    ) -> Result<(), Denied> {
        match &self.0 {
            Some(rules) if !allows(&rules.permissions) => Err(Denied::new(permission, resource)),
            _ => Ok(()),
        }
    }
}
