//! The unit that we ship. systemd itself checks the file and expands its groups of system calls. The test
//! imposes the restrictions, as systemd.exec(5) describes them, on what `deploy/install` has installed.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::Command;

use seccompiler::{SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompRule};

use crate::harness::{Server, eventually, handler};
use crate::{common, has_landlock, shell, syscalls, with_mounts};

const UNIT: &str = include_str!("../../deploy/isoproc.service");

/// In the range that `DynamicUser` takes from.
const USER: u32 = 61235;

/// A key that is new in the unit must be imitated below, or be found to restrict nothing, before it is added here.
const KNOWN_KEYS: &str = "Description After Wants Type ExecStart ExecReload Environment EnvironmentFile Restart
    KillMode TimeoutStopSec OOMPolicy LimitNOFILE TasksMax DynamicUser LogsDirectory StateDirectory PrivateDevices
    ProtectHome ProtectProc CapabilityBoundingSet RestrictAddressFamilies SystemCallArchitectures SystemCallFilter
    SystemCallErrorNumber WantedBy";

/// `ProtectHome`, `ProtectProc`, `PrivateDevices`, and what `DynamicUser` implies. The tenants are in the real
/// folder for temporary files, so that stays in view, and only for reading.
const MOUNTS: &str = "
    mount -t tmpfs -o mode=755 none /var/lib
    mkdir -p /var/lib/private/isoproc
    chown 61235:61235 /var/lib/private/isoproc
    ln -s private/isoproc /var/lib/isoproc
    mount -t proc -o hidepid=invisible proc /proc
    for home in /home /root /run/user; do [ ! -d $home ] || mount -t tmpfs -o ro,mode=000 none $home; done
    mount -t tmpfs -o mode=755 none /dev
    mknod -m 666 /dev/null c 1 3
    mknod -m 666 /dev/urandom c 1 9
    mount -o remount,bind,ro /";

/// Files, modules, static files, a worker, WebAssembly, a name, and connections.
const TENANT: &str = "
    const [fs, dns, net, { go }, { default: own }] =
      await Promise.all(['node:fs', 'node:dns/promises', 'node:net', 'isoproc', './own.mjs'].map((name) => import(name)));
    fs.mkdirSync('/var/lib/isoproc/a/b', { recursive: true, mode: 0o2755 });
    fs.copyFileSync('own.mjs', '/var/lib/isoproc/a/copy');
    fs.renameSync('/var/lib/isoproc/a/copy', '/var/lib/isoproc/a/b/copy');
    fs.watch('/var/lib/isoproc/a').close();
    await WebAssembly.instantiate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0));
    await dns.lookup('localhost');
    const listener = net.createServer().listen('/var/lib/isoproc/socket');
    await new Promise((done) => listener.on('listening', () => listener.close(done)));
    const fetched = await (await fetch(`http://127.0.0.1:${path.slice(1)}/healthz`).catch((error) => error.cause)).code;
    return Response.json([own, await go(() => 6 * 7), fs.readdirSync('/var/lib/isoproc/a/b'), fetched]);";

fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    UNIT.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once('='))
}

fn words(wanted: &str) -> impl Iterator<Item = &'static str> {
    lines().filter(move |(key, _)| *key == wanted).flat_map(|(_, value)| value.split_whitespace())
}

#[test]
fn the_server_works_under_the_units_restrictions() {
    for (key, _) in lines() {
        assert!(KNOWN_KEYS.split_whitespace().any(|known| known == key), "{key} is not imitated");
    }
    let settings =
        "permissions.write = ['/var/lib/isoproc']\npermissions.connect = ['127.0.0.1']\nassets = 'public'";
    let directory = common::write_files(&[
        ("a.toml", settings),
        ("a/index.mjs", &handler(TENANT)),
        ("a/own.mjs", "export default 'own';"),
        ("a/public/page.txt", "page"),
    ]);
    let has_landlock = has_landlock();
    let unlisted = unlisted_calls();
    let binary = env!("CARGO_BIN_EXE_isoproc");
    // The build's tools may be in /usr/local, so the new one is filled elsewhere first.
    let prefix = common::write_files(&[]);
    shell(&format!(
        "deploy/install '{binary}' {0:?}; chmod -R a+rX {0:?} {1:?}",
        prefix.path(),
        directory.path()
    ));
    let directory = std::sync::Arc::new(directory);
    with_mounts(&format!("mount --bind {:?} /usr/local", prefix.path()), || {
        assert_eq!(shell("systemd-analyze verify --man=no deploy/isoproc.service 2>&1"), "");
        shell(MOUNTS);
        syscalls::lack_openat2();
        syscalls::refuse(unlisted.iter().map(|&call| (call, Vec::new())).collect(), libc::EPERM);
        restrict_address_families();

        let mut command = common::prepared(Command::new(words("ExecStart").next().unwrap()));
        command.env_clear().envs(words("Environment").map(|pair| pair.split_once('=').unwrap()));
        command.uid(USER).gid(USER).current_dir("/");
        let mut server = Server::start_by(command, directory.clone(), &[]);
        for restarts in 0..2 {
            eventually(|| {
                server.stats()["worker_restarts"] == restarts && server.stats()["worker_processes"] == 1
            });
            let reply = server.get("a", &format!("/{}", server.admin));
            assert_eq!(reply.body, r#"["own",42,["copy"],"ERR_ACCESS_DENIED"]"#);
            assert_eq!(server.get("a", "/page.txt").body, "page");
            assert_eq!(server.ask_admin("GET /readyz").status, 200);
            server.signal([libc::SIGHUP, libc::SIGTERM][restarts]);
        }
        assert_eq!(server.await_exit(), Some(0));
        // The unit must leave the worker process the calls with which it confines itself.
        assert!(server.log().contains("seccomp is in force"));
        assert_eq!(server.log().contains("Landlock is off"), !has_landlock);
    });
}

/// The numbers of the calls that `SystemCallFilter` leaves out.
fn unlisted_calls() -> Vec<i64> {
    assert_eq!(words("SystemCallErrorNumber").collect::<Vec<_>>(), ["EPERM"]);
    let mut pending: Vec<_> = words("SystemCallFilter").map(String::from).collect();
    let mut allowed = BTreeSet::new();
    while let Some(name) = pending.pop() {
        if allowed.insert(name.clone()) && name.starts_with('@') {
            let members = shell(&format!("systemd-analyze syscall-filter {name}"));
            pending.extend(members.lines().map(|line| line.trim().to_owned()));
        }
    }
    let macros = shell("echo '#include <sys/syscall.h>' | g++ -E -dM -");
    let calls = macros.lines().filter_map(|line| line.strip_prefix("#define __NR_")?.split_once(' '));
    calls.filter(|(name, _)| !allowed.contains(*name)).filter_map(|(_, number)| number.parse().ok()).collect()
}

fn restrict_address_families() {
    let is_not = |name| {
        let family = match name {
            "AF_UNIX" => libc::AF_UNIX,
            "AF_INET" => libc::AF_INET,
            "AF_INET6" => libc::AF_INET6,
            "AF_NETLINK" => libc::AF_NETLINK,
            _ => panic!("{name} is not imitated"),
        };
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, family as u64).unwrap()
    };
    let rule = SeccompRule::new(words("RestrictAddressFamilies").map(is_not).collect()).unwrap();
    syscalls::refuse([(libc::SYS_socket, vec![rule])].into(), libc::EAFNOSUPPORT);
}
