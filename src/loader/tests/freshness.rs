//! The caches share what is unchanged, notice what is not, and stay within their budgets.

use std::fs::{self, File};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use super::TestProject;
use crate::loader::Format;
use crate::loader::cache::GenerationalCache;

#[test]
fn a_rewrite_of_the_same_size_is_seen_at_once() {
    let project = TestProject::new(&[]);
    for round in 100..400 {
        project.write("a.js", round.to_string());
        assert_eq!(**project.load("a.js").text, round.to_string());
    }
}

#[test]
fn a_settled_file_is_shared_until_its_content_changes() {
    let project = TestProject::new(&[("a.js", "1")]);
    let first = project.load("a.js");
    thread::sleep(Duration::from_millis(3100));
    assert!((0..2).all(|_| Arc::ptr_eq(&first, &project.load("a.js"))));

    let modified = fs::metadata(project.path("a.js")).unwrap().modified().unwrap();
    project.write("a.js", "2");
    File::open(project.path("a.js")).unwrap().set_modified(modified).unwrap();
    let second = project.load("a.js");
    assert_eq!(&**second.text, "2");
    project.write("a.js", "2");
    assert!(Arc::ptr_eq(&second, &project.load("a.js")));
    fs::remove_file(project.path("a.js")).unwrap();
    assert_eq!(project.refusal("a.js").code, "MODULE_NOT_FOUND");
}

#[test]
fn threads_that_load_together_get_one_source() {
    let project = TestProject::new(&[("a.ts", &"let a: number;".repeat(100))]);
    let sources = thread::scope(|scope| {
        [(); 8].map(|()| scope.spawn(|| project.load("a.ts"))).map(|thread| thread.join().unwrap())
    });
    assert!(sources.iter().all(|source| Arc::ptr_eq(source, &sources[0])));
}

#[test]
fn a_change_of_type_is_seen() {
    let project = TestProject::new(&[("lib/a.js", ""), ("package.json", "{}")]);
    assert_eq!(project.load("lib/a.js").format, Format::Ambiguous);
    project.write("package.json", r#"{ "type": "module" }"#);
    assert_eq!(project.load("lib/a.js").format, Format::Module);
    project.write("lib/package.json", r#"{ "type": "commonjs" }"#);
    assert_eq!(project.load("lib/a.js").format, Format::CommonJs);
}

#[test]
fn resolutions_follow_the_file_system() {
    let project = TestProject::new(&[("node_modules/p/a.js", ""), ("node_modules/p/b.js", "")]);
    let expect = |file: &str| {
        assert_eq!([project.import("p", "app/main.js"), project.require("p", "app/main.js")], [file; 2]);
    };
    for (name, content, expected) in [
        ("node_modules/p/index.js", "", "node_modules/p/index.js"),
        ("node_modules/p/package.json", r#"{ "exports": "./a.js" }"#, "node_modules/p/a.js"),
        ("node_modules/p/package.json", r#"{ "exports": "./b.js" }"#, "node_modules/p/b.js"),
        ("app/node_modules/p/index.js", "", "app/node_modules/p/index.js"),
    ] {
        project.write(name, content);
        expect(expected);
    }
    // The same file, unchanged, under another real name.
    for (from, to) in [("app/node_modules/p", "v1"), ("v1", "v2")] {
        fs::rename(project.path(from), project.path(to)).unwrap();
        project.link("app/node_modules/p", to);
        expect(&format!("{to}/index.js"));
    }
    fs::remove_dir_all(project.path("app")).unwrap();
    expect("node_modules/p/b.js");
}

#[test]
fn a_full_cache_keeps_what_is_in_use() {
    let cache = GenerationalCache::<u32, u32, 100_000>::default();
    for key in 0..1000 {
        cache.update(key, 1000, |_| key);
        assert_eq!(cache.get(&0), Some(0));
    }
    assert_eq!(cache.get(&999), Some(999));
    assert!((1..900).all(|key| cache.get(&key).is_none()));
}
