//! The start lines and fields of HTTP/1 messages. JavaScript does the framing.
//!
//! Each native reads `source` from `start`, looks at no more than `limit` bytes, and returns `None` if
//! the blank line has not come yet. Text is Latin-1, as in Node.

use httparse::{EMPTY_HEADER, Error, Header, Request, Response, Status};

use crate::engine::native::{Binding, BufferView, IntoJs, Js, Result, Throw, Value, latin1, natives};

pub const BINDING: Binding = Binding {
    name: "http",
    natives: natives! {
        "parseRequest" => parse_request(source, start, limit),
        "parseResponse" => parse_response(source, start, limit),
        "parseTrailers" => parse_trailers(source, start, limit),
    },
};

/// Room for the fields of nearly every message, and the most that any may have.
const USUAL_FIELDS: usize = 32;
const MAX_FIELDS: usize = 8192;

type Parsed<'s> = Result<Option<Vec<Value<'s>>>>;

/// What comes before the fields.
enum StartLine<'b> {
    Request { minor_version: u8, method: &'b str, target: &'b str },
    Response { minor_version: u8, status: u16, reason: &'b str },
    None,
}

fn parse_request<'s>(js: &mut Js<'s, '_>, source: BufferView, start: usize, limit: usize) -> Parsed<'s> {
    parse(js, &source, start, limit, |bytes, fields| {
        let mut request = Request::new(fields);
        let Status::Complete(length) = request.parse(bytes)? else { return Ok(None) };
        let method = request.method.unwrap_or_default();
        let target = request.path.unwrap_or_default();
        Ok(Some((length, StartLine::Request { minor_version: request.version.unwrap_or(0), method, target })))
    })
}

fn parse_response<'s>(js: &mut Js<'s, '_>, source: BufferView, start: usize, limit: usize) -> Parsed<'s> {
    parse(js, &source, start, limit, |bytes, fields| {
        let mut response = Response::new(fields);
        let Status::Complete(length) = response.parse(bytes)? else { return Ok(None) };
        let status = response.code.unwrap_or(0);
        let reason = response.reason.unwrap_or_default();
        Ok(Some((
            length,
            StartLine::Response { minor_version: response.version.unwrap_or(0), status, reason },
        )))
    })
}

fn parse_trailers<'s>(js: &mut Js<'s, '_>, source: BufferView, start: usize, limit: usize) -> Parsed<'s> {
    parse(js, &source, start, limit, |bytes, fields| {
        let Status::Complete((length, _)) = httparse::parse_headers(bytes, fields)? else { return Ok(None) };
        Ok(Some((length, StartLine::None)))
    })
}

/// `[length, ...startLine, [name, value, ...]]`
fn parse<'s, 'b>(
    js: &mut Js<'s, '_>,
    source: &'b BufferView,
    start: usize,
    limit: usize,
    read: impl Fn(&'b [u8], &mut [Header<'b>]) -> Result<Option<(usize, StartLine<'b>)>, Error>,
) -> Parsed<'s> {
    // SAFETY: no JavaScript may run while the bytes are in use, and making strings and arrays runs none.
    let source = unsafe { source.bytes_unchecked() };
    let available = source.get(start..).unwrap_or_default();
    let bytes = &available[..available.len().min(limit)];
    let mut usual = [EMPTY_HEADER; USUAL_FIELDS];
    let mut many = Vec::new();
    let mut outcome = read(bytes, &mut usual);
    if let Err(Error::TooManyHeaders) = outcome {
        many.resize(line_ends(bytes).take(MAX_FIELDS).count(), EMPTY_HEADER);
        outcome = read(bytes, &mut many);
    }
    let Some((length, start_line)) = outcome.map_err(explain)? else {
        return if available.len() < limit { Ok(None) } else { Err(explain(Error::TooManyHeaders)) };
    };
    // httparse lets a bare LF end a line, and a proxy in front of us may not.
    if line_ends(&bytes[..length]).any(|end| !bytes[..end].ends_with(b"\r")) {
        return Err(explain(Error::NewLine));
    }

    let mut parts = vec![length.into_js(js)?];
    match start_line {
        StartLine::Request { minor_version, method, target } => {
            parts.extend([
                minor_version.into_js(js)?,
                latin1(js, method.as_bytes())?.into(),
                latin1(js, target.as_bytes())?.into(),
            ]);
        }
        StartLine::Response { minor_version, status, reason } => {
            parts.extend([
                minor_version.into_js(js)?,
                status.into_js(js)?,
                latin1(js, reason.as_bytes())?.into(),
            ]);
        }
        StartLine::None => {}
    }
    let mut texts = Vec::with_capacity(USUAL_FIELDS);
    let fields = if many.is_empty() { &usual[..] } else { &many };
    for field in fields.iter().take_while(|field| !field.name.is_empty()) {
        texts.extend([latin1(js, field.name.as_bytes())?, latin1(js, field.value)?].map(Value::from));
    }
    parts.push(v8::Array::new_with_elements(js, &texts).into());
    Ok(Some(parts))
}

fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr::memchr_iter(b'\n', bytes)
}

/// Converts a parse error to the error that Node's parser gives, with the same code.
fn explain(error: Error) -> Throw {
    let (code, reason) = match error {
        Error::HeaderName => ("HPE_INVALID_HEADER_TOKEN", "Invalid header token"),
        Error::HeaderValue => ("HPE_INVALID_HEADER_TOKEN", "Invalid header value char"),
        Error::NewLine => ("HPE_CR_EXPECTED", "Expected CRLF at the end of a line"),
        Error::Status => ("HPE_INVALID_STATUS", "Invalid status code"),
        Error::Token => ("HPE_INVALID_METHOD", "Invalid method or target"),
        Error::TooManyHeaders => ("HPE_HEADER_OVERFLOW", "Header overflow"),
        Error::Version => ("HPE_INVALID_CONSTANT", "Expected HTTP/1.0 or HTTP/1.1"),
    };
    Throw::error(code, format!("Parse Error: {reason}")).with("reason", reason)
}
