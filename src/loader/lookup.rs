//! Caches resolutions. A resolver sees the file system only through a [`Lookup`], which records the result of each
//! query as a [`Fact`]. A cached resolution is valid while all its facts hold. The facts are checked through each
//! caller's own view, so programs with different permissions can share the cache.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use super::cache::GenerationalCache;
use super::fs::PathKind;
use super::package::{self, Package};
use super::package_map::Condition;
use super::{LoadError, LoadResult, Loader};

const BUDGET: usize = 16 << 20;

/// Successful resolutions, by directory and specifier.
pub struct Resolutions<T>(GenerationalCache<(OsString, String), Arc<Resolution<T>>, BUDGET>);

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
        overrides: ResolveOverrides,
        resolve: fn(&mut Lookup<'_>, &Path, &str) -> LoadResult<T>,
    ) -> LoadResult<T> {
        if !overrides.is_empty() {
            let mut lookup = Lookup { overrides, ..Lookup::new(loader) };
            let result = resolve(&mut lookup, directory, specifier);
            return lookup.conclude(result);
        }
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

    /// Keeps the resolutions for which `keep` accepts the importer's directory.
    pub fn retain(&self, keep: impl Fn(&Path) -> bool) {
        self.0.retain(|(directory, _)| keep(directory.as_ref()));
    }
}

impl<T> Default for Resolutions<T> {
    fn default() -> Self {
        Self(GenerationalCache::default())
    }
}

/// What one isolate has changed about the rules. A resolution under these never touches the shared cache.
#[derive(Clone, Copy, Default)]
pub struct ResolveOverrides<'a> {
    /// The conditions of `"exports"` and `"imports"` that apply, apart from `default`.
    pub conditions: Option<&'a [String]>,
    /// The extensions that `require` tries, in order.
    pub extensions: Option<&'a [String]>,
}

impl ResolveOverrides<'_> {
    fn is_empty(self) -> bool {
        self.conditions.is_none() && self.extensions.is_none()
    }
}

/// One resolution's view of the file system.
pub struct Lookup<'a> {
    loader: &'a Loader,
    pub overrides: ResolveOverrides<'a>,
    facts: Vec<Fact>,
    /// The `package.json` files whose appearance could fix this resolution, should it fail.
    expected: Vec<PathBuf>,
    /// Set if a query failed for lack of descriptors. That query was answered as if the path were missing.
    shortage: Option<LoadError>,
}

impl<'a> Lookup<'a> {
    pub fn new(loader: &'a Loader) -> Self {
        Self {
            loader,
            overrides: ResolveOverrides::default(),
            facts: Vec::new(),
            expected: Vec::new(),
            shortage: None,
        }
    }

    /// The conditions that apply: those that the isolate has listed, or else the usual ones with the loader's extra.
    pub fn condition_or(&self, usual: fn(&'a [String]) -> Condition<'a>) -> Condition<'a> {
        self.overrides.conditions.map_or(usual(&self.loader.caches.conditions), Condition::Listed)
    }

    pub fn kind(&mut self, path: &Path) -> PathKind {
        let kind = self.answer(path, self.loader.view.kind(path)).unwrap_or(PathKind::Missing);
        self.facts.push(Fact::Kind(path.to_owned(), kind));
        kind
    }

    /// Records a folder in which the wanted package could be installed. A `FileTracker` watches only files, so the
    /// folder's `package.json` stands for it.
    pub fn expect_package(&mut self, root: &Path) {
        if self.loader.view.tracker.is_some() {
            self.expected.push(root.join("package.json"));
        }
    }

    pub fn real_path(&mut self, path: &Path) -> Option<PathBuf> {
        let real = self.answer(path, self.loader.view.real_path(path)).flatten();
        self.facts.push(Fact::RealPath(path.to_owned(), real.clone()));
        real
    }

    /// The `package.json` in a directory.
    pub fn package(&mut self, directory: &Path) -> LoadResult<Option<Arc<Package>>> {
        let package = self.loader.package(directory)?;
        self.facts.push(Fact::Package(directory.to_owned(), package.as_ref().map(Arc::downgrade)));
        Ok(package)
    }

    /// The `package.json` that governs the files of a directory.
    pub fn scope(&mut self, directory: &Path) -> LoadResult<Option<Arc<Package>>> {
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

    /// The error for a path that a script names directly, if the program may not read that path.
    pub fn refusal(&self, path: &Path) -> Option<LoadError> {
        self.loader.view.refusal(path).map(LoadError::from)
    }

    /// Returns the resolver's `outcome`, unless one of its queries failed for lack of descriptors.
    pub fn conclude<T>(&mut self, outcome: LoadResult<T>) -> LoadResult<T> {
        if let Some(shortage) = self.shortage.take() {
            return Err(shortage);
        }
        if outcome.is_err() {
            self.note_missing();
        }
        outcome
    }

    fn answer<T>(&mut self, path: &Path, answer: io::Result<T>) -> Option<T> {
        if let Err(error) = &answer {
            self.shortage = Some(LoadError::shortage(path, error));
        }
        answer.ok()
    }

    /// Tracks the files that a failed resolution looked for, since the appearance of any of them could fix it.
    fn note_missing(&self) {
        let Some(tracker) = &self.loader.view.tracker else { return };
        let missing = self.facts.iter().filter_map(|fact| match fact {
            Fact::Kind(path, PathKind::Missing) => Some(path.clone()),
            Fact::Package(directory, None) => Some(directory.join("package.json")),
            _ => None,
        });
        let missing = missing.chain(self.expected.iter().cloned());
        for path in missing.filter(|path| self.refusal(path).is_none()) {
            tracker.note_unread(&path);
        }
    }
}

/// A query of the file system, with the result that a resolution relied on.
enum Fact {
    Kind(PathBuf, PathKind),
    RealPath(PathBuf, Option<PathBuf>),
    /// The reference is weak, so that a resolution does not keep a package beyond the package cache's budget.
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
