//! What an uncaught error shows of its original source.

use crate::common::run_files;

const CODE: &str = "0;\nthrow new Error('boom');\n//# sourceMappingURL=out.map";
/// From the second line to 2:3.
const MAP: &str = r#"{ "version": 3, "sources": ["src/é.ts"], "mappings": ";AACE",
    "sourcesContent": ["\ufeff// first\r\n  fail<Loudly>();\r\n"] }"#;
const EXCERPT: &str = "/src/é.ts:2\n  fail<Loudly>();\n  ^\n";

#[test]
fn the_excerpt_comes_from_the_map() {
    let worker = "new (require('worker_threads').Worker)('./out.mjs')";
    let syntax_error = CODE.replace("throw", "throw throw");
    for files in [
        &[("out.cjs", CODE), ("out.map", MAP)][..],
        &[("out.mjs", CODE), ("out.map", MAP)],
        &[("out.mjs", &syntax_error), ("out.map", MAP)],
        &[("main.cjs", worker), ("out.mjs", CODE), ("out.map", MAP)],
    ] {
        let outcome = run_files(&["--enable-source-maps"], files);
        assert!(outcome.stderr.contains(EXCERPT), "{outcome:?}");
        assert_eq!(outcome.code, Some(1));
    }
}

#[test]
fn without_content_the_excerpt_comes_from_the_original_file() {
    let map = MAP.replace("sourcesContent", "unused");
    let files = [("out.cjs", CODE), ("out.map", &map), ("src/é.ts", "\n  onDisk();")];
    let outcome = run_files(&[], &files);
    assert!(outcome.stderr.contains("/src/é.ts:2\n  onDisk();\n  ^\n"), "{outcome:?}");
    let outcome = run_files(&[], &files[..2]);
    assert!(outcome.stderr.contains("/out.cjs:2\nthrow new"), "{outcome:?}");
    assert!(outcome.stderr.contains("/src/é.ts:2:3"), "{outcome:?}");
}
