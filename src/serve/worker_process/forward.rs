//! Passing a request to the worker process that runs its tenant. One client's connection may carry many tenants, so it
//! is requests that move, each on a connection of its own.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::SocketAddr;
use std::sync::Arc;

use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{self, HeaderMap, HeaderName, HeaderValue};
use hyper::{Response, StatusCode};

use super::body::BodySource;
use super::request::{ERROR, LIMIT};
use super::shortage::SHORTAGE;
use super::tenant::Tenant;
use super::websocket;
use crate::dispatch::{Exchange, Failure};
use crate::net::TcpStream;
use crate::net::http::HyperIo;
use crate::net::websocket::UpgradedStream;
use crate::sched::{self, nanotime};
use crate::serve::socket;

/// The header that carries a forwarded request's id and its client's address.
const ORIGIN: HeaderName = HeaderName::from_static("isoproc-forwarded");

/// Forwards a request to the worker process that listens at `address`. Returns `None`, with the request untouched, if
/// that process no longer listens.
pub async fn send(
    tenant: &Arc<Tenant>,
    address: &str,
    exchange: &Exchange,
    client: Option<IpAddr>,
) -> Option<Result<Response<BodySource>, Failure>> {
    let socket = match mio::net::UnixStream::connect_addr(&SocketAddr::from_abstract_name(address).ok()?) {
        Ok(socket) => socket,
        Err(error) if error.kind() == ErrorKind::ConnectionRefused => return None,
        Err(_) => return Some(Err(SHORTAGE)),
    };
    let mut client_side = http1::Builder::new();
    let handshake = client_side.max_headers(2048).handshake(HyperIo(socket::stream(socket.into()).ok()?));
    let (mut sender, connection) = handshake.await.ok()?;
    // The connection lasts until the response has ended, or its client has left.
    let counted = tenant.forwarded.clone();
    sched::spawn("forward", async move {
        // An error reaches the request or its response body.
        let _ = connection.with_upgrades().await;
        drop(counted);
    });

    let Ok(mut request) = exchange.take_request()?.into_http() else {
        return Some(Err(Failure::refusal(400)));
    };
    let origin = format!("{} {}", exchange.id, client.map(|client| client.to_string()).unwrap_or_default());
    request.headers_mut().insert(ORIGIN, HeaderValue::try_from(origin).expect("it is digits and an address"));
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
    for name in [header::CONNECTION, header::TRANSFER_ENCODING] {
        response.headers_mut().remove(name);
    }
    if response.status() == StatusCode::SWITCHING_PROTOCOLS {
        let Some(stream) = upgraded_stream(&mut response).await else { return Some(Err(Failure::CRASH)) };
        return Some(websocket::accepted_elsewhere(stream, tenant).map(|body| response.map(|_| body)));
    }
    Some(Ok(response.map(BodySource::Forwarded)))
}

async fn upgraded_stream(response: &mut Response<Incoming>) -> Option<UpgradedStream> {
    let parts = hyper::upgrade::on(response).await.ok()?.downcast::<HyperIo<TcpStream>>().ok()?;
    Some(UpgradedStream { stream: Box::pin(parts.io.0), early: parts.read_buf.to_vec() })
}

/// Removes the header that [`send`] added to a request, and returns the request's id and its client's address.
pub fn origin(headers: &mut HeaderMap) -> Option<(u64, Option<IpAddr>)> {
    let value = headers.remove(ORIGIN)?;
    let mut words = value.to_str().ok()?.split(' ');
    Some((words.next()?.parse().ok()?, words.next().and_then(|client| client.parse().ok())))
}
