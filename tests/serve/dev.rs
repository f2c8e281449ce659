//! `isoproc dev`.

use crate::common;
use crate::harness::{Server, handler};

#[test]
fn one_project_is_served_on_localhost_and_each_save_counts_at_once() {
    let source = handler(
        "if (path === '/fail') throw new Error('<b>oops</b>'); return Response.json([env.A, env.B, page]);",
    );
    let source =
        format!("import fs from 'node:fs'; const page = fs.readFileSync('views/page', 'utf8'); {source}");
    let directory = common::write_files(&[
        ("Cargo.toml", "[package]"),
        ("other/index.mjs", &source),
        ("my app/wrangler.toml", "main = 'src/index.mjs'\nvars = { A = 'file', B = 'file' }"),
        ("my app/src/index.mjs", &source),
        ("my app/views/page", "one"),
        ("my app/.dev.vars", "\u{feff}B=\"local\"\r\n"),
    ]);
    let server = Server::start_dev(directory, "my app");
    let ask = |host: &str, path: &str| {
        server.connect().send(format!("GET {path} HTTP/1.1\r\nhost: {host}\r\n\r\n")).reply()
    };
    assert_eq!(ask("localhost:8080", "/").body, r#"["file","local","one"]"#);
    assert_eq!(ask("other.example", "/").status, 404);

    let failed = ask("127.0.0.1", "/fail");
    assert_eq!((failed.status, failed.header("content-type")), (500, "text/plain; charset=utf-8"));
    assert!(
        failed.body.contains("Error: <b>oops</b>") && failed.body.contains("index.mjs:1"),
        "{}",
        failed.body
    );

    server.write("my app/views/page", "two");
    server.await_body("any", r#"["file","local","two"]"#);
    server.write("my app/src/index.mjs", "\nnope;");
    crate::harness::eventually(|| ask("localhost", "/").body.contains("nope is not defined"));
    server.write("my app/src/index.mjs", source);
    server.write("my app/.dev.vars", "A=new");
    assert_eq!(ask("localhost", "/").body, r#"["new","file","two"]"#);
    assert!(!server.log().contains("Cargo.toml"));
}
