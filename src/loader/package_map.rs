//! Evaluates the `"exports"` and `"imports"` of a package, with `oxc_resolver`.
//!
//! That resolver follows webpack where it differs from Node: it tries extensions and index files on a target,
//! passes over `null`, maps folders, and does not say which file it missed. Its cache also never expires. So
//! it never sees the disk. It is shown one imaginary package that holds the map, restated to mean what Node
//! takes it to mean, and in which every file exists. The caller then looks for the target that it chose.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, mem};

use oxc_resolver::{FileMetadata, FileSystem, ResolveError, ResolveOptions, ResolverGeneric};
use serde_json::{Value, json};
use url::Url;

use super::package::{self, Package};
use super::{LoadError, Result, fs};

const ROOT: &str = "/package";
const MANIFEST: &str = "/package/package.json";

// Stand-ins for the targets that are not files of the package. A URL cannot hold these characters.
const EXCLUDED: &str = "\u{1}";
const DEPENDENCY: &str = "\u{2}";
const INVALID: &str = "\u{3}";
// Stand-ins for `?` and `#`, at which the resolver would cut a key or a target short.
const QUERY: &str = "\u{4}";
const FRAGMENT: &str = "\u{5}";

/// The condition that tells the two module systems apart.
#[derive(Clone, Copy)]
pub enum Condition {
    Import,
    Require,
}

/// Where a map leads.
pub enum Target {
    /// Into the package. The file may not exist.
    Url(Url),
    /// To the specifier of another package or of a builtin. Only `"imports"` can.
    Dependency(String),
}

/// The `package.json` of the imaginary package.
#[derive(Clone, Default)]
pub struct PackageMap(Arc<str>);

impl PackageMap {
    pub fn exports(mut map: Value) -> Option<Self> {
        matches!(map, Value::String(_) | Value::Array(_) | Value::Object(_)).then(|| {
            restate(&mut map, false);
            Self(json!({ "name": "self", "exports": map }).to_string().into())
        })
    }

    pub fn imports(mut map: Value) -> Option<Self> {
        map.is_object().then(|| {
            restate(&mut map, true);
            Self(json!({ "imports": map }).to_string().into())
        })
    }

    /// Looks up a key: `.` or `./subpath` in `"exports"`, `#name` in `"imports"`.
    pub fn target(&self, package: &Package, key: &str, condition: Condition) -> Result<Target> {
        let manifest = package.directory.join("package.json");
        let bad_key =
            || LoadError::invalid_specifier(key, &format!("not a valid subpath of {}", manifest.display()));
        let bad_target = |target: &str| {
            let target =
                reveal(target).replace(&format!("./{DEPENDENCY}"), "").replace(&format!("/{INVALID}"), "");
            let message = format!("Invalid target '{target}' for '{key}' in {}", manifest.display());
            LoadError::new("ERR_INVALID_PACKAGE_TARGET", message)
        };
        let key_escapes = key.split_once('/').is_some_and(|(_, rest)| has_forbidden_segment(rest));
        let target = match self.evaluate(key, condition) {
            Ok(target) if target == EXCLUDED => return Err(unmapped(key, Some(package))),
            Ok(target) => target,
            Err(ResolveError::InvalidPackageTarget(target, ..))
                if key_escapes && target.starts_with("./") =>
            {
                return Err(bad_key());
            }
            Err(ResolveError::InvalidPackageTarget(target, ..)) => return Err(bad_target(&target)),
            Err(ResolveError::InvalidPackageConfig(_)) => {
                return Err(package::invalid(
                    &package.directory,
                    "\"exports\" mixes subpaths and conditions",
                ));
            }
            Err(_) => return Err(unmapped(key, Some(package))),
        };
        if let Some(specifier) = target.strip_prefix(DEPENDENCY) {
            return Ok(Target::Dependency(specifier.to_owned()));
        }
        if has_forbidden_segment(&target) {
            return Err(if key_escapes { bad_key() } else { bad_target(&target) });
        }
        let base = fs::url_of(&manifest)?;
        base.join(&format!("./{target}")).map(Target::Url).map_err(|_| bad_target(&target))
    }

