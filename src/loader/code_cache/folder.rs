//! The folder that holds a code cache: which files in it are believed, and how it is kept to its size.
//!
//! Any number of processes may use one folder. A file is written under a temporary name and then renamed, and is never
//! changed in place. Nothing is synced, since an entry that a power cut has damaged is only a miss.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;

/// What the name of every file of the cache ends with. Trimming leaves other files alone.
const SUFFIX: &str = ".code";

/// A file counts as at least this large, which bounds the number of files and so the time that trimming takes.
pub(super) const LEAST_SIZE: u64 = 16 << 10;

/// A file's modification time says when it was last used, to within this time.
const TOUCH_PERIOD: Duration = Duration::from_secs(3600);

/// A folder of compiled code.
pub struct CodeFolder {
    path: PathBuf,
    /// The most bytes that the folder may hold. Zero turns the cache off.
    limit: AtomicU64,
    /// The folder's size when this process last trimmed it, plus what this process has written since.
    estimate: AtomicU64,
}

impl CodeFolder {
    /// Touches nothing on disk. The folder is made when there is something to store.
    pub fn new(path: PathBuf, limit: u64) -> Self {
        // The size is unknown, so the first write trims.
        Self { path, limit: limit.into(), estimate: (u64::MAX / 2).into() }
    }

    /// Makes a folder, and those that lead to it, for this user alone.
    pub fn create(path: &Path) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)
    }

    /// Whether `path`, or else the nearest folder on the way to it that exists, belongs to this user. Under `sudo`,
    /// files in anyone else's folder would be out of that user's reach.
    pub fn is_in_own_folder(path: &Path) -> bool {
        path.ancestors().find_map(|folder| folder.metadata().ok()).is_some_and(|folder| is_own(&folder))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn set_limit(&self, limit: u64) {
        self.limit.store(limit, Relaxed);
    }

    pub fn is_on(&self) -> bool {
        self.limit.load(Relaxed) > 0
    }

    /// A file that has no name, so that nothing else can change it and it is freed with its last use.
    pub fn unnamed_file(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.path)
    }

    /// Opens a file that only this user can have written, and notes that it has been used.
    pub(super) fn open(&self, name: &str) -> io::Result<File> {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(self.path_of(name))?;
        let metadata = file.metadata()?;
        let others_may_write = metadata.mode() & (libc::S_IWGRP | libc::S_IWOTH) != 0;
        if !metadata.is_file()
            || !is_own(&metadata)
            || others_may_write
            || metadata.len() > self.largest_share()
        {
            return Err(ErrorKind::InvalidData.into());
        }
        if metadata.modified()?.elapsed().is_ok_and(|age| age > TOUCH_PERIOD) {
            // This fails in a read-only folder, which is not trimmed either.
            let _ = file.set_modified(SystemTime::now());
        }
        Ok(file)
    }

    /// A new file, which is deleted unless it is [published](Self::publish).
    pub(super) fn draft(&self) -> io::Result<NamedTempFile> {
        Self::create(&self.path)?;
        NamedTempFile::with_suffix_in(SUFFIX, &self.path)
    }

    /// Gives a draft its name, and returns the size that it counts as.
    pub(super) fn publish(&self, draft: NamedTempFile, name: &str) -> io::Result<u64> {
        let size = draft.persist(self.path_of(name))?.metadata()?.len().max(LEAST_SIZE);
        if self.estimate.fetch_add(size, Relaxed) + size > self.limit.load(Relaxed) {
            self.trim()?;
        }
        Ok(size)
    }

    pub(super) fn remove(&self, name: &str) {
        // An entry that cannot be removed stays a miss.
        let _ = fs::remove_file(self.path_of(name));
    }

    /// The most that one file, or one isolate's save, may displace.
    pub(super) fn largest_share(&self) -> u64 {
        self.limit.load(Relaxed) / 4
    }

    /// If the folder is nearly full, deletes the files that were used longest ago until it is three quarters full.
    fn trim(&self) -> io::Result<()> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            // Another process may be deleting the same files.
            if let Ok(metadata) = entry.metadata()
                && entry.file_name().as_encoded_bytes().ends_with(SUFFIX.as_bytes())
            {
                files.push((metadata.modified()?, metadata.len().max(LEAST_SIZE), entry.path()));
            }
        }
        files.sort_unstable();
        let limit = self.limit.load(Relaxed);
        let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
        let goal = if total > limit / 8 * 7 { limit / 4 * 3 } else { total };
        for (_, size, path) in files {
            if total <= goal {
                break;
            }
            let _ = fs::remove_file(path);
            total -= size;
        }
        self.estimate.store(total, Relaxed);
        Ok(())
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(format!("{name}{SUFFIX}"))
    }
}

fn is_own(file: &Metadata) -> bool {
    file.uid() == rustix::process::geteuid().as_raw()
}
