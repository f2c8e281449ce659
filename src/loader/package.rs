//! Reads `package.json` files, and keeps what resolution needs of them.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};

use super::file_cache::{FileCache, FileCacheError};
use super::fs::is_out_of_descriptors;
use super::package_map::PackageMap;
use super::source::decode;
use super::view::FsView;
use super::{Format, LoadError, LoadResult};

const MAX_BYTES: usize = 8 << 20;
const BUDGET: usize = 32 << 20;

pub struct Package {
    pub directory: PathBuf,
    pub name: Option<String>,
    pub main: Option<String>,
    /// What `"type"` makes of a `.js` file.
    pub format: Format,
    pub exports: Option<PackageMap>,
    pub imports: Option<PackageMap>,
}

#[derive(Default)]
pub struct Packages(FileCache<(), Package, BUDGET>);

impl Packages {
    pub fn retain(&self, keep: impl Fn(&Path) -> bool) {
        self.0.retain(keep);
    }

    /// The `package.json` in a directory.
    pub fn get(&self, view: &FsView, directory: &Path) -> LoadResult<Option<Arc<Package>>> {
        use ErrorKind::{
            InvalidFilename, InvalidInput, IsADirectory, NotADirectory, NotFound, PermissionDenied,
        };
        let path = directory.join("package.json");
        match self.0.get(view, &path, (), MAX_BYTES, |bytes| Package::parse(directory, &bytes)) {
            Ok(package) => Ok(Some(package)),
            Err(FileCacheError::Parse(error)) => Err(error),
            Err(FileCacheError::Read(error)) => match error.kind() {
                // The search for a scope passes through other people's directories.
                NotFound | NotADirectory | IsADirectory | PermissionDenied => Ok(None),
                // A specifier that is too long for a path, or holds a NUL.
                InvalidFilename | InvalidInput => Ok(None),
                _ if error.raw_os_error() == Some(libc::ELOOP) => Ok(None),
                _ if is_out_of_descriptors(&error) => Err(LoadError::shortage(&path, &error)),
                _ => Err(invalid(directory, error)),
            },
        }
    }
}

/// Searches upwards for the package that governs a directory. A scope never reaches out of `node_modules`.
pub fn nearest(
    directory: &Path,
    mut package_in: impl FnMut(&Path) -> LoadResult<Option<Arc<Package>>>,
) -> LoadResult<Option<Arc<Package>>> {
    let mut candidates = directory.ancestors().take_while(|directory| !directory.ends_with("node_modules"));
    candidates.find_map(|directory| package_in(directory).transpose()).transpose()
}

impl Package {
    fn parse(directory: &Path, bytes: &[u8]) -> LoadResult<Self> {
        let mut fields: Map<String, Value> =
            serde_json::from_str(&decode(bytes)).map_err(|error| invalid(directory, error))?;
        let text = |key| fields.get(key).and_then(Value::as_str);
        Ok(Self {
            directory: directory.to_owned(),
            name: text("name").map(str::to_owned),
            main: text("main").filter(|main| !main.is_empty()).map(str::to_owned),
            format: match text("type") {
                Some("module") => Format::Module,
                Some("commonjs") => Format::CommonJs,
                _ => Format::Ambiguous,
            },
            exports: fields.remove("exports").and_then(PackageMap::exports),
            imports: fields.remove("imports").and_then(PackageMap::imports),
        })
    }
}

pub fn invalid(directory: &Path, reason: impl Display) -> LoadError {
    let message = format!("Invalid package config {} ({reason})", directory.join("package.json").display());
    LoadError::new("ERR_INVALID_PACKAGE_CONFIG", message)
}

/// Splits `@scope/name/sub/path` into `@scope/name` and `/sub/path`, if it starts with a valid name.
pub fn split_specifier(specifier: &str) -> Option<(&str, &str)> {
    let mut slashes = specifier.match_indices('/').map(|(at, _)| at);
    if specifier.starts_with('@') {
        slashes.next()?;
    }
    let (name, subpath) = specifier.split_at(slashes.next().unwrap_or(specifier.len()));
    (!name.starts_with('.') && !name.contains(['%', '\\'])).then_some((name, subpath))
}
