//! One request: finding its tenant, waiting for the handler, and answering for it if it fails.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::IpAddr;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use hyper::body::{Body, Incoming};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Request, Response, StatusCode, Version};

use super::body::{ResponseBody, Source};
use super::connection::Door;
use super::routing::{self, UNKNOWN};
use super::tenant::{Detour, Need, Target, Tenant};
use super::wire::{NEVER, Phase, Watch};
use super::{Server, forward, static_files};
use crate::dispatch::{EventReply, Exchange, Failure, InFlightEvent, IsolateEvent, Refusal, RequestLine};
use crate::net::http::{ServerBody, Unread, Upload};
use crate::sched::{nanos, nanotime};
use crate::serve::app::NO_ENTRY;
use crate::serve::settings::host_of;

pub const REQUEST_ID: HeaderName = HeaderName::from_static("isoproc-request-id");
pub const ERROR: HeaderName = HeaderName::from_static("isoproc-error");
pub const LIMIT: HeaderName = HeaderName::from_static("isoproc-limit");

/// How often a request that no isolate has started on is offered to another.
const ATTEMPTS: usize = 8;

/// Reading a larger body is charged to its tenant.
const SMALL_BODY: u64 = 64 << 10;

const CROWDED: Failure = Failure::overload("connections");

/// The access log has no room for the request's record, so no tenant may work on it.
const UNLOGGED: Failure = Failure::overload("access_log");

