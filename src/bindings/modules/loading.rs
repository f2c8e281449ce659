//! Finding and reading modules. Every call to the loader may touch the disk, and so may lose its P.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use url::Url;

use super::sources;
use crate::bindings::permits::permit;
use crate::bindings::room::try_copy;
use crate::engine::native::{Bytes, IntoJs, Js, JsErrorClass, Result, Throw, Value};
use crate::engine::{budget, ops};
use crate::loader::{self, LoadError, Loader, ModuleSource, ResolveOverrides, Resolved};
use crate::program::IsolateInfo;
use crate::sched::{Wait, blocking};

/// Resolves a `require` request to a path, or to `node:` and a builtin's name.
pub fn resolve_require(
    js: &mut Js,
    request: String,
    parent: Option<PathBuf>,
    conditions: Option<Vec<String>>,
    extensions: Option<Vec<String>>,
) -> Result<PathBuf> {
    let overrides = ResolveOverrides { conditions: conditions.as_deref(), extensions: extensions.as_deref() };
    Ok(match with_loader(js, |loader| loader.resolve_require_with(&request, parent.as_deref(), overrides))? {
        Resolved::Builtin(name) => format!("node:{name}").into(),
        Resolved::File(path) => path,
    })
}

pub fn resolve_import(
    js: &mut Js,
    specifier: String,
    parent: String,
    conditions: Option<Vec<String>>,
) -> Result<String> {
    let overrides = ResolveOverrides { conditions: conditions.as_deref(), extensions: None };
    with_loader(js, |loader| Ok(loader.resolve_import_with(&specifier, &parse(&parent)?, overrides)?.into()))
}

/// The format in which `import` would load a file.
pub fn format_of(js: &mut Js, path: PathBuf) -> Result<&'static str> {
    Ok(sources::name_of(with_loader(js, |loader| loader.format_of(&path))?))
}

/// A module's file as it is on disk, for a hook to transform.
pub fn read_bytes(js: &mut Js, path: PathBuf) -> Result<Bytes> {
    let source = with_loader(js, |loader| loader.load_bytes(&path))?;
    Ok(Bytes(try_copy(&source.bytes)?))
}

/// A restricted program may strip only its files, once each: the parser's thread is outside any budget.
pub fn strip_types(js: &mut Js, text: String, name: PathBuf) -> Result<String> {
    permit(js).check_process("stripping the types from a string")?;
    Ok(blocking(Wait::File, || loader::strip_types(&name, &text))?)
}

/// Keeps the source under its path, and returns its format.
pub fn load_require(js: &mut Js, path: String) -> Result<&'static str> {
    let source = with_loader(js, |loader| loader.load_require(Path::new(&path)))?;
    Ok(sources::keep(js, path, source))
}

/// Resolves and reads a batch of imports, keeping each source under its URL, and gives `[url, format]`
/// for each. With `done`, this is a task of its own.
pub fn fetch(
    js: &mut Js,
    specifiers: Vec<String>,
    parents: Vec<String>,
    done: Option<v8::Local<v8::Function>>,
    conditions: Option<Vec<String>>,
) -> Result<Option<Vec<Fetched>>> {
    let loader = IsolateInfo::of(js).program.loader.clone();
    let fetch_all = move || -> Result<Vec<Fetched>> {
        let overrides = ResolveOverrides { conditions: conditions.as_deref(), extensions: None };
        let requests = specifiers.iter().zip(&parents);
        requests
            .map(|(specifier, parent)| {
                blocking(Wait::File, || fetch_one(&loader, specifier, parent, overrides))
            })
            .collect()
    };
    let Some(done) = done else { return fetch_all().map(Some) };
    let job = budget::job(js, Wait::File, fetch_all);
    ops::start(js, done, job);
    Ok(None)
}

pub struct Fetched(Url, Option<Arc<ModuleSource>>);

fn fetch_one(loader: &Loader, specifier: &str, parent: &str, overrides: ResolveOverrides) -> Result<Fetched> {
    let url = loader.resolve_import_with(specifier, &parse(parent)?, overrides)?;
    let source = matches!(url.scheme(), "file" | "data").then(|| loader.load_import(&url)).transpose()?;
    Ok(Fetched(url, source))
}

impl<'s> IntoJs<'s> for Fetched {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let format = self.1.map_or("builtin", |source| sources::keep(js, self.0.to_string(), source));
        (self.0.as_str(), format).into_js(js)
    }
}

pub fn commonjs_exports(js: &mut Js, key: String, path: PathBuf) -> Result<Vec<String>> {
    let source = sources::find(js, &key)?;
    Ok(with_loader(js, |loader| loader.commonjs_exports(&path, &source)))
}

/// The files that a loaded module may import or require, and the specifiers that lead to none.
pub fn relative_imports(js: &mut Js, key: String, path: PathBuf) -> Result<(Vec<PathBuf>, Vec<String>)> {
    let source = sources::find(js, &key)?;
    let imports = with_loader(js, |loader| loader.relative_imports(&path, &source));
    Ok((imports.files, imports.missing))
}

/// The paths of the files that a restricted program has read modules and manifests from.
pub fn loaded_files(js: &mut Js) -> Result<Vec<PathBuf>> {
    Ok(IsolateInfo::of(js).program.loaded_files().into_iter().map(|file| file.path).collect())
}

/// The URL under which `import` knows an absolute path.
pub fn file_url(_: &mut Js, path: PathBuf) -> Result<String> {
    let url = Url::from_file_path(&path);
    Ok(url
        .map_err(|()| {
            Throw::type_error("ERR_INVALID_ARG_VALUE", format!("{} is not absolute", path.display()))
        })?
        .into())
}

pub fn builtin_names(_: &mut Js) -> Result<Vec<&'static str>> {
    Ok(loader::builtin_names().collect())
}

fn with_loader<T>(js: &mut Js, call: impl FnOnce(&Loader) -> T) -> T {
    let info = IsolateInfo::of(js);
    blocking(Wait::File, || call(&info.program.loader))
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url)
        .map_err(|error| Throw::type_error("ERR_INVALID_URL", format!("Invalid URL {url}: {error}")))
}

impl From<LoadError> for Throw {
    fn from(error: LoadError) -> Self {
        let class = match error.class {
            loader::LoadErrorClass::Error => JsErrorClass::Error,
            loader::LoadErrorClass::Type => JsErrorClass::Type,
            loader::LoadErrorClass::Syntax => JsErrorClass::Syntax,
        };
        let mut throw = Self::new(class, error.message).with("code", error.code);
        if let Some(denied) = error.denied {
            throw = throw
                .with("permission", format!("{:?}", denied.permission))
                .with("resource", denied.resource);
        }
        if let Some(url) = error.url {
            throw = throw.with("url", url);
        }
        throw
    }
}
