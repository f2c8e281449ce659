//! Passing a body from one connection to another, so that its bytes never enter JavaScript.

use crate::engine::budget;
use crate::engine::native::{Js, Resource, Result};
use crate::engine::ops::{self, OpId};
use crate::net::http::Pipe;
use crate::sched;

/// A body that arrives over a connection.
pub trait ArrivingBody: Send + Sync + 'static {
    /// The next bytes, or `None` at the end.
    fn next(&self) -> impl Future<Output = Result<Option<Vec<u8>>>> + Send;
}

/// Writes `body` to `pipe`, no faster than the pipe is read, and leaves the pipe open. `length` is the body's, if that
/// is known. `done` gets false if the pipe's reader left before the end. See `js/internal/fetch/pump.js`, which does
/// the same for other bodies.
pub fn forward(
    js: &mut Js,
    body: Resource<impl ArrivingBody>,
    pipe: Resource<Pipe>,
    length: Option<u64>,
    done: v8::Local<v8::Function>,
) -> OpId {
    let mut charge = budget::charge(js, 0);
    ops::start(js, done, async move {
        let mut sent = 0;
        while let Some(bytes) = body.next().await? {
            sent += bytes.len() as u64;
            charge.resize(bytes.len());
            pipe.write(bytes);
            // A reader that knows the length leaves as soon as it has the last byte.
            if Some(sent) != length && !pipe.room().await {
                return Ok(false);
            }
            charge.resize(0);
            // Nothing can preempt this G, and on several cores both ends may always be ready.
            sched::yield_now().await;
        }
        Ok(true)
    })
}
