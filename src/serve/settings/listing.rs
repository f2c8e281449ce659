//! What is in the tenants' folder. Every function may block.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::loader::is_out_of_descriptors;

#[derive(Default)]
pub struct Listing {
    /// The directory's time of change, if that was old enough to trust.
    changed: Option<SystemTime>,
    /// Every folder that may be a tenant.
    pub folders: BTreeSet<String>,
    /// The folders that are symbolic links.
    pub links: BTreeSet<String>,
    /// The names that have a `.toml` file.
    pub files: BTreeSet<String>,
}

impl Listing {
    /// Reads the directory again if it may have changed, and returns whether it was read.
    pub fn refresh(&mut self, directory: &Path) -> bool {
        let changed = fs::metadata(directory).and_then(|directory| directory.modified()).ok();
        if changed.is_some() && changed == self.changed {
            return false;
        }
        let changed = changed.filter(|time| time.elapsed().is_ok_and(|age| age > Duration::from_secs(3)));
        let entries = fs::read_dir(directory);
        if entries.as_ref().is_err_and(is_out_of_descriptors) {
            return false;
        }
        *self = Self { changed, ..Self::default() };
        for entry in entries.into_iter().flatten().flatten() {
            let (Ok(name), Ok(kind)) = (entry.file_name().into_string(), entry.file_type()) else { continue };
            match name.strip_suffix(".toml") {
                _ if name.starts_with('.') => {}
                Some(tenant) => _ = self.files.insert(tenant.into()),
                None if kind.is_file() => {}
                None => {
                    if kind.is_symlink() {
                        self.links.insert(name.clone());
                    }
                    self.folders.insert(name);
                }
            }
        }
        true
    }
}
