//! Tests of the kernel sandbox. A process cannot leave its sandbox, so the test runs itself again in a child.

use std::io::{self, ErrorKind, Read};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::permissions::Sandbox;
use crate::runtime::{Runtime, Script};

/// A script that runs with all permissions, so that only the kernel stands in its way.
const SCRIPT: &str = "
import fs from 'node:fs';
import { go } from 'isoproc';
import { equal, throws } from 'node:assert/strict';
throws(() => fs.readFileSync(`${import.meta.dirname}/../outside/secret`), { code: 'EACCES' });
equal(await go(() => new Date(0).toLocaleString('de', { timeZone: 'Asia/Tokyo' })), '1.1.1970, 09:00:00');
equal(process.memoryUsage().rss > 0, true);
";

#[test]
fn confines_the_process() {
    if let Some(root) = env::var_os("SANDBOX_ROOT") {
        return run_in_sandbox(root.as_ref(), env::var("SANDBOX_PORT").unwrap().parse().unwrap());
    }
    let folder = tempfile::Builder::new().prefix("mé 1 ").tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for (name, text) in
        [("home/main.mjs", SCRIPT), ("outside/secret", ""), ("data/old", ""), ("data/lib/x", "")]
    {
        fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        fs::write(root.join(name), text).unwrap();
    }
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let _unix = UnixListener::bind_addr(&name(std::process::id()));
    let port = tcp.local_addr().unwrap().port();
    let home = root.join("home");
    // The child's second connection asks for its home to be replaced.
    std::thread::spawn(move || {
        let _held_until_done = tcp.incoming().nth(1);
        fs::rename(&home, home.with_extension("old")).and_then(|()| fs::create_dir(&home)).unwrap();
    });
    let mut child = Command::new(env::current_exe().unwrap());
    child
        .args(["--exact", "serve::sandbox_tests::confines_the_process", "--nocapture"])
        .env("SANDBOX_ROOT", &root);
    let output = child.env("SANDBOX_PORT", port.to_string()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

fn run_in_sandbox(root: &Path, port: u16) {
    let sandbox_status = Sandbox {
        read: vec![root.join("home"), root.join("data/lib")],
        write: vec![root.join("data")],
        own: Vec::new(),
    }
    .apply();
    let summary = sandbox_status.to_string();
    assert!(summary.ends_with("seccomp is in force"), "{summary}");

    assert!(Command::new(env::current_exe().unwrap()).arg("--list").output().is_err());
    let socket = |family, kind, protocol| (libc::SYS_socket, [family, kind, protocol]);
    // Each of these calls would fail in some other way, or do nothing, if the sandbox let it through.
    for (call, arguments) in [
        (libc::SYS_execve, [0; 3]),
        (libc::SYS_clone, [libc::CLONE_SIGHAND, 0, 0]),
        (libc::SYS_ptrace, [-1, 0, 0]),
        (libc::SYS_unshare, [0; 3]),
        (libc::SYS_io_uring_setup, [0; 3]),
        (libc::SYS_bpf, [-1, 0, 0]),
        (libc::SYS_setresuid, [-1; 3]),
        socket(libc::AF_INET, libc::SOCK_RAW | libc::SOCK_CLOEXEC, 0),
        socket(libc::AF_PACKET, libc::SOCK_STREAM, 0),
        socket(libc::AF_NETLINK, libc::SOCK_RAW, -1),
    ] {
        assert_eq!(errno_of(call, arguments), Some(libc::EPERM), "system call {call}");
    }
    assert_eq!(errno_of(libc::SYS_clone3, [0; 3]), Some(libc::ENOSYS));

    TcpStream::connect(("127.0.0.1", port)).unwrap();
    UnixStream::connect_addr(&name(parent_id())).unwrap();
    assert!(("localhost", port).to_socket_addrs().unwrap().all(|address| address.ip().is_loopback()));
    for path in ["/proc/self/maps", "/proc/meminfo", "/proc/sys/vm/max_map_count"] {
        fs::read(path).unwrap();
    }
    if !summary.starts_with("Landlock is in force") {
        return eprintln!("files and signals are not tested: {summary}");
    }

    assert_eq!(errno_of(libc::SYS_kill, [parent_id() as i32, 0, 0]), Some(libc::EPERM));
    assert_eq!(fs::write(root.join("home/new"), "").unwrap_err().kind(), ErrorKind::PermissionDenied);
    fs::rename(root.join("data/old"), root.join("data/lib/new")).unwrap();
    assert_eq!(Runtime::new().unwrap().run(Script::file(root.join("home/main.mjs"))).wait(), Ok(0));

    fs::rename(root.join("data/lib"), root.join("data/lib.old")).unwrap();
    fs::create_dir(root.join("data/lib")).unwrap();
    assert!(!sandbox_status.is_outdated());
    TcpStream::connect(("127.0.0.1", port)).unwrap().read_to_end(&mut Vec::new()).unwrap();
    assert!(sandbox_status.is_outdated());
}

fn errno_of(call: libc::c_long, [first, second, third]: [i32; 3]) -> Option<i32> {
    // SAFETY: the system call must not touch this process's memory. The callers pass no valid pointers.
    let result = unsafe { libc::syscall(call, i64::from(first), i64::from(second), i64::from(third)) };
    io::Error::last_os_error().raw_os_error().filter(|_| result == -1)
}

fn name(pid: u32) -> SocketAddr {
    SocketAddr::from_abstract_name(format!("isoproc-test-sandbox-{pid}")).unwrap()
}
