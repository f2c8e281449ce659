//! What the access log tells the lab.

use std::time::Duration;
use std::{fs, thread};

use serde_json::Value;

use crate::common::{finish, isoproc};
use crate::harness::{Server, eventually, handler, saying, send_signal};

fn is_stopped(pid: u64) -> bool {
    fs::read_dir(format!("/proc/{pid}/task")).unwrap().all(|thread| {
        fs::read_to_string(thread.unwrap().path().join("status")).is_ok_and(|text| text.contains("State:\tT"))
    })
}

#[test]
fn a_record_says_how_long_its_request_waited_to_be_read() {
    let server = Server::start(&[("a/index.mjs", &saying("hello"))]);
    let mut kept = server.connect();
    kept.get("a", "/");
    let worker = server.stats()["pid"].as_u64().unwrap();
    send_signal(worker, libc::SIGSTOP);
    eventually(|| is_stopped(worker));
    kept.send("GET / HTTP/1.1\r\nHost: a.localhost\r\n\r\n");
    let new = server.begin("a", "/");
    thread::sleep(Duration::from_millis(200));
    send_signal(worker, libc::SIGCONT);
    for mut client in [kept, new] {
        let record = server.record_of(&client.reply());
        assert!(record["socket_ms"].as_f64() >= Some(200.0), "{record}");
    }
}

#[test]
fn a_record_tells_waiting_from_computing_and_the_lab_replays_it() {
    let waits =
        handler("await new Promise((resolve) => setTimeout(resolve, 200)); return new Response('done');");
    let server = Server::start(&[
        ("waits/index.mjs", &waits),
        ("waits.toml", "weight = 4\nisolates = 2"),
        ("plain/index.mjs", &saying("hello")),
    ]);
    let [waits, plain] = ["waits", "plain"].map(|tenant| server.record_of(&server.get(tenant, "/")));
    let millis = |name: &str| waits[name].as_f64().unwrap();
    assert!(millis("wait_ms") > 100.0 && millis("load_ms") <= millis("queue_ms"), "{waits}");
    assert!(millis("queue_ms") + millis("wait_ms") <= millis("latency_ms") + 0.01, "{waits}");
    assert!(waits["weight"] == 4 && waits["isolates"] == 2, "{waits}");
    assert!(["wait_ms", "weight", "isolates"].iter().all(|name| plain[name].is_null()), "{plain}");
    assert!(waits["start"].as_str() < plain["start"].as_str(), "{waits} {plain}");

    server.write("recorded.log", format!("{waits}\n{plain}\n"));
    let mut lab = isoproc();
    lab.arg("lab").arg(server.path("recorded.log")).args(["--simulate", "--sched=fair", "--json"]);
    let outcome = finish(lab.spawn().unwrap());
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}"));
    let replayed = &report["points"][0]["contenders"][0]["classes"]["waits"]["latency_mean_ns"]["median"];
    let part = replayed.as_f64().unwrap() / 1e6 / millis("latency_ms");
    assert!(replayed.as_f64() > Some(1e8) && part < 1.05 && outcome.stderr.is_empty(), "{outcome:?}");
}
