//! Calls between tenants.

mod limits;

use serde_json::{Value, json};

use crate::containment::CRASH;
use crate::harness::{Client, HELLO, Server, eventually, handler};

/// Settings that bind each of these tenants under its name in capitals, and allow calls to them.
fn calling(callees: &[&str]) -> String {
    let binding = |name: &&str| format!("{{ binding = '{}', service = '{name}' }}", name.to_uppercase());
    let bindings = callees.iter().map(binding).collect::<Vec<_>>().join(", ");
    format!("permissions.call = {callees:?}\nservices = [{bindings}]\n")
}

/// A tenant whose default export is a `WorkerEntrypoint` with these members.
fn entrypoint(members: &str) -> String {
    format!(
        "import {{ WorkerEntrypoint }} from 'cloudflare:workers';
        const sleep = (ms) => new Promise((done) => setTimeout(done, ms)), seen = [];
        export default class extends WorkerEntrypoint {{ {members} }}"
    )
}

/// A tenant that answers with the value of the expression in its request's body, or with the error's code and message.
const EVALUATOR: &str = "export default { async fetch(request, env, ctx) {
    const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
    try { return new Response(`${await eval(`(async () => ${await request.text()})()`)}`); }
    catch (error) { return new Response(`${error.code}: ${error.message}`); }
} };";

fn post(server: &Server, tenant: &str, body: &str) -> Client {
    let mut client = server.connect();
    let length = body.len();
    client.send(format!(
        "POST / HTTP/1.1\r\nhost: {tenant}.localhost\r\ncontent-length: {length}\r\n\r\n{body}"
    ));
    client
}

fn evaluate(server: &Server, tenant: &str, expression: &str) -> String {
    post(server, tenant, expression).reply().body
}

/// Starts a request whose one byte of body is still to be sent.
fn hold(server: &Server, tenant: &str) -> Client {
    let mut client = server.connect();
    client.send(format!("POST / HTTP/1.1\r\nhost: {tenant}.localhost\r\ncontent-length: 1\r\n\r\n"));
    eventually(|| server.stats()["tenants"][tenant]["isolates"] == 1);
    eventually(|| server.stats()["tenants"][tenant]["in_flight"] == 1);
    client
}

#[track_caller]
fn await_record(server: &Server, is_wanted: impl Fn(&Value) -> bool) -> Value {
    eventually(|| server.access_log().iter().any(&is_wanted));
    server.access_log().into_iter().find(is_wanted).unwrap()
}

fn start_shop() -> Server {
    let wrangler = json!({ "main": "main.mjs", "services": [
        { "binding": "SHOP", "service": "shop" },
        { "binding": "MEMBER", "service": "shop", "entrypoint": "default", "props": { "level": 1 } },
        { "binding": "ADMIN", "service": "shop", "props": { "role": "its own" } },
        { "binding": "PLAIN", "service": "shop", "entrypoint": "plain" },
        { "binding": "DATABASE", "service": "shop", "entrypoint": "database" },
        { "binding": "NOWHERE", "service": "shop", "entrypoint": "Nowhere" },
    ] });
    let admin = "{ binding = 'ADMIN', service = 'shop', entrypoint = 'Admin', props.role = 'opérateur' }";
    Server::start(&[
        ("isoproc.toml", "limits = { wall = '5m', cpu = '1m' }"),
        ("front.toml", &format!("permissions.call = ['shop']\nservices = [{admin}]")),
        ("front/wrangler.json", &wrangler.to_string()),
        ("front/main.mjs", include_str!("caller.mjs")),
        ("shop.toml", "assets = 'public'"),
        ("shop/index.mjs", include_str!("callee.mjs")),
        ("shop/public/file.txt", &"x".repeat(1 << 20)),
    ])
}

#[test]
fn every_kind_of_call() {
    let body = start_shop().get("front", "/").body;
    assert!(body == "passed", "{body}");
}

#[test]
fn every_kind_of_call_from_a_process_that_drains() {
    let server = start_shop();
    let mut client = hold(&server, "front");
    server.signal(libc::SIGHUP);
    eventually(|| server.stats()["worker_restarts"] == 1);
    let body = client.send("x").reply().body;
    assert!(body == "passed", "{body}");
    let record = await_record(&server, |record| record["path"] == "whoami");
    assert_eq!((&record["caller"], &record["entrypoint"]), (&json!("front"), &json!("Admin")));
    eventually(|| server.stats()["worker_processes"] == 1);
    assert_eq!(server.stats()["tenants"]["shop"]["isolates"], 1);
}

