//! The files that a module may load, now or later, found without running it.

use std::fs;
use std::path::{Path, PathBuf};

use super::cursor::TokenCursor;
use super::tokens::walk;
use super::{Loader, ModuleSource, Resolved};

/// The most files that a computed specifier is taken to stand for.
const MAX_MATCHES: usize = 10_000;

#[derive(Default)]
pub struct Imports {
    pub files: Vec<PathBuf>,
    /// The relative specifiers of `import()` calls that lead to no file.
    pub missing: Vec<String>,
}

impl Loader {
    /// The files that `source` names by relative specifiers. A computed specifier, as in `"./chunks/" + name`, stands
    /// for all the scripts in that folder, as it does to a bundler.
    pub fn relative_imports(&self, path: &Path, source: &ModuleSource) -> Imports {
        let mut imports = Imports::default();
        walk(&source.text, |mut token| {
            let is_call = matches!(token.text, "import" | "require") && token.rest.eat("(");
            if token.previous == "." || !(is_call || matches!(token.text, "import" | "from")) {
                return;
            }
            let Some((start, is_whole)) = literal_start(token.rest) else { return };
            if !start.starts_with("./") && !start.starts_with("../") {
                return;
            }
            if !is_whole {
                return self.add_scripts(path, &start, &mut imports.files);
            }
            match self.resolve_require(start.split('?').next().unwrap_or(&start), Some(path)) {
                Ok(Resolved::File(file)) => imports.files.push(file),
                _ if is_call && token.text == "import" => imports.missing.push(start),
                _ => {}
            }
        });
        imports
    }

    /// Adds the scripts whose paths begin with `start`, the literal part of a computed specifier. A bare `./` is
    /// ignored, because it would stand for a whole project.
    fn add_scripts(&self, importer: &Path, start: &str, files: &mut Vec<PathBuf>) {
        let Some((folder, prefix)) = start.rsplit_once('/').filter(|_| start.contains(char::is_alphanumeric))
        else {
            return;
        };
        let Ok(Some(folder)) = self.view.real_path(&importer.with_file_name(folder)) else { return };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten().take(MAX_MATCHES);
        let named =
            entries.filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()));
        let is_script =
            |path: &PathBuf| path.extension().is_some_and(|it| it == "js" || it == "mjs" || it == "cjs");
        files.extend(named.map(|entry| entry.path()).filter(is_script));
    }
}

/// The text with which a string or a template starts, and whether that is the whole expression.
fn literal_start(mut cursor: TokenCursor) -> Option<(String, bool)> {
    if cursor.eat("`") {
        let end = cursor.0.find(['`', '$'])?;
        return Some((cursor.0[..end].into(), cursor.0[end..].starts_with('`')));
    }
    let text = cursor.string()?;
    Some((text, !cursor.eat("+")))
}
