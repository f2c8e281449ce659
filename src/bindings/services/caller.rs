//! Sending a call. It runs as an op, so its CPU time is the caller's, and it is cancelled with the caller's isolate.

use std::sync::Arc;

use http_body_util::Either;

use super::callee::recent_call;
use super::reply::{CallReply, UploadGuard};
use crate::bindings::fetch::latin1_bytes;
use crate::bindings::handler::{HandlerState, UNCHARGED_BYTES, current_exchange, whole_or_piped_body};
use crate::dispatch::{CallLimit, HandlerRequest, LocalBody, ServiceCall, Services};
use crate::engine::budget::{self, exceeded};
use crate::engine::native::{Js, Result, Throw, Value};
use crate::engine::ops::{self, OpId};
use crate::net::http::Upload;
use crate::program::IsolateInfo;

const MAX_MEMBER_BYTES: usize = 256;

/// About what a call's records and its router's future take.
const OVERHEAD: usize = 2 << 10;

/// About how much of a streamed body waits for a callee that does not read it.
const WRITE_AHEAD: usize = 256 << 10;

/// Calls through the binding at `index`, and gives `done` the response. A call of `fetch` has a `head`, in the form
/// that [`HandlerRequest::of_call`] takes, and any other has a `member`. `length` is that of a `body` that streams. A
/// script can influence every argument, so each is checked.
pub fn send<'s>(
    js: &mut Js<'s, '_>,
    index: usize,
    member: Option<v8::Local<v8::String>>,
    head: Option<v8::Local<v8::String>>,
    body: Value<'s>,
    length: Option<u64>,
    done: v8::Local<v8::Function>,
) -> Result<OpId> {
    let (services, id, call) = describe(js, index, member)?;
    if head.is_some_and(|head| head.length() > HandlerRequest::MAX_CALL_HEAD) {
        let limit = HandlerRequest::MAX_CALL_HEAD >> 10;
        return Err(invalid(format_args!("its URL and headers are over the limit of {limit} KiB")));
    }
    let head = head.map(|head| latin1_bytes(js, head));
    let upload = whole_or_piped_body(js, body)?;
    let upload_guard = upload.pipe().map(UploadGuard);
    let body_size = match &upload {
        // A longer one has a charge of its own.
        Upload::Whole(bytes) => bytes.len().min(UNCHARGED_BYTES),
        Upload::Streamed(_) => length.map_or(WRITE_AHEAD, |length| WRITE_AHEAD.min(length as usize)),
    };
    let charge = budget::charge(js, OVERHEAD + head.as_ref().map_or(0, |head| head.len()) + body_size);
    let body = Either::Right(LocalBody::new(upload, length));
    // The box keeps the op small, since an op is charged for several copies of its future.
    let request = Box::new(HandlerRequest::of_call(call.clone(), head.as_ref(), body).map_err(invalid)?);
    Ok(ops::start(js, done, async move {
        let _slot = services.admit(&call).await?;
        let reply = services.router.send(id, *request);
        let response = reply.await.ok_or_else(|| {
            let message = format!("The service '{}' is not a tenant of this server", call.binding.service);
            Throw::error("ERR_SERVICE_NOT_FOUND", message)
        })?;
        Ok(CallReply { response, charge, _upload_guard: upload_guard })
    }))
}

/// Checks that a call may be made now, and finds its request id and its place among other calls.
fn describe(
    js: &mut Js,
    index: usize,
    member: Option<v8::Local<v8::String>>,
) -> Result<(Arc<Services>, u64, Arc<ServiceCall>)> {
    let info = IsolateInfo::of(js);
    let services = info.program.state.find::<Arc<Services>>().cloned();
    let binding = services.as_ref().and_then(|services| services.bindings.get(index).cloned());
    let (services, binding) = services.zip(binding).ok_or_else(|| invalid("there is no such binding"))?;
    // This comes before any look at the callee, so that a refusal does not tell whether the callee exists.
    info.program.permit.check_call(&binding.service)?;
    if !HandlerState::of(js)?.is_ready() {
        let message =
            format!("env.{} cannot be called while the app loads: call it from a handler", binding.name);
        return Err(Throw::error("ERR_INVALID_STATE", message));
    }
    if member.is_some_and(|member| member.utf8_length(js) > MAX_MEMBER_BYTES) {
        return Err(invalid(format_args!("the name of its method is over {MAX_MEMBER_BYTES} bytes")));
    }
    let member = member.map(|member| member.to_rust_string_lossy(js));
    let (id, parent) = match current_exchange(js) {
        Some(exchange) => {
            // A call that has opened a WebSocket may lead to any number of others in the socket's life.
            if let Some(call) = exchange.call.as_ref().filter(|_| exchange.is_websocket()) {
                call.tree.renew();
            }
            (exchange.id, exchange.call.clone())
        }
        None => (fastrand::u64(..), recent_call(js)),
    };
    let call = ServiceCall::new(&services.caller, binding, member, parent.as_deref())?;
    Ok((services, id, call.into()))
}

fn invalid(reason: impl std::fmt::Display) -> Throw {
    Throw::type_error("ERR_INVALID_ARG_VALUE", format!("Cannot send the call: {reason}"))
}

impl From<CallLimit> for Throw {
    fn from(limit: CallLimit) -> Self {
        let depth = ServiceCall::MAX_DEPTH;
        match limit {
            CallLimit::Depth => exceeded("call_depth", format_args!("{depth} calls within one another")),
            CallLimit::Tree => exceeded(
                "call_depth",
                format_args!("{depth} levels, or {} calls within one call,", ServiceCall::MAX_NESTED_CALLS),
            ),
            CallLimit::InFlight(limit) => {
                exceeded("calls", format_args!("{limit} calls in flight in a cycle"))
            }
        }
    }
}
