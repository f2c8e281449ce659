//! Logs, the admin listener, and signals.

use std::net::TcpStream;

use serde_json::json;

use crate::common;
use crate::harness::{Client, HELLO, Server, eventually, handler, under_load};

#[test]
fn a_tenants_text_stays_text_in_the_log() {
    let directory = common::write_files(&[(
        "a/index.mjs",
        &handler(r"console.log('one\nINFO tenant=b: two\r\x1b[2J'); return new Response();"),
    )]);
    let server = Server::start_in(directory.into(), &["--log-format", "text"]);
    let id = server.get("a", "/").header("isoproc-request-id").to_owned();
    server.await_log(&format!("id={id}: one\n"));
    server.await_log(&format!("id={id}: INFO tenant=b: two\\r\\u{{1b}}[2J\n"));
    assert!(
        server
            .log()
            .lines()
            .filter(|line| line.contains(&id))
            .all(|line| line[24..].starts_with(" INFO tenant=a version="))
    );
}

#[test]
fn a_flood_of_logs_is_cut_and_the_access_log_is_not() {
    let flood =
        handler("for (let n = 0; n < 1000; n++) console.log('x'.repeat(100)); return new Response();");
    let server = Server::start(&[("a.toml", "log = '1KiB'"), ("a/index.mjs", &flood)]);
    (0..50).for_each(|_| assert_eq!(server.get("a", "/?secret").status, 200));
    let unknown = server.record_of(&server.get("b", "/"));
    assert_eq!((&unknown["status"], &unknown["tenant"]), (&json!(404), &json!(null)));
    let requests = || server.access_log().into_iter().filter(|record| record["work"] != "background");
    eventually(|| requests().count() == 51);
    server.await_log("over the log limit");
    assert!(server.log().len() < 100_000);
    let record = &requests().next().unwrap();
    assert_eq!(
        ["tenant", "method", "path", "client"].map(|key| record[key].as_str().unwrap()),
        ["a", "GET", "/", "127.0.0.1"]
    );
}

