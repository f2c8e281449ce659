//! Caches what was made from a file's content, for as long as the file has that content.
//!
//! A hit costs one `stat`. A file whose stamp has changed, or is too recent to be trusted, is read again, and
//! keeps its value if the bytes are the same.

use std::ffi::OsString;
use std::hash::{BuildHasher, Hash, RandomState};
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::LoadError;
use super::cache::Cache;
use super::fs::{self, Stamp};

/// `Variant` tells apart values that are made from the same bytes in different ways.
pub struct FileCache<Variant, T, const BUDGET: usize> {
    entries: Cache<(OsString, Variant), Entry<T>, BUDGET>,
    /// Its key is secret, so nobody can write two files with the same digest.
    hasher: RandomState,
}

struct Entry<T> {
    stamp: Option<Stamp>,
    digest: u64,
    value: Arc<T>,
}

pub enum Failure {
    Read(io::Error),
    Parse(LoadError),
}

impl<Variant: Hash + Eq, T, const BUDGET: usize> FileCache<Variant, T, BUDGET> {
    /// The value that `parse` makes of a file of at most `limit` bytes.
    pub fn get(
        &self,
        path: &Path,
        variant: Variant,
        limit: usize,
        parse: impl FnOnce(Vec<u8>) -> Result<T, LoadError>,
    ) -> Result<Arc<T>, Failure> {
        let current = fs::stamp(path).map_err(Failure::Read)?;
        let key = (path.as_os_str().to_owned(), variant);
        let known = match self.entries.get(&key) {
            Some(entry) if entry.stamp == Some(current) => return Ok(entry.value),
            known => known,
        };

        let (bytes, stamp) = fs::read(path, limit).map_err(Failure::Read)?;
        let digest = self.hasher.hash_one(&bytes);
        let weight = key.0.len() + bytes.len();
        let value = match known {
            Some(entry) if entry.digest == digest => entry.value,
            _ => Arc::new(parse(bytes).map_err(Failure::Parse)?),
        };
        let entry = self.entries.update(key, weight, |present| {
            // Another thread may have parsed the same bytes meanwhile. Everyone must share one value.
            let shared = present.filter(|entry| entry.digest == digest).map_or(&value, |entry| &entry.value);
            Entry { stamp, digest, value: shared.clone() }
        });
        Ok(entry.value)
    }
}

impl<T> Clone for Entry<T> {
    fn clone(&self) -> Self {
        Self { value: self.value.clone(), ..*self }
    }
}

impl<Variant, T, const BUDGET: usize> Default for FileCache<Variant, T, BUDGET> {
    fn default() -> Self {
        Self { entries: Cache::default(), hasher: RandomState::new() }
    }
}
