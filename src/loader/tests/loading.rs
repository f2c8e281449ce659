//! Tests of module formats, text decoding and CommonJS export names.

use std::fs::File;
use std::process::Command;

use url::Url;

use super::TestProject;
use crate::loader::Format::{Ambiguous, CommonJs, Json, Module, Wasm};

#[test]
fn the_extension_and_the_scope_decide_the_format() {
    let project = TestProject::new(&[
        ("package.json", "{}"),
        ("esm/package.json", r#"{ "type": "module" }"#),
        ("cjs/package.json", r#"{ "type": "commonjs" }"#),
        ("broken/package.json", "{"),
    ]);
    for (name, import, require) in [
        ("a.js", Ok(Ambiguous), Ok(Ambiguous)),
        ("esm/deep/a.js", Ok(Module), Ok(Module)),
        ("esm/a.ts", Ok(Module), Ok(Module)),
        ("esm/a.cts", Ok(CommonJs), Ok(CommonJs)),
        ("esm/bin", Ok(Module), Ok(Ambiguous)),
        ("esm/node_modules/a.js", Ok(Ambiguous), Ok(Ambiguous)),
        ("cjs/a.js", Ok(CommonJs), Ok(CommonJs)),
        ("cjs/a.mjs", Ok(Module), Ok(Module)),
        ("broken/a.cjs", Ok(CommonJs), Ok(CommonJs)),
        ("broken/a.js", Err("ERR_INVALID_PACKAGE_CONFIG"), Err("ERR_INVALID_PACKAGE_CONFIG")),
        ("a.json", Ok(Json), Ok(Json)),
        ("a.wasm", Ok(Wasm), Ok(Ambiguous)),
        ("a.txt", Err("ERR_UNKNOWN_FILE_EXTENSION"), Ok(Ambiguous)),
        ("a.node", Err("ERR_UNKNOWN_FILE_EXTENSION"), Err("ERR_UNKNOWN_FILE_EXTENSION")),
    ] {
        project.write(name, "");
        let loaded = [
            project.loader.load_import(&project.url(name)),
            project.loader.load_require(&project.path(name)),
        ];
        let formats = loaded.map(|source| source.map(|source| source.format).map_err(|error| error.code));
        assert_eq!(formats, [import, require], "{name}");
    }
}

#[test]
fn text_is_decoded_and_webassembly_is_not() {
    let project = TestProject::new(&[]);
    project.write("a.js", b"\xEF\xBB\xBFa\r\n\xFF");
    project.write("a.wasm", b"\0asm\xFF");
    assert_eq!(&**project.load("a.js").text, "a\r\n\u{fffd}");
    assert_eq!(&*project.loader.load_import(&project.url("a.wasm")).unwrap().bytes, b"\0asm\xFF");
}

#[test]
fn data_urls_are_classified_by_type() {
    let project = TestProject::new(&[]);
    for (url, expected) in [
        ("data:text/javascript,a%20?%20b:c#fragment", Ok((Module, "a ? b:c"))),
        ("data:application/javascript;charset=utf-8;base64,MQ==", Ok((Module, "1"))),
        ("data:application/json,{}", Ok((Json, "{}"))),
        ("data:text/plain,1", Err("ERR_UNKNOWN_MODULE_FORMAT")),
        ("data:text/javascript", Err("ERR_INVALID_URL")),
    ] {
        let source = project.loader.load_import(&Url::parse(url).unwrap());
        assert_eq!(
            source.as_ref().map(|source| (source.format, &**source.text)).map_err(|error| error.code),
            expected
        );
    }
}

#[test]
fn pipes_devices_and_huge_files_are_refused() {
    let project = TestProject::new(&[
        ("pipe/a.js", ""),
        ("deep/a.js", ""),
        ("deep/package.json", &"{\"a\":".repeat(9999)),
    ]);
    let pipes = [project.path("pipe.js"), project.path("pipe/package.json")];
    assert!(Command::new("mkfifo").args(pipes).status().unwrap().success());
    File::create(project.path("huge.js")).unwrap().set_len(1 << 30).unwrap();
    for (name, reason) in [
        ("pipe.js", "not a regular file"),
        ("pipe/a.js", "not a regular file"),
        ("/dev/zero", "not a regular file"),
        ("deep/a.js", "recursion limit"),
        ("huge.js", "128 MiB"),
        ("gone.js", "No such file"),
    ] {
        let message = project.refusal(name).message;
        assert!(message.contains(reason) && message.contains(name), "{message}");
    }
}

#[test]
fn commonjs_names_follow_reexports() {
    let project = TestProject::new(&[
        ("a.js", "exports.a = 1; exports.both = 1; __exportStar(require('./b'), exports);"),
        (
            "b.js",
            "module.exports = { b, both, ...require('./a'), ...require('./c.json'), ...require('./gone') };",
        ),
        ("c.json", "exports.json = 1"),
        ("builtin.js", "module.exports = require('fs');"),
        ("empty.js", ""),
        ("deep.js", &"({[`${".repeat(100_000)),
    ]);
    let names = |name| project.loader.commonjs_exports(&project.path(name), &project.load(name));
    assert_eq!(names("a.js"), ["a", "b", "both"]);
    project.write("b.js", "exports.changed = 1");
    assert_eq!(names("a.js"), ["a", "both", "changed"]);
    for name in ["builtin.js", "empty.js", "deep.js"] {
        assert!(names(name).is_empty(), "{name}");
    }
}

#[test]
fn commonjs_names_come_from_the_forms_that_node_detects() {
    for (text, expected) in [
        ("exports.a = exports['b c'] = module.exports.é = 1; exports.no; other.exports.no = 1", "a|b c|é"),
        ("module.exports = { a, 'b': c, ...d, e: f.g, no }", "a|b|e"),
        ("module.exports = { a: require('./star'), no }", "a|star"),
        ("module.exports = { a, no: 1, b }", "a"),
        ("module.exports = require('./gone'); module.exports = require('./star')", "star"),
        ("module.exports = require('./star'); module.exports = 1", ""),
        ("tslib.__exportStar(require('./star'), exports)", "star"),
        (
            "var s = require('./star'); Object.keys(s).forEach(function (k) { if (k !== 'default') exports[k] = s[k]; });",
            "star",
        ),
        ("Object.defineProperty(exports, 'a', { value: f() })", "a"),
        ("Object.defineProperty(exports, 'a', { enumerable: true, get: function () { return b.c; } })", "a"),
        ("Object.defineProperty(exports, 'no', { get() { return f(); } })", ""),
        ("// exports.no = 1\r\n/* exports.no = 1 */ '\\' exports.no = 1'; exports.a = 1", "a"),
        ("`$ exports.no = ${ {}, exports.a = `}` } exports.no = 1`", "a"),
        ("if (x) /[/']exports.no = 1/; (y) / (exports.a = 1) / z++ / (exports.b = 1) / 2", "a|b"),
        ("exports.a = 1; }) '\\é \n /\\é\n `\\", "a"),
    ] {
        let project = TestProject::new(&[("a.js", text), ("star.js", "exports.star = 1")]);
        let names = project.loader.commonjs_exports(&project.path("a.js"), &project.load("a.js"));
        assert_eq!(names.join("|"), expected, "{text}");
    }
}
