//! Headers as they cross between Rust and JavaScript on the request path: one string, with a line for each name and
//! each value, and a character for each byte. A script that reads no header then pays for one string.

use hyper::body::Bytes;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};

/// Adds a header's lines to `text`. The last line feed of all must be left out of what JavaScript gets.
#[inline]
pub fn push(text: &mut Vec<u8>, name: &HeaderName, value: &HeaderValue) {
    text.extend_from_slice(name.as_str().as_bytes());
    text.push(b'\n');
    text.extend_from_slice(value.as_bytes());
    text.push(b'\n');
}

/// How many bytes the lines of `headers` take.
pub fn size_of(headers: &HeaderMap) -> usize {
    headers.iter().map(|(name, value)| name.as_str().len() + value.len() + 2).sum()
}

pub fn from_map(headers: &HeaderMap) -> Vec<u8> {
    let mut text = Vec::with_capacity(size_of(headers));
    headers.iter().for_each(|(name, value)| push(&mut text, name, value));
    text.pop();
    text
}

/// The headers in `lines`, whose values share the memory of `lines`. An error is the name of a header that HTTP does
/// not allow.
pub fn parse(lines: &Bytes) -> impl Iterator<Item = Result<(HeaderName, HeaderValue), String>> {
    let mut lines_left = lines.split(|&byte| byte == b'\n');
    std::iter::from_fn(move || {
        let name = lines_left.next()?;
        let value = HeaderValue::from_maybe_shared(lines.slice_ref(lines_left.next()?));
        let header = HeaderName::from_bytes(name).ok().zip(value.ok());
        Some(header.ok_or_else(|| String::from_utf8_lossy(name).into()))
    })
}
