//! Limits make busy, well-written apps wait, and do not fail them. Most cases are in `busy.mjs`.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use crate::harness::{Server, eventually, handler};

#[test]
fn work_past_a_limit_waits_its_turn() {
    let server = start_busy_tenant();
    for case in [
        "fetches",
        "everyKindOfSocket",
        "idleConnectionsMakeWay",
        "order",
        "abortedWaits",
        "waitingIsNoAttempt",
        "files",
        "forgottenFiles",
        "timeoutSignals",
    ] {
        assert_eq!(server.get("app", &format!("/{case}")).body, "passed", "{case}");
    }
}

#[test]
fn waiting_jobs_hold_no_working_memory() {
    assert_eq!(start_busy_tenant().get("app", "/jobs").body, "passed");
}

#[test]
fn what_requests_forget_is_closed_and_what_the_app_holds_is_not() {
    let server = start_busy_tenant();
    assert_eq!(server.get("app", "/openPool").body, "passed");
    for case in ["unreadResponse", "forgottenClient", "forgottenClientWithTimer"] {
        for _ in 0..20 {
            assert_eq!(server.get("app", &format!("/{case}")).body, "passed", "{case}");
        }
    }
    assert_eq!(server.get("app", "/usePool").body, "passed");
    server.await_log("end each client, or share a pool");
}

#[test]
fn slow_readers_of_one_buffer_share_it() {
    let file = "const file = Buffer.alloc(8 << 20, 'a');";
    let web = handler("if (path === '/change') file.fill('b'); return new Response(file);");
    let text = handler("return new Response((globalThis.text ??= file.toString()));");
    let rewrapped = handler(
        "return new Response(new Response(file).body, { headers: { 'content-length': file.length } });",
    );
    let node = "import http from 'node:http';
        http.createServer((request, response) => response.end(request.url === '/ok' ? 'ok' : file)).listen(3000);";
    let server = Server::start(&[
        ("isoproc.toml", "[limits]\nmemory = '64MiB'"),
        ("web/index.mjs", &format!("{file} {web}")),
        ("text/index.mjs", &format!("{file} {text}")),
        ("rewrapped/index.mjs", &format!("{file} {rewrapped}")),
        ("node/index.mjs", &format!("{file} {node}")),
    ]);
    for tenant in ["web", "text", "rewrapped", "node"] {
        let mut readers = [(); 50].map(|()| server.begin(tenant, "/"));
        readers.iter_mut().for_each(|reader| assert_eq!(reader.head().status, 200, "{tenant}"));
        if tenant == "web" {
            assert!(server.get(tenant, "/change").body.bytes().all(|byte| byte == b'b'));
        }
        let mut body = vec![0; 8 << 20];
        io::Read::read_exact(&mut readers[49].0, &mut body).unwrap();
        assert!(body.iter().all(|&byte| byte == b'a'), "{tenant}");
    }
}

#[test]
fn answered_requests_leave_their_places_but_stay_bounded() {
    let body = "if (path === '/later') return ctx.waitUntil(sleep(1e6)), new Response();
        return new Response(new ReadableStream());";
    let server = Server::start(&[("a.toml", "concurrent = 1\nwall = '1s'"), ("a/index.mjs", &handler(body))]);
    let mut open = Vec::new();
    for path in ["/stream", "/later"].repeat(8) {
        assert_eq!(server.get("a", "/ok").status, 200);
        let mut client = server.begin("a", path);
        assert_eq!(client.head().status, 200);
        open.push(client);
    }
    let late = server.get("a", "/ok");
    assert_eq!((late.failure(), late.header("isoproc-limit")), ((503, "overload"), "concurrent"));
    server.await_log("at the concurrent limit of 1");
    open.clear();
    eventually(|| server.get("a", "/ok").status == 200);
}

#[test]
fn a_stream_that_works_now_and_then_outlasts_the_cpu_limit() {
    let body = "return new Response(ReadableStream.from((async function* () {
        for (let tick = 0; tick < 40; tick++) {
            await sleep(50);
            for (const end = performance.now() + 10; performance.now() < end; );
            yield new Uint8Array([46]);
        }
    })()));";
    let settings = "cpu = '150ms'\nbackground = '20%'";
    let server = Server::start(&[("a.toml", settings), ("a/index.mjs", &handler(body))]);
    assert_eq!(server.get("a", "/").body, ".".repeat(40));
}

fn start_busy_tenant() -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| drop(thread::spawn(|| answer(stream))))
    });
    let settings = format!(
        "[tenants.app]
        env.PORT = '{port}'
        permissions.connect = ['127.0.0.1']
        limits = {{ sockets = 8, files = 16, timers = 100, cpu = '100s', wall = '100s' }}"
    );
    Server::start(&[("isoproc.toml", &settings), ("app/index.mjs", include_str!("busy.mjs"))])
}

/// An upstream that never closes a connection.
fn answer(mut stream: TcpStream) -> io::Result<()> {
    let mut lines = BufReader::new(stream.try_clone()?).lines().map_while(Result::ok);
    while let Some(first) = lines.next() {
        lines.find(String::is_empty);
        if first.contains("/slow") {
            thread::sleep(Duration::from_millis(30));
        }
        let body = if first.contains("/large") { "x".repeat(8 << 20) } else { "ok".into() };
        stream.write_all(
            format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes(),
        )?;
    }
    Ok(())
}
