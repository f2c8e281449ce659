//! A tenant's folder, read so that no path or link in it leads outside. Every function may block.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::document::{self, Node};
use crate::loader::FileReader;
use crate::permissions::Denied;

/// The names that a tenant's entry module may have, in the order in which they are tried.
const INDEX_FILES: [&str; 4] = ["index.js", "index.mjs", "index.cjs", "index.ts"];

const MAX_PACKAGE_BYTES: usize = 1 << 20;

pub struct Project {
    /// The reader remembers the files that describe the app, so that a change to one is noticed.
    pub reader: FileReader,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ExpectedKind {
    File,
    Folder,
}

impl Project {
    pub fn new(home: &Path) -> Self {
        Self { reader: FileReader::within(home) }
    }

    pub fn home(&self) -> &Path {
        self.reader.files().home()
    }

    /// The real path of a file or a folder. The error completes a sentence that starts with the name of a key.
    pub fn locate(&self, path: &Path, kind: ExpectedKind) -> Result<PathBuf, String> {
        let shown = path.strip_prefix(self.home()).unwrap_or(path).display();
        let found = self.reader.files().find(path).and_then(|(real, file)| Ok((real, file.metadata()?)));
        match (found, kind) {
            (Ok((real, file)), ExpectedKind::File) if file.is_file() => Ok(real),
            (Ok((real, file)), ExpectedKind::Folder) if file.is_dir() => Ok(real),
            (Ok(_), ExpectedKind::File) => Err(format!("names {shown}, which is not a file")),
            (Ok(_), ExpectedKind::Folder) => Err(format!("names {shown}, which is not a folder")),
            (Err(error), _) if Denied::of(&error).is_some() => {
                Err(format!("names {shown}, which is outside the tenant's folder"))
            }
            (Err(error), _) if error.kind() == ErrorKind::NotFound => {
                self.reader.note_missing(path);
                Err(format!("names {shown}, which does not exist: build the project first"))
            }
            (Err(error), _) => Err(format!("names {shown}, which cannot be read: {error}")),
        }
    }

    /// The file that `main` in `package.json` names, found as `require` would. `npm init` names one that may not exist,
    /// and some bundlers name the page that is their source.
    pub fn package_main(&self) -> Result<Option<PathBuf>, String> {
        let path = self.home().join("package.json");
        let Some(text) = self.reader.text(&path, MAX_PACKAGE_BYTES)? else { return Ok(None) };
        let main = document::read(&path, &text, |file| Ok(file.get("main").map(Node::to_json)))?;
        let Some(main) = main.as_ref().and_then(|main| main.as_str()) else { return Ok(None) };
        let candidates = ["", ".js", "/index.js"].map(|suffix| self.home().join(format!("{main}{suffix}")));
        Ok(candidates
            .iter()
            .filter(|path| path.is_file() && !is_page(path))
            .find_map(|path| self.locate(path, ExpectedKind::File).ok()))
    }

    /// The page of a site with no code. Beside a `package.json` it is a source, whose folder must not be published.
    pub fn front_page(&self) -> Option<PathBuf> {
        let names = if self.has("package.json") {
            &["dist/index.html"][..]
        } else {
            &["index.html", "dist/index.html"]
        };
        names
            .iter()
            .filter(|name| self.has(name))
            .find_map(|name| self.locate(&self.home().join(name), ExpectedKind::File).ok())
    }

    pub fn has(&self, name: &str) -> bool {
        self.home().join(name).exists()
    }
}

/// The folder's index module, which may be a link into a tree that the operator has granted.
pub fn index_file(folder: &Path) -> Option<PathBuf> {
    INDEX_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

pub fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "html")
}
