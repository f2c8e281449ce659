//! Replaying access logs and tables. `tests/serve/replay.rs` replays the log of a real server.

use serde_json::{Value, json};

use crate::common::{Outcome, finish, isoproc, write_files};

const EXACT: &str = "--simulate --costs free --sched fair";

fn lab(name: &str, text: &str, words: &str) -> Outcome {
    let directory = write_files(&[(name, text)]);
    finish(isoproc().current_dir(&directory).args(["lab", name]).args(words.split(' ')).spawn().unwrap())
}

fn report(name: &str, text: &str, words: &str) -> Value {
    let outcome = lab(name, text, &format!("{words} --json"));
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{text}: {outcome:?}"))
}

fn classes(report: &Value) -> &serde_json::Map<String, Value> {
    report["points"][0]["contenders"][0]["classes"].as_object().unwrap()
}

pub fn mean_millis(report: &Value, class: &str) -> f64 {
    classes(report)[class]["latency_mean_ns"]["median"].as_f64().unwrap() / 1e6
}

/// A request's record, as text. It starts at this many milliseconds.
fn request(tenant: &str, start: u32, fields: &str) -> String {
    let start = format!("2027-01-02T03:04:{:02}.{:03}000Z", start / 1000, start % 1000);
    format!("{start} ACCESS tenant={tenant} path=\"/a b=\\\"c\" status=200 start={start} {fields}\n")
}

fn computing(tenant: &str, start: u32, millis: u32, settings: &str) -> String {
    request(tenant, start, &format!("cpu_ms={millis} latency_ms={} queue_ms=500 {settings}", millis + 500))
}

#[track_caller]
fn assert_near(millis: f64, expected: f64) {
    assert!((millis / expected - 1.0).abs() < 0.06, "{millis} ms is not {expected}");
}

#[test]
fn a_tenants_requests_wait_for_its_isolates_but_not_for_one_anothers_io() {
    let background = "2027-01-02T03:05:00.000Z ACCESS tenant=cold work=background cpu_ms=30\n";
    let log = [
        computing("one", 0, 10, "").repeat(3),
        computing("three", 100, 10, "isolates=3").repeat(3),
        request("io", 200, "cpu_ms=0.1 latency_ms=50.1 queue_ms=0 wait_ms=50").repeat(3),
        request("tasks", 300, "cpu_ms=40.1 latency_ms=20.1 queue_ms=0 wait_ms=20").repeat(2),
        request("late", 400, "cpu_ms=50 latency_ms=5 queue_ms=0"),
        request("cold", 500, "cpu_ms=1 latency_ms=91 queue_ms=90 load_ms=90").repeat(3) + background,
        "2027-01-02T03:05:00.000Z INFO tenant=one: cpu_ms=oops\n\n".into(),
    ];
    let report = report("a.log", &log.concat(), &format!("{EXACT} --procs 4"));
    for (tenant, millis) in
        [("one", 20.0), ("three", 10.0), ("io", 50.2), ("tasks", 20.2), ("late", 5.0), ("cold", 32.0)]
    {
        assert_near(mean_millis(&report, tenant), millis);
    }
}

#[test]
fn a_request_arrives_when_it_reached_its_socket() {
    let log = computing("a", 0, 10, "") + &computing("a", 100, 10, "socket_ms=100");
    assert_near(mean_millis(&report("a.log", &log, &format!("{EXACT} --procs 1")), "a"), 15.0);
}

