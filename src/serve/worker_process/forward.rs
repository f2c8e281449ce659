//! Passing a request to the worker process that runs its tenant. One client's connection may carry many tenants, so it
//! is requests that move, each on a connection of its own.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;
use std::sync::Arc;

use http_body_util::Either;
use hyper::client::conn::http1;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use rustix::net::sockopt::socket_peercred;

use super::Server;
use super::body::BodySource;
use super::forwarded_calls::ForwardedCalls;
use super::request::{ERROR, LIMIT};
use super::shortage::SHORTAGE;
use super::tenant::Tenant;
use super::{resources, websocket};
use crate::dispatch::{Exchange, Failure, HandlerRequest, Incoming};
use crate::engine::budget::usage::ServerDescriptor;
use crate::net::TcpStream;
use crate::net::http::HyperIo;
use crate::net::websocket::{UpgradedStream, handshake_request};
use crate::sched::{self, nanotime};
use crate::serve::socket;

/// The header that carries a forwarded request's id, its client's address, and the call if it is one. Only the
/// forwarding listener reads it.
const ORIGIN: HeaderName = HeaderName::from_static("isoproc-forwarded");

/// The most that a forwarded head may have: the largest `header_size` and what the server adds, or a call.
pub const MAX_HEAD: usize = (1 << 20) + ForwardedCalls::MAX_ENCODED;

/// Forwards a request to the worker process that listens at `address`. Returns `None`, with the request untouched, if
/// that process no longer listens.
pub async fn send(
    tenant: &Arc<Tenant>,
    address: &str,
    exchange: &Exchange,
    client: Option<IpAddr>,
) -> Option<Result<Response<BodySource>, Failure>> {
    if resources::refuses_descriptor(Arc::strong_count(&tenant.forwarded) - 1) {
        return Some(Err(SHORTAGE));
    }
    let socket = match mio::net::UnixStream::connect_addr(&SocketAddr::from_abstract_name(address).ok()?) {
        Ok(socket) => socket,
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => return None,
        Err(_) => return Some(Err(SHORTAGE)),
    };
    let mut client_side = http1::Builder::new();
    let handshake = client_side.max_headers(2048).handshake(HyperIo(socket::stream(socket.into()).ok()?));
    let (mut sender, connection) = handshake.await.ok()?;
    // The connection lasts until the response has ended, or its client has left.
    let counted = (tenant.forwarded.clone(), ServerDescriptor::count());
    sched::spawn("forward", async move {
        // An error reaches the request or its response body.
        let _ = connection.with_upgrades().await;
        drop(counted);
    });

    let Some(request) = wrap(tenant.server, exchange.id, client, exchange.take_request()?) else {
        return Some(Err(Failure::refusal(400)));
    };
    // The other worker process knows the CPU time, so it writes the access record, unless it dies.
    exchange.report_to(None);
    let Ok(mut response) = sender.send_request(request).await else {
        exchange.report_to(Some(tenant.observer()));
        return Some(Err(Failure::CRASH));
    };
    let text = |name| response.headers().get(name).and_then(|value: &HeaderValue| value.to_str().ok());
    tenant.tenant_log.count(
        response.status().as_u16(),
        nanotime() - exchange.arrived,
        text(ERROR),
        text(LIMIT),
    );
    tenant.tenant_log.request_stats.lock().unwrap().calls_received += u64::from(exchange.call.is_some());
    for name in [header::CONNECTION, header::TRANSFER_ENCODING] {
        response.headers_mut().remove(name);
    }
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let Some(stream) = upgraded_stream(&mut response).await else { return Some(Err(Failure::CRASH)) };
        return Some(websocket::accepted_elsewhere(stream, tenant).map(|body| response.map(|_| body)));
    }
    Some(Ok(response.map(BodySource::Forwarded)))
}

async fn upgraded_stream(response: &mut Response<hyper::body::Incoming>) -> Option<UpgradedStream> {
    let parts = hyper::upgrade::on(response).await.ok()?.downcast::<HyperIo<TcpStream>>().ok()?;
    Some(UpgradedStream { stream: Box::pin(parts.io.0), early: parts.read_buf.to_vec() })
}

/// Undoes [`send`]: returns a forwarded request's id, its client's address, and the request as it was.
pub fn receive(server: &Server, mut request: Request<Incoming>) -> (u64, Option<IpAddr>, HandlerRequest) {
    let origin = request.headers_mut().remove(ORIGIN);
    let mut words =
        origin.as_ref().and_then(|origin| origin.to_str().ok()).unwrap_or_default().splitn(3, ' ');
    let id = words.next().and_then(|id| id.parse().ok()).unwrap_or_else(|| fastrand::u64(..));
    let client = words.next().and_then(|client| client.parse().ok());
    let Some(call) = words.next() else { return (id, client, HandlerRequest::new(request)) };
    let request = server.forwarded_calls.decode(call, request.into_body());
    // A request without a host is refused as malformed.
    let malformed = || HandlerRequest::new(Request::new(Either::Right(Vec::new().into())));
    (id, client, request.unwrap_or_else(malformed))
}

/// Whether a connection to the forwarding listener comes from the user that runs the server. Anyone on the machine can
/// connect to an abstract socket, and a forwarded call is not checked against permissions again.
pub fn is_from_own_user(socket: &OwnedFd) -> bool {
    socket_peercred(socket).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

/// The request as it is sent to the other process.
fn wrap(
    server: &Server,
    id: u64,
    client: Option<IpAddr>,
    request: HandlerRequest,
) -> Option<Request<Incoming>> {
    let mut origin = format!("{id} {}", client.map(|client| client.to_string()).unwrap_or_default());
    let mut request = match server.forwarded_calls.encode(&request) {
        Some(call) => {
            origin = format!("{origin} {call}");
            // The answer to HEAD may state a length and have no body, which hyper allows only for that method.
            let head = match request.method {
                Method::HEAD => Request::head("/"),
                _ if request.is_call_for_websocket() => handshake_request(),
                _ => Request::post("/"),
            };
            head.header(header::HOST, "call").body(request.body).ok()?
        }
        None => request.into_http().ok()?,
    };
    // This replaces any header of the same name that a client has sent.
    request.headers_mut().insert(ORIGIN, HeaderValue::try_from(origin).ok()?);
    Some(request)
}
