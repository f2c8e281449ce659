//! Whose the data is, as a tenant's folder comes and goes.

use std::fs;

use serde_json::json;

use super::{APP, STORE, WRANGLER, command, get, put, run, start, stop};
use crate::harness::{Server, eventually};
use crate::postgres::also_on_postgres;

also_on_postgres!(
    deploys_keep_the_data_even_if_the_folder_is_gone_for_a_moment,
    the_data_of_a_removed_tenant_is_held_until_the_operator_adopts_or_deletes_it,
    a_named_owner_decides_whatever_happens_to_the_folder,
    nothing_is_held_when_all_folders_vanish_together_but_a_last_tenant_is,
);

const HELD: &str = "its KV data is held back";

fn deploy(server: &Server, folder: &str) {
    server.write(&format!("{folder}/wrangler.toml"), WRANGLER);
    server.write(&format!("{folder}/index.mjs"), APP);
}

fn state_of(server: &Server, tenant: &str) -> serde_json::Value {
    server.ask_admin(&format!("GET /tenants/{tenant}/kv")).json()["state"].clone()
}

/// Keeps `a` and `b` from being the only tenants, whose vanishing together holds nothing.
fn start_with_third(settings: &str) -> Server {
    let directory = super::two_tenants(settings);
    fs::create_dir(directory.path().join("c")).unwrap();
    fs::write(directory.path().join("c/index.mjs"), APP).unwrap();
    Server::start_in(directory.into(), &[])
}

