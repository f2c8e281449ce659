//! Stripping types, and the limits on it.

use super::TestProject;
use crate::loader::LoadErrorClass;

const INVALID: &str = "ERR_INVALID_TYPESCRIPT_SYNTAX";
const UNSUPPORTED: &str = "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX";

#[test]
fn types_become_spaces() {
    for (text, stripped) in [
        ("\u{feff}type A = 1;\r\nlet é: A = f<A>(1);", ";          \r\nlet é    = f   (1);"),
        ("await (1 as 1);", "await (1     );"),
        ("", ""),
    ] {
        assert_eq!(&**TestProject::new(&[("a.ts", text)]).load("a.ts").text, stripped);
    }
}

#[test]
fn errors_show_the_place() {
    for (line, code, caret) in [
        ("enum A { B }", UNSUPPORTED, 0),
        ("namespace A { export const b = 1 }", UNSUPPORTED, 0),
        ("class A { constructor(private b) {} }", UNSUPPORTED, 30),
        ("let é: = 1;", INVALID, 7),
    ] {
        let error = TestProject::new(&[("a.ts", &format!("// é\r\n{line}\r\n"))]).refusal("a.ts");
        assert_eq!((error.code, error.class), (code, LoadErrorClass::Syntax));
        assert!(error.message.ends_with(&format!("a.ts:2\n{line}\n{}^", " ".repeat(caret))), "{error}");
    }
    let installed = TestProject::new(&[("node_modules/a.ts", "")]).refusal("node_modules/a.ts");
    assert_eq!(installed.code, "ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING");
}

/// A start, what opens each level, the middle, and what closes each level.
const NESTINGS: &[[&str; 4]] = &[
    ["", "(", "1", ")"],
    ["", "[", "1", "]"],
    ["", "{", "1", "}"],
    ["a=", "{a:", "1", "}"],
    ["", "f(", "1", ")"],
    ["", "`${", "1", "}`"],
    ["", "!", "1", ""],
    ["", "a=", "1", ""],
    ["", "a=>", "1", ""],
    ["", "a?1:", "1", ""],
    ["", "new ", "a", ""],
    ["", "function f(){", "", "}"],
    ["a=", "class{a=", "1", "}"],
    ["let ", "[", "a", "]"],
    ["", "", "a", "+a"],
    ["", "", "a", "?.a"],
    ["", "", "a", "()"],
    ["", "", "a", "!"],
    ["", "", "a", " as A"],
    ["type A=", "A<", "1", ">"],
    ["type A=", "{a:", "1", "}"],
    ["type A=", "()=>", "1", ""],
    ["type A=", "", "A", "[]"],
    ["type A=", "", "A", ".A"],
    ["declare namespace A", ".A", "{}", ""],
];

fn nested([start, open, middle, close]: [&str; 4], levels: usize) -> TestProject {
    let end = if start == "let " { "=a" } else { "" };
    TestProject::new(&[("a.ts", &[start, &open.repeat(levels), middle, &close.repeat(levels), end].concat())])
}

#[test]
fn nesting_is_stripped_up_to_the_limit_and_refused_past_it() {
    for &nesting in NESTINGS {
        let project = nested(nesting, 1990);
        let outcome = project.loader.load_require(&project.path("a.ts"));
        assert!(outcome.is_ok(), "{nesting:?}: {:?}", outcome.err());
        for levels in [2010, 10_000] {
            let message = nested(nesting, levels).refusal("a.ts").message;
            assert!(
                message.contains("limit of 2000 levels") && message.len() < 1000,
                "{nesting:?}: {message}"
            );
        }
    }
}

#[test]
fn long_and_ambiguous_texts_are_refused() {
    for (nesting, levels, reason) in [
        (["", " ", "", ""], 5 << 20, "4 MiB"),
        (["a", "!", "", ""], 1_100_000, "1000000 tokens"),
        (["", "<!--\n", "", ""], 500_000, "10000 lines"),
        (["", "<!--\n", "(", ""], 10_000, "a.ts:10001"),
        (["", "if(a);else ", ";", ""], 100_000, "10000 else"),
        (["", "(", "1", ")"], 1_000_000, "2000 levels"),
        (["", "a:", "1", ""], 1990, "faulty"),
        (["", "a<", "1", ""], 1500, "ambiguous"),
        (["", "a<", &format!("'{}'", "x".repeat(1 << 20)), ""], 100, "ambiguous"),
    ] {
        let message = nested(nesting, levels).refusal("a.ts").message;
        assert!(message.contains(reason), "{nesting:?}: {message}");
    }
}
