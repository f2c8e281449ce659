//! Finds the files of an assets folder that may be served. No path or link leads to any other file.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::ignore_file::IgnoreRules;
use crate::loader::is_out_of_descriptors;
use crate::permissions::{Files, Permissions};

/// The most components in a path. This bounds the work of matching rules, and of looking for a `404.html`.
pub const MAX_DEPTH: usize = 32;

/// Names that are hidden at any depth, in case a whole project is named as the folder.
const SECRET_NAMES: [&str; 6] = [".dev.vars", ".env", ".git", ".isoproc", ".npmrc", ".wrangler"];

/// Names that are hidden at the top of the folder.
const SERVER_NAMES: [&str; 7] = [
    ".assetsignore",
    "_headers",
    "_redirects",
    "_worker.js",
    "wrangler.json",
    "wrangler.jsonc",
    "wrangler.toml",
];

pub struct Folder {
    files: Files,
    ignored: IgnoreRules,
    entry: Option<PathBuf>,
}

/// A file that may be served.
#[derive(PartialEq)]
pub struct Asset {
    /// The path that was asked for, from the folder. Its extension decides the type.
    pub name: PathBuf,
    real: PathBuf,
}

impl Folder {
    pub fn new(directory: PathBuf, ignored: IgnoreRules, entry: Option<&Path>) -> Self {
        let files = Files::new(&Permissions::new(directory));
        let entry = entry.and_then(|entry| Some(files.find(entry).ok()?.0));
        Self { files, ignored, entry }
    }

    /// The file to serve for `path`, which starts with a slash. This fails only for lack of descriptors.
    pub fn find(&self, path: &str) -> io::Result<Option<Asset>> {
        let Some(name) = path.strip_prefix('/') else { return Ok(None) };
        if name.split('/').any(|step| matches!(step, "" | "." | "..")) || name.split('/').count() > MAX_DEPTH
        {
            return Ok(None);
        }
        let (real, file) = match self.files.find(&self.files.home().join(name)) {
            Ok(found) => found,
            Err(error) if is_out_of_descriptors(&error) => return Err(error),
            Err(_) => return Ok(None),
        };
        // A link must not give a hidden file a public name.
        let is_public = real.strip_prefix(self.files.home()).is_ok_and(|target| {
            !self.is_hidden(name.as_ref()) && (target == name || !self.is_hidden(target))
        });
        let is_served = is_public && self.entry.as_ref() != Some(&real) && file.metadata()?.is_file();
        Ok(is_served.then(|| Asset { name: name.into(), real }))
    }

    pub fn open(&self, asset: &Asset) -> io::Result<File> {
        Ok(self.files.open(&asset.real, OFlags::RDONLY | OFlags::NOFOLLOW, 0)?.0)
    }

    fn is_hidden(&self, name: &Path) -> bool {
        let is_secret = |step: &std::ffi::OsStr| {
            // `.env.local` and the like too.
            let has_name = |secret: &str| {
                let rest = step.as_encoded_bytes().strip_prefix(secret.as_bytes());
                rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(b"."))
            };
            SECRET_NAMES.into_iter().any(has_name)
        };
        name.iter().any(is_secret)
            || SERVER_NAMES.iter().any(|hidden| name.starts_with(hidden))
            || self.ignored.ignores(name)
    }
}