#[test]
fn deploys_keep_the_data_even_if_the_folder_is_gone_for_a_moment() {
    let server = start("server.kv_hold_after = '1h'");
    assert_eq!(put(&server, "a", "kept"), "null");
    fs::remove_dir_all(server.path("a")).unwrap();
    assert_eq!(state_of(&server, "a"), "orphaned");
    deploy(&server, ".releases/1");
    server.link("a", ".releases/1");
    assert_eq!(get(&server, "a"), r#""kept""#);

    deploy(&server, ".releases/2");
    server.link("a", ".releases/2");
    assert_eq!(server.ask_admin("POST /tenants/a/reload").status, 200);
    assert_eq!(get(&server, "a"), r#""kept""#);
}

#[test]
fn the_data_of_a_removed_tenant_is_held_until_the_operator_adopts_or_deletes_it() {
    let server = start_with_third("server.kv_hold_after = '1ms'");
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
    eventually(|| server.log().matches("still held back").count() == 2);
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
    let server = start_with_third("server.kv_hold_after = '1ms'\ntenants.a.owner = 'ada'");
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

#[test]
fn no_new_code_gets_an_owners_data_while_the_settings_cannot_be_read() {
    for (file, prefix) in [("a.toml", ""), ("isoproc.toml", "[tenants.a]\n")] {
        let directory = super::two_tenants("");
        fs::write(directory.path().join(file), format!("{prefix}owner = 'ada'")).unwrap();
        let server = Server::start_in(directory.into(), &[]);
        assert_eq!(put(&server, "a", "of ada"), "null");
        server.write(file, format!("{prefix}owner = 'bob'\nmemroy = '1GiB'"));
        server.await_log("memroy");
        server.write("a/index.mjs", format!("globalThis.isBob = true; {APP}"));
        let read_as_bob = || run(&server, "a", "return globalThis.isBob ? KV.get('key') : 'not bob'");
        eventually(|| {
            assert_eq!(read_as_bob(), r#""not bob""#);
            server.log().contains("`owner` is in doubt")
        });
        assert_eq!([read_as_bob(), get(&server, "b")], [r#""not bob""#, "null"]);
        server.write(file, format!("{prefix}owner = 'bob'"));
        eventually(|| read_as_bob().starts_with("ERR_KV_HELD"));
    }
}

#[test]
fn a_restore_holds_the_names_that_have_changed_hands_since_the_backup() {
    let server = start_with_third("server.kv_hold_after = '1ms'");
    let tenants = ["deleted", "emptied", "held"];
    for tenant in tenants.into_iter().chain(["a"]) {
        deploy(&server, tenant);
        assert_eq!(put(&server, tenant, "old"), "null");
    }
    assert_eq!(command(server.directory.path(), &["--backup", ".backup"]).code, Some(0));
    assert_eq!(run(&server, "emptied", "await KV.delete('key')"), "null");
    assert_eq!(server.ask_admin("DELETE /tenants/deleted/kv").status, 200);
    for tenant in ["emptied", "held"] {
        fs::remove_dir_all(server.path(tenant)).unwrap();
    }
    let store = rusqlite::Connection::open(server.path(STORE)).unwrap();
    eventually(|| store.query_row("SELECT sum(was_removed) FROM kv_tenants", [], |row| row.get(0)) == Ok(2));
    tenants.iter().for_each(|tenant| deploy(&server, tenant));
    eventually(|| put(&server, "emptied", "new") == "null");

    // The first restore must not make the store forget what the second needs.
    for _ in 0..2 {
        let outcome = command(server.directory.path(), &["--restore", ".backup"]);
        for tenant in tenants {
            assert!(
                outcome.code == Some(0) && outcome.stderr.contains(&format!("{tenant:?}")),
                "{outcome:?}"
            );
            assert!(get(&server, tenant).starts_with("ERR_KV_HELD"), "{tenant}");
        }
        assert_eq!(get(&server, "a"), r#""old""#);
    }
    fs::remove_dir_all(server.path("deleted")).unwrap();
    assert_eq!(server.ask_admin("POST /kv/adopt").json(), json!({ "adopted": ["emptied", "held"] }));
    assert_eq!(get(&server, "held"), r#""old""#);
}

#[test]
fn nothing_is_held_when_all_folders_vanish_together_but_a_last_tenant_is() {
    let server = start("server.kv_hold_after = '300ms'");
    for tenant in ["a", "b"] {
        assert_eq!(put(&server, tenant, "kept"), "null");
    }
    let rename = |from, to| fs::rename(server.path(from), server.path(to)).unwrap();
    rename("a", ".a");
    rename("b", ".b");
    server.await_log("all tenants' folders are missing");
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(!server.log().contains(HELD));
    rename(".a", "a");
    server.await_log(HELD);
    assert_eq!(get(&server, "a"), r#""kept""#);

    // An emptied folder counts as gone.
    server.write("a/.gitignore", "");
    for file in ["a/index.mjs", "a/wrangler.toml"] {
        fs::remove_file(server.path(file)).unwrap();
    }
    eventually(|| server.log().matches(HELD).count() == 2);
    deploy(&server, "a");
    assert!(get(&server, "a").starts_with("ERR_KV_HELD"));
}

#[test]
fn a_folder_that_returns_while_the_server_is_down_is_not_held() {
    let server = start("server.kv_hold_after = '1h'");
    assert_eq!(put(&server, "a", "kept"), "null");
    fs::rename(server.path("a"), server.path(".a")).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    let directory = stop(server);
    let store = rusqlite::Connection::open(directory.path().join(STORE)).unwrap();
    assert_eq!(
        store.query_row("SELECT was_removed + changed_hands FROM kv_tenants", [], |row| row.get(0)),
        Ok(0)
    );
    fs::rename(directory.path().join(".a"), directory.path().join("a")).unwrap();
    assert_eq!(get(&Server::start_in(directory, &[]), "a"), r#""kept""#);
}

#[test]
fn holds_are_placed_and_enforced_while_the_writer_is_stalled() {
    let server = start_with_third("server.kv_hold_after = '1ms'");
    for tenant in ["a", "b"] {
        assert_eq!(put(&server, tenant, "old"), "null");
    }
    let store = rusqlite::Connection::open(server.path(STORE)).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    for (count, tenant) in (1..).zip(["a", "b"]) {
        fs::remove_dir_all(server.path(tenant)).unwrap();
        eventually(|| server.log().matches(HELD).count() == count);
        deploy(&server, tenant);
        assert!(get(&server, tenant).starts_with("ERR_KV_HELD"));
    }
    drop(store);
    eventually(|| state_of(&server, "a") == "held" && state_of(&server, "b") == "held");
}

#[test]
fn a_state_folder_serves_one_folder_of_tenants_at_a_time() {
    let first = start("");
    let state = first.path(".isoproc");
    let other = super::two_tenants("");
    let options = ["--state", state.to_str().unwrap()];
    let twin = Server::start_in(first.directory.clone(), &[]);
    let _kept = stop(first);
    let outcome = command(other.path(), &[options, ["--listen", "0"]].concat());
    assert!(outcome.code == Some(1) && outcome.stderr.contains("in use by a running server"), "{outcome:?}");
    stop(twin);
    assert_eq!(put(&Server::start_in(other.into(), &options), "a", ""), "null");
}

#[test]
fn a_server_in_a_developers_project_leaves_its_data_alone() {
    let directory = super::two_tenants("server.kv_hold_after = '1ms'");
    fs::write(directory.path().join("index.mjs"), APP).unwrap();
    fs::write(directory.path().join("wrangler.toml"), WRANGLER).unwrap();
    let dev = Server::start_dev(directory, ".");
    assert_eq!(put(&dev, "any", "kept"), "null");
    let server = Server::start_in(dev.directory.clone(), &[]);
    assert_eq!(put(&server, "a", ""), "null");
    fs::remove_dir_all(server.path("a")).unwrap();
    eventually(|| get(&server, "b") == "null" && server.log().contains(HELD));
    stop(server);
    assert_eq!(get(&dev, "any"), r#""kept""#);
}

#[test]
fn an_only_tenant_is_not_held_while_its_disk_is_late() {
    let outside = tempfile::TempDir::new().unwrap();
    let state = outside.path().join("state");
    let start = |directory| Server::start_in(directory, &["--state", state.to_str().unwrap()]);
    let server = start(tempfile::TempDir::new().unwrap().into());
    deploy(&server, "a");
    assert_eq!(put(&server, "a", "kept"), "null");
    let directory = stop(server);
    fs::remove_dir_all(directory.path().join("a")).unwrap();
    let server = start(directory);
    server.await_log("all tenants' folders are missing");
    deploy(&server, "a");
    assert_eq!(get(&server, "a"), r#""kept""#);
}
