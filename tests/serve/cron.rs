//! Cron. Most runs here are started by hand, and one test waits for a real minute to begin.

use std::net::TcpListener;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use serde_json::{Value, json};

use crate::common;
use crate::harness::{Client, HELLO, Reply, STATEFUL, Server, eventually, send_signal};

/// It logs each run.
const LOGGING: &str = "export default { scheduled(run) { console.log(`ran [${run.cron}] at ${run.scheduledTime % 60_000}`); } };";

/// A run waits until the tenant's folder has a file named `go`.
const WAITING: &str = "import fs from 'node:fs';
    export default {
      fetch: () => new Response('first'),
      async scheduled({ cron }) {
        console.log(`began [${cron}]`);
        while (!fs.existsSync('go')) await new Promise((done) => setTimeout(done, 10));
        console.log(`ended [${cron}]`);
      },
    };";

/// A schedule that does not come due while the tests run, unless they run on a leap day.
const RARELY: &str = "0 0 29 2 *";

fn wrangler(crons: &[&str]) -> String {
    format!("main = 'main.mjs'\n[triggers]\ncrons = {crons:?}")
}

fn begin_run(server: &Server, tenant: &str, query: &str) -> Client {
    let mut client = Client::to(server.admin);
    client.send(format!("POST /tenants/{tenant}/scheduled?{query} HTTP/1.1\r\nhost: localhost\r\n\r\n"));
    client
}

fn run(server: &Server, tenant: &str, query: &str) -> Reply {
    begin_run(server, tenant, query).reply()
}

/// The messages that a tenant has logged, of those that start with `start`.
fn messages(server: &Server, tenant: &str, start: &str) -> Vec<String> {
    let log = server.log();
    let records = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let own = records.filter(|record| record["tenant"] == tenant);
    own.filter_map(|record| Some(record["message"].as_str()?.to_owned()))
        .filter(|it| it.starts_with(start))
        .collect()
}

#[track_caller]
fn await_crons(server: &Server, tenant: &str, expected: &[&str]) {
    let crons = || server.stats()["cron"][tenant]["crons"].as_array().cloned().unwrap_or_default();
    eventually(|| crons() == expected);
}

