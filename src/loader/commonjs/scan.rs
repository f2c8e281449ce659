//! Recognises the ways in which people and compilers write CommonJS exports: the forms that Node detects.
//!
//! Rejected: Node's own lexer, the `merve` crate. Version 1.2.2 writes past its fixed stack of brackets when
//! they nest over 2,048 deep, so any script could corrupt the process.

use std::collections::HashMap;

use crate::loader::cursor::TokenCursor;
use crate::loader::tokens::{JsToken, walk};

/// What one file says of its exports.
#[derive(Default)]
pub struct Scan {
    pub names: Vec<String>,
    /// The requests in `module.exports = require(...)` and its like.
    pub reexports: Vec<String>,
}

pub fn scan(text: &str) -> Scan {
    let mut scanner = Scanner::default();
    walk(text, |JsToken { text, previous, is_top_level, mut rest }| match text {
        "__export" | "__exportStar" if is_top_level => _ = scanner.star_helper(rest),
        _ if previous == "." => {}
        "exports" => _ = scanner.property(rest),
        "module" => _ = scanner.module(rest),
        "Object" if rest.eat(". defineProperty") => _ = scanner.definition(rest),
        "Object" if is_top_level => _ = scanner.copying_loop(rest),
        "var" | "let" | "const" if is_top_level => _ = scanner.binding(rest),
        _ => {}
    });
    scanner.found
}

/// Collects one file's exports. Each method matches one form of export, starting after the form's first word, and
/// returns `None` if the text does not match.
#[derive(Default)]
struct Scanner<'a> {
    found: Scan,
    /// The request that each top-level variable was set from.
    required: HashMap<&'a str, String>,
}

impl<'a> Scanner<'a> {
    /// `exports.name =` and `exports['name'] =`
    fn property(&mut self, mut at: TokenCursor<'a>) -> Option<()> {
        let name = member(&mut at)?;
        at.expect("=")?;
        self.found.names.push(name);
        Some(())
    }

    /// `module.exports.name =`, `module.exports = require('x')` and `module.exports = { a, b: c, ...d }`
    fn module(&mut self, mut at: TokenCursor<'a>) -> Option<()> {
        at.expect(". exports")?;
        if !at.eat("=") {
            return self.property(at);
        }
        self.found.reexports.clear();
        if !at.eat("{") {
            return self.reexport(&mut at);
        }
        loop {
            if at.eat("...") {
                self.reexport(&mut at).or_else(|| at.name().map(drop))?;
            } else {
                let key = at.name().map(str::to_owned).or_else(|| at.string())?;
                let mut ahead = at;
                let is_getter = key == "get" && ahead.name().is_some();
                if is_getter {
                    return None;
                }
                if at.eat(":") {
                    // Node takes even `key: require('x')` for a re-export.
                    let mut value = at;
                    self.reexport(&mut value);
                    at.name()?;
                }
                self.found.names.push(key);
            }
            at.expect(",")?;
        }
    }

    /// `Object.defineProperty(exports, 'name', {`, with a value or with a getter that only reads a variable.
    /// Importing reads every name, which must not run anything else.
    fn definition(&mut self, mut at: TokenCursor<'a>) -> Option<()> {
        at.expect("( exports ,").or_else(|| at.expect("( module . exports ,"))?;
        let name = at.string()?;
        at.expect(", {")?;
        at.eat("enumerable : true ,");
        if !at.eat("value :") {
            at.expect("get")?;
            if at.eat(": function") {
                at.name();
            }
            at.expect("( ) { return")?;
            at.name()?;
            let mut ahead = at;
            if member(&mut ahead).is_some() {
                at = ahead;
            }
            at.eat(";");
            at.expect("} } )").or_else(|| at.expect("} , } )"))?;
        }
        self.found.names.push(name);
        Some(())
    }

    /// TypeScript's `__exportStar(require('x'), exports)`
    fn star_helper(&mut self, mut at: TokenCursor<'a>) -> Option<()> {
        at.expect("(")?;
        self.reexport(&mut at)
    }

    /// `var x = require('x')`, which a copying loop may go on to use
    fn binding(&mut self, mut at: TokenCursor<'a>) -> Option<()> {
        let variable = at.name()?;
        at.expect("=")?;
        at.eat("_interopRequireWildcard (");
        self.required.insert(variable, request(&mut at)?);
        Some(())
    }

    /// Babel's and Rollup's `Object.keys(x).forEach(function (key) { if (key !== 'default'`
    fn copying_loop(&mut self, mut at: TokenCursor<'a>) -> Option<()> {
        at.expect(". keys (")?;
        let variable = at.name()?;
        at.expect(") . forEach ( function (")?;
        let key = at.name()?;
        at.expect(") { if (")?;
        at.expect(key)?;
        at.expect("= = =").or_else(|| at.expect("! = ="))?;
        at.string().filter(|skipped| skipped == "default")?;
        self.found.reexports.push(self.required.remove(variable)?);
        Some(())
    }

    fn reexport(&mut self, at: &mut TokenCursor<'a>) -> Option<()> {
        self.found.reexports.push(request(at)?);
        Some(())
    }
}

/// `require('request')`
fn request(at: &mut TokenCursor<'_>) -> Option<String> {
    at.expect("require (")?;
    at.string().filter(|_| at.eat(")"))
}

/// `.name` or `['name']`
fn member(at: &mut TokenCursor<'_>) -> Option<String> {
    match at.token()? {
        "." => at.name().map(str::to_owned),
        "[" => at.string().filter(|_| at.eat("]")),
        _ => None,
    }
}
