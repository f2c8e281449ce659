//! Instances that share a store in PostgreSQL.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::common;
use crate::harness::{HELLO, Server, eventually, saying};
use crate::kv::{APP, command};
use crate::nginx::Nginx;
use crate::postgres::{PASSWORD, Postgres};
use crate::uploads::client::{Api, assert_refused, kill, result, run, start, start_in};
use crate::uploads::tails::Tail;
use crate::uploads::{assert_has_the_sample, with_sample};

/// Instances that have nothing but the database's URL.
fn fleet<const COUNT: usize>() -> (Postgres, [Server; COUNT]) {
    let database = Postgres::start();
    database.use_for_new_servers();
    (database, [(); COUNT].map(|()| start(&[])))
}

/// `/put/KEY` writes a key. Any other path needs no database.
fn shop(version: &str) -> String {
    format!(
        "export default {{
          async fetch(request, env) {{
            const key = request.url.split('/put/')[1];
            if (key) return env.KV.put(key, key).then(() => new Response('written'), (error) => new Response(error.code));
            return new Response('{version}');
          }},
          scheduled({{ scheduledTime }}) {{ console.log('ran', scheduledTime); }},
        }};"
    )
}

/// One request to nginx, whose reply may be cut short.
fn ask(port: u16, tenant: &str, path: &str) -> Result<String, String> {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    write!(stream, "GET {path} HTTP/1.0\r\nhost: {tenant}.localhost\r\n\r\n").unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    let body =
        reply.split_once("\r\n\r\n").filter(|_| reply.starts_with("HTTP/1.1 200")).map(|(_, body)| body);
    body.filter(|body| !body.is_empty()).map(String::from).ok_or(reply.clone())
}

