//! What survives: kills, a full disk, a backup, and a change of release.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process_group, prlimit};
use serde_json::{Value, json};

use super::{STORE, command, get, put, request, run, start, stop, two_tenants};
use crate::common;
use crate::harness::{Server, eventually};

/// Returns whether the tenant ran `code` and said so. The server may be gone.
fn try_run(port: u16, tenant: &str, code: &str) -> bool {
    let exchange = || {
        let mut stream = TcpStream::connect(("127.0.0.1", port))?;
        stream
            .write_all(request(tenant, code).replacen("\r\n", "\r\nconnection: close\r\n", 1).as_bytes())?;
        let mut reply = String::new();
        stream.read_to_string(&mut reply).map(|_| reply)
    };
    exchange().is_ok_and(|reply| reply.starts_with("HTTP/1.1 200") && reply.ends_with("\r\n\r\nnull"))
}

/// Checks the file's structure, and that each tenant's totals are those of its entries.
fn assert_intact(store: &Path) {
    let store = rusqlite::Connection::open(store).unwrap();
    assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok(String::from("ok")));
    let miscounted = "SELECT count(*) FROM kv_tenants WHERE (keys, bytes) !=
        (SELECT count(*), total(length(key) + length(value) + coalesce(octet_length(metadata), 0))
         FROM kv_entries WHERE tenant = id)";
    assert_eq!(store.query_row(miscounted, [], |row| row.get(0)), Ok(0));
}

#[test]
fn every_acknowledged_write_survives_a_kill_at_any_moment() {
    /// Each writer counts up under one key that it overwrites, adds a key for each number, and deletes every third.
    const WRITE: &str = "const size = [1, 3000, 70_000, 1_100_000][n % 29 ? n % 3 : 3];
        await Promise.all([
            KV.put(`${writer}/${n}`, `${n},`.padEnd(size), { metadata: size }),
            KV.put(`${writer}`, n),
            n % 3 === 0 && KV.delete(`${writer}/${n - 1}`),
        ]);";
    /// The write after the last acknowledged one may have been made in part.
    const VERIFY: &str = "const wrong = [];
        if (![last, last + 1].includes(Number(await KV.get(`${writer}`)))) wrong.push('count');
        await Promise.all(range(last + 1).slice(1).map(async (n) => {
            const { value, metadata } = await KV.getWithMetadata(`${writer}/${n}`);
            const isWhole = value === `${n},`.padEnd(metadata);
            if (!(n % 3 !== 2 ? isWhole : value === null || (n === last && isWhole))) wrong.push(n);
        }));
        return wrong;";
    let seed = fastrand::u64(..);
    let mut random = fastrand::Rng::with_seed(seed);
    let directory = Arc::new(two_tenants(""));
    let acknowledged = Mutex::new(BTreeMap::from([("a", 0), ("a", 1), ("b", 2), ("b", 3)].map(|it| (it, 0))));
    let start_in_own_group = || {
        let mut command = common::isoproc();
        command.process_group(0);
        Server::start_by(command, directory.clone(), &[])
    };
    for round in 0..10 {
        let mut server = start_in_own_group();
        let writers = acknowledged.lock().unwrap().clone();
        // The first kill may come while the store is being made, and so waits for no write.
        let writes_before_kill = if round == 0 { 0 } else { random.usize(1..80) };
        let writes = AtomicUsize::new(0);
        thread::scope(|scope| {
            for ((tenant, writer), last) in writers {
                let (acknowledged, writes, port) = (&acknowledged, &writes, server.port);
                scope.spawn(move || {
                    let write = |n: &u32| {
                        try_run(port, tenant, &format!("const writer = {writer}, n = {n}; {WRITE}"))
                    };
                    for n in (last + 1..).take_while(write) {
                        acknowledged.lock().unwrap().insert((tenant, writer), n);
                        writes.fetch_add(1, Relaxed);
                    }
                });
            }
            eventually(|| server.path(STORE).exists() && writes.load(Relaxed) >= writes_before_kill);
            thread::sleep(std::time::Duration::from_micros(random.u64(..3000)));
            kill_process_group(Pid::from_child(&server.child), Signal::KILL).unwrap();
        });
        assert_eq!(server.await_exit(), None);
    }
    let server = start_in_own_group();
    for ((tenant, writer), last) in acknowledged.into_inner().unwrap() {
        let wrong = run(&server, tenant, &format!("const writer = {writer}, last = {last}; {VERIFY}"));
        assert_eq!(wrong, "[]", "writer {writer} of seed {seed}, after {last} writes");
    }
    assert_intact(&server.path(STORE));
}

