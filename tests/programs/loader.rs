//! Loading modules from files. `src/loader/tests` covers the rules of resolution in detail.

use std::fs;
use std::io::{BufRead, BufReader};

use super::{Files, check, common};

/// Each program prints `ok`.
fn check_ok(programs: &[Files]) {
    for files in programs {
        check(files, "ok\n", 0);
    }
}

#[test]
fn the_format_comes_from_the_extension_the_package_or_the_syntax() {
    const IS_MODULE: &str = "console.log(this === undefined ? 'ok' : 'CommonJS')";
    const IS_COMMONJS: &str = "console.log(this === module.exports && require.main === module && 'ok')";
    const TYPE_MODULE: (&str, &str) = ("package.json", r#"{ "type": "module" }"#);
    check_ok(&[
        &[("a.mjs", IS_MODULE)],
        &[("deep/a.js", IS_MODULE), TYPE_MODULE],
        &[("a.cjs", IS_COMMONJS), TYPE_MODULE],
        &[("a.js", IS_COMMONJS)],
        &[("script", "#!/usr/bin/env isoproc\nconsole.log('ok'); return")],
        &[("a.js", "console.log(await 'ok')")],
        &[("a.js", "const require = 'ok'; console.log(require)")],
        &[
            ("a.cts", "const b: { b: string } = require('./b.mts'); console.log(b.b)"),
            ("b.mts", "export const b = 'ok' as string"),
        ],
    ]);
}

#[test]
fn packages_are_found() {
    const PACKAGE: (&str, &str) =
        ("node_modules/p/package.json", r#"{ "exports": { "import": "./o.mjs", "require": "./k.cjs" } }"#);
    check_ok(&[
        &[
            ("src/a.mjs", "import o from 'p'; import k from './b.cjs'; console.log(o + k)"),
            ("src/b.cjs", "module.exports = require('p')"),
            PACKAGE,
            ("node_modules/p/o.mjs", "export default 'o'"),
            ("node_modules/p/k.cjs", "module.exports = 'k'"),
        ],
        &[
            ("a.mjs", "import '#b'"),
            ("package.json", r##"{ "imports": { "#b": "./b.js" } }"##),
            ("b.js", "console.log('ok')"),
        ],
        &[
            ("a.cjs", "module.paths.push(__dirname + '/lib'); require('p')"),
            ("lib/p/index.js", "console.log('ok')"),
        ],
        &[
            ("a.cjs", "require(require.resolve('p', { paths: ['far'] }))"),
            ("far/node_modules/p.js", "console.log('ok')"),
        ],
        &[
            (
                "a.cjs",
                "require.extensions['.txt'] = (m) => { m.exports = 'ok' }; console.log(require('./b'))",
            ),
            ("b.txt", ""),
        ],
    ]);
}

#[test]
fn require_also_looks_in_node_path() {
    let directory = common::write_files(&[("a.cjs", "require('p')"), ("lib/p.js", "console.log('ok')")]);
    let mut command = common::isoproc();
    command.current_dir(&directory).env("NODE_PATH", "absent:lib").args(["run", "a.cjs"]);
    assert_eq!(common::finish(command.spawn().unwrap()).stdout, "ok\n");
}

#[test]
fn require_and_import_share_their_modules() {
    check_ok(&[
        &[
            ("a.cjs", "import('./b.mjs').then((b) => console.log(b === require('./b.mjs') && 'ok'))"),
            ("b.mjs", "export const b = 1"),
        ],
        &[
            ("a.cjs", "import('./b.cjs').then(({ b }) => console.log(b === require('./b.cjs').b && 'ok'))"),
            ("b.cjs", "exports.b = {}"),
        ],
        &[
            (
                "a.cjs",
                "import('./b.json', { with: { type: 'json' } }).then((b) => console.log(b.default === require('./b') && 'ok'))",
            ),
            ("b.json", "{}"),
        ],
        &[
            (
                "a.cjs",
                "const b = require('./b'); delete require.cache[require.resolve('./b')]; console.log(b !== require('./b') && 'ok')",
            ),
            ("b.js", ""),
        ],
        &[
            ("a.mjs", "import './b.cjs'; import './c.mjs'"),
            ("b.cjs", "require('./c.mjs')"),
            ("c.mjs", "console.log('ok')"),
        ],
    ]);
}

#[test]
fn a_cycle_through_require_and_import_is_refused() {
    const REQUIRE: &str = "try { require('./a.mjs') } catch (error) { console.log(error.code) }";
    let (commonjs, module) = (("b.cjs", REQUIRE), ("a.mjs", "import './b.cjs'"));
    check(&[commonjs, module], "ERR_REQUIRE_CYCLE_MODULE\n", 0);
    check(&[module, commonjs], "ERR_REQUIRE_CYCLE_MODULE\n", 0);
}

#[test]
fn a_module_that_threw_fails_every_importer() {
    for thrower in ["t.cjs", "t.mjs"] {
        let importer = format!("import './{thrower}'; console.log('ran')");
        let main =
            "for (const name of 'bc') await import(`./${name}.mjs`).catch((error) => console.log(error))";
        check(
            &[("a.mjs", main), ("b.mjs", &importer), ("c.mjs", &importer), (thrower, "throw 1")],
            "1\n1\n",
            0,
        );
    }
}

/// Enough workers load each version for its compiled code to be shared, and every version has one length.
#[test]
fn a_new_worker_never_gets_a_stale_file() {
    const MAIN: &str = "
        import { Worker } from 'node:worker_threads';
        const read = () => new Promise((resolve) => new Worker('./w.mjs').on('message', resolve));
        for (let shown, seen; shown !== '333'; ) {
          for (let n = 0; n < 3; n++) seen = await read();
          if (seen !== shown) console.log((shown = seen));
        }";
    const WORKER: &str = "
        import { parentPort } from 'node:worker_threads';
        import a from './a.mjs'; import b from './b.cjs'; import c from './c.json' with { type: 'json' };
        parentPort.postMessage(`${a}${b}${c}`);";
    let versioned = [("a.mjs", "export default "), ("b.cjs", "module.exports = "), ("c.json", "")];
    let directory = common::write_files(&[("main.mjs", MAIN), ("w.mjs", WORKER)]);
    let write_version = |version: u32| {
        for (name, start) in versioned {
            let draft = directory.path().join("draft");
            fs::write(&draft, format!("{start}{version}")).unwrap();
            fs::rename(draft, directory.path().join(name)).unwrap();
        }
    };
    write_version(1);
    let mut child = common::isoproc().current_dir(&directory).args(["run", "main.mjs"]).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            for line in lines {
                match line.unwrap().as_str() {
                    "111" => write_version(2),
                    "222" => write_version(3),
                    _ => {}
                }
            }
        });
        common::finish(child)
    });
    assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
}
