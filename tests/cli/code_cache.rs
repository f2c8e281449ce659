//! The compiled code that `isoproc run` keeps.

use std::fs;
use std::path::Path;

use crate::common::{entries_in, finish, functions, isoproc, write_files};

fn run_in(folder: &Path, arguments: &[&str]) -> String {
    let mut command = isoproc();
    command
        .current_dir(folder)
        .env_remove("ISOPROC_CODE_CACHE")
        .env("XDG_CACHE_HOME", folder.join("my caché"));
    let outcome = finish(command.args(arguments).spawn().unwrap());
    assert_eq!((outcome.code, &*outcome.stderr), (Some(0), ""));
    outcome.stdout
}

#[test]
fn every_kind_of_module_is_saved_once_and_runs_the_same_from_the_cache() {
    let many = functions(100);
    let place = "console.log(all(), new Error().stack.split('\\n')[1].split('/').slice(-2).join('/'));";
    let main = format!(
        "import './a.cjs'; import './a.js'; import './a.ts';\n{place}{many}
        new (await import('node:worker_threads')).Worker(import.meta.dirname + '/worker.cjs').on('exit', process.exit);"
    );
    let folder = write_files(&[
        ("one/main.mjs", &main),
        ("one/a.cjs", &format!("{place}{many} import('./a.js');")),
        ("one/a.js", &format!("\u{feff}{place}\r\n{many} export {{}};")),
        ("one/a.ts", &format!("let x: number;{place}{many}")),
        ("one/worker.cjs", &format!("{many} require('node:assert').equal(all(), 100);")),
    ]);
    let cache = folder.path().join("my caché/isoproc/code");
    let first = run_in(folder.path(), &["one/main.mjs"]);
    let saved = entries_in(&cache);
    assert_eq!((first.matches("100 one/").count(), saved.len()), (4, 5), "{first}");

    // Stack traces must name the file that was loaded, and not the one whose code was saved.
    fs::rename(folder.path().join("one"), folder.path().join("two")).unwrap();
    assert_eq!(run_in(folder.path(), &["two/main.mjs"]), first.replace("one/", "two/"));
    assert_eq!(entries_in(&cache).len(), 5);

    for (name, ..) in saved {
        fs::write(cache.join(name), "damaged".repeat(100)).unwrap();
    }
    assert_eq!(run_in(folder.path(), &["two/main.mjs"]), first.replace("one/", "two/"));
}

#[test]
fn code_that_is_in_no_file_is_not_saved() {
    let folder = write_files(&[]);
    let code =
        format!("{0} import('data:text/javascript,' + encodeURIComponent(`{0}`)); all()", functions(100));
    assert_eq!(run_in(folder.path(), &["-p", &code]), "100\n");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn the_option_moves_the_cache_or_turns_it_off() {
    let folder =
        write_files(&[("main.js", &format!("{} process.chdir('/'); console.log(all());", functions(100)))]);
    for place in ["off", "main.js/unwritable", "elsewhere"] {
        assert_eq!(run_in(folder.path(), &["--code-cache", place, "main.js"]), "100\n");
    }
    assert_eq!(entries_in(&folder.path().join("elsewhere")).len(), 1);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}
