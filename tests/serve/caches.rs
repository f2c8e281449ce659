//! `caches`: HTTP's rules, which `caches.mjs` checks from inside a tenant, and whose cache it is.

use std::collections::BTreeSet;

use crate::harness::{Server, eventually, handler};

#[test]
fn responses_are_stored_and_found_by_the_rules_and_within_the_limit() {
    let server = Server::start(&[
        ("isoproc.toml", "limits.cache = '1MiB'"),
        ("app/index.mjs", include_str!("caches.mjs")),
    ]);
    for case in
        "storing contents expiry keys vary conditions mistakes eviction oversized concurrent".split(' ')
    {
        assert_eq!(server.get("app", &format!("/{case}")).body, "passed", "{case}");
    }
}

/// `/put` stores the version's name. Any path answers with that name and what is stored.
fn tenant(version: &str) -> String {
    handler(&format!(
        "if (path === '/exit') process.exit(1);
        const key = 'https://example.com/';
        const headers = {{ 'cache-control': 'max-age=600', isolate: globalThis.id ??= crypto.randomUUID() }};
        if (path === '/put') await caches.default.put(key, new Response('{version}', {{ headers }}));
        if (path === '/slow') await sleep(100);
        return new Response('{version} ' + await (await caches.default.match(key))?.text(), {{ headers }});"
    ))
}

#[test]
fn a_cache_is_one_tenants_and_outlives_its_isolates() {
    let server = Server::start(&[
        ("isoproc.toml", "[tenants.app]\nisolates = 2\n[tenants.none]\ncache = '0B'"),
        ("app/index.js", &tenant("one")),
        ("other/index.js", &tenant("other")),
        ("none/index.js", &tenant("none")),
    ]);
    assert_eq!(server.get("app", "/put").body, "one one");
    assert_eq!(server.get("other", "/").body, "other undefined");
    assert_eq!(server.get("none", "/put").body, "none undefined");

    let mut isolates = BTreeSet::new();
    eventually(|| {
        for reply in [(); 2].map(|()| server.begin("app", "/slow")).map(|mut client| client.reply()) {
            assert_eq!(reply.body, "one one");
            isolates.insert(reply.header("isolate").to_owned());
        }
        isolates.len() == 2
    });

    assert_eq!(server.get("other", "/put").body, "other other");
    assert_eq!(server.get("other", "/exit").status, 500);
    server.await_body("other", "other other");

    server.write("app/index.js", tenant("second"));
    server.await_body("app", "second one");
    server.write("app.toml", "cache = '0B'");
    server.await_body("app", "second undefined");
}

#[test]
fn a_cache_goes_when_its_tenant_is_evicted() {
    let server =
        Server::start(&[("isoproc.toml", "server.evict_after = '300ms'"), ("app/index.js", &tenant("one"))]);
    assert_eq!(server.get("app", "/put").body, "one one");
    eventually(|| server.stats()["tenants"]["app"]["isolates"].as_u64().unwrap_or(0) == 0);
    assert_eq!(server.get("app", "/").body, "one undefined");
}
