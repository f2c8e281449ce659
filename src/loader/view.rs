//! What one program's loader can see. To a restricted program, whatever it may not read is absent.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::fs::{self, PathKind, Stamp};
use super::loaded::{FileTracker, LoadedFile};
use crate::permissions::{Access, Denied, Files, Permit};

#[derive(Default)]
pub struct FsView {
    pub permit: Permit,
    /// Only a restricted program's files are tracked.
    pub tracker: Option<FileTracker>,
}

impl FsView {
    pub fn new(permit: Permit) -> Self {
        Self { tracker: permit.is_restricted().then(FileTracker::default), permit }
    }

    pub fn loaded_files(&self) -> Vec<LoadedFile> {
        self.tracker.as_ref().map(|tracker| tracker.files(&self.permit)).unwrap_or_default()
    }

    /// What is at `path`. This fails only for lack of descriptors.
    pub fn kind(&self, path: &Path) -> io::Result<PathKind> {
        Ok(match self.metadata(path) {
            Err(error) if fs::is_out_of_descriptors(&error) => return Err(error),
            Ok(metadata) if metadata.is_dir() => PathKind::Directory,
            Ok(_) => PathKind::File,
            // A folder on the way to a grant, such as the `node_modules` around one granted package.
            Err(error) if Denied::of(&error).is_some() && self.leads_to_grant(path) => PathKind::Directory,
            Err(_) => PathKind::Missing,
        })
    }

    pub fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        Stamp::new(&self.metadata(path)?)
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        // Opening a pipe would otherwise wait for a writer.
        Ok(self.permit.open(path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY, 0)?.0)
    }

    /// Resolves the symbolic links in an absolute path. This fails only for lack of descriptors.
    pub fn real_path(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(files) = self.permit.files() else { return Ok(fs::real_path(path)) };
        match files.find(path) {
            Ok((real, _)) => {
                if let Some(tracker) = &self.tracker {
                    tracker.note_name(&real, path);
                }
                Ok(Some(real))
            }
            Err(error) if fs::is_out_of_descriptors(&error) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The `node_modules` folders to search after those above the importer.
    pub fn shared_modules(&self) -> impl Iterator<Item = &Path> {
        self.permit.files().into_iter().flat_map(Files::shared_modules)
    }

    /// The error for `path`, if the program has no permission to read it.
    pub fn refusal(&self, path: &Path) -> Option<Denied> {
        let error = self.permit.files()?.find(path).err()?;
        Denied::of(&error).map(|_| Denied::file(Access::Read, path))
    }

    fn metadata(&self, path: &Path) -> io::Result<Metadata> {
        self.permit.files().map_or_else(|| path.metadata(), |files| files.find(path)?.1.metadata())
    }

    fn leads_to_grant(&self, path: &Path) -> bool {
        self.permit.files().is_some_and(|files| files.leads_to_grant(path))
    }
}
