//! The APIs by which scripts accept and dial WebSockets. Most cases are in `websocket_apis.mjs`.

use serde_json::json;

use crate::common;
use crate::harness::{Server, eventually, handler};
use crate::websocket_client::{Socket, room};

const SETTINGS: &str = "permissions.connect = ['127.0.0.1']\n[tenants.app]\nhosts = ['127.0.0.1']";

#[test]
fn the_apis_of_the_standard_of_workers_and_of_deno() {
    let server =
        Server::start(&[("isoproc.toml", SETTINGS), ("app/index.mjs", include_str!("websocket_apis.mjs"))]);
    for case in
        "client mistakes credentials sentBeforeTheResponse halfOpen proxy closedSocketsAreCollected pairInMemory deno".split(' ')
    {
        let request = format!("GET /case/{case} HTTP/1.1\r\nhost: 127.0.0.1:{}\r\n\r\n", server.port);
        assert_eq!(server.connect().send(request).reply().body, "passed", "{case}");
    }
    eventually(|| server.stats()["websockets"] == 0);
    assert!(!server.log().contains(r#""level":"error""#));
}

#[test]
fn a_wrangler_file_decides_the_binary_type() {
    let server = Server::start(&[]);
    for (name, settings, expected) in [
        ("old", "compatibility_date = '2026-03-16'", "ArrayBuffer"),
        ("new", "compatibility_date = '2026-03-17'", "Blob"),
        ("flag", "compatibility_flags = ['websocket_standard_binary_type']", "Blob"),
    ] {
        server.write(&format!("{name}/main.js"), room("socket.send(data.constructor.name)"));
        server.write(&format!("{name}/wrangler.toml"), format!("main = 'main.js'\n{settings}"));
        assert_eq!(Socket::open(server.port, name, "/").send(vec![1]).text(), expected);
    }
}

#[test]
fn a_dialled_socket_keeps_its_tenant_loaded_and_goes_away_with_it() {
    let settings = format!("server.evict_after = '100ms'\n{SETTINGS}");
    let dialler = handler(
        "const socket = new WebSocket(`ws://127.0.0.1:${path.slice(1)}`);
        await new Promise((done) => (socket.onopen = done));
        return new Response('open');",
    );
    let server = Server::start(&[
        ("isoproc.toml", &settings),
        ("app/index.mjs", &room("")),
        ("dialler/index.mjs", &dialler),
        ("idle/index.mjs", &dialler),
    ]);
    assert_eq!(server.get("dialler", &format!("/{}", server.port)).body, "open");
    assert_eq!(server.get("idle", "/ok").body, "ok");
    eventually(|| server.stats()["tenants"]["idle"].is_null());
    assert_eq!(server.stats()["tenants"]["dialler"]["isolates"], 1);
    assert_eq!(server.ask_admin("POST /tenants/dialler/reload").status, 200);
    server.await_log("closed 1001 going away true");
    eventually(|| server.stats()["tenants"] == json!({}));
}

#[test]
fn a_script_a_worker_and_a_task_can_dial_and_the_program_then_ends() {
    let server = Server::start(&[("isoproc.toml", SETTINGS), ("app/index.mjs", &room("socket.send(data)"))]);
    let script = format!(
        "import {{ Worker, isMainThread }} from 'node:worker_threads';
        import {{ go }} from 'isoproc';
        const echo = (text) => new Promise((done) => {{
          const socket = new WebSocket('ws://127.0.0.1:{}');
          socket.onopen = () => socket.send(text);
          socket.onmessage = ({{ data }}) => socket.close(1000, data);
          socket.onclose = ({{ reason }}) => done(`${{reason}} ${{'accept' in socket}}`);
        }});
        console.log(await echo(isMainThread ? 'main' : 'worker'));
        if (isMainThread) console.log(await go(() => echo('task')));
        if (isMainThread) new Worker(new URL(import.meta.url));",
        server.port
    );
    let outcome = common::run_files(&[], &[("main.mjs", &script)]);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("main false\ntask false\nworker false\n", ""));
}
