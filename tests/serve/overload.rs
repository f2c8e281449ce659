//! More work than the CPUs can do: who goes first, who is refused, and whose isolate is spared.

use crate::harness::{Server, eventually, handler};

/// `spin(ms)` uses that much CPU time.
const SPIN: &str = "function spin(ms) {
    const start = process.cpuUsage();
    for (let used; (used = process.cpuUsage(start)), used.user + used.system < ms * 1000;) for (let n = 0; n < 2e4; n++) globalThis.x = n;
}
const life = String(Math.random());";

fn spinning(body: &str) -> String {
    format!("{SPIN} {}", handler(body))
}

#[test]
fn a_light_tenant_is_answered_before_a_burst_of_heavy_ones_has_had_a_slice_each() {
    // Each says when its turn had used a whole slice.
    let heavy = spinning(
        "if (path === '/') return new Response(); spin(10); const at = Date.now(); spin(10); return Response.json(at);",
    );
    let names: Vec<_> = (0..120).map(|index| format!("t{index}")).collect();
    let paths: Vec<_> = names.iter().map(|name| format!("{name}/index.mjs")).collect();
    let light = handler("return Response.json(Date.now());");
    let mut files: Vec<_> = paths.iter().map(|path| (&**path, &*heavy)).collect();
    files.push(("light/index.mjs", &light));
    let server = Server::start(&files);
    for name in names.iter().map(String::as_str).chain(["light"]) {
        (0..3).for_each(|_| assert_eq!(server.get(name, "/").status, 200));
    }
    let mut clients: Vec<_> = names.iter().map(|name| server.begin(name, "/report")).collect();
    let answered_at = server.get("light", "/").json().as_u64().unwrap();
    let times: Vec<_> = clients.iter_mut().map(|client| client.reply().json().as_u64().unwrap()).collect();
    let ahead = times.iter().filter(|&&time| time < answered_at).count();
    assert!(ahead < 60, "{ahead} heavy tenants had a whole slice first");
}

#[test]
fn requests_that_would_be_too_late_are_refused_before_they_run() {
    let source = spinning(
        "if (path === '/work') spin(100), (globalThis.ran = (globalThis.ran ?? 0) + 1); return Response.json([life, globalThis.ran]);",
    );
    let server = Server::start(&[("a.toml", "wall = '4s'"), ("a/index.mjs", &source)]);
    let life = server.get("a", "/").json()[0].clone();
    let mut clients = [(); 200].map(|()| server.begin("a", "/work"));
    let replies = clients.each_mut().map(|client| client.reply());
    let count = |status| replies.iter().filter(|reply| reply.status == status).count();
    let refused: Vec<_> = replies.iter().filter(|reply| reply.status == 503).collect();
    assert!(count(200) >= 5 && refused.len() >= 150, "{} answered, {} refused", count(200), refused.len());
    for reply in &refused {
        assert_eq!((reply.header("isoproc-error"), reply.header("isoproc-limit")), ("overload", "wall"));
    }
    let after = server.get("a", "/").json();
    assert_eq!(after[0], life);
    assert!(after[1].as_u64().unwrap() as usize <= 200 - refused.len());
}

#[test]
fn wall_spares_an_isolate_that_comes_out_of_its_callback() {
    let source = spinning(
        "while (path === '/slow' && !request.signal.aborted) spin(50), await sleep(0);
        if (path === '/stuck') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
        return new Response(life);",
    );
    let server = Server::start(&[("a.toml", "wall = '1s'"), ("a/index.mjs", &source)]);
    let life = server.get("a", "/").body;
    for _ in 0..3 {
        assert_eq!(server.get("a", "/slow").failure(), (504, "wall"));
        assert_eq!(server.get("a", "/").body, life);
    }
    assert_eq!(server.get("a", "/stuck").failure(), (504, "wall"));
    server.await_log("it stayed in one callback");
    assert_ne!(server.get("a", "/").body, life);
}

#[test]
fn cheap_requests_behind_a_few_slow_ones_are_all_answered() {
    let source = spinning("if (path === '/work') spin(100); return new Response();");
    let server = Server::start(&[("a.toml", "wall = '20s'"), ("a/index.mjs", &source)]);
    assert_eq!(server.get("a", "/").status, 200);
    let mut clients: Vec<_> =
        (0..406).map(|index| server.begin("a", if index < 6 { "/work" } else { "/" })).collect();
    clients.iter_mut().for_each(|client| assert_eq!(client.reply().status, 200));
}

#[test]
fn waiting_in_short_steps_counts_as_waiting() {
    let stuck = handler("for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);");
    let server = Server::start(&[
        ("polling.toml", "startup = '500ms'"),
        ("polling/index.mjs", "for (;;) await new Promise((done) => setTimeout(done, 5));"),
        ("stuck.toml", "wall = '500ms'"),
        ("stuck/index.mjs", &stuck),
    ]);
    assert_eq!(server.get("polling", "/").failure(), (500, "startup"));
    assert_eq!(server.get("stuck", "/").failure(), (504, "wall"));
    server.await_log("it stayed in one callback");
}

#[test]
fn a_heavy_request_that_its_neighbours_would_make_too_late_is_refused_at_once() {
    let source = spinning("spin(Number(path.slice(1))); return new Response();");
    let names: Vec<_> = (0..60).map(|index| format!("t{index}")).collect();
    let paths: Vec<_> = names.iter().map(|name| format!("{name}/index.mjs")).collect();
    let mut files: Vec<_> = paths.iter().map(|path| (&**path, &*source)).collect();
    files.extend([("hasty/index.mjs", &*source), ("hasty.toml", "wall = '500ms'")]);
    let server = Server::start(&files);
    // The scheduler learns that each tenant's turns are long, and that `hasty` has used the most.
    for (name, path) in names.iter().map(|name| (&**name, "/40")).chain([("hasty", "/150")]) {
        (0..3).for_each(|_| assert_eq!(server.get(name, path).status, 200));
    }
    let _busy: Vec<_> = names.iter().map(|name| server.begin(name, "/2000")).collect();
    // A request that was refused on arrival has not waited for `wall`.
    eventually(|| {
        let reply = server.get("hasty", "/150");
        reply.status == 503 && server.record_of(&reply)["latency_ms"].as_f64().unwrap() < 500.0
    });
}
