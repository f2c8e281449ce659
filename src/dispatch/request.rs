//! An HTTP request in the form in which it waits for a handler.
//!
//! The head is copied into one text, which is what JavaScript needs. The copy also lets go of the connection's read
//! buffer, which the parsed headers share. If they still did at its next read, hyper would allocate a new buffer.

use std::sync::Arc;

use http_body_util::Either;
use hyper::body::{Body, Bytes};
use hyper::header::{HOST, HeaderMap, HeaderName, UPGRADE};
use hyper::{Method, Request};

use super::{LocalBody, RequestLine, ServiceCall};
use crate::net::http::{ServerBody, header_lines};

/// A request's body: from a socket, or from within the process.
pub type Incoming = Either<ServerBody, LocalBody>;

pub struct HandlerRequest {
    pub method: Method,
    pub body: Incoming,
    /// The request's emptied map, whose memory the response can use.
    pub spare_headers: HeaderMap,
    /// Present if another program has sent the request.
    pub call: Option<Arc<ServiceCall>>,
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
            call: None,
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

/// The headers of a call that asks for a WebSocket.
const WEBSOCKET_LINES: &[u8] = b"connection\nUpgrade\nupgrade\nwebsocket\n";

/// The requests that one program sends to another.
impl HandlerRequest {
    pub const MAX_CALL_HEAD: usize = 64 << 10;

    /// Takes a call. The `head` of a `fetch` has a line for the method, one for the URL, and then the [`header_lines`].
    /// A call of a method has none. The error says what is wrong with the head.
    pub fn of_call(call: Arc<ServiceCall>, head: Option<&Bytes>, body: Incoming) -> Result<Self, String> {
        let mut request = Self {
            method: Method::POST,
            body,
            spare_headers: HeaderMap::new(),
            call: Some(call),
            text: Vec::new(),
            host_start: 0,
            target_start: 0,
            headers_start: 0,
        };
        let Some(head) = head else { return Ok(request) };
        let mut parts = head.splitn(3, |&byte| byte == b'\n');
        let [method, url, lines] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        request.method = Method::from_bytes(method).map_err(|_| "its method is invalid")?;
        (request.host_start, request.target_start) = split_url(url).ok_or("its URL is not an HTTP(S) one")?;
        request.headers_start = url.len();
        request.text.reserve(head.len());
        request.text.extend_from_slice(url);
        for header in header_lines::parse(&head.slice_ref(lines)) {
            let (name, value) =
                header.map_err(|name| format!("its header '{name}' has a control character"))?;
            if name == UPGRADE && value == "websocket" {
                request.text.extend_from_slice(WEBSOCKET_LINES);
            } else if may_caller_send(&name) {
                header_lines::push(&mut request.text, name.as_str(), value.as_bytes());
            }
        }
        if let Some(length @ 1..) = request.body.size_hint().exact() {
            header_lines::push(&mut request.text, "content-length", length.to_string().as_bytes());
        }
        Ok(request)
    }

    /// The head in the form that [`of_call`](Self::of_call) takes.
    pub fn head_of_call(&self) -> Vec<u8> {
        [self.method.as_str().as_bytes(), self.url(), self.header_lines()].join(&b'\n')
    }

    pub fn is_call_for_websocket(&self) -> bool {
        header_lines::pairs(self.header_lines()).any(|(name, _)| name == b"upgrade")
    }

    /// What the access log says about a call's head. A method's name stands in place of the path.
    pub fn line_of_call(&self) -> RequestLine {
        let (method, host, path) = match self.call.as_ref().and_then(|call| call.member.clone()) {
            Some(member) => (Method::from_bytes(b"RPC").expect("it is a token"), None, member),
            None => {
                let path = self.target().split(|&byte| byte == b'?').next().unwrap_or_default();
                (self.method.clone(), Some(self.host().into()), String::from_utf8_lossy(path).into())
            }
        };
        RequestLine { client: None, method, host, path, body: None, reached_socket: None }
    }
}

/// Where the host and the path of an HTTP(S) URL start.
fn split_url(url: &[u8]) -> Option<(usize, usize)> {
    let rest = url.strip_prefix(b"http://").or_else(|| url.strip_prefix(b"https://"))?;
    let host_length = rest.iter().position(|byte| b"/?#@\\".contains(byte))?;
    let host_start = url.len() - rest.len();
    let is_valid = host_length > 0 && rest[host_length] == b'/' && url.iter().all(u8::is_ascii_graphic);
    is_valid.then_some((host_start, host_start + host_length))
}

/// A call has no connection, its length is that of its body, and the headers that start with `isoproc-` are the
/// server's. `accept-encoding` is left out because the caller would only decompress the response again.
fn may_caller_send(name: &HeaderName) -> bool {
    match name.as_str() {
        "connection" | "expect" | "keep-alive" | "transfer-encoding" | "upgrade" => false,
        "accept-encoding" | "content-length" => false,
        name => !name.starts_with("isoproc-"),
    }
}
