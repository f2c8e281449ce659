//! Renames and hard links from one folder to another.
//!
//! The first version of Landlock, in Linux 5.13 to 5.18, refuses all such moves with `EXDEV`, whatever its rules say.
//! On those kernels a process in a [`Sandbox`] delegates its moves to a process outside, which trusts nothing that it
//! is sent and keeps to the sandbox's writable trees. Rejected: a copy, which is neither atomic nor a link; a thread
//! outside the sandbox, which an exploit in the same process could take over; and no Landlock on those kernels.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{fs, io};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::Sandbox;
use super::sandbox::{folder_of, landlock_version};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Move {
    Rename,
    Link,
}

/// A name in an open folder.
pub struct FolderEntry {
    pub folder: OwnedFd,
    pub name: OsString,
}

type Delegate = Box<dyn Fn(Move, [FolderEntry; 2]) -> io::Result<()> + Send + Sync>;

static DELEGATE: OnceLock<Delegate> = OnceLock::new();

impl Move {
    /// Renames or links `from` to `to`, following no link in the last step of either path.
    pub fn make(self, from: &Path, to: &Path) -> io::Result<()> {
        let outcome = match self {
            Self::Rename => fs::rename(from, to),
            Self::Link => fs::hard_link(from, to),
        };
        match (outcome, DELEGATE.get()) {
            (Err(error), Some(delegate)) if error.kind() == io::ErrorKind::CrossesDevices => {
                delegate(self, [FolderEntry::open(from)?, FolderEntry::open(to)?])
            }
            (outcome, _) => outcome,
        }
    }

    /// From now on, the moves that the kernel refuses to this process go to `delegate`.
    pub fn delegate_to(delegate: Delegate) {
        assert!(DELEGATE.set(delegate).is_ok(), "a process has one sandbox");
    }
}

impl FolderEntry {
    fn open(path: &Path) -> io::Result<Self> {
        let (folder, name) = path.parent().zip(path.file_name()).ok_or(Errno::XDEV)?;
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self { folder: rustix::fs::open(folder, flags, Mode::empty())?, name: name.into() })
    }
}

/// Makes moves on behalf of a sandboxed process.
pub struct Mover {
    writable_trees: Vec<PathBuf>,
}

impl Mover {
    /// `None` if a process in the sandbox can make its own moves, or may write nothing.
    pub fn for_sandbox(sandbox: &Sandbox) -> Option<Self> {
        let is_needed = !sandbox.write.is_empty() && landlock_version() == Some(1);
        is_needed.then(|| Self { writable_trees: sandbox.write.iter().map(|path| folder_of(path)).collect() })
    }

    pub fn make(&self, kind: Move, [from, to]: [FolderEntry; 2]) -> io::Result<()> {
        self.check(&from)?;
        self.check(&to)?;
        Ok(match kind {
            Move::Rename => rustix::fs::renameat(from.folder, from.name, to.folder, to.name),
            Move::Link => rustix::fs::linkat(from.folder, from.name, to.folder, to.name, AtFlags::empty()),
        }?)
    }

    /// Refuses an entry outside the writable trees. The sandboxed process cannot move a folder out of those trees, so
    /// the result cannot go stale before the move.
    fn check(&self, entry: &FolderEntry) -> io::Result<()> {
        let folder = fs::read_link(format!("/proc/thread-self/fd/{}", entry.folder.as_raw_fd()))?;
        let is_one_step = Path::new(&entry.name).file_name() == Some(&entry.name);
        let is_writable = self.writable_trees.iter().any(|tree| folder.starts_with(tree));
        if is_one_step && is_writable { Ok(()) } else { Err(Errno::ACCESS.into()) }
    }
}

#[test]
fn a_mover_keeps_to_the_writable_trees() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for name in ["data", "data/sub", "data2"] {
        fs::create_dir(root.join(name)).unwrap();
        fs::write(root.join(name).join("file"), "").unwrap();
    }
    std::os::unix::fs::symlink("../data2", root.join("data/out")).unwrap();
    let mover = Mover { writable_trees: vec![root.join("data")] };
    let entry = |(folder, name): (&str, &str)| FolderEntry {
        folder: fs::File::open(root.join(folder)).unwrap().into(),
        name: name.into(),
    };
    let inside = ("data/sub", "file");
    let absolute = root.join("data2/file");
    for outside in [
        ("data2", "file"),
        ("data/out", "file"),
        ("", "data"),
        ("data", "out/file"),
        ("data", "out/"),
        ("data", "../data2/file"),
        ("data", ".."),
        ("data", absolute.to_str().unwrap()),
    ] {
        for (kind, pair) in [(Move::Rename, [inside, outside]), (Move::Link, [outside, ("data", "new")])] {
            let error = mover.make(kind, pair.map(entry)).unwrap_err();
            assert_eq!(error.raw_os_error(), Some(libc::EACCES), "{pair:?}");
        }
    }
    mover.make(Move::Rename, [inside, ("data", "new")].map(entry)).unwrap();
    assert!(root.join("data/new").exists());
}
