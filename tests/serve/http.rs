//! Requests, responses, and bodies that stream.

use std::io::{Write, read_to_string};
use std::net::Shutdown;
use std::time::Duration;

use serde_json::json;

use crate::harness::{Server, eventually, handler};

fn serving(body: &str) -> Server {
    Server::start(&[("a/index.mjs", &handler(body))])
}

#[test]
fn a_handler_sees_the_request() {
    let source = handler(
        "const copy = request.clone();
        return Response.json([request.method, request.url, request.headers.get('x-two'), request.headers.get('cookie'), await request.text(), await copy.text()]);",
    );
    let settings = "server.trusted_proxies = ['127.0.0.1']\ntenants.a.hosts = ['a', 'a.b', 'a.example.com']";
    let server = Server::start(&[("isoproc.toml", settings), ("a/index.mjs", &source)]);
    let mut client = server.connect();
    for (head, body, expected) in [
        (
            "GET /?q=1 HTTP/1.1\r\nHost: A.Example.com:81\r\nX-Two: 1\r\nx-two: 2",
            "",
            json!(["GET", "http://a.example.com:81/?q=1", "1, 2", null, "", ""]),
        ),
        (
            "PUT /x/../%7By%7D HTTP/1.1\r\nhost: a:80\r\ncookie: a=1\r\ncookie: b=2\r\ncontent-length: 3",
            "é!",
            json!(["PUT", "http://a/%7By%7D", null, "a=1; b=2", "é!", "é!"]),
        ),
        (
            "POST / HTTP/1.1\r\nhost: a.b\r\nx-forwarded-proto: https\r\ntransfer-encoding: chunked",
            "1\r\nx\r\n1\r\ny\r\n0\r\n\r\n",
            json!(["POST", "https://a.b/", null, null, "xy", "xy"]),
        ),
        (
            "GET http://a.b/abs HTTP/1.1\r\nhost: other",
            "",
            json!(["GET", "http://a.b/abs", null, null, "", ""]),
        ),
        ("GET http://a.b?q HTTP/1.1\r\nhost: a.b", "", json!(["GET", "http://a.b/?q", null, null, "", ""])),
        (
            "GET //x HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 1",
            "x",
            json!(["GET", "http://a.localhost//x", null, null, "", ""]),
        ),
    ] {
        assert_eq!(client.send(format!("{head}\r\n\r\n{body}")).reply().json(), expected);
    }
}

#[test]
fn responses_are_framed_by_the_server() {
    let server = serving(
        "const stream = (text) => new Blob([text]).stream();
        return {
          '/cookies': () => new Response('é', { status: 503, statusText: 'Later', headers: [['set-cookie', 'a=1'], ['set-cookie', 'b=2'], ['isoproc-error', 'cpu'], ['isoproc-request-id', 'x']] }),
          '/lies': () => new Response('four', { headers: { 'content-length': '1', 'transfer-encoding': 'chunked', connection: 'close' } }),
          '/empty': () => new Response(null, { status: 204 }),
          '/bytes': () => new Response(new Uint8Array([104, 105])),
          '/large': () => new Response('é'.repeat(1e6)),
          '/sized': () => new Response(stream('sized'), { headers: { 'content-length': '5' } }),
          '/stream': () => new Response(stream('streamed').pipeThrough(new TransformStream())),
        }[path]();",
    );
    let mut client = server.connect();
    let reply = client.get("a", "/cookies");
    assert_eq!(
        (reply.failure(), &*reply.body, reply.header("isoproc-request-id").len()),
        ((503, ""), "é", 16)
    );
    assert_eq!(reply.headers.iter().filter(|(name, _)| name == "set-cookie").count(), 2);
    for (path, length, body) in [
        ("/lies", "4", "four"),
        ("/empty", "", ""),
        ("/bytes", "2", "hi"),
        ("/large", "2000000", &"é".repeat(1_000_000)),
        ("/sized", "5", "sized"),
        ("/stream", "", "streamed"),
    ] {
        let head = client.send(format!("HEAD {path} HTTP/1.1\r\nhost: a.localhost\r\n\r\n")).head();
        let reply = client.get("a", path);
        assert!(
            (head.header("content-length"), reply.header("content-length"), &*reply.body)
                == (length, length, body),
            "{path}: {head:?}"
        );
        assert_eq!(server.record_of(&reply)["status"], reply.status);
    }
}