#[test]
fn every_form_of_handler_gets_its_arguments() {
    let show = "console.log(JSON.stringify(['got', run.cron, run.scheduledTime, word])); run.noRetry();";
    let object = format!("export default {{ scheduled(run, {{ WORD: word }}) {{ {show} }} }};");
    let class = format!(
        "import {{ WorkerEntrypoint }} from 'cloudflare:workers';
        export default class extends WorkerEntrypoint {{ scheduled(run) {{ const word = this.env.WORD; {show} }} }}"
    );
    let listener = format!("const word = WORD; addEventListener('scheduled', (run) => {{ {show} }});");
    let late = format!(
        "setTimeout(() => addEventListener('scheduled', (run) => {{ const word = WORD; {show} }}), 20);"
    );
    let with_server = format!(
        "import http from 'node:http'; setTimeout(() => http.createServer((_, res) => res.end('node')).listen(80), 20);
        {object}"
    );
    let server = Server::start(&[]);
    for (name, source) in [
        ("object", &object),
        ("class", &class),
        ("listener", &listener),
        ("late", &late),
        ("node", &with_server),
    ] {
        server.write(&format!("{name}/main.mjs"), source);
        server.write(&format!("{name}/wrangler.toml"), format!("vars.WORD = 'é'\n{}", wrangler(&[RARELY])));
        let reply = run(&server, name, "time=60000").json();
        assert_eq!([&reply["outcome"], &reply["noRetry"]], [&json!("ok"), &json!(true)], "{name}: {reply}");
        eventually(|| messages(&server, name, "[") == [r#"["got","0 0 29 2 *",60000,"é"]"#]);
        if name == "node" {
            assert_eq!(server.get(name, "/").body, "node");
        } else {
            assert_eq!(server.get(name, "/").failure(), (500, "exception"));
            eventually(|| {
                messages(&server, name, "").iter().any(|it| it.contains("it has no fetch handler"))
            });
        }
    }
    assert!(!server.log().contains(r#""level":"warn""#));
}

#[test]
fn a_run_covers_its_wait_until_work_and_is_billed_apart_from_requests() {
    let source = "const sleep = (ms) => new Promise((done) => setTimeout(done, ms));
        let finished = 0;
        export default {
          fetch: () => new Response(finished),
          scheduled({ cron }, env, ctx) {
            ctx.waitUntil(sleep(100).then(() => {
              for (let n = 0; n < 1e7; n++) globalThis.sink = n;
              console.log('worked');
              finished++;
              if (cron === 'late') throw new RangeError('later');
            }));
            if (cron === 'early') throw new Error('at once');
          },
        };";
    let server = Server::start(&[("a/index.mjs", source), ("isoproc.toml", "limits.wait_until = '1ms'")]);
    let good = run(&server, "a", "cron=a%0Ab&time=0");
    assert_eq!((good.status, &*server.get("a", "/").body), (200, "1"));
    for (cron, error) in [("early", "Error: at once"), ("late", "RangeError: later")] {
        let reply = run(&server, "a", &format!("cron={cron}"));
        assert_eq!((reply.status, &reply.json()["error"]), (500, &json!(error)));
    }
    assert_eq!(server.get("a", "/").body, "3");

    let id = good.json()["id"].clone();
    let find = || server.access_log().into_iter().find(|record| record["id"] == id);
    eventually(|| find().is_some());
    let record = find().unwrap();
    let fields = ["tenant", "work", "cron", "scheduled_time", "outcome"].map(|name| record[name].clone());
    assert_eq!(fields, ["a", "scheduled", "a\nb", "1970-01-01T00:00:00Z", "ok"]);
    assert!(record["cpu_ms"].as_f64() > Some(1.0) && record["duration_ms"].as_f64() > Some(99.0), "{record}");
    server.await_log(&format!(r#""id":{id},"message":"worked""#));
    server.await_log("it has a `scheduled` handler and no `triggers.crons`");

    eventually(|| server.stats()["tenants"]["a"]["requests"] == 2);
    let metrics = server.ask_admin("GET /metrics").body;
    for line in [r#"cron_runs_total{tenant="a",outcome="ok"} 1"#, r#"{tenant="a",outcome="exception"} 2"#] {
        assert!(metrics.contains(line), "{metrics}");
    }
    assert!(!metrics.contains("5xx"));
}

#[test]
fn a_run_can_use_kv_and_call_another_tenant() {
    let job = "export default { async scheduled(run, env) {
        await env.KV.put('sum', `${await env.PRICES.add(Number(await env.KV.get('sum')), 2)}`);
        console.log(`sum ${await env.KV.get('sum')}`);
      } };";
    let prices = "import { WorkerEntrypoint } from 'cloudflare:workers';
        export default class extends WorkerEntrypoint { add(a, b) { console.log('adding'); return a + b; } }";
    let bindings = "kv_namespaces = [{ binding = 'KV', id = 'a' }]\nservices = [{ binding = 'PRICES', service = 'prices' }]";
    let server = Server::start(&[
        ("job/index.mjs", job),
        ("job/wrangler.toml", bindings),
        ("job.toml", "permissions.call = ['prices']"),
        ("prices/index.mjs", prices),
    ]);
    for sum in [2, 4] {
        let id = run(&server, "job", "").json()["id"].clone();
        server.await_log(&format!(r#""id":{id},"message":"adding""#));
        server.await_log(&format!(r#""id":{id},"message":"sum {sum}""#));
    }
}

#[test]
fn a_run_has_the_cpu_limit_and_a_wall_limit_of_its_own() {
    let source = "const life = Math.random(), sleep = (ms) => new Promise((done) => setTimeout(done, ms));
        export default {
          fetch: () => new Response(life),
          async scheduled({ cron }, env, ctx) {
            while (cron === 'spin');
            if (cron === 'hang') ctx.waitUntil(new Promise(() => {}));
            if (cron === 'slow') await sleep(1200);
          },
        };";
    let server = Server::start(&[
        ("a/index.mjs", source),
        ("a.toml", "cpu = '200ms'\nwall = '1s'"),
        ("b/index.mjs", source),
        ("b.toml", "cron_wall = '1s'"),
    ]);
    let outcome = |tenant, cron| run(&server, tenant, &format!("cron={cron}")).json()["outcome"].clone();
    assert_eq!([outcome("a", "spin"), outcome("a", "slow")], ["cpu", "ok"]);
    let life = server.get("b", "/").body;
    assert_eq!(outcome("b", "hang"), "wall");
    server.await_log("went over the cron_wall limit of 1s");
    assert_ne!(server.get("b", "/").body, life);
    assert_eq!(outcome("b", "quick"), "ok");
}

#[test]
fn runs_do_not_overlap_across_a_reload_or_a_new_worker_process() {
    let server = Server::start(&[("a/index.mjs", WAITING)]);
    let mut first = begin_run(&server, "a", "cron=one");
    server.await_log("began [one]");
    assert_eq!(run(&server, "a", "cron=two").status, 409);
    server.write("a/index.mjs", WAITING.replace("first", "second"));
    server.await_body("a", "second");
    assert_eq!(run(&server, "a", "cron=two").status, 409);
    let pid = server.stats()["pid"].clone();
    server.signal(libc::SIGHUP);
    eventually(|| server.stats()["pid"] != pid);
    assert_eq!(run(&server, "a", "cron=two").status, 409);
    server.write("a/go", "");
    assert_eq!(first.reply().status, 200);
    assert_eq!(run(&server, "a", "cron=two").status, 200);
    eventually(|| messages(&server, "a", "ended") == ["ended [one]", "ended [two]"]);
}

#[test]
fn after_a_crash_a_run_is_offered_again_only_if_it_had_not_started() {
    // Its load goes on until the test accepts its connection and closes it.
    let gate = TcpListener::bind("127.0.0.1:0").unwrap();
    let loading = format!(
        "import net from 'node:net';
        await new Promise((done) => net.connect({}, '127.0.0.1').on('close', done).resume()); {LOGGING}",
        gate.local_addr().unwrap().port()
    );
    let server = Server::start(&[
        ("started/index.mjs", WAITING),
        ("loading/index.mjs", &loading),
        ("loading.toml", "startup = '1m'\npermissions.connect = ['127.0.0.1']"),
    ]);
    let mut started = begin_run(&server, "started", "cron=x");
    server.await_log("began [x]");
    let mut unstarted = begin_run(&server, "loading", "cron=y&time=0");
    let _first_load = gate.accept().unwrap();
    send_signal(server.stats()["pid"].as_u64().unwrap(), libc::SIGKILL);
    drop(gate.accept().unwrap());
    assert_eq!([&started.reply().json()["outcome"], &unstarted.reply().json()["outcome"]], ["crash", "ok"]);
    eventually(|| messages(&server, "loading", "ran") == ["ran [y] at 0"]);
    assert_eq!(messages(&server, "started", "began").len(), 1);
}

#[test]
fn a_tenant_whose_runs_crash_v8_is_billed_and_goes_on_in_a_quarantine() {
    let source =
        "export default { scheduled({ cron }) { if (cron === 'crash') 'x'.repeat(2 ** 28).split(''); } };";
    let server = Server::start(&[("bad/index.mjs", source), ("bad.toml", "memory = '1GiB'")]);
    for stops in 1..=3 {
        assert_eq!(run(&server, "bad", "cron=crash").json()["outcome"], "crash");
        eventually(|| server.log().matches("was stopped for good").count() == stops);
    }
    eventually(|| server.stats()["strikes"]["bad"] == 1);
    eventually(|| run(&server, "bad", "cron=fine").status == 200);
    assert_eq!(server.stats()["worker_processes"], 2);
    let billed = |outcome| server.access_log().iter().filter(|record| record["outcome"] == outcome).count();
    eventually(|| [billed("crash"), billed("ok")] == [3, 1]);
}

#[test]
fn schedules_follow_the_files_and_the_settings_without_loading_code() {
    let server = Server::start(&[("a/main.mjs", LOGGING), ("a/wrangler.toml", &wrangler(&[RARELY, RARELY]))]);
    await_crons(&server, "a", &[RARELY]);
    server.write("a/wrangler.toml", format!("\u{feff}{}", wrangler(&["1 0 29 2 *"]).replace('\n', "\r\n")));
    await_crons(&server, "a", &["1 0 29 2 *"]);

    let generated =
        |cron: &str| json!({ "main": "../main.mjs", "triggers": { "crons": [cron] } }).to_string();
    server.write("a/dist/wrangler.json", generated("2 0 29 2 *"));
    server.write("a/.wrangler/deploy/config.json", r#"{ "configPath": "../../dist/wrangler.json" }"#);
    await_crons(&server, "a", &["2 0 29 2 *"]);
    server.write("a/dist/wrangler.json", generated("3 0 29 2 *"));
    await_crons(&server, "a", &["3 0 29 2 *"]);

    for (settings, expected) in [("['4 0 29 2 *']", &["4 0 29 2 *"][..]), ("[]", &[])] {
        server.write("a.toml", format!("triggers.crons = {settings}"));
        await_crons(&server, "a", expected);
    }
    fs::remove_file(server.path("a.toml")).unwrap();
    await_crons(&server, "a", &["3 0 29 2 *"]);
    fs::remove_dir_all(server.path("a")).unwrap();
    await_crons(&server, "a", &[]);

    // The second release is outside the worker process's sandbox.
    let outside =
        common::write_files(&[("2/main.mjs", LOGGING), ("2/wrangler.toml", &wrangler(&["6 0 29 2 *"]))]);
    server.write(".releases/1/wrangler.toml", wrangler(&["5 0 29 2 *"]));
    server.link("my café", ".releases/1");
    await_crons(&server, "my café", &["5 0 29 2 *"]);
    server.link("my café", outside.path().join("2"));
    await_crons(&server, "my café", &["6 0 29 2 *"]);
    assert!(!server.log().contains(r#""message":"loaded""#));
    assert_eq!(run(&server, "my%20caf%C3%A9", "").json()["cron"], "6 0 29 2 *");
}

#[test]
fn a_wrangler_file_that_is_a_link_is_found_again_when_its_target_is_back() {
    let server = Server::start(&[("a/main.mjs", LOGGING), ("a/conf/w.toml", &wrangler(&[RARELY]))]);
    server.link("a/wrangler.toml", "conf/w.toml");
    await_crons(&server, "a", &[RARELY]);
    fs::remove_file(server.path("a/conf/w.toml")).unwrap();
    await_crons(&server, "a", &[]);
    // By now the folder has settled, and is looked at again only if something that is watched changes.
    thread::sleep(Duration::from_secs(3));
    server.write("a/conf/w.toml", wrangler(&[RARELY]));
    await_crons(&server, "a", &[RARELY]);
}

#[test]
fn a_visitor_cannot_cut_a_run_short() {
    let source = "import fs from 'node:fs';
        export default { fetch: () => new Response(), scheduled() { console.log('began'); while (!fs.existsSync('go')); } };";
    let server = Server::start(&[("a/index.mjs", source), ("a.toml", "cpu = '1m'\nwall = '100ms'")]);
    let mut running = begin_run(&server, "a", "cron=x");
    server.await_log("began");
    for _ in 0..10 {
        assert_ne!(server.get("a", "/").status, 200);
    }
    server.write("a/go", "");
    assert_eq!(running.reply().json()["outcome"], "ok");
}

#[test]
fn mistakes_name_their_lines() {
    let many: Vec<_> = (0..101).map(|n| format!("{} {} * * *", n % 60, n / 60)).collect();
    let directory = common::write_files(&[
        ("toml/wrangler.toml", "main = 'main.mjs'\n[triggers]\ncrons = [\n'* * * * *',\n'0 0 * * 0',\n]"),
        ("json/wrangler.jsonc", "{\n\"triggers\": { \"crons\": [\n\"every day\"] } }"),
        ("text/wrangler.toml", "\ntriggers.crons = '* * * * *'"),
        ("many/wrangler.toml", &format!("triggers.crons = {many:?}")),
        ("own/index.mjs", LOGGING),
        ("own.toml", "\n[triggers]\ncrons = ['61 * * * *']"),
        ("never/main.mjs", LOGGING),
        ("never/wrangler.toml", &wrangler(&["0 0 30 2 *"])),
        ("idle/main.mjs", HELLO),
        ("idle/wrangler.toml", &wrangler(&[RARELY])),
        ("overridden/main.mjs", LOGGING),
        ("overridden/wrangler.toml", &wrangler(&["wrong"])),
        ("overridden.toml", "triggers.crons = ['0 0 29 2 *']"),
    ]);
    for name in ["json", "text", "many"] {
        fs::write(directory.path().join(name).join("index.mjs"), LOGGING).unwrap();
    }
    fs::write(directory.path().join("toml/main.mjs"), LOGGING).unwrap();
    let check = common::isoproc().arg("serve").arg(directory.path()).arg("--check").output().unwrap();
    let report = String::from_utf8_lossy(&check.stdout);
    assert_eq!(check.status.code(), Some(1));
    for expected in [
        r#"wrangler.toml:5: the cron expression "0 0 * * 0" has "0" as its day of the week"#,
        r#"wrangler.jsonc:3: the cron expression "every day" must have five fields"#,
        "wrangler.toml:2: `crons` must be a list",
        "wrangler.toml:1: `crons` may have 100 expressions",
        r#"own.toml:3: the cron expression "61 * * * *" has "61" as its minute"#,
        r#"wrangler.toml:3: the cron expression "0 0 30 2 *" never occurs"#,
        "warning: it has `triggers.crons` and no `scheduled` handler",
        "never: ok",
        "overridden: ok",
    ] {
        assert!(report.contains(expected), "{expected} is not in {report}");
    }

    let server = Server::start_in(directory.into(), &[]);
    server.await_log("toml/wrangler.toml:5: the cron expression");
    let error = |tenant| run(&server, tenant, "").json()["error"].as_str().unwrap().to_owned();
    assert!(error("toml").contains("wrangler.toml:5"));
    assert_eq!(error("idle"), "the app has no `scheduled` handler");
    assert_eq!([run(&server, "nobody", "").status, run(&server, "..%2Fidle", "").status], [404, 404]);
    assert_eq!(run(&server, "never", "time=soon").status, 400);
    assert_eq!(server.ask_admin("GET /tenants/never/scheduled").status, 405);
}

#[test]
fn only_dev_has_wranglers_paths() {
    let source = "export default {
        fetch: () => new Response('app'),
        scheduled(run) {
          console.log(`ran [${run.cron}] at ${run.scheduledTime}`);
          if (run.cron === 'fail') { run.noRetry(); throw new Error('oops'); }
        },
      };";
    let files = [("a/main.mjs", source), ("a/wrangler.toml", &*wrangler(&[RARELY]))];
    let dev = Server::start_dev(common::write_files(&files), "a");
    let served = Server::start(&files);
    for (path, status, body) in [
        ("/cdn-cgi/local/scheduled?time=5", 200, "ok"),
        ("/cdn-cgi/handler/scheduled?cron=*+*+*+*+*&time=6", 200, "ok"),
        ("/cdn-cgi/handler/scheduled?cron=fail", 500, "exception"),
        ("/cdn-cgi/local/scheduled?cron=fail&format=json", 500, r#"{"outcome":"exception","noRetry":true}"#),
        ("/__scheduled", 200, "Ran scheduled event"),
        ("/__scheduled?cron=fail", 500, "Error: oops"),
        ("/__scheduled/other", 200, "app"),
    ] {
        let reply = dev.get("a", path);
        assert_eq!((reply.status, &*reply.body), (status, body), "{path}");
        assert_eq!(served.get("a", path).body, "app");
    }
    for logged in ["ran [] at 5", "ran [* * * * *] at 6", "`isoproc dev` does not follow `triggers.crons`"] {
        dev.await_log(logged);
    }
    dev.write("a/main.mjs", source.replace("oops", "saved"));
    assert_eq!(dev.get("a", "/__scheduled?cron=fail").body, "Error: saved");
    assert!(!served.log().contains("ran ["));
}

#[test]
fn occurrences_run_once_on_time() {
    /// More than stay in memory after their runs.
    const CROWD: usize = 120;
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let server = Server::start(&[("warm/index.mjs", STATEFUL)]);
    // The schedules are for one minute of the hour, which is far enough ahead for all to be in place.
    let due = (now() + 15).next_multiple_of(60);
    let [first, second] = ["*", "*/1"].map(|hour| format!("{} {hour} * * *", due / 60 % 60));
    let deploy = |name: &str, source: &str, crons: &[&str]| {
        server.write(&format!("{name}/main.mjs"), source);
        server.write(&format!("{name}/wrangler.toml"), wrangler(crons));
    };
    deploy("both", WAITING, &[&first, &second]);
    deploy("off", LOGGING, &[&first]);
    server.write("off.toml", "triggers.crons = []");
    server.write("operator/index.mjs", LOGGING);
    server.write("operator.toml", format!("triggers.crons = [{first:?}]"));
    (0..CROWD).for_each(|n| deploy(&format!("t{n}"), LOGGING, &[&first]));
    // Of two tenants that change their schedule, one also breaks its code, so its running version stays.
    for (name, source) in [("kept", "export default {"), ("changed", LOGGING)] {
        deploy(name, LOGGING, &[&first]);
        assert_eq!(server.ask_admin(&format!("POST /tenants/{name}/reload")).status, 200);
        deploy(name, source, &[&second]);
    }
    let life = server.get("warm", "/").body;

    thread::sleep(Duration::from_secs(due.saturating_sub(now())));
    let ran = |cron: &str| vec![format!("ran [{cron}] at 0")];
    // The crowd runs although `both` is asleep in its first run.
    eventually(|| server.log().matches("ran [").count() >= CROWD + 3);
    assert_eq!(messages(&server, "both", "began"), [format!("began [{first}]")]);
    server.write("both/go", "");
    let is_over = |stats: Value| stats["cron"].as_object().unwrap().values().all(|it| it["pending"] == 0);
    eventually(|| is_over(server.stats()) && messages(&server, "both", "ended").len() == 2);
    let order = [("began", &first), ("ended", &first), ("began", &second), ("ended", &second)];
    assert_eq!(messages(&server, "both", "")[1..], order.map(|(what, cron)| format!("{what} [{cron}]")));

    for (name, expected) in
        [("kept", ran(&first)), ("changed", ran(&second)), ("operator", ran(&first)), ("off", vec![])]
    {
        assert_eq!(messages(&server, name, "ran"), expected, "{name}");
    }
    let stats = server.stats();
    assert!((0..CROWD).all(|n| stats["cron"][format!("t{n}")]["runs"] == json!({ "ok": 1 })), "{stats}");
    assert_eq!(server.log().matches("ran [").count(), CROWD + 3);
    assert!(stats["tenants"].as_object().unwrap().len() < CROWD);
    assert_eq!(server.get("warm", "/").body, life);
}