    /// The target for a key, relative to the package.
    fn evaluate(&self, key: &str, condition: Condition) -> Result<String, ResolveError> {
        let condition = match condition {
            Condition::Import => "import",
            Condition::Require => "require",
        };
        let options = ResolveOptions {
            condition_names: ["node", condition, "module-sync"].map(str::to_owned).into(),
            main_files: Vec::new(),
            modules: Vec::new(),
            node_path: false,
            symlinks: false,
            ..ResolveOptions::default()
        };
        let key = disguise(key);
        let request = key.strip_prefix('.').map_or_else(|| key.clone(), |subpath| format!("self{subpath}"));
        let resolver = ResolverGeneric::new_with_file_system(self.clone(), options);
        let found = resolver.resolve(ROOT, &request)?.into_path_buf();
        Ok(reveal(&found.strip_prefix(ROOT).unwrap_or(&found).to_string_lossy()))
    }
}

/// The error for a key that the package, if there is one, does not map.
pub fn unmapped(key: &str, package: Option<&Package>) -> LoadError {
    let manifest =
        package.map_or("any package.json".into(), |package| package.directory.join("package.json"));
    let manifest = manifest.display();
    if key.starts_with('#') {
        let message = format!("Package import specifier '{key}' is not defined by \"imports\" in {manifest}");
        LoadError::type_error("ERR_PACKAGE_IMPORT_NOT_DEFINED", message)
    } else {
        let message = format!("Package subpath '{key}' is not defined by \"exports\" in {manifest}");
        LoadError::new("ERR_PACKAGE_PATH_NOT_EXPORTED", message)
    }
}

/// Rewrites a map so that the resolver reads it as Node does. `serde_json` has bounded its depth.
fn restate(value: &mut Value, allow_dependencies: bool) {
    let excluded = || Value::from(format!("./{EXCLUDED}"));
    // The resolver rejects an absolute path, and goes on to the next fallback.
    let invalid = |target: &str| format!("/{INVALID}{}", disguise(target));
    match value {
        Value::Object(entries) => {
            let kept = mem::take(entries).into_iter().filter(|(key, _)| !key.ends_with('/'));
            *entries = kept.map(|(key, entry)| (disguise(&key), entry)).collect();
            entries.values_mut().for_each(|entry| restate(entry, allow_dependencies));
        }
        Value::Array(fallbacks) => {
            // Among fallbacks, `null` and `[]` exclude only if nothing else applies.
            let is_nothing =
                |fallback: &Value| fallback.is_null() || fallback.as_array().is_some_and(Vec::is_empty);
            let excludes = fallbacks.last().is_none_or(is_nothing);
            fallbacks.retain(|fallback| !is_nothing(fallback));
            fallbacks.iter_mut().for_each(|fallback| restate(fallback, allow_dependencies));
            fallbacks.extend(excludes.then(excluded));
        }
        Value::Null => *value = excluded(),
        Value::String(target) => {
            let is_path = target.starts_with('/') || target.starts_with("./") || target.starts_with("../");
            let is_dependency = allow_dependencies && !is_path && Url::parse(target).is_err();
            let prefix = if is_dependency { format!("./{DEPENDENCY}") } else { String::new() };
            *target = if is_path || is_dependency { prefix + &disguise(target) } else { invalid(target) };
        }
        other => *other = invalid(&other.to_string()).into(),
    }
}

fn disguise(text: &str) -> String {
    // The `#` that starts a name in `"imports"` stays.
    let (start, rest) = text.split_at(usize::from(text.starts_with('#')));
    // A `.` segment is forbidden, and must not be tidied away before it is seen.
    start.to_owned() + &rest.replace('?', QUERY).replace('#', FRAGMENT).replace("/./", "/%2e/")
}

fn reveal(text: &str) -> String {
    text.replace(QUERY, "?").replace(FRAGMENT, "#")
}

/// Whether a relative URL could lead out of its package, in any spelling.
fn has_forbidden_segment(path: &str) -> bool {
    // The URL parser drops tabs and line breaks.
    let path = path.to_ascii_lowercase().replace(['\t', '\n', '\r'], "").replace("%2e", ".");
    path.split(['/', '\\']).any(|segment| matches!(segment, "." | ".." | "node_modules"))
}

impl FileSystem for PackageMap {
    fn new() -> Self {
        Self::default()
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.read_to_string(path).map(String::into_bytes)
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        if path == MANIFEST { Ok(self.0.to_string()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        let is_directory = Path::new(ROOT).starts_with(path);
        Ok(FileMetadata::new(!is_directory, is_directory, false))
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        Err(ResolveError::PathNotSupported(path.to_owned()))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.to_owned())
    }
}