#[test]
fn pipelined_requests_are_answered_in_order() {
    let server = serving("await sleep(20 - path.slice(1) * 10); return new Response(path);");
    let mut client = server.connect();
    client
        .send((0..3).map(|n| format!("GET /{n} HTTP/1.1\r\nhost: a.localhost\r\n\r\n")).collect::<String>());
    assert_eq!([(); 3].map(|()| client.reply().body), ["/0", "/1", "/2"]);
}

#[test]
fn bodies_stream_both_ways_at_once() {
    let server = serving("return new Response(path === '/whole' ? await request.text() : request.body);");
    let mut client = server.connect();
    client.send("POST / HTTP/1.1\r\nhost: a.localhost\r\ntransfer-encoding: chunked\r\n\r\n").head();
    for word in ["one", "two", ""] {
        assert_eq!(client.send(format!("{}\r\n{word}\r\n", word.len())).chunk().unwrap(), word);
    }
    assert_eq!(client.get("a", "/ok").body, "ok");
    assert_eq!(
        client
            .send("POST /whole HTTP/1.1\r\nhost: a.localhost\r\nexpect: 100-continue\r\ncontent-length: 2\r\n\r\n")
            .head()
            .status,
        100
    );
    assert_eq!(client.send("hi").reply().body, "hi");
}

#[test]
fn cancelling_a_read_of_the_request_leaves_its_response_whole() {
    let server = serving(
        "const reader = request.body.getReader();
        await reader.read();
        const pending = reader.read();
        await new Promise((resolve) => setTimeout(resolve));
        await reader.cancel();
        await pending;
        return new Response(ReadableStream.from([Buffer.from(`aborted: ${request.signal.aborted}`)]));",
    );
    let mut client = server.connect();
    client.send("POST / HTTP/1.1\r\nhost: a.localhost\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n");
    assert_eq!(client.reply().body, "aborted: false");
}

#[test]
fn a_slow_reader_holds_the_stream_back_and_its_leaving_cancels_it() {
    let server = serving(
        "if (path === '/count') return Response.json(globalThis.sent);
        globalThis.sent = 0;
        request.signal.onabort = () => console.log('aborted:', request.signal.reason.name);
        return new Response(new ReadableStream({ pull(c) { c.enqueue(new Uint8Array(1 << 16)); sent += 1 << 16; }, cancel() { console.log('cancelled'); } }));",
    );
    let mut client = server.begin("a", "/");
    let head = client.head();
    let mut sent = 0;
    eventually(|| std::mem::replace(&mut sent, server.get("a", "/count").json().as_u64().unwrap()) == sent);
    assert!((1..32 << 20).contains(&sent), "{sent}");
    drop(client);
    server.await_log("cancelled");
    server.await_log("aborted: AbortError");
    assert_eq!(server.record_of(&head)["status"], 200);
}

#[test]
fn a_handler_that_does_not_read_holds_the_upload_back() {
    let server = serving("await sleep(60_000);");
    let mut client = server.connect();
    client.send("POST / HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 100000000\r\n\r\n");
    client.0.get_ref().set_write_timeout(Some(Duration::from_millis(300))).unwrap();
    assert!((0..64).any(|_| client.0.get_mut().write_all(&[0; 1 << 20]).is_err()));
}

#[test]
fn a_client_that_leaves_aborts_the_signal() {
    let server = serving(
        "console.log('begun'); await new Promise((done) => (request.signal.onabort = done)); console.log('aborted'); throw request.signal.reason;",
    );
    let client = server.begin("a", "/");
    server.await_log("begun");
    drop(client);
    server.await_log("aborted");
    eventually(|| {
        server.access_log().iter().any(|record| record["status"] == 499 && record["error"].is_null())
    });
}