#[test]
fn only_the_operator_allows_a_call() {
    let wrangler = "permissions.call = ['prices']
        services = [{ binding = 'REAL', service = 'prices' }, { binding = 'GHOST', service = 'ghost' }]";
    let server = Server::start(&[
        ("a/wrangler.toml", wrangler),
        ("a/index.mjs", EVALUATOR),
        ("prices/index.mjs", &entrypoint("tea() { return 3; }")),
    ]);
    let refused = evaluate(&server, "a", "env.REAL.tea()");
    assert!(refused.starts_with("ERR_ACCESS_DENIED") && refused.contains("permissions.call"), "{refused}");
    assert_eq!(evaluate(&server, "a", "env.REAL.fetch('http://a/')"), refused);
    assert_eq!(evaluate(&server, "a", "env.GHOST.tea()"), refused.replace("prices", "ghost"));
    assert_eq!(server.stats()["tenants"]["prices"], Value::Null);
    server.await_log("`permissions.call` lacks");

    server.write("a.toml", "permissions.call = ['prices', 'ghost']");
    eventually(|| evaluate(&server, "a", "env.REAL.tea()") == "3");
    assert!(evaluate(&server, "a", "env.GHOST.tea()").starts_with("ERR_SERVICE_NOT_FOUND"));
    server.write("a.toml", "permissions.call = []");
    eventually(|| evaluate(&server, "a", "env.REAL.tea()") == refused);
}

#[test]
fn mistakes_name_their_line() {
    let server = Server::start(&[("a/index.mjs", HELLO)]);
    for (file, text, complaint) in [
        ("a/wrangler.toml", "\n[[services]]\nbinding = 'A'", "wrangler.toml:2"),
        (
            "a/wrangler.toml",
            "services = [\n\n{ binding = 'A', service = 'a', props = 1 }]",
            "wrangler.toml:3",
        ),
        ("a.toml", "\npermissions.call = ['../a']", "a.toml:2"),
        ("a.toml", "\n\nservices = [{ binding = 'A', service = 'a', entry = 'B' }]", "a.toml:3"),
    ] {
        server.write(file, text);
        eventually(|| server.ask_admin("POST /tenants/a/reload").body.contains(complaint));
    }
}

#[test]
fn every_kind_of_app_can_be_called() {
    let node = "require('http').createServer((req, res) => req.pipe(res.setHeader('x', req.headers.host))).listen(80)";
    let named = entrypoint("hello() { return 'named'; }").replace("default class", "class Named");
    let named_binding = "[{ binding = 'N', service = 'named', entrypoint = 'Named' }, ";
    let early = "import { env } from 'cloudflare:workers'; await env.DENO.fetch('http://a/');";
    let server = Server::start(&[
        (
            "a.toml",
            &calling(&["node", "deno", "site", "named", "broken"])
                .replace("services = [", &format!("services = {named_binding}")),
        ),
        ("a/index.mjs", EVALUATOR),
        ("node/index.cjs", node),
        ("deno/index.mjs", "Deno.serve(() => new Response('deno'));"),
        ("site/index.html", "site"),
        ("named/index.mjs", &named),
        ("broken/index.mjs", "throw new Error('secret')"),
        ("early.toml", &calling(&["deno"])),
        ("early/index.mjs", &format!("{early} {HELLO}")),
    ]);
    let echo = "env.NODE.fetch('http://b/', { method: 'PUT', body: 'c' })";
    for (expression, result) in [
        (&*format!("{echo}.then(async (r) => r.headers.get('x') + await r.text())"), "bc"),
        ("(await env.DENO.fetch('http://b/')).text()", "deno"),
        ("(await env.SITE.fetch('http://b/')).text()", "site"),
        ("env.N.hello()", "named"),
        ("env.SITE.hello()", "ERR_SERVICE_FAILED: env.SITE.hello failed: the service has only static files"),
        (
            "env.BROKEN.hello()",
            "ERR_SERVICE_FAILED: env.BROKEN.hello failed: the service could not be loaded",
        ),
    ] {
        assert_eq!(evaluate(&server, "a", expression), result);
    }
    assert!(evaluate(&server, "a", "env.NODE.listen(1)").starts_with("ERR_NO_SUCH_EXPORT"));
    assert_eq!(server.get("named", "/hello").status, 404);
    assert_eq!(server.get("early", "/").failure(), (500, "startup"));
    server.await_log("env.DENO cannot be called while the app loads");
}

#[test]
fn each_side_has_its_own_record_and_pays_for_its_own_time() {
    let work =
        "work() { console.log('working'); let n = 0; for (let i = 0; i < 3e8; i++) n ^= i; return n; }";
    let server = Server::start(&[
        ("a.toml", &calling(&["b"])),
        (
            "a/index.mjs",
            &handler("await env.B.fail().catch(() => {}); return new Response(await env.B.work());"),
        ),
        ("b.toml", "cpu = '1m'"),
        ("b/index.mjs", &entrypoint(&format!("{work} fail() {{ throw new Error('oops'); }}"))),
    ]);
    let reply = server.get("a", "/");
    let id = reply.header("isoproc-request-id");
    let [caller, worked, failed] =
        ["/", "work", "fail"].map(|path| await_record(&server, |it| it["id"] == id && it["path"] == path));
    assert_eq!([&worked["tenant"], &worked["caller"], &worked["method"]], ["b", "a", "RPC"]);
    assert_eq!((&failed["status"], &failed["error"]), (&json!(500), &json!("exception")));
    assert!(worked["cpu_ms"].as_f64() > caller["cpu_ms"].as_f64(), "{worked} {caller}");
    eventually(|| server.log().lines().any(|line| line.contains("working") && line.contains(id)));
    let metrics = server.ask_admin("GET /metrics").body;
    for line in ["calls_made_total{tenant=\"a\"} 2", "calls_received_total{tenant=\"b\"} 2"] {
        assert!(metrics.contains(line), "{metrics}");
    }
}

