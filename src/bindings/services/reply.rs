//! The response to a call, on its way into the caller's isolate.
//!
//! An op relays a body that streams into a pipe, whether or not the script reads it. So a callee is not kept waiting by
//! a short body that nobody wants, and a caller that stops reading, or whose isolate ends, lets go of the callee.

use std::future::poll_fn;
use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use hyper::Response;
use hyper::ext::ReasonPhrase;
use hyper::header::CONTENT_LENGTH;

use super::MAX_TEXT;
use crate::bindings::forward::{ArrivingBody, forward};
use crate::dispatch::{ReplyBody, STALL_TIMEOUT};
use crate::engine::budget::Charge;
use crate::engine::native::{Bytes, IntoJs, Js, Resource, Result, Throw, Value, latin1};
use crate::engine::ops::{self, OpId};
use crate::net::http::{HttpError, Pipe, header_lines};
use crate::net::websocket::UpgradedStream;
use crate::sched::{self, within};

pub struct CallReply {
    pub response: Response<ReplyBody>,
    /// What the request was charged. The request's body may still be streaming.
    pub charge: Charge,
    pub _upload_guard: Option<UploadGuard>,
}

/// Cuts a body short when dropped, unless it has ended. Its reader would otherwise wait for a writer that has gone.
pub struct UploadGuard(pub Arc<Pipe>);

impl Drop for UploadGuard {
    fn drop(&mut self) {
        self.0.end(Err(HttpError::Aborted));
    }
}

/// A response body that streams, or the connection of a 101, as a resource.
pub struct StreamedReply {
    pipe: Arc<Pipe>,
    /// Empty once the relay has started.
    reply: Mutex<Option<CallReply>>,
}

/// `js/types/bindings/services.d.ts` has the form in JavaScript.
impl<'s> IntoJs<'s> for CallReply {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let response = &self.response;
        let mut lines = Vec::with_capacity(header_lines::size_of(response.headers()));
        for (name, value) in response.headers() {
            header_lines::push(&mut lines, name.as_str(), value.as_bytes());
        }
        lines.pop();
        let usual_reason = response.status().canonical_reason().unwrap_or_default().as_bytes();
        let reason = response.extensions().get().map_or(usual_reason, ReasonPhrase::as_bytes);
        let fields = [
            response.status().as_u16().into_js(js)?,
            latin1(js, reason)?.into(),
            latin1(js, &lines)?.into(),
            self.stated_length().into_js(js)?,
            match response.body() {
                ReplyBody::Whole(text) if text.len() <= MAX_TEXT && text.is_ascii() => {
                    latin1(js, text)?.into()
                }
                ReplyBody::Whole(bytes) => Bytes(bytes.to_vec()).into_js(js)?,
                ReplyBody::Streamed(_) | ReplyBody::Upgraded(_) => {
                    Resource::new(StreamedReply { pipe: Arc::default(), reply: Some(self).into() })
                        .into_js(js)?
                }
            },
        ];
        Ok(v8::Array::new_with_elements(js, &fields).into())
    }
}

impl StreamedReply {
    /// The caller's end of the WebSocket that the callee has accepted.
    pub fn take_upgraded(&self) -> Option<UpgradedStream> {
        let reply = self.reply.lock().unwrap().take()?;
        let ReplyBody::Upgraded(stream) = reply.response.into_body() else { return None };
        Some(stream)
    }
}

impl CallReply {
    fn stated_length(&self) -> Option<u64> {
        header_lines::number(self.response.headers().get(CONTENT_LENGTH)?.as_bytes())
    }

    /// Writes the body to `pipe`, and holds the callee to the length that it has stated.
    async fn relay_to(mut self, pipe: &Pipe) -> Result<(), HttpError> {
        let length = self.stated_length();
        let ReplyBody::Streamed(body) = self.response.body_mut() else { return Ok(()) };
        let upload_bytes = self.charge.bytes();
        let mut received = 0;
        let mut unread = 0;
        while let Some(frame) = body.frame().await {
            let bytes = frame?.into_data().unwrap_or_default();
            received += bytes.len() as u64;
            if length.is_some_and(|length| received > length) {
                return Err(HttpError::Aborted);
            }
            unread = bytes.len() + if pipe.has_moved() { 0 } else { unread };
            self.charge.resize(upload_bytes + unread);
            pipe.write(bytes);
            if Some(received) == length {
                break;
            }
            if !within(STALL_TIMEOUT, pipe.room()).await.ok_or(HttpError::BodyTimeout(STALL_TIMEOUT))? {
                return Err(HttpError::Aborted);
            }
            // Nothing can preempt this G, and a file is always ready.
            sched::yield_now().await;
        }
        if length.is_some_and(|length| received < length) { Err(HttpError::Aborted) } else { Ok(()) }
    }
}

/// Starts to receive a body, and calls `done` when the callee has no more to send. Cancelling the op cancels the call.
pub fn relay(js: &mut Js, body: Resource<StreamedReply>, done: v8::Local<v8::Function>) -> Result<OpId> {
    let reply = body.reply.lock().unwrap().take();
    let reply =
        reply.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The body is being received already"))?;
    let guard = UploadGuard(body.pipe.clone());
    let relay = Box::pin(async move { guard.0.end(reply.relay_to(&guard.0).await) });
    Ok(ops::start(js, done, async move {
        relay.await;
        Ok(())
    }))
}

/// Gives `done` the next bytes, or nothing at the end.
pub fn read(js: &mut Js, body: Resource<StreamedReply>, done: v8::Local<v8::Function>) -> Result<OpId> {
    Ok(ops::start(js, done, async move { Ok(body.next().await?.map(Bytes)) }))
}

pub fn forward_reply(
    js: &mut Js,
    body: Resource<StreamedReply>,
    pipe: Resource<Pipe>,
    length: Option<u64>,
    done: v8::Local<v8::Function>,
) -> Result<OpId> {
    Ok(forward(js, body, pipe, length, done))
}

impl ArrivingBody for StreamedReply {
    async fn next(&self) -> Result<Option<Vec<u8>>> {
        let chunk = poll_fn(|cx| self.pipe.poll_read(cx)).await.map_err(|error| {
            let message = match error {
                HttpError::BodyTimeout(time) => format!("The service's response was not read for {time:?}"),
                _ => "The service's response was cut short".into(),
            };
            Throw::type_error("ERR_SERVICE_FAILED", message)
        })?;
        Ok(Some(chunk.bytes).filter(|bytes| !bytes.is_empty()))
    }
}
