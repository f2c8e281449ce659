//! What a tenant may be, what it is given, and when it is in memory.

use std::collections::BTreeSet;

use serde_json::json;

use crate::common;
use crate::harness::{HELLO, Server, eventually, handler, under_load};
use crate::websocket_client::Socket;

#[test]
fn every_kind_of_entry_and_name_is_served() {
    let server = Server::start(&[
        (
            "isoproc.toml",
            "\u{feff}server.domains = ['x']\r\n[tenants.\"my app\"]\r\nhosts = ['Shop.Example.com', 'bücher.example']\r\n",
        ),
        ("esm/index.js", HELLO),
        ("cjs/index.cjs", "module.exports = { word: 'hello', fetch() { return new Response(this.word); } };"),
        (
            "compiled/index.js",
            "exports.__esModule = true; exports.default = { fetch: () => new Response('hello') };",
        ),
        (
            "typed/index.ts",
            "import word from 'dep'; await 0; export default { fetch: (_: Request): Response => new Response(word) };",
        ),
        ("typed/node_modules/dep/index.js", "module.exports = 'hello';"),
        ("MyApp/index.mjs", &format!("\u{feff}{HELLO}\r\n")),
        ("café/index.mjs", HELLO),
        ("my app/index.mjs", HELLO),
    ]);
    for host in [
        "esm.x",
        "cjs.x",
        "compiled.x",
        "typed.x",
        "myapp.x",
        "xn--caf-dma.x",
        "shop.example.com:80",
        "xn--bcher-kva.example",
    ] {
        assert_eq!(
            server.connect().send(format!("GET / HTTP/1.1\r\nhost: {host}\r\n\r\n")).reply().body,
            "hello",
            "{host}"
        );
    }
}

