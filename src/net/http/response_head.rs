//! The head of a response to the HTTP client, and what it says of the body and the connection: RFC 9112, sections 6.3
//! and 9.3.

use std::mem::MaybeUninit;

use httparse::{Header, ParserConfig, Status};

use super::connection::{MAX_HEAD_BYTES, MAX_HEADERS};
use super::framing::BodyFraming;
use super::{HttpError, header_lines};

#[derive(Debug, PartialEq)]
pub struct ResponseHead {
    pub status: u16,
    pub reason: String,
    /// The [`header_lines`], with names in lower case.
    pub lines: Vec<u8>,
    pub(super) framing: BodyFraming,
    /// The items of `content-encoding`, with commas between them.
    pub(super) codings: Vec<u8>,
    /// Whether the server will take another request after this response.
    pub(super) keeps_alive: bool,
}

impl ResponseHead {
    /// Parses the head at the start of `input`, past any interim responses. Returns it with the number of bytes up to
    /// its end, or `None` if it has not all arrived. `answers_head` says that the request's method is HEAD.
    pub(super) fn parse(input: &[u8], answers_head: bool) -> Result<Option<(Self, usize)>, HttpError> {
        let allowed = &input[..input.len().min(MAX_HEAD_BYTES)];
        let mut end = 0;
        loop {
            let mut headers = [const { MaybeUninit::uninit() }; MAX_HEADERS];
            let mut response = httparse::Response::new(&mut []);
            let parser = ParserConfig::default();
            match parser.parse_response_with_uninit_headers(&mut response, &allowed[end..], &mut headers) {
                Ok(Status::Complete(size)) => end += size,
                Ok(Status::Partial) if allowed.len() < MAX_HEAD_BYTES => return Ok(None),
                Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => {
                    return Err(HttpError::HeadTooLarge);
                }
                Err(error) => return Err(HttpError::Malformed(error.to_string())),
            }
            match response.code.unwrap_or_default() {
                ..100 => return Err(malformed("its status is below 100")),
                100 | 102..200 => {}
                status => return Ok(Some((Self::new(status, &response, answers_head, end)?, end))),
            }
        }
    }

    fn new(
        status: u16,
        response: &httparse::Response,
        answers_head: bool,
        size: usize,
    ) -> Result<Self, HttpError> {
        let values = |name| values_of(response.headers, name);
        let is_old = response.version == Some(0);
        let is_chunked = is_chunked(values("transfer-encoding"))?;
        let framing = match status {
            _ if answers_head => BodyFraming::Length(0),
            101 | 204 | 304 => BodyFraming::Length(0),
            _ if is_chunked && is_old => return Err(malformed("HTTP/1.0 has no transfer codings")),
            _ if is_chunked => BodyFraming::ChunkSize,
            _ => length(values("content-length"))?.map_or(BodyFraming::UntilClosed, BodyFraming::Length),
        };
        let says = |option| values("connection").any(|value| header_lines::has_item(value, option));
        let keeps_alive = status != 101
            && framing != BodyFraming::UntilClosed
            && !says("close")
            && (!is_old || says("keep-alive"));

        let mut lines = Vec::with_capacity(size);
        for Header { name, value } in &*response.headers {
            // Chunks override a stated length, which would mislead whoever passes the response on.
            if !(is_chunked && name.eq_ignore_ascii_case("content-length")) {
                let start = lines.len();
                header_lines::push(&mut lines, name, value);
                lines[start..][..name.len()].make_ascii_lowercase();
            }
        }
        lines.pop();
        let reason = response.reason.unwrap_or_default().into();
        let codings = values("content-encoding").collect::<Vec<_>>().join(&b',');
        Ok(Self { status, reason, lines, framing, codings, keeps_alive })
    }
}

fn values_of<'a>(headers: &'a [Header], name: &'static str) -> impl Iterator<Item = &'a [u8]> {
    headers.iter().filter(move |header| header.name.eq_ignore_ascii_case(name)).map(|header| header.value)
}

fn is_chunked<'a>(mut codings: impl Iterator<Item = &'a [u8]>) -> Result<bool, HttpError> {
    match (codings.next(), codings.next()) {
        (None, _) => Ok(false),
        (Some(only), None) if only.eq_ignore_ascii_case(b"chunked") => Ok(true),
        _ => Err(malformed("its only transfer coding may be `chunked`")),
    }
}

/// The largest length that JavaScript's numbers hold exactly.
const MAX_LENGTH: u64 = (1 << 53) - 1;

