//! Reading files and telling their versions apart. Callers open the files through an `FsView`.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};
use url::Url;

use super::{LoadError, LoadResult};

/// How old a change must be before a file's stamp is trusted. It covers the coarsest timestamps in use, FAT's two
/// seconds, and the kernel's tick.
const SETTLING_SECONDS: i64 = 3;

/// What is at a path, after following symbolic links.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PathKind {
    /// Anything but a directory. [`read`] refuses pipes and devices.
    File,
    Directory,
    Missing,
}

/// Identifies one version of a regular file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn new(metadata: &Metadata) -> io::Result<Self> {
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is a pipe, socket or device, not a regular file"));
        }
        Ok(Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }

    /// Whether the next write is sure to change the stamp. Two writes within one tick of the file system's clock
    /// leave the same stamp.
    pub fn is_settled(&self) -> bool {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |now| now.as_secs().cast_signed());
        now.saturating_sub(self.changed.0) >= SETTLING_SECONDS
    }
}

/// Reads a regular file of at most `limit` bytes. The stamp is returned only if it is settled, so that the file has
/// these bytes for as long as it has that stamp.
pub fn read(file: File, limit: usize) -> io::Result<(Vec<u8>, Option<Stamp>)> {
    let stamp = Stamp::new(&file.metadata()?)?;
    let settled_stamp = stamp.is_settled().then_some(stamp);
    let too_large = || {
        io::Error::new(io::ErrorKind::FileTooLarge, format!("it is over the limit of {} MiB", limit >> 20))
    };
    if stamp.size > limit as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(stamp.size as usize);
    // The file may grow while it is read.
    file.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(too_large()) } else { Ok((bytes, settled_stamp)) }
}

/// Whether a call failed because no descriptor was free. Such an error says nothing about the file.
pub fn is_out_of_descriptors(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE))
}

/// Resolves the symbolic links in an absolute path.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    if !path.components().any(|part| part == Component::ParentDir) && is_free_of_links(path) {
        return Some(path.components().collect());
    }
    fs::canonicalize(path).ok()
}

/// Whether `path` exists and has no symbolic link in it. This takes one system call, where `realpath` makes one for
/// each component.
fn is_free_of_links(path: &Path) -> bool {
    openat2(CWD, path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty(), ResolveFlags::NO_SYMLINKS).is_ok()
}

/// The path that a `file:` URL names.
pub fn path_of(url: &Url) -> LoadResult<PathBuf> {
    if url.scheme() != "file" {
        let message = format!("Only file:, data: and node: URLs can be imported, not '{url}'");
        return Err(LoadError::new("ERR_UNSUPPORTED_ESM_URL_SCHEME", message));
    }
    url.to_file_path().map_err(|()| {
        let message = format!("The host of a file: URL must be empty or localhost: '{url}'");
        LoadError::type_error("ERR_INVALID_FILE_URL_HOST", message)
    })
}

/// The `file:` URL of an absolute path.
pub fn url_of(path: &Path) -> LoadResult<Url> {
    Url::from_file_path(path).map_err(|()| {
        LoadError::type_error(
            "ERR_INVALID_ARG_VALUE",
            format!("'{}' is not an absolute path", path.display()),
        )
    })
}
