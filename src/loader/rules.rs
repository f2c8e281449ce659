//! Wrangler's module rules, which say what importing a file gives by its name.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobSet};

use super::Format;

pub struct ModuleRules {
    /// Globs are matched from this folder.
    base: PathBuf,
    globs: GlobSet,
    /// One for each glob.
    formats: Vec<Format>,
}

impl ModuleRules {
    /// The first of `rules` that matches counts, and after those wrangler's defaults.
    pub fn new(base: PathBuf, rules: &[(String, Format)]) -> Result<Self, String> {
        let globs = rules.iter().map(|(glob, _)| Glob::new(glob.strip_prefix("./").unwrap_or(glob)));
        let globs = globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new);
        let formats = rules.iter().map(|(_, format)| *format).collect();
        Ok(Self { base, globs: globs.map_err(|error| format!("the module rules: {error}"))?, formats })
    }

    pub(super) fn format_of(&self, path: &Path) -> Option<Format> {
        // Generated files call every script an ES module, which is true only of the bundle.
        let is_installed = path.iter().any(|step| step == "node_modules");
        let matches = self.globs.matches(path.strip_prefix(&self.base).unwrap_or(path));
        let mut formats = matches.into_iter().map(|index| self.formats[index]);
        let chosen =
            formats.find(|format| !(is_installed && matches!(format, Format::Module | Format::CommonJs)));
        chosen.or_else(|| match path.extension()?.as_encoded_bytes() {
            b"wasm" => Some(Format::CompiledWasm),
            b"txt" | b"html" | b"sql" => Some(Format::Text),
            b"bin" => Some(Format::Data),
            _ => None,
        })
    }
}
