//! Handling one request: finding its tenant, waiting for the handler, and sending an error response if that fails.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::Context;
use std::time::Duration;

use http_body_util::Either;
use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Request, Response, StatusCode, Version};

use super::body::{BodySource, ResponseBody};
use super::client_socket::{ConnectionState, NEVER, Phase};
use super::connection::{ListenerRole, is_over_fair_share};
use super::submit::{Submitter, retry_soon, send_to_tenant, unrouted};
use super::tenant::Requirement;
use super::{Server, cron, forward, routing, websocket};
use crate::dispatch::{self, Exchange, Failure, HandlerRequest, IsolateEvent, RequestLine};
use crate::net::http::{BodyProgress, ServerBody, Unread, Upload};
use crate::net::websocket::{HandshakeError, answer_to};
use crate::sched::{Group, Nanos};
use crate::serve::settings::host_of;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("isoproc-request-id");
pub const ERROR: HeaderName = HeaderName::from_static("isoproc-error");
pub const LIMIT: HeaderName = HeaderName::from_static("isoproc-limit");

/// Reading a request body larger than this is charged to the tenant.
const SMALL_BODY: u64 = 64 << 10;

const TOO_MANY_CONNECTIONS: Failure = Failure::overload("connections");

/// The access log has no room for the request's record, so no tenant may work on it.
pub const ACCESS_LOG_FULL: Failure = Failure::overload("access_log");

/// What is known of a request as soon as its head has been parsed.
struct ArrivedRequest {
    id: u64,
    client: Option<IpAddr>,
    version: Version,
    /// Whether the head is one that a handler may be given.
    verdict: Result<(), Failure>,
    /// `None` if the request has no body.
    progress: Option<Arc<BodyProgress>>,
    /// Whether a body that nobody reads may be drained, to keep the connection.
    may_drain: bool,
    /// The answer to the request's WebSocket handshake, should the tenant accept that.
    accept_key: Result<HeaderValue, HandshakeError>,
    /// `None` if there is no access log and no tail.
    line: Option<Box<RequestLine>>,
}

/// hyper reads from the socket again before it polls the future, so the request's head is taken over in this call.
pub fn answer(
    server: &'static Server,
    connection_state: Arc<ConnectionState>,
    request: Request<Incoming>,
) -> impl Future<Output = Result<Response<ResponseBody>, Infallible>> {
    connection_state.enter(Phase::Request);
    let mut request = request.map(ServerBody::new);
    let progress = request.body().progress();
    connection_state.may_be_sending.store(progress.is_some());
    // A client that sent `Expect` may or may not send a body that it was not asked for, so that body cannot be drained.
    let may_drain = progress.is_some() && !request.headers().contains_key(header::EXPECT);
    let version = request.version();
    let verdict = routing::check_head(&mut request);
    // hyper adds an extension only to a request that asks for an upgrade.
    let accept_key =
        if request.extensions().is_empty() { Err(HandshakeError::Malformed) } else { answer_to(&request) };
    let mut line = server.needs_request_lines().then(|| {
        let host = routing::host_header(&request).map(str::to_ascii_lowercase);
        Box::new(RequestLine {
            client: None,
            method: request.method().clone(),
            host: host.and_then(|header| host_of(&header).map(String::from)),
            path: request.uri().path().into(),
            body: progress.clone(),
            reached_socket: Some(connection_state.reached_socket.swap(NEVER)).filter(|&time| time != NEVER),
        })
    });
    let (id, client, request) = identify(server, &connection_state, request.map(Either::Left));
    if let Some(line) = &mut line {
        line.client = client;
        if request.call.is_some() {
            **line = RequestLine { body: progress.clone(), ..request.line_of_call() };
        }
    }
    respond(
        server,
        connection_state,
        request,
        ArrivedRequest { id, client, version, verdict, progress, may_drain, accept_key, line },
    )
}

/// Finds a request's id and its client's address.
#[inline]
fn identify(
    server: &Server,
    connection_state: &ConnectionState,
    request: Request<dispatch::Incoming>,
) -> (u64, Option<IpAddr>, HandlerRequest) {
    if connection_state.role == ListenerRole::Forwarding {
        return forward::receive(server, request);
    }
    // Request ids are random, since a counter would tell a client how busy the other tenants are.
    let id = fastrand::u64(..);
    let Some(peer) = &connection_state.peer else { return (id, None, HandlerRequest::new(request)) };
    let (client, request) =
        peer.identify_client(request, &server.shared.read().unwrap().server.trusted_proxies);
    (id, Some(client), request)
}

