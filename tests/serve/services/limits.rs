//! Cycles of calls, floods of them, and values that are meant to hurt their receiver.

use super::{EVALUATOR, calling, entrypoint, evaluate};
use crate::harness::{Server, eventually};

/// `a` evaluates expressions, and `b` has these members. Both may call `b`.
fn start(members: &str, settings_of_a: &str, settings_of_b: &str) -> Server {
    Server::start(&[
        ("isoproc.toml", "limits = { wall = '5m', cpu = '1m', background = '100%' }"),
        ("a.toml", &(calling(&["b"]) + settings_of_a)),
        ("a/index.mjs", EVALUATOR),
        ("b.toml", &(calling(&["b"]) + settings_of_b)),
        ("b/index.mjs", &entrypoint(members)),
    ])
}

const CYCLES: &str = "
    next(name) { return this.env.B[name]().catch((error) => void seen.push(error.limit ?? error.message)); }
    plain() { return this.next('plain'); }
    later() { this.ctx.waitUntil(sleep(1).then(() => this.next('later'))); }
    timer() { setTimeout(() => this.next('timer')); }
    wide() { return Promise.all([1, 2, 3].map(() => this.next('wide'))); }
    async twice() { await this.next('twice'); await this.next('twice'); }
    wideLater() { for (const _ of [1, 2]) this.ctx.waitUntil(this.next('wideLater')); }
    seen() { return seen; }";

#[test]
fn a_cycle_ends_at_a_limit() {
    for (method, settings, most_calls) in [
        ("plain", "", 32),
        ("later", "", 32),
        ("twice", "", 32),
        ("timer", "", 1000),
        ("wide", "", 10_001),
        ("wideLater", "", 10_001),
        ("plain", "concurrent = 1", 16),
        ("wide", "concurrent = 8", 10_001),
        ("wide", "calls = 4", 10_001),
    ] {
        let server = start(CYCLES, "", settings);
        evaluate(&server, "a", &format!("env.B.{method}()"));
        let stats = || server.stats()["tenants"]["b"].clone();
        eventually(|| {
            stats()["in_flight"] == 0 && evaluate(&server, "a", "(await env.B.seen()).length") != "0"
        });
        let seen = evaluate(&server, "a", "env.B.seen()");
        assert!(["call_depth", "calls", "concurrent"].iter().any(|limit| seen.contains(limit)), "{seen}");
        assert!(stats()["calls_made"].as_u64() <= Some(most_calls), "{method} {}", stats());
    }
}

#[test]
fn calls_over_the_limit_wait_their_turn() {
    let busy =
        "async busy() { seen.push(1); await sleep(1); const most = seen.length; seen.pop(); return most; }";
    let server = start(busy, "calls = 3", "");
    let flood = "Math.max(...await Promise.all(Array.from({ length: 300 }, () => env.B.busy())))";
    assert!(["1", "2", "3"].contains(&&*evaluate(&server, "a", flood)));
    // More calls than the callee would queue.
    let server = start("echo(n) { return n; }", "", "");
    let flood = "(await Promise.all(Array.from({ length: 5000 }, (_, n) => env.B.echo(n)))).at(-1)";
    assert_eq!(evaluate(&server, "a", flood), "4999");
}

#[test]
fn calls_back_to_a_full_tenant_do_not_wait_for_it() {
    let members = "async outer(n) { await sleep(20); return this.env.B.inner(n); } inner(n) { return n; }";
    let server = start(members, "", "concurrent = 4");
    let flood = "await Promise.all(Array.from({ length: 10 }, (_, n) => env.B.outer(n)))";
    assert_eq!(evaluate(&server, "a", flood), "0,1,2,3,4,5,6,7,8,9");
}

#[test]
fn a_timer_that_polls_is_no_cycle() {
    let members = "start() { setInterval(() => this.env.B.poll().then(() => seen.push('ok'), (error) => seen.push(error.limit)), 2); }
        poll() { return this.env.B.seen(); }
        seen() { return seen; }";
    let server = start(members, "", "");
    evaluate(&server, "a", "env.B.start()");
    eventually(|| evaluate(&server, "a", "(await env.B.seen()).length > 100") == "true");
    assert_eq!(evaluate(&server, "a", "[...new Set(await env.B.seen())]"), "ok");
}

#[test]
fn large_arguments_are_read_a_few_at_a_time() {
    let server = start("size(bytes) { return bytes.length; }", "memory = '1GiB'", "memory = '64MiB'");
    let flood =
        "[...new Set(await Promise.all(Array.from({ length: 12 }, () => env.B.size(new Uint8Array(12e6)))))]";
    assert_eq!(evaluate(&server, "a", flood), "12000000");
}

#[test]
fn the_callees_limits_are_its_own() {
    let members = "spin() { for (;;); } hang() { return sleep(1e6); } size(bytes) { return bytes.length; }";
    for (settings, call, limit) in [
        ("cpu = '50ms'", "spin()", "\"cpu\" limit"),
        ("wall = '200ms'", "hang()", "\"wall\" limit"),
        ("body = '1KiB'", "size(new Uint8Array(2000))", "\"body\" limit"),
        ("body = '100KiB'", "size(new Uint8Array(2e5))", "\"body\" limit"),
        ("memory = '16MiB'", "size(new Uint8Array(3e7))", "\"memory\" limit"),
    ] {
        let server = start(members, "", settings);
        let error = evaluate(&server, "a", &format!("env.B.{call}"));
        assert!(error.contains(limit), "{call}: {error}");
        eventually(|| evaluate(&server, "a", "env.B.size([1])") == "1");
    }
}

#[test]
fn a_forged_value_is_refused_and_its_receiver_lives_on() {
    let server = start("take() { return seen.push(1); }", "memory = '1GiB'", "memory = '32MiB'");
    // The runtime takes this function when the first method is called.
    evaluate(&server, "a", "JSON.stringify = () => globalThis.forged");
    for forged in [
        "'['",
        "'\\0'",
        "'\\0\\x7f\\x7f\\x7f\\x7f\\0\\0\\0\\0'",
        "'\\0\\0\\0\\0\\x09\\0\\0\\0\\0[0]'",
        "'{\"length\":1e8}'",
        "'[{\"99999999\":0},7]'",
        "'[[99],0]'",
        "'[[1e9,12],0]'",
        "'[[\"Uint8Array\",\"1000000000\",13],0]'",
        "'[[\"Function\",0,13],0]'",
        "'[[20],0]'",
        "'['.repeat(1e5) + '0]' + ',0]'.repeat(1e5 - 1)",
        "`[${'{},'.repeat(2e6)}0]`",
        "`[${'[\"\",\"\",7,[],{},14],'.repeat(5e4)}0]`",
        "`[[\"${'\\\\\\\\p{RGI_Emoji}'.repeat(60)}\",\"vi\",9],0]`",
        "`[[\"${'(a|b)'.repeat(1e6)}\",\"\",9],0]`",
    ] {
        let outcome = evaluate(
            &server,
            "a",
            &format!("(globalThis.forged = {forged}, env.B.take().catch((e) => e.remote))"),
        );
        assert_eq!(outcome, "true", "{forged}");
    }
    assert_eq!(evaluate(&server, "a", "(globalThis.forged = '[0]', env.B.take())"), "1");
    assert_eq!(server.log().matches("\"loaded\"").count(), 2, "{}", server.log());
}
