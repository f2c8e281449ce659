//! Caches what was made from a file's content, for as long as the file has that content.
//!
//! A hit costs one `stat`. A file whose stamp has changed, or is too recent to be trusted, is read again, and
//! keeps its value if the bytes are the same. The `stat` is made through the caller's view, so nobody is
//! handed a file that they may not read.

use std::ffi::OsString;
use std::hash::Hash;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::LoadError;
use super::cache::GenerationalCache;
use super::fs::{self, Stamp};
use super::loaded::digest_from;
use super::view::FsView;

/// `Variant` tells apart values that are made from the same bytes in different ways.
pub struct FileCache<Variant, T, const BUDGET: usize> {
    entries: GenerationalCache<(OsString, Variant), CachedFile<T>, BUDGET>,
}

struct CachedFile<T> {
    stamp: Option<Stamp>,
    hash: blake3::Hash,
    value: Arc<T>,
}

pub enum FileCacheError {
    Read(io::Error),
    Parse(LoadError),
}

impl<Variant: Hash + Eq, T, const BUDGET: usize> FileCache<Variant, T, BUDGET> {
    /// The value that `parse` makes of a file of at most `limit` bytes.
    pub fn get(
        &self,
        view: &FsView,
        path: &Path,
        variant: Variant,
        limit: usize,
        parse: impl FnOnce(Vec<u8>) -> Result<T, LoadError>,
    ) -> Result<Arc<T>, FileCacheError> {
        let current = view.stamp(path).map_err(FileCacheError::Read)?;
        let note = |hash, stamp| {
            if let Some(tracker) = &view.tracker {
                tracker.note_content(path, digest_from(hash), stamp);
            }
        };
        let key = (path.as_os_str().to_owned(), variant);
        let known = match self.entries.get(&key) {
            Some(entry) if entry.stamp == Some(current) => {
                note(entry.hash, entry.stamp);
                return Ok(entry.value);
            }
            known => known,
        };

        let (bytes, stamp) =
            view.open(path).and_then(|file| fs::read(file, limit)).map_err(FileCacheError::Read)?;
        let hash = blake3::hash(&bytes);
        let known = known.filter(|entry| entry.hash == hash);
        note(hash, stamp);
        let weight = key.0.len() + bytes.len();
        let value = match known {
            Some(entry) => entry.value,
            None => Arc::new(parse(bytes).map_err(FileCacheError::Parse)?),
        };
        let entry = self.entries.update(key, weight, |present| {
            // Another thread may have parsed the same bytes meanwhile. Everyone must share one value.
            let same = present.filter(|entry| entry.hash == hash);
            let value = same.map_or(&value, |entry| &entry.value).clone();
            CachedFile { stamp, hash, value }
        });
        Ok(entry.value)
    }

    pub fn retain(&self, keep: impl Fn(&Path) -> bool) {
        self.entries.retain(|(path, _)| keep(path.as_ref()));
    }
}

impl<T> Clone for CachedFile<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), ..*self }
    }
}

impl<Variant, T, const BUDGET: usize> Default for FileCache<Variant, T, BUDGET> {
    fn default() -> Self {
        Self { entries: GenerationalCache::default() }
    }
}
