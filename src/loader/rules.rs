//! Wrangler's module rules, which say what importing a file gives by its name.

use std::path::{Path, PathBuf};

use super::{Format, Glob};

pub struct ModuleRules {
    /// Globs are matched from this folder.
    base: PathBuf,
    rules: Vec<(Glob, Format)>,
}

impl ModuleRules {
    /// The first of `rules` that matches a file decides its format. If none matches, wrangler's defaults apply.
    pub fn new(base: PathBuf, rules: &[(String, Format)]) -> Self {
        Self { base, rules: rules.iter().map(|(glob, format)| (Glob::new(glob), *format)).collect() }
    }

    pub(super) fn format_of(&self, path: &Path) -> Option<Format> {
        // Generated files call every script an ES module, which is true only of the bundle.
        let is_installed = path.iter().any(|step| step == "node_modules");
        let relative = path.strip_prefix(&self.base).or_else(|_| path.strip_prefix("/")).ok()?;
        let mut rules = self.rules.iter().filter(|(_, format)| !(is_installed && format.is_script()));
        let chosen = rules.find(|(glob, _)| glob.matches(relative)).map(|(_, format)| *format);
        chosen.or_else(|| match path.extension()?.as_encoded_bytes() {
            b"wasm" => Some(Format::CompiledWasm),
            b"txt" | b"html" | b"sql" => Some(Format::Text),
            b"bin" => Some(Format::Data),
            // wrangler goes by the syntax, whatever `type` the project's package.json has.
            b"js" | b"ts" if !is_installed => Some(Format::Ambiguous),
            _ => None,
        })
    }
}