#[test]
fn cancelling_carries_through_a_chain() {
    let last = entrypoint(
        "async fetch({ signal }) { seen.push('start'); signal.onabort = () => seen.push('abort'); await sleep(1e6); }
        async slow() { seen.push('slow'); while (!seen.includes('go')) await sleep(5); }
        note(text) { seen.push(text); }
        seen() { return seen; }",
    );
    let server = Server::start(&[
        ("isoproc.toml", "limits = { wall = '5m', wait_until = '5m' }"),
        ("a.toml", &calling(&["b", "c"])),
        ("a/index.mjs", EVALUATOR),
        ("b.toml", &calling(&["c"])),
        ("b/index.mjs", &entrypoint("pass() { return this.env.C.fetch('http://c/'); }")),
        ("c/index.mjs", &last),
    ]);
    let await_seen = |end: &str| eventually(|| evaluate(&server, "a", "env.C.seen()").ends_with(end));
    let client = post(&server, "a", "env.B.pass()");
    await_seen("start");
    drop(client);
    await_seen("start,abort");

    let _client = post(&server, "a", "env.B.pass()");
    await_seen("abort,start");
    post(&server, "a", "process.exit(1)").reply();
    await_seen("start,abort,start,abort");

    // Work that was given to `waitUntil` outlasts the client.
    let later = "ctx.waitUntil(env.C.slow().then(() => env.C.note('done')))";
    let client = post(
        &server,
        "a",
        &format!("{{ request.signal.onabort = () => env.C.note('go'); {later}; await sleep(1e6); }}"),
    );
    await_seen("slow");
    drop(client);
    await_seen("slow,go,done");
}

#[test]
fn a_call_from_wait_until_is_made_while_the_server_stops() {
    let mut server = Server::start(&[
        ("a.toml", &calling(&["b"])),
        (
            "a/index.mjs",
            &handler(
                "await request.text(); ctx.waitUntil(sleep(200).then(() => env.B.note())); return new Response();",
            ),
        ),
        (
            "b/index.mjs",
            &entrypoint("note() { console.log('noted'); }")
                .replace("const sleep", "await new Promise((done) => setTimeout(done, 50)); const sleep"),
        ),
    ]);
    let mut client = hold(&server, "a");
    server.signal(libc::SIGTERM);
    assert_eq!(client.send("x").reply().status, 200);
    drop(client);
    assert_eq!(server.await_exit(), Some(0));
    server.await_log("noted");
}

#[test]
fn calls_reach_a_quarantine_and_leave_it_and_clients_cannot_forge_them() {
    let pass =
        |callee: &str| format!("down(n) {{ return n === 0 ? 'bottom' : this.env.{callee}.down(n - 1); }}");
    let fetch = format!(
        "fetch(request) {{ const path = new URL(request.url).pathname; if (path === '/ok') return new Response('fetch'); {CRASH} }}"
    );
    let server = Server::start(&[
        ("a.toml", &calling(&["bad"])),
        ("a/index.mjs", EVALUATOR),
        ("bad.toml", &format!("memory = '1GiB'\n{}", calling(&["good"]))),
        ("bad/index.mjs", &entrypoint(&format!("{fetch} {}", pass("GOOD")))),
        ("good.toml", &calling(&["bad"])),
        ("good/index.mjs", &entrypoint(&pass("BAD"))),
    ]);
    for stops in 1..=3 {
        assert_eq!(
            evaluate(&server, "a", "(await env.BAD.fetch('http://a/')).headers.get('isoproc-error')"),
            "crash"
        );
        eventually(|| server.log().matches("was stopped for good").count() == stops);
    }
    eventually(|| server.stats()["strikes"]["bad"] == 1);
    eventually(|| server.get("bad", "/ok").status == 200 && server.stats()["worker_processes"] == 2);
    assert_eq!(evaluate(&server, "a", "env.BAD.down(31)"), "bottom");
    assert!(evaluate(&server, "a", "env.BAD.down(32)").contains("call_depth"));

    let call = json!({
        "binding": { "name": "BAD", "service": "bad" },
        "member": "down",
        "callers": ["a"],
        "tree": { "id": 1, "calls_left": 9 },
    });
    let forged =
        format!("isoproc-forwarded: 1  {} AA==", base64_simd::STANDARD.encode_to_string(call.to_string()));
    for (host, answer) in [("bad", "fetch"), ("good", "Not Found\n")] {
        let head = format!(
            "POST /ok HTTP/1.1\r\nhost: {host}.localhost\r\n{forged}\r\ncontent-length: 5\r\n\r\n[0,0]"
        );
        assert_eq!(server.connect().send(head).reply().body, answer);
    }
}
