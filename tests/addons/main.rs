//! Native addons, built here with the system's C compiler.

#![cfg(feature = "js")]

#[path = "../common/mod.rs"]
mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::Outcome;
use tempfile::TempDir;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/addons");

/// Builds a C source, and returns the addon's path, which has a space and an accent.
fn compile(folder: &TempDir, source: &str, options: &[&str]) -> String {
    let (input, output) = (folder.path().join("addon.c"), folder.path().join("an addön.node"));
    fs::write(&input, source).unwrap();
    let built =
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&output, &input]).args(options).output();
    assert!(built.as_ref().unwrap().status.success(), "{built:?}");
    output.display().to_string()
}

fn with_addon(options: &[&str], check: impl FnOnce(&str)) {
    let folder = TempDir::new().unwrap();
    check(&compile(&folder, include_str!("addon.c"), options));
}

fn evaluate(addon: &str, code: &str) -> Outcome {
    common::run(&["-e", &format!("const path = process.argv[1], addon = require(path); {code}"), addon])
}

#[test]
fn an_addon_works_on_few_and_on_many_ps() {
    for (options, procs) in [(&[][..], "1"), (&[], "8"), (&["-DREGISTERS_ITSELF"], "2")] {
        with_addon(options, |addon| {
            let outcome =
                common::run(&["--procs", procs, "--expose-gc", &format!("{FOLDER}/addon.test.cjs"), addon]);
            assert_eq!(outcome.code, Some(0), "on {procs} Ps: {}{}", outcome.stdout, outcome.stderr);
        });
    }
}

#[test]
fn hooks_and_finalizers_run_at_the_end_except_after_process_exit() {
    const ALL: &str = "second hook\nfirst hook\nobject\ninstance data\n";
    const IN_WORKER: &str = "new worker_threads.Worker(`require(${JSON.stringify(path)}).announceEnd(process); process.exit()`, \
        { eval: true }).on('exit', () => console.log('exited'))";
    with_addon(&[], |addon| {
        assert_eq!(evaluate(addon, "addon.announceEnd(process)").stdout, ALL);
        assert_eq!(evaluate(addon, IN_WORKER).stdout, format!("{ALL}exited\n"));
        // The work would never end.
        let Outcome { stdout, code, .. } =
            evaluate(addon, "addon.announceEnd(process); addon.meet(2); process.exit(3)");
        assert_eq!((stdout.as_str(), code), ("", Some(3)));
    });
}

#[test]
fn work_completes_before_the_hooks_and_a_newer_function_closes_before_them() {
    const TERMINATES: &str = "const worker = new worker_threads.Worker(`const own = require(${JSON.stringify(path)});
          own.announceEnd(process); own.meet(3); own.meet(3); require('worker_threads').parentPort.postMessage(0)`, { eval: true });
        worker.on('message', () => { worker.terminate(); setTimeout(addon.meet, 50, 3); })";
    with_addon(&[], |addon| {
        let text = evaluate(addon, TERMINATES).stdout;
        assert!(text.split("second hook").next().unwrap().matches("completed").count() >= 2, "{text}");
        let slowly = "addon.sendUntilHook(() => JSON.stringify(process.versions)); setTimeout(() => {}, 20)";
        assert_eq!(evaluate(addon, slowly).stdout, "joined\n");
    });
}

#[test]
fn the_last_threads_are_not_locked() {
    with_addon(&[], |addon| {
        let code =
            "try { require(process.argv[1]) } catch (error) { setTimeout(console.log, 1, error.message) }";
        let text = common::run(&["--max-threads", "2", "-e", code, addon]).stdout;
        assert!(text.ends_with("the process is at its limit of threads\n"), "{text}");
    });
}

#[test]
fn a_task_loads_the_addon_that_it_uses() {
    with_addon(&[], |addon| {
        let main = format!(
            "const {{ go }} = require('isoproc'), addon = require({addon:?}), {{ Box }} = addon;
            Array.fromAsync(go.map([1, 2, 3], async (item) => [new Box(item).open(), await addon.meet(1), addon.loads].join('')))
              .then((results) => console.log(results.join()));"
        );
        let Outcome { stdout, stderr, .. } = common::run_files(&[], &[("main.cjs", &main)]);
        assert_eq!(stdout, "101,201,301\n", "{stderr}");
    });
}

#[test]
fn an_addon_that_cannot_work_is_refused_with_the_reason() {
    let folder = TempDir::new().unwrap();
    let refusal = |path: &str| {
        let code =
            "try { require(process.argv[1]) } catch (error) { console.log(error.code, error.message) }";
        let text = common::run(&["-e", code, path]).stdout;
        assert!(
            text.starts_with(&format!("ERR_DLOPEN_FAILED Cannot load the native addon {path}: ")),
            "{text}"
        );
        text
    };
    let calling =
        |name: &str| format!("void {name}(void); void napi_register_module_v1(void) {{ {name}(); }}");
    let newer = "int node_api_module_get_api_version_v1(void) { return 99; }";
    for (source, reason) in [
        (calling("_ZN2v87Isolate10GetCurrentEv").as_str(), "V8's own API"),
        (&calling("node_module_register"), "Node's C++ API"),
        (&calling("uv_default_loop"), "libuv (uv_default_loop)"),
        (&calling("napi_of_the_future"), "napi_of_the_future"),
        (newer, "version 99 of Node-API"),
        ("int plain;", "not a Node-API addon"),
    ] {
        let text = refusal(&compile(&folder, source, &[]));
        assert!(text.contains(reason), "{text}");
    }

    let path = compile(&folder, include_str!("addon.c"), &[]);
    let whole = fs::read(&path).unwrap();
    let mut for_arm = whole.clone();
    for_arm[18] = 40;
    for (content, reason) in [
        (&b"MZ\x90\0"[..], "built for Windows"),
        (b"\xcf\xfa\xed\xfe", "built for macOS"),
        (&for_arm, "built for arm"),
        (&whole[..whole.len() / 2], "cut short"),
        (b"", "not a shared library"),
    ] {
        fs::write(Path::new(&path), content).unwrap();
        let text = refusal(&path);
        assert!(text.contains(reason), "{text}");
    }
}
