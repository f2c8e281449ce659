//! Ordinary traffic: unread bodies, proxying, who is asking, and what the access log adds up to.

use std::io::Read;

use serde_json::{Value, json};

use crate::harness::{Server, eventually, handler};

fn post(host: &str, path: &str, headers: &str, body: &str) -> String {
    format!(
        "POST {path} HTTP/1.1\r\nhost: {host}.localhost\r\n{headers}content-length: {}\r\n\r\n{body}",
        body.len()
    )
}

#[test]
fn an_unread_body_is_drained_or_the_response_says_that_the_connection_closes() {
    let server = Server::start(&[
        ("now/index.mjs", "export default { fetch: () => new Response('no', { status: 401 }) };"),
        ("later/index.mjs", &handler("await sleep(1); return new Response('no', { status: 401 });")),
        ("node/index.cjs", "module.exports = (req, res) => res.writeHead(401).end();"),
        (
            "keeps/index.mjs",
            &handler(
                "ctx.waitUntil(sleep(20).then(() => request.text()).then((text) => console.log('read', text.length))); return new Response();",
            ),
        ),
        ("streams/index.mjs", &handler("return new Response(new Blob(['no']).stream(), { status: 401 });")),
        ("site/index.html", ""),
    ]);
    let body = "x".repeat(100_000);
    let chunked = format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    for (host, status) in
        [("now", 401), ("later", 401), ("node", 401), ("streams", 401), ("site", 405), ("nobody", 404)]
    {
        let sized = post(host, "/", "", &body);
        let streamed = format!(
            "POST / HTTP/1.1\r\nhost: {host}.localhost\r\ntransfer-encoding: chunked\r\n\r\n{chunked}"
        );
        let (mut client, mut closes) = (server.connect(), 0);
        for request in [&sized, &streamed].repeat(10) {
            let reply = client.send(request).reply();
            assert_eq!(reply.status, status);
            if reply.header("connection") == "close" {
                closes += 1;
                client = server.connect();
            }
        }
        assert!(closes < 10 || host == "node", "{host} closed {closes} connections");
    }
    for head in ["content-length: 50000000", "content-length: 5", "expect: 100-continue\r\ncontent-length: 5"]
    {
        let mut client = server.connect();
        client.send(format!("POST / HTTP/1.1\r\nhost: nobody.localhost\r\n{head}\r\n\r\n"));
        assert_eq!(client.reply().header("connection"), "close", "{head}");
        assert!(client.is_closed());
    }
    assert_eq!(server.connect().send(post("keeps", "/", "", &body)).reply().header("connection"), "close");
    server.await_log("read 100000");
}

/// `proxy` passes each request on to `origin`, as its path says.
fn proxying(origin: &str, proxy: &str) -> Server {
    let proxy =
        format!("const origin = 'http://127.0.0.1:' + request.headers.get('host').split(':')[1]; {proxy}");
    Server::start(&[
        (
            "isoproc.toml",
            "tenants.proxy.permissions.connect = ['127.0.0.1']\ntenants.origin.hosts = ['127.0.0.1']",
        ),
        ("origin/index.mjs", &handler(origin)),
        ("proxy/index.mjs", &handler(&proxy)),
    ])
}

#[test]
fn any_request_can_be_passed_on() {
    let server = proxying(
        "if (path === '/login') return new Response(null, { status: 302, headers: { location: '/', 'set-cookie': 'a=1' } });
        return new Response(`${request.headers.get('content-length')} ${(await request.text()).length}`);",
        "const doubled = () => request.body.pipeThrough(new TransformStream({ transform: (chunk, out) => [out.enqueue(chunk), out.enqueue(chunk)] }));
        if (path === '/text') return fetch(origin, { method: 'POST', headers: request.headers, body: 'changed' });
        if (path === '/doubled') return fetch(origin, { method: 'POST', headers: request.headers, body: doubled() });
        if (path === '/body') return fetch(origin, { method: 'POST', body: request.clone().body });
        return fetch(new Request(origin + path, request));",
    );
    let ask = |path: &str, headers: &str, body: &str| {
        let request = post("proxy", path, headers, body).replacen(
            ".localhost",
            &format!(".localhost:{}", server.port),
            1,
        );
        let mut client = server.connect();
        client.send(if headers.contains("chunked") {
            request.replace("content-length", "x-length")
        } else {
            request
        });
        std::iter::repeat_with(|| client.reply()).find(|reply| reply.status != 100).unwrap()
    };
    let large = "x".repeat(200_000);
    for (path, headers, body, expected) in [
        ("/", "expect: 100-continue\r\n", "abc", "3 3"),
        ("/", "keep-alive: timeout=5\r\nconnection: upgrade\r\nupgrade: h2c\r\n", "abc", "3 3"),
        ("/", "transfer-encoding: chunked\r\n", "3\r\nabc\r\n0\r\n\r\n", "null 3"),
        ("/text", "", "abc", "7 7"),
        ("/doubled", "", "abc", "null 6"),
        ("/body", "", "abc", "3 3"),
        ("/body", "", &large, "200000 200000"),
    ] {
        assert_eq!(ask(path, headers, body).body, expected, "{path} {headers}");
    }
    let login = ask("/login", "", "user=ada");
    assert_eq!((login.status, login.header("set-cookie")), (302, "a=1"));
}

