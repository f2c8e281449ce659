//! KV: its API, whose data a binding reaches, its quotas, and `isoproc dev` and `--check`.

pub mod durability;
mod ownership;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::common;
use crate::harness::{HELLO, Server, eventually, send_signal};
use crate::postgres::also_on_postgres;

also_on_postgres!(
    every_call_answers_as_under_wrangler_dev,
    bad_input_throws_and_changes_nothing,
    a_key_is_any_text,
    namespaces_come_from_both_kinds_of_settings_and_are_one_tenants,
    quotas_refuse_what_would_pass_them_and_show_in_the_statistics,
    calls_past_the_bound_wait_and_writes_keep_their_order,
    many_streams_of_one_large_value_fit_in_a_small_memory_limit,
    a_quarantined_tenant_keeps_its_data_and_a_replaced_worker_loses_none,
    a_check_has_a_store_of_its_own,
);

pub const APP: &str = include_str!("app.mjs");
const WRANGLER: &str = "kv_namespaces = [{ binding = 'KV', id = 'same' }]";
pub const STORE: &str = ".isoproc/store/store.sqlite";

/// The tenants `a` and `b`, which both run `APP` and name the same namespace.
fn two_tenants(settings: &str) -> tempfile::TempDir {
    common::write_files(&[
        ("isoproc.toml", settings),
        ("a/index.mjs", APP),
        ("a/wrangler.toml", WRANGLER),
        ("b/index.mjs", APP),
        ("b/wrangler.toml", WRANGLER),
    ])
}

fn start(settings: &str) -> Server {
    Server::start_in(two_tenants(settings).into(), &[])
}

pub fn request(tenant: &str, code: &str) -> String {
    format!("POST / HTTP/1.1\r\nhost: {tenant}.localhost\r\ncontent-length: {}\r\n\r\n{code}", code.len())
}

/// Has a tenant that runs `APP` run `code`.
fn run(server: &Server, tenant: &str, code: &str) -> String {
    server.connect().send(request(tenant, code)).reply().body
}

fn put(server: &Server, tenant: &str, value: &str) -> String {
    run(server, tenant, &format!("await KV.put('key', '{value}')"))
}

fn get(server: &Server, tenant: &str) -> String {
    run(server, tenant, "return KV.get('key')")
}

fn stop(mut server: Server) -> std::sync::Arc<tempfile::TempDir> {
    server.signal(libc::SIGTERM);
    assert_eq!(server.await_exit(), Some(0));
    server.directory.clone()
}

/// Runs `isoproc serve` with options that make it exit by itself.
pub fn command(directory: &std::path::Path, options: &[&str]) -> common::Outcome {
    common::finish(common::isoproc().current_dir(directory).arg("serve").args(options).spawn().unwrap())
}

