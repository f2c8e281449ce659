//! A client's connection that becomes a WebSocket: the server's side of the handshake, its limits, and its G.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_lite::future::{or, pending};
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};

use super::Server;
use super::body::BodySource;
use super::connection::is_over_fair_share;
use super::tenant::Tenant;
use crate::dispatch::{AcceptedWebSocket, Exchange, Failure, InFlightEvent};
use crate::engine::budget::usage::ServerDescriptor;
use crate::net::websocket::{HandshakeError, SocketFraming, UpgradedStream, WebSocketDriver, relay};
use crate::sched::Spawn;

/// A socket that a tenant has accepted, and that waits for the client's connection.
pub struct PendingWebSocket {
    far_end: FarEnd,
    slot: WebSocketSlot,
}

enum FarEnd {
    Isolate {
        driver: WebSocketDriver,
        event: InFlightEvent,
        exchange: Arc<Exchange>,
    },
    /// The worker process that runs the tenant.
    Process(UpgradedStream),
}

/// Counts a socket for its tenant and for the server.
struct WebSocketSlot {
    tenant: Arc<Tenant>,
    /// How many times the server counts the socket.
    descriptors: usize,
}

impl WebSocketSlot {
    /// `limit` is the tenant's own.
    fn take(tenant: &Arc<Tenant>, limit: usize, descriptors: usize) -> Result<Self, Failure> {
        let server = tenant.server;
        let server_limit = server.shared.read().unwrap().server.websockets;
        let held = tenant.websockets.fetch_add(1, Relaxed);
        let total = server.connections.websockets.fetch_add(descriptors, Relaxed);
        let slot = Self { tenant: tenant.clone(), descriptors };
        if held >= limit {
            return Err(Failure::overload("websockets"));
        }
        if total >= server_limit || is_over_fair_share(server_limit, total, || held * descriptors) {
            return Err(Failure::overload("server.websockets"));
        }
        Ok(slot)
    }
}

impl Drop for WebSocketSlot {
    fn drop(&mut self) {
        self.tenant.websockets.fetch_sub(1, Relaxed);
        self.tenant.server.connections.websockets.fetch_sub(self.descriptors, Relaxed);
    }
}

/// The response for a socket that an isolate of this process has accepted.
pub fn accepted_here(
    AcceptedWebSocket { mut headers, mut driver }: AcceptedWebSocket,
    event: InFlightEvent,
    exchange: &Arc<Exchange>,
    tenant: &Arc<Tenant>,
) -> Result<Response<BodySource>, Failure> {
    let slot = match WebSocketSlot::take(tenant, event.limits().websockets, 1) {
        Ok(slot) => slot,
        Err(failure) => {
            exchange.replace_answer(failure);
            return Err(failure);
        }
    };
    let usual_timeout = tenant.server.shared.read().unwrap().server.idle_timeout;
    driver.idle_timeout = Some(driver.idle_timeout.unwrap_or(usual_timeout)).filter(|time| !time.is_zero());
    if driver.channel.framing == SocketFraming::Messages {
        // The decoder knows no extension.
        headers.remove(header::SEC_WEBSOCKET_EXTENSIONS);
    }
    let far_end = FarEnd::Isolate { driver, event, exchange: exchange.clone() };
    let mut response = Response::new(BodySource::WebSocket(Box::new(PendingWebSocket { far_end, slot })));
    *response.status_mut() = StatusCode::SWITCHING_PROTOCOLS;
    *response.headers_mut() = headers;
    Ok(response)
}

/// The body for a socket that another worker process has accepted, which has also applied the tenant's own limit.
pub fn accepted_elsewhere(stream: UpgradedStream, tenant: &Arc<Tenant>) -> Result<BodySource, Failure> {
    let slot = WebSocketSlot::take(tenant, usize::MAX, 2)?;
    Ok(BodySource::WebSocket(Box::new(PendingWebSocket { far_end: FarEnd::Process(stream), slot })))
}

/// Completes the head of a 101, if the request's handshake was right. A script's word for that is not enough: a proxy
/// that had asked for no upgrade would go on sending other tenants' requests on the connection.
pub fn finish_handshake(
    response: &mut Response<BodySource>,
    accept_key: Result<HeaderValue, HandshakeError>,
) -> Result<(), Failure> {
    let accept_key = accept_key.map_err(|error| match error {
        HandshakeError::Malformed => Failure::refusal(400),
        HandshakeError::UnknownVersion => Failure::refusal(426),
    })?;
    let headers = response.headers_mut();
    headers.remove(header::CONTENT_LENGTH);
    headers.insert(header::CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
    headers.insert(header::SEC_WEBSOCKET_ACCEPT, accept_key);
    Ok(())
}

impl PendingWebSocket {
    /// Serves the socket in a G of its tenant's group. `descriptor` counts the client's connection, if it has one.
    pub fn start(self, client: UpgradedStream, descriptor: Option<ServerDescriptor>) {
        let Self { far_end, slot } = self;
        let server = slot.tenant.server;
        let spawn = Spawn::new("websocket").group(slot.tenant.group.clone());
        match far_end {
            FarEnd::Isolate { driver, event, exchange } => spawn.spawn(async move {
                drive(server, driver, client, &exchange).await;
                event.complete();
                drop((slot, descriptor));
            }),
            FarEnd::Process(process) => spawn.spawn(async move {
                let second_descriptor = ServerDescriptor::count();
                relay(client, process, server.connections.until_draining()).await;
                drop((slot, descriptor, second_descriptor));
            }),
        };
    }
}

async fn drive(server: &Server, driver: WebSocketDriver, client: UpgradedStream, exchange: &Exchange) {
    let channel = driver.channel.clone();
    let close_on_drain = async {
        channel.close_because(server.connections.until_draining().await);
        pending().await
    };
    exchange.note_websocket_traffic(or(close_on_drain, driver.run(client)).await);
}
