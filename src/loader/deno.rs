//! Supports code written for Deno: tells such code from code that only checks whether it runs on Deno, and translates
//! Deno's specifiers.

use std::borrow::Cow;

use super::package::split_specifier;
use super::tokens::{JsToken, walk};

/// What a file does with the global `Deno`. The greatest among a program's files decides for the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DenoUse {
    None,
    /// The file reads a member of `Deno`.
    Reads,
    /// The file checks whether `Deno` exists, so it has a fallback for other runtimes.
    Tests,
    /// The file calls `Deno.serve` at its top level. This outranks `Tests`, because such a bundle may also hold
    /// libraries that check for `Deno`.
    Serves,
}

impl DenoUse {
    pub fn of(text: &str) -> Self {
        let mut greatest = Self::None;
        if memchr::memmem::find(text.as_bytes(), b"Deno").is_some() {
            walk(text, |token| greatest = greatest.max(Self::of_token(token)));
        }
        greatest
    }

    pub fn needs_global(self) -> bool {
        matches!(self, Self::Reads | Self::Serves)
    }

    fn of_token(JsToken { text, previous, is_top_level, mut rest }: JsToken) -> Self {
        match text {
            "\"Deno\"" | "'Deno'" if rest.eat("in") => Self::Tests,
            "Deno" if matches!(previous, "typeof" | ".") => Self::Tests,
            "Deno" if is_top_level && !matches!(previous, ">" | "&" | "?") && rest.eat(". serve (") => {
                Self::Serves
            }
            "Deno" if rest.eat(".") => Self::Reads,
            // As in `const { Deno } = globalThis`. Other mentions, such as the text in JSX, count too.
            "Deno" => Self::Tests,
            _ => Self::None,
        }
    }
}

/// What Node would import for one of Deno's specifiers. `npm:` and `jsr:` packages are looked for in
/// `node_modules`, whatever version they ask for, and a file of types is an empty module.
pub fn node_specifier(specifier: &str) -> Cow<'_, str> {
    if specifier.ends_with(".d.ts") {
        return "data:text/javascript,".into();
    }
    let Some((registry @ ("npm" | "jsr"), package)) = specifier.split_once(':') else {
        return specifier.into();
    };
    let Some((versioned, subpath)) = split_specifier(package.trim_start_matches('/')) else {
        return specifier.into();
    };
    let name = versioned.rfind('@').filter(|&at| at > 0).map_or(versioned, |at| &versioned[..at]);
    match name.strip_prefix('@').filter(|_| registry == "jsr") {
        // The name under which JSR publishes to npm clients.
        Some(scoped) => format!("@jsr/{}{subpath}", scoped.replacen('/', "__", 1)).into(),
        None => format!("{name}{subpath}").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_for_deno_is_told_from_code_that_asks() {
        for (text, expected) in [
            ("// Deno.serve(f)\nconst a = 'Deno.env', b = `Deno.env`, c = /Deno.env/;", DenoUse::None),
            ("export default { fetch: () => Deno.env.get('A') }", DenoUse::Reads),
            ("function main() { Deno.serve(f) }", DenoUse::Reads),
            ("if (typeof Deno !== 'undefined') { Deno.serve(f) }", DenoUse::Tests),
            ("globalThis.Deno && Deno.serve(f)", DenoUse::Tests),
            ("const a = 'Deno' in globalThis ? Deno.env : process.env", DenoUse::Tests),
            ("const { Deno } = globalThis; Deno.noColor", DenoUse::Tests),
            ("var is = typeof Deno < 'u';Deno.serve(app.fetch)", DenoUse::Serves),
        ] {
            assert_eq!(DenoUse::of(text), expected, "{text}");
        }
    }

    #[test]
    fn specifiers() {
        for (specifier, expected) in [
            ("npm:hono", "hono"),
            ("npm:hono@^4.1/cors", "hono/cors"),
            ("npm:@supabase/supabase-js@2", "@supabase/supabase-js"),
            ("jsr:@std/http@1/cookie", "@jsr/std__http/cookie"),
            ("jsr:@supabase/functions-js/edge-runtime.d.ts", "data:text/javascript,"),
            ("node:fs", "node:fs"),
        ] {
            assert_eq!(node_specifier(specifier), expected);
        }
    }
}