async fn respond(
    server: &'static Server,
    connection_state: Arc<ConnectionState>,
    request: HandlerRequest,
    ArrivedRequest { id, client, version, verdict, progress, may_drain, accept_key, line }: ArrivedRequest,
) -> Result<Response<ResponseBody>, Infallible> {
    // After a pipelined request has arrived, hyper may still drop the previous response's body, which ends the phase.
    connection_state.enter(Phase::Request);
    let has_log_room = !server.log.has_access_log() || server.log.room().await;
    let tenant = match has_log_room {
        true => verdict.and_then(|()| routing::route(server, &request)),
        false => Err(ACCESS_LOG_FULL),
    };
    let size = request.body.size_hint().exact();
    let exchange = Exchange::new(id, IsolateEvent::Request(request), line.filter(|_| has_log_room));
    let mut outcome = match tenant {
        Ok(tenant)
            if is_over_fair_share(connection_state.connections, server.connections.len(), || {
                tenant.requests()
            }) =>
        {
            exchange.report_to(Some(tenant.observer()));
            Err(retry_soon(TOO_MANY_CONNECTIONS))
        }
        Ok(tenant) if server.is_dev && cron::is_trigger(&exchange) => {
            Ok(Box::pin(cron::answer_trigger(&tenant, &exchange)).await)
        }
        Ok(tenant) => {
            if size.is_none_or(|size| size > SMALL_BODY) {
                connection_state.charge_to(Some(&tenant.group));
            }
            let submitter = ConnectionSubmitter { connection_state: &connection_state, client };
            send_to_tenant(tenant, submitter, &exchange, Requirement::Files).await
        }
        Err(ACCESS_LOG_FULL) => Err(retry_soon(ACCESS_LOG_FULL)),
        Err(failure) => Err(unrouted(server, &exchange, failure)),
    };
    let mut must_close =
        server.connections.is_draining() || matches!(outcome, Err((TOO_MANY_CONNECTIONS, _)));
    if let Ok(response) = &mut outcome
        && let BodySource::WebSocket(_) = response.body()
    {
        match websocket::finish_handshake(response, accept_key) {
            Ok(()) => must_close = false,
            Err(failure) => {
                exchange.replace_answer(failure);
                outcome = Err(retry_soon(failure));
            }
        }
    }
    let mut response = outcome.unwrap_or_else(|(failure, retry_after)| {
        exchange.fail(failure);
        refusal(failure, retry_after, server.recent_errors.of(id))
    });
    connection_state.deadline.store(NEVER);
    if let Some(progress) = progress {
        // If the server answered by itself, no isolate took the request, and its body is dropped here.
        drop(exchange.take_request());
        let policy = match response.body() {
            _ if must_close || !may_drain => Unread::Close,
            BodySource::Streamed(..) | BodySource::Forwarded(_) => Unread::DrainLater,
            BodySource::Whole(_) | BodySource::File(_) | BodySource::WebSocket(_) => Unread::Drain,
        };
        must_close |= !Box::pin(progress.settle(policy)).await;
        connection_state.may_be_sending.store(!progress.is_finished());
    }

    let digits: [u8; 16] =
        std::array::from_fn(|index| b"0123456789abcdef"[(id >> (60 - 4 * index)) as usize % 16]);
    response.headers_mut().insert(REQUEST_ID, HeaderValue::from_bytes(&digits).expect("they are digits"));
    if must_close {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    // Answer in HTTP/1.0. Otherwise hyper would promise the client keep-alive, and then end the body by closing.
    if version == Version::HTTP_10 && (must_close || !matches!(response.body(), BodySource::Whole(_))) {
        *response.version_mut() = version;
        connection_state.ends_body_by_closing.store(!matches!(response.body(), BodySource::Whole(_)));
    }
    let exchange = (server.log.has_access_log() || server.usage.is_some()).then_some(exchange);
    Ok(response.map(|source| ResponseBody::new(source, connection_state, exchange)))
}

/// A client's connection, as the submitter of one of its requests.
struct ConnectionSubmitter<'a> {
    connection_state: &'a ConnectionState,
    client: Option<IpAddr>,
}

impl Submitter for ConnectionSubmitter<'_> {
    fn client(&self) -> Option<IpAddr> {
        self.client
    }

    #[inline]
    fn charge_to(&self, group: &Arc<Group>) {
        self.connection_state.charge_to(Some(group));
    }

    /// The connection's one timer serves for this deadline too.
    #[inline]
    fn wake_at(&mut self, deadline: Nanos, _: &mut Context) {
        self.connection_state.deadline.store(deadline);
    }

    #[inline]
    fn cancel_wake(&mut self) {
        self.connection_state.deadline.store(NEVER);
    }
}

/// Builds the error response for a failure. It holds no text from the tenant, apart from the `explanation` that
/// `isoproc dev` shows.
pub fn refusal(failure: Failure, retry_after: Duration, explanation: Option<String>) -> Response<BodySource> {
    let status = StatusCode::from_u16(failure.status).expect("failures have valid statuses");
    let mut text = format!("{}\n", status.canonical_reason().unwrap_or_default());
    text.extend(explanation.iter().flat_map(|explanation| ["\n", explanation, "\n"]));
    let mut response = Response::new(BodySource::Whole(Upload::Whole(text.into())));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    if explanation.is_some() {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    }
    headers.extend(failure.error.map(|error| (ERROR, HeaderValue::from_static(error))));
    headers.extend(failure.limit.map(|limit| (LIMIT, HeaderValue::from_static(limit))));
    if status == StatusCode::UPGRADE_REQUIRED {
        headers.insert(header::SEC_WEBSOCKET_VERSION, 13.into());
    }
    if status == StatusCode::SERVICE_UNAVAILABLE {
        headers.insert(header::RETRY_AFTER, (retry_after.as_secs_f64().ceil() as u64).into());
    }
    response
}
