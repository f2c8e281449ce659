//! Caches resolutions. A resolver sees the file system only through a [`Lookup`], which notes each answer.
//! The resolution holds for as long as the same questions get the same answers. They are asked again
//! through each caller's own view, so programs with different permissions can share the cache.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::cache::Cache;
use super::fs::Kind;
use super::package::{self, Package};
use super::{LoadError, Loader, Result};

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
        loader: &Loader,
        directory: &Path,
        specifier: &str,
        resolve: fn(&mut Lookup<'_>, &Path, &str) -> Result<T>,
    ) -> Result<T> {
        let key = (directory.as_os_str().to_owned(), specifier.to_owned());
        if let Some(known) = self.0.get(&key)
            && known.facts.iter().all(|fact| fact.holds(loader))
        {
            return Ok(known.result.clone());
        }
        let mut lookup = Lookup::new(loader);
        let result = resolve(&mut lookup, directory, specifier);
        let result = lookup.conclude(result)?;
        // The key, the result and each fact hold about one path.
        let weight = (lookup.facts.len() + 2) * (size_of::<Fact>() + key.0.len() + key.1.len());
        let resolution = Arc::new(Resolution { result: result.clone(), facts: lookup.facts });
        self.0.update(key, weight, |_| resolution);
        Ok(result)
    }

    /// `keep` is given the importer's directory.
    pub fn retain(&self, keep: impl Fn(&Path) -> bool) {
        self.0.retain(|(directory, _)| keep(directory.as_ref()));
    }
}

impl<T> Default for Resolutions<T> {
    fn default() -> Self {
        Self(Cache::default())
    }
}

/// One resolution's view of the file system.
pub struct Lookup<'a> {
    loader: &'a Loader,
    facts: Vec<Fact>,
    expected: Vec<PathBuf>,
    /// A question could not be asked, and was answered as if nothing were there.
    shortage: Option<LoadError>,
}

impl<'a> Lookup<'a> {
    pub fn new(loader: &'a Loader) -> Self {
        Self { loader, facts: Vec::new(), expected: Vec::new(), shortage: None }
    }

    pub fn kind(&mut self, path: &Path) -> Kind {
        let kind = self.answer(path, self.loader.view.kind(path)).unwrap_or(Kind::Missing);
        self.facts.push(Fact::Kind(path.to_owned(), kind));
        kind
    }

    /// Notes a folder in which a package would do. A ledger watches only files, so its manifest stands for it.
    pub fn expect_package(&mut self, root: &Path) {
        if self.loader.view.ledger.is_some() {
            self.expected.push(root.join("package.json"));
        }
    }

    pub fn real_path(&mut self, path: &Path) -> Option<PathBuf> {
        let real = self.answer(path, self.loader.view.real_path(path)).flatten();
        self.facts.push(Fact::RealPath(path.to_owned(), real.clone()));
        real
    }

    /// The `package.json` in a directory.
    pub fn package(&mut self, directory: &Path) -> Result<Option<Arc<Package>>> {
        let package = self.loader.package(directory)?;
        self.facts.push(Fact::Package(directory.to_owned(), package.as_ref().map(Arc::downgrade)));
        Ok(package)
    }

    /// The `package.json` that governs the files of a directory.
    pub fn scope(&mut self, directory: &Path) -> Result<Option<Arc<Package>>> {
        package::nearest(directory, |directory| self.package(directory))
    }

    /// The `node_modules` folders to search after those above the importer.
    pub fn shared_modules(&mut self) -> Vec<PathBuf> {
        let folders: Vec<_> = self.loader.view.shared_modules().map(Path::to_owned).collect();
        self.facts.push(Fact::SharedModules(folders.clone()));
        folders
    }

    pub fn is_restricted(&self) -> bool {
        self.loader.view.permit.is_restricted()
    }

    /// The error for a path that a script names outright, if it may not read there.
    pub fn refusal(&self, path: &Path) -> Option<LoadError> {
        self.loader.view.refusal(path).map(LoadError::from)
    }

    /// What a resolver made of the answers, unless one of them was not to be had.
    pub fn conclude<T>(&mut self, outcome: Result<T>) -> Result<T> {
        self.shortage.take().map_or_else(|| outcome.inspect_err(|_| self.note_missing()), Err)
    }

    fn answer<T>(&mut self, path: &Path, answer: io::Result<T>) -> Option<T> {
        answer.map_err(|error| self.shortage = Some(LoadError::shortage(path, &error))).ok()
    }

    /// After a failure: any of the files that were looked for might mend it by appearing.
    fn note_missing(&self) {
        let Some(ledger) = &self.loader.view.ledger else { return };
        let missing = self.facts.iter().filter_map(|fact| match fact {
            Fact::Kind(path, Kind::Missing) => Some(path.clone()),
            Fact::Package(directory, None) => Some(directory.join("package.json")),
            _ => None,
        });
        let missing = missing.chain(self.expected.iter().cloned());
        missing.filter(|path| self.refusal(path).is_none()).for_each(|path| ledger.note_unread(&path));
    }
}

enum Fact {
    Kind(PathBuf, Kind),
    RealPath(PathBuf, Option<PathBuf>),
    /// Weak, so that the budget of the package cache holds.
    Package(PathBuf, Option<Weak<Package>>),
    SharedModules(Vec<PathBuf>),
}

impl Fact {
    fn holds(&self, loader: &Loader) -> bool {
        match self {
            Self::Kind(path, kind) => loader.view.kind(path).is_ok_and(|now| now == *kind),
            Self::RealPath(path, real) => loader.view.real_path(path).is_ok_and(|now| now == *real),
            Self::Package(directory, seen) => loader
                .package(directory)
                .is_ok_and(|now| now.as_ref().map(Arc::as_ptr) == seen.as_ref().map(Weak::as_ptr)),
            Self::SharedModules(folders) => loader.view.shared_modules().eq(folders),
        }
    }
}
