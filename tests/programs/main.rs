//! Whole programs. Those under `tests/js` and `tests/cases` run here, each with few and with many Ps.

#![cfg(feature = "js")]

#[path = "../common/mod.rs"]
mod common;
mod endings;
mod loader;
mod output;
mod parallel;
mod source_maps;

use std::fs;
use std::path::{Path, PathBuf};

use common::Outcome;

/// Every `tests/js/**/*.test.{mjs,cjs}` must exit with 0.
#[test]
fn javascript_tests_pass() {
    let is_test = |name: &str| name.ends_with(".test.mjs") || name.ends_with(".test.cjs");
    check_all("tests/js", is_test, |_, outcome| outcome.code == Some(0));
}

/// The `expected.txt` beside each `tests/cases/**/main.*` holds its output, then `exit` and its code.
#[test]
fn cases_give_their_expected_output() {
    check_all(
        "tests/cases",
        |name| name.starts_with("main."),
        |main, Outcome { stdout, code, .. }| {
            let expected = fs::read_to_string(main.with_file_name("expected.txt")).unwrap();
            code.is_some_and(|code| format!("{stdout}exit {code}\n") == expected)
        },
    );
}

fn check_all(root: &str, is_program: impl Fn(&str) -> bool, passes: impl Fn(&Path, &Outcome) -> bool) {
    let mut programs = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join(root));
    programs.retain(|path| is_program(&path.file_name().unwrap().to_string_lossy()));
    programs.sort();
    assert!(!programs.is_empty(), "there are no programs in {root}");

    let mut failures = String::new();
    for program in &programs {
        for procs in ["1", "2", "8"] {
            let mut command = common::isoproc();
            command.current_dir(program.parent().unwrap()).env("ISOMAXPROCS", procs).arg("run").arg(program);
            let outcome = common::finish(command.spawn().unwrap());
            if !passes(program, &outcome) {
                let Outcome { stdout, stderr, code } = outcome;
                failures +=
                    &format!("\n{} on {procs} Ps: exit {code:?}\n{stdout}{stderr}", program.display());
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn files_under(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_name() != "node_modules")
        .flat_map(|entry| match entry.file_type().unwrap().is_dir() {
            true => files_under(&entry.path()),
            false => vec![entry.path()],
        })
        .collect()
}

/// Files as `(path, content)`. The first is the entry point.
type Files<'a> = &'a [(&'a str, &'a str)];

#[track_caller]
fn check(files: Files, stdout: &str, code: i32) -> Outcome {
    let outcome = common::run_files(&[], files);
    assert_eq!(
        (outcome.stdout.as_str(), outcome.code),
        (stdout, Some(code)),
        "{files:?}\n{}",
        outcome.stderr
    );
    outcome
}
