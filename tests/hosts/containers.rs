//! Limits of cgroups, which are plain files here.

use crate::harness::{HELLO, Server, eventually, handler};
use crate::{common, shell, with_mounts};

const MIB: u64 = 1 << 20;

/// Runs `test` where /sys/fs/cgroup holds only what `script` writes there.
pub fn in_container(script: &str, test: impl FnOnce() + Send) {
    with_mounts(&format!("mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; {script}"), test);
}

/// In MiB.
pub fn version_2(limit: u64, used: u64) -> String {
    format!("echo {} >memory.max; echo {} >memory.current", limit * MIB, used * MIB)
}

/// Loads tenants that hold 8 MB each, and returns how many the server has evicted.
fn evictions_after_loading(server: &Server, tenants: u64) -> u64 {
    let source = handler("globalThis.kept = Buffer.alloc(8e6, 1); return new Response();");
    for number in 0..tenants {
        server.write(&format!("t{number}/index.mjs"), &source);
        assert_eq!(server.get(&format!("t{number}"), "/").status, 200);
    }
    server.stats()["evictions"].as_u64().unwrap()
}

#[test]
fn a_container_of_128_mib_serves() {
    in_container(&version_2(128, 35), || {
        assert_eq!(Server::start(&[("a/index.mjs", HELLO)]).get("a", "/").body, "hello");
    });
}

#[test]
fn a_tenant_with_default_limits_cannot_fill_a_small_container() {
    // Each stops by itself at 200 MB, since nothing enforces the imitated limit.
    for item in ["Buffer.alloc(1e5, 1)", "new Array(12_500).fill(n)"] {
        let hog = handler(&format!(
            "const kept = []; for (let n = 0; n < 2000; n++) kept.push({item}); return new Response();"
        ));
        in_container(&version_2(128, 20), || {
            let server = Server::start(&[("a/index.mjs", HELLO), ("hog/index.mjs", &hog)]);
            server.await_log("limits.memory is lowered to 48 MiB");
            // The tenant's limit ends it, unless the check on the server's ceiling comes first.
            assert!(matches!(server.get("hog", "/").status, 500 | 503));
            assert_eq!(server.get("a", "/").body, "hello");
            let status = std::fs::read_to_string(format!("/proc/{}/status", server.stats()["pid"])).unwrap();
            let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
            assert!(peak.parse::<u64>().unwrap() << 10 < 128 * MIB, "{item}: {peak} KiB");
        });
    }
}

#[test]
fn page_cache_is_not_used_memory() {
    let script = format!("{}; echo active_file {} >memory.stat", version_2(2048, 2040), 2000 * MIB);
    in_container(&script, || assert_eq!(evictions_after_loading(&Server::start(&[]), 10), 0));
}

#[test]
fn the_ceiling_follows_each_kind_of_limit() {
    let limit = 256 * MIB;
    let high = format!("echo max >memory.max; echo {limit} >memory.high; echo 0 >memory.current");
    let version_1 = format!(
        "mkdir memory; echo {limit} >memory/memory.limit_in_bytes; echo 0 >memory/memory.usage_in_bytes"
    );
    // A process is in a hierarchy of version 1 only if the kernel has one.
    let has_version_1 = std::fs::read_to_string("/proc/self/cgroup").unwrap().contains(":memory:");
    for script in [high].into_iter().chain(has_version_1.then_some(version_1)) {
        in_container(&script, || {
            let server = Server::start(&[]);
            assert!(evictions_after_loading(&server, 40) > 0, "{script}");
            assert!(server.stats()["resident_bytes"].as_u64().unwrap() < limit, "{script}");
        });
    }
}

#[test]
fn a_replaced_worker_keeps_the_ceiling() {
    in_container(&version_2(1024, 0), || {
        let server = Server::start(&[]);
        shell(&format!("cd /sys/fs/cgroup; {}", version_2(1024, 850)));
        server.signal(libc::SIGHUP);
        eventually(|| server.stats()["worker_restarts"] == 1 && server.stats()["worker_processes"] == 1);
        shell(&format!("cd /sys/fs/cgroup; {}", version_2(1024, 0)));
        assert_eq!(evictions_after_loading(&server, 20), 0);
    });
}

#[test]
fn a_heap_ends_before_its_container_is_full() {
    // It stops by itself at about 400 MB, since nothing enforces the imitated limit.
    let hog = "import { writeSync } from 'node:fs';
        const kept = [];
        for (let n = 0; n < 4000; n++) {
          kept.push(new Array(12_500).fill(n));
          if (n % 10 === 0) writeSync(1, `${process.memoryUsage.rss()}\\n`);
        }";
    let parent = "import { Worker } from 'node:worker_threads';
        new Worker('./hog.mjs').on('error', (error) => console.error(error.code));";
    for limit in [128, 256] {
        in_container(&version_2(limit, 20), || {
            let main = common::run_files(&[], &[("hog.mjs", hog)]);
            let worker = common::run_files(&[], &[("parent.mjs", parent), ("hog.mjs", hog)]);
            assert_eq!((main.code, worker.stderr.trim()), (Some(134), "ERR_WORKER_OUT_OF_MEMORY"));
            for outcome in [main, worker] {
                let peak = outcome.stdout.lines().map(|line| line.parse::<u64>().unwrap()).max().unwrap();
                assert!(peak < limit * MIB, "{} MiB of {limit}", peak / MIB);
            }
        });
    }
}

#[test]
fn a_quota_of_cpu_time_sets_the_number_of_processors() {
    in_container("echo 50000 100000 >cpu.max", || {
        let script = "import os from 'node:os'; console.log(os.availableParallelism());";
        assert_eq!(common::run_files(&[], &[("main.mjs", script)]).stdout, "1\n");
    });
}
