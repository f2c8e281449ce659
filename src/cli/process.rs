//! What every command does to its process: printing errors and raising limits.

use std::fmt::Display;
use std::io::Write;

/// Prints the reason, and returns the exit code.
pub fn fail(reason: impl Display, code: u8) -> u8 {
    warn(reason);
    code
}

pub fn warn(reason: impl Display) {
    let _ = std::io::stderr().write_all(format!("isoproc: {reason}\n").as_bytes());
}

/// Raises a soft limit towards `wanted`, and returns whether it got there.
pub fn raise_limit(resource: libc::__rlimit_resource_t, wanted: libc::rlim_t) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `getrlimit` needs a pointer to a writable `rlimit`, and `limit` is one.
    if unsafe { libc::getrlimit(resource, &mut limit) } != 0 {
        return false;
    }
    limit.rlim_cur = limit.rlim_cur.max(wanted.min(limit.rlim_max));
    // SAFETY: `setrlimit` needs a pointer to an initialized `rlimit`, and `limit` is one.
    let is_set = unsafe { libc::setrlimit(resource, &limit) } == 0;
    is_set && limit.rlim_cur >= wanted
}
