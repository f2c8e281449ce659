//! Uploaded tenants: deploys, secrets, rollbacks, and what is kept of them.

mod access;
mod bad_input;
pub mod client;
pub mod tails;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use self::client::{Api, MODULE, assert_refused, kill, result, run, start, start_in};
use crate::common;
use crate::harness::{HELLO, Server, eventually, saying, under_load};
use crate::kv::APP;
use crate::postgres::also_on_postgres;

also_on_postgres!(
    an_upload_has_its_modules_static_files_and_bindings,
    a_version_that_fails_to_load_changes_nothing,
    no_request_fails_during_deploys_and_each_is_live_when_it_is_acknowledged,
    secrets_belong_to_versions_and_are_never_shown,
    what_is_acknowledged_survives_a_kill_and_the_loss_of_the_cache,
    only_so_many_versions_are_kept,
    a_built_folder_is_deployed_as_an_archive,
    a_schedule_is_kept_across_versions,
    kv_is_the_same_through_the_api,
    a_namespace_of_the_operators_goes_to_the_first_tenant_that_binds_it,
);

#[test]
fn an_upload_has_its_modules_static_files_and_bindings() {
    let server = start(&[("shop.toml", "permissions.call = ['prices']"), ("prices/index.mjs", &saying("9"))]);
    let api = Api::operator(&server);
    let code = "import text from './a [1].js'; import bytes from './f/é.ttf'; import { two } from './two';
        export default { async fetch(request, env) {
          const [page, price] = await Promise.all([env.FILES.fetch('http://x/a.txt'), env.PRICES.fetch('http://x/')]);
          return Response.json([text, bytes.byteLength, two, env.TEXT, env.JSON, await page.text(), await price.text()]);
        } };";
    let files = [("/a.txt", "a"), ("/ü b/index.html", "page"), ("/copy.txt", "a")];
    let (ticket, sent) = api.upload_assets("shop", &files);
    assert_eq!(sent, 2);
    let metadata = json!({
        "assets": { "jwt": ticket, "config": { "_redirects": "/old /a.txt 301", "_headers": "/*\n  x-a: b" } },
        "bindings": [
            { "type": "plain_text", "name": "TEXT", "text": "é" },
            { "type": "json", "name": "JSON", "json": { "n": [1] } },
            { "type": "assets", "name": "FILES" },
            { "type": "service", "name": "PRICES", "service": "prices" },
        ],
    });
    let modules = [
        ("a [1].js", "text/plain", &b"not code"[..]),
        ("./f/é.ttf", "application/octet-stream", &[0, 255, 1]),
        ("two", MODULE, b"export const two = 2"),
    ];
    let version = result(api.upload("shop", code, metadata, &modules))["deployment_id"].take();
    let reply = server.get("shop", "/");
    assert_eq!(reply.json(), json!(["not code", 3, 2, "é", { "n": [1] }, "a", "9"]));
    assert_eq!(server.record_of(&server.get("shop", "/a.txt"))["version"], version);
    let page = server.get("shop", "/%C3%BC%20b/");
    assert_eq!((&*page.body, page.header("x-a"), server.get("shop", "/old").status), ("page", "b", 301));

    // A site needs no code, and only its new files are sent.
    let (ticket, sent) = api.upload_assets("shop", &[files[0], ("/new.txt", "new")]);
    let metadata = json!({ "assets": { "jwt": ticket } }).to_string();
    result(api.form("PUT workers/scripts/shop", &[("metadata", "application/json", metadata.as_bytes())]));
    assert_eq!(
        (sent, &*server.get("shop", "/new.txt").body, server.get("shop", "/copy.txt").status),
        (1, "new", 404)
    );
}

