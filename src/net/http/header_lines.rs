//! Headers as they cross between Rust and JavaScript on the request path: one string, with a line for each name and
//! each value, and a character for each byte. A script that reads no header then pays for one string.

use hyper::body::Bytes;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};

/// Adds a header's lines to `text`. The last line feed of all must be left out of what JavaScript gets.
#[inline]
pub fn push(text: &mut Vec<u8>, name: &str, value: &[u8]) {
    text.extend_from_slice(name.as_bytes());
    text.push(b'\n');
    text.extend_from_slice(value);
    text.push(b'\n');
}

/// How many bytes the lines of `headers` take.
pub fn size_of(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 2).sum()
}

/// The names and values in `lines`.
pub fn pairs(lines: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut lines_left = lines.split(|&byte| byte == b'\n');
    std::iter::from_fn(move || lines_left.next().zip(lines_left.next()))
}

/// The headers in `lines`, whose values share the memory of `lines`. An error is the name of a header that HTTP does
/// not allow.
pub fn parse(lines: &Bytes) -> impl Iterator<Item = Result<(HeaderName, HeaderValue), String>> {
    pairs(lines).map(|(name, value)| {
        let value = HeaderValue::from_maybe_shared(lines.slice_ref(value));
        let header = HeaderName::from_bytes(name).ok().zip(value.ok());
        header.ok_or_else(|| String::from_utf8_lossy(name).into())
    })
}

/// The items of a value that is a list.
pub fn items(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
}

pub fn has_item(value: &[u8], wanted: &str) -> bool {
    items(value).any(|item| item.eq_ignore_ascii_case(wanted.as_bytes()))
}

/// Parses a value that has only digits.
pub fn number(value: &[u8]) -> Option<u64> {
    str::from_utf8(value).ok().filter(|text| !text.starts_with('+'))?.parse().ok()
}
