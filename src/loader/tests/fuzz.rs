//! The loader on random sources, package maps and specifiers.

use std::path::Path;

use serde_json::{Value, json};

use super::TestProject;
use crate::fuzz::{self, Corpus, Rng, pick};
use crate::loader::{Format, ModuleSource, typescript};

/// Statements that each export `NAME`.
const EXPORTS: [&str; 6] = [
    "exports.NAME = 1",
    "exports /* a */ [ 'NAME' ] = a / 2",
    "module.exports.NAME = `${1}`",
    "if (a) { exports[\"NAME\"] = /}/ }",
    "Object.defineProperty(exports, 'NAME', { value: 1 })",
    "Object.defineProperty(module.exports, 'NAME', { enumerable: true, get: function () { return a.b; } })",
];

/// Statements that look as if they export `NAME`, but export nothing.
const DECOYS: [&str; 14] = [
    "// exports.NAME = 1",
    "/* exports.NAME = 1 */",
    "'\\' exports.NAME = 1'",
    "a = `${{ b: `}` }} \\` exports.NAME = 1`",
    "a = /[/'`]exports.NAME = 1/",
    "if (a) /'/.test(' exports.NAME = 1')",
    "a = (b) / 2 + '/ exports.NAME = 1'",
    "a = b++ / 2 + '/ exports.NAME = 1'",
    "a = b.return / 2 + '/ exports.NAME = 1'",
    "a = 1. / 2 + '/ exports.NAME = 1'",
    "for await (a of b) /'/.test(' exports.NAME = 1')",
    "a.exports.NAME = 1",
    "{} /'/.test(' exports.NAME = 1')",
    "Object.defineProperty(exports, 'NAME', { get() { return f() } })",
];

