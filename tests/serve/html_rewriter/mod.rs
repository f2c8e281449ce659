//! `HTMLRewriter` in tenants.

use serde_json::{Value, json};

use crate::common;
use crate::harness::{Server, handler};

/// A tenant with this body, in which `rewrite(body, element, selector)` gives a transformed response.
fn serve(body: &str) -> Server {
    let helpers = "
        const encode = (text) => new TextEncoder().encode(text);
        const rewrite = (body, element = () => {}, selector = 'p') =>
            new HTMLRewriter().on(selector, { element }).transform(new Response(body));
        const outcome = (response) => response.text().then(() => 'done', (error) => error.code ?? error.message);";
    Server::start(&[("a/index.js", &handler(&format!("{helpers}{body}")))])
}

#[test]
fn it_behaves_as_in_workerd() {
    let server = Server::start(&[("a/index.mjs", include_str!("cases.mjs"))]);
    let results = server.get("a", "/").json();
    let expected: Value = serde_json::from_str(include_str!("expected.json")).unwrap();
    for (name, expected) in expected.as_object().unwrap() {
        assert_eq!(&results[name], expected, "{name}");
    }
}

#[test]
fn only_tenants_have_it() {
    assert_eq!(common::run(&["-p", "typeof HTMLRewriter"]).stdout, "undefined\n");
}

#[test]
fn the_client_gets_the_new_length_and_the_log_gets_errors() {
    let server = serve(
        "if (path === '/throw') return rewrite('<p>', () => { throw new Error('from a handler'); });
        const original = new Response('<p></p>', { headers: { 'content-length': '7' } });
        return new HTMLRewriter().on('p', { element: (p) => p.append('more') }).transform(original);",
    );
    assert_eq!(server.get("a", "/").body, "<p>more</p>");
    let _client = server.begin("a", "/throw");
    server.await_log("from a handler");
}

#[test]
fn the_source_is_read_on_demand_and_hears_of_the_end() {
    let server = serve(
        "let pulls = 0;
        const reasons = [];
        const endless = () => new ReadableStream({
            pull(controller) { pulls++; controller.enqueue(encode('<p></p>')); },
            cancel(reason) { reasons.push(`${reason}`); },
        }, { highWaterMark: 0 });
        const reader = rewrite(endless(), (p) => p.append(pulls)).body.getReader();
        const first = new TextDecoder().decode((await reader.read()).value);
        await sleep(20);
        const pullsWhileIdle = pulls;
        await reader.cancel('enough');
        await outcome(rewrite(endless(), () => { throw new Error('thrown'); }));
        const waiting = rewrite(endless(), async (p) => { await waiting.cancel('midway'); p.remove(); }).body.getReader();
        await waiting.read();
        const broken = new ReadableStream({ pull: (controller) => controller.error(new Error('broken')) });
        return Response.json([first, pullsWhileIdle, await outcome(rewrite(broken)), reasons]);",
    );
    assert_eq!(
        server.get("a", "/").json(),
        json!(["<p>1</p>", 1, "broken", ["enough", "Error: thrown", "midway"]])
    );
}

#[test]
fn a_thousand_transforms_can_wait_at_once() {
    let server = serve(
        "let waiting = 0;
        const all = Promise.withResolvers();
        const texts = await Promise.all(Array.from({ length: 1000 }, (_, index) => rewrite('<p></p>', async (p) => {
            if (++waiting === 1000) all.resolve();
            await all.promise;
            p.append(index);
        }).text()));
        return Response.json(texts.every((text, index) => text === `<p>${index}</p>`));",
    );
    assert_eq!(server.get("a", "/").body, "true");
}

#[test]
fn native_memory_is_limited_and_charged() {
    let server = serve(
        "const large = 'x'.repeat(1 << 20);
        if (path === '/tag') return new Response(await outcome(rewrite(`<p a='${large.repeat(4)}`)));
        if (path === '/edits') return new Response(await outcome(rewrite('<p>'.repeat(1000), (p) => p.append(large))));
        const stalled = (text) => new ReadableStream({ start: (controller) => controller.enqueue(encode(text)) });
        const readers = [];
        for (let count = 0; count < 300; count++) {
            readers.push(rewrite(stalled('<p>'), (p) => p.append(large)).body.getReader());
            await readers.at(-1).read();
        }
        return new Response('300 MiB are waiting for their end tags');",
    );
    assert_eq!(server.get("a", "/tag").body, "Parser error: The memory limit has been exceeded.");
    assert_eq!(server.get("a", "/edits").body, "ERR_LIMIT_EXCEEDED");
    assert_eq!(server.get("a", "/waiting").failure(), (500, "memory"));
}

#[test]
fn the_deepest_selectors_fit_on_a_nearly_full_stack() {
    let server = serve(
        "const nested = (depth) => `${':not('.repeat(depth)}a,b${')'.repeat(depth)}`;
        const compile = (selector) => {
            try {
                return rewrite('', undefined, selector) && 'compiled';
            } catch (error) {
                if (error instanceof RangeError) throw error;
                return error.message;
            }
        };
        const selectors = ['a '.repeat(256), nested(63), 'a '.repeat(257), nested(65)];
        selectors.map(compile);
        const atTheLimit = () => { try { return atTheLimit(); } catch { return selectors.map(compile); } };
        return Response.json(atTheLimit());",
    );
    let refused = "Parser error: The selector is too complex.";
    assert_eq!(server.get("a", "/").json(), json!(["compiled", "compiled", refused, refused]));
}
