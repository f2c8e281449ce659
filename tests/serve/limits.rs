//! Limits on requests, and shares of the CPU.

use serde_json::json;

use crate::common;
use crate::harness::{HELLO, Server, eventually, handler, under_load};

const SPIN: &str = "const spin = (count) => { for (let n = 0, x = 0; n < count; n++) x ^= n; };";

#[test]
fn every_way_of_using_the_cpu_meets_the_limit() {
    let cases = [
        "for (;;);",
        "for (;;) await null;",
        "for (;;) await new Promise(setImmediate);",
        "for (;;) await sleep(1).then(() => { for (let n = 0; n < 1e7; n++); });",
        "await new Promise(function again() { process.nextTick(again); });",
        "/^(a+)+$/.test('a'.repeat(60) + '!');",
        "for (;;) (7n ** 100_000_000n).toString();",
        "return { get then() { for (;;); } };",
        "throw { get stack() { for (;;); } };",
        "Error.prepareStackTrace = () => { for (;;); }; throw new Error();",
        "Array.prototype.join = () => { for (;;); }; return new Response('', { headers: { a: 'b' } });",
        "await (await import('isoproc')).go(() => { for (;;); });",
        "new (await import('node:worker_threads')).Worker('for (;;);', { eval: true }); await sleep(1e6);",
        "const { port1, port2 } = new MessageChannel(); port1.onmessage = () => port2.postMessage(0); port2.postMessage(0); await sleep(1e6);",
        "for (const { pbkdf2 } = await import('node:crypto'); ; ) await new Promise((done) => pbkdf2('', '', 1e4, 32, 'sha256', done));",
    ];
    let server = Server::start(&[
        ("isoproc.toml", "[limits]\ncpu = '200ms'\nwall = '50s'"),
        ("good/index.mjs", HELLO),
    ]);
    under_load(server.port, &["good"], || {
        for (index, body) in cases.into_iter().enumerate() {
            let name = format!("t{index}");
            server.write(&format!("{name}/index.mjs"), handler(body));
            let reply = server.get(&name, "/");
            assert_eq!((reply.failure(), server.get(&name, "/ok").status), ((500, "cpu"), 200), "{body}");
            assert!(server.record_of(&reply)["cpu_ms"].as_f64().unwrap() >= 200.0, "{body}");
        }
    });
    assert_eq!(server.stats()["strikes"], json!({}));
    assert_eq!(server.stats()["stopped_threads"], 0, "all of these answer interrupts");
}

#[test]
fn work_outside_requests_has_a_limit() {
    // A busy machine may give a thread that spins less than the default 5%.
    let server = Server::start(&[("isoproc.toml", "[limits]\ncpu = '200ms'\nbackground = '0.2%'")]);
    for (index, work) in [
        "setTimeout(() => { for (;;); }, 5);",
        "setInterval(() => { for (let n = 0; n < 1e6; n++); });",
        "setImmediate(function again() { setImmediate(again); });",
        "new (await import('node:worker_threads')).Worker('for (;;);', { eval: true });",
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("t{index}");
        server.write(&format!("{name}/index.mjs"), handler(&format!("{work} return new Response();")));
        assert_eq!(server.get(&name, "/").status, 200);
        eventually(|| server.stats()["tenants"][&name]["limits"]["background"] == 1);
    }
}

#[test]
fn requests_in_one_isolate_pay_for_their_own_callbacks() {
    let body = format!(
        "{SPIN} if (path === '/wait') return new Response(await request.text());
        await sleep(1); spin(5e7); return new Response();"
    );
    let server =
        Server::start(&[("isoproc.toml", "[limits]\ncpu = '600ms'"), ("a/index.mjs", &handler(&body))]);
    let mut waiting = server.connect();
    waiting.send("POST /wait HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 1\r\n\r\n");
    let mut total = 0.0;
    while total < 1000.0 {
        let reply = server.get("a", "/");
        assert_eq!(reply.status, 200);
        total += server.record_of(&reply)["cpu_ms"].as_f64().unwrap();
    }
    let record = server.record_of(&waiting.send("x").reply());
    assert!(record["status"] == 200 && record["cpu_ms"].as_f64().unwrap() < 150.0, "{record}");
}