#[test]
fn a_bodys_real_bytes_decide_its_length_and_its_coding() {
    let server = proxying(
        "const zlib = await import('node:zlib'), headers = { 'content-encoding': path.slice(1) };
        if (path === '/gzip') return new Response(zlib.gzipSync('text'), { headers });
        if (path === '/br') return new Response(zlib.brotliCompressSync('text'), { headers, encodeBody: 'manual' });
        return new Response('text');",
        "const [, source, way] = path.split('/'), got = await fetch(`${origin}/${source}`);
        const ending = new TransformStream({ flush: (out) => out.enqueue(new TextEncoder().encode('end')) });
        const ways = { same: () => got.body, text: async () => (await got.text()) + 'end', longer: () => got.body.pipeThrough(ending) };
        return new Response(await ways[way](), got);",
    );
    let ask = |path: &str, headers: &str| {
        let mut client = server.connect();
        client.send(format!("GET {path} HTTP/1.0\r\nhost: proxy.localhost:{}\r\n{headers}\r\n", server.port));
        let (head, mut bytes) = (client.head(), Vec::new());
        client.0.read_to_end(&mut bytes).unwrap_or_else(|error| panic!("{path}: {error}"));
        assert!(["", &bytes.len().to_string()].contains(&head.header("content-length")), "{path}");
        (head, bytes)
    };
    for source in ["plain", "gzip", "br"] {
        for (way, expected) in [("same", "text"), ("text", "textend"), ("longer", "textend")] {
            let (head, bytes) = ask(&format!("/{source}/{way}"), "accept-encoding: gzip;q=0\r\n");
            assert_eq!(
                (head.header("content-encoding"), &*bytes),
                ("", expected.as_bytes()),
                "{source} {way}"
            );
        }
    }
    assert_eq!(ask("/plain/same", "").0.header("content-length"), "4");
    let (head, bytes) = ask("/gzip/longer", "accept-encoding: br, gzip\r\n");
    assert_eq!((head.header("content-encoding"), head.header("vary")), ("gzip", "accept-encoding"));
    assert_eq!(std::io::read_to_string(flate2::read::GzDecoder::new(&*bytes)).unwrap(), "textend");
}

#[test]
fn a_body_that_cannot_be_sent_whole_never_looks_complete() {
    let source = handler(
        "const { readable, writable } = path === '/plain' ? new TransformStream() : new FixedLengthStream(+path.slice(1));
        const writer = writable.getWriter();
        writer.write(new TextEncoder().encode('four')).then(() => sleep(50)).then(() => path === '/plain' ? writer.abort() : writer.close()).catch(() => {});
        return new Response(readable);",
    );
    let server = Server::start(&[("a/index.mjs", &source)]);
    let whole = server.get("a", "/4");
    assert_eq!((whole.header("content-length"), &*whole.body), ("4", "four"));
    let mut short = server.begin("a", "/5");
    assert_eq!(short.head().header("content-length"), "5");
    assert_eq!(std::io::read_to_string(short.0).unwrap(), "four");
    let mut old_client = server.connect();
    old_client.send("GET /plain HTTP/1.0\r\nhost: a.localhost\r\n\r\n");
    assert_eq!(
        std::io::read_to_string(old_client.0).unwrap_err().kind(),
        std::io::ErrorKind::ConnectionReset
    );
}

#[test]
fn what_a_handler_would_misread_is_refused() {
    let server = Server::start(&[("a/index.mjs", &handler("return new Response(request.url);"))]);
    for (target, headers, status) in [
        ("/", "transfer-encoding: gzip, chunked", 501),
        ("/", "transfer-encoding: chunked\r\ntransfer-encoding: chunked", 501),
        ("/", "transfer-encoding: Chunked\r\nexpect: something", 417),
        ("ftp://a.localhost/", "transfer-encoding: chunked", 400),
        ("/", "transfer-encoding: Chunked", 200),
    ] {
        let request = format!("POST {target} HTTP/1.1\r\nhost: a.localhost\r\n{headers}\r\n\r\n0\r\n\r\n");
        assert_eq!(server.connect().send(request).reply().status, status, "{target} {headers}");
    }
    let padded = server.connect().send("GET / HTTP/1.1\r\nhost: a.localhost:081\r\n\r\n").reply();
    assert_eq!(padded.body, "http://a.localhost:81/");
}

