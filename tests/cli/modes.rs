//! The ways to give isoproc a program.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::common::{Outcome, finish, isoproc, run, write_files};

/// Imports `two` from `./two.mjs`, calls it as it starts, and exports `three`, which adds one to it.
const WASM: &[u8] = b"\0asm\x01\0\0\0\x01\x08\x02\x60\0\x01\x7f\x60\0\0\x02\x11\x01\x09./two.mjs\x03two\0\0\x03\x03\x02\0\x01\
    \x07\x09\x01\x05three\0\x01\x08\x01\x02\x0a\x0f\x02\x07\0\x10\0\x41\x01\x6a\x0b\x05\0\x10\0\x1a\x0b";

const FILES: &[(&str, &str)] = &[
    ("args.js", "console.log(process.argv.slice(2).join())"),
    ("run", "console.log('a file called run')"),
    ("bad.mjs", "console.log('ran');\nlet let;"),
    ("first.cjs", "console.log('required')"),
    ("second.mjs", "await new Promise((resolve) => setTimeout(resolve)); console.log('imported')"),
    ("parent.cjs", "new (require('worker_threads').Worker)('console.log(\"worker\")', { eval: true })"),
    ("two.mjs", "export function two() { console.log('called'); return 2; }"),
    ("my é.env", "\u{feff}A=1\r\n# comment\r\nB=\"two words\"\r\nHOME=elsewhere\r\n"),
    ("later.env", "A=later"),
];

fn run_in_folder(arguments: &[&str], options: &str, stdin: &str) -> Outcome {
    let folder = write_files(FILES);
    std::fs::write(folder.path().join("three.wasm"), WASM).unwrap();
    let mut command = isoproc();
    command.current_dir(&folder).args(arguments).env("ISOPROC_OPTIONS", options).env("HOME", "home");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // It fails if the program has ended without reading.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_bytes());
    finish(child)
}