#[test]
fn an_ended_isolate_leaves_no_request_hanging() {
    let body = "console.log(path); if (path === '/stream') return new Response(new ReadableStream()); if (path === '/sleep') await sleep(1e6); for (;;);";
    let server =
        Server::start(&[("isoproc.toml", "[limits]\ncpu = '500ms'"), ("a/index.mjs", &handler(body))]);
    let [mut streaming, mut asleep, mut culprit] =
        ["/stream", "/sleep", "/spin"].map(|path| (server.begin("a", path), server.await_log(path)).0);
    let mut queued = server.begin("a", "/ok");
    assert_eq!(
        (culprit.reply().failure(), asleep.reply().failure(), queued.reply().status),
        ((500, "cpu"), (503, "cpu"), 200)
    );
    assert_eq!((streaming.head().status, streaming.chunk()), (200, None));
}

#[test]
fn the_wall_limit_is_a_requests_and_ends_only_an_isolate_that_is_stuck() {
    let body = "if (path === '/count') return Response.json((globalThis.count = (globalThis.count ?? 0) + 1));
        if (path === '/stuck') Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
        if (path === '/slow') return new Response(ReadableStream.from((async function* () { await sleep(1000); yield new Uint8Array([33]); })()));
        request.signal.onabort = () => console.log(request.signal.reason.name); await new Promise(() => {});";
    let server =
        Server::start(&[("isoproc.toml", "[limits]\nwall = '500ms'"), ("a/index.mjs", &handler(body))]);
    let replies =
        ["/count", "/never", "/slow", "/count", "/stuck", "/count"].map(|path| server.get("a", path));
    let outcomes = replies
        .each_ref()
        .map(|reply| if reply.status == 200 { &reply.body } else { reply.header("isoproc-error") });
    assert_eq!(outcomes, ["1", "wall", "!", "2", "wall", "1"]);
    server.await_log("TimeoutError");
    assert_eq!(server.record_of(&replies[1])["limit"], "wall");
}

#[test]
fn loading_has_a_budget_of_its_own() {
    let slow = format!("for (const end = Date.now() + 400; Date.now() < end; ); {HELLO}");
    let server = Server::start(&[
        ("isoproc.toml", "[limits]\ncpu = '100ms'\n[tenants.loop.limits]\nstartup = '300ms'"),
        ("slow/index.mjs", &slow),
        ("loop/index.mjs", "for (;;);"),
    ]);
    assert_eq!((server.get("slow", "/").status, server.get("loop", "/").failure()), (200, (500, "startup")));
}

#[test]
fn overload_is_refused_and_the_queue_moves_on() {
    let server = Server::start(&[
        ("a.toml", "concurrent = 1\nqueued = 1"),
        ("a/index.mjs", &handler("return new Response(await request.text());")),
    ]);
    let mut first = server.connect();
    first.send("POST / HTTP/1.1\r\nhost: a.localhost\r\ncontent-length: 1\r\n\r\n");
    eventually(|| server.stats()["tenants"]["a"]["in_flight"] == 1);
    let mut second = server.begin("a", "/ok");
    eventually(|| server.stats()["tenants"]["a"]["in_flight"] == 2);
    let third = server.get("a", "/ok");
    assert_eq!(
        (third.failure(), third.header("retry-after"), third.header("isoproc-limit")),
        ((503, "overload"), "1", "queued")
    );
    assert_eq!((first.send("x").reply().body, second.reply().body), ("x".into(), "ok".into()));
    server.await_log("refused at the queued limit");
}

