//! Reads files that are not modules, such as an app's configuration, and tracks them so that a change is noticed.

use std::io::ErrorKind;
use std::path::Path;

use super::fs;
use super::loaded::{LoadedFile, digest_of};
use super::view::FsView;
use crate::permissions::{Denied, Files, Permissions, Permit};

pub struct FileReader(FsView);

impl FileReader {
    /// A reader that can read only inside `folder`.
    pub fn within(folder: &Path) -> Self {
        Self(FsView::new(Permit::new(Some(Permissions::new(folder.into()).into()))))
    }

    pub fn files(&self) -> &Files {
        self.0.permit.files().expect("a reader is restricted")
    }

    /// `None` if there is no such file. The error names the file.
    pub fn text(&self, path: &Path, limit: usize) -> Result<Option<String>, String> {
        let (bytes, stamp) = match self.0.open(path).and_then(|file| fs::read(file, limit)) {
            Ok(read) => read,
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(None);
            }
            Err(error) if Denied::of(&error).is_some() => {
                return Err(format!(
                    "{} is not a file inside {}",
                    path.display(),
                    self.files().home().display()
                ));
            }
            Err(error) => return Err(format!("cannot read {}: {error}", path.display())),
        };
        if let Some(tracker) = &self.0.tracker {
            tracker.note_content(path, digest_of(&bytes), stamp);
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.into_owned())),
            (_, _, true) => Err(format!("{} is not UTF-8 text", path.display())),
        }
    }

    /// Watches for a file to appear.
    pub fn note_missing(&self, path: &Path) {
        if let Some(tracker) = &self.0.tracker {
            tracker.note_unread(path);
        }
    }

    /// The files that this reader has read, in the order of their paths.
    pub fn loaded_files(&self) -> Vec<LoadedFile> {
        self.0.loaded_files()
    }
}
