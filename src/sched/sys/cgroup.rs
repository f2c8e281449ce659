//! The limits of the cgroups that this process is in, of version 1 or 2. The limits of their ancestors count too.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

const MOUNT: &str = "/sys/fs/cgroup";

/// Version 1 writes "no limit" as a number just under 2^63.
const UNLIMITED_FROM: u64 = 1 << 62;

/// The lowest limit on memory, in bytes.
pub fn memory_limit() -> Option<u64> {
    own_cgroups("memory").iter().filter_map(Cgroup::memory_limit).min()
}

/// The least memory, in bytes, that is left under any limit.
pub fn free_memory() -> Option<u64> {
    own_cgroups("memory").iter().filter_map(Cgroup::free_memory).min()
}

/// The lowest quota of CPU time, in CPUs and rounded up.
pub fn cpu_limit() -> Option<usize> {
    own_cgroups("cpu").iter().filter_map(Cgroup::cpu_limit).min()
}

struct Cgroup {
    folder: PathBuf,
    is_v1: bool,
    /// No ancestor of this cgroup is mounted.
    is_top: bool,
}

fn own_cgroups(controller: &str) -> Vec<Cgroup> {
    cgroups(MOUNT.as_ref(), &read_to_string("/proc/self/cgroup").unwrap_or_default(), controller)
}

/// `memberships` has a line `ID:CONTROLLERS:PATH` for each hierarchy. That of version 2 names no controllers.
fn cgroups(mount: &Path, memberships: &str, controller: &str) -> Vec<Cgroup> {
    let path_of = |wanted: &str| {
        let mut lines = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        lines.find(|(controllers, _)| controllers.split(',').any(|name| name == wanted)).map(|line| line.1)
    };
    let v1 = path_of(controller).map(|path| (mount.join(controller), path, true));
    let v2 = (mount.to_owned(), path_of("").unwrap_or_default(), false);
    let mut cgroups = Vec::new();
    for (top, path, is_v1) in v1.into_iter().chain([v2]) {
        // A container without a cgroup namespace sees its host's path, of which only the end is mounted.
        let steps: Vec<_> = path.split('/').filter(|step| !matches!(*step, "" | "..")).collect();
        let mut endings = (0..steps.len()).map(|start| top.join(steps[start..].join("/")));
        let own = endings.find(|folder| folder.is_dir()).unwrap_or_else(|| top.clone());
        let folders = own.ancestors().take_while(|folder| folder.starts_with(&top));
        cgroups.extend(folders.map(|folder| Cgroup { folder: folder.into(), is_v1, is_top: folder == top }));
    }
    cgroups
}

impl Cgroup {
    fn memory_limit(&self) -> Option<u64> {
        let limits = if self.is_v1 {
            // Only the real root has this file. Above any other top there may be limits that are not mounted.
            let has_hidden_parent = self.is_top && !self.folder.join("release_agent").exists();
            let inherited = has_hidden_parent.then(|| self.statistics(&["hierarchical_memory_limit"]));
            [self.number("memory.limit_in_bytes"), inherited.filter(|&limit| limit > 0)]
        } else {
            // Over `memory.high`, the kernel slows the process to a crawl.
            [self.number("memory.max"), self.number("memory.high")]
        };
        limits.into_iter().flatten().filter(|&limit| limit < UNLIMITED_FROM).min()
    }

    /// The usage includes caches of files and of their names, which the kernel gives up when it must.
    fn free_memory(&self) -> Option<u64> {
        let limit = self.memory_limit()?;
        let (usage, caches): (_, &[_]) = match self.is_v1 {
            true => ("memory.usage_in_bytes", &["total_active_file", "total_inactive_file"]),
            false => ("memory.current", &["active_file", "inactive_file", "slab_reclaimable"]),
        };
        Some(limit.saturating_sub(self.number(usage)?.saturating_sub(self.statistics(caches))))
    }

    /// `None` if the cgroup has no quota, which the kernel writes as `max` or -1.
    fn cpu_limit(&self) -> Option<usize> {
        let (quota, period) = if self.is_v1 {
            (self.number("cpu.cfs_quota_us")?, self.number("cpu.cfs_period_us")?)
        } else {
            let text = self.text("cpu.max")?;
            let (quota, period) = text.trim().split_once(' ')?;
            (quota.parse().ok()?, period.parse().ok()?)
        };
        Some(quota.div_ceil(period.max(1)).max(1) as usize)
    }

    /// The sum of these lines of `memory.stat`.
    fn statistics(&self, names: &[&str]) -> u64 {
        let text = self.text("memory.stat").unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        lines
            .filter(|(name, _)| names.contains(name))
            .filter_map(|(_, value)| value.parse::<u64>().ok())
            .sum()
    }

    fn number(&self, file: &str) -> Option<u64> {
        self.text(file)?.trim().parse().ok()
    }

    fn text(&self, file: &str) -> Option<String> {
        read_to_string(self.folder.join(file)).ok()
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    /// The limit on memory, what is free of it, and the CPUs. Each line of `files` is `PATH=TEXT`.
    fn measure(memberships: &str, files: &str) -> (Option<u64>, Option<u64>, Option<usize>) {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files.lines().filter_map(|line| line.trim().split_once('=')) {
            let path = mount.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text.replace(", ", "\n") + "\n").unwrap();
        }
        let [memory, cpu] = ["memory", "cpu"].map(|name| cgroups(mount.path(), memberships, name));
        (
            memory.iter().filter_map(Cgroup::memory_limit).min(),
            memory.iter().filter_map(Cgroup::free_memory).min(),
            cpu.iter().filter_map(Cgroup::cpu_limit).min(),
        )
    }

    #[test]
    fn caches_are_free_and_shared_memory_is_not() {
        let files = "memory.max=1000
            memory.current=990
            memory.stat=file 900, shmem 100, inactive_file 300, active_file 500, slab_reclaimable 40";
        assert_eq!(measure("0::/", files), (Some(1000), Some(850), None));
    }

    #[test]
    fn the_tightest_of_nested_cgroups_counts() {
        let files = "a/memory.max=1000
            a/memory.current=900
            a/cpu.max=150000 100000
            a/b:c/memory.max=max
            a/b:c/memory.high=500
            a/b:c/memory.current=100
            a/b:c/cpu.max=max 100000";
        assert_eq!(measure("0::/a/b:c", files), (Some(500), Some(100), Some(2)));
        assert_eq!(measure("0::/host/pod/a/b:c", files), (Some(500), Some(100), Some(2)));
        assert_eq!(measure("0::/other", files), (None, None, None));
    }

    #[test]
    fn version_1_counts_with_what_is_above_the_mount() {
        let memberships = "4:memory:/docker/id/unit\n2:cpu,cpuacct:/docker/id/unit\n0::/";
        let files = "memory/memory.limit_in_bytes=9223372036854771712
            memory/memory.usage_in_bytes=700
            memory/memory.stat=inactive_file 1, hierarchical_memory_limit 800, total_active_file 50, total_inactive_file 150
            memory/unit/memory.limit_in_bytes=9223372036854771712
            cpu/cpu.cfs_quota_us=50000
            cpu/cpu.cfs_period_us=100000
            cpu/unit/cpu.cfs_quota_us=-1";
        assert_eq!(measure(memberships, files), (Some(800), Some(300), Some(1)));
        assert_eq!(measure(memberships, &files.replace("hierarchical", "no")), (None, None, Some(1)));
    }
}