/// The length that `content-length` states. The header may repeat that number, but not contradict it.
fn length<'a>(values: impl Iterator<Item = &'a [u8]>) -> Result<Option<u64>, HttpError> {
    let mut lengths = values.flat_map(header_lines::items).map(header_lines::number);
    match lengths.next() {
        None => Ok(None),
        Some(first)
            if first.is_some_and(|length| length <= MAX_LENGTH) && lengths.all(|other| other == first) =>
        {
            Ok(first)
        }
        Some(_) => Err(malformed("its content-length is not one number")),
    }
}

fn malformed(reason: &str) -> HttpError {
    HttpError::Malformed(reason.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(head: &str, answers_head: bool) -> Result<Option<ResponseHead>, &'static str> {
        let input = format!("HTTP/{}\r\n\r\nbody", head.replace('|', "\r\n"));
        let parsed =
            ResponseHead::parse(input.as_bytes(), answers_head).map_err(|error| error.code().unwrap())?;
        Ok(parsed.map(|(head, size)| {
            assert_eq!(&input[size..], "body");
            head
        }))
    }

    #[test]
    fn a_head_decides_the_framing_and_the_connections_future() {
        use BodyFraming::{ChunkSize, Length, UntilClosed};
        for (head, framing, keeps_alive) in [
            ("1.1 200 OK|Content-Length: 4", Length(4), true),
            ("1.1 200 OK|content-length: 4, 4|content-length: 04", Length(4), true),
            ("1.1 200 OK|content-length: 4|connection: x, Close", Length(4), false),
            ("1.1 200 OK|content-length: x|Transfer-Encoding: Chunked", ChunkSize, true),
            ("1.1 200 OK", UntilClosed, false),
            ("1.0 200 OK|content-length: 4", Length(4), false),
            ("1.0 200 OK|content-length: 4|connection: keep-alive", Length(4), true),
            ("1.1 204 None|content-length: 4", Length(0), true),
            ("1.1 304 Same|transfer-encoding: chunked", Length(0), true),
            ("1.1 101 Switching", Length(0), false),
            (
                "1.1 100 Go||HTTP/1.1 103 Early|content-length: 1||HTTP/1.1 200|content-length: 4",
                Length(4),
                true,
            ),
        ] {
            let parsed = parse(head, false).unwrap().unwrap();
            assert_eq!((parsed.framing, parsed.keeps_alive), (framing, keeps_alive), "{head}");
            assert_eq!(parse(head, true).unwrap().unwrap().framing, Length(0));
        }
    }

    #[test]
    fn headers_become_lines() {
        let head = "1.1 200 Fine|A: One |Content-Length: 4|Content-Encoding: br|transfer-encoding: chunked|a:|content-encoding: gzip";
        let ResponseHead { reason, lines, codings, .. } = parse(head, false).unwrap().unwrap();
        let expected =
            "a\nOne\ncontent-encoding\nbr\ntransfer-encoding\nchunked\na\n\ncontent-encoding\ngzip";
        assert_eq!((&*reason, &*lines, &*codings), ("Fine", expected.as_bytes(), &b"br,gzip"[..]));
    }

    #[test]
    fn an_ambiguous_or_oversized_head_is_refused() {
        for head in [
            "1.1 099 Low",
            "1.1 200 OK|content-length: 4|content-length: 5",
            "1.1 200 OK|content-length: +4",
            "1.1 200 OK|content-length:",
            "1.1 200 OK|content-length: 99999999999999999999",
            "1.1 200 OK|content-length: 9007199254740992",
            "1.1 200 OK|transfer-encoding: gzip, chunked",
            "1.1 200 OK|transfer-encoding: chunked|transfer-encoding: chunked",
            "1.0 200 OK|transfer-encoding: chunked",
            "1.1 200 OK|a: b| folded",
        ] {
            assert_eq!(parse(head, false), Err("ERR_HTTP_INVALID_RESPONSE"), "{head}");
        }
        for head in [
            format!("1.1 200 OK|a: {}", "x".repeat(MAX_HEAD_BYTES)),
            format!("1.1 200 OK{}", "|a: b".repeat(MAX_HEADERS + 1)),
            format!("{}1.1 200 OK", "1.1 100 Go||HTTP/".repeat(MAX_HEAD_BYTES / 10)),
        ] {
            assert_eq!(parse(&head, false), Err("UND_ERR_HEADERS_OVERFLOW"));
        }
    }
}
