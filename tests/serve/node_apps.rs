//! Tenants that are `node:http` servers.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::common;
use crate::harness::{Client, Server, eventually, send_signal, under_load};

fn listening(body: &str) -> String {
    format!("const server = require('http').createServer(async (req, res) => {{ {body} }}).listen(3000);")
}

/// Nothing listens there.
fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
fn each_way_to_write_a_server_gets_the_requests() {
    let port = free_port();
    let create = "http.createServer((req, res) => res.end('hello'))";
    let sources = [
        (
            "cjs",
            format!(
                "const http = require('http'); if (require.main === module) {create}.listen({port}, '127.0.0.1');"
            ),
        ),
        (
            "mjs",
            format!(
                "import http from 'http'; if (import.meta.main) setTimeout(() => {create}.listen(0, 'localhost'), 30);"
            ),
        ),
        (
            "mjs",
            format!(
                "import http from 'http'; await new Promise((done) => {create}.listen('/run/a.sock').on('close', done));"
            ),
        ),
        ("mjs", format!("import http from 'http'; export default {create};")),
        ("cjs", format!("const http = require('http'); module.exports = (a, b) => {{}}; setTimeout(() => {create}.listen(80), 30);")),
        ("cjs", "const app = (req, res) => res.end('hello'); module.exports = (...args) => app(...args); if (false) app.listen(80);".into()),
        ("cjs", "module.exports = (req, res) => res.end('hello');".into()),
        ("mjs", "export const handler = (req, res, next) => res.end('hello');".into()),
        (
            "cjs",
            format!(
                "const http = require('http'); process.env.PORT = 81; http.createServer().listen(9464); {create}.listen(81);"
            ),
        ),
        (
            "mjs",
            format!(
                "import http from 'http'; import {{ httpServerHandler }} from 'cloudflare:node';
                {create}.listen(80); export default httpServerHandler({{ port: 80 }});"
            ),
        ),
    ];
    let server = Server::start(&[]);
    for (index, (extension, source)) in sources.iter().enumerate() {
        server.write(&format!("t{index}/index.{extension}"), source);
        assert_eq!(server.get(&format!("t{index}"), "/").body, "hello", "{source}");
    }
    assert!(TcpStream::connect(("127.0.0.1", port)).is_err());
    server.await_log("an http server has opened no port, and gets no requests");
    assert_eq!(server.log().matches("opened no port").count(), 1);
}

#[test]
fn bodies_stream_both_ways_and_the_request_is_as_it_was_sent() {
    let source = listening(
        "if (req.url === '/self') return res.end(await (await fetch('http://localhost:3000/echo', { method: 'PUT', body: 'own' })).text());
        if (req.url === '/echo') return req.pipe(res.setHeader('set-cookie', ['a=1', 'b=2']));
        if (req.url === '/events') return res.on('close', () => console.log('closed', res.writableEnded)).write('first');
        res.writeEarlyHints({ link: '</a>; rel=preload' });
        res.writeHead(201, 'Made').end(JSON.stringify([req.method, req.url, req.headers.host, req.socket.remoteAddress]));",
    );
    let server = Server::start(&[("a/index.cjs", &source)]);
    let mut client = server.connect();
    let reply = client.get("a", "/a/../%20b?c='d'");
    assert_eq!(
        (reply.status, reply.json()),
        (201, json!(["GET", "/a/../%20b?c='d'", "a.localhost", "127.0.0.1"]))
    );
    assert_eq!(client.send("HEAD / HTTP/1.1\r\nhost: a.localhost\r\n\r\n").head().status, 201);
    assert_eq!(
        client.send("GET /echo HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 2\r\n\r\nhi").reply().body,
        "hi"
    );
    assert_eq!(client.get("a", "/self").body, "own");

    let head = client
        .send("POST /echo HTTP/1.1\r\nhost: a.localhost\r\ntransfer-encoding: chunked\r\n\r\n1\r\na\r\n")
        .head();
    assert_eq!(head.headers.iter().filter(|(name, _)| name == "set-cookie").count(), 2);
    assert_eq!(client.chunk().unwrap(), "a");
    assert_eq!(client.send("2\r\nbc\r\n").chunk().unwrap(), "bc");
    assert_eq!(client.send("0\r\n\r\n").chunk().unwrap(), "");

    let large = "0123456789".repeat(1 << 20);
    let mut writer = client.0.get_ref().try_clone().unwrap();
    let request =
        format!("PUT /echo HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: {}\r\n\r\n{large}", large.len());
    let upload = std::thread::spawn(move || std::io::Write::write_all(&mut writer, request.as_bytes()));
    assert!(client.reply().body == large);
    upload.join().unwrap().unwrap();

    client.send("GET /events HTTP/1.1\r\nhost: a.localhost\r\n\r\n").head();
    assert_eq!(client.chunk().unwrap(), "first");
    drop(client);
    server.await_log("closed false");
}

#[test]
fn a_mistake_fails_its_request_at_once_and_never_looks_complete() {
    let source = listening(
        "if (req.url === '/async') throw new Error('async');
        if (req.url === '/timer') return setTimeout(() => { throw new Error('timer'); });
        if (req.url === '/destroy') return req.socket.destroy();
        if (req.url === '/cut') return res.write('start', () => setTimeout(() => res.destroy(), 50));
        res.end('ok');",
    );
    let server =
        Server::start(&[("a/index.cjs", &source), ("b/index.cjs", "module.exports = (req, res) => nope;")]);
    for (name, path) in [("a", "/async"), ("a", "/timer"), ("a", "/destroy"), ("b", "/")] {
        assert_eq!(server.get(name, path).failure(), (500, "exception"), "{path}");
    }
    for logged in ["Error: async", "Error: timer", "nope is not defined"] {
        server.await_log(logged);
    }
    let mut client = server.begin("a", "/cut");
    client.head();
    assert_eq!([client.chunk(), client.chunk()], [Some("start".into()), None]);
    assert_eq!(server.get("a", "/").body, "ok");
}

