//! isoproc on other hosts: in containers, under systemd, and on old kernels.
//!
//! Each test imitates its host on a thread of its own, with seccomp filters and a mount namespace that only
//! that thread and its child processes have. No real cgroup or mount is changed. The mounts need root.

#![cfg(feature = "js")]

#[path = "../common/mod.rs"]
mod common;
mod containers;
#[path = "../serve/harness.rs"]
#[allow(dead_code, reason = "the server's tests use the rest")]
mod harness;
mod landlock;
mod old_kernels;
#[path = "../common/syscalls.rs"]
mod syscalls;
mod systemd;
mod unfit;

use std::process::Command;

fn has_landlock() -> bool {
    // SAFETY: with this flag the call only answers with Landlock's version.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1usize) > 0 }
}

/// Runs `test` on a new thread, which it may restrict for good.
fn on_own_thread(test: impl FnOnce() + Send) {
    std::thread::scope(|scope| drop(scope.spawn(test)));
}

/// The same, with mounts of the thread's own, after the shell has run `script` among them.
fn with_mounts(script: &str, test: impl FnOnce() + Send) {
    on_own_thread(|| {
        // SAFETY: neither call takes a pointer.
        let (is_root, has_namespace) =
            unsafe { (libc::geteuid() == 0, libc::unshare(libc::CLONE_NEWNS) == 0) };
        if !has_namespace {
            assert!(!is_root, "root cannot make a mount namespace: {}", std::io::Error::last_os_error());
            return eprintln!("not tested: a mount namespace needs root");
        }
        shell(&format!("mount --make-rprivate /\n{script}"));
        test();
    });
}

/// Returns what the script prints.
#[track_caller]
fn shell(script: &str) -> String {
    let outcome = common::finish(common::prepared(Command::new("sh")).args(["-ec", script]).spawn().unwrap());
    assert_eq!(outcome.code, Some(0), "{script}\n{outcome:?}");
    outcome.stdout
}
