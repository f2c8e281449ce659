//! Resolution for `import`: specifiers are URLs, and neither extensions nor index files are guessed.

use std::path::Path;

use url::Url;

use super::fs::{self, PathKind};
use super::lookup::Lookup;
use super::package::{Package, split_specifier};
use super::package_map::{self, Condition, MapTarget};
use super::{LoadError, LoadResult, builtins, require};

/// The URL of a specifier that means the same to every importer.
pub fn absolute(specifier: &str) -> Option<Url> {
    match builtins::find(specifier) {
        Some(name) => Url::parse(&format!("node:{name}")).ok(),
        None => Url::parse(specifier).ok(),
    }
}

/// Resolves a path, a package or a `#name`, for the files of a directory.
pub fn resolve(lookup: &mut Lookup<'_>, directory: &Path, specifier: &str) -> LoadResult<Url> {
    let condition = lookup.condition_or(Condition::Import);
    let url = if require::is_path(specifier) {
        join(directory, specifier)?
    } else if specifier.starts_with('#') {
        let scope = lookup.scope(directory)?;
        private_import(lookup, scope.as_deref(), specifier, condition)?
    } else {
        package(lookup, directory, specifier, condition)?
    };
    finish(lookup, url)
}

/// Checks that a URL can be loaded, and resolves the symbolic links in a `file:` URL.
pub fn finish(lookup: &mut Lookup<'_>, url: Url) -> LoadResult<Url> {
    match url.scheme() {
        "data" => return Ok(url),
        "node" if builtins::find(url.as_str()).is_some() => return Ok(url),
        "node" => return Err(builtins::unknown(url.as_str())),
        // Packages try these imports to learn whether they run on Workers, which a plain program does not.
        "cloudflare" if lookup.is_restricted() => return Ok(url),
        _ => reject_encoded_separators(&url)?,
    }
    let path = fs::path_of(&url)?;
    let failure = |code, message| LoadError { url: Some(url.to_string()), ..LoadError::new(code, message) };
    let kind = if url.path().ends_with('/') { PathKind::Directory } else { lookup.kind(&path) };
    if kind == PathKind::Directory {
        let message = format!("Directory import '{}' is not supported: name a file in it,", path.display());
        return Err(failure("ERR_UNSUPPORTED_DIR_IMPORT", message));
    }
    let Some(real) = lookup.real_path(&path) else {
        return Err(match lookup.refusal(&path) {
            Some(refusal) => LoadError { url: Some(url.to_string()), ..refusal },
            None => failure("ERR_MODULE_NOT_FOUND", format!("Cannot find module '{}'", path.display())),
        });
    };
    let mut resolved = fs::url_of(&real)?;
    resolved.set_query(url.query().filter(|query| !query.is_empty()));
    resolved.set_fragment(url.fragment().filter(|fragment| !fragment.is_empty()));
    Ok(resolved)
}

pub fn reject_encoded_separators(url: &Url) -> LoadResult<()> {
    if url.scheme() == "file" && ["%2f", "%2F", "%5c", "%5C"].iter().any(|code| url.path().contains(code)) {
        return Err(LoadError::invalid_specifier(url.path(), "it must not hold an encoded '/' or '\\'"));
    }
    Ok(())
}

/// Follows `#name` through the `"imports"` of the importer's package.
pub fn private_import(
    lookup: &mut Lookup<'_>,
    scope: Option<&Package>,
    name: &str,
    condition: Condition,
) -> LoadResult<Url> {
    if name == "#" || name.ends_with('/') {
        return Err(LoadError::invalid_specifier(name, "not a valid name for \"imports\""));
    }
    let Some(scope @ Package { imports: Some(imports), .. }) = scope else {
        return Err(package_map::unmapped(name, scope));
    };
    match imports.target(scope, name, condition)? {
        MapTarget::Url(url) => Ok(url),
        MapTarget::Dependency(specifier) => match absolute(&specifier) {
            Some(builtin) if builtin.scheme() == "node" => Ok(builtin),
            _ => package(lookup, &scope.directory, &specifier, condition),
        },
    }
}

/// Follows a subpath (empty, or `/...`) through `"exports"`. `None` if there is no package or it has no `"exports"`.
pub fn exported(package: Option<&Package>, subpath: &str, condition: Condition) -> LoadResult<Option<Url>> {
    let Some(package @ Package { exports: Some(exports), .. }) = package else { return Ok(None) };
    let key = format!(".{subpath}");
    match exports.target(package, &key, condition)? {
        MapTarget::Url(url) => Ok(Some(url)),
        MapTarget::Dependency(_) => Err(package_map::unmapped(&key, Some(package))),
    }
}

fn package(
    lookup: &mut Lookup<'_>,
    directory: &Path,
    specifier: &str,
    condition: Condition,
) -> LoadResult<Url> {
    let (name, subpath) = split_specifier(specifier)
        .ok_or_else(|| LoadError::invalid_specifier(specifier, "not a valid package name"))?;
    let own = lookup.scope(directory)?.filter(|scope| scope.name.as_deref() == Some(name));
    if let Some(url) = exported(own.as_deref(), subpath, condition)? {
        return Ok(url);
    }

    let not_found = |what| LoadError::new("ERR_MODULE_NOT_FOUND", format!("Cannot find {what}"));
    let above = directory.ancestors().map(|ancestor| ancestor.join("node_modules"));
    let root = above
        .chain(lookup.shared_modules())
        .map(|modules| modules.join(name))
        .find(|root| {
            lookup.expect_package(root);
            lookup.kind(root) == PathKind::Directory
        })
        .ok_or_else(|| not_found(format!("package '{name}'")))?;
    let package = lookup.package(&root)?;
    if let Some(url) = exported(package.as_deref(), subpath, condition)? {
        return Ok(url);
    }
    if !subpath.is_empty() {
        return join(&root, &format!(".{subpath}"));
    }
    // "main" is older than ES modules, so it is searched in the manner of `require`.
    let main = require::main_file(lookup, &root, package.as_deref())
        .ok_or_else(|| not_found(format!("the main file of package '{}'", root.display())))?;
    fs::url_of(&main)
}

fn join(directory: &Path, relative: &str) -> LoadResult<Url> {
    // Any file in the directory will do as the base.
    let base = fs::url_of(&directory.join("_"))?;
    base.join(relative).map_err(|error| {
        LoadError::type_error(
            "ERR_UNSUPPORTED_RESOLVE_REQUEST",
            format!("Invalid URL '{relative}' ({error})"),
        )
    })
}