#[test]
fn each_mode_gives_its_output() {
    const READ: &str = "for await (const chunk of process.stdin) console.log(`${chunk}`)";
    let version = format!("isoproc {}\n", env!("CARGO_PKG_VERSION"));
    for (arguments, stdin, stdout) in [
        (&["args.js", "a", "-e", "run"][..], "", "a,-e,run\n"),
        (&["--procs", "1", "run", "--pin", "args", "run"], "", "run\n"),
        (&["run", "run"], "", "a file called run\n"),
        (&["--no-snapshot", "parent.cjs"], "", "worker\n"),
        (&["--version"], "", &version),
        (&["-e", "console.log(path.extname('a.b'), process.argv.slice(1))", "run"], "", ".b [ 'run' ]\n"),
        (&["-e", "import { sep } from 'node:path'; console.log(sep, await 1)"], "", "/ 1\n"),
        (&["--input-type", "module", "-e", "console.log(typeof require)"], "", "undefined\n"),
        (&["-p", "-6 * 7"], "", "-42\n"),
        (&["-p", "({ a: require('./first.cjs') })"], "", "required\n{ a: {} }\n"),
        (&["-e", READ], "piped", "piped\n"),
        (&[], "\u{feff}#!/usr/bin/env isoproc\r\nconsole.log(__filename)", "[stdin]\n"),
        (&["-", "x"], "console.log(process.argv.slice(1))", "[ '-', 'x' ]\n"),
        (&["--check", "first.cjs"], "", ""),
        (&["-c"], "import 'missing'; console.log(1)", ""),
        (&["--import", "./second.mjs", "-r", "./first.cjs", "-p", "1"], "", "required\nimported\n1\n"),
        (&["-r", "./first.cjs", "parent.cjs"], "", "required\nrequired\nworker\n"),
        (
            &[
                "--env-file=my é.env",
                "--env-file",
                "later.env",
                "-p",
                "const { A, B, HOME } = process.env; `${[A, B, HOME]}`",
            ],
            "",
            "later,two words,home\n",
        ),
        (&["three.wasm"], "", "called\n"),
        (&["-e", "import { three } from './three.wasm'; console.log(three())"], "", "called\ncalled\n3\n"),
    ] {
        let outcome = run_in_folder(arguments, "", stdin);
        assert_eq!(
            (outcome.stdout.as_str(), outcome.code),
            (stdout, Some(0)),
            "{arguments:?}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn each_mistake_is_named() {
    for (arguments, options, code, message) in [
        (&["--check", "bad.mjs"][..], "", 1, "bad.mjs:2\nlet let;"),
        (&["-e", "1 +"], "", 1, "[eval]:1\n1 +"),
        (&["-p", "await 1"], "", 1, "--print cannot show"),
        (&["--env-file", "gone.env", "args.js"], "", 9, "--env-file gone.env: ENOENT"),
        (&["--import", "./gone.mjs", "args.js"], "", 1, "ERR_MODULE_NOT_FOUND"),
        (&["args.js"], "-e 1", 2, "ISOPROC_OPTIONS"),
        (&["args.js"], "--require 'open", 2, "ISOPROC_OPTIONS has a quote"),
    ] {
        let outcome = run_in_folder(arguments, options, "");
        assert!(
            outcome.code == Some(code) && outcome.stdout.is_empty() && outcome.stderr.contains(message),
            "{arguments:?}: {outcome:?}"
        );
    }
}

#[test]
fn the_environments_options_come_first() {
    let arguments = ["--procs", "3", "-p", "process.env.B + isoproc.runtime.maxProcs()"];
    assert_eq!(
        run_in_folder(&arguments, "--procs 5 -r ./first.cjs --env-file 'my é.env'", "").stdout,
        "required\ntwo words3\n"
    );
}

#[test]
fn the_repl_keeps_declarations_across_await() {
    let session = [
        ("const a = 6", "undefined"),
        ("const { b, c: [d = 1] } = await { b: 7, c: [] }; function f() { return a * b * d; }", "undefined"),
        ("await null, f()", "42"),
        ("_ + 1", "43"),
        ("{ x: 1,\ny: `\n` }", "| | { x: 1, y: '\\n' }"),
        ("import { sep as s } from 'node:path'; s", "'/'"),
        ("Promise.resolve(1)", "Promise { 1 }"),
        ("await Promise.reject(5)", "Uncaught 5"),
        ("let let", "Uncaught SyntaxError: let is disallowed as a lexically bound name"),
    ];
    let outcome = run_in_folder(&["-i"], "", &session.map(|(input, _)| format!("{input}\n")).concat());
    let expected = session.map(|(_, output)| format!("> {output}\n")).concat() + "> ";
    assert_eq!(outcome.stdout.split_once('\n').unwrap().1, expected, "{}", outcome.stderr);
}

#[test]
fn builtins_lists_kinds_and_the_snapshot() {
    let listing = run(&["builtins"]).stdout;
    let rows: Vec<Vec<_>> = listing.lines().map(|line| line.split_whitespace().collect()).collect();
    for row in [
        "node:worker_threads public yes",
        "node:fs public no",
        "node:wasi unsupported no",
        "bootstrap/realm bootstrap yes",
        "fs native no",
    ] {
        assert!(rows.contains(&row.split(' ').collect()), "{row}\n{listing}");
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    for code in [
        "for (;;) console.log('y')",
        "setInterval(() => process.stdout.write('y\\n'))",
        "for (;;) fs.writeSync(1, 'y\\n')",
    ] {
        let mut child = isoproc().args(["-e", code]).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 2]).unwrap();
        let outcome = finish(child);
        assert_eq!((outcome.stderr.as_str(), outcome.code), ("", Some(0)), "{code}");
    }
}

#[test]
fn a_script_that_uses_no_api_loads_almost_nothing() {
    let loaded =
        run(&["-p", "process.moduleLoadList.filter((name) => /vendor|stream|web.(url|fetch)/.test(name))"]);
    assert_eq!(loaded.stdout, "[]\n");
}
