//! `file:` URLs, by the URL standard's file states. The `url` crate follows an older edition, which drops empty
//! segments at the start of the path, and the host before a Windows drive letter.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use url::{Host, Position, Url};

const SLASHES: [char; 2] = ['/', '\\'];
const ESCAPED_IN_PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'^').add(b'`').add(b'{').add(b'}');

/// The part of a URL, or of a reference to a `file:` base, that follows the scheme.
pub struct FileUrlReference<'a> {
    text: String,
    /// The serialized base URL, without its `file://`.
    base: Option<&'a str>,
}

impl<'a> FileUrlReference<'a> {
    /// `None` if the input is for another scheme. `base` is serialized.
    pub fn new(input: &str, base: Option<&'a str>) -> Option<Self> {
        let base = base.and_then(|base| base.strip_prefix("file://"));
        let input = input.trim_matches(|character| character <= ' ');
        if base.is_none() && !input.starts_with(['f', 'F']) {
            return None;
        }
        let text = input.replace(['\t', '\n', '\r'], "");
        match text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)) {
            Some((scheme, rest)) => {
                scheme.eq_ignore_ascii_case("file").then(|| Self { text: rest.into(), base })
            }
            None => base.is_some().then_some(Self { text, base }),
        }
    }

    /// The serialized URL, or `None` if its host is invalid.
    pub fn resolve(&self) -> Option<String> {
        let (path, tail) = split_before(&self.text, &['?', '#']);
        let (base, _) = split_before(self.base.unwrap_or("/"), &['#']);
        let (base, base_query) = split_before(base, &['?']);
        let tail = Url::parse(&format!("file:///{tail}")).ok()?;
        let tail = &tail[Position::AfterPath..];
        if path.is_empty() {
            let query = if tail.starts_with('?') { "" } else { base_query };
            return Some(format!("file://{base}{query}{tail}"));
        }

        let (base_host, base_path) = split_before(base, &['/']);
        let mut segments: Vec<String> = base_path.split('/').skip(1).map(String::from).collect();
        let mut host = base_host.to_owned();
        let mut rest = path;
        if let Some(rooted) = path.strip_prefix(SLASHES) {
            rest = rooted;
            segments.truncate(usize::from(segments.first().is_some_and(|first| is_drive(first))));
        } else {
            shorten(&mut segments);
        }
        if let Some(authority) = rest.strip_prefix(SLASHES) {
            segments.clear();
            (host, rest) = split_host(authority)?;
        } else if is_drive(split_before(rest, &SLASHES).0) {
            segments.clear();
        }
        append(&mut segments, rest);
        Some(format!("file://{host}/{}{tail}", segments.join("/")))
    }
}

/// The serialized host, and the path without its first slash.
fn split_host(text: &str) -> Option<(String, &str)> {
    let (name, path) = text.split_once(SLASHES).unwrap_or((text, ""));
    if is_drive(name) {
        return Some((String::new(), text));
    }
    let host = if name.is_empty() { String::new() } else { Host::parse(name).ok()?.to_string() };
    Some((if host == "localhost" { String::new() } else { host }, path))
}

fn append(segments: &mut Vec<String>, path: &str) {
    let mut names = path.split(SLASHES).peekable();
    while let Some(name) = names.next() {
        let is = |forms: &[&str]| forms.iter().any(|form| form.eq_ignore_ascii_case(name));
        let is_parent = is(&["..", ".%2e", "%2e.", "%2e%2e"]);
        if is_parent {
            shorten(segments);
        }
        if is_parent || is(&[".", "%2e"]) {
            if names.peek().is_none() {
                segments.push(String::new());
            }
        } else if segments.is_empty() && is_drive(name) {
            segments.push(name.replace('|', ":"));
        } else {
            segments.push(utf8_percent_encode(name, ESCAPED_IN_PATH).to_string());
        }
    }
}

/// Removes the last segment, unless that segment is a Windows drive letter at the root.
fn shorten(segments: &mut Vec<String>) {
    if !matches!(&segments[..], [only] if is_drive(only)) {
        segments.pop();
    }
}

fn is_drive(segment: &str) -> bool {
    matches!(segment.as_bytes(), [letter, b':' | b'|'] if letter.is_ascii_alphabetic())
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

fn split_before<'a>(text: &'a str, delimiters: &[char]) -> (&'a str, &'a str) {
    text.split_at(text.find(delimiters).unwrap_or(text.len()))
}