#[test]
fn sigterm_comes_at_unload_after_the_last_request() {
    let source = |name: &str, ending: &str| {
        listening(&format!("req.resume().on('end', () => res.end('{name}'));"))
            + &format!(
                "process.on('SIGINT', () => {{}}).on('SIGTERM', () => server.close(() => {{ console.log('{name} has closed'); {ending} }}));"
            )
    };
    let mut server = Server::start(&[("a/index.cjs", &source("one", "process.exit(1);"))]);
    let mut slow = server.connect();
    slow.send("PUT / HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 1\r\n\r\n");
    eventually(|| server.stats()["tenants"]["a"]["in_flight"] == 1);
    server.write("a/index.cjs", source("two", "setInterval(() => {}, 100);"));
    server.await_body("a", "two");
    assert!(!server.log().contains("has closed"));
    assert_eq!(slow.send("x").reply().body, "one");
    server.await_log("one has closed");
    server.signal(libc::SIGTERM);
    assert_eq!(server.await_exit(), Some(0));
    server.await_log("two has closed");
    assert!(!server.log().contains("\"error\""));
}

#[test]
fn chdir_is_for_one_tenant_and_stays_in_its_folder() {
    let source = listening(
        "try { process.chdir(req.url.slice(1) || '.'); } catch (error) { return res.end(error.code); }
        res.end(require('fs').readFileSync('name', 'utf8') + process.cwd().split('/').pop());",
    );
    let server = Server::start(&[
        ("a/index.cjs", &source),
        ("a/name", ""),
        ("a/inner/name", "in "),
        ("b/index.cjs", &source),
        ("b/name", "at "),
    ]);
    let asked = [("a", "/name"), ("a", "/inner"), ("b", "/"), ("a", "//etc"), ("a", "/")];
    let expected = ["ENOTDIR", "in inner", "at b", "ERR_ACCESS_DENIED", "in inner"];
    assert_eq!(asked.map(|(name, path)| server.get(name, path).body), expected);
}

#[test]
fn a_granted_port_survives_deploys_and_worker_processes() {
    let port = free_port();
    let source = |text: &str| {
        format!("require('http').createServer((req, res) => req.resume().on('end', () => res.end('{text}'))).listen({port}, '127.0.0.1');
            process.on('SIGTERM', () => process.exit());")
    };
    let settings =
        format!("server.evict_after = '50ms'\ntenants.a.permissions.listen = ['127.0.0.1:{port}']");
    let server = Server::start(&[("isoproc.toml", &settings)]);
    server.write("a/index.cjs", source("one"));
    let await_body = |body: &str| eventually(|| Client::to(port).get("a", "/").body == body);
    eventually(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    let pid = || server.stats()["pid"].as_u64();
    under_load(port, &["a"], || {
        let mut slow = Client::to(port);
        slow.send("PUT / HTTP/1.1\r\nhost: a\r\nexpect: 100-continue\r\ncontent-length: 1\r\n\r\n").head();
        server.write("a/index.cjs", source("two"));
        await_body("two");
        assert_eq!(slow.send("x").reply().body, "one");
        let old = pid();
        server.signal(libc::SIGHUP);
        eventually(|| pid() != old && server.stats()["worker_processes"] == 1);
        let check = common::run(&["serve", server.directory.path().to_str().unwrap(), "--check"]);
        assert!(check.stdout.contains("a: ok"), "{}", check.stdout);
    });
    let old = pid();
    send_signal(old.unwrap(), libc::SIGKILL);
    eventually(|| pid() != old);
    await_body("two");
    assert_eq!(server.get("a", "/").body, "two");

    server.write("a/index.cjs", "module.exports = (req, res) => res.end();");
    eventually(|| TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
fn an_https_server_listens_only_on_a_granted_port() {
    let port = free_port();
    let source = format!(
        "const https = require('https'), pem = require('fs').readFileSync(`${{__dirname}}/identity.pem`);
        const secure = https.createServer({{ key: pem, cert: pem }}, (req, res) => res.end('secure'));
        const outcome = require('events').once(secure.listen({port}, '127.0.0.1'), 'listening');
        outcome.catch(() => {{}});
        module.exports = (req, res) => outcome.then(
            () => https.get('https://localhost:{port}', {{ ca: pem, family: 4 }}, (answer) => answer.pipe(res)),
            (error) => res.end(error.message));"
    );
    let grant = format!("['127.0.0.1:{port}']");
    let settings = format!("tenants.a.permissions = {{ listen = {grant}, connect = {grant} }}");
    let identity = include_str!("../js/tls/certificates/self_signed.pem");
    let server = Server::start(&[
        ("isoproc.toml", &settings),
        ("a/identity.pem", identity),
        ("a/index.cjs", &source),
        ("b/identity.pem", identity),
        ("b/index.cjs", &source),
    ]);
    assert_eq!(server.get("a", "/").body, "secure");
    assert!(server.get("b", "/").body.contains("An https server needs a port of its own"));
}
