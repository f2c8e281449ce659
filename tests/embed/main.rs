//! The embedding API, as a Rust program uses it.
#![cfg(feature = "js")]

mod calls;
#[path = "../common/mod.rs"]
mod common;
mod confinement;
mod endings;
mod host;
mod limits;
mod scripts;

use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use isoproc::{Error, Exception, Isolate, Module, Runtime};

/// Only a hang takes this long.
const WATCHDOG: Duration = Duration::from_secs(120);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

fn module(code: &str) -> Module {
    Module::source("test.js", code)
}

fn start(module: Module) -> Isolate {
    RUNTIME.start(module).wait().unwrap()
}

fn exception<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Exception {
    match outcome {
        Err(Error::Exception(exception)) => *exception,
        other => panic!("{other:?} is no exception"),
    }
}

/// Gives the module the host function `signal`. The other result waits for its next call.
fn with_signal(module: Module) -> (Module, impl Fn()) {
    let (signal, signals) = mpsc::channel();
    (module.function("signal", move |()| Ok(signal.send(())?)), move || {
        signals.recv_timeout(WATCHDOG).unwrap()
    })
}

fn eventually(is_so: impl Fn() -> bool) {
    let deadline = Instant::now() + WATCHDOG;
    while !is_so() {
        assert!(Instant::now() < deadline);
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Runs the calling test again in a process of its own, where it calls `test`. Returns what that printed.
fn alone(test: impl FnOnce()) -> Option<String> {
    if std::env::var_os("IS_ALONE").is_some() {
        test();
        return None;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap(), "--nocapture"]).env("IS_ALONE", "1");
    let outcome = common::finish(child.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    assert!(outcome.code == Some(0) && outcome.stdout.contains("1 passed"), "{outcome:#?}");
    Some(outcome.stdout + &outcome.stderr)
}

#[path = "../../examples/embed.rs"]
mod example;

#[test]
fn the_example_runs() {
    const EXPECTED: &str = "\
plug-in: ordering 2 tea
ticket tea-2 costs 6
200 OK: The corner shop sells cake
plug-in: ordering 1 coffee
order failed: Error: no such item
snoop failed: Error: Access to '/srv/ledger.txt' is denied: the setting `permissions.read` would have to allow it
spin failed: the \"cpu\" limit was reached
order failed: the isolate has ended: a request went over the cpu limit of 500ms
";
    if let Some(output) = alone(|| example::main().unwrap()) {
        assert!(output.contains(EXPECTED), "{output}");
    }
}
