//! What Linux says that the process has left. `None` is an answer that cannot be read.

use std::fs::{File, read_to_string};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use super::cgroup;

pub fn free_mappings() -> Option<u64> {
    let used = BufReader::with_capacity(1 << 16, File::open("/proc/self/maps").ok()?)
        .split(b'\n')
        .map_while(Result::ok)
        .count();
    Some(number_in("/proc/sys/vm/max_map_count", "")?.saturating_sub(used as u64))
}

/// The least memory, in bytes, that the machine or any cgroup that this process is in has left.
pub fn free_memory() -> Option<u64> {
    let on_machine = number_in("/proc/meminfo", "MemAvailable:").map(|kib| kib << 10);
    on_machine.into_iter().chain(cgroup::free_memory()).min()
}

/// The machine's memory in bytes, or a cgroup's limit if that is less. It is read once.
pub fn total_memory() -> u64 {
    static TOTAL: LazyLock<u64> = LazyLock::new(|| {
        // SAFETY: `sysconf` takes no pointers, and has no preconditions.
        let [pages, size] =
            [libc::_SC_PHYS_PAGES, libc::_SC_PAGESIZE].map(|name| unsafe { libc::sysconf(name) });
        (pages as u64 * size as u64).min(cgroup::memory_limit().unwrap_or(u64::MAX))
    });
    *TOTAL
}

pub fn free_address_space() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the call writes one `rlimit`, and `limit` is one.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    match limit.rlim_cur {
        libc::RLIM_INFINITY => Some(u64::MAX),
        limit => Some(limit.saturating_sub(number_in("/proc/self/status", "VmSize:")? << 10)),
    }
}

/// The number that follows `label` at the start of a line.
fn number_in(file: impl AsRef<Path>, label: &str) -> Option<u64> {
    read_to_string(file)
        .ok()?
        .lines()
        .find_map(|line| line.strip_prefix(label))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

#[cfg(all(test, not(loom)))]
#[test]
fn the_kernel_reports_mappings_and_memory() {
    assert!(free_mappings().unwrap() > 1000);
    assert!(free_memory().unwrap() > 1 << 20);
}
