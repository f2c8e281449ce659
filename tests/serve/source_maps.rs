//! Source maps in tenants: the log, permissions and the memory limit.

use serde_json::json;

use crate::harness::{Server, handler};

/// Every position in the handler's line leads to the start of line 2 of `app.ts`.
fn map(padding: usize) -> String {
    let content = format!("\noriginal();\n{}", "x".repeat(padding));
    json!({ "version": 3, "sources": ["app.ts"], "sourcesContent": [content], "mappings": "AACA" })
        .to_string()
}

fn tenant(map_url: &str) -> String {
    let body = "
        if (path === '/throw') throw new Error('thrown');
        if (path === '/log') console.error(new Error('logged'));
        if (path === '/fill') for (let i = 0; i < 11; i++) (globalThis.kept ??= []).push(new Uint8Array(10 << 20));
        if (path === '/churn') for (let i = 0; i < 50; i++) { new Uint8Array(4 << 20); await sleep(1); }
        return new Response(`${globalThis.kept?.length} ${new Error().stack.split('\\n')[1].split('/').at(-1)}`);";
    format!("{}\n//# sourceMappingURL={map_url}", handler(&body.replace('\n', " ")))
}

#[test]
fn the_log_shows_original_places() {
    let server = Server::start(&[("a/index.js", &tenant("index.map")), ("a/index.map", &map(0))]);
    assert_eq!(server.get("a", "/log").body, "undefined app.ts:2:1)");
    server.await_log("/a/app.ts:2:1");
    assert_eq!(server.get("a", "/throw").status, 500);
    server.await_log("original();");
    assert!(!server.log().contains("index.js:1"));
}

#[test]
fn a_map_outside_the_permissions_or_over_the_limit_is_not_read() {
    let server = Server::start(&[
        ("owner/index.js", &tenant("index.map")),
        ("owner/index.map", &map(0)),
        ("relative/index.js", &tenant("../owner/index.map")),
        ("linked/index.js", &tenant("index.map")),
        ("huge/index.js", &tenant("index.map")),
        ("huge/index.map", &map(33 << 20)),
    ]);
    server.link("linked/index.map", "../owner/index.map");
    assert_eq!(server.get("owner", "/").body, "undefined app.ts:2:1)");
    for name in ["relative", "linked", "huge"] {
        assert!(server.get(name, "/").body.starts_with("undefined index.js:1:"), "{name}");
    }
}

#[test]
fn a_large_map_gives_way_to_the_tenants_own_memory() {
    let server = Server::start(&[("a/index.js", &tenant("index.map")), ("a/index.map", &map(30 << 20))]);
    assert_eq!(server.get("a", "/").body, "undefined app.ts:2:1)");
    // 110 MiB and the map are more than the limit. The count shows that the isolate is still the same.
    for path in ["/fill", "/churn", "/log", "/churn"] {
        let reply = server.get("a", path);
        assert!(reply.body.starts_with("11 "), "{path}: {reply:?}");
    }
}