pub async fn answer(
    server: &'static Server,
    watch: Arc<Watch>,
    request: Request<Incoming>,
) -> Result<Response<ResponseBody>, Infallible> {
    watch.enter(Phase::Request);
    let mut request = request.map(ServerBody::new);
    let progress = request.body().progress();
    watch.may_be_sending.store(progress.is_some());
    // Such a client may or may not send a body that it was not asked for.
    let may_drain = progress.is_some() && !request.headers().contains_key(header::EXPECT);
    let forwarded = (watch.door == Door::Side).then(|| forward::origin(request.headers_mut())).flatten();
    let (id, client) = forwarded.unwrap_or_else(|| {
        let proxies = &server.shared.read().unwrap().server.trusted_proxies;
        let client = watch.peer.as_ref().map(|peer| peer.identify_client(request.headers_mut(), proxies));
        // Random, since a counter would tell a client how busy the other tenants are.
        (fastrand::u64(..), client)
    });
    let has_log_room = !server.log.has_access_log() || server.log.room().await;
    let tenant = if has_log_room { routing::route(server, &mut request) } else { Err(UNLOGGED) };
    let mut line = None;
    if server.log.has_access_log() && has_log_room {
        line = Some(Box::new(RequestLine {
            client,
            method: request.method().clone(),
            host: routing::host_header(&request).and_then(|header| host_of(&header).map(String::from)),
            path: request.uri().path().into(),
            body: progress.clone(),
        }));
    }
    let (version, size) = (request.version(), request.body().size_hint().exact());
    let exchange = Exchange::new(id, IsolateEvent::Request(request.map(http_body_util::Either::Left)), line);
    let outcome = match tenant {
        Ok(tenant) if server.connections.are_hogged(watch.connections, || tenant.requests()) => {
            exchange.report_to(Some(tenant.witness()));
            Err(soon(CROWDED))
        }
        Ok(tenant) => {
            if size.is_none_or(|size| size > SMALL_BODY) {
                watch.charge_to(Some(&tenant.group));
            }
            call(tenant, &watch, &exchange, client).await
        }
        Err(UNLOGGED) => Err(soon(UNLOGGED)),
        Err(failure) => Err(unrouted(server, &exchange, failure)),
    };
    let mut must_close = server.connections.is_draining() || matches!(outcome, Err((CROWDED, _)));
    let mut response = outcome.unwrap_or_else(|(failure, retry_after)| {
        exchange.fail(failure);
        refusal(failure, retry_after, server.explanations.of(id))
    });
    watch.deadline.store(NEVER);
    if let Some(progress) = progress {
        // No isolate has taken the request if the server has answered it.
        drop(exchange.take_request());
        let policy = match response.body() {
            _ if must_close || !may_drain => Unread::Close,
            Source::Streamed(..) | Source::Forwarded(_) => Unread::DrainLater,
            Source::Whole(_) | Source::File(_) => Unread::Drain,
        };
        must_close |= !Box::pin(progress.settle(policy)).await;
        watch.may_be_sending.store(!progress.is_finished());
    }

    let digits: [u8; 16] =
        std::array::from_fn(|index| b"0123456789abcdef"[(id >> (60 - 4 * index)) as usize % 16]);
    response.headers_mut().insert(REQUEST_ID, HeaderValue::from_bytes(&digits).expect("they are digits"));
    if must_close {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    // Otherwise hyper promises such a client keep-alive, for a body that it ends by closing.
    if version == Version::HTTP_10 && (must_close || !matches!(response.body(), Source::Whole(_))) {
        *response.version_mut() = version;
        watch.ends_body_by_closing.store(!matches!(response.body(), Source::Whole(_)));
    }
    let exchange = server.log.has_access_log().then_some(exchange);
    Ok(response.map(|source| ResponseBody::new(source, watch, exchange)))
}

/// A failure, and when to try again.
type Refused = (Failure, Duration);

fn soon(failure: Failure) -> Refused {
    (failure, Duration::from_secs(1))
}

async fn call(
    mut tenant: Arc<Tenant>,
    watch: &Watch,
    exchange: &Arc<Exchange>,
    client: Option<IpAddr>,
) -> Result<Response<Source>, Refused> {
    let (server, mut last_failure, mut now) =
        (tenant.server, Failure::CRASH.for_bystander(), exchange.arrived);
    let mut need = Need::Files;
    for _ in 0..ATTEMPTS {
        let found = match tenant.at_hand(need, now) {
            Some(target) => Ok(target),
            None => {
                exchange.report_to(Some(tenant.witness()));
                let found = Box::pin(tenant.prepare(need)).await;
                now = nanotime();
                found
            }
        };
        let dispatcher = match found {
            Ok(Target::Isolate(dispatcher)) => dispatcher,
            Ok(Target::Files(version)) => {
                match Box::pin(static_files::answer(&tenant, &version, exchange)).await.map_err(soon)? {
                    Some(response) => {
                        if matches!(response.body(), Source::File(_)) {
                            watch.charge_to(Some(&tenant.group));
                        }
                        return Ok(response);
                    }
                    None => need = Need::Isolate,
                }
                continue;
            }
            Err(Detour::Failed(failure)) => {
                if let Some(reason) = server.is_dev.then(|| tenant.load_error()).flatten() {
                    server.explanations.add(exchange.id, &reason);
                }
                return Err(soon(failure));
            }
            Err(Detour::BackedOff(wait)) => return Err((Failure::CRASH.for_bystander(), wait)),
            Err(Detour::Unknown) => {
                let host = exchange.with_request(|request| routing::host_header(request).map(String::from));
                let reason = format!("the folder {:?} {NO_ENTRY}", tenant.name());
                let failure = routing::unknown_host(server, &host.flatten().unwrap_or_default(), &reason);
                return Err(unrouted(server, exchange, failure));
            }
            Err(Detour::Evicted) => {
                tenant = server
                    .tenants
                    .find(server, tenant.name())
                    .ok_or_else(|| unrouted(server, exchange, UNKNOWN))?;
                continue;
            }
            Err(Detour::Elsewhere(door)) => {
                watch.charge_to(Some(&tenant.group));
                match Box::pin(forward::send(&tenant, &door, exchange, client)).await {
                    Some(outcome) => return outcome.map_err(soon),
                    None => continue,
                }
            }
        };
        let deadline = now + nanos(dispatcher.limits.wall);
        let call = match InFlightEvent::submit(dispatcher, exchange) {
            Ok(call) => call,
            Err(Refusal::Closed) => continue,
            Err(Refusal::Over(failure)) => {
                exchange.report_to(Some(tenant.witness()));
                return Err(soon(failure));
            }
        };
        // The connection's timer wakes this G at the deadline.
        watch.deadline.store(deadline);
        let mut has_waited = false;
        let reply = poll_fn(|cx| match exchange.poll_reply(cx) {
            Poll::Pending if std::mem::replace(&mut has_waited, true) && nanotime() >= deadline => {
                call.expire();
                exchange.poll_reply(cx)
            }
            reply => reply,
        });
        match reply.await {
            EventReply::Value(_) => unreachable!("only a call of an export is answered with a value"),
            EventReply::Response(response) => return Ok(deliver(response, call, watch, &tenant)),
            EventReply::Failed(failure) => {
                call.complete();
                return Err(soon(failure));
            }
            EventReply::NotStarted(failure) => {
                // The new isolate's loading has a budget of its own.
                watch.deadline.store(NEVER);
                last_failure = failure;
            }
        }
    }
    Err(soon(last_failure))
}

fn deliver(
    response: Response<Upload>,
    call: InFlightEvent,
    watch: &Watch,
    tenant: &Tenant,
) -> Response<Source> {
    if let Upload::Whole(_) = response.body() {
        call.complete();
        return response.map(Source::Whole);
    }
    watch.charge_to(Some(&tenant.group));
    let promised =
        response.headers().get(header::CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse().ok());
    response.map(|body| Source::Streamed(body, Some(call), promised))
}

fn unrouted(server: &'static Server, exchange: &Exchange, failure: Failure) -> Refused {
    exchange.report_to(Some(routing::observer(server)));
    soon(failure)
}

/// It says nothing that the tenant wrote, apart from the `explanation` that a developer gets.
fn refusal(failure: Failure, retry_after: Duration, explanation: Option<String>) -> Response<Source> {
    let status = StatusCode::from_u16(failure.status).expect("failures have valid statuses");
    let mut text = format!("{}\n", status.canonical_reason().unwrap_or_default());
    text.extend(explanation.iter().flat_map(|explanation| ["\n", explanation, "\n"]));
    let mut response = Response::new(Source::Whole(Upload::Whole(text.into())));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    if explanation.is_some() {
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    }
    headers.extend(failure.error.map(|error| (ERROR, HeaderValue::from_static(error))));
    headers.extend(failure.limit.map(|limit| (LIMIT, HeaderValue::from_static(limit))));
    if status == StatusCode::SERVICE_UNAVAILABLE {
        headers.insert(header::RETRY_AFTER, (retry_after.as_secs_f64().ceil() as u64).into());
    }
    response
}
