//! Which file a specifier names. The table's answers are Node 26's.

use std::process::Command;

use url::Url;

use super::TestProject;
use crate::loader::{Resolved, builtin_names};

const OWN_PACKAGE: &str = r##"{
  "name": "app", "exports": { "./self": "./a.js" },
  "imports": {
    "#a": "./a.js", "#bare": "./a", "#fs": "fs", "#url": "node:fs", "#dep": "plain", "#dep/*": "mapped/*",
    "#lib/*.js": "./lib/*.js", "#/*": "./*", "#null": null, "#up": "../a.js", "#gone": "gone", "#a?b": "./a.js",
    "#by": { "import": "./a.js", "require": "./lib/index.js" }
  }
}"##;

const MAPPED_PACKAGE: &str = r#"{ "main": "./r.js", "exports": {
  ".": { "browser": "./no.js", "node": { "import": "./i.js", "require": "./r.js" }, "default": "./no.js" },
  "./sync": { "module-sync": "./i.js", "default": "./no.js" }, "./browser": { "browser": "./i.js" },
  "./bare": "./i", "./dir": "./lib", "./gone": "./gone.js", "./folder/": "./lib/", "./query": "./i.js?q#f",
  "./lib/*": "./lib/*.js", "./lib/*.js": "./lib/*.js", "./lib/private/*": null, "./space": "./a%20b.js",
  "./null": { "node": null, "default": "./i.js" }, "./empty": { "node": [], "default": "./i.js" },
  "./fallback": ["bad", null, 1, "./i.js"], "./first": ["./gone.js", "./i.js"], "./nulls": [null],
  "./up": "../plain/main.js", "./encoded": "./%2e%2E/plain/main.js", "./slant": "./..\\plain\\main.js",
  "./nested": "./node_modules/x.js", "./other": "plain", "./root": "/i.js", "./number": 1, "./blank": "",
  "./i*": "./i*.js", "./twice/*": "./*/*", "./any/*": "./i.js", "./slash": "./i.js/",
  "./spelt": "./node_%6dodules/x.js", "./numbered": { "default": "./i.js", "0": "./i.js" }
} }"#;

