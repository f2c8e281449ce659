//! What one call of `on` or `onDocument` asks for.

use lol_html::Selector;

use super::parser_error;
use crate::engine::native::{FromJs, Js, Result, Value, get};

const MAX_SELECTOR_BYTES: usize = 16 << 10;
/// Parsing a selector recurses for each parenthesis, and compiling it for each combinator.
const MAX_PARENTHESES: usize = 64;
/// Every run of spaces counts as one.
const MAX_COMBINATORS: usize = 256;

/// An `HTMLRule` of `js/types/bindings/html_rewriter.d.ts`.
pub struct Rule {
    /// `None` for the whole document.
    pub selector: Option<String>,
    pub element: bool,
    pub doctype: bool,
    pub comments: bool,
    pub text: bool,
    pub end: bool,
}

impl<'s> FromJs<'s> for Rule {
    const EXPECTED: &'static str = "a rule";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let rule = value.try_cast().ok()?;
        let selector = get(js, rule, "selector").ok()?;
        let mut has = |name| get::<Value>(js, rule, name).ok().map(|handler| handler.is_function());
        Some(Self {
            selector,
            element: has("element")?,
            doctype: has("doctype")?,
            comments: has("comments")?,
            text: has("text")?,
            end: has("end")?,
        })
    }
}

pub fn check_selector(_: &mut Js, selector: String) -> Result<()> {
    parse_selector(&selector).map(drop)
}

pub fn parse_selector(text: &str) -> Result<Selector> {
    let is_combinator = |character: char| character.is_ascii_whitespace() || character == '>';
    let combinators = text.split(is_combinator).filter(|part| !part.is_empty());
    if text.len() > MAX_SELECTOR_BYTES
        || text.matches('(').count() > MAX_PARENTHESES
        || combinators.count() > MAX_COMBINATORS
    {
        return Err(parser_error("The selector is too complex."));
    }
    text.parse().map_err(parser_error)
}
