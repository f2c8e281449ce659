//! Turns the npm libraries that `js/vendor.json` lists into builtin modules.
//!
//! The manifest has a member for each package:
//! - `entries`: its files that `js/` requires. `PACKAGE/lib/a.js` gets the id `vendor/PACKAGE/lib/a`.
//! - `requires`: the builtin id to use in place of a package name, or of one of its own files.
//! - `patches`: edits, each with a `file`, a `find` text that must occur once, its `replace` and a `why`.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use serde_json::Value;

const MANIFEST: &str = "js/vendor.json";
const LOCK: &str = "package-lock.json";
const NPM_FILES: [&str; 2] = ["package.json", LOCK];

/// The id and the source of every vendored file that an entry reaches.
pub fn collect(root: &Path, out_dir: &Path) -> Vec<(String, String)> {
    // The lock file pins each package's content, so nothing under node_modules needs watching.
    for file in [MANIFEST].iter().chain(&NPM_FILES) {
        println!("cargo::rerun-if-changed={}", root.join(file).display());
    }
    let manifest = read_json(&root.join(MANIFEST));
    let manifest = manifest.as_object().expect("js/vendor.json must hold an object");
    let home = find_or_install(root, out_dir, &manifest.keys().collect::<Vec<_>>());
    manifest
        .iter()
        .flat_map(|(name, rules)| {
            Package { name, rules, dir: home.join("node_modules").join(name) }.modules()
        })
        .collect()
}

/// Returns a directory whose `node_modules` has the locked version of each package.
fn find_or_install(root: &Path, out_dir: &Path, packages: &[&String]) -> PathBuf {
    let lock = read_json(&root.join(LOCK));
    let is_complete = |home: &Path| {
        packages.iter().all(|name| {
            let dir = format!("node_modules/{name}");
            let installed = home.join(&dir).join("package.json");
            installed.is_file() && read_json(&installed)["version"] == lock["packages"][&dir]["version"]
        })
    };
    if is_complete(root) {
        return root.to_owned();
    }
    let home = out_dir.join("npm");
    if !is_complete(&home) {
        install(root, &home);
        assert!(is_complete(&home), "every package in {MANIFEST} must be a dependency in package.json");
    }
    home
}

fn install(root: &Path, home: &Path) {
    fs::create_dir_all(home).unwrap_or_else(|error| panic!("cannot create {}: {error}", home.display()));
    for file in NPM_FILES {
        fs::copy(root.join(file), home.join(file))
            .unwrap_or_else(|error| panic!("cannot copy {file}: {error}"));
    }
    let arguments = ["ci", "--ignore-scripts", "--omit=dev", "--no-audit", "--no-fund"];
    match Command::new("npm").args(arguments).current_dir(home).output() {
        Ok(output) if output.status.success() => {}
        Ok(output) => panic!("`npm ci` failed:\n{}", String::from_utf8_lossy(&output.stderr)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            panic!("npm is missing. The build fetches the libraries in package.json with it: install npm")
        }
        Err(error) => panic!("cannot run npm: {error}"),
    }
}

struct Package<'a> {
    name: &'a str,
    rules: &'a Value,
    dir: PathBuf,
}

impl Package<'_> {
    fn modules(&self) -> BTreeMap<String, String> {
        let mut modules = BTreeMap::new();
        let mut pending: Vec<_> = self.list("entries").map(|entry| text(entry).to_owned()).collect();
        while let Some(file) = pending.pop() {
            modules.entry(self.id(&file)).or_insert_with(|| {
                let source = rewrite_requires(&read(&self.dir.join(&file)), |specifier| {
                    self.link(&file, specifier, &mut pending)
                });
                // In a block, a file may declare a name that builtins get as a parameter, such as `process`.
                format!("{{{}\n}}", self.patch(&file, source))
            });
        }
        modules
    }

    /// The id that `specifier` stands for in the file `from`. A file of this package joins `pending`.
    fn link(&self, from: &str, specifier: &str, pending: &mut Vec<String>) -> String {
        let file = self.resolve(from, specifier);
        if let Some(id) = self.rules["requires"][file.as_deref().unwrap_or(specifier)].as_str() {
            return id.to_owned();
        }
        let Some(file) = file else {
            panic!("{}/{from} requires '{specifier}': name its replacement in {MANIFEST}", self.name)
        };
        let id = self.id(&file);
        pending.push(file);
        id
    }

    /// The package's own file that a relative specifier names.
    fn resolve(&self, from: &str, specifier: &str) -> Option<String> {
        if !specifier.starts_with('.') {
            return None;
        }
        let mut path = Path::new(from).parent()?.to_owned();
        for component in Path::new(specifier).components() {
            match component {
                Component::ParentDir => _ = path.pop(),
                Component::Normal(name) => path.push(name),
                _ => {}
            }
        }
        let stem = path.to_str()?;
        let candidates = [stem.to_owned(), format!("{stem}.js"), path.join("index.js").to_str()?.to_owned()];
        candidates.into_iter().find(|file| self.dir.join(file).is_file())
    }

    fn patch(&self, file: &str, source: String) -> String {
        self.list("patches").filter(|patch| patch["file"] == file).fold(source, |source, patch| {
            let find = text(&patch["find"]);
            let count = source.matches(find).count();
            assert!(count == 1, "{}/{file} holds `{find}` {count} times: update {MANIFEST}", self.name);
            source.replace(find, text(&patch["replace"]))
        })
    }

    fn id(&self, file: &str) -> String {
        format!("vendor/{}/{}", self.name, file.strip_suffix(".js").unwrap_or(file))
    }

    fn list(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.rules[key].as_array().into_iter().flatten()
    }
}

/// Replaces the specifier of each `require('...')`, except on lines that are comments.
fn rewrite_requires(source: &str, mut link: impl FnMut(&str) -> String) -> String {
    let mut output = String::with_capacity(source.len());
    for mut line in source.split_inclusive('\n') {
        let is_comment = ["//", "/*", "*"].iter().any(|mark| line.trim_start().starts_with(mark));
        while !is_comment && let Some((before, call)) = line.split_once("require(") {
            output.extend([before, "require("]);
            line = call;
            let is_another_function =
                before.ends_with(|last: char| last.is_alphanumeric() || "_$".contains(last));
            if !is_another_function
                && let Some(quote @ ('\'' | '"')) = call.chars().next()
                && let Some((specifier, after)) = call[1..].split_once(quote)
                && after.starts_with(')')
            {
                output.extend(["'", &link(specifier), "'"]);
                line = after;
            }
        }
        output.push_str(line);
    }
    output
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{MANIFEST} has {value} where a string belongs"))
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

fn read_json(path: &Path) -> Value {
    serde_json::from_str(&read(path))
        .unwrap_or_else(|error| panic!("{} is not JSON: {error}", path.display()))
}
