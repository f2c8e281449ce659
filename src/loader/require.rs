//! Resolution for `require`: requests are paths, and extensions and index files are guessed.

use std::path::{Component, Path, PathBuf};

use url::Url;

use super::fs::{self, PathKind};
use super::import::{exported, private_import, reject_encoded_separators};
use super::lookup::Lookup;
use super::package::{Package, split_specifier};
use super::package_map::Condition;
use super::{LoadError, LoadResult, Resolved};

const EXTENSIONS: [&str; 3] = [".js", ".json", ".node"];

/// Resolves a request that does not name a builtin, for the files of a directory.
pub fn resolve(lookup: &mut Lookup<'_>, directory: &Path, request: &str) -> LoadResult<Resolved> {
    if request.starts_with("node:") {
        return Err(not_found(request));
    }
    let found = if is_path(request) {
        let found = file_or_directory(lookup, directory, request)?;
        if found.is_none()
            && let Some(refusal) = lookup.refusal(&join(directory, request))
        {
            return Err(refusal);
        }
        found
    } else if let Some(url) = mapped_by_scope(lookup, directory, request)? {
        if url.scheme() == "node" {
            return Ok(Resolved::Builtin(url.path().to_owned()));
        }
        Some(exact_file(lookup, &url)?)
    } else {
        installed(lookup, directory, request)?
    };
    found.and_then(|path| lookup.real_path(&path)).map(Resolved::File).ok_or_else(|| not_found(request))
}

/// Whether a specifier is a relative or absolute path.
pub fn is_path(specifier: &str) -> bool {
    !specifier.is_empty() && matches!(specifier.split('/').next(), Some("" | "." | ".."))
}

/// The entry point of a directory: its package's `"main"`, or else its index file.
pub fn main_file(lookup: &mut Lookup<'_>, directory: &Path, package: Option<&Package>) -> Option<PathBuf> {
    let main = package.and_then(|package| package.main.as_deref()).map(|main| join(directory, main));
    main.and_then(|main| file(lookup, &main).or_else(|| with_extension(lookup, &main.join("index"))))
        .or_else(|| with_extension(lookup, &directory.join("index")))
}

/// Resolves a request through the `"imports"` of the requiring package, or as that package's own name.
fn mapped_by_scope(lookup: &mut Lookup<'_>, directory: &Path, request: &str) -> LoadResult<Option<Url>> {
    let Some(scope) = lookup.scope(directory)? else { return Ok(None) };
    let condition = lookup.condition_or(Condition::Require);
    if request.starts_with('#') && scope.imports.is_some() {
        return match private_import(lookup, Some(&scope), request, condition) {
            Err(error) if error.code == "ERR_MODULE_NOT_FOUND" => Err(not_found(request)),
            url => url.map(Some),
        };
    }
    match split_specifier(request) {
        Some((name, subpath)) if scope.name.as_deref() == Some(name) => {
            exported(Some(&scope), subpath, condition)
        }
        _ => Ok(None),
    }
}

/// Searches `node_modules` in the directory and above it, and then the shared ones.
fn installed(lookup: &mut Lookup<'_>, directory: &Path, request: &str) -> LoadResult<Option<PathBuf>> {
    let condition = lookup.condition_or(Condition::Require);
    let ancestors = directory.ancestors().filter(|ancestor| !ancestor.ends_with("node_modules"));
    for modules in ancestors.map(|ancestor| ancestor.join("node_modules")).chain(lookup.shared_modules()) {
        if lookup.kind(&modules) != PathKind::Directory {
            lookup.expect_package(&modules.join(split_specifier(request).map_or(request, |(name, _)| name)));
            continue;
        }
        if let Some((name, subpath)) = split_specifier(request)
            && let Some(url) = exported(lookup.package(&modules.join(name))?.as_deref(), subpath, condition)?
        {
            return exact_file(lookup, &url).map(Some);
        }
        if let Some(found) = file_or_directory(lookup, &modules, request)? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn file_or_directory(lookup: &mut Lookup<'_>, base: &Path, request: &str) -> LoadResult<Option<PathBuf>> {
    let path = join(base, request);
    let names_directory = matches!(request.rsplit('/').next(), Some("" | "." | ".."));
    if !names_directory && let Some(found) = file(lookup, &path) {
        return Ok(Some(found));
    }
    let package = lookup.package(&path)?;
    match (main_file(lookup, &path, package.as_deref()), package.as_deref()) {
        (None, Some(Package { main: Some(main), .. })) => {
            Err(not_found(&join(&path, main).to_string_lossy())
                .followed_by(format_args!(", the \"main\" of {}", path.join("package.json").display())))
        }
        (found, _) => Ok(found),
    }
}

/// The target of `"exports"` or `"imports"`, to which no extension is added.
fn exact_file(lookup: &mut Lookup<'_>, url: &Url) -> LoadResult<PathBuf> {
    reject_encoded_separators(url)?;
    let path = fs::path_of(url)?;
    if lookup.kind(&path) == PathKind::File { Ok(path) } else { Err(not_found(&path.to_string_lossy())) }
}

fn file(lookup: &mut Lookup<'_>, path: &Path) -> Option<PathBuf> {
    if lookup.kind(path) == PathKind::File { Some(path.to_owned()) } else { with_extension(lookup, path) }
}

fn with_extension(lookup: &mut Lookup<'_>, path: &Path) -> Option<PathBuf> {
    let listed = lookup.overrides.extensions;
    let try_extension = |extension: &str| {
        let mut candidate = path.to_owned();
        candidate.as_mut_os_string().push(extension);
        (lookup.kind(&candidate) == PathKind::File).then_some(candidate)
    };
    match listed {
        Some(listed) => listed.iter().map(String::as_str).find_map(try_extension),
        None => EXTENSIONS.into_iter().find_map(try_extension),
    }
}

/// Joins as `path.resolve` does: `..` cancels the name before it, even if that is a symbolic link.
fn join(base: &Path, request: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for component in base.join(request).components() {
        if component == Component::ParentDir {
            path.pop();
        } else {
            path.push(component);
        }
    }
    path
}

fn not_found(request: &str) -> LoadError {
    LoadError::new("MODULE_NOT_FOUND", format!("Cannot find module '{request}'"))
}