#[test]
fn every_call_answers_as_under_wrangler_dev() {
    let server = Server::start(&[("a/index.mjs", include_str!("cases.mjs")), ("a/wrangler.toml", WRANGLER)]);
    let expected: Value = serde_json::from_str(include_str!("expected.json")).unwrap();
    let mut wrong = server.get("a", "/").json().as_object().unwrap().clone();
    assert_eq!(wrong.len(), expected.as_object().unwrap().len());
    wrong.retain(|name, outcome| *outcome != expected[name]);
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn bad_input_throws_and_changes_nothing() {
    let server = start("");
    assert_eq!(put(&server, "a", "kept"), "null");
    for (code, error) in [
        ("KV.put('key', 'é'.repeat(13 << 20))", "413 Value length of 27262976 exceeds"),
        ("KV.put('key', new ReadableStream({ pull: (out) => out.enqueue(new Uint8Array(1 << 20)) }))", "413"),
        ("KV.put('key', '', { metadata: 1n })", "BigInt"),
        ("KV.put('key', '', { expirationTtl: Infinity })", "out of range"),
        ("KV.put('key', Symbol())", "Symbol"),
        ("structuredClone(KV)", "clone"),
        ("KV.list({ cursor: 'not one' })", "400 Invalid cursor"),
        ("KV.list({ cursor: 'a'.repeat(1e7) })", "400 Invalid cursor"),
        ("new KV.constructor('n'.repeat(1e7)).get('key')", "too large"),
    ] {
        let answer = run(&server, "a", &format!("return {code}"));
        assert!(answer.contains(error), "{code}: {answer}");
    }
    assert_eq!(get(&server, "a"), r#""kept""#);
}

#[test]
fn a_key_is_any_text() {
    let code = r#"const keys = ['1', '__proto__', 'a\0b', 'a', '\ud800', "'); DROP TABLE kv_entries; --"];
        for (const key of keys) await KV.put(key, key.length);
        const listed = [];
        let page = {};
        do listed.push(...(page = await KV.list({ limit: 1, cursor: page.cursor })).keys); while (page.cursor);
        return [[...(await KV.get(keys, 'json')).values()], listed.map(({ name }) => name.slice(0, 3))];"#;
    let answer: Value = serde_json::from_str(&run(&start(""), "a", code)).unwrap();
    assert_eq!(answer, json!([[1, 9, 3, 1, 1, 29], ["');", "1", "__p", "a", "a\0b", "\u{fffd}"]]));
}

#[test]
fn namespaces_come_from_both_kinds_of_settings_and_are_one_tenants() {
    let wrangler = "\u{feff}{ \"kv_namespaces\": [\r\n{ \"binding\": \"KV\", \"id\": \"same\", \"preview_id\": \"x\" },
        { \"binding\": \"TWIN\", \"id\": \"same\" }, { \"binding\": \"BARE\" }, { \"binding\": \"MOVED\", \"id\": \"same\" },] }";
    let worker =
        "addEventListener('fetch', (event) => event.respondWith(KV.get('key').then(Response.json)));";
    let server = Server::start(&[
        ("a/index.mjs", APP),
        ("a/wrangler.jsonc", wrangler),
        ("a.toml", "kv_namespaces = [{ binding = 'MOVED', id = 'BARE' }]"),
        ("b/index.mjs", APP),
        ("isoproc.toml", "[[tenants.b.kv_namespaces]]\nbinding = 'KV'\nid = 'same'"),
        ("c/index.js", worker),
        ("c/wrangler.toml", WRANGLER),
    ]);
    let code = "await KV.put('key', 'one'); await env.BARE.put('key', 'two');
        return Promise.all([KV, env.TWIN, env.BARE, env.MOVED].map((kv) => kv.get('key')))";
    assert_eq!(run(&server, "a", code), r#"["one","one","two","two"]"#);
    assert_eq!(get(&server, "b"), "null");
    assert_eq!(run(&server, "b", "await KV.delete('key'); return (await KV.list()).keys"), "[]");
    assert_eq!(server.get("c", "/").body, "null");
    assert_eq!(get(&server, "a"), r#""one""#);
}

#[test]
fn a_mistake_in_the_settings_names_its_line() {
    for (file, text, error) in [
        ("a/wrangler.toml", "\nkv_namespaces = 'KV'", "wrangler.toml:2: `kv_namespaces` must be a list"),
        (
            "a/wrangler.toml",
            "\n[[kv_namespaces]]\nid = 'x'",
            "wrangler.toml:2: `kv_namespaces` must be a table with",
        ),
        ("a/wrangler.toml", "[[kv_namespaces]]\nbinding = 'A'\nid = 1", "wrangler.toml:3: `id` must be text"),
        (
            "a.toml",
            "kv_namespaces = [{ binding = 'A' },\n{ binding = 'A' }]",
            "a.toml:2: `kv_namespaces` has the",
        ),
        ("a.toml", "[[kv_namespaces]]\nbinding = 'A'\nname = 'x'", "a.toml:3: unknown key `name`"),
        ("a.toml", "owner = ''", "a.toml:1: `owner` must be text of 1 to"),
        ("a.toml", "kv_value = '26MiB'", "a.toml:1: `kv_value` must be a size"),
    ] {
        let outcome =
            command(common::write_files(&[("a/index.mjs", HELLO), (file, text)]).path(), &["--check"]);
        assert!(outcome.code == Some(1) && outcome.stdout.contains(error), "{outcome:?}");
    }
}

#[test]
fn quotas_refuse_what_would_pass_them_and_show_in_the_statistics() {
    let server = start("[tenants.a.limits]\nkv_keys = 2\nkv_size = '100B'\nkv_value = '60B'");
    let attempt = |key: &str, size: usize| {
        let code =
            format!("return KV.put('{key}', 'v'.repeat({size})).then(() => 'ok', (error) => error.limit)");
        run(&server, "a", &code).replace('"', "")
    };
    let attempts = [("a", 61), ("a", 60), ("b", 39), ("b", 38), ("c", 0), ("b", 39), ("b", 8)];
    let outcomes = attempts.map(|(key, size)| attempt(key, size));
    assert_eq!(outcomes, ["kv_value", "ok", "kv_size", "ok", "kv_keys", "kv_size", "ok"]);
    assert_eq!(
        put(&server, "a", ""),
        r#"ERR_LIMIT_EXCEEDED: KV PUT failed: 413 The "kv_keys" limit of 2 keys was reached"#
    );
    let stack = run(&server, "a", "try { await KV.put('key', '') } catch (error) { return error.stack }");
    assert!(stack.contains("index.mjs"), "{stack}");
    assert_eq!(run(&server, "a", "await KV.delete('a'); return KV.get('b')"), r#""vvvvvvvv""#);
    assert_eq!(attempt("c", 0), "ok");
    assert_eq!(put(&server, "b", &"v".repeat(200)), "null");

    let expected = json!({
        "keys": 2,
        "bytes": 10,
        "operations": { "delete": 1, "get": 1, "put": 10 },
        "errors": { "kv_keys": 3, "kv_size": 2, "kv_value": 1 },
    });
    assert_eq!(server.stats()["kv"]["a"], expected);
    let metrics = server.ask_admin("GET /metrics").body;
    for line in [
        r#"isoproc_kv_keys{tenant="a"} 2"#,
        r#"isoproc_kv_bytes{tenant="b"} 203"#,
        r#"isoproc_kv_operations_total{tenant="a",operation="put"} 10"#,
        r#"isoproc_kv_errors_total{tenant="a",error="kv_value"} 1"#,
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
}

#[test]
fn calls_past_the_bound_wait_and_writes_keep_their_order() {
    let server = start("limits = { cpu = '1m', wall = '1m' }");
    let code = "const bytes = new Uint16Array(1);
        await Promise.all(range(10_000).map((n) => KV.put(`k${n}`, bytes.fill(n))));
        const values = await Promise.all(range(10_000).map((n) => KV.get(`k${n}`, 'arrayBuffer')));
        let listed = 0;
        let page = {};
        do listed += (page = await KV.list({ cursor: page.cursor })).keys.length; while (!page.list_complete);
        return [listed, values.every((value, n) => new Uint16Array(value)[0] === n)];";
    assert_eq!(run(&server, "a", code), "[10000,true]");
    let code = "const large = new Uint8Array(3 << 20);
        await Promise.all([KV.put('key', large), KV.delete('key'), KV.put('key', large), KV.put('key', 'last')]);
        return KV.get('key');";
    assert_eq!(run(&server, "a", code), r#""last""#);
}

#[test]
fn a_lifetime_starts_once_a_stream_has_been_read() {
    let code = "const later = Date.now() + 3600_000;
        const pull = (out) => { Date.now = () => later; out.close(); };
        await KV.put('key', new ReadableStream({ pull }, { highWaterMark: 0 }), { expirationTtl: 60 });
        return (await KV.list()).keys[0].expiration - Math.floor(later / 1000);";
    assert_eq!(run(&start(""), "a", code), "60");
}

#[test]
fn the_stores_time_is_charged_to_the_tenant() {
    let server = start("");
    assert_eq!(put(&server, "a", ""), "null");
    // Each list passes over all these expired keys, unless the sweep has removed them, which the lock prevents.
    let store = rusqlite::Connection::open(server.path(STORE)).unwrap();
    let fill = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 50000)
        INSERT INTO kv_entries SELECT 1, 'same', CAST(CAST(n AS TEXT) AS BLOB), 1, 1, NULL, x'' FROM numbers;
        BEGIN IMMEDIATE";
    store.execute_batch(fill).unwrap();
    let seconds_of_readers = || {
        let threads = fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap().flatten();
        let read =
            |thread: &fs::DirEntry, name| fs::read_to_string(thread.path().join(name)).unwrap_or_default();
        let readers = threads.filter(|thread| read(thread, "comm").starts_with("store reader"));
        let ticks =
            |stat: String| stat.split(' ').skip(14).take(2).map(|it| it.parse::<f64>().unwrap()).sum::<f64>();
        readers.map(|thread| ticks(read(&thread, "stat"))).sum::<f64>() / 100.0
    };
    let charged = || server.stats()["tenants"]["a"]["cpu_seconds"].as_f64().unwrap();
    let before = charged();
    while seconds_of_readers() < 0.5 {
        let code = "for (const _ of range(5)) await KV.list({ limit: 1 }); return (await KV.list()).keys";
        assert_eq!(run(&server, "a", code), r#"[{"name":"key"}]"#);
    }
    assert!(charged() - before > 0.4, "{before} {}", charged());
}

#[test]
fn many_streams_of_one_large_value_fit_in_a_small_memory_limit() {
    let code = "await KV.put('key', new Uint8Array(4 << 20).fill(1));
        const streams = [];
        for (const _ of range(40)) streams.push(await KV.get('key', 'stream'));
        return (await new Response(streams[39]).arrayBuffer()).byteLength;";
    assert_eq!(run(&start("limits.memory = '48MiB'"), "a", code), (4 << 20).to_string());
}

#[test]
fn a_quarantined_tenant_keeps_its_data_and_a_replaced_worker_loses_none() {
    let server = start("tenants.a.memory = '1GiB'");
    for tenant in ["a", "b"] {
        assert_eq!(put(&server, tenant, tenant), "null");
    }
    eventually(|| {
        run(&server, "a", "KV.put('unfinished', ''); 'a'.repeat(2 ** 28).split('');");
        server.stats()["strikes"]["a"].is_u64()
    });
    eventually(|| get(&server, "a") == r#""a""#);
    assert_eq!(server.stats()["worker_processes"], 2);
    assert_eq!(put(&server, "a", "quarantined"), "null");
    send_signal(server.stats()["pid"].as_u64().unwrap(), libc::SIGKILL);
    eventually(|| server.stats()["worker_restarts"] != 0);
    assert_eq!([get(&server, "a"), get(&server, "b")], [r#""quarantined""#, r#""b""#]);
}

#[test]
fn the_store_is_made_at_the_first_call_and_is_private() {
    let server = start("permissions.write = ['.']");
    let store_threads = || {
        let threads = fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap().flatten();
        let names = threads.filter_map(|thread| fs::read_to_string(thread.path().join("comm")).ok());
        names.filter(|name| name.starts_with("store")).count()
    };
    assert_eq!(run(&server, "a", "return typeof KV.get"), r#""function""#);
    assert_eq!(server.stats()["kv"], json!({}));
    assert_eq!(server.ask_admin("GET /kv").json(), json!({ "tenants": {} }));
    assert_eq!(server.ask_admin("DELETE /tenants/a/kv").status, 404);
    assert!(!server.path(".isoproc/store").exists() && store_threads() == 0);

    assert_eq!(put(&server, "a", "secret"), "null");
    assert_ne!(store_threads(), 0);
    for suffix in ["", "-wal", "-shm"] {
        let path = format!("{STORE}{suffix}");
        assert_eq!(server.path(&path).metadata().unwrap().permissions().mode() & 0o777, 0o600);
        let answer = run(&server, "b", &format!("process.getBuiltinModule('fs').readFileSync('../{path}')"));
        assert!(answer.starts_with("ERR_ACCESS_DENIED"), "{answer}");
    }
}

#[test]
fn a_state_folder_that_cannot_be_written_fails_only_kv_and_only_until_it_can() {
    let directory = two_tenants("");
    fs::write(directory.path().join(".isoproc"), "a file").unwrap();
    let server = Server::start_in(directory.into(), &[]);
    assert_eq!(run(&server, "a", "return 1"), "1");
    for answer in [put(&server, "a", ""), get(&server, "a")] {
        assert!(answer.starts_with("ERR_KV_STORE") && answer.contains("Not a directory"), "{answer}");
    }
    server.await_log(".isoproc/store has failed");
    fs::remove_file(server.path(".isoproc")).unwrap();
    assert_eq!([put(&server, "a", "v"), get(&server, "a")], ["null", r#""v""#]);
}

#[test]
fn a_check_has_a_store_of_its_own() {
    let top_level = "import { env } from 'cloudflare:workers';
        await env.KV.put('key', `${await env.KV.get('key')}!`);
        if (!(await env.KV.get('key')).endsWith('!')) throw new Error('lost');";
    let directory = two_tenants("");
    fs::write(directory.path().join("a/index.mjs"), format!("{top_level}{APP}")).unwrap();
    let outcome = command(directory.path(), &["--check"]);
    assert!(outcome.code == Some(0) && !outcome.stdout.contains("warning"), "{outcome:?}");
    assert!(!directory.path().join(".isoproc/store").exists());

    let server = Server::start_in(directory.into(), &[]);
    assert_eq!(get(&server, "a"), r#""null!""#);
    assert_eq!(command(server.directory.path(), &["--check"]).code, Some(0));
    assert_eq!(get(&server, "a"), r#""null!""#);
}

#[test]
fn under_dev_the_data_is_in_the_project_and_is_neither_a_change_nor_a_static_file() {
    let wrangler = format!("{WRANGLER}\nmain = 'index.mjs'\nassets.directory = '.'");
    let directory = common::write_files(&[("app/index.mjs", APP), ("app/wrangler.toml", &wrangler)]);
    let server = Server::start_dev(directory, "app");
    let count = "await KV.put('key', globalThis.count = (globalThis.count ?? 0) + 1); return KV.get('key')";
    for expected in 1..=5 {
        assert_eq!(run(&server, "any", count), format!("\"{expected}\""));
    }
    assert_eq!(server.get("any", &format!("/{STORE}")).body, "null");
    let answer = run(&server, "any", &format!("process.getBuiltinModule('fs').readFileSync('{STORE}')"));
    assert!(answer.starts_with("ERR_ACCESS_DENIED"), "{answer}");

    let directory = std::sync::Arc::into_inner(stop(server)).unwrap();
    fs::rename(directory.path().join("app"), directory.path().join("renamed")).unwrap();
    let server = Server::start_dev(directory, "renamed");
    assert_eq!(get(&server, "any"), r#""5""#);

    let mut dev = common::isoproc();
    dev.args(["dev", "--listen", "0", "--state", "public"]).current_dir(server.path("renamed"));
    let outcome = common::finish(dev.spawn().unwrap());
    assert!(outcome.code == Some(1) && outcome.stderr.contains("must be outside the project"), "{outcome:?}");
}

#[test]
fn no_library_can_link_to_our_sqlite_and_we_link_to_no_other() {
    let symbols = Command::new("nm").args(["--dynamic", env!("CARGO_BIN_EXE_isoproc")]).output().unwrap();
    let symbols = String::from_utf8_lossy(&symbols.stdout);
    assert!(symbols.contains("malloc") && !symbols.contains("sqlite3"), "{symbols}");
}
