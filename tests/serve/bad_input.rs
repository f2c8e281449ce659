//! What a client or a handler can get wrong.

use std::io::{Read, Write};

use crate::harness::{HELLO, Server, eventually, handler};

#[test]
fn a_host_selects_only_a_tenant() {
    let server = Server::start(&[
        ("a/index.mjs", HELLO),
        ("index.mjs", HELLO),
        (".hidden/index.mjs", HELLO),
        ("a/b/index.mjs", HELLO),
        ("empty/x", ""),
    ]);
    for (hosts, status) in [
        (&["a.localhost", "A.LocalHost.", "a.localhost:80"][..], 200),
        (
            &[
                "a",
                "a.b",
                "a.a.localhost",
                "b.localhost",
                "empty.localhost",
                "index.localhost",
                "127.0.0.1",
                "[::1]:80",
                &"n".repeat(250),
            ],
            404,
        ),
        (
            &[
                "",
                ".",
                "..",
                ".hidden",
                "../a",
                "a/b",
                "a\\b",
                "%2e%2e",
                "a:port",
                "a.localhost:+80",
                "a.localhost:65536",
                "a..localhost",
                "a.localhost..",
                "xn--a.localhost",
                "0x7f.1",
                "a.1",
                "u@a",
                "a b",
                "é",
                "a\r\nhost: a",
            ],
            400,
        ),
    ] {
        for host in hosts {
            let reply = server.connect().send(format!("GET / HTTP/1.1\r\nhost: {host}\r\n\r\n")).reply();
            assert_eq!(reply.failure(), (status, ""), "{host}");
        }
    }
    for request in [
        "GET / HTTP/1.1\r\n\r\n",
        "OPTIONS * HTTP/1.1\r\nhost: a.localhost\r\n\r\n",
        "CONNECT a:80 HTTP/1.1\r\nhost: a.localhost\r\n\r\n",
        "\0\r\n\r\n",
    ] {
        assert_eq!(server.connect().send(request).reply().status, 400, "{request}");
    }
}

#[test]
fn a_handlers_mistake_goes_to_the_log_and_not_to_the_client() {
    let cases = [
        ("throw new Error('secret-1');", "index.mjs:1"),
        ("return 'secret';", "must return a Response, but returned a value of type string"),
        ("", "but returned undefined"),
        ("return Response.error();", "returned Response.error()"),
        ("return Object.create(Response.prototype);", "a value of type object"),
        ("const used = new Response('secret'); await used.text(); return used;", "has already been read"),
        ("return new Response('', { headers: { a: 'secret\\x01' } });", "has a control character"),
        ("return new Response('', { headers: { a: 'x'.repeat(1e5) } });", "over the limit of 64 KiB"),
        ("throw { get stack() { throw 1; } };", "cannot be shown"),
        ("process.exit(3);", "exited with code 3"),
    ];
    let server = Server::start(&[]);
    for (index, (body, logged)) in cases.into_iter().enumerate() {
        let name = format!("t{index}");
        server.write(&format!("{name}/index.mjs"), handler(body));
        let reply = server.get(&name, "/");
        assert_eq!(
            (reply.failure(), &*reply.body),
            ((500, "exception"), "Internal Server Error\n"),
            "{body}"
        );
        server.await_log(logged);
        assert_eq!(server.get(&name, "/ok").status, 200);
    }
}

#[test]
fn an_uncaught_exception_does_not_end_the_isolate() {
    let body = "Promise.reject(new Error('rejected')); setTimeout(() => { throw new Error('thrown'); }); await sleep(10);
        return Response.json((globalThis.count = (globalThis.count ?? 0) + 1));";
    let server = Server::start(&[("a/index.mjs", &handler(body))]);
    assert_eq!([(); 2].map(|()| server.get("a", "/").body), ["1", "2"]);
    server.await_log("Error: rejected");
    server.await_log("Error: thrown");
}

