//! How a program ends: its exit code, and what it says about an error.

use super::{Files, check};

#[test]
fn exit_codes_are_nodes() {
    let cases = [
        ("process.exitCode = 3", "", 3),
        ("process.exit('4')", "", 4),
        ("process.exit(257)", "", 1),
        ("process.on('exit', (code) => { console.log(code); process.exitCode = 5 }); throw 1", "1\n", 5),
        ("process.on('exit', () => process.exit(6)); process.exit(2)", "", 6),
        ("process.on('exit', () => setTimeout(console.log))", "", 0),
        ("process.on('exit', () => { throw 1 }); process.exit(4)", "", 4),
        (
            "process.on('exit', () => { throw 1 }).on('uncaughtException', () => console.log('taken'))",
            "taken\n",
            0,
        ),
        ("process.on('uncaughtException', () => { throw 2 }); throw 1", "", 7),
        ("process.on('beforeExit', () => { throw 1 })", "", 1),
        ("process.exitCode = 3; setImmediate(() => { throw 1 })", "", 1),
        ("queueMicrotask(() => process.exit(5)); queueMicrotask(console.log)", "", 5),
        (
            "process.on('uncaughtException', (_, origin) => console.log(origin)); Promise.reject()",
            "unhandledRejection\n",
            0,
        ),
        ("await new Promise(() => {})", "", 13),
        ("await 0; process.exit(); await new Promise(() => {})", "", 0),
        ("await Promise.reject(new Error())", "", 1),
        ("new (require('worker_threads').Worker)('throw 1', { eval: true })", "", 1),
        (
            "new (require('worker_threads').Worker)('for (;;);', { eval: true }).on('online', () => process.exit(8))",
            "",
            8,
        ),
    ];
    for (source, stdout, code) in cases {
        check(&[("main.js", source)], stdout, code);
    }
}

#[test]
fn a_trap_signal_that_is_sent_ends_the_process_and_is_blamed_on_no_isolate() {
    let outcome =
        super::common::run(&["-e", "process.kill(process.pid, 'SIGTRAP'); setTimeout(() => {}, 60_000)"]);
    assert_eq!((outcome.code, outcome.stderr.as_str()), (None, ""));
}

#[test]
fn exit_works_in_the_middle_of_loading() {
    let cases: &[Files] = &[
        &[("main.mjs", "import './a.mjs'; console.log(1)"), ("a.mjs", "await 0; process.exit(5)")],
        &[("main.mjs", "import './a.mjs'; await 0"), ("a.mjs", "process.exit(5); await 0")],
        &[("main.mjs", "import './a.mjs'; process.exit(5); await 0"), ("a.mjs", "await 0")],
        &[("main.mjs", "import './a.cjs'"), ("a.cjs", "process.exit(5)")],
        &[("main.cjs", "require('./a.mjs')"), ("a.mjs", "process.exit(5)")],
    ];
    for files in cases {
        check(files, "", 5);
    }
}

#[test]
fn a_report_shows_the_file_the_line_and_the_source() {
    const WORKER: &str = "new (require('worker_threads').Worker)('./a.mjs')";
    let cases: &[(Files, &[&str])] = &[
        (&[("a.cjs", "\nnot valid")], &["a.cjs:2\nnot valid\n    ^^^^^\n", "SyntaxError"]),
        (&[("a.mjs", "\r\nnot valid\r\n")], &["a.mjs:2\nnot valid\n    ^^^^^\n", "SyntaxError"]),
        (&[("a.cjs", "\nnull.x")], &["a.cjs:2\nnull.x\n     ^\n", "TypeError"]),
        (&[("a.mjs", "await 0;\nnull.x")], &["a.mjs:2\nnull.x\n", "TypeError"]),
        (
            &[("a.cjs", "setTimeout(() => {\nthrow 'text' })")],
            &["a.cjs:2\nthrow 'text' })\n", "Uncaught text"],
        ),
        (&[("a.cjs", "\nPromise.reject(new Error('lost'))")], &["a.cjs:2\nPromise.reject", "Error: lost"]),
        (
            &[("a.mjs", "\nimport { x } from './b.mjs'"), ("b.mjs", "")],
            &["a.mjs:2\nimport { x }", "named 'x'"],
        ),
        (&[("a.mjs", "require('path')")], &["a.mjs:1\nrequire('path')\n", "is an ES module"]),
        (&[("a.ts", "type A = {\n};\nconst a: A = null.x")], &["a.ts:3\nconst a", "TypeError"]),
        (&[("a.ts", "\nlet a: = 1")], &["a.ts:2", "let a: = 1", "ERR_INVALID_TYPESCRIPT_SYNTAX"]),
        (&[("a.ts", "\nenum A { B }")], &["a.ts:2", "enum A { B }", "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX"]),
        (
            &[("a.cjs", "require('./b.json')"), ("b.json", "{\n\"a\": 1,,\n}")],
            &["b.json:2\n\"a\": 1,,\n       ^\n"],
        ),
        (&[("main.cjs", WORKER), ("a.mjs", "\nnull.x")], &["a.mjs:2\nnull.x\n", "TypeError"]),
        (&[("main.cjs", WORKER), ("a.mjs", "\nnot valid")], &["a.mjs:2\nnot valid\n", "SyntaxError"]),
        (
            &[("a.cjs", "delete Array.prototype[Symbol.iterator];\nnull.x")],
            &["a.cjs:2\nnull.x\n", "TypeError"],
        ),
    ];
    for (files, parts) in cases {
        check_report(files, parts);
    }
}

