//! The patterns in `_headers`, `_redirects` and `run_worker_first`.

use regex::bytes::{Regex, RegexBuilder};
use url::Url;

/// Bytes in one line of rules. This and the counts of rules are Workers' limits.
pub const MAX_LINE: usize = 2000;
pub const MAX_PATTERNS: usize = 100;

/// The limit on one compiled pattern, and on the cache that matching builds.
const MAX_REGEX_BYTES: usize = 128 << 10;

pub enum Pattern {
    Exact(String),
    Regex(Regex),
}

/// What each `:name` matched. What `*` matched is named `splat`.
pub type Placeholders<'a> = Vec<(&'a str, &'a str)>;

impl Pattern {
    /// A pattern with any number of `*`, and no other special character.
    pub fn with_wildcards(text: &str) -> Result<Self, String> {
        Self::compile(text, &text.split('*').map(regex::escape).collect::<Vec<_>>().join(".*"))
    }

    /// A pattern with one `*` at most, and any number of `:name`, each of which matches up to the next slash.
    pub fn with_placeholders(text: &str) -> Result<Self, String> {
        if text.matches('*').count() > 1 {
            return Err("a pattern may have only one `*`".into());
        }
        let host_end = text
            .strip_prefix("https://")
            .map_or(0, |rest| rest.find('/').unwrap_or(rest.len()) + "https://".len());
        let mut source = String::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            let is_in_host = text.len() - rest.len() < host_end;
            rest = &rest[first.len_utf8()..];
            match (first, name_at(rest)) {
                ('*', _) => source += "(?P<splat>.*)",
                (':', Some(name)) => {
                    source += &format!("(?P<{name}>[^/{}]+)", if is_in_host { "." } else { "" });
                    rest = &rest[name.len()..];
                }
                _ => source += &regex::escape(first.encode_utf8(&mut [0; 4])),
            }
        }
        Self::compile(text, &source)
    }

    fn compile(text: &str, source: &str) -> Result<Self, String> {
        if source == regex::escape(text) {
            return Ok(Self::Exact(text.into()));
        }
        let mut builder = RegexBuilder::new(&format!("^{source}$"));
        builder
            .unicode(false)
            .dot_matches_new_line(true)
            .size_limit(MAX_REGEX_BYTES)
            .dfa_size_limit(MAX_REGEX_BYTES);
        builder
            .build()
            .map(Self::Regex)
            .map_err(|_| format!("the pattern {text} is too long, or repeats a name"))
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == text,
            Self::Regex(regex) => regex.is_match(text.as_bytes()),
        }
    }

    /// What the placeholders matched, if the pattern matches `text`. `text` is part of a URL, and so is ASCII.
    pub fn placeholders<'a>(&'a self, text: &'a str) -> Option<Placeholders<'a>> {
        let Self::Regex(regex) = self else { return self.matches(text).then(Vec::new) };
        if !regex.is_match(text.as_bytes()) {
            return None;
        }
        let found = regex.captures(text.as_bytes())?;
        let names = regex.capture_names().flatten();
        Some(names.filter_map(|name| Some((name, text.get(found.name(name)?.range())?))).collect())
    }
}

/// Replaces each `:name` in `template` with the text that the placeholder matched.
pub fn fill(template: &str, placeholders: &Placeholders) -> String {
    let mut parts = template.split(':');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = placeholders.iter().filter(|(name, _)| part.starts_with(name));
        match known.max_by_key(|(name, _)| name.len()) {
            Some((name, value)) if text.len() < MAX_LINE * 8 => text.extend([value, &part[name.len()..]]),
            _ => text.extend([":", part]),
        }
    }
    text
}

/// A path as a request's URL spells it, with spaces and accents escaped.
pub fn as_url_path(path: &str) -> String {
    let mut url = Url::parse("http://host").expect("it is valid");
    url.set_path(path.split(['?', '#']).next().unwrap_or(path));
    url.path().into()
}

/// The lines that are neither blank nor comments, trimmed, with their numbers.
pub fn rule_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

fn name_at(text: &str) -> Option<&str> {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    text.starts_with(|c: char| c.is_ascii_alphabetic()).then(|| &text[..end])
}
