//! Walks through JavaScript without parsing it, past comments, regular expressions and the text of templates.

use super::cursor::{TokenCursor, is_word};

/// A word, a number or a quoted string.
#[derive(Clone, Copy)]
pub struct JsToken<'a> {
    pub text: &'a str,
    /// The previous token. Skipped text stands as `;` if an operand may follow, and as `0` otherwise.
    pub previous: &'a str,
    /// Whether no parenthesis or brace is open.
    pub is_top_level: bool,
    /// The text after this token.
    pub rest: TokenCursor<'a>,
}

#[derive(PartialEq)]
enum Bracket {
    /// The `(` of `if`, `for`, `while` or `with`, after whose `)` a statement starts.
    Condition,
    /// `${`
    Substitution,
    Other,
}

/// Calls `visit` with each word, number and quoted string in `text`.
pub fn walk<'a>(text: &'a str, mut visit: impl FnMut(JsToken<'a>)) {
    let mut cursor = TokenCursor(text);
    let mut open = Vec::new();
    let mut previous = ";";
    while let Some(mut token) = cursor.token() {
        match token {
            "(" if matches!(previous, "if" | "for" | "while" | "with") => open.push(Bracket::Condition),
            "await" if previous == "for" => token = "for",
            "(" | "{" => open.push(Bracket::Other),
            ")" => token = if open.pop() == Some(Bracket::Condition) { ";" } else { "0" },
            "}" if open.pop() != Some(Bracket::Substitution) => {}
            "}" | "`" if cursor.skip_template() => {
                open.push(Bracket::Substitution);
                token = ";";
            }
            "}" | "`" => token = "0",
            "/" if precedes_operand(previous) => {
                cursor.skip_regex();
                token = "0";
            }
            _ => {
                if token.starts_with(|c| is_word(c) || matches!(c, '"' | '\'')) {
                    visit(JsToken { text: token, previous, is_top_level: open.is_empty(), rest: cursor });
                }
                // A property may have the name of a keyword.
                if previous == "." {
                    token = "0";
                }
            }
        }
        previous = token;
    }
}

/// Whether a `/` after this token starts a regular expression, rather than dividing.
fn precedes_operand(token: &str) -> bool {
    const KEYWORDS: &str = "await case delete do else in instanceof new of return throw typeof void yield";
    let ends_operand = token.starts_with(|c| is_word(c) || matches!(c, '"' | '\'' | ']'));
    KEYWORDS.split(' ').any(|keyword| keyword == token) || !(ends_operand || matches!(token, "++" | "--"))
}
