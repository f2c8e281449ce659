//! Tenants that damage a process, and processes that die or hang.

use serde_json::json;

use crate::harness::{HELLO, Server, eventually, handler, send_signal, under_load};

const CRASH: &str = "if (path === '/echo') return new Response(request.body); 'x'.repeat(2 ** 28).split('');";

#[test]
fn a_tenant_that_crashes_v8_is_kept_apart_and_backed_off() {
    let waiter = handler("return new Response(await request.text());");
    let server = Server::start(&[
        ("bad.toml", "memory = '1GiB'"),
        ("bad/index.mjs", &handler(CRASH)),
        ("good/index.mjs", HELLO),
        ("waiter/index.mjs", &waiter),
    ]);
    let mut in_flight = server.connect();
    in_flight.send("POST / HTTP/1.1\r\nhost: waiter.localhost\r\ncontent-length: 1\r\n\r\n");
    eventually(|| server.stats()["tenants"]["waiter"]["in_flight"] == 1);
    under_load(server.port, &["good"], || {
        assert_eq!(server.get("bad", "/").failure(), (500, "crash"));
        eventually(|| server.stats()["strikes"]["bad"] == 1);
        // It still works where it now runs, and is billed once.
        let reply = server
            .connect()
            .send("POST /echo HTTP/1.1\r\nhost: bad.localhost\r\ncontent-length: 4\r\n\r\necho")
            .reply();
        assert_eq!((&*reply.body, &server.record_of(&reply)["client"]), ("echo", &json!("127.0.0.1")));
        assert_eq!(server.access_log().iter().filter(|record| record["path"] == "/echo").count(), 1);
        eventually(|| {
            let reply = server.get("bad", "/");
            assert_eq!(reply.header("isoproc-error"), "crash");
            reply.status == 503 && server.stats()["strikes"]["bad"].as_u64() >= Some(3)
        });
    });
    assert_eq!(in_flight.send("x").reply().body, "x");
    eventually(|| server.stats()["worker_processes"] == 1);
    assert_eq!(server.stats()["worker_restarts"], 1);
}

#[test]
fn code_that_ignores_termination_is_stopped_and_its_process_replaced() {
    for deaf in [
        "Array.prototype.lastIndexOf.call({ length: 2 ** 53 - 1 }, 1);",
        "const { pbkdf2 } = await import('node:crypto'); await new Promise((done) => [1, 2].forEach(() => pbkdf2('', '', 1e7, 64, 'sha512', done)));",
    ] {
        let server = Server::start(&[
            ("isoproc.toml", "[limits]\ncpu = '200ms'"),
            ("bad/index.mjs", &handler(deaf)),
            ("good/index.mjs", HELLO),
        ]);
        under_load(server.port, &["good"], || {
            assert_eq!(server.get("bad", "/").failure(), (500, "cpu"));
            // The grace is CPU time, which is slow to come on a busy machine.
            loop {
                let stats = server.stats();
                let used = stats["tenants"]["bad"]["cpu_seconds"].as_f64();
                if used.is_none() || stats["worker_restarts"] == 1 {
                    break;
                }
                assert!(used < Some(15.0), "it has not been stopped");
                eventually(|| {
                    std::thread::sleep(std::time::Duration::from_millis(200));
                    server.stats()["tenants"]["bad"]["cpu_seconds"].as_f64() != used
                });
            }
            eventually(|| server.stats()["worker_restarts"] == 1 && server.stats()["worker_processes"] == 1);
        });
        assert_eq!(server.get("bad", "/ok").status, 200);
    }
}

#[test]
fn a_worker_that_dies_or_hangs_is_replaced() {
    let server = Server::start(&[("a/index.mjs", HELLO)]);
    for signal in [libc::SIGKILL, libc::SIGSTOP, libc::SIGTERM] {
        let pid = server.stats()["pid"].as_u64().unwrap();
        send_signal(pid, signal);
        eventually(|| !std::path::Path::new(&format!("/proc/{pid}")).exists());
        assert_eq!(server.get("a", "/").body, "hello");
    }
    server.await_log("has hung");
}

#[test]
fn a_worker_does_not_outlive_its_supervisor() {
    let mut server = Server::start(&[]);
    server.signal(libc::SIGKILL);
    server.await_exit();
    eventually(|| std::net::TcpListener::bind(("127.0.0.1", server.port)).is_ok());
}
