//! A current directory of its own, for an unrestricted program that shares the process with others.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::RwLock;

/// A real path. `None` stands for the process's current directory.
pub struct OwnCwd(RwLock<Option<PathBuf>>);

impl OwnCwd {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self(RwLock::new(path))
    }

    pub fn get(&self) -> io::Result<PathBuf> {
        self.0.read().unwrap().clone().map_or_else(std::env::current_dir, Ok)
    }

    pub fn change(&self, path: &Path) -> io::Result<()> {
        let real = self.anchor(path).canonicalize()?;
        // Looking inside fails as `chdir` would, for a file and for a folder that may not be searched.
        real.join(".").metadata()?;
        *self.0.write().unwrap() = Some(real);
        Ok(())
    }

    /// The path by which the kernel finds what `path` names for this program. An empty path names nothing.
    pub fn anchor<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        match &*self.0.read().unwrap() {
            Some(cwd) if path.is_relative() && !path.as_os_str().is_empty() => cwd.join(path).into(),
            _ => path.into(),
        }
    }
}
