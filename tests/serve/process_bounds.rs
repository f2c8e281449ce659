//! The bounds on quarantines and on workers that drain.

use crate::containment::CRASH;
use crate::harness::{Client, HELLO, Server, eventually, handler};

/// At `/stream` it answers for ever. At `/hold` it first takes 150 MiB.
const STREAMER: &str = "
    if (path === '/hold') globalThis.held = Buffer.alloc(150 * 2 ** 20, 1);
    if (path !== '/') return new Response(new ReadableStream({
        async pull(out) { await sleep(20); out.enqueue(new TextEncoder().encode('x')); },
    }));";

fn open_stream(server: &Server, tenant: &str, path: &str) -> Client {
    let mut client = server.begin(tenant, path);
    assert_eq!(client.head().status, 200);
    client
}

fn replace_worker(server: &Server) {
    let pid = server.stats()["pid"].clone();
    server.signal(libc::SIGHUP);
    eventually(|| ![pid.clone(), 0.into()].contains(&server.stats()["pid"]));
    // From here on, only the new worker accepts connections.
    eventually(|| server.get("good", "/ok").header("connection") != "close");
    std::thread::sleep(std::time::Duration::from_millis(100));
}

fn is_flowing(stream: &mut Client) -> bool {
    (0..10).all(|_| stream.chunk().is_some())
}

#[test]
fn only_a_few_replaced_workers_drain() {
    let server = Server::start(&[("good/index.mjs", &handler(STREAMER))]);
    let mut streams = Vec::new();
    for _ in 0..8 {
        streams.push(open_stream(&server, "good", "/stream"));
        replace_worker(&server);
    }
    server.await_log("too many worker processes drain");
    eventually(|| !is_flowing(&mut streams[0]));
    eventually(|| server.stats()["worker_processes"] == 5);
    assert!(is_flowing(&mut streams[7]));
}

#[test]
fn replaced_workers_count_towards_the_ceiling() {
    let server = Server::start(&[
        ("isoproc.toml", "server.memory = '420MiB'\nlimits.memory = '200MiB'"),
        ("good/index.mjs", &handler(STREAMER)),
    ]);
    let mut streams = Vec::new();
    for _ in 0..3 {
        streams.push(open_stream(&server, "good", "/hold"));
        replace_worker(&server);
    }
    server.await_log("the server is over its memory ceiling, so worker process");
    eventually(|| server.stats()["worker_processes"].as_u64() <= Some(3));
    assert_eq!(server.get("good", "/ok").status, 200);
}

#[test]
fn a_quarantined_tenant_leaves_connections_for_its_neighbours() {
    let code = handler(&format!("{STREAMER} {CRASH}"));
    let server = Server::start(&[
        ("isoproc.toml", "server.connections = 40\nlimits.memory = '1GiB'"),
        ("first/index.mjs", &code),
        ("second/index.mjs", &code),
        ("good/index.mjs", HELLO),
    ]);
    let mut streams = Vec::new();
    for name in ["first", "second"] {
        eventually(|| server.get(name, "/").status == 500 && server.stats()["strikes"][name].is_number());
        eventually(|| server.get(name, "/ok").status == 200);
    }
    for name in ["first", "second"] {
        for _ in 0..40 {
            let mut client = server.begin(name, "/stream");
            if client.head().status == 200 {
                streams.push(client);
            }
        }
    }
    assert!((30..40).contains(&streams.len()), "{}", streams.len());
    server.await_body("good", "hello");
}