#[test]
fn the_examples_work() {
    let directory = common::write_files(&[]);
    let copy =
        std::process::Command::new("cp").args(["-r", "examples/tenants/."]).arg(directory.path()).status();
    assert!(copy.unwrap().success());
    let server = Server::start_in(directory.into(), &[]);
    assert_eq!(server.get("hello", "/?name=Ada").body, "Good day, Ada!\n");
    assert_eq!(server.get("primes", "/?below=1000").json(), json!({ "below": 1000, "primes": 168 }));
    let put = server
        .connect()
        .send("PUT /milk HTTP/1.1\r\nhost: notes.localhost\r\ncontent-length: 3\r\n\r\nbuy")
        .reply();
    assert_eq!((put.status, &*server.get("notes", "/milk").body), (204, "buy"));
    let mut chat = Socket::open(server.port, "chat", "/room?name=Ada");
    assert_eq!(chat.text(), r#"{"name":"Ada","text":"has joined"}"#);
    let mut clock = server.begin("clock", "/");
    assert_eq!(
        (clock.head().header("content-type"), &clock.chunk().unwrap()[..6]),
        ("text/event-stream", "data: ")
    );
}

#[test]
fn a_tenant_sees_its_own_environment_and_nothing_else() {
    let show = handler("return Response.json([env, { ...process.env }]);");
    let server = Server::start(&[
        (
            "isoproc.toml",
            "[env]\nA = 'all'\nB = 'all'\n[tenants.a.env]\nB = { env = 'FROM_OUTSIDE' }\nC = 'common'",
        ),
        ("a.toml", "[env]\nC = { file = '.secrets/c' }"),
        (".secrets/c", "\u{feff}secret \r\n\r\n"),
        ("a/index.mjs", &show),
        ("b/index.mjs", &show),
        ("b/isoproc.toml", "[env]\nA = 'mine'"),
    ]);
    for (tenant, env) in [
        ("a", json!({ "A": "all", "B": "outside", "C": "secret" })),
        ("b", json!({ "A": "all", "B": "all" })),
    ] {
        assert_eq!(server.get(tenant, "/").json(), json!([env, env]));
    }
}

#[test]
fn permissions_are_per_tenant_and_never_reach_the_admin_listener() {
    let attempt = handler(
        "const [fs, [, what, port]] = [await import('node:fs'), path.split('/')];
        const actions = { read: () => fs.readFileSync('../pooled/word', 'utf8'), import: async () => (await import('dep')).default,
          write: () => (fs.writeFileSync('../data/x', 'x'), 'written'), dial: async () => (await fetch(`http://127.0.0.1:${port}/healthz`)).status };
        try { return new Response(await actions[what]()); } catch (error) { return new Response((error.cause ?? error).code); }",
    );
    let server = Server::start(&[
        (
            "trusted.toml",
            "[permissions]\nread = ['pooled', 'node_modules']\nwrite = ['data']\nconnect = ['127.0.0.0/8']",
        ),
        ("pooled/word", "pooled"),
        ("data/old", ""),
        ("node_modules/dep/index.js", "module.exports = 'dep';"),
        ("trusted/index.mjs", &attempt),
        ("plain/index.mjs", &attempt),
    ]);
    const DENIED: &str = "ERR_ACCESS_DENIED";
    let paths = [
        "/read".into(),
        "/import".into(),
        "/write".into(),
        format!("/dial/{}", server.port),
        format!("/dial/{}", server.admin),
    ];
    assert_eq!(
        paths.each_ref().map(|path| server.get("trusted", path).body),
        ["pooled", "dep", "written", "404", DENIED]
    );
    assert_eq!(
        paths.each_ref().map(|path| server.get("plain", path).body),
        [DENIED, "ERR_MODULE_NOT_FOUND", DENIED, DENIED, DENIED]
    );
}

#[test]
fn a_tenant_may_have_several_isolates() {
    let body = "globalThis.own ??= Math.random(); return new Response(new ReadableStream({ start: (c) => c.enqueue(new TextEncoder().encode(`${own}`)) }));";
    let server = Server::start(&[("a.toml", "isolates = 3"), ("a/index.mjs", &handler(body))]);
    let open: Vec<_> = (0..6)
        .map(|_| server.begin("a", "/"))
        .map(|mut client| (client.head(), client.chunk().unwrap(), client))
        .collect();
    assert_eq!(open.iter().map(|(_, own, _)| own).collect::<BTreeSet<_>>().len(), 3);
}

#[test]
fn an_idle_tenant_shrinks_and_is_then_evicted() {
    let body = "let junk = Array.from({ length: 5e5 }, () => ({})); await sleep(100); return Response.json((globalThis.count = (globalThis.count ?? junk.length - 5e5) + 1));";
    let server = Server::start(&[
        ("isoproc.toml", "[server]\nshrink_after = '100ms'"),
        ("a/index.mjs", &handler(body)),
    ]);
    assert_eq!(server.get("a", "/").body, "1");
    eventually(|| server.stats()["tenants"]["a"]["memory_bytes"].as_u64().unwrap() < 8 << 20);
    assert_eq!(server.get("a", "/").body, "2");
    server.write("isoproc.toml", "[server]\nevict_after = '100ms'");
    eventually(|| server.stats()["tenants"]["a"].is_null());
    assert!(!server.ask_admin("GET /metrics").body.contains("tenant=\"a\""));
    assert_eq!(server.get("a", "/").body, "1");
}

#[test]
fn more_tenants_than_fit_all_answer() {
    const CEILING: u64 = 192 << 20;
    let server = Server::start(&[("isoproc.toml", "[server]\nmemory = '192MiB'")]);
    let names: Vec<_> = (0..400).map(|n| format!("t{n}")).collect();
    names.iter().for_each(|name| server.write(&format!("{name}/index.mjs"), HELLO));
    under_load(server.port, &["t0", "t1"], || {
        names.iter().for_each(|name| assert_eq!(server.get(name, "/").body, "hello"))
    });
    let stats = server.stats();
    assert!(
        stats["resident_bytes"].as_u64().unwrap() < CEILING && stats["evictions"].as_u64().unwrap() > 100,
        "{}",
        stats["resident_bytes"]
    );
}

#[test]
fn no_builtin_counts_on_another_having_been_loaded() {
    let server = Server::start(&[]);
    for (index, expression) in [
        "structuredClone({ a: 1 }).a",
        "await (await import('isoproc')).go(() => 1)",
        "await ((channel) => (channel.send(1), channel.recv()))((await import('isoproc')).chan(1))",
        "await structuredClone(new Blob(['1'])).text()",
        "await new Request('http://a', { method: 'PUT', body: new Blob(['1']).stream() }).text()",
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("t{index}");
        server.write(&format!("{name}/index.mjs"), handler(&format!("return new Response({expression});")));
        assert_eq!(server.get(&name, "/").body, "1", "{expression}");
    }
}