#[test]
fn a_stream_that_fails_does_not_pass_for_a_whole_one() {
    let server = serving(
        "let pulls = 0;
        const pull = async (c) => pulls++ === 0 ? c.enqueue(new Uint8Array([120])) : (await sleep(20), c.error(new Error('midway')));
        return new Response(new ReadableStream({ pull }));",
    );
    let mut client = server.begin("a", "/");
    let head = client.head();
    assert_eq!([client.chunk(), client.chunk()], [Some("x".into()), None]);
    server.await_log("midway");
    assert_eq!(server.record_of(&head)["error"], "exception");
}

#[test]
fn wait_until_outlives_the_response_and_is_billed_to_it() {
    let server = Server::start(&[
        ("isoproc.toml", "[server]\nevict_after = '50ms'\n[tenants.late]\nwait_until = '100ms'"),
        (
            "a/index.mjs",
            &handler(
                "ctx.waitUntil(sleep(500).then(() => { for (let n = 0, x = 0; n < 1e8; n++) x ^= n; console.log('later'); })); return new Response();",
            ),
        ),
        ("late/index.mjs", &handler("ctx.waitUntil(new Promise(() => {})); return new Response();")),
    ]);
    let reply = server.get("a", "/");
    let record = server.record_of(&reply);
    assert!(record["cpu_ms"].as_f64().unwrap() > 10.0 && record["limit"].is_null(), "{record}");
    server.await_log(&format!("\"id\":\"{}\",\"message\":\"later\"", reply.header("isoproc-request-id")));
    let record = server.record_of(&server.get("late", "/"));
    assert_eq!((&record["status"], &record["limit"]), (&json!(200), &json!("wait_until")));
}

#[test]
fn a_fetched_response_can_be_passed_on() {
    let zipped = "new Blob(['plain']).stream().pipeThrough(new CompressionStream('gzip'))";
    let server = Server::start(&[
        (
            "isoproc.toml",
            "[tenants.proxy.permissions]\nconnect = ['127.0.0.1']\n[tenants.origin]\nhosts = ['127.0.0.1']",
        ),
        (
            "origin/index.mjs",
            &handler(&format!(
                "return new Response({zipped}, {{ headers: {{ 'content-encoding': 'gzip' }} }});"
            )),
        ),
        (
            "proxy/index.mjs",
            &handler(
                "const got = await fetch('http://127.0.0.1:' + path.slice(2)); return path[1] === 'a' ? got : new Response(got.body, got);",
            ),
        ),
    ]);
    for way in ["a", "b"] {
        let reply = server.get("proxy", &format!("/{way}{}", server.port));
        assert_eq!((&*reply.body, reply.header("content-encoding")), ("plain", ""));
    }
}

#[test]
fn old_and_half_closing_clients_are_answered() {
    let server = serving(
        "await null; return new Response(new Blob(['streamed']).stream().pipeThrough(new TransformStream()));",
    );
    let mut old = server.connect();
    let head = old.send("GET / HTTP/1.0\r\nhost: a.localhost\r\nconnection: keep-alive\r\n\r\n").head();
    assert_eq!((head.header("connection"), &*read_to_string(old.0).unwrap()), ("", "streamed"));
    // On a busy machine, an answer may take longer than such a client is given.
    eventually(|| {
        let client = server.begin("a", "/");
        client.0.get_ref().shutdown(Shutdown::Write).unwrap();
        read_to_string(client.0).is_ok_and(|reply| reply.ends_with("streamed\r\n0\r\n\r\n"))
    });
}

#[test]
fn a_request_that_arrives_with_the_end_of_its_stream_is_answered() {
    let server = serving("return new Response('answer');");
    let is_answered = || {
        let mut client = server.connect();
        // The cork holds the request back, so that it leaves in the packet that closes.
        rustix::net::sockopt::set_tcp_cork(client.0.get_ref(), true).unwrap();
        client.send("GET / HTTP/1.1\r\nhost: a.localhost\r\n\r\n");
        client.0.get_ref().shutdown(Shutdown::Write).unwrap();
        read_to_string(client.0).is_ok_and(|reply| reply.ends_with("answer"))
    };
    // On a busy machine, an answer may take longer than such a client is given.
    eventually(|| (0..50).all(|_| is_answered()));
}
