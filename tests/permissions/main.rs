//! Restricted programs. Each test lays out files and loopback servers, and runs a script of this folder
//! among them.
#![cfg(feature = "js")]

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code, reason = "the server's own tests use the rest")]
#[path = "../serve/harness.rs"]
mod harness;
mod site;
mod sqlite;
#[path = "../common/syscalls.rs"]
mod syscalls;
mod tenants;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{self, UnixListener};
use std::{fs, thread};

use isoproc::{Endpoints, Limits, Permissions};
use rustix::fs::{CWD, Mode};
use site::Site;

#[test]
fn files() {
    let site = Site::new(&[
        ("home/own.txt", "own"),
        ("home/sub/deep.txt", "deep"),
        ("home2/secret.txt", "secret"),
        ("outside/secret.txt", "secret"),
        ("store/pooled.txt", "pooled"),
        ("one.txt", "one"),
        ("data/kept.txt", "kept"),
        ("home/to-own", "-> sub/../own.txt"),
        ("home/to-pooled", "-> ../pooled"),
        ("home/to-secret", "-> ../outside/secret.txt"),
        ("home/to-outside", "-> ../outside"),
        ("home/to-nothing", "-> ../outside/nothing"),
        ("home/loop", "-> loop"),
        ("home/planted", "-> ../home2"),
        ("data/to-outside", "-> ../outside"),
        ("data/to-nothing", "-> ../outside/nothing"),
        ("data/to-own", "-> ../home/own.txt"),
        ("data/race/folder/secret.txt", "harmless"),
        ("data/race/link", "-> ../../outside"),
        ("pooled", "-> store"),
    ]);
    rustix::fs::mkfifoat(CWD, site.path("home/pipe"), Mode::RWXU).unwrap();
    let read = site.paths(&["pooled", "one.txt", "data/to-outside"]);
    let write = site.paths(&["data", "later", "home/planted"]);
    site.run("files.mjs", Permissions { read, write, ..site.permissions() }, &[]);

    assert_eq!(fs::read_to_string(site.path("outside/secret.txt")).unwrap(), "secret");
    assert_eq!(fs::read_dir(site.path("outside")).unwrap().count(), 1);
    let open = fs::read_dir("/proc/self/fd").unwrap().filter_map(|entry| entry.ok()?.path().read_link().ok());
    assert_eq!(open.filter(|path| *path == site.path("data/kept.txt")).count(), 0);
}

#[test]
fn modules() {
    const SHARED: [&str; 3] = ["node_modules", "tenants/node_modules", "store/packages"];
    for (index, pooled) in SHARED.into_iter().enumerate() {
        let [esm, cjs] = ["esm/index.mjs", "cjs/index.js"].map(|name| format!("{pooled}/{name}"));
        let manifest = format!("{pooled}/esm/package.json");
        let mut files = vec![
            ("package.json", "{ not JSON"),
            ("outside/secret.js", "module.exports = 'secret';"),
            ("outside/node_modules/hidden/index.js", "module.exports = 'secret';"),
            ("home/own.js", "module.exports = 'own';"),
            ("home/to-secret.js", "-> ../outside/secret.js"),
            ("home/sub/node_modules/hidden", "-> ../../../outside/node_modules/hidden"),
            ("home/sub/node_modules/sly/package.json", r#"{ "main": "../../../../outside/secret.js" }"#),
            (&manifest, r#"{ "exports": "./index.mjs" }"#),
            (&esm, "export { default } from 'cjs';"),
            (&cjs, "module.exports = 'pooled';"),
        ];
        let mut read = [pooled];
        if index == 2 {
            files.extend([
                ("home/node_modules", "-> ../alias/node_modules"),
                ("alias/node_modules", "-> ../store/packages"),
            ]);
            read = ["alias/node_modules"];
        }
        let site = Site::new(&files);
        site.run("modules.mjs", Permissions { read: site.paths(&read), ..site.permissions() }, &[]);
    }
}

/// A filter holds only the thread that imposes it and those that it starts, so the tests run again in a child.
#[test]
fn all_holds_without_openat2() {
    for restrict in [syscalls::lack_openat2, syscalls::forbid_newer_calls] {
        let mut others = common::prepared(std::process::Command::new(std::env::current_exe().unwrap()));
        others.args(["--skip", "all_holds_without_openat2"]);
        let start = move || {
            restrict();
            others.spawn().unwrap()
        };
        let outcome = common::finish(thread::spawn(start).join().unwrap());
        assert!(outcome.code == Some(0) && outcome.stdout.contains("files ... ok"), "{outcome:?}");
    }
}

#[test]
fn process() {
    let site = Site::new(&[]);
    site.run("process.mjs", site.permissions(), &[]);
}

#[test]
fn network() {
    let site = Site::new(&[("data/readme", ""), ("outside/readme", "")]);
    let [other, admin] = [(); 2].map(|()| serve(String::new()));
    let granted = serve(format!("Location: http://{other}/\r\n"));
    let name = format!("isoproc-test-{}", std::process::id());
    let _listeners = [
        UnixListener::bind(site.path("outside/socket")),
        UnixListener::bind(site.path("home/socket")),
        UnixListener::bind_addr(&net::SocketAddr::from_abstract_name(&name).unwrap()),
    ]
    .map(Result::unwrap);

    let only = |address: SocketAddr| address.to_string().parse::<Endpoints>().unwrap();
    let wide = Permissions {
        connect: vec![only(granted), only(admin)],
        listen: vec!["127.0.0.1".parse().unwrap()],
        never: vec![([0, 0, 0, 0], admin.port()).into()],
        write: site.paths(&["data"]),
        ..site.permissions()
    };
    let closed = Permissions { connect: Vec::new(), ..site.permissions() };
    let [granted, other, admin] = [granted, other, admin].map(|address| address.port().to_string());
    for (mode, permissions) in [("default", site.permissions()), ("closed", closed), ("wide", wide)] {
        site.run("network.mjs", permissions, &[mode, &granted, &other, &admin, &name]);
    }
}

#[test]
fn budget() {
    let (site, loopback) = (Site::new(&[]), vec!["127.0.0.1".parse().unwrap()]);
    let write = site.paths(&["home"]);
    let permissions =
        Permissions { write, connect: loopback.clone(), listen: loopback, ..site.permissions() };
    let limits = Limits { files: 4, sockets: 4, memory: 32 << 20, ..Limits::default() };
    let ports = [(); 5].map(|()| serve(String::new()).port().to_string());
    assert_eq!(site::run(site.script("budget.mjs").args(ports).permissions(permissions).limits(limits)), 0);
}

/// Answers `/redirect` with `headers` and 302, and all else with 200. It leaves each connection open.
fn serve(headers: String) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let answer = move |mut socket: TcpStream| {
        let mut request = [0; 4096];
        while socket.read(&mut request).is_ok_and(|length| length > 0) {
            let status = if request.starts_with(b"GET /redirect") { 302 } else { 200 };
            _ = write!(socket, "HTTP/1.1 {status} OK\r\n{headers}Content-Length: 0\r\n\r\n");
        }
    };
    thread::spawn(move || {
        thread::scope(|scope| {
            listener.incoming().flatten().for_each(|socket| _ = scope.spawn(|| answer(socket)))
        });
    });
    address
}
