//! Whose the data is, as a tenant's folder comes and goes.

use std::fs;

use serde_json::json;

use super::{APP, WRANGLER, get, put, run, start, stop};
use crate::harness::{Server, eventually};

const HELD: &str = "its KV data is held back";

fn deploy(server: &Server, folder: &str) {
    server.write(&format!("{folder}/wrangler.toml"), WRANGLER);
    server.write(&format!("{folder}/index.mjs"), APP);
}

/// When the store will hold back the data of the tenant `a`, if its folder has been seen gone.
fn held_from(server: &Server) -> Option<i64> {
    let store = rusqlite::Connection::open(server.path(super::STORE)).unwrap();
    store.query_row("SELECT held_from FROM kv_tenants WHERE name = 'a'", [], |row| row.get(0)).unwrap()
}

#[test]
fn deploys_keep_the_data_even_if_the_folder_is_gone_for_a_moment() {
    let server = start("server.kv_hold_after = '1h'");
    assert_eq!(put(&server, "a", "kept"), "null");
    fs::remove_dir_all(server.path("a")).unwrap();
    eventually(|| held_from(&server).is_some());
    deploy(&server, ".releases/1");
    server.link("a", ".releases/1");
    eventually(|| held_from(&server).is_none());
    assert_eq!(get(&server, "a"), r#""kept""#);

    deploy(&server, ".releases/2");
    server.link("a", ".releases/2");
    assert_eq!(server.ask_admin("POST /tenants/a/reload").status, 200);
    assert_eq!(get(&server, "a"), r#""kept""#);
}

#[test]
fn the_data_of_a_removed_tenant_is_held_until_the_operator_adopts_or_deletes_it() {
    let server = start("server.kv_hold_after = '1ms'");
    for tenant in ["a", "b"] {
        assert_eq!(put(&server, tenant, "old"), "null");
        fs::remove_dir_all(server.path(tenant)).unwrap();
    }
    eventually(|| server.log().matches(HELD).count() == 2);
    let orphan = json!({ "state": "orphaned", "owner": null, "keys": 1, "bytes": 6 });
    assert_eq!(server.ask_admin("GET /kv").json(), json!({ "tenants": { "a": orphan, "b": orphan } }));
    assert_eq!(server.ask_admin("POST /tenants/a/kv/adopt").status, 409);

    // The new folders arrive while the server is down.
    let directory = stop(server);
    let fresh = super::two_tenants("");
    for tenant in ["a", "b"] {
        fs::rename(fresh.path().join(tenant), directory.path().join(tenant)).unwrap();
    }
    let server = Server::start_in(directory, &[]);
    for call in ["get('key')", "list()", "put('key', 'new')", "delete('key')"] {
        let answer = run(&server, "a", &format!("return KV.{call}"));
        assert!(answer.starts_with("ERR_KV_HELD"), "{answer}");
        assert!(answer.contains("POST /tenants/a/kv/adopt") && answer.contains("DELETE /tenants/a/kv"));
    }
    assert_eq!(server.ask_admin("GET /tenants/a/kv").json()["state"], "held");
    assert_eq!(server.ask_admin("GET /tenants/a/kv/adopt").status, 405);

    let adopted = server.ask_admin("POST /tenants/a/kv/adopt").json();
    assert_eq!(
        (&adopted["state"], &adopted["namespaces"]),
        (&json!("active"), &json!({ "same": { "keys": 1 } }))
    );
    assert_eq!(
        server.ask_admin("DELETE /tenants/b/kv").json(),
        json!({ "deleted": { "keys": 1, "bytes": 6 } })
    );
    assert_eq!([get(&server, "a"), get(&server, "b")], [r#""old""#, "null"]);
    assert_eq!([put(&server, "b", "new"), get(&server, "b")], ["null", r#""new""#]);
}

#[test]
fn a_named_owner_decides_whatever_happens_to_the_folder() {
    let server = start("server.kv_hold_after = '1ms'\ntenants.a.owner = 'ada'");
    for tenant in ["a", "b"] {
        assert_eq!(put(&server, tenant, "first"), "null");
        fs::remove_dir_all(server.path(tenant)).unwrap();
    }
    server.await_log(HELD);
    deploy(&server, "a");
    assert_eq!(get(&server, "a"), r#""first""#);

    server.write("a.toml", "owner = 'bob'");
    assert_eq!(server.ask_admin("POST /tenants/a/reload").status, 200);
    assert!(get(&server, "a").starts_with("ERR_KV_HELD"));
    assert_eq!(server.ask_admin("POST /tenants/a/kv/adopt").json()["owner"], "bob");
    assert_eq!(
        run(&server, "a", "const value = await KV.get('key'); await KV.delete('key'); return value"),
        r#""first""#
    );

    // With no keys there is nothing to inherit.
    server.write("a.toml", "owner = 'cy'");
    assert_eq!(server.ask_admin("POST /tenants/a/reload").status, 200);
    assert_eq!([put(&server, "a", "second"), get(&server, "a")], ["null", r#""second""#]);
}
