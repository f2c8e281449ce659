//! Reads JavaScript one token at a time, skipping white space and comments.

/// A position in the text. Matching a pattern on a copy leaves the original where it was.
#[derive(Clone, Copy)]
pub struct TokenCursor<'a>(pub &'a str);

impl<'a> TokenCursor<'a> {
    /// A word or number, a quoted string, `...`, `++`, `--`, or else a single character.
    pub fn token(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let length = match self.0.chars().next()? {
            quote @ ('"' | '\'') => 1 + span_until(&self.0[1..], |byte| byte == quote as u8 || byte == b'\n'),
            '0'..='9' => self.0.find(|c| !is_word(c) && c != '.').unwrap_or(self.0.len()),
            first if is_word(first) => self.0.find(|c| !is_word(c)).unwrap_or(self.0.len()),
            '.' if self.0.starts_with("...") => 3,
            '+' | '-' if self.0.starts_with("++") || self.0.starts_with("--") => 2,
            other => other.len_utf8(),
        };
        let (token, rest) = self.0.split_at(length);
        self.0 = rest;
        Some(token)
    }

    /// Moves past these tokens, which are separated by spaces, only if all of them come next.
    pub fn expect(&mut self, tokens: &str) -> Option<()> {
        let mut ahead = *self;
        if !tokens.split(' ').all(|token| ahead.token() == Some(token)) {
            return None;
        }
        *self = ahead;
        Some(())
    }

    pub fn eat(&mut self, tokens: &str) -> bool {
        self.expect(tokens).is_some()
    }

    pub fn name(&mut self) -> Option<&'a str> {
        let mut ahead = *self;
        let name =
            ahead.token().filter(|token| token.starts_with(|c: char| is_word(c) && !c.is_ascii_digit()))?;
        *self = ahead;
        Some(name)
    }

    /// The value of a string literal, unless it has an escape that JSON lacks.
    pub fn string(&mut self) -> Option<String> {
        let token = self.token()?;
        let body = ['"', '\''].iter().find_map(|&quote| token.strip_prefix(quote)?.strip_suffix(quote))?;
        if body.contains('\\') {
            serde_json::from_str(&format!("\"{body}\"")).ok()
        } else {
            Some(body.to_owned())
        }
    }

    /// Moves past the rest of a regular expression, whose first `/` has been read.
    pub fn skip_regex(&mut self) {
        let mut in_class = false;
        let length = span_until(self.0, |byte| {
            in_class = byte == b'[' || (in_class && byte != b']');
            byte == b'\n' || (byte == b'/' && !in_class)
        });
        self.0 = &self.0[length..];
    }

    /// Moves past the text of a template, and tells whether it ended at `${`.
    pub fn skip_template(&mut self) -> bool {
        loop {
            let (text, rest) = self.0.split_at(span_until(self.0, |byte| byte == b'`' || byte == b'$'));
            self.0 = rest;
            if !text.ends_with('$') {
                return false;
            }
            if let Some(rest) = rest.strip_prefix('{') {
                self.0 = rest;
                return true;
            }
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            self.0 = self.0.trim_start_matches(is_blank);
            let rest = match self.0.as_bytes() {
                [b'/', b'/', ..] | [b'#', b'!', ..] => {
                    self.0.split_once(['\n', '\r', '\u{2028}', '\u{2029}'])
                }
                [b'/', b'*', ..] => self.0[2..].split_once("*/"),
                _ => return,
            };
            self.0 = rest.map_or("", |(_, rest)| rest);
        }
    }
}

pub fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !(c.is_ascii() || is_blank(c))
}

/// A byte order mark counts as white space anywhere, because concatenated files keep theirs.
fn is_blank(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

/// The length up to and including the first unescaped byte that `ends` accepts, which must be ASCII.
fn span_until(text: &str, mut ends: impl FnMut(u8) -> bool) -> usize {
    let mut at = 0;
    while let Some(rest @ [byte, ..]) = text.as_bytes().get(at..) {
        at += match rest {
            [b'\\', b'\r', b'\n', ..] => 3,
            [b'\\', ..] => 2,
            _ if ends(*byte) => return at + 1,
            _ => 1,
        };
    }
    text.len()
}