#[test]
fn weights_cores_and_load_change_the_answer() {
    let log = computing("a", 0, 1000, "weight=3") + &computing("b", 0, 1000, "");
    for (words, a, b) in [
        ("--procs 1", 1333.0, 2000.0),
        ("--procs 1 --weight a=1 --weight b=3", 2000.0, 1333.0),
        ("--procs 1 --sweep weight.b=9", 2000.0, 1333.0),
        ("--procs 2", 1000.0, 1000.0),
    ] {
        let report = report("a.log", &log, &format!("{EXACT} {words}"));
        assert_near(mean_millis(&report, "a"), a);
        assert_near(mean_millis(&report, "b"), b);
    }
    // At 400%, the second request arrives after 50 ms, and waits for 50 ms.
    let log = computing("a", 0, 100, "") + &computing("a", 1000, 100, "");
    assert_near(mean_millis(&report("a.log", &log, &format!("{EXACT} --procs 1")), "a"), 100.0);
    assert_near(mean_millis(&report("a.log", &log, &format!("{EXACT} --procs 1 --load 400%")), "a"), 125.0);
}

#[test]
fn the_servers_own_time_is_added_unless_costs_are_free() {
    let log = computing("a", 0, 100, "") + &computing("a", 500, 100, "");
    let mean = |words: &str| mean_millis(&report("a.log", &log, words), "a");
    let added = mean("--simulate --sched fair --procs 1") - mean(&format!("{EXACT} --procs 1"));
    assert!((4.0..4.5).contains(&added), "{added}");
}

#[test]
fn a_log_of_the_first_release_is_read_with_a_warning() {
    let text = "\u{feff}2027-01-02T03:04:05.030Z ACCESS tenant=\"caf\\u{e9} \\\"x\\\"\" status=200 cpu_ms=10 latency_ms=30\r\n";
    let record = json!({ "time": "2027-01-02T03:04:05.010Z", "level": "access", "tenant": "café \"x\"", "cpu_ms": 10, "latency_ms": 10 });
    let refused =
        "2027-01-02T03:04:05.030Z ACCESS tenant=b status=503 cpu_ms=0.0 latency_ms=0.1 error=overload";
    let log = format!("{text}{record}\n{refused}");
    assert_near(mean_millis(&report("access.log.1", &log, EXACT), "café \"x\""), 15.0);
    let Outcome { stderr, .. } = lab("a.log", &log, EXACT);
    assert!(stderr.contains("no `start` in 2 of") && stderr.contains("1 of the requests"), "{stderr}");
}

#[test]
fn the_busiest_of_many_tenants_are_shown_and_all_are_run() {
    let log: String =
        (0..2000).map(|n| computing(&format!("t{n}"), n * 2, if n == 977 { 9 } else { 1 }, "")).collect();
    let report = report("a.log", &log, &format!("{EXACT} --procs 2 --weight t999=2"));
    let classes = classes(&report);
    assert!(
        classes.len() == 1000 && ["t977", "t999", "(others)"].iter().all(|name| classes.contains_key(*name))
    );
    assert_eq!(lab("a.log", &log, &format!("{EXACT} --csv")).stdout.lines().count(), 2001);
}

#[test]
fn a_real_run_finishes_every_request() {
    let waits = request("b", 5, "cpu_ms=3 latency_ms=9 queue_ms=0 wait_ms=7");
    let log = computing("a", 0, 1, "").repeat(3) + &waits + &computing("a", 2000, 1, "");
    let report = report("a.log", &log, "--sched fair --procs 2");
    assert_eq!(report["points"][0]["contenders"][0]["overall"]["unfinished"]["median"], 0.0);
    assert!(mean_millis(&report, "b") >= 8.0);
}

#[test]
fn a_table_means_the_same_however_it_was_saved() {
    let points = |text| report("my jobs.CSV", text, &format!("{EXACT} --procs 1"))["points"].clone();
    let plain = "arrival_ms,size_ms,tenant\n0,1200.5,é\n1.25,2,\"b,c\"\n1500,0.125,é\n";
    assert_near(mean_millis(&report("a.csv", plain, &format!("{EXACT} --procs 1")), "é"), 601.3);
    for text in [
        "\u{feff}\"Tenant\";\"Size (ms)\";\"ARRIVAL [s]\"\r\né;0,125;1,5\r\né;1.200,5;0\r\nb,c;2;0,00125\r\n;;\r\n\r\n",
        "Jobs of May,,\n\nTime in ms, CPU µs ,class,note\n0,\"1,200,500\",é,\"two\nlines\"\n1.25,2E+03,\"b,c\"\n\"1,500\",125,é",
        "sep=\t\rarrival\tsize\tgroup\r10 s\t1200.5ms\té\r10.00125s\t2 ms\tb,c\r11.5s\t125us\té\r",
        "timestamp,cpu_ms,tenant\n2027-01-31 14:05:09,1200.5,é\n2027-01-31T14:05:09.00125Z,2,\"b,c\"\n2027-01-31 14:05:10.5,0.125,é",
    ] {
        assert_eq!(points(text), points(plain), "{text}");
    }
}

