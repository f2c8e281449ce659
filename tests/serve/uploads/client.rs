//! A client of the API for deploys, which makes the calls that wrangler makes.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common;
use crate::harness::{Client, Reply, Server};

pub const ADMIN_TOKEN: &str = "the-operators-token";

pub fn start(files: &[(&str, &str)]) -> Server {
    start_in(common::write_files(files).into())
}

pub fn start_in(directory: Arc<TempDir>) -> Server {
    let mut command = common::isoproc();
    command.env("ISOPROC_ADMIN_TOKEN", ADMIN_TOKEN);
    Server::start_by(command, directory, &[])
}

/// Ends a server with `kill -9`, and returns its folder.
pub fn kill(mut server: Server) -> Arc<TempDir> {
    let worker = Api::operator(&server).send("GET", "/stats", "", b"").json()["pid"].as_u64().unwrap();
    server.signal(libc::SIGSTOP);
    crate::harness::send_signal(worker, libc::SIGKILL);
    server.signal(libc::SIGKILL);
    server.await_exit();
    server.directory.clone()
}

#[derive(Clone)]
pub struct Api {
    pub port: u16,
    pub token: String,
}

/// The name, media type and content of a part of a form.
pub type Part<'a> = (&'a str, &'a str, &'a [u8]);

pub const MODULE: &str = "application/javascript+module";

impl Api {
    pub fn operator(server: &Server) -> Self {
        Self { port: server.admin, token: ADMIN_TOKEN.into() }
    }

    /// Has the operator issue a token. Returns a client that has it, and the token's id.
    pub fn issue(&self, tenant: &str) -> (Self, String) {
        let issued = self.admin(&format!("POST /tenants/{tenant}/tokens"));
        (
            Self { token: issued["token"].as_str().unwrap().into(), ..*self },
            issued["id"].as_str().unwrap().into(),
        )
    }

    pub fn send(&self, method: &str, path: &str, kind: &str, body: &[u8]) -> Reply {
        let head = format!(
            "{method} {path} HTTP/1.1\r\nhost: localhost:{}\r\nauthorization: Bearer {}\r\ncontent-type: {kind}\r\n\
             content-length: {}\r\n\r\n",
            self.port,
            self.token,
            body.len()
        );
        Client::to(self.port).send([head.as_bytes(), body].concat()).reply()
    }

    /// One of the operator's calls, which must succeed.
    #[track_caller]
    pub fn admin(&self, line: &str) -> Value {
        let (method, path) = line.split_once(' ').unwrap();
        let reply = self.send(method, path, "", b"");
        assert_eq!(reply.status, 200, "{reply:?}");
        reply.json()
    }

    /// A call whose path starts after the account.
    pub fn call(&self, line: &str, body: Value) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(method, &format!("/client/v4/accounts/any/{path}"), "application/json", body.as_bytes())
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        result(self.call(&format!("GET {path}"), Value::Null))
    }

    pub fn form(&self, line: &str, parts: &[Part]) -> Reply {
        let mut body = Vec::new();
        for (name, kind, content) in parts {
            let head = format!(
                "--cut\r\ncontent-disposition: form-data; name=\"{name}\"\r\ncontent-type: {kind}\r\n\r\n"
            );
            body.extend([head.as_bytes(), content, b"\r\n"].concat());
        }
        body.extend(b"--cut--\r\n");
        let (method, path) = line.split_once(' ').unwrap();
        self.send(
            method,
            &format!("/client/v4/accounts/any/{path}"),
            "multipart/form-data; boundary=cut",
            &body,
        )
    }

    /// Uploads `code` as `index.js`, with more parts and more metadata.
    pub fn upload(&self, name: &str, code: &str, mut metadata: Value, more: &[Part]) -> Reply {
        metadata["main_module"] = "index.js".into();
        let metadata = metadata.to_string();
        let parts =
            [("metadata", "application/json", metadata.as_bytes()), ("index.js", MODULE, code.as_bytes())];
        self.form(&format!("PUT workers/scripts/{name}"), &[&parts, more].concat())
    }

    /// Deploys `code` with the namespace `data` as `KV`, and returns the version's id.
    #[track_caller]
    pub fn deploy(&self, name: &str, code: &str) -> String {
        let metadata =
            json!({ "bindings": [{ "type": "kv_namespace", "name": "KV", "namespace_id": "data" }] });
        result(self.upload(name, code, metadata, &[]))["deployment_id"].as_str().unwrap().into()
    }

    pub fn roll_back(&self, name: &str, version: &str, query: &str) -> Reply {
        let versions = json!({ "versions": [{ "version_id": version, "percentage": 100 }] });
        self.call(&format!("POST workers/scripts/{name}/deployments{query}"), versions)
    }

    #[track_caller]
    pub fn put_secret(&self, name: &str, secret: &str, text: &str) {
        result(
            self.call(
                &format!("PUT workers/scripts/{name}/secrets"),
                json!({ "name": secret, "text": text }),
            ),
        );
    }

    /// Uploads static files. Returns the ticket that names them, and how many the server asked for.
    #[track_caller]
    pub fn upload_assets(&self, name: &str, files: &[(&str, &str)]) -> (Value, usize) {
        let hash = |content: &str| blake3::hash(content.as_bytes()).to_hex()[..32].to_owned();
        let listed = files
            .iter()
            .map(|(path, content)| (*path, json!({ "hash": hash(content), "size": content.len() })));
        let manifest = json!({ "manifest": listed.collect::<Value>() });
        let session =
            result(self.call(&format!("POST workers/scripts/{name}/assets-upload-session"), manifest));
        let uploader = Self { token: session["jwt"].as_str().unwrap().into(), ..*self };
        let by_hash: std::collections::HashMap<_, _> = files
            .iter()
            .map(|(_, content)| (hash(content), base64_simd::STANDARD.encode_to_string(content)))
            .collect();
        let mut count = 0;
        for bucket in session["buckets"].as_array().unwrap() {
            let hashes = bucket.as_array().unwrap().iter().map(|hash| hash.as_str().unwrap());
            let parts: Vec<_> = hashes.map(|hash| (hash, "text/plain", by_hash[hash].as_bytes())).collect();
            result(uploader.form("POST workers/assets/upload?base64=true", &parts));
            count += parts.len();
        }
        (session["jwt"].clone(), count)
    }

    pub fn upload_folder(&self, name_and_query: &str, archive: &[u8]) -> Reply {
        let (name, query) = name_and_query.split_once('?').unwrap_or((name_and_query, ""));
        self.send(
            "PUT",
            &format!("/client/v4/accounts/any/workers/scripts/{name}/folder?{query}"),
            "",
            archive,
        )
    }
}

#[track_caller]
pub fn result(reply: Reply) -> Value {
    assert_eq!((reply.status, &reply.json()["success"]), (200, &json!(true)), "{reply:?}");
    reply.json()["result"].take()
}

/// Checks that a call has failed with this status, and with these words in its message.
#[track_caller]
pub fn assert_refused(reply: Reply, status: u16, words: &str) {
    let message = reply.json()["errors"][0]["message"].take();
    assert!(reply.status == status && message.as_str().is_some_and(|it| it.contains(words)), "{reply:?}");
}

/// Has a tenant that runs `kv::APP` run `code`.
pub fn run(port: u16, tenant: &str, code: &str) -> String {
    Client::to(port).send(crate::kv::request(tenant, code)).reply().body
}
