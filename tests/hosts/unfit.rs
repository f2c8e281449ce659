//! Hosts on which no tenant could load. The server must say why, and never listen.

use seccompiler::{SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use crate::containers::{in_container, version_2};
use crate::harness::HELLO;
use crate::{common, on_own_thread, syscalls, with_mounts};

#[track_caller]
fn check_refusal(reason: &str) {
    let directory = common::write_files(&[("a/index.mjs", HELLO)]);
    let outcome =
        common::run(&["serve", directory.path().to_str().unwrap(), "--listen", "0", "--admin", "0"]);
    assert_eq!(outcome.code, Some(1), "{outcome:?}");
    assert!(outcome.stderr.contains(reason) && !outcome.stderr.contains(" on http"), "{outcome:?}");
}

#[test]
fn without_proc() {
    with_mounts("mount -t tmpfs none /proc", || check_refusal("without /proc"));
}

#[test]
fn without_memory() {
    in_container(&version_2(32, 16), || check_refusal("its ceiling is 12 MiB"));
}

#[test]
fn without_executable_memory() {
    on_own_thread(|| {
        let flag = libc::PROT_EXEC as u64;
        let executes = SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag);
        let rule = SeccompRule::new(vec![executes.unwrap()]).unwrap();
        syscalls::refuse([(libc::SYS_mprotect, vec![rule])].into(), libc::EPERM);
        check_refusal("cannot make memory executable");
    });
}