#[test]
fn sizes_have_limits() {
    let settings = "[server]\nheader_size = '2KiB'\n[limits]\nbody = '1KiB'";
    let server = Server::start(&[
        ("isoproc.toml", settings),
        ("a/index.mjs", &handler("return new Response(await request.text());")),
    ]);
    let ask = |rest: String| {
        server.connect().send(format!("POST / HTTP/1.1\r\nhost: a.localhost\r\n{rest}")).reply()
    };
    let x = |count| "x".repeat(count);
    assert_eq!(ask(format!("a: {}\r\n\r\n", x(200_000))).status, 431);
    assert_eq!(ask("a: b\r\n".repeat(101) + "\r\n").status, 431);
    assert_eq!(ask(format!("content-length: 1024\r\n\r\n{}", x(1024))).body, x(1024));
    for rest in [
        format!("content-length: 3000000\r\n\r\n{}", x(3_000_000)),
        format!("transfer-encoding: chunked\r\n\r\n401\r\n{}\r\n", x(1025)),
    ] {
        let reply = ask(rest);
        assert_eq!((reply.failure(), reply.header("isoproc-limit")), ((413, ""), "body"));
    }
    assert_eq!(ask("transfer-encoding: chunked\r\n\r\nnonsense\r\n".into()).status, 400);
}

#[test]
fn slow_and_idle_clients_are_let_go() {
    let settings = "[server]\nheader_timeout = '300ms'\nidle_timeout = '300ms'";
    let server = Server::start(&[
        ("isoproc.toml", settings),
        ("a/index.mjs", &handler("await sleep(700); return new Response();")),
    ]);
    let (mut silent, mut dripping, mut idle) = (server.connect(), server.connect(), server.begin("a", "/"));
    dripping.send("GET / HTTP/1.1\r\na: ");
    eventually(|| dripping.0.get_mut().write_all(b"x").is_err());
    assert_eq!((idle.reply().status, idle.is_closed(), silent.is_closed()), (200, true, true));
}

#[test]
fn connections_have_a_limit() {
    let server = Server::start(&[("isoproc.toml", "[server]\nconnections = 2"), ("a/index.mjs", HELLO)]);
    let mut held = [(); 2].map(|()| server.connect());
    assert_eq!(held.each_mut().map(|client| client.get("a", "/").status), [200, 200]);
    let reply = server.get("a", "/");
    assert_eq!((reply.failure(), reply.header("retry-after")), ((503, "overload"), "1"));
    drop(held);
    server.await_body("a", "hello");
}

#[test]
fn a_tenant_that_replaces_builtins_cannot_break_the_framing() {
    let catch =
        "Object.defineProperty(Object.prototype, 'rawHeaders', { set() { globalThis.exchange = this; } });";
    let endless = "new ReadableStream({ pull: (c) => c.enqueue(new Uint8Array(1 << 16)) })";
    let server = Server::start(&[
        (
            "length/index.mjs",
            &handler("Array.prototype.includes = () => false; return new Response('four', { headers: { 'content-length': '1' } });"),
        ),
        ("status/index.mjs", &(catch.to_owned() + &handler("exchange.sendHead({ status: 101 }, [], '', true);"))),
        (
            "unfinished/index.mjs",
            &(catch.to_owned() + &handler("setTimeout(() => exchange.endResponse()); return new Response(new ReadableStream());")),
        ),
        (
            "flood/index.mjs",
            &handler(&format!(
                "const body = {endless}; body.getReader().releaseLock(); request.signal.onabort = () => console.log('cut off');
                const huge = new Uint8Array(1 << 20); Uint8Array.prototype.subarray = () => huge; return new Response(body);"
            )),
        ),
    ]);
    assert_eq!(server.get("length", "/").body, "four");
    assert_eq!(server.get("status", "/").failure(), (500, "exception"));
    for tenant in ["unfinished", "flood"] {
        let reply = std::io::read_to_string(server.begin(tenant, "/").0.take(1 << 20)).unwrap();
        assert!(reply.len() < 1000 && !reply.ends_with("\n0\r\n\r\n"), "{tenant}");
    }
    server.await_log("cut off");
}
