//! Hosts that refuse system calls. A filter holds the thread that imposes it, and all that the thread starts.

use std::collections::BTreeMap;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter, SeccompRule};

/// A call without rules is always refused, and any other if one of its rules matches.
pub fn refuse(calls: BTreeMap<i64, Vec<SeccompRule>>, errno: i32) {
    let refusal = SeccompAction::Errno(errno as u32);
    let arch = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, arch).unwrap();
    seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
}

/// As Linux before 5.6 does, and systemd's `RestrictSUIDSGID`.
pub fn lack_openat2() {
    refuse([(libc::SYS_openat2, Vec::new())].into(), libc::ENOSYS);
}

/// As an old container runtime does, which refuses `statx` and all that is newer with `EPERM`. `clone3` is
/// spared, since without `ENOSYS` from that no program with a recent libc could start a thread.
pub fn forbid_newer_calls() {
    let newer = (libc::SYS_pidfd_send_signal..512).filter(|&call| call != libc::SYS_clone3);
    refuse(newer.chain([libc::SYS_statx]).map(|call| (call, Vec::new())).collect(), libc::EPERM);
}