#[test]
fn a_module_that_cannot_be_loaded_is_named_with_its_importer() {
    const BROKEN: (&str, &str) = ("node_modules/p/package.json", "{ broken");
    let cases: &[(Files, &[&str])] = &[
        (&[("a.cjs", "require('./absent')")], &["./absent", "a.cjs", "'MODULE_NOT_FOUND'"]),
        (&[("a.mjs", "import 'absent'")], &["'absent'", "a.mjs", "ERR_MODULE_NOT_FOUND"]),
        (&[("a.cjs", "require('p')"), BROKEN], &["p/package.json", "a.cjs", "ERR_INVALID_PACKAGE_CONFIG"]),
        (&[("a.mjs", "import 'p'"), BROKEN], &["p/package.json", "a.mjs", "ERR_INVALID_PACKAGE_CONFIG"]),
        (&[("a.cjs", "require('./b.node')"), ("b.node", "")], &["b.node", "not a shared library"]),
    ];
    for (files, parts) in cases {
        check_report(files, parts);
    }
}

fn check_report(files: Files, parts: &[&str]) {
    let report = check(files, "", 1).stderr;
    for part in parts {
        assert!(report.contains(part), "{part:?} is not in the report on {files:?}:\n{report}");
    }
}

/// Each call is made at every one of the last few hundred depths before the stack overflows.
#[test]
fn a_full_stack_never_aborts() {
    let calls = [
        "import(`./b.mjs?${calls}`).catch(() => {})",
        "require('./b.mjs')",
        "structuredClone([new DOMException('m'), calls % 2 ? Symbol() : 0])",
        "{ const { port1 } = new MessageChannel(); structuredClone(port1, { transfer: [port1] }) }",
        "clearTimeout(setTimeout(() => {}, calls % 7))",
        "Promise.reject().catch(() => {})",
    ];
    for call in calls {
        let source = format!(
            "process.on('unhandledRejection', () => {{}}).on('exit', () => console.log('alive'));
            let calls = 0;
            (function dive() {{
              try {{ dive() }} catch {{}}
              if (calls++ < 800) try {{ {call} }} catch {{}}
            }})()"
        );
        check(
            &[("a.cjs", &source), ("b.mjs", "import './c.cjs'; import.meta.url"), ("c.cjs", "")],
            "alive\n",
            0,
        );
    }
}

#[test]
fn changed_prototypes_never_abort() {
    let changes = [
        "for (const { prototype } of [Object, Array, Error, Promise, Function, Map]) Object.freeze(prototype)",
        "Array.prototype.push = function () { this[this.length] = 1; this[this.length] = 2 }",
        "Array.prototype.filter = () => ['twice', 'twice']",
        "Object.assign(Object.prototype, { get() {}, value: 1 })",
        "Error.prepareStackTrace = () => { throw 1 }",
    ];
    for change in changes {
        let source = format!(
            "{change};
            const done = () => process.exit(9);
            import('node:path').finally(() => import('./b.cjs')).then(done, done)"
        );
        check(&[("a.cjs", &source), ("b.cjs", "exports.b = 1")], "", 9);
    }
}
