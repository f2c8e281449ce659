//! Projects as their tools build them: finding the entry, wrangler files, Workers and Deno.

use serde_json::json;

use crate::common;
use crate::harness::{HELLO, Server, eventually, handler, saying};

/// Exports `add`, of two integers.
const WASM: &[u8] = b"\0asm\x01\0\0\0\x01\x07\x01\x60\x02\x7f\x7f\x01\x7f\x03\x02\x01\0\x07\x07\x01\x03add\0\0\x0a\x09\x01\x07\0\x20\0\x20\x01\x6a\x0b";

#[test]
fn the_entry_is_found_in_order() {
    let server = Server::start(&[
        ("a.toml", "main = 'set/main.mjs'"),
        ("a/set/main.mjs", &saying("setting")),
        ("a/index.mjs", &saying("index")),
        ("a/.wrangler/deploy/config.json", r#"{ "configPath": "..\\..\\built\\wrangler.json" }"#),
        ("a/built/wrangler.json", r#"{ "main": "a b.mjs", "kv_namespaces": [] }"#),
        ("a/built/a b.mjs", &saying("generated")),
        ("a/wrangler.jsonc", "\u{feff}{\r\n// A comment\r\n\"main\": \"wrangler.mjs\",\r\n}"),
        ("a/wrangler.mjs", &saying("wrangler")),
        ("a/package.json", r#"{ "main": "lib/server" }"#),
        ("a/lib/server.js", &saying("package")),
        ("a/index.html", "a source"),
        ("a/dist/index.html", "site"),
    ]);
    for (expected, file) in [
        ("setting", "a.toml"),
        ("index", "a/index.mjs"),
        ("generated", "a/.wrangler/deploy/config.json"),
        ("wrangler", "a/wrangler.jsonc"),
        ("package", "a/lib/server.js"),
        ("site", "a/dist/index.html"),
    ] {
        server.await_body("a", expected);
        std::fs::remove_file(server.path(file)).unwrap();
    }
    eventually(|| server.get("a", "/").status == 404);
}

#[test]
fn a_wrangler_file_describes_the_app_and_grants_nothing() {
    let wrangler = "main = 'src/index.mjs'\nunknown = 1\nlimits.cpu_ms = 1\n\
        vars = { TEXT = 'own', KEPT = 'own', CONFIG = { retries = 3, on = [true] } }\n\
        r2_buckets = [{ binding = 'BUCKET' }]\nrules = [{ type = 'Text', globs = ['**/*.md'] }]";
    let source = "import { env, waitUntil, WorkerEntrypoint } from 'cloudflare:workers';
        import wasm from './add.wasm'; import page from './page.html'; import notes from './notes.md'; import data from './data.bin';
        const early = env.TEXT;
        export default class extends WorkerEntrypoint {
          async fetch(request) {
            if (request.url.endsWith('/r2')) await this.env.BUCKET.get('key');
            waitUntil(new Promise((done) => setTimeout(done, 20)).then(() => console.log('waited')));
            const sum = new WebAssembly.Instance(wasm).exports.add(1, 2);
            return Response.json([early, env.KEPT, env.CONFIG, process.env.CONFIG, sum, page, notes, data.byteLength]);
          }
          queue() {}
        }";
    let server = Server::start(&[
        ("a.toml", "env.KEPT = 'operator'"),
        ("a/wrangler.toml", wrangler),
        ("a/src/index.mjs", source),
        ("a/src/page.html", "<p>"),
        ("a/src/notes.md", "# é"),
        ("a/src/data.bin", "1234"),
    ]);
    server.write("a/src/add.wasm", WASM);
    let config = json!({ "retries": 3, "on": [true] });
    assert_eq!(
        server.get("a", "/").json(),
        json!(["own", "operator", config, config.to_string(), 3, "<p>", "# é", 4])
    );
    assert_eq!(server.get("a", "/r2").failure(), (500, "exception"));
    for logged in [
        "waited",
        "wrangler.toml:3: `limits` is not applied",
        "wrangler.toml:5: isoproc has no `r2_buckets` bindings, so using env.BUCKET throws",
        "env.BUCKET.get, of a binding under `r2_buckets`, is not supported",
        "`queue` handler",
    ] {
        server.await_log(logged);
    }
    assert!(!server.log().contains("unknown"));
}

#[test]
fn a_project_that_cannot_run_is_told_why_and_stops_nobody_else() {
    let server = Server::start(&[("good/index.mjs", HELLO), ("outside.mjs", HELLO)]);
    let nested = format!("{{\"vars\": {}", "[".repeat(100_000));
    let keys = "a.".repeat(78);
    let dotted = format!("[{keys}a]\na={}1{}", format!("{{{keys}a=").repeat(78), "}".repeat(78));
    let cases: [(&[(&str, &str)], &str); 16] = [
        (&[("wrangler.toml", &dotted)], "wrangler.toml:1: values may be nested 64 deep"),
        (&[("index.mjs", "export default function createApp(options = {}) {}")], "answers no requests"),
        (
            &[("index.js", "document.title = 'a';"), ("index.html", "")],
            "to serve the folder as a static site",
        ),
        (&[("wrangler.toml", "name = 'a'\nmain = ")], "wrangler.toml:2: "),
        (&[("wrangler.json", "{\n\"name\": 1\n\"main\": 2 }")], "wrangler.json:2: "),
        (&[("wrangler.json", &nested)], "wrangler.json:1: "),
        (&[("wrangler.json", "{\n\n\"main\": 2 }")], "wrangler.json:3: `main` must be text"),
        (&[("wrangler.toml", "main = '../outside.mjs'")], "which is outside the tenant's folder"),
        (
            &[("wrangler.toml", "\nassets.directory = '/etc'")],
            "wrangler.toml:2: `directory` names /etc, which is outside",
        ),
        (&[("wrangler.toml", "main = 'dist/a.js'")], "does not exist: build the project first"),
        (
            &[("wrangler.toml", "[assets]\ndirectory = '.'\nhtml_handling = 'x'")],
            "wrangler.toml:3: `html_handling` must be one of",
        ),
        (&[("wrangler.toml", "main = 'a.tsx'"), ("a.tsx", "")], "build the project first"),
        (&[("index.mjs", "export default <p>hello</p>;")], "build the project first"),
        (&[("index.ts", "import './other';"), ("other.ts", "")], "build the project first"),
        (&[("index.mjs", "export default { fecth() {} };")], "call Deno.serve(handler)"),
        (&[("index.mjs", "export default (request) => new Response();")], "answers no requests"),
    ];
    for (index, (files, expected)) in cases.into_iter().enumerate() {
        let name = format!("t{index}");
        files.iter().for_each(|(file, text)| server.write(&format!("{name}/{file}"), text));
        assert_eq!(server.get(&name, "/").failure(), (500, "startup"), "{files:?}");
        let error = &server.stats()["tenants"][&name]["load_error"];
        assert!(error.as_str().unwrap().contains(expected), "{error}");
    }
    assert_eq!(server.get("good", "/").body, "hello");
}

#[test]
fn a_service_worker_has_its_variables_as_globals() {
    let source = "const greeting = GREETING;
        addEventListener('fetch', (event) => { if (event.request.url.endsWith('/first')) event.respondWith(new Response('first')); });
        self.addEventListener('fetch', (event) => event.request.url.endsWith('/') && event.respondWith(Promise.resolve(new Response(greeting))));
        addEventListener('queue', () => {});";
    let server =
        Server::start(&[("a/wrangler.toml", "main = 'a.js'\nvars.GREETING = 'hello'"), ("a/a.js", source)]);
    assert_eq!(["/", "/first"].map(|path| server.get("a", path).body), ["hello", "first"]);
    assert_eq!(server.get("a", "/none").failure(), (500, "exception"));
    server.await_log("listens for `queue` events");
}

#[test]
fn only_an_app_written_for_deno_has_the_global() {
    let library = "export const runtime = typeof Deno === 'undefined' ? 'other' : 'deno';";
    let function = "import 'jsr:@supabase/functions-js/edge-runtime.d.ts';
        import { runtime } from 'npm:which@1';
        const server = Deno.serve({ onError: () => new Response('recovered') }, (request: Request, info) => {
          if (request.url.endsWith('/fail')) throw new Error();
          return new Response(`${runtime} ${Deno.env.get('A')} ${info.remoteAddr.hostname}`);
        });
        await server.finished;";
    let bundle = format!(
        "{library} if (runtime === 'deno') {{ Deno.env.get('A'); }} {}",
        handler("return new Response(runtime);")
    );
    let server = Server::start(&[
        ("isoproc.toml", "env.A = 'a'"),
        ("function/index.ts", function),
        ("function/node_modules/which/index.js", library),
        ("exported/index.mjs", &handler("return new Response(Deno.env.get('A'));")),
        ("bundle/index.mjs", &bundle),
    ]);
    assert_eq!(
        ["function", "exported", "bundle"].map(|name| server.get(name, "/").body),
        ["deno a 127.0.0.1", "a", "other"]
    );
    assert_eq!(server.get("function", "/fail").body, "recovered");
}

#[test]
fn a_version_is_named_after_all_that_it_can_serve() {
    let counter = handler("return new Response(globalThis.count = (globalThis.count ?? 0) + 1);");
    let server =
        Server::start(&[("isoproc.toml", "tenants.a.permissions.write = ['a/data']"), ("a/data/log", "")]);
    let release = |name: &str, chunk: &str, picture: &str| {
        for (file, text) in [("index.mjs", &*counter), ("chunks/lazy.mjs", chunk), ("public/a.png", picture)]
        {
            server.write(&format!("{name}/{file}"), text);
        }
        server.ask_admin(&format!("POST /tenants/{name}/reload")).json()["version"].clone()
    };
    let first = release("a", "1", "1");
    server.write("package/node_modules/lazy/index.js", "");
    assert_ne!(release("package", "1", "1"), first);
    assert_eq!(release("same", "1", "1"), first);
    let others = [release("chunk", "2", "1"), release("picture", "1", "2")];
    assert!(!others.contains(&first) && others[0] != others[1]);

    // A file that was not loaded renames the version, and the isolate stays.
    assert_eq!(server.get("a", "/").body, "1");
    server.write("a/data/log", "written by the tenant");
    server.write("a/public/a.png", "2");
    eventually(|| server.stats()["tenants"]["a"]["version"] == others[1]);
    assert_eq!(server.get("a", "/").body, "2");
}

#[test]
fn check_compiles_lazy_chunks_and_names_folders_with_no_entry() {
    let directory = common::write_files(&[
        ("lazy/index.mjs", &handler("await import('./chunks/a.mjs');")),
        ("lazy/chunks/a.mjs", "export * from './b.mjs';"),
        ("lazy/chunks/b.mjs", "\nexport const = 1;"),
        ("computed/index.cjs", "module.exports = { fetch: (id) => require('./chunks/' + id) };"),
        ("computed/chunks/1.js", "\n\n}"),
        ("fine/index.mjs", &handler("await import('./a.mjs'); await import('./gone.mjs');")),
        ("fine/a.mjs", "throw new Error('it must not run');"),
        ("fine/unused.js", "<p>"),
        (
            "late/index.cjs",
            "require('http').createServer().listen(80, () => setTimeout(() => process.exit(1)));",
        ),
        ("site/index.html", ""),
        ("unbuilt/package.json", r#"{ "main": "index.html" }"#),
        ("unbuilt/index.html", ""),
    ]);
    let outcome = common::run(&["serve", directory.path().to_str().unwrap(), "--check"]);
    for expected in [
        "lazy: failed",
        "chunks/b.mjs:2",
        "computed: failed",
        "chunks/1.js:3",
        "fine: ok",
        "may import ./gone.mjs, which does not exist",
        "late: failed",
        "site: ok",
        "unbuilt: warning: it is not served, since it has no index.js",
    ] {
        assert!(outcome.stdout.contains(expected), "{expected} in {}", outcome.stdout);
    }
}

#[test]
fn a_refusal_names_the_setting_that_would_allow_it() {
    let attempts = handler(
        "const [fs, net] = await Promise.all([import('node:fs/promises'), import('node:net')]);
        const listen = new Promise((_, reject) => net.createServer().on('error', reject).listen(9));
        const all = await Promise.allSettled([fs.readFile('/etc/passwd'), import('/etc/a.mjs'), fs.writeFile('a', ''), fetch('http://127.0.0.1:1234'), listen]);
        return Response.json(all.map(({ reason }) => /`(.*)`/.exec((reason.cause ?? reason).message)[1]));",
    );
    let settings = ["read", "read", "write", "connect", "listen"].map(|key| format!("permissions.{key}"));
    assert_eq!(Server::start(&[("a/index.mjs", &attempts)]).get("a", "/").json(), json!(settings));
}