#[test]
fn metrics_and_statistics_are_by_tenant() {
    let server = Server::start(&[
        ("a\"b.toml", "hosts = ['a.localhost']\nwall = '200ms'"),
        ("a\"b/index.mjs", &handler("await sleep(60_000);")),
    ]);
    assert_eq!(["/ok", "/ok", "/"].map(|path| server.get("a", path).status), [200, 200, 504]);
    assert_eq!(
        ["GET /healthz", "GET /readyz", "GET /other", "GET /tenants/a/reload"]
            .map(|line| server.ask_admin(line).status),
        [200, 200, 404, 405]
    );
    eventually(|| server.stats()["tenants"]["a\"b"]["requests"] == 3);
    let metrics = server.ask_admin("GET /metrics").body;
    for line in [
        r#"isoproc_requests_total{tenant="a\"b",status="2xx"} 2"#,
        r#"isoproc_errors_total{tenant="a\"b",error="wall"} 1"#,
        r#"isoproc_limit_hits_total{tenant="a\"b",limit="wall"} 1"#,
        r#"isoproc_request_latency_seconds_bucket{le="+Inf",tenant="a\"b"} 3"#,
        r#"isoproc_queue_delay_seconds_count{tenant="a\"b"} 3"#,
        "isoproc_cpu_seconds_total{",
        "isoproc_memory_bytes{",
        "isoproc_preemptions_total{",
        "isoproc_sched_steals_total ",
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
    assert_eq!(server.get("a", "/ok").status, 200);
}

#[test]
fn the_admin_listener_guards_itself() {
    let ask = |server: &Server, headers: &str| {
        Client::to(server.admin).send(format!("GET /stats HTTP/1.1\r\n{headers}\r\n\r\n")).reply().status
    };
    let open = Server::start(&[(".token", "s3cret\n")]);
    let headers =
        ["host: 127.0.0.1:9", "host: rebound.example", "host: localhost\r\norigin: http://page.example"];
    assert_eq!(headers.map(|headers| ask(&open, headers)), [200, 403, 403]);
    let guarded = Server::start_in(
        open.directory.clone(),
        &["--admin-token-file", open.path(".token").to_str().unwrap()],
    );
    let headers = ["host: localhost", "authorization: Bearer s3cre", "authorization: Bearer s3cret"];
    assert_eq!(headers.map(|headers| ask(&guarded, headers)), [401, 401, 200]);
    let values =
        ["bearer s3cret", "BEARER   s3cret", "Bearer S3CRET", "Bearers3cret", "Basic s3cret", "Bearer"];
    let statuses = values.map(|value| ask(&guarded, &format!("Authorization: {value}")));
    assert_eq!(statuses, [200, 200, 401, 401, 401, 401]);
    let hosts = ["LOCALHOST", "localhost.:9", "[::1]:9", "localhost.example."];
    assert_eq!(hosts.map(|host| ask(&open, &format!("host: {host}"))), [200, 200, 200, 403]);
}

#[test]
fn the_admin_listener_answers_head_and_names_its_methods() {
    let server = Server::start(&[]);
    for path in ["/healthz", "/readyz", "/stats", "/metrics"] {
        let request = format!("HEAD {path} HTTP/1.1\r\nhost: localhost\r\n\r\n");
        assert_eq!(Client::to(server.admin).send(request).head().status, 200);
        assert_eq!(server.ask_admin(&format!("POST {path}")).header("allow"), "GET, HEAD");
    }
    assert_eq!(server.ask_admin("GET /tenants/a/reload").header("allow"), "POST");
}

#[test]
fn sigterm_finishes_what_is_in_flight() {
    let body = "console.log('begun'); const text = await request.text(); ctx.waitUntil(sleep(300).then(() => console.log('later'))); return new Response(text);";
    let mut server = Server::start(&[("a/index.mjs", &handler(body))]);
    let (mut idle, mut busy) = (server.connect(), server.connect());
    idle.get("a", "/ok");
    busy.send("POST / HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 1\r\n\r\n");
    server.await_log("begun");
    server.signal(libc::SIGTERM);
    assert!(idle.is_closed() && TcpStream::connect(("127.0.0.1", server.port)).is_err());
    assert_eq!(server.ask_admin("GET /readyz").status, 503);
    let reply = busy.send("x").reply();
    assert_eq!((&*reply.body, reply.header("connection")), ("x", "close"));
    drop(busy);
    assert_eq!((server.await_exit(), &server.record_of(&reply)["status"]), (Some(0), &json!(200)));
    server.await_log("later");
}

#[test]
fn the_drain_has_a_deadline() {
    let mut server = Server::start(&[
        ("isoproc.toml", "[server]\ndrain = '200ms'"),
        ("a/index.mjs", &handler("console.log('asleep'); await sleep(1e6);")),
    ]);
    let mut client = server.begin("a", "/");
    server.await_log("asleep");
    server.signal(libc::SIGINT);
    assert_eq!((client.reply().failure(), server.await_exit()), ((503, "overload"), Some(0)));
}

#[test]
fn sighup_replaces_the_worker_and_reopens_the_access_log() {
    let directory = common::write_files(&[("a/index.mjs", HELLO)]);
    let path = directory.path().join(".access");
    let mut server = Server::start_in(directory.into(), &["--access-log", path.to_str().unwrap()]);
    let requests = under_load(server.port, &["a"], || {
        eventually(|| path.metadata().unwrap().len() > 0);
        std::fs::rename(&path, server.path(".rotated")).unwrap();
        server.signal(libc::SIGHUP);
        eventually(|| server.stats()["worker_restarts"] == 1 && server.stats()["worker_processes"] == 1);
    });
    server.signal(libc::SIGTERM);
    server.await_exit();
    let lines = [".access", ".rotated"]
        .map(|name| std::fs::read_to_string(server.path(name)).unwrap().matches("\"status\":200").count());
    assert_eq!(lines[0] + lines[1], requests);
}