#[test]
fn a_first_label_names_a_tenant_only_under_the_servers_domains() {
    let settings = "server.domains = ['Apps.Test']\n\
        tenants.shop.hosts = ['customer.test', '*.wide.test']\ntenants.blog.hosts = ['*.blog.wide.test', 'www.wide.test']";
    let server = Server::start(&[("isoproc.toml", settings), ("empty/readme", "")]);
    for name in ["shop", "blog", "www"] {
        server.write(&format!("{name}/index.mjs"), crate::harness::saying(name));
    }
    for (host, expected) in [
        ("www.apps.test", "www"),
        ("customer.test", "shop"),
        ("a.b.wide.test", "shop"),
        ("www.wide.test", "blog"),
        ("a.blog.wide.test", "blog"),
        ("wide.test", "Not Found\n"),
        ("www.customer.test", "Not Found\n"),
        ("www.shop.apps.test", "Not Found\n"),
        ("www.localhost", "Not Found\n"),
        ("gone.apps.test", "Not Found\n"),
        ("empty.apps.test", "Not Found\n"),
    ] {
        assert_eq!(
            server.connect().send(format!("GET / HTTP/1.1\r\nhost: {host}\r\n\r\n")).reply().body,
            expected,
            "{host}"
        );
    }
    server.await_log("the host www.customer.test gets 404, since no tenant has it in `hosts`");
    server.await_log("the host gone.apps.test gets 404, since there is no folder named");
    server.await_log("the host empty.apps.test gets 404, since the folder");
}

#[test]
fn a_client_cannot_choose_its_address() {
    let source = handler(
        "const names = ['cf-connecting-ip', 'x-real-ip', 'x-forwarded-for', 'x-forwarded-proto', 'x-forwarded-host', 'true-client-ip', 'forwarded'];
        return Response.json([new URL(request.url).protocol, ...names.map((name) => request.headers.get(name))]);",
    );
    let claims = "cf-connecting-ip: 192.0.2.1\r\ntrue-client-ip: 192.0.2.1\r\nforwarded: for=192.0.2.1\r\n\
        x-forwarded-for: 192.0.2.1, [2001:db8::1]:443\r\nx-forwarded-for: 10.0.0.2\r\n\
        x-forwarded-proto: https\r\nx-forwarded-host: b.test\r\n";
    for (proxies, client, scheme, host) in [
        ("", "127.0.0.1", "http", Value::Null),
        ("'127.0.0.1'", "10.0.0.2", "https", "b.test".into()),
        ("'127.0.0.1', '10.0.0.0/8'", "2001:db8::1", "https", "b.test".into()),
    ] {
        let settings = format!("server.trusted_proxies = [{proxies}]");
        let server = Server::start(&[("isoproc.toml", &settings), ("a/index.mjs", &source)]);
        let reply = server.connect().send(post("a", "/", claims, "")).reply();
        assert_eq!(
            reply.json(),
            json!([format!("{scheme}:"), client, client, client, scheme, host, null, null])
        );
        assert_eq!(server.record_of(&reply)["client"], client);
    }
}

#[test]
fn the_access_log_adds_up_to_all_that_a_tenant_is_charged() {
    let source = handler(
        "const text = await request.text();
        setTimeout(() => { for (const end = process.cpuUsage().user + 300e3; process.cpuUsage().user < end; ); console.log('computed'); });
        return new Response(text + text, { status: 202 });",
    );
    let mut server = Server::start(&[("a/index.mjs", &source)]);
    let reply = server.connect().send(post("A", "/", "", "abc")).reply();
    let record = server.record_of(&reply);
    assert_eq!(
        [&record["host"], &record["bytes_in"], &record["bytes_out"]],
        [&json!("a.localhost"), &json!(3), &json!(6)]
    );
    server.await_log("computed");
    let billed =
        |server: &Server| server.access_log().iter().map(|it| it["cpu_ms"].as_f64().unwrap()).sum::<f64>();
    eventually(|| billed(&server) >= 250.0);
    let charged = server.stats()["tenants"]["a"]["cpu_seconds"].as_f64().unwrap() * 1000.0;
    server.signal(libc::SIGTERM);
    server.await_exit();
    eventually(|| billed(&server) >= charged - 0.01);
    assert!(billed(&server) < charged + 250.0, "nothing is billed twice");
    assert!(server.access_log().iter().all(|it| it["tenant"] == "a" && it["version"] == record["version"]));
}
