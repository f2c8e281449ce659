//! A request's body. It is read from the socket only as fast as the handler reads it.

use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Waker};

use http_body_util::BodyExt;
use hyper::body::Body;

use crate::bindings::forward::{ArrivingBody, forward};
use crate::dispatch::{Exchange, Failure, Incoming, STALL_TIMEOUT};
use crate::engine::native::{Bytes, IntoJs, Js, Resource, Result, Throw, Value};
use crate::engine::ops;
use crate::net::http::Pipe;
use crate::sched::within;

/// A body whose declared size is at most this has usually arrived with its head.
const SMALL: u64 = 64 << 10;

/// A request's body, as a resource. The slot is empty while a read is in progress, and after the body's end.
pub struct RequestBody(Mutex<Option<BodyReader>>);

struct BodyReader {
    body: Incoming,
    /// Bytes that have been received, and not yet given to the handler.
    first: Option<Vec<u8>>,
    /// How many more bytes the `body` limit allows.
    room: u64,
    exchange: Weak<Exchange>,
}

/// Converts a body for JavaScript: `undefined` if there is none, the bytes if all have arrived, and otherwise a
/// resource to read. `room` is the `body` limit.
pub fn present<'s>(
    js: &mut Js<'s, '_>,
    mut body: Incoming,
    exchange: &Arc<Exchange>,
    room: u64,
) -> Result<Value<'s>> {
    if body.is_end_stream() {
        return ().into_js(js);
    }
    let mut first = None;
    if body.size_hint().exact().is_some_and(|size| size <= SMALL)
        && let Poll::Ready(Some(Ok(frame))) =
            Pin::new(&mut body).poll_frame(&mut Context::from_waker(Waker::noop()))
    {
        first = frame.into_data().ok().map(Vec::from);
    }
    match first {
        Some(whole) if body.is_end_stream() => Bytes(whole).into_js(js),
        _ => {
            let reader = BodyReader { body, first, room, exchange: Arc::downgrade(exchange) };
            Resource::new(RequestBody(Mutex::new(Some(reader)))).into_js(js)
        }
    }
}

/// Gives `done` the next bytes, or nothing at the end.
pub fn read(js: &mut Js, body: Resource<RequestBody>, done: v8::Local<v8::Function>) -> Result<ops::OpId> {
    Ok(ops::start(js, done, async move { Ok(body.next().await?.map(Bytes)) }))
}

pub fn forward_body(
    js: &mut Js,
    body: Resource<RequestBody>,
    pipe: Resource<Pipe>,
    length: Option<u64>,
    done: v8::Local<v8::Function>,
) -> Result<ops::OpId> {
    Ok(forward(js, body, pipe, length, done))
}

pub fn discard(_: &mut Js, body: Resource<RequestBody>) -> Result<()> {
    let _dropped_unlocked = body.0.0.lock().unwrap().take();
    Ok(())
}

impl ArrivingBody for RequestBody {
    async fn next(&self) -> Result<Option<Vec<u8>>> {
        let reader = self.0.lock().unwrap().take();
        let mut reader = reader.ok_or_else(|| broken("The request is over"))?;
        let bytes = reader.next().await?;
        *self.0.lock().unwrap() = Some(reader);
        Ok(bytes)
    }
}

impl BodyReader {
    async fn next(&mut self) -> Result<Option<Vec<u8>>> {
        while self.first.as_ref().is_none_or(Vec::is_empty) {
            self.first = match within(STALL_TIMEOUT, self.body.frame()).await {
                None => return Err(self.fail(Failure::BODY_STALLED, "The client stopped sending the body")),
                Some(None) => return Ok(None),
                Some(Some(Err(_))) => {
                    return Err(self.fail(Failure::refusal(400), "The body is cut short or malformed"));
                }
                Some(Some(Ok(frame))) => frame.into_data().ok().map(Vec::from),
            };
        }
        let size = self.first.as_ref().map_or(0, Vec::len) as u64;
        let too_large = || self.fail(Failure::BODY_TOO_LARGE, "The body is over the limit");
        self.room = self.room.checked_sub(size).ok_or_else(too_large)?;
        Ok(self.first.take())
    }

    fn fail(&self, failure: Failure, message: &str) -> Throw {
        if let Some(exchange) = self.exchange.upgrade() {
            exchange.fail(failure);
        }
        broken(message)
    }
}

fn broken(message: &str) -> Throw {
    Throw::type_error("ERR_REQUEST_BODY", message)
}
