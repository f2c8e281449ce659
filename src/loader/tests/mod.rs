//! Tests of the loader, on real directories.

mod freshness;
mod fuzz;
mod loading;
mod resolution;
mod typescript;
mod views;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use url::Url;

use super::{LoadError, LoadResult, Loader, ModuleSource, ResolveOverrides, Resolved};

/// A directory of files, and a loader that has seen none of them.
struct TestProject {
    root: PathBuf,
    loader: Loader,
    _directory: TempDir,
}

impl Loader {
    fn resolve_import(&self, specifier: &str, parent: &Url) -> LoadResult<Url> {
        self.resolve_import_with(specifier, parent, ResolveOverrides::default())
    }
}

impl TestProject {
    fn new(files: &[(&str, &str)]) -> Self {
        let directory = tempfile::Builder::new().prefix("mé #1 100% ").tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        let project = Self { root, loader: Loader::default(), _directory: directory };
        for (name, content) in files {
            project.write(name, content);
        }
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    fn url(&self, name: &str) -> Url {
        Url::from_directory_path(&self.root).unwrap().join(name).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn link(&self, name: &str, target: &str) {
        let _ = fs::remove_file(self.path(name));
        std::os::unix::fs::symlink(self.path(target), self.path(name)).unwrap();
    }

    /// The URL relative to the root, or the error code.
    fn import(&self, specifier: &str, parent: &str) -> String {
        let root = Url::from_directory_path(&self.root).unwrap();
        match self.loader.resolve_import(specifier, &self.url(parent)) {
            Ok(url) => url.as_str().trim_start_matches(root.as_str()).to_owned(),
            Err(error) => error.code.to_owned(),
        }
    }

    /// The path relative to the root, or the error code.
    fn require(&self, request: &str, parent: &str) -> String {
        match self.loader.resolve_require(request, Some(&self.path(parent))) {
            Ok(Resolved::File(path)) => path.strip_prefix(&self.root).unwrap().display().to_string(),
            Ok(Resolved::Builtin(name)) => format!("node:{name}"),
            Err(error) => error.code.to_owned(),
        }
    }

    fn load(&self, name: &str) -> Arc<ModuleSource> {
        self.loader.load_require(&self.path(name)).unwrap()
    }

    fn refusal(&self, name: &str) -> LoadError {
        self.loader.load_require(&self.path(name)).err().expect("the file should be refused")
    }
}
