//! Turns a file or a `data:` URL into source text of a known format.

use std::borrow::Cow;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use data_url::DataUrl;
use url::Url;

use super::cache::GenerationalCache;
use super::commonjs::Scan;
use super::deno::DenoUse;
use super::error::abridged;
use super::file_cache::{FileCache, FileCacheError};
use super::fs::is_out_of_descriptors;
use super::text::{SourceText, init_unlocked};
use super::view::FsView;
use super::{LoadError, LoadResult, Loader, package, typescript};
use crate::permissions::Denied;

/// The largest source file. Its text fits in a V8 string (512 MiB) even if every byte is invalid, and so becomes
/// three.
pub const MAX_BYTES: usize = 128 << 20;
const FILES_BUDGET: usize = 128 << 20;
const DATA_BUDGET: usize = 16 << 20;

/// One version of a module's content.
pub struct ModuleSource {
    /// Without byte order mark or TypeScript types, and with invalid UTF-8 replaced. Empty for binary formats.
    pub text: Arc<SourceText>,
    /// The content in a binary format. Empty for the others.
    pub bytes: Box<[u8]>,
    pub format: Format,
    /// Other text, such as that of `--eval`, may hold secrets, and so is never cached on disk.
    pub is_from_file: bool,
    pub compiled: Compiled,
}

/// How a source is to be evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    CommonJs,
    Module,
    Json,
    Wasm,
    /// JavaScript whose format neither an extension nor `"type"` gives. The engine decides by the syntax.
    Ambiguous,
    /// This format and the next two come from [module rules](super::ModuleRules). The default export is a
    /// `WebAssembly.Module`, a string or an `ArrayBuffer`.
    CompiledWasm,
    Text,
    Data,
}

/// Results computed from a source, which are cached for exactly as long as the source.
#[derive(Default)]
pub struct Compiled {
    /// How often the engine has compiled the source.
    pub uses: AtomicU32,
    /// What the engine found an ambiguous source to be.
    pub is_module: OnceLock<bool>,
    /// The compiled code, for other isolates, if the code cache on disk did not have it.
    pub code: OnceLock<Box<[u8]>>,
    pub(super) scan: OnceLock<Scan>,
    deno_use: OnceLock<DenoUse>,
}

#[derive(Default)]
pub struct LoaderSourceCache {
    /// The format is part of the key, so that a file whose `"type"` changes does not get code compiled for its old
    /// format.
    files: FileCache<Format, ModuleSource, FILES_BUDGET>,
    data: GenerationalCache<Url, Arc<ModuleSource>, DATA_BUDGET>,
}

impl LoaderSourceCache {
    /// `missing` is the error code for a file that is not there.
    pub fn file(
        &self,
        view: &FsView,
        path: &Path,
        format: Format,
        missing: &'static str,
    ) -> LoadResult<Arc<ModuleSource>> {
        let parse = |bytes: Vec<u8>| {
            let source = match extension(path) {
                b"ts" | b"mts" | b"cts" if format.is_script() => {
                    ModuleSource::text(&typescript::strip(path, &decode(&bytes))?, format)
                }
                _ => ModuleSource::new(bytes, format),
            };
            Ok(ModuleSource { is_from_file: true, ..source })
        };
        self.files.get(view, path, format, MAX_BYTES, parse).map_err(|failure| match failure {
            FileCacheError::Read(error) if is_out_of_descriptors(&error) => LoadError::shortage(path, &error),
            FileCacheError::Read(error) => {
                if let Some(tracker) = &view.tracker
                    && view.refusal(path).is_none()
                {
                    tracker.note_unread(path);
                }
                unreadable(path, &error, missing)
            }
            FileCacheError::Parse(error) => error,
        })
    }

    pub fn retain(&self, keep: impl Fn(&Path) -> bool) {
        self.files.retain(keep);
    }

    pub fn data(&self, view: &FsView, url: &Url) -> LoadResult<Arc<ModuleSource>> {
        // Restricted programs skip the cache, because the speed of a hit would reveal what another program has
        // imported.
        if view.permit.is_restricted() {
            return ModuleSource::from_data(url).map(Arc::new);
        }
        if let Some(source) = self.data.get(url) {
            return Ok(source);
        }
        let source = Arc::new(ModuleSource::from_data(url)?);
        let weight = 2 * url.as_str().len();
        if weight > DATA_BUDGET / 2 {
            return Ok(source);
        }
        Ok(self.data.update(url.clone(), weight, |present| present.unwrap_or(&source).clone()))
    }
}

