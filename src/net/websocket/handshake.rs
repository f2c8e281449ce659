//! The keys of the opening handshake: RFC 6455, section 4.

use base64_simd::STANDARD;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, Version};
pub use tungstenite::handshake::client::generate_key as new_key;
pub use tungstenite::handshake::derive_accept_key as accept_key;

use crate::net::http::header_lines::has_item;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HandshakeError {
    /// The request does not ask for a WebSocket, or breaks a rule of the handshake.
    Malformed,
    UnknownVersion,
}

/// The start of a request that asks for a WebSocket.
pub fn handshake_request() -> hyper::http::request::Builder {
    Request::get("/")
        .header(header::CONNECTION, "Upgrade")
        .header(header::UPGRADE, "websocket")
        .header(header::SEC_WEBSOCKET_VERSION, "13")
        .header(header::SEC_WEBSOCKET_KEY, new_key())
}

/// The value of `Sec-WebSocket-Accept` that opens the WebSocket which a request asks for.
pub fn answer_to<B: hyper::body::Body>(request: &Request<B>) -> Result<HeaderValue, HandshakeError> {
    let headers = request.headers();
    let names = |name, item| headers.get_all(name).iter().any(|value| has_item(value.as_bytes(), item));
    let is_upgrade = request.method() == Method::GET
        && request.version() == Version::HTTP_11
        && request.body().is_end_stream()
        && names(header::UPGRADE, "websocket")
        && names(header::CONNECTION, "upgrade");
    let key = headers.get(header::SEC_WEBSOCKET_KEY).map(HeaderValue::as_bytes);
    let key = key.filter(|key| is_upgrade && STANDARD.decode_to_vec(key).is_ok_and(|key| key.len() == 16));
    let key = key.ok_or(HandshakeError::Malformed)?;
    if !names(header::SEC_WEBSOCKET_VERSION, "13") {
        return Err(HandshakeError::UnknownVersion);
    }
    Ok(HeaderValue::try_from(accept_key(key)).expect("it is Base64"))
}