const MANIFESTS: &[(&str, &str)] = &[
    ("package.json", OWN_PACKAGE),
    ("node_modules/mapped/package.json", MAPPED_PACKAGE),
    ("node_modules/plain/package.json", "\u{feff}{\r\n\"main\": \"main\", \"exports\": null\r\n}"),
    ("node_modules/@scope/sugar/package.json", r#"{ "exports": "./i.js" }"#),
    ("node_modules/main-dir/package.json", r#"{ "main": "lib/" }"#),
    ("node_modules/main-gone/package.json", r#"{ "main": "gone.js" }"#),
    ("node_modules/main-index/package.json", r#"{ "main": "gone.js" }"#),
    ("node_modules/mixed/package.json", r#"{ "exports": { ".": "./i.js", "import": "./i.js" } }"#),
    ("node_modules/broken/package.json", r#"{ "main": "#),
    ("node_modules/array/package.json", "[]"),
];

const FILES: &str = "a.js|data.json|a b.js|q?x#y.js|lib.js|lib/index.js|lib/b.js|node_modules/plain/main.js|\
    node_modules/mapped/i.js|node_modules/mapped/r.js|node_modules/mapped/a b.js|node_modules/mapped/lib/x.js|\
    node_modules/mapped/lib/index.js|node_modules/mapped/lib/private/x.js|node_modules/@scope/sugar/i.js|\
    node_modules/main-dir/lib/index.js|node_modules/main-index/index.js|node_modules/both.js|\
    node_modules/both/index.js|node_modules/test/index.js|store/linked/index.js";

const MISSING: [&str; 2] = ["ERR_MODULE_NOT_FOUND", "MODULE_NOT_FOUND"];
const DIRECTORY: &str = "ERR_UNSUPPORTED_DIR_IMPORT";
const BAD_SPECIFIER: &str = "ERR_INVALID_MODULE_SPECIFIER";
const BAD_CONFIG: [&str; 2] = ["ERR_INVALID_PACKAGE_CONFIG"; 2];
const BAD_TARGET: [&str; 2] = ["ERR_INVALID_PACKAGE_TARGET"; 2];
const NOT_EXPORTED: [&str; 2] = ["ERR_PACKAGE_PATH_NOT_EXPORTED"; 2];
const NOT_DEFINED: [&str; 2] = ["ERR_PACKAGE_IMPORT_NOT_DEFINED"; 2];

/// A specifier, and what `import` and `require` make of it.
const CASES: &[(&str, [&str; 2])] = &[
    ("node:test", ["node:test"; 2]),
    ("test", ["node_modules/test/index.js"; 2]),
    ("./a.js", ["a.js"; 2]),
    ("./lib/..//a.js", ["a.js"; 2]),
    ("./a", [MISSING[0], "a.js"]),
    ("./data", [MISSING[0], "data.json"]),
    ("./a.js?q#f", ["a.js?q#f", MISSING[1]]),
    ("./a.js?#", ["a.js", MISSING[1]]),
    ("./a%20b.js", ["a%20b.js", MISSING[1]]),
    ("./q?x#y.js", [MISSING[0], "q?x#y.js"]),
    ("./q%3Fx%23y.js", ["q%3Fx%23y.js", MISSING[1]]),
    ("./lib%2Fb.js", [BAD_SPECIFIER, MISSING[1]]),
    ("./lib", [DIRECTORY, "lib.js"]),
    ("./lib/", [DIRECTORY, "lib/index.js"]),
    ("./lib/.", [DIRECTORY, "lib/index.js"]),
    ("./alias.js", ["lib/b.js"; 2]),
    ("./loop.js", MISSING),
    ("linked", ["store/linked/index.js"; 2]),
    ("gone", MISSING),
    ("@scope", [BAD_SPECIFIER, MISSING[1]]),
    (".hidden", [BAD_SPECIFIER, MISSING[1]]),
    ("plain", ["node_modules/plain/main.js"; 2]),
    ("plain/main", [MISSING[0], "node_modules/plain/main.js"]),
    ("plain/main.js?q", ["node_modules/plain/main.js?q", MISSING[1]]),
    ("main-dir", ["node_modules/main-dir/lib/index.js"; 2]),
    ("main-index", ["node_modules/main-index/index.js"; 2]),
    ("main-gone", MISSING),
    ("both", ["node_modules/both/index.js", "node_modules/both.js"]),
    ("mixed", BAD_CONFIG),
    ("broken", BAD_CONFIG),
    ("array", BAD_CONFIG),
    ("@scope/sugar", ["node_modules/@scope/sugar/i.js"; 2]),
    ("@scope/sugar/i.js", NOT_EXPORTED),
    ("mapped", ["node_modules/mapped/i.js", "node_modules/mapped/r.js"]),
    ("mapped/", NOT_EXPORTED),
    ("mapped/sync", ["node_modules/mapped/i.js"; 2]),
    ("mapped/sync?q", NOT_EXPORTED),
    ("mapped/browser", NOT_EXPORTED),
    ("mapped/bare", MISSING),
    ("mapped/dir", [DIRECTORY, MISSING[1]]),
    ("mapped/gone", MISSING),
    ("mapped/folder/x.js", NOT_EXPORTED),
    ("mapped/query", ["node_modules/mapped/i.js?q#f", "node_modules/mapped/i.js"]),
    ("mapped/space", ["node_modules/mapped/a%20b.js", "node_modules/mapped/a b.js"]),
    ("mapped/lib/x", ["node_modules/mapped/lib/x.js"; 2]),
    ("mapped/lib/x.js", ["node_modules/mapped/lib/x.js"; 2]),
    ("mapped/lib/private/x", NOT_EXPORTED),
    ("mapped/lib/../r", [BAD_SPECIFIER; 2]),
    ("mapped/lib/./x", [BAD_SPECIFIER; 2]),
    ("mapped/lib/%2e%2e/r", [BAD_SPECIFIER; 2]),
    ("mapped/lib/private%2fx", [BAD_SPECIFIER; 2]),
    ("mapped/null", NOT_EXPORTED),
    ("mapped/empty", NOT_EXPORTED),
    ("mapped/nulls", NOT_EXPORTED),
    ("mapped/fallback", ["node_modules/mapped/i.js"; 2]),
    ("mapped/first", MISSING),
    ("mapped/up", BAD_TARGET),
    ("mapped/encoded", BAD_TARGET),
    ("mapped/slant", BAD_TARGET),
    ("mapped/nested", BAD_TARGET),
    ("mapped/other", BAD_TARGET),
    ("mapped/root", BAD_TARGET),
    ("mapped/number", BAD_TARGET),
    ("mapped/blank", BAD_TARGET),
    ("mapped/i", NOT_EXPORTED),
    ("mapped/twice/lib/.", [BAD_SPECIFIER; 2]),
    ("mapped/any/../x", [BAD_SPECIFIER; 2]),
    ("mapped/slash", [DIRECTORY, MISSING[1]]),
    ("mapped/spelt", BAD_TARGET),
    ("mapped/numbered", BAD_CONFIG),
    ("app/self", ["a.js"; 2]),
    ("app/a.js", NOT_EXPORTED),
    ("#a", ["a.js"; 2]),
    ("#a?b", ["a.js"; 2]),
    ("#/a.js", ["a.js"; 2]),
    ("#by", ["a.js", "lib/index.js"]),
    ("#bare", MISSING),
    ("#gone", MISSING),
    ("#dep", ["node_modules/plain/main.js"; 2]),
    ("#dep/lib/x", ["node_modules/mapped/lib/x.js"; 2]),
    ("#lib/b.js", ["lib/b.js"; 2]),
    ("#null", NOT_DEFINED),
    ("#other", NOT_DEFINED),
    ("#up", BAD_TARGET),
    ("#url", BAD_TARGET),
    ("#", [BAD_SPECIFIER; 2]),
];

fn project() -> TestProject {
    let project = TestProject::new(MANIFESTS);
    FILES.split('|').for_each(|name| project.write(name, ""));
    project.link("alias.js", "lib/b.js");
    project.link("loop.js", "loop.js");
    project.link("node_modules/linked", "store/linked");
    project
}

fn check(mut answer: impl FnMut(&str) -> [String; 2]) {
    let answers = CASES.iter().map(|(specifier, expected)| (specifier, expected, answer(specifier)));
    let wrong: Vec<_> = answers.filter(|(_, expected, actual)| actual != *expected).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn specifiers_resolve_the_same_with_a_cold_and_a_warm_cache() {
    let project = project();
    for _ in 0..2 {
        check(|specifier| [project.import(specifier, "main.js"), project.require(specifier, "main.js")]);
    }
}

#[test]
#[ignore = "needs Node 26 on the PATH"]
fn node_agrees_with_the_table() {
    let project = project();
    let script = "
        const require = process.getBuiltinModule('module').createRequire(import.meta.url);
        const root = new URL('.', import.meta.url).href;
        const imported = async (s) => (await import(s), import.meta.resolve(s).replace(root, ''));
        const required = async (s) => require.resolve(s).replace(import.meta.dirname + '/', '');
        for (const s of process.argv.slice(2))
          for (const resolve of [imported, required]) console.log(await resolve(s).catch((e) => e.code));";
    project.write("main.mjs", script);
    let specifiers = CASES.iter().map(|case| case.0);
    let output = Command::new("node").arg(project.path("main.mjs")).args(specifiers).output().unwrap();
    let output = String::from_utf8(output.stdout).unwrap();
    let mut lines = output.lines().map(str::to_owned);
    check(|_| [lines.next().unwrap(), lines.next().unwrap()]);
}

#[test]
fn the_parent_decides_where_the_search_starts() {
    let project = project();
    assert_eq!(project.import("./b.js", "lib/"), "lib/b.js");
    assert_eq!(project.require("./b", "lib/"), "lib/b.js");
    assert_eq!(project.require("../../a", "no/such/file.js"), "a.js");
    assert_eq!(project.import("plain", "node_modules/mapped/lib/x.js"), "node_modules/plain/main.js");
    assert_eq!(project.import("#a", "node_modules/both/index.js"), NOT_DEFINED[0]);
    assert_eq!([project.import("#fs", "a.js"), project.require("#fs", "a.js")], ["node:fs"; 2]);
    let entry = project.loader.resolve_require(project.path("alias").to_str().unwrap(), None);
    assert_eq!(entry.unwrap(), Resolved::File(project.path("lib/b.js")));
}

#[test]
fn urls_and_builtins_need_no_directory() {
    let project = project();
    let parent = Url::parse("data:text/javascript,").unwrap();
    let file = project.url("a.js");
    for (specifier, expected) in [
        ("isoproc", Ok("node:isoproc")),
        ("data:text/javascript,1", Ok("data:text/javascript,1")),
        (file.as_str(), Ok(file.as_str())),
        ("./a.js", Err("ERR_UNSUPPORTED_RESOLVE_REQUEST")),
        ("node:nothing", Err("ERR_UNKNOWN_BUILTIN_MODULE")),
        ("node:node:test", Err("ERR_UNKNOWN_BUILTIN_MODULE")),
        ("https://example.invalid/a.js", Err("ERR_UNSUPPORTED_ESM_URL_SCHEME")),
        ("file://example.invalid/a.js", Err("ERR_INVALID_FILE_URL_HOST")),
    ] {
        let resolved = project.loader.resolve_import(specifier, &parent);
        assert_eq!(resolved.as_ref().map(Url::as_str).map_err(|error| error.code), expected);
    }
    assert_eq!(project.require("fs/promises", "a.js"), "node:fs/promises");
    assert_eq!(builtin_names().filter(|name| ["fs", "node:test", "test", ""].contains(name)).count(), 2);
}

#[test]
fn errors_name_the_culprit_and_the_importer() {
    let project = project();
    for (specifier, culprit) in [
        ("./gone.js", "gone.js"),
        ("broken", "broken/package.json"),
        ("mapped/gone", "mapped/gone.js"),
        ("mapped/other", "'plain'"),
        ("mapped/null", "mapped/package.json"),
        ("main-gone", "main-gone"),
    ] {
        let import = project.loader.resolve_import(specifier, &project.url("app.js")).unwrap_err();
        let require = project.loader.resolve_require(specifier, Some(&project.path("app.js"))).unwrap_err();
        for message in [import.message, require.message] {
            assert!(message.contains(culprit) && message.ends_with("/app.js"), "{message}");
        }
    }
    let missing = project.loader.resolve_import("./gone.js", &project.url("app.js")).unwrap_err();
    assert_eq!(missing.url, Some(project.url("gone.js").into()));
}

#[test]
fn absurd_specifiers_are_errors() {
    let project = project();
    for tail in ["", "\0", "\u{1}", "é?#", "%", "%00", "*", &"x".repeat(100_000), &"x/".repeat(100_000)] {
        for head in ["", "./", "//", "@", "#", "#/", "#dep/", "plain/x", "mapped/lib/", "file:", "node:"] {
            let specifier = format!("{head}{tail}");
            for outcome in [project.import(&specifier, "main.js"), project.require(&specifier, "main.js")] {
                assert!(outcome.contains("ERR_") || outcome == MISSING[1], "{specifier:?}: {outcome}");
            }
        }
    }
}