impl ModuleSource {
    fn new(bytes: Vec<u8>, format: Format) -> Self {
        match format {
            Format::Wasm | Format::CompiledWasm | Format::Data => {
                Self { bytes: bytes.into(), ..Self::text("", format) }
            }
            _ => Self::text(&decode(&bytes), format),
        }
    }

    /// A source that is already text.
    pub fn text(text: &str, format: Format) -> Self {
        Self {
            text: SourceText::new(text).into(),
            bytes: Box::default(),
            format,
            is_from_file: false,
            compiled: Compiled::default(),
        }
    }

    pub fn deno_use(&self) -> DenoUse {
        *init_unlocked(&self.compiled.deno_use, || {
            DenoUse::of(if self.format.is_script() { &self.text } else { "" })
        })
    }

    fn from_data(url: &Url) -> LoadResult<Self> {
        let shown = abridged(url.as_str());
        if url.as_str().len() > MAX_BYTES {
            let message = format!("Cannot load {shown}: it is over the limit of {} MiB", MAX_BYTES >> 20);
            return Err(LoadError::new("ERR_FS_FILE_TOO_LARGE", message));
        }
        let invalid =
            |reason| LoadError::type_error("ERR_INVALID_URL", format!("Invalid URL {shown}: {reason}"));
        let data = DataUrl::process(url.as_str()).map_err(|error| invalid(error.to_string()))?;
        let mime = data.mime_type();
        let format = match (mime.type_.as_str(), mime.subtype.as_str()) {
            ("text" | "application", "javascript") => Format::Module,
            ("application", "json") => Format::Json,
            ("application", "wasm") => Format::Wasm,
            (kind, subtype) => {
                let message = format!("Unknown module format {kind}/{subtype} for {shown}");
                return Err(LoadError::new("ERR_UNKNOWN_MODULE_FORMAT", message));
            }
        };
        let (bytes, _fragment) = data.decode_to_vec().map_err(|error| invalid(error.to_string()))?;
        Ok(Self::new(bytes, format))
    }
}

impl Format {
    pub fn is_script(self) -> bool {
        matches!(self, Self::CommonJs | Self::Module | Self::Ambiguous)
    }

    pub(super) fn for_import(loader: &Loader, path: &Path) -> LoadResult<Self> {
        if let Some(format) = loader.rules.as_ref().and_then(|rules| rules.format_of(path)) {
            return Ok(format);
        }
        match extension(path) {
            b"" => Self::of_scope(loader, path),
            b"wasm" => Ok(Self::Wasm),
            unknown => Self::of_extension(loader, path)?.ok_or_else(|| {
                let message =
                    format!("Unknown file extension \".{}\" for {}", decode(unknown), path.display());
                LoadError::type_error("ERR_UNKNOWN_FILE_EXTENSION", message)
            }),
        }
    }

    pub(super) fn for_require(loader: &Loader, path: &Path) -> LoadResult<Self> {
        Ok(Self::of_extension(loader, path)?.unwrap_or(Self::Ambiguous))
    }

    fn of_extension(loader: &Loader, path: &Path) -> LoadResult<Option<Self>> {
        Ok(Some(match extension(path) {
            b"js" | b"ts" => Self::of_scope(loader, path)?,
            b"mjs" | b"mts" => Self::Module,
            b"cjs" | b"cts" => Self::CommonJs,
            b"json" => Self::Json,
            b"node" => {
                let message =
                    format!("Cannot import {}: a native addon is loaded with require", path.display());
                return Err(LoadError::type_error("ERR_UNKNOWN_FILE_EXTENSION", message));
            }
            _ => return Ok(None),
        }))
    }

    fn of_scope(loader: &Loader, path: &Path) -> LoadResult<Self> {
        let scope = package::nearest(path.parent().unwrap_or(path), |directory| loader.package(directory))
            .map_err(|error| error.followed_by(format_args!(" while loading {}", path.display())))?;
        Ok(scope.map_or(Self::Ambiguous, |package| package.format))
    }
}

/// The text of a file, without its byte order mark.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0
}

fn extension(path: &Path) -> &[u8] {
    path.extension().unwrap_or_default().as_encoded_bytes()
}

fn unreadable(path: &Path, error: &io::Error, missing: &'static str) -> LoadError {
    if let Some(denied) = Denied::of(error) {
        return denied.clone().into();
    }
    let code = match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => missing,
        ErrorKind::PermissionDenied => "EACCES",
        ErrorKind::IsADirectory => "EISDIR",
        ErrorKind::FileTooLarge => "ERR_FS_FILE_TOO_LARGE",
        _ => "ERR_MODULE_UNREADABLE",
    };
    LoadError::new(code, format!("Cannot load {}: {error}", path.display()))
}
