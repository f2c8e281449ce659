//! Turning a handler's response into one that hyper can send.

use hyper::body::Bytes;
use hyper::ext::ReasonPhrase;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};

use super::HandlerState;
use crate::bindings::fetch::latin1_bytes;
use crate::dispatch::EventKey;
use crate::engine::budget;
use crate::engine::native::{BufferView, FromJs, Js, Resource, Result, Throw, Value};
use crate::net::http::{Upload, header_lines};
use crate::program::Charged;

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 1024;

/// The most of a body that is sent in one piece. A larger one streams, so that no copy of it waits for a slow client.
const MAX_WHOLE_BYTES: usize = 256 << 10;

/// A body that is smaller than a connection's own buffer is not worth counting.
pub const UNCHARGED_BYTES: usize = 4 << 10;

type ResponseText<'s> = v8::Local<'s, v8::String>;

/// Answers a request. `headers` has a line for each name and each value. `body` is text, bytes, a pipe or nothing.
/// Returns false if nobody wants the response any more. A script can influence every argument, so each is checked.
pub fn respond<'s>(
    js: &mut Js<'s, '_>,
    key: EventKey,
    status: u16,
    reason: Option<ResponseText<'s>>,
    headers: ResponseText<'s>,
    body: Value<'s>,
    is_last: bool,
) -> Result<bool> {
    let handler = HandlerState::of(js)?;
    let Some(exchange) = handler.dispatcher.exchange(key) else { return Ok(false) };
    let status = StatusCode::from_u16(status).ok().filter(|_| (200..600).contains(&status));
    let mut response = Response::new(to_body(js, body)?);
    *response.status_mut() = status.ok_or_else(|| invalid("its status is not from 200 to 599"))?;
    *response.headers_mut() = handler.spare_headers.take();
    parse_headers(js, headers, response.headers_mut())?;
    if let Some(reason) = reason {
        response.extensions_mut().insert(ReasonPhrase::try_from(latin1(js, reason)?).map_err(invalid)?);
    }
    if let Upload::Whole(bytes) = response.body() {
        // The script's `Content-Length` is removed. If it were wrong, hyper would still send it, and the rest of the
        // body would pass for the next response on a connection that a proxy shares among tenants. With no body,
        // hyper sends the header only in answer to HEAD.
        if !bytes.is_empty() {
            response.headers_mut().remove(header::CONTENT_LENGTH);
        }
        if is_last {
            handler.close(key);
        }
    } else {
        handler.dispatcher.stop_sharing(key);
    }
    Ok(exchange.respond(response))
}

pub fn plain_text<'s>(
    js: &mut Js<'s, '_>,
    handler: &HandlerState,
    text: ResponseText<'s>,
) -> Result<Response<Upload>> {
    let mut response = Response::new(to_body(js, text.into())?);
    *response.headers_mut() = handler.spare_headers.take();
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, const { HeaderValue::from_static("text/plain;charset=UTF-8") });
    Ok(response)
}

pub fn to_body<'s>(js: &mut Js<'s, '_>, body: Value<'s>) -> Result<Upload> {
    let too_large = || invalid("its body is too large to send whole");
    let bytes = if let Ok(text) = body.try_cast::<v8::String>() {
        if text.length() > MAX_WHOLE_BYTES {
            return Err(too_large());
        }
        text.to_rust_string_lossy(js).into_bytes()
    } else if let Some(view) = BufferView::from_js(js, body) {
        if view.byte_length() > MAX_WHOLE_BYTES {
            return Err(too_large());
        }
        view.bytes(js).to_vec()
    } else {
        return Ok(
            Resource::from_js(js, body).map_or(Upload::Whole(Bytes::new()), |pipe| Upload::Streamed(pipe.0))
        );
    };
    if bytes.len() <= UNCHARGED_BYTES {
        return Ok(Upload::Whole(bytes.into()));
    }
    let charge = budget::charge(js, bytes.len());
    Ok(Upload::Whole(Bytes::from_owner(Charged(bytes, charge))))
}

/// Whether the header describes the connection, is the server's, or would command an nginx in front of it.
fn is_withheld(name: &HeaderName) -> bool {
    match name.as_str() {
        "connection" | "keep-alive" | "transfer-encoding" | "upgrade" => true,
        // This header affects only its own response, and event streams need it.
        "x-accel-buffering" => false,
        name => name.starts_with("isoproc-") || name.starts_with("x-accel-"),
    }
}

/// Adds a response's headers to `headers`, apart from those that a script may not send.
pub fn parse_headers(js: &mut Js, lines: ResponseText, headers: &mut HeaderMap) -> Result<()> {
    for header in header_lines::parse(&latin1(js, lines)?) {
        let (name, value) =
            header.map_err(|name| invalid(format_args!("its header '{name}' has a control character")))?;
        if is_withheld(&name) {
            continue;
        }
        if headers.len() == MAX_HEADERS {
            return Err(invalid(format_args!("it has more than {MAX_HEADERS} headers")));
        }
        headers.try_append(name, value).map_err(invalid)?;
    }
    Ok(())
}

fn latin1(js: &mut Js, text: ResponseText) -> Result<Bytes> {
    if text.length() > MAX_HEAD_BYTES {
        return Err(invalid(format_args!("its head is over the limit of {} KiB", MAX_HEAD_BYTES >> 10)));
    }
    Ok(latin1_bytes(js, text))
}

fn invalid(reason: impl std::fmt::Display) -> Throw {
    Throw::type_error("ERR_INVALID_RETURN_VALUE", format!("Cannot send the response: {reason}"))
}