#[test]
fn a_store_that_has_filled_its_disk_can_be_read_and_emptied() {
    let unshare = || {
        let mut command = common::prepared(Command::new("unshare"));
        command.args(["--map-root-user", "--mount"]);
        command
    };
    if !unshare().arg("true").status().is_ok_and(|status| status.success()) {
        return eprintln!("not tested: a small disk needs a user namespace");
    }
    let directory = two_tenants("");
    let script = r#"mkdir .isoproc && mount -t tmpfs -o size=4m tmpfs .isoproc && exec "$0" "$@""#;
    let mut on_small_disk = unshare();
    on_small_disk.current_dir(&directory).args(["sh", "-c", script, env!("CARGO_BIN_EXE_isoproc")]);
    let server = Server::start_by(on_small_disk, directory.into(), &[]);
    assert_eq!(put(&server, "a", "kept"), "null");
    let fill = "for (globalThis.n = 0; ; n++) await KV.put(n, 'v'.repeat(50_000))";
    assert_eq!(
        run(&server, "b", fill),
        "ERR_KV_STORE: KV PUT failed: 500 The store has failed: the disk is full"
    );
    assert_eq!(run(&server, "b", "return [n > 50, (await KV.list()).keys.length - n]"), "[true,0]");
    assert_eq!(get(&server, "a"), r#""kept""#);

    let mixed = "const calls = range(200).map((n) => (n === 100 ? KV.delete('none') : KV.put(`more${n}`, 'v'.repeat(60_000))));
        return (await Promise.allSettled(calls)).flatMap(({ status }, n) => (status === 'fulfilled' ? [n] : []))";
    assert_eq!(run(&server, "b", mixed), "[100]");

    let replace =
        "for (const key of range(10)) await KV.delete(key); await KV.put('new', 'v'.repeat(50_000))";
    assert_eq!(run(&server, "b", replace), "null");
    assert_eq!(server.ask_admin("DELETE /tenants/b/kv").status, 200);
    eventually(|| run(&server, "a", "await KV.put('large', 'v'.repeat(1 << 20))") == "null");
}

#[test]
fn a_write_that_the_system_refuses_fails_alone_and_corrupts_nothing() {
    let server = start("");
    let limit_files_to = |bytes| {
        let limit = Rlimit { current: bytes, maximum: None };
        prlimit(Some(Pid::from_child(&server.child)), Resource::Fsize, limit).unwrap();
    };
    assert_eq!(put(&server, "a", "kept"), "null");
    limit_files_to(Some(512 << 10));
    let code = "const sizes = [1, 1, 900 << 10, 1];
        return (await Promise.allSettled(sizes.map((size, n) => KV.put(n, 'v'.repeat(size))))).map((it) => it.reason?.code)";
    assert_eq!(run(&server, "a", code), r#"[null,null,"ERR_KV_STORE",null]"#);

    let fill = "for (globalThis.n = 0; ; n++) await KV.put(n, 'v'.repeat(50_000))";
    assert!(
        run(&server, "b", fill).starts_with("ERR_KV_STORE: KV PUT failed: 500 The store has failed: disk")
    );
    server.await_log("store has failed: disk");
    let count = "return [n > 0, (await KV.list()).keys.length - n, (await KV.get(n - 1)).length]";
    assert_eq!([get(&server, "a"), run(&server, "b", count)], [r#""kept""#, "[true,0,50000]"]);

    limit_files_to(None);
    assert_eq!(run(&server, "b", "await KV.put(n++, 'v'.repeat(50_000))"), "null");
    assert_eq!(run(&server, "b", count), "[true,0,50000]");
    assert_intact(&stop(server).path().join(STORE));
}

#[test]
fn no_call_is_answered_from_a_file_that_has_been_removed() {
    let server = start("");
    assert_eq!(put(&server, "a", "one"), "null");
    fs::remove_dir_all(server.path(".isoproc/store")).unwrap();
    assert!(put(&server, "a", "two").contains("removed or replaced while in use"));
    assert!(get(&server, "a").contains("removed or replaced while in use"));
}

#[test]
fn no_store_is_made_until_the_folder_above_the_state_folder_is_there() {
    let directory = two_tenants("");
    let state = directory.path().join(".mount/data/state");
    let server = Server::start_in(directory.into(), &["--state", state.to_str().unwrap()]);
    assert!(put(&server, "a", "lost").contains("the folder above the state folder does not exist"));
    assert!(!server.path(".mount").exists());
    fs::create_dir_all(server.path(".mount/data")).unwrap();
    assert_eq!(put(&server, "a", "kept"), "null");
    server.await_log("an empty one has been made");
}

#[test]
fn a_default_state_folder_behind_a_link_is_warned_of() {
    let directory = two_tenants("");
    std::os::unix::fs::symlink(".", directory.path().join(".current")).unwrap();
    for (tenants, is_warned) in [(".current/", true), (".", false)] {
        let mut command = common::isoproc();
        command.current_dir(&directory).args(["serve", tenants, "--listen", "0"]);
        let mut child = command.spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let log: String = lines.take_while(|line| !line.contains("listening on")).collect();
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(log.contains("passes through a link"), is_warned, "{log}");
    }
}

#[test]
fn a_live_server_is_backed_up_and_restored_here_or_on_another_machine() {
    let server = start("");
    let elsewhere = two_tenants("");
    let backup = elsewhere.path().join("my café's.backup");
    let backup = backup.to_str().unwrap();
    let here = server.directory.path();
    assert!(command(here, &["--backup", backup]).stderr.contains("nothing has been stored"));
    assert_eq!(put(&server, "a", "saved"), "null");

    // In a copy of one moment, the second number is the first or the one before it.
    let count = "await KV.put('first', globalThis.n = (globalThis.n ?? 0) + 1); await KV.put('second', n)";
    assert_eq!(run(&server, "b", count), "null");
    let is_over = AtomicBool::new(false);
    let port = server.port;
    let outcome = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_over.load(Relaxed) {
                assert!(try_run(port, "b", count));
            }
        });
        let outcome = command(here, &["--backup", backup]);
        is_over.store(true, Relaxed);
        outcome
    });
    assert_eq!(outcome.code, Some(0), "{outcome:?}");
    assert_eq!(fs::metadata(backup).unwrap().permissions().mode() & 0o777, 0o600);
    assert!(command(here, &["--backup", STORE]).stderr.contains("store's own folder"));

    assert_eq!(put(&server, "a", "later"), "null");
    let mut cut = fs::read(backup).unwrap();
    cut.truncate(cut.len() - 4096);
    for (content, error) in [(&b""[..], "is empty"), (&[7; 4096], "not a database"), (&cut, "malformed")] {
        server.write(".wrong", content);
        let outcome = command(here, &["--restore", ".wrong"]);
        assert!(outcome.code == Some(1) && outcome.stderr.contains(error), "{outcome:?}");
    }
    assert_eq!(get(&server, "a"), r#""later""#);

    for directory in [here, elsewhere.path()] {
        let outcome = command(directory, &["--restore", backup]);
        assert_eq!(outcome.code, Some(0), "{outcome:?}");
    }
    for server in [server, Server::start_in(elsewhere.into(), &[])] {
        assert_eq!(get(&server, "a"), r#""saved""#);
        let code = "return [0, 1].includes(await KV.get('first') - await KV.get('second'))";
        assert_eq!([run(&server, "b", code), put(&server, "b", "v")], ["true", "null"]);
        assert_intact(&stop(server).path().join(STORE));
    }
}

/// The tenants `a` and `b`, and a copy of the sample of format 1. That file must never be made again.
pub fn with_sample(settings: &str) -> tempfile::TempDir {
    let directory = two_tenants(settings);
    fs::create_dir_all(directory.path().join(STORE).parent().unwrap()).unwrap();
    fs::write(directory.path().join(STORE), include_bytes!("format_1.sqlite")).unwrap();
    directory
}

pub fn assert_has_the_sample(server: &Server) {
    let code = "const bytes = new Uint8Array(await KV.get('bytes', 'arrayBuffer'));
        return [(await KV.list()).keys, await KV.get('é😀'), await KV.get('expired'), bytes.length, [...bytes.slice(254, 257)]]";
    let keys = json!([
        { "name": "bytes" },
        { "name": "expiring", "expiration": 4102444800u64 },
        { "name": "é😀", "metadata": { "by": ["é"] } },
    ]);
    let found: Value = serde_json::from_str(&run(server, "a", code)).unwrap();
    assert_eq!(found, json!([keys, "text é😀", null, 5000, [254, 255, 0]]));
    assert_eq!(get(server, "b"), r#""of ada""#);
    assert_eq!(server.ask_admin("GET /tenants/a/kv").json()["namespaces"]["other"], json!({ "keys": 1 }));
    server.write("removed/index.mjs", "");
    assert_eq!(server.ask_admin("GET /kv").json()["tenants"]["removed"]["state"], "held");
    assert_eq!([put(server, "a", "new"), get(server, "a")], ["null", r#""new""#]);
}

#[test]
fn a_store_of_format_1_opens_with_all_that_it_holds() {
    let server = Server::start_in(with_sample("tenants.b.owner = 'ada'").into(), &[]);
    assert_has_the_sample(&server);
    assert_eq!(server.path(STORE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_intact(&server.path(STORE));
}

#[test]
fn a_newer_format_is_refused_and_left_untouched() {
    let directory = with_sample("");
    let store = directory.path().join(STORE);
    // The new version is only in the log, as after a newer release has been killed.
    let newer = rusqlite::Connection::open(&store).unwrap();
    newer.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    newer.execute_batch("PRAGMA journal_mode = WAL; PRAGMA user_version = 1000").unwrap();
    drop(newer);
    let contents = || [store.clone(), store.with_extension("sqlite-wal")].map(|path| fs::read(path).unwrap());
    let before = contents();
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/serve/kv/format_1.sqlite");
    for options in [["--listen", "0"], ["--backup", ".copy"], ["--restore", sample]] {
        let outcome = command(directory.path(), &options);
        assert!(outcome.code == Some(1) && outcome.stderr.contains("has format version 1000"), "{outcome:?}");
    }
    assert!(contents() == before);
}