#[test]
fn three_instances_behind_nginx_go_through_deploys_a_kill_and_a_crash_of_the_database() {
    let (mut database, instances) = fleet::<3>();
    let nginx = Nginx::start(&instances);
    let [first, second, third] = instances;
    let apis = [&first, &second].map(Api::operator);
    let tenants: Vec<_> = (0..12).map(|number| format!("shop-{number}")).collect();
    let deploy_all =
        |api: &Api, version| Vec::from_iter(tenants.iter().map(|name| api.deploy(name, &shop(version))));
    let await_all = |servers: &[&Server], version| {
        servers.iter().for_each(|server| tenants.iter().for_each(|name| server.await_body(name, version)))
    };
    let originals = deploy_all(&apis[0], "one");
    for name in &tenants {
        result(
            apis[1].call(&format!("PUT workers/scripts/{name}/schedules"), json!([{ "cron": "* * * * *" }])),
        );
    }
    await_all(&[&first, &second, &third], "one");

    let is_over = AtomicBool::new(false);
    let written = Mutex::new(Vec::new());
    // When each request that failed began and ended, and whether it was a write that the store refused.
    let failures = Mutex::new(Vec::new());
    let load = |client: usize| {
        for (number, name) in tenants.iter().cycle().enumerate().take_while(|_| !is_over.load(Relaxed)) {
            let key = format!("{client}-{number}");
            for path in ["/".into(), format!("/put/{key}")] {
                let began = Instant::now();
                match ask(nginx.port, name, &path).as_deref() {
                    Ok("written") => written.lock().unwrap().push((name, key.clone())),
                    Ok("one" | "two" | "three") => {}
                    other => failures.lock().unwrap().push((
                        began,
                        Instant::now(),
                        other == Ok("ERR_KV_STORE"),
                        format!("{other:?}"),
                    )),
                }
            }
            thread::sleep(Duration::from_millis(10));
        }
    };
    let runs_in = |log: &str| -> Vec<(String, String)> {
        let records = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let run = |record: Value| {
            Some((record["message"].as_str()?.strip_prefix("ran ")?.into(), record["tenant"].to_string()))
        };
        records.filter_map(run).collect()
    };

    let (killing, outage, third, mut runs) = thread::scope(|scope| {
        let _stop = crate::harness::SetOnDrop(&is_over);
        (0..3).for_each(|client| drop(scope.spawn(move || load(client))));
        deploy_all(&apis[1], "two");
        await_all(&[&first, &second, &third], "two");
        tenants
            .iter()
            .zip(&originals)
            .for_each(|(name, version)| drop(result(apis[0].roll_back(name, version, ""))));
        await_all(&[&first, &second, &third], "one");

        let (port, log) = (third.port.to_string(), third.shared_log());
        let killed_at = Instant::now();
        drop(kill(third));
        let killing = killed_at..Instant::now();
        deploy_all(&apis[0], "three");

        let crashed_at = Instant::now();
        database.crash();
        eventually(|| {
            failures.lock().unwrap().iter().filter(|(.., needs_store, _)| *needs_store).count() > 20
        });
        assert_refused(
            apis[0].upload(&tenants[0], HELLO, json!({}), &[]),
            503,
            "the database cannot be reached",
        );
        database.run(&[]);
        [&first, &second].iter().for_each(|server| server.await_log("can be reached again"));
        let outage = crashed_at..Instant::now();

        // A new machine takes the place of the one that was killed.
        let mut command = common::isoproc();
        command.env("ISOPROC_ADMIN_TOKEN", "unused");
        let third = Server::start_by(command, common::write_files(&[]).into(), &["--listen", &port]);
        await_all(&[&first, &second, &third], "three");
        let all_runs =
            || runs_in(&[first.log(), second.log(), third.log(), log.lock().unwrap().clone()].concat());
        let minute = ((std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() / 60 + 1) * 60_000).to_string();
        thread::sleep(Duration::from_secs(59 - std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() % 60));
        eventually(|| all_runs().iter().filter(|(time, _)| *time == minute).count() >= tenants.len());
        thread::sleep(Duration::from_secs(3));
        let runs = all_runs();
        (killing, outage, third, runs)
    });

    let count = runs.len();
    runs.sort();
    runs.dedup();
    assert_eq!(runs.len(), count, "an occurrence has run twice");
    for (began, ended, needs_store, reply) in failures.into_inner().unwrap() {
        let excuse = if needs_store { &outage } else { &killing };
        assert!(began < excuse.end && ended > excuse.start, "{reply}");
    }
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    written.into_inner().unwrap().into_iter().for_each(|(name, key)| keys.entry(name).or_default().push(key));
    assert_eq!(keys.len(), tenants.len());
    let api = Api { token: "unused".into(), ..Api::operator(&third) };
    for (name, keys) in keys.iter().flat_map(|(name, keys)| keys.chunks(100).map(move |keys| (name, keys))) {
        let path = format!("/client/v4/accounts/{name}/storage/kv/namespaces/data/bulk/get");
        let found = result(api.send("POST", &path, "", json!({ "keys": keys }).to_string().as_bytes()));
        assert_eq!(found["values"], keys.iter().map(|key| (key, key.as_str())).collect::<Value>());
    }
}

