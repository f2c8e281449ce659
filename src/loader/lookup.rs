//! Caches resolutions. A resolver sees the file system only through a [`Lookup`], which notes each answer.
//! The resolution holds for as long as the same questions get the same answers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::Result;
use super::cache::Cache;
use super::fs::{self, Kind};
use super::package::{self, Package, Packages};

const BUDGET: usize = 16 << 20;

/// Successful resolutions, by directory and specifier.
pub struct Resolutions<T>(Cache<(OsString, String), Arc<Resolution<T>>, BUDGET>);

struct Resolution<T> {
    result: T,
    facts: Vec<Fact>,
}

impl<T: Clone> Resolutions<T> {
    pub fn get(
        &self,
        packages: &Packages,
        directory: &Path,
        specifier: &str,
        resolve: fn(&mut Lookup<'_>, &Path, &str) -> Result<T>,
    ) -> Result<T> {
        let key = (directory.as_os_str().to_owned(), specifier.to_owned());
        if let Some(known) = self.0.get(&key)
            && known.facts.iter().all(|fact| fact.holds(packages))
        {
            return Ok(known.result.clone());
        }
        let mut lookup = Lookup::new(packages);
        let result = resolve(&mut lookup, directory, specifier)?;
        // The key, the result and each fact hold about one path.
        let weight = (lookup.facts.len() + 2) * (size_of::<Fact>() + key.0.len() + key.1.len());
        let resolution = Arc::new(Resolution { result: result.clone(), facts: lookup.facts });
        self.0.update(key, weight, |_| resolution);
        Ok(result)
    }
}

impl<T> Default for Resolutions<T> {
    fn default() -> Self {
        Self(Cache::default())
    }
}

/// One resolution's view of the file system.
pub struct Lookup<'a> {
    packages: &'a Packages,
    facts: Vec<Fact>,
}

impl<'a> Lookup<'a> {
    pub fn new(packages: &'a Packages) -> Self {
        Self { packages, facts: Vec::new() }
    }

    pub fn kind(&mut self, path: &Path) -> Kind {
        let kind = fs::kind(path);
        self.facts.push(Fact::Kind(path.to_owned(), kind));
        kind
    }

    pub fn real_path(&mut self, path: &Path) -> Option<PathBuf> {
        let real = fs::real_path(path);
        self.facts.push(Fact::RealPath(path.to_owned(), real.clone()));
        real
    }

    /// The `package.json` in a directory.
    pub fn package(&mut self, directory: &Path) -> Result<Option<Arc<Package>>> {
        let package = self.packages.get(directory)?;
        self.facts.push(Fact::Package(directory.to_owned(), package.as_ref().map(Arc::downgrade)));
        Ok(package)
    }

    /// The `package.json` that governs the files of a directory.
    pub fn scope(&mut self, directory: &Path) -> Result<Option<Arc<Package>>> {
        package::nearest(directory, |directory| self.package(directory))
    }
}

enum Fact {
    Kind(PathBuf, Kind),
    RealPath(PathBuf, Option<PathBuf>),
    /// Weak, so that the budget of the package cache holds.
    Package(PathBuf, Option<Weak<Package>>),
}

impl Fact {
    fn holds(&self, packages: &Packages) -> bool {
        match self {
            Self::Kind(path, kind) => fs::kind(path) == *kind,
            Self::RealPath(path, real) => fs::real_path(path) == *real,
            Self::Package(directory, seen) => packages
                .get(directory)
                .is_ok_and(|now| now.as_ref().map(Arc::as_ptr) == seen.as_ref().map(Weak::as_ptr)),
        }
    }
}
