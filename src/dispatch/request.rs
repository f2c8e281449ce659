//! An HTTP request in the form in which it waits for a handler.
//!
//! The head is copied into one text, which is what JavaScript needs. The copy also lets go of the connection's read
//! buffer, which the parsed headers share. If they still did at its next read, hyper would allocate a new buffer.

use http_body_util::{Either, Full};
use hyper::body::Bytes;
use hyper::header::{HOST, HeaderMap, HeaderName};
use hyper::{Method, Request};

use crate::net::http::{ServerBody, header_lines};

/// A request's body: from a socket, or whole from an embedder.
pub type Incoming = Either<ServerBody, Full<Bytes>>;

pub struct HandlerRequest {
    pub method: Method,
    pub body: Incoming,
    /// The request's emptied map, whose memory the response can use.
    pub spare_headers: HeaderMap,
    /// The URL, and then the [`header_lines`].
    text: Vec<u8>,
    host_start: usize,
    target_start: usize,
    headers_start: usize,
}

impl HandlerRequest {
    /// Takes a request whose `x-forwarded-proto` can be trusted, since the server or the embedder has written it.
    pub fn new(request: Request<Incoming>) -> Self {
        let is_secure = request.headers().get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
        Self::edited(request, is_secure, |_| true, &[])
    }

    /// Takes a request with only the headers that `is_kept`, and with `added_lines`, each of which ends in a line feed.
    #[inline]
    pub fn edited(
        request: Request<Incoming>,
        is_secure: bool,
        is_kept: impl Fn(&HeaderName) -> bool,
        added_lines: &[u8],
    ) -> Self {
        let (mut head, body) = request.into_parts();
        let scheme = if is_secure { "https://" } else { "http://" };
        let host = head.headers.get(HOST).map_or(&[][..], |host| host.as_bytes());
        let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
        // An absolute target may have a query and no path.
        let slash = if target.starts_with('?') { "/" } else { "" };
        let host_start = scheme.len();
        let target_start = host_start + host.len();
        let headers_start = target_start + slash.len() + target.len();

        let mut text =
            Vec::with_capacity(headers_start + header_lines::size_of(&head.headers) + added_lines.len());
        text.extend_from_slice(scheme.as_bytes());
        text.extend(host.iter().map(u8::to_ascii_lowercase));
        text.extend_from_slice(slash.as_bytes());
        text.extend_from_slice(target.as_bytes());
        for (name, value) in head.headers.iter().filter(|(name, _)| is_kept(name)) {
            header_lines::push(&mut text, name.as_str(), value.as_bytes());
        }
        text.extend_from_slice(added_lines);
        head.headers.clear();
        Self {
            method: head.method,
            body,
            spare_headers: head.headers,
            text,
            host_start,
            target_start,
            headers_start,
        }
    }

    /// The URL, which the URL parser may spell differently.
    pub fn url(&self) -> &[u8] {
        &self.text[..self.headers_start]
    }

    pub fn origin(&self) -> &[u8] {
        &self.text[..self.target_start]
    }

    /// The `Host` header in lower case. It is empty if there is none, or it is not text.
    pub fn host(&self) -> &str {
        str::from_utf8(&self.text[self.host_start..self.target_start]).unwrap_or_default()
    }

    /// The path and the query, as the client spelt them.
    pub fn target(&self) -> &[u8] {
        &self.text[self.target_start..self.headers_start]
    }

    pub fn header_lines(&self) -> &[u8] {
        self.text[self.headers_start..].strip_suffix(b"\n").unwrap_or_default()
    }

    pub fn headers(&self) -> HeaderMap {
        header_lines::parse(&Bytes::copy_from_slice(self.header_lines())).flatten().collect()
    }

    /// The request in the form in which it can be sent on.
    pub fn into_http(self) -> hyper::http::Result<Request<Incoming>> {
        let headers = self.headers();
        let head = Request::builder().method(&self.method).uri(self.target());
        let mut request = head.body(self.body)?;
        *request.headers_mut() = headers;
        Ok(request)
    }
}
