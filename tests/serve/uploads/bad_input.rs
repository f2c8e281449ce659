//! Uploads and calls that are refused, each with its cause, while the deployed version serves on.

use std::io::Write;

use serde_json::{Value, json};
use tar::EntryType;

use super::client::{ADMIN_TOKEN, Api, MODULE, assert_refused, start};
use crate::harness::{Client, HELLO, Server};

fn with_shop() -> (Server, Api) {
    let server = start(&[("isoproc.toml", "limits = { upload_size = '2MiB', upload_files = 20 }")]);
    let (api, _) = Api::operator(&server).issue("shop");
    api.deploy("shop", HELLO);
    (server, api)
}

fn assert_unchanged(server: &Server, api: &Api) {
    assert_eq!(server.get("shop", "/").body, "hello");
    assert_eq!(api.get("workers/scripts/shop/versions")["items"].as_array().unwrap().len(), 1);
}

#[test]
fn a_form_that_is_wrong_is_refused() {
    let (server, api) = with_shop();
    for name in [
        "../out.js",
        "/etc/out.js",
        "a/../../out.js",
        "a\\b.js",
        "index.js/inner.js",
        "./index.js",
        &"a".repeat(300),
    ] {
        assert_eq!(api.upload("shop", HELLO, json!({}), &[(name, MODULE, b"")]).status, 400, "{name}");
    }
    let binding = |binding| json!({ "bindings": [binding] });
    for (metadata, words) in [
        (binding(json!({ "type": "d1", "name": "DB" })), r#"bindings of the type "d1": remove "DB""#),
        (binding(json!({ "type": "inherit", "name": "KEY" })), "inherit binding 'KEY' is invalid"),
        (binding(json!({ "type": "plain_text", "name": "A=B", "text": "" })), "name"),
        (binding(json!({ "type": "kv_namespace", "name": "KV" })), "namespace_id"),
        (json!({ "tail_consumers": [{ "service": "other" }] }), "does not support `tail_consumers`"),
        (json!({ "limits": { "subrequests": 5 } }), "subrequests"),
        (json!({ "bindings": 1 }), "JSON"),
    ] {
        assert_refused(api.upload("shop", HELLO, metadata, &[]), 400, words);
    }
    assert_refused(api.upload("shop", HELLO, json!({}), &[("a.py", "text/x-python", b"")]), 400, "a.py");
    assert_refused(api.upload("shop", &" ".repeat(3 << 20), json!({}), &[]), 413, "upload_size");
    let names: Vec<_> = (0..30).map(|number| format!("{number}.js")).collect();
    let many: Vec<_> = names.iter().map(|name| (&**name, MODULE, &b""[..])).collect();
    assert_refused(api.upload("shop", HELLO, json!({}), &many), 413, "upload_files");
    assert_refused(
        api.upload("shop", HELLO, json!({}), &[(&"a/".repeat(25)[..49], MODULE, b"")]),
        413,
        "folders",
    );
    assert_refused(api.form("PUT workers/scripts/shop", &[]), 400, "");
    assert_refused(api.call("PUT workers/scripts/shop", json!({})), 400, "multipart/form-data");
    assert_refused(api.call("GET d1/database", Value::Null), 404, "isoproc does not support GET");
    for name in ["Shop", "a.b", "a%2Fb", "..", "%00", &"a".repeat(64)] {
        assert_refused(Api::operator(&server).upload(name, HELLO, json!({}), &[]), 400, "name");
    }
    assert_unchanged(&server, &api);
}

#[test]
fn a_list_of_static_files_that_is_wrong_is_refused() {
    let (server, api) = with_shop();
    let hash = "0".repeat(32);
    let list = |path: &str, hash: &str, size: u64| {
        let manifest = json!({ "manifest": { path: { "hash": hash, "size": size } } });
        api.call("POST workers/scripts/shop/assets-upload-session", manifest)
    };
    assert_refused(list("/../wrangler.json", &hash, 1), 400, "`..`");
    assert_refused(list("/a", "../x", 1), 400, "hexadecimal");
    assert_refused(list("/a", &hash, u64::MAX), 413, "a file may have");

    let ticket = list("/a", &hash, 1).json()["result"]["jwt"].take();
    let uploader = Api { token: ticket.as_str().unwrap().into(), ..api };
    for (name, content) in [(&*hash, "YWE="), (&hash, "!"), ("other", "YQ==")] {
        let reply = uploader
            .form("POST workers/assets/upload?base64=true", &[(name, "text/plain", content.as_bytes())]);
        assert_refused(reply, 400, "listed");
    }
    assert_refused(
        api.upload("shop", HELLO, json!({ "assets": { "jwt": ticket } }), &[]),
        400,
        "has not been uploaded",
    );
    assert_unchanged(&server, &api);
}

/// An archive with an entry, and then one more whose name and target are written as they are.
fn archive_with(kind: EntryType, name: &str, target: &str, size: usize) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (kind, name, content) in
        [(EntryType::Regular, "index.mjs", HELLO.into()), (kind, name, vec![0; size])]
    {
        let mut header = tar::Header::new_gnu();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_cksum();
        archive.append(&header, &content[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

#[test]
fn an_archive_that_is_wrong_is_refused() {
    let (server, api) = with_shop();
    let gzip = |bytes: Vec<u8>| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&bytes).unwrap();
        encoder.finish().unwrap()
    };
    let whole = archive_with(EntryType::Regular, "a", "", 5000);
    for (archive, status, words) in [
        (archive_with(EntryType::Regular, "../out", "", 1), 400, "`..`"),
        (archive_with(EntryType::Regular, "/tmp/out", "", 1), 400, "relative"),
        (archive_with(EntryType::Symlink, "out", "../../bob", 0), 400, "inside the upload"),
        (archive_with(EntryType::Symlink, "out", "/etc/passwd", 0), 400, "inside the upload"),
        (archive_with(EntryType::Link, "out", "etc/passwd", 0), 400, "no earlier file"),
        (archive_with(EntryType::Fifo, "pipe", "", 0), 400, "not a file"),
        (gzip(archive_with(EntryType::Regular, "zeros", "", 60 << 20)), 413, "upload_size"),
        (gzip(archive_with(EntryType::GNULongName, "././@LongLink", "", 60 << 20)), 400, "tar archive"),
        (whole[..1024].into(), 400, "whole tar archive"),
        (whole[..4000].into(), 400, "whole tar archive"),
        (gzip(whole.clone())[..100].into(), 400, "whole tar archive"),
        (Vec::new(), 400, "whole tar archive"),
        (HELLO.repeat(100).into(), 400, "whole tar archive"),
    ] {
        assert_refused(api.upload_folder("shop", &archive), status, words);
    }
    assert_refused(api.upload_folder("shop?main=../x", &whole), 400, "`..`");
    assert_refused(api.upload_folder("shop?entry=a", &whole), 400, "entry");
    assert_unchanged(&server, &api);
}

#[test]
fn a_body_past_its_limit_is_not_waited_for_and_slow_ones_hold_up_only_their_tenant() {
    let (server, api) = with_shop();
    let begin = |token: &str, size: u64| {
        let mut client = Client::to(server.admin);
        client.send(format!(
            "PUT /client/v4/accounts/any/workers/scripts/shop HTTP/1.1\r\nhost: localhost\r\n\
             authorization: Bearer {token}\r\ncontent-length: {size}\r\n\r\n"
        ));
        client
    };
    assert_refused(begin(ADMIN_TOKEN, 1 << 40).reply(), 413, "100.0 MiB");
    let mut slow = Vec::new();
    crate::harness::eventually(|| {
        // The call below may hold the last place just when an upload comes, so each try brings another.
        slow.push(begin(&api.token, 50 << 20));
        api.call("GET workers/services/shop", Value::Null).status == 429
    });
    let (other, _) = Api::operator(&server).issue("other");
    other.deploy("other", &format!("{HELLO}{}", " ".repeat(1_500_000)));
    Api::operator(&server).deploy("shop", HELLO);
}

#[test]
fn large_replies_that_nobody_reads_are_few() {
    let (server, api) = with_shop();
    let path = "/client/v4/accounts/any/storage/kv/namespaces/data/values/large";
    assert_eq!(api.send("PUT", path, "", &vec![0; 20 << 20]).status, 200);
    let request =
        format!("GET {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {}\r\n\r\n", api.token);
    let mut clients = [(); 3].map(|()| Client::to(server.admin));
    assert_eq!(clients.each_mut().map(|client| client.send(&request).head().status), [200, 200, 429]);
}