#[test]
fn each_row_of_a_table_has_its_own_deadline() {
    let report = report("a.csv", "arrival_s,size_ms,deadline_ms\n0,10,5\n1,10,50\n2,1,5\n3,99,100", EXACT);
    assert_eq!(classes(&report)["jobs"]["deadlines_missed"]["median"], 0.25);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let good = computing("a", 0, 1, "");
    let log = |line: &str| format!("{good}\r\n{line}\n{good}");
    let table = |row: &str| format!("arrival_ms,size_ms\r\n0,1\r\n\r\n{row}\r\n");
    for (name, text, words, error) in [
        ("a.log", log("127.0.0.1 - - [02/Jan/2027] \"GET /\" 200"), "", "a.log:3: this is not a record"),
        ("a.log", log("{\"time\":\"2027-"), "", "a.log:3: this is not a record"),
        ("a.log", log(&good[..good.find(" status").unwrap()]), "", "a.log:3: the record has no `cpu_ms`"),
        ("a.log", log(&good[..good.find(" b=").unwrap()]), "", "a.log:3: `path` is badly quoted"),
        ("a.log", log(&good.replace("cpu_ms=1", "cpu_ms=-1")), "", "a.log:3: `cpu_ms` must be from 0"),
        ("a.log", log(&good.replace("cpu_ms=1", "cpu_ms=x")), "", "a.log:3: `cpu_ms` must be a number"),
        ("a.log", log(&good.replace("start=2027-01", "start=2027-13")), "", "a.log:3: `start` must be as in"),
        ("a.log", log(&"x".repeat(2 << 20)), "", "a.log:3: the line is over the limit"),
        ("a.log", String::new(), "", "it has no served requests"),
        ("a.log", good.clone(), " --weight b=2", "a.log has no tenant \"b\". Among its tenants are [\"a\"]"),
        ("a.log", good.clone(), " --weight a=0", "must be from 1 to 10000"),
        ("a.log", good.clone(), " --load 50%", "arrive at different times"),
        ("a.toml", String::new(), " --weight a=2", "--weight applies only to a log or a table"),
        ("a.csv", table("1,fast"), "", "a.csv:4: \"size_ms\" must be a time of 0 or more, not \"fast\""),
        ("a.csv", table("-1,1"), "", "a.csv:4: \"arrival_ms\" must be a time"),
        ("a.csv", table("1"), "", "a.csv:4: \"size_ms\" must be a time"),
        ("a.csv", table("1,1e30"), "", "a.csv:4: \"size_ms\" is too large"),
        ("a.log", log(&good.replace("2027", "9027")), "", "the replay would span over ten years"),
        ("a.csv", table("1,5,2"), "", "a.csv:4: the row has 3 cells"),
        (
            "a.csv",
            table("\"1,234\",2"),
            "",
            "a.csv:4: \"arrival_ms\" is \"1,234\", where ',' may mark decimals or thousands",
        ),
        ("a.csv", "arrival,size\n1,1".into(), "", "a.csv:2: \"arrival\" has no unit"),
        ("a.csv", "a,b\n1,1".into(), "", "a.csv:1: the header must name"),
    ] {
        let outcome = lab(name, &text, &format!("--simulate{words}"));
        assert!(outcome.code == Some(2) && outcome.stderr.contains(error), "{error}: {outcome:?}");
    }
}