#[test]
fn counts_and_memory_name_their_limits() {
    let settings = "[limits]\nmemory = '32MiB'\ntimers = 10\nworkers = 1\ncpu = '30s'";
    let server = Server::start(&[("isoproc.toml", settings)]);
    for (index, (body, limit)) in [
        ("for (;;) setTimeout(() => {}, 1e6);", "timers"),
        ("for (const { Worker } = await import('node:worker_threads'); ; ) new Worker('setInterval(() => {}, 1e6)', { eval: true });", "workers"),
        ("for (const kept = []; ; ) kept.push({ x: Math.random() });", "memory"),
        ("for (const kept = []; ; ) kept.push(new WebAssembly.Memory({ initial: 16 }));", "memory"),
    ]
    .into_iter()
    .enumerate()
    {
        let name = format!("t{index}");
        server.write(&format!("{name}/index.mjs"), handler(body));
        let reply = server.get(&name, "/");
        assert_eq!((reply.status, reply.header("isoproc-limit"), &server.record_of(&reply)["limit"]), (500, limit, &json!(limit)), "{body}");
    }
}

#[test]
fn the_cpu_is_shared_by_weight_however_many_workers_a_tenant_starts() {
    let hog = "const { Worker } = await import('node:worker_threads');
        const start = () => new Promise((started) =>
            new Worker(`require('node:worker_threads').parentPort.postMessage(0); for (;;);`, { eval: true }).on('message', started));
        await Promise.all(Array.from({ length: env.WORKERS }, start));
        console.log(`all ${env.WORKERS} spin`);
        await sleep(1e7);";
    let settings = "[limits]\ncpu = '3600s'\nwall = '3600s'\n[tenants.light]\nenv.WORKERS = '8'\n[tenants.heavy]\nweight = 3\nenv.WORKERS = '1'";
    let directory = common::write_files(&[
        ("isoproc.toml", settings),
        ("light/index.mjs", &handler(hog)),
        ("heavy/index.mjs", &handler(hog)),
    ]);
    let server = Server::start_in(directory.into(), &["--procs", "1"]);
    let _light = server.begin("light", "/");
    server.await_log("all 8 spin");
    let _heavy = server.begin("heavy", "/");
    server.await_log("all 1 spin");

    // The window is measured in CPU time, and holds only endless turns, which are charged by their threads' CPU
    // clocks. So a busy machine makes the test slower, and does not change the ratio.
    let used = || {
        let stats = server.stats();
        ["light", "heavy"].map(|tenant| stats["tenants"][tenant]["cpu_seconds"].as_f64().unwrap())
    };
    let used_after_a_second_more = |start: [f64; 2]| {
        let mut now = start;
        eventually(|| {
            now = used();
            now[0] + now[1] > start[0] + start[1] + 1.0
        });
        now
    };
    // The first second uses up the credit that the heavy tenant starts with.
    let before = used_after_a_second_more(used());
    let mut after = before;
    for _ in 0..4 {
        after = used_after_a_second_more(after);
    }
    let ratio = (after[1] - before[1]) / (after[0] - before[0]);
    assert!((2.7..=3.3).contains(&ratio), "{ratio}, from {before:?} to {after:?}");
}

#[test]
fn one_tenant_cannot_take_all_the_connections() {
    let server = Server::start(&[
        ("isoproc.toml", "[server]\nconnections = 40"),
        ("hog/index.mjs", &handler("return new Response(new ReadableStream());")),
        ("good/index.mjs", HELLO),
    ]);
    let mut held = Vec::new();
    let refusal = loop {
        let mut client = server.begin("hog", "/");
        match client.head() {
            reply if reply.status == 200 => held.push(client),
            reply => break reply,
        }
    };
    assert_eq!(
        (refusal.failure(), refusal.header("isoproc-limit"), held.len()),
        ((503, "overload"), "connections", 32)
    );
    assert_eq!(server.get("good", "/").body, "hello");
}

#[test]
fn deploys_earn_a_tenant_no_more_memory() {
    let body =
        "globalThis.kept = new Uint8Array(20 << 20).fill(1); return new Response(new ReadableStream());";
    let server = Server::start(&[("a.toml", "memory = '32MiB'"), ("a/index.mjs", &handler(body))]);
    let mut streams = [(); 6].map(|()| {
        let mut client = server.begin("a", "/");
        assert_eq!((client.head().status, server.ask_admin("POST /tenants/a/reload").status), (200, 200));
        client
    });
    assert!(streams[0].is_closed());
    server.await_log("its old versions together hold too much memory");
}
