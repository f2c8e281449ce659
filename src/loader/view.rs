//! What one program's loader can see. To a restricted program, whatever it may not read is absent.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::fs::{self, Kind, Stamp};
use super::loaded::{Ledger, LoadedFile};
use crate::permit::{Access, Denied, Files, Permit};

#[derive(Default)]
pub struct View {
    pub permit: Permit,
    /// Only a restricted program has one.
    pub ledger: Option<Ledger>,
}

impl View {
    pub fn new(permit: Permit) -> Self {
        Self { ledger: permit.is_restricted().then(Ledger::default), permit }
    }

    pub fn loaded_files(&self) -> Vec<LoadedFile> {
        self.ledger.as_ref().map(|ledger| ledger.files(&self.permit)).unwrap_or_default()
    }

    /// It fails only for a shortage, as does `real_path`.
    pub fn kind(&self, path: &Path) -> io::Result<Kind> {
        Ok(match self.metadata(path) {
            Err(error) if fs::is_shortage(&error) => return Err(error),
            Ok(metadata) if metadata.is_dir() => Kind::Directory,
            Ok(_) => Kind::File,
            // Such as the `node_modules` around one granted package.
            Err(error) if Denied::of(&error).is_some() && self.leads_to_grant(path) => Kind::Directory,
            Err(_) => Kind::Missing,
        })
    }

    pub fn stamp(&self, path: &Path) -> io::Result<Stamp> {
        Stamp::new(&self.metadata(path)?)
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        // Opening a pipe would otherwise wait for a writer.
        Ok(self.permit.open(path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY, 0)?.0)
    }

    /// Resolves the symbolic links in an absolute path.
    pub fn real_path(&self, path: &Path) -> io::Result<Option<PathBuf>> {
        let Some(files) = self.permit.files() else { return Ok(fs::real_path(path)) };
        match files.find(path) {
            Ok((real, _)) => {
                self.ledger.iter().for_each(|ledger| ledger.note_name(&real, path));
                Ok(Some(real))
            }
            Err(error) if fs::is_shortage(&error) => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The `node_modules` folders to search after those above the importer.
    pub fn shared_modules(&self) -> impl Iterator<Item = &Path> {
        self.permit.files().into_iter().flat_map(Files::shared_modules)
    }

    /// Why a path is absent, if that is for want of permission.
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