#[test]
fn tokens_suspensions_usage_and_tails_are_the_fleets() {
    let (_database, [first, second]) = fleet();
    let (api, id) = Api::operator(&first).issue("shop");
    let at_second = Api { port: second.admin, ..api.clone() };
    api.deploy("shop", APP);
    // Changes that cross all count.
    thread::scope(|scope| {
        for (api, name) in [(&api, "A"), (&at_second, "B"), (&api, "C"), (&at_second, "D")] {
            scope.spawn(move || api.put_secret("shop", name, name));
        }
    });
    eventually(|| run(second.port, "shop", "return env.A + env.B + env.C + env.D") == r#""ABCD""#);

    let mut tail = Tail::open(&api, "shop", json!([{ "query": "from afar" }]));
    let has_arrived = AtomicBool::new(false);
    thread::scope(|scope| {
        let _stop = crate::harness::SetOnDrop(&has_arrived);
        scope.spawn(|| {
            eventually(|| {
                run(second.port, "shop", "console.log('from afar')") == "null" && has_arrived.load(Relaxed)
            })
        });
        assert_eq!(tail.next().unwrap()["logs"][0]["message"], json!(["from afar"]));
    });

    run(first.port, "shop", "await KV.put('key', 'shared')");
    assert_eq!(run(second.port, "shop", "await KV.put('other', ''); return KV.get('key')"), r#""shared""#);
    eventually(|| Api::operator(&first).admin("GET /tenants/shop/usage")["usage"]["kv_writes"] == 2);
    Api::operator(&first).admin(&format!("DELETE /tenants/shop/tokens/{id}"));
    assert_refused(at_second.call("GET workers/services/shop", Value::Null), 401, "revoked");
    Api::operator(&first).admin("POST /tenants/shop/suspend");
    eventually(|| second.get("shop", "/").status == 403);
}

#[test]
fn a_tenants_runs_do_not_overlap_across_instances() {
    let (_database, [first, second]) = fleet();
    let code = "export default { fetch: () => new Response('up'), async scheduled({ cron }, { KV }) {
        console.log('started', cron); while (!(await KV.get('done'))) await new Promise((done) => setTimeout(done, 20)); } }";
    let apis = [&first, &second].map(Api::operator);
    apis[0].deploy("shop", code);
    second.await_body("shop", "up");
    thread::scope(|scope| {
        scope.spawn(|| apis[0].admin("POST /tenants/shop/scheduled?cron=long"));
        first.await_log("started long");
        let refusal = apis[1].send("POST", "/tenants/shop/scheduled?cron=early", "", b"");
        result(apis[1].call("PUT storage/kv/namespaces/data/values/done", json!(1)));
        assert!(refusal.body.contains("on another instance"), "{refusal:?}");
    });
    apis[1].admin("POST /tenants/shop/scheduled?cron=late");
    assert!(!second.log().contains("started early"));
}

