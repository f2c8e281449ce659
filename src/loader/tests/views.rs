//! Restricted loaders: what they share, and what they remember.

use std::fs;

use super::*;
use crate::permissions::{Permissions, Permit};

impl TestProject {
    /// A restricted loader with the same caches, whose home is `home` and which may also read the folders in `read`.
    fn tenant(&self, home: &str, read: &[&str]) -> Loader {
        let read = read.iter().map(|name| self.path(name)).collect();
        self.loader
            .within(Permit::new(Some(Permissions { read, ..Permissions::new(self.path(home)) }.into())))
    }

    /// Resolves and loads from `a/`, and gives the text or the error code.
    fn fetch(&self, loader: &Loader, specifier: &str) -> String {
        let source =
            loader.resolve_import(specifier, &self.url("a/")).and_then(|url| loader.load_import(&url));
        source.map_or_else(|error| error.code.to_owned(), |source| source.text.to_string())
    }
}

#[test]
fn a_cached_answer_is_checked_against_each_view() {
    let project = TestProject::new(&[
        ("a/own.js", "own"),
        ("one/node_modules/lib/index.js", "one"),
        ("two/node_modules/lib/index.js", "two"),
    ]);
    let loaders = [&["one/node_modules"][..], &["two/node_modules", "one/node_modules"], &[]];
    let loaders = loaders.map(|read| project.tenant("a", read));
    for _ in 0..2 {
        let found = loaders.each_ref().map(|loader| project.fetch(loader, "lib"));
        assert_eq!(found, ["one", "two", "ERR_MODULE_NOT_FOUND"]);
    }

    let own = project.path("a/own.js");
    let stranger = project.tenant("b", &[]);
    assert!(Arc::ptr_eq(&loaders[0].load_require(&own).unwrap(), &loaders[1].load_require(&own).unwrap()));
    assert_eq!(project.fetch(&loaders[0], "./own.js"), "own");
    assert_eq!(project.fetch(&stranger, "./own.js"), "ERR_ACCESS_DENIED");
    assert_eq!(stranger.load_require(&own).err().unwrap().code, "ERR_ACCESS_DENIED");
    assert!(stranger.loaded_files().is_empty());

    let data = Url::parse("data:text/javascript,1").unwrap();
    assert!(!Arc::ptr_eq(&loaders[0].load_import(&data).unwrap(), &stranger.load_import(&data).unwrap()));
}

#[test]
fn one_package_can_be_granted_alone() {
    let project = TestProject::new(&[
        ("a/x", ""),
        ("node_modules/lib/index.js", "lib"),
        ("node_modules/not/index.js", ""),
    ]);
    let loader = project.tenant("a", &["node_modules/lib"]);
    let requires = |name| loader.resolve_require(name, Some(&project.path("a/x"))).is_ok();
    assert_eq!(["lib", "not"].map(requires), [true, false]);
    assert_eq!(["lib", "not"].map(|name| project.fetch(&loader, name)), ["lib", "ERR_MODULE_NOT_FOUND"]);
}

#[test]
fn loaded_files_go_stale_when_their_content_changes() {
    type Change = fn(&TestProject);
    let cases: [(&str, Change, bool); 11] = [
        ("./x.js", |project| project.write("a/x.js", "1"), false),
        ("./x.js", |project| project.write("a/y.js", "9"), false),
        ("./x.js", |project| project.write("a/x.js", "9"), true),
        ("./x.js", |project| fs::remove_file(project.path("a/x.js")).unwrap(), true),
        ("./x.js", |project| project.write("a/package.json", "{ }"), true),
        ("./link.js", |project| project.link("a/link.js", "a/y.js"), true),
        ("./broken.ts", |project| project.write("a/broken.ts", "let a"), true),
        ("./missing.js", |project| project.write("a/missing.js", ""), true),
        ("missing", |project| project.write("a/node_modules/missing/package.json", "{}"), true),
        ("../outside.js", |project| project.write("outside.js", ""), false),
        ("lib", |project| project.link("shared/node_modules", "v2"), true),
    ];
    for (specifier, change, expected) in cases {
        let project = TestProject::new(&[
            ("a/package.json", "{}"),
            ("a/x.js", "1"),
            ("a/y.js", "2"),
            ("a/broken.ts", "let ("),
            ("shared/readme", ""),
            ("v1/lib/index.js", "1"),
            ("v2/lib/index.js", "2"),
        ]);
        project.link("a/link.js", "a/x.js");
        project.link("shared/node_modules", "v1");
        let loader = project.tenant("a", &["shared/node_modules"]);
        project.fetch(&loader, specifier);
        let is_stale = || loader.loaded_files().iter().any(|file| file.is_stale());
        assert!(!is_stale(), "{specifier}");
        change(&project);
        assert_eq!(is_stale(), expected, "{specifier}");
    }
}

#[test]
fn a_digest_depends_on_the_content_alone() {
    let digests = ["1", "1", "2"].map(|content| {
        let project = TestProject::new(&[("a/x.mjs", content)]);
        project.load("a/x.mjs");
        let loader = project.tenant("a", &[]);
        project.fetch(&loader, "./x.mjs");
        let [file] = &loader.loaded_files()[..] else { panic!("one file was loaded") };
        assert_eq!(file.path, project.path("a/x.mjs"));
        file.digest
    });
    assert!(digests[0] == digests[1] && digests[1] != digests[2]);
}
