//! Static files, as the server sends them. `src/assets/tests.rs` has the rules for finding one.

use crate::harness::{Server, eventually, handler};

#[test]
fn files_are_served_without_starting_the_isolate() {
    let code = handler(
        "if (path === '/index.html') return env.FILES.fetch(request);
        const file = await env.FILES.fetch(new URL(path === '/page' ? '/about.html' : '/large.txt', request.url));
        return new Response(file.body, { headers: { 'x-status': file.status } });",
    );
    let large = "0123456789".repeat(1 << 20);
    let server = Server::start(&[
        (
            "a/wrangler.toml",
            "main = 'public/main.mjs'\nassets = { directory = 'public', binding = 'FILES', run_worker_first = ['/index.html', '/page'] }",
        ),
        ("a/public/main.mjs", &code),
        ("a/public/index.html", ""),
        ("a/public/about.html", "about"),
        ("a/public/large.txt", &large),
    ]);
    let mut client = server.connect();
    let reply = client.get("a", "/about");
    assert_eq!((&*reply.body, reply.header("content-type")), ("about", "text/html; charset=utf-8"));
    assert!(client.get("a", "/large.txt").body == large);
    let head = client.send("HEAD /large.txt HTTP/1.1\r\nhost: a.localhost\r\n\r\n").head();
    assert_eq!(head.header("content-length"), "10485760");
    let etag = head.header("etag");
    let cached = client
        .send(format!("GET /large.txt HTTP/1.1\r\nhost: a.localhost\r\nif-none-match: {etag}\r\n\r\n"))
        .head();
    assert_eq!(cached.status, 304);
    let part = client.send("GET /large.txt HTTP/1.1\r\nhost: a.localhost\r\nrange: bytes=-3\r\n\r\n").reply();
    assert_eq!((&*part.body, part.header("content-range")), ("789", "bytes 10485757-10485759/10485760"));
    let record = server.record_of(&reply);
    assert_eq!((&record["tenant"], &record["status"]), (&"a".into(), &200.into()));
    assert_eq!(server.stats()["tenants"]["a"]["isolates"], 0);

    let page = client.get("a", "/page");
    assert_eq!((&*page.body, page.header("x-status")), ("about", "200"));
    assert_eq!(server.record_of(&page)["version"], record["version"]);
    assert_eq!(client.get("a", "/index.html").header("location"), "/");
    // The entry is not a static file, though it is among them.
    assert!(client.get("a", "/main.mjs").body == large);
}

#[test]
fn the_binding_follows_no_redirect_to_another_site() {
    let code = handler(
        "const { status, headers } = await env.FILES.fetch(request.url);
        return new Response(`${status} ${headers.get('location')}`);",
    );
    let server = Server::start(&[
        (
            "a/wrangler.toml",
            "main = 'main.mjs'\nassets = { directory = 'public', binding = 'FILES', run_worker_first = true }",
        ),
        ("a/main.mjs", &code),
        ("a/public/_redirects", "/here /x.txt\n/away https://other.example/x.txt"),
        ("a/public/x.txt", "x"),
    ]);
    let mut client = server.connect();
    assert_eq!(client.get("a", "/here").body, "200 null");
    assert_eq!(client.get("a", "/away").body, "302 https://other.example/x.txt");
}

#[test]
fn the_assets_setting_serves_a_folder_of_any_app() {
    let settings = "[tenants.node]\nassets = 'public'\n\
        [tenants.spa]\nassets = { directory = 'build', not_found_handling = 'single-page-application' }\n\
        [tenants.linked]\nassets = 'out'\n[tenants.page]\nmain = 'index.html'";
    let server = Server::start(&[
        ("isoproc.toml", settings),
        ("node/index.cjs", "module.exports = (request, response) => response.end('code');"),
        ("node/public/a.css", "file"),
        ("spa/build/index.html", "shell"),
        ("linked/readme", ""),
        ("page/index.html", "page"),
        ("page/index.js", "document.title = 'for browsers';"),
        ("bare/index.html", "bare"),
    ]);
    server.link("linked/out", "../node/public");
    let asked = [("node", "/a.css"), ("node", "/b.css"), ("spa", "/any/route"), ("page", "/"), ("bare", "/")];
    assert_eq!(
        asked.map(|(name, path)| server.get(name, path).body),
        ["file", "code", "shell", "page", "bare"]
    );
    assert_eq!(server.get("bare", "/missing").status, 404);
    assert_eq!(server.get("linked", "/a.css").failure(), (500, "startup"));
    server.await_log("the setting `assets` names out, which is outside the tenant's folder");
}

#[test]
fn a_site_follows_its_folder_and_a_download_keeps_its_file() {
    let old = "a".repeat(32 << 20);
    let server = Server::start(&[("a/index.html", "one"), ("a/large.txt", &old)]);
    let mut download = server.begin("a", "/large.txt");
    std::io::BufRead::fill_buf(&mut download.0).unwrap();
    std::fs::remove_file(server.path("a/large.txt")).unwrap();
    server.write("a/index.html", "two");
    server.write("a/_headers", "/*\n  X-New: yes");
    eventually(|| server.get("a", "/").header("x-new") == "yes");
    assert_eq!(server.get("a", "/").body, "two");
    assert!(download.reply().body == old);
}

#[test]
fn files_are_served_while_the_code_fails_to_load() {
    let server = Server::start(&[
        ("a.toml", "assets = 'public'"),
        ("a/index.mjs", "nope;"),
        ("a/public/a.txt", "file"),
    ]);
    for _ in 0..2 {
        assert_eq!(server.get("a", "/a.txt").body, "file");
        assert_eq!(server.get("a", "/").failure(), (500, "startup"));
    }
    server.write("a/index.mjs", crate::harness::HELLO);
    server.await_body("a", "hello");
}