#[test]
fn an_instance_that_starts_while_the_database_is_down_serves_what_it_had() {
    let (mut database, [server]) = fleet();
    let api = Api::operator(&server);
    api.deploy("shop", APP);
    api.put_secret("shop", "KEY", "hush");
    run(server.port, "shop", "await KV.put('key', 'kept')");
    database.crash();
    let (old, new) = (start_in(kill(server)), start(&[]));
    let readiness = |server| Api::operator(server).send("GET", "/readyz", "", b"").status;
    assert_eq!(
        (readiness(&old), readiness(&new), run(old.port, "shop", "return env.KEY")),
        (200, 503, r#""hush""#.into())
    );
    let failure = run(old.port, "shop", "return KV.get('key')");
    assert_eq!(
        failure,
        "ERR_KV_STORE: KV GET failed: 500 The store has failed: the database cannot be reached"
    );

    database.run(&[]);
    for server in [&old, &new] {
        eventually(|| {
            readiness(server) == 200 && run(server.port, "shop", "return KV.get('key')") == r#""kept""#
        });
    }
}

#[test]
fn an_instance_that_cannot_unpack_is_not_ready_until_it_can() {
    let (_database, [first]) = fleet();
    Api::operator(&first).deploy("shop", HELLO);
    let second = start(&[(".isoproc/uploads", "a file in the folder's place")]);
    assert!(Api::operator(&second).send("GET", "/readyz", "", b"").body.contains("could be fetched"));
    fs::remove_file(second.path(".isoproc/uploads")).unwrap();
    second.await_body("shop", "hello");
    assert_eq!(Api::operator(&second).send("GET", "/readyz", "", b"").status, 200);
}

#[test]
fn a_folder_that_only_one_instance_has_keeps_its_data() {
    let database = Postgres::start();
    database.use_for_new_servers();
    let settings = ("isoproc.toml", "server.kv_hold_after = '1ms'");
    let with =
        start(&[settings, ("a/index.mjs", APP), ("a/wrangler.toml", "kv_namespaces = [{ binding = 'KV' }]")]);
    let _without = start(&[settings, ("b/index.mjs", HELLO)]);
    run(with.port, "a", "await KV.put('key', 'kept')");
    thread::sleep(Duration::from_secs(1));
    assert_eq!(run(with.port, "a", "return KV.get('key')"), r#""kept""#);
}

#[test]
fn no_tenant_reaches_the_credentials() {
    let database = Postgres::start();
    let settings = "server.store = { file = 'private/url' }\npermissions = { read = ['/'], write = ['.'] }";
    let url = format!("\u{feff}{}\r\n", database.url());
    let server = start(&[
        ("isoproc.toml", settings),
        ("private/url", &url),
        ("private/index.mjs", APP),
        ("a/index.mjs", APP),
    ]);
    let code = "const fs = process.getBuiltinModule('fs');
        const attempts = [() => fs.readFileSync('../isoproc.toml'), () => fs.readFileSync('../private/url'),
          () => fs.renameSync('../private', '../open'), () => fs.readFileSync(`/proc/${process.ppid}/environ`)];
        return attempts.map((attempt) => { try { return attempt() } catch (error) { return error.code } })";
    assert_eq!(run(server.port, "a", code), json!(["ERR_ACCESS_DENIED"; 4].to_vec()).to_string());
    assert_eq!(server.get("private", "/").failure(), (500, "startup"));

    let wrong =
        start(&[("isoproc.toml", &format!("server.store = '{}'", database.url().replace("w0rd", "wr0ng")))]);
    wrong.await_log("password authentication failed");
    assert!(!wrong.log().contains("wr0ng") && !server.log().contains(PASSWORD));
    for url in [
        "mysql://u:w0rd@h/d",
        "postgres://u:w0rd@h:x/d",
        "postgres://u:w0rd@h/d?sslmode=maybe",
        "postgres://u:w0rd@h/d?keepalives=0",
    ] {
        let directory = common::write_files(&[("isoproc.toml", &format!("server.store = '{url}'"))]);
        let outcome = command(directory.path(), &["--check"]);
        assert!(
            outcome.stderr.contains("`store` is not a URL") && !outcome.stderr.contains("w0rd"),
            "{outcome:?}"
        );
    }
}

#[test]
fn connections_are_encrypted_and_the_certificate_is_checked() {
    let [authority, stranger] = ["ours", "theirs"].map(|name| {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(DnType::CommonName, name);
        CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
    });
    let key = KeyPair::generate().unwrap();
    let certificate =
        CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, &authority).unwrap();
    let mut database = Postgres::start();
    let start_with = |url: String| {
        let settings = format!("server.store = '{url}'");
        start(&[("isoproc.toml", &settings), ("ours.pem", &authority.pem()), ("theirs.pem", &stranger.pem())])
    };
    start_with(format!("{}?sslmode=require", database.url())).await_log("server does not support TLS");

    database.crash();
    let certificate = format!("ssl_cert_file={}", database.write_private("certificate", &certificate.pem()));
    let key = format!("ssl_key_file={}", database.write_private("key", &key.serialize_pem()));
    database.run(&["ssl=on", &certificate, &key]);
    let url = database.url();
    for wrong in [
        format!("{url}?sslmode=verify-full"),
        format!("{url}?sslmode=require&sslrootcert=theirs.pem"),
        format!("{}?sslrootcert=ours.pem", url.replace("localhost", "127.0.0.1")),
    ] {
        start_with(wrong).await_log("error performing TLS handshake");
    }
    let server = start_with(format!("{url}?sslmode=verify-full&sslrootcert=ours.pem"));
    Api::operator(&server).deploy("shop", APP);
    let code = "await KV.put('key', new Uint8Array(20 << 20)); return (await KV.get('key', 'arrayBuffer')).byteLength";
    assert_eq!(run(server.port, "shop", code), (20 << 20).to_string());
    let sql = "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'isoproc'";
    assert_eq!(database.query(sql), "t");

    // The first host is not there, and the second is a Unix socket.
    let by_socket = format!(
        "postgres:///postgres?user=isoproc&port={}&host=/none&host={}",
        database.port,
        database.folder().display()
    );
    assert_eq!(run(start_with(by_socket).port, "shop", "return 1"), "1");
}

#[test]
fn expired_keys_make_way_and_are_swept_with_those_of_deleted_tenants() {
    let database = Postgres::start();
    database.use_for_new_servers();
    let server = start(&[("isoproc.toml", "limits = { kv_keys = 1500, cpu = '1m' }")]);
    let api = Api::operator(&server);
    for name in ["a", "b", "deleted"] {
        api.deploy(name, APP);
        run(
            server.port,
            name,
            "await Promise.all(range(1500).map((n) => KV.put(`k${n}`, 'v', n ? { expirationTtl: 600 } : {})))",
        );
    }
    api.admin("DELETE /tenants/deleted/kv");
    database.query("UPDATE isoproc.kv_entries SET expiration = 1 WHERE expiration > 0");
    let code = "await KV.put('new', ''); return [await KV.get('k1'), (await KV.list()).keys.map(({ name }) => name)]";
    assert_eq!(run(server.port, "a", code), r#"[null,["k0","new"]]"#);
    eventually(|| {
        database.query("SELECT name, keys, bytes FROM isoproc.kv_tenants ORDER BY 1") == "a|2|6\nb|1|3"
    });
    assert_eq!(database.query("SELECT count(*) FROM isoproc.kv_entries"), "3");
}

#[test]
fn no_call_reads_more_keys_than_it_needs() {
    let database = Postgres::start();
    database.use_for_new_servers();
    let server = start(&[("isoproc.toml", "limits = { kv_keys = 2000, cpu = '1m' }")]);
    Api::operator(&server).deploy("a", APP);
    // The plans are made while the tables are empty.
    let code = "const calls = async (n) => [await KV.get(`k${n}`), await KV.list({ prefix: `k${n}`, limit: 1 }), await KV.delete('none')];
        await calls(0);
        await Promise.all(range(2000).map((n) => KV.put(`k${n}`, '', { expirationTtl: 600 })));
        for (const n of range(50)) await calls(n), await KV.put('more', '').catch(() => {});";
    assert_eq!(run(server.port, "a", code), "null");
    // A connection reports its figures as it ends.
    drop(server);
    eventually(|| {
        database.query("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'isoproc'") == "0"
    });
    let sql = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = 'kv_entries'";
    assert!((100..1000).contains(&database.query(sql).parse::<u32>().unwrap()), "{}", database.query(sql));
}

#[test]
fn one_command_moves_a_sqlite_store() {
    let database = Postgres::start();
    let settings = format!("server.store = '{}'\ntenants.b.owner = 'ada'", database.url());
    let move_store = |directory: &std::path::Path| {
        fs::write(directory.join("isoproc.toml"), &settings).unwrap();
        command(directory, &["--move-store"])
    };
    let running = start_in(with_sample().into());
    assert!(move_store(running.directory.path()).stderr.contains("stop that first"));
    drop(running);

    let directory = with_sample();
    assert_eq!(move_store(directory.path()).code, Some(0));
    assert!(!directory.path().join(crate::kv::STORE).exists());
    let again = with_sample();
    let outcome = move_store(again.path());
    assert!(outcome.code == Some(1) && outcome.stderr.contains("(shop) already exists"), "{outcome:?}");
    assert!(again.path().join(crate::kv::STORE).exists());
    assert!(command(again.path(), &["--backup", ".copy"]).stderr.contains("pg_dump"));
    assert_has_the_sample(&start(&[("isoproc.toml", &settings)]));

    // Another machine's store, of the first format, has other tenants.
    let directory = crate::kv::durability::with_sample("");
    assert_eq!(move_store(directory.path()).code, Some(0));
    let server = Server::start_in(directory.into(), &[]);
    crate::kv::durability::assert_has_the_sample(&server);
}

#[test]
fn a_store_of_format_1_opens_with_all_that_it_holds_and_a_newer_one_is_refused() {
    let database = Postgres::start();
    database.use_for_new_servers();
    // The sample must never be made again.
    database.query(include_str!("uploads/format_1.pg.sql"));
    let server = start(&[]);
    assert_has_the_sample(&server);
    Api::operator(&server).deploy("new", &saying("new"));

    database.query("UPDATE isoproc.format SET version = 1000");
    let outcome = command(kill(server).path(), &["--listen", "0"]);
    assert!(outcome.code == Some(1) && outcome.stderr.contains("has format version 1000"), "{outcome:?}");
}