#[test]
fn a_version_that_fails_to_load_changes_nothing() {
    let server = start(&[("isoproc.toml", "limits.startup = '1s'")]);
    let api = Api::operator(&server);
    assert_refused(api.upload("shop", "export default {", json!({}), &[]), 400, "SyntaxError");
    assert_eq!((server.get("shop", "/").status, api.admin("GET /tenants")), (404, json!({ "tenants": {} })));

    api.deploy("shop", APP);
    run(server.port, "shop", "globalThis.life = 1; await KV.put('key', 'kept')");
    let writes = "import { env } from 'cloudflare:workers';
        const found = await env.KV.get('key'); await env.KV.put('key', 'lost'); throw new Error(found)";
    let metadata = json!({ "bindings": [{ "type": "inherit", "name": "KV" }] });
    for (code, words) in
        [(writes, "Error: kept\n    at index.js:2"), ("for (;;);", "limit"), ("export {}", "fetch")]
    {
        assert_refused(api.upload("shop", code, metadata.clone(), &[]), 400, words);
    }
    assert_eq!(run(server.port, "shop", "return [life, await KV.get('key')]"), r#"[1,"kept"]"#);
    assert_eq!(api.get("workers/scripts/shop/versions")["items"].as_array().unwrap().len(), 1);
}

#[test]
fn no_request_fails_during_deploys_and_each_is_live_when_it_is_acknowledged() {
    let server = start(&[]);
    let api = Api::operator(&server);
    let first = api.deploy("shop", HELLO);
    under_load(server.port, &["shop"], || {
        for number in 0..10 {
            api.deploy("shop", &saying(&number.to_string()));
            assert_eq!(server.get("shop", "/").body, number.to_string());
        }
        result(api.roll_back("shop", &first, ""));
        assert_eq!(server.get("shop", "/").body, "hello");
    });
    assert_eq!(api.admin("GET /stats")["worker_restarts"], 0);
}

#[test]
fn secrets_belong_to_versions_and_are_never_shown() {
    let server = start(&[("shop.toml", "env.FIXED = 'by the operator'")]);
    let api = Api::operator(&server);
    let secrets = || run(server.port, "shop", "return [env.KEY, process.env.KEY, env.FIXED]");
    let first = api.deploy("shop", APP);
    api.put_secret("shop", "KEY", "hush-1");
    api.put_secret("shop", "FIXED", "hush-2");
    let last = api.deploy("shop", APP);
    assert_eq!(secrets(), r#"["hush-1","hush-1","by the operator"]"#);

    let throws = "throw new Error(process.env.KEY)";
    assert_refused(api.upload("shop", throws, json!({}), &[]), 400, "Error");
    let misplaced =
        api.call("PATCH workers/scripts/shop/secrets-bulk", json!({ "secrets": { "KEY": "hush-3" } }));
    let paths = ["secrets", "settings", "versions", &format!("versions/{last}"), "deployments"];
    let shown = paths.map(|path| api.get(&format!("workers/scripts/shop/{path}")).to_string()).concat();
    assert!(shown.contains("KEY") && misplaced.status == 400);
    assert!(![shown, misplaced.body, server.log()].concat().contains("hush"));

    assert_refused(api.roll_back("shop", &first, ""), 400, "The following secrets have changed: FIXED, KEY");
    result(api.roll_back("shop", &first, "?force=true"));
    assert_eq!(secrets(), r#"[null,null,"by the operator"]"#);
    result(api.roll_back("shop", &last, ""));
    result(api.call("DELETE workers/scripts/shop/secrets/KEY", Value::Null));
    assert_eq!(api.get("workers/scripts/shop/secrets"), json!([{ "name": "FIXED", "type": "secret_text" }]));

    let readable =
        Command::new("find").arg(server.path(".isoproc")).args(["-maxdepth", "1", "-perm", "/077"]).output();
    assert_eq!(readable.unwrap().stdout, b"");
}

#[test]
fn what_is_acknowledged_survives_a_kill_and_the_loss_of_the_cache() {
    let mut server = start(&[]);
    for (round, damage) in
        ["true", "rm -r uploads", "truncate -s 0 uploads/*/*/code/*"].into_iter().enumerate()
    {
        let api = Api::operator(&server);
        api.deploy("shop", &format!("{APP} // {round}"));
        api.put_secret("shop", "KEY", damage);
        let directory = kill(server);
        let damaged =
            Command::new("sh").args(["-c", damage]).current_dir(directory.path().join(".isoproc")).status();
        assert!(damaged.unwrap().success());
        server = start_in(directory);
        assert_eq!(run(server.port, "shop", "return env.KEY"), json!(damage).to_string());
    }
    Api::operator(&server).deploy("other", HELLO);
    fs::remove_dir_all(server.path(".isoproc/uploads/other")).unwrap();
    server.await_body("other", "hello");
}

#[test]
fn only_so_many_versions_are_kept() {
    let server =
        start(&[("isoproc.toml", "limits = { versions = 3, upload_size = '1MiB', upload_files = 10 }")]);
    let api = Api::operator(&server);
    // Together these are several times what the tenant may store.
    let large = |number| format!("{} // {}", saying(&format!("{number}")), " ".repeat(1_000_000));
    let versions: Vec<_> = (0..30).map(|number| api.deploy("shop", &large(number))).collect();
    let listed = api.get("workers/scripts/shop/versions")["items"].take();
    assert_eq!(listed.as_array().unwrap().iter().map(|it| &it["number"]).collect::<Vec<_>>(), [30, 29, 28]);
    assert_refused(api.roll_back("shop", &versions[26], ""), 404, "no longer kept");
    eventually(|| server.path(".isoproc/uploads/shop").read_dir().unwrap().count() <= 2 * 4 + 1);
    result(api.roll_back("shop", &versions[27], ""));
    assert_eq!(server.get("shop", "/").body, "27");

    let mut failing =
        (0..30).map(|number| api.upload("shop", &format!("{}\n(", large(number)), json!({}), &[]));
    assert_refused(failing.find(|reply| reply.status != 400).unwrap(), 413, "unfinished uploads");
}

fn archive_of(folder: &std::path::Path, options: &str) -> Vec<u8> {
    Command::new("tar").args([options, "-C"]).arg(folder).arg(".").output().unwrap().stdout
}

#[test]
fn a_built_folder_is_deployed_as_an_archive() {
    let long = format!("node_modules/.store/{}/index.js", "é ".repeat(60));
    let project = common::write_files(&[
        (
            "build/server.js",
            "require('http').createServer((_, out) => out.end(require('dep') + process.env.KEY)).listen(80)",
        ),
        (&long, "module.exports = require('./same.json')"),
        ("word.json", "\u{feff}\"key: \"\r\n"),
        ("public/index.html", "page"),
    ]);
    let package = project.path().join(&long).with_file_name("");
    fs::hard_link(project.path().join("word.json"), package.join("same.json")).unwrap();
    let target = package.strip_prefix(project.path().join("node_modules")).unwrap();
    std::os::unix::fs::symlink(target, project.path().join("node_modules/dep")).unwrap();

    let server = start(&[]);
    let (api, _) = Api::operator(&server).issue("shop");
    assert_refused(api.upload_folder("shop", &archive_of(project.path(), "-c")), 400, "has no index.js");
    result(api.upload_folder("shop?assets=public", &archive_of(project.path(), "-c")));
    assert_eq!(server.get("shop", "/").body, "page");
    api.put_secret("shop", "KEY", "kept");
    result(api.upload_folder("shop?main=./build/server.js", &archive_of(project.path(), "-cz")));
    assert_eq!(server.get("shop", "/").body, "key: kept");

    let project =
        common::write_files(&[("index.mjs", APP), ("wrangler.toml", "triggers.crons = ['1 2 3 4 *']")]);
    result(api.upload_folder("shop", &archive_of(project.path(), "-c")));
    eventually(|| {
        Api::operator(&server).admin("GET /stats")["cron"]["shop"]["crons"] == json!(["1 2 3 4 *"])
    });
}

#[test]
fn a_schedule_is_kept_across_versions() {
    let server = start(&[]);
    let api = Api::operator(&server);
    let code = |word| {
        format!("export default {{ fetch() {{}}, scheduled({{ cron }}) {{ console.log('{word}', cron) }} }}")
    };
    let set = |cron| api.call("PUT workers/scripts/shop/schedules", json!([{ "cron": cron }]));
    api.deploy("shop", &code("first"));
    result(set("5 4 1 1 *"));
    assert_refused(set("61 * * * *"), 400, "minute");
    api.deploy("shop", &code("second"));
    assert_eq!(api.admin("POST /tenants/shop/scheduled")["outcome"], "ok");
    server.await_log("second 5 4 1 1 *");
    eventually(|| api.admin("GET /stats")["cron"]["shop"]["crons"] == json!(["5 4 1 1 *"]));
}

#[test]
fn kv_is_the_same_through_the_api() {
    let server = start(&[("isoproc.toml", "limits.kv_keys = 2502")]);
    let (api, _) = Api::operator(&server).issue("shop");
    let call = |line: &str, body| api.call(&line.replacen(' ', " storage/kv/namespaces/data", 1), body);
    assert_refused(call("GET /keys", Value::Null), 404, "no such namespace");
    api.deploy("shop", APP);
    let entries =
        (0..2500).map(|number| json!({ "key": format!("k{number:04}"), "value": "AP8=", "base64": true }));
    result(call("PUT /bulk", entries.collect()));
    let parts = [("value", "text/plain", &b"v"[..]), ("metadata", "text/plain", br#"{"n":1}"#)];
    result(api.form("PUT storage/kv/namespaces/data/values/a%2F%C3%A9?expiration_ttl=600", &parts));
    let code =
        "await KV.put('own', 'by the code'); const { value, metadata } = await KV.getWithMetadata('a/é');
        return [value, metadata, [...new Uint8Array(await KV.get('k2499', 'arrayBuffer'))]]";
    assert_eq!(run(server.port, "shop", code), r#"["v",{"n":1},[0,255]]"#);
    assert_eq!(call("GET /values/own", Value::Null).body, "by the code");
    assert_refused(call("PUT /values/more", json!(1)), 413, "kv_keys");
    assert_refused(call("PUT /values/own?expiration_ttl=5", json!(1)), 400, "60 seconds");

    let mut counts = Vec::new();
    let mut cursor = String::new();
    while counts.is_empty() || !cursor.is_empty() {
        let page = call(&format!("GET /keys?prefix=k&cursor={cursor}"), Value::Null).json();
        counts.push(page["result"].as_array().unwrap().len());
        cursor = page["result_info"]["cursor"].as_str().unwrap().into();
    }
    assert_eq!(counts, [1000, 1000, 500]);
    result(call("DELETE /bulk", json!(["own"])));
    let found = result(call("POST /bulk/get", json!({ "keys": ["own", "a/é"] })));
    assert_eq!(found["values"], json!({ "own": null, "a/é": "v" }));

    assert_refused(call("DELETE ", Value::Null), 400, "has a binding");
    result(api.upload("shop", HELLO, json!({}), &[]));
    result(call("DELETE ", Value::Null));
    assert_eq!(Api::operator(&server).admin("GET /kv"), json!({ "tenants": {} }));
}

#[test]
fn a_namespace_of_the_operators_goes_to_the_first_tenant_that_binds_it() {
    let server = start(&[]);
    let api = Api::operator(&server);
    let id = result(api.call("POST storage/kv/namespaces", json!({ "title": "notes" })))["id"].take();
    let value = format!("storage/kv/namespaces/{}/values/key", id.as_str().unwrap());
    result(api.call(&format!("PUT {value}"), json!(1)));
    let metadata = json!({ "bindings": [{ "type": "kv_namespace", "name": "KV", "namespace_id": id }] });
    let found = |api: &Api, name| {
        result(api.upload(name, APP, metadata.clone(), &[]));
        run(server.port, name, "return KV.get('key', 'json')")
    };
    assert_eq!(
        [found(&api.issue("guess").0, "guess"), found(&api, "shop"), found(&api, "late")],
        ["null", "1", "null"]
    );
    assert_refused(api.call(&format!("GET {value}"), Value::Null), 400, "CLOUDFLARE_ACCOUNT_ID");
    assert_eq!(api.send("GET", &format!("/client/v4/accounts/shop/{value}"), "", b"").body, "1");
}

#[test]
fn a_backup_has_the_deploys_and_a_running_server_follows_a_restore() {
    let server = start(&[]);
    let api = Api::operator(&server);
    let copy =
        |option| assert_eq!(crate::kv::command(server.directory.path(), &[option, ".backup"]).code, Some(0));
    api.deploy("shop", HELLO);
    copy("--backup");
    api.deploy("shop", &saying("later"));
    api.deploy("other", HELLO);
    copy("--restore");
    server.await_body("shop", "hello");
    eventually(|| server.get("other", "/").status == 404);
}

/// Checks a server whose store has what `format_2.sqlite` and `format_1.pg.sql` have.
pub fn assert_has_the_sample(server: &Server) {
    let api = Api { port: server.admin, token: include_str!("sample_token.txt").trim().into() };
    let code = "return [env.KEY, env.TEXT, await KV.getWithMetadata('é😀')]";
    let entry = json!({ "value": "text", "metadata": { "n": 1 }, "cacheStatus": null });
    assert_eq!(run(server.port, "shop", code), json!(["hush", "é", entry]).to_string());
    assert_eq!(server.get("shop", "/a.txt").body, "static");
    assert_eq!(api.get("workers/scripts/shop/schedules")["schedules"], json!([{ "cron": "1 2 3 4 *" }]));
    assert_eq!(server.get("paused", "/").failure(), (403, "suspended"));
    let usage = Api::operator(server).admin("GET /tenants/shop/usage?to=2027-01-01T09:00:00Z");
    assert!(usage["usage"]["kv_writes"] == 1 && usage["usage"]["cpu_us"].as_i64() > Some(0), "{usage}");
    let first = api.get("workers/scripts/shop/versions")["items"][2]["id"].take();
    result(api.roll_back("shop", first.as_str().unwrap(), "?force=true"));
    assert_eq!(server.get("shop", "/").body, "first");
}

/// A folder with a copy of the sample of format 2. That file must never be made again.
pub fn with_sample() -> tempfile::TempDir {
    let directory = common::write_files(&[(crate::kv::STORE, "")]);
    fs::write(directory.path().join(crate::kv::STORE), include_bytes!("format_2.sqlite")).unwrap();
    directory
}

#[test]
fn a_store_of_format_2_opens_with_all_that_it_holds() {
    assert_has_the_sample(&start_in(with_sample().into()));
}
