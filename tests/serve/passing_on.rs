//! Bodies that a handler passes on without reading them. They stay out of JavaScript, and must behave as those do
//! that a script copies.

use std::io::{Read, Write};
use std::thread;
use std::time::Duration;

use crate::harness::{Client, Server, eventually, handler};

/// How the proxy passes bodies on. Only `copied` brings their chunks into JavaScript.
const WAYS: [&str; 3] = ["returned", "rewrapped", "copied"];

/// Far more than the buffers of the kernel and of both tenants hold.
const TOO_MUCH: u64 = 128 << 20;

const PROXY: &str = "
    const [, way, rest] = /^.(\\w+)(.*)/.exec(path), url = 'http://127.0.0.1:' + request.headers.get('host').split(':')[1] + rest;
    const pass = (body) => (way === 'copied' ? body?.pipeThrough(new TransformStream()) : body);
    const signal = rest === '/abort' ? AbortSignal.timeout(500) : undefined;
    const got = await fetch(url, way === 'returned' && !signal ? request : { method: request.method, body: pass(request.body), signal });
    if (way === 'returned') return got;
    const response = new Response(pass(got.body), got);
    response.headers.set('x-way', way);
    return response;";

const ORIGIN: &str = "
    const headers = [['set-cookie', 'a=1'], ['set-cookie', 'b=2'], ['x-accel-redirect', '/'], ['x-name', 'Zoe']];
    const stream = (source) => new Response(new ReadableStream({ ...source, cancel: () => void globalThis.cancels++ }, { highWaterMark: 0 }));
    globalThis.sent ??= 0, globalThis.cancels ??= 0;
    if (path === '/sent' || path === '/cancels') return new Response(globalThis[path.slice(1)]);
    if (path === '/echo') return new Response(await request.arrayBuffer(), { status: 201, statusText: 'Made', headers });
    if (path === '/endless') return stream({ pull(out) { out.enqueue(new Uint8Array(1 << 16)), sent += 1 << 16; } });
    if (path === '/deaf') return sleep(20_000);
    return stream({ start(out) { out.enqueue(new TextEncoder().encode('half')); if (path === '/broken') sleep(50).then(() => out.error()); } });";

fn start(settings: &str) -> Server {
    let routes = "tenants.proxy.permissions.connect = ['127.0.0.1']\ntenants.origin.hosts = ['127.0.0.1']";
    Server::start(&[
        ("isoproc.toml", &format!("{routes}\n{settings}")),
        ("origin/index.mjs", &handler(ORIGIN)),
        ("proxy/index.mjs", &handler(PROXY)),
    ])
}

/// Sends the head of a request to the proxy.
fn begin(server: &Server, method: &str, path: &str, headers: &str) -> Client {
    let mut client = server.connect();
    client
        .send(format!("{method} {path} HTTP/1.1\r\nhost: proxy.localhost:{}\r\n{headers}\r\n", server.port));
    client
}

fn count(server: &Server, name: &str) -> u64 {
    server.get("origin", &format!("/{name}")).body.parse().unwrap()
}

#[test]
fn bodies_and_headers_arrive_unchanged() {
    let server = start("");
    for way in WAYS {
        for (piece, times) in [("", 0), ("plain", 1), ("Zoë", 1), ("plain", 10_000), ("Zoë 123", 400_000)] {
            let body = piece.repeat(times);
            let length = format!("content-length: {}\r\n", body.len());
            let reply = begin(&server, "POST", &format!("/{way}/echo"), &length).send(&body).reply();
            assert!(reply.status == 201 && reply.body == body, "{way} {}", body.len());
            let cookies = reply.headers.iter().filter(|(name, _)| name == "set-cookie");
            assert_eq!(cookies.map(|(_, value)| value).collect::<Vec<_>>(), ["a=1", "b=2"]);
            assert_eq!(reply.header("x-name"), "Zoe");
            assert_eq!(reply.header("x-way"), if way == "returned" { "" } else { way });
            if way != "copied" {
                assert_eq!(reply.header("content-length"), body.len().to_string());
            }
            let record = server.record_of(&reply);
            assert_eq!([&record["bytes_in"], &record["bytes_out"]], [body.len(), body.len()], "{record}");
            assert!(record["error"].is_null() && record["limit"].is_null(), "{record}");
        }
    }
}

#[test]
fn a_response_waits_for_its_client_and_ends_when_that_leaves() {
    let server = start("");
    for (earlier, way) in (0..).zip(WAYS) {
        let mut client = begin(&server, "GET", &format!("/{way}/endless"), "");
        assert_eq!(client.head().status, 200);
        client.0.read_exact(&mut vec![0; 8 << 20]).unwrap();
        let before = count(&server, "sent");
        let mut last = 0;
        eventually(|| {
            thread::sleep(Duration::from_millis(100));
            let sent = count(&server, "sent");
            assert!(sent - before < TOO_MUCH, "{way}");
            std::mem::replace(&mut last, sent) == sent
        });
        drop(client);
        eventually(|| count(&server, "cancels") == 2 * earlier + 1);

        let mut client = begin(&server, "GET", &format!("/{way}/silent"), "");
        assert_eq!((client.head().status, client.chunk()), (200, Some("half".into())));
        drop(client);
        eventually(|| count(&server, "cancels") == 2 * earlier + 2);
    }
    eventually(|| server.stats()["tenants"]["proxy"]["in_flight"] == 0);
}

#[test]
fn a_response_that_fails_never_looks_complete() {
    let server = start("");
    for way in WAYS {
        for path in ["broken", "abort"] {
            let mut client = begin(&server, "GET", &format!("/{way}/{path}"), "");
            // On a busy machine, the failure may come before the response has started.
            if client.head().status == 200 {
                assert!(std::iter::from_fn(|| client.chunk()).all(|chunk| chunk == "half"), "{way} {path}");
            }
        }
    }
    server.await_log("terminated");
}

#[test]
fn a_request_waits_for_the_origin_and_keeps_its_limit() {
    let server = start("tenants.proxy.limits.body = '200MiB'\ntenants.origin.limits.body = '200MiB'");
    for way in WAYS {
        let client =
            begin(&server, "POST", &format!("/{way}/deaf"), &format!("content-length: {TOO_MUCH}\r\n"));
        let mut socket = client.0.get_ref();
        socket.set_write_timeout(Some(Duration::from_millis(300))).unwrap();
        let piece = vec![0; 1 << 20];
        assert!((0..TOO_MUCH >> 20).any(|_| socket.write_all(&piece).is_err()), "{way}");
    }

    let server = start("tenants.proxy.limits.body = '10KiB'");
    for way in WAYS {
        let mut client = begin(&server, "POST", &format!("/{way}/echo"), "transfer-encoding: chunked\r\n");
        let chunk = format!("1000\r\n{}\r\n", "x".repeat(0x1000));
        assert_eq!(client.send(chunk.repeat(3)).reply().status, 413, "{way}");
    }
}