#[test]
fn commonjs_exports() {
    let project = TestProject::new(&[]);
    let generate = |rng: &mut Rng| {
        let mut text = String::new();
        let mut names = Vec::new();
        for name in ["a", "b", "c", "d", "e", "é"] {
            let is_export = rng.bool();
            text += &pick(rng, if is_export { &EXPORTS[..] } else { &DECOYS }).replace("NAME", name);
            text += pick(rng, &[";\n", ";\r\n", ";\r", ";\u{2028}", ";\n\u{feff}"]);
            names.extend(is_export.then_some(name));
        }
        let samples =
            &[&text, "module.exports = { a, 'b': c, ...require('./d') }", "__exportStar(require('e'))"];
        let damaged = Corpus { samples, words: r#"` ${ } ( ) / \ ' " /* // #! ... . exports \u"# }.text(rng);
        (text, names, damaged)
    };
    fuzz::run(300, generate, |(text, names, damaged)| {
        let scan = |text| {
            project
                .loader
                .commonjs_exports(&project.path("a.js"), &ModuleSource::text(text, Format::CommonJs))
        };
        assert_eq!(scan(text), *names);
        assert!(scan(damaged).iter().all(|name| damaged.contains(name) || damaged.contains('\\')));
    });
}

#[test]
fn package_maps() {
    const KEYS: &str = "./a ./* ./a/* ./*.js ./a*b . ./ #a #* #a/* node import require default browser 0";
    const TARGETS: Corpus = Corpus {
        samples: &["./a.js", "./*", "./a/*.js", "./*/*", "fs", "p/*"],
        words: "/ . .. ../ * %2e %2E %2f %5c \\ node_modules NODE_%6dODULES ? # : file: //",
    };
    fn map(rng: &mut Rng, depth: u8) -> Value {
        let keys = Corpus { samples: &[], words: KEYS };
        match rng.u8(..8) / depth {
            ..2 if rng.u8(..8) == 0 => json!(rng.bool().then_some(1)),
            ..2 => TARGETS.text(rng).into(),
            2 => (0..rng.u8(..3)).map(|_| map(rng, depth + 1)).collect(),
            _ => (0..rng.u8(1..3)).map(|_| (keys.word(rng), map(rng, depth + 1))).collect(),
        }
    }
    let generate = |rng: &mut Rng| {
        let specifiers = Corpus { samples: &["p", "p/a", "p/a.js", "p/a/a", "#a", "#a/a.js"], ..TARGETS };
        (map(rng, 1).to_string(), specifiers.text(rng))
    };
    // Whatever is in the outer folder is beyond the package.
    let project =
        TestProject::new(&[("a.js", ""), ("p/a.js", ""), ("p/a/a.js", ""), ("p/node_modules/a.js", "")]);
    fuzz::run(300, generate, |(map, specifier)| {
        project.write("p/package.json", format!(r#"{{ "name": "p", "exports": {map}, "imports": {map} }}"#));
        let is_mapped = specifier == "p" || specifier.starts_with("p/");
        for outcome in [project.import(specifier, "p/a.js"), project.require(specifier, "p/a.js")] {
            let is_inside = outcome.starts_with("p/a");
            assert!(!is_mapped || is_inside || is_code(&outcome), "{outcome}");
        }
    });
}

#[test]
fn classification() {
    const MANIFESTS: Corpus = Corpus {
        samples: &[r#"{ "type": "module" }"#, "\u{feff}{\r\n\"type\": \"commonjs\", \"main\": \"a\" }", "{}"],
        words: r#"{ } [ ] " : , null "type" "module" \ud800"#,
    };
    const URLS: Corpus = Corpus {
        samples: &[
            "data:text/javascript,1",
            "data:application/json;base64,e30=",
            "data:application/wasm,%00",
        ],
        words: "; , / % %ff = base64 charset= # ?",
    };
    let project = TestProject::new(&[("a.js", "\u{feff}1"), ("a.mjs", "\u{feff}1"), ("a.cjs", "\u{feff}1")]);
    fuzz::run(
        200,
        |rng| (MANIFESTS.text(rng), URLS.text(rng)),
        |(manifest, url)| {
            project.write("package.json", manifest);
            let fields = serde_json::from_str::<Value>(manifest.strip_prefix('\u{feff}').unwrap_or(manifest));
            let scope = fields.ok().filter(Value::is_object).map(|fields| match fields["type"].as_str() {
                Some("module") => Format::Module,
                Some("commonjs") => Format::CommonJs,
                _ => Format::Ambiguous,
            });
            for (name, format) in
                [("a.js", scope), ("a.mjs", Some(Format::Module)), ("a.cjs", Some(Format::CommonJs))]
            {
                let loaded = project.loader.load_import(&project.url(name));
                let loaded =
                    loaded.as_ref().map(|source| (source.format, &**source.text)).map_err(|error| error.code);
                assert_eq!(loaded, format.map(|format| (format, "1")).ok_or("ERR_INVALID_PACKAGE_CONFIG"));
            }
            if let Some(Err(error)) = url.parse().ok().map(|url| project.loader.load_import(&url)) {
                assert!(is_code(error.code), "{error}");
            }
        },
    );
}

#[test]
fn typescript() {
    const SOURCES: Corpus = Corpus {
        samples: &[
            "let é: A<B[]> = f<A>(1 as 1)! satisfies C;",
            "abstract class A<in T> extends B<T> implements C { declare a?: 1; private b(this: A): void {} }",
            "import type A, { type B } from 'a';\r\nexport type { A }; interface I { [k: string]: `${A}` }",
            "const f = async <T,>(a?: T, ...b: [c: 1]):\n a is T => a ? (b): c => d : e;",
            "declare namespace A.B { enum C {} } type D = E extends infer F ? keyof F : new () => G;",
        ],
        words: "( [ { < > } ] ) `${ ` a=> a? : ! a< <T> as/**/ new/**/ @a a: .a |a if(a) else/**/ <!-- / ' \\u class{",
    };
    fuzz::run(
        100,
        |rng| SOURCES.text(rng),
        |text| match typescript::strip(Path::new("a.ts"), text) {
            Ok(stripped) => assert_eq!(stripped.split('\n').count(), text.split('\n').count()),
            Err(error) => assert!(
                error.code.ends_with("_TYPESCRIPT_SYNTAX") && error.message.len() < 100_000,
                "{error}"
            ),
        },
    );
}

fn is_code(outcome: &str) -> bool {
    outcome.starts_with("ERR_") || outcome == "MODULE_NOT_FOUND"
}
