//! Calls from one program to another, through a service binding.
//!
//! A call is a request with a [`ServiceCall`] attached, so it has a request's queue, limits, billing and streaming
//! bodies. A call of a method carries its arguments and its result as those bodies: see `js/internal/services/`.

mod call;

use std::pin::Pin;
use std::sync::Arc;

use async_lock::{Semaphore, SemaphoreGuardArc};
use hyper::Response;
use hyper::body::{Body, Bytes};
use serde::{Deserialize, Serialize};

pub use self::call::{CallLimit, CallTree, ServiceCall};
use super::HandlerRequest;
use crate::net::http::HttpError;
use crate::net::websocket::UpgradedStream;
use crate::program::SharedState;
use crate::sched::{self, Wait};

/// One entry of `services`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct ServiceBinding {
    /// The member of the caller's `env`.
    pub name: String,
    /// The program that is called.
    pub service: String,
    /// The callee's export. `None` for its default one.
    pub entrypoint: Option<String>,
    /// The JSON of the callee's `ctx.props`.
    pub props: Option<String>,
}

/// Delivers the calls of one program.
pub trait ServiceRouter: Send + Sync {
    /// Sends a request that has a [`ServiceCall`], under the request id `id`. A callee that fails still has a response,
    /// as it does for a client. Dropping the future, or a body that streams, cancels the call.
    fn send(&self, id: u64, request: HandlerRequest) -> PendingReply<'_>;
}

/// Resolves to `None` if there is no such callee.
pub type PendingReply<'a> = Pin<Box<dyn Future<Output = Option<Response<ReplyBody>>> + Send + 'a>>;

pub enum ReplyBody {
    Whole(Bytes),
    Streamed(Pin<Box<dyn Body<Data = Bytes, Error = HttpError> + Send>>),
    /// The response is a 101, and this is the caller's end of the WebSocket.
    Upgraded(UpgradedStream),
}

/// The bindings of one program, and the calls that it has in flight.
pub struct Services {
    pub caller: Arc<str>,
    pub bindings: Vec<Arc<ServiceBinding>>,
    pub router: Box<dyn ServiceRouter>,
    limit: usize,
    slots: Arc<Semaphore>,
    /// For calls that the program makes while it answers, by way of others or not, a call of its own. Those must not
    /// wait for `slots`, which the calls that wait for them may all hold.
    reentrant_slots: Arc<Semaphore>,
}

impl Services {
    /// `limit` is how many calls may wait for their replies at once.
    pub fn new(
        caller: &str,
        bindings: Vec<Arc<ServiceBinding>>,
        router: Box<dyn ServiceRouter>,
        limit: usize,
    ) -> Self {
        let slots = Arc::new(Semaphore::new(limit));
        let reentrant_slots = Arc::new(Semaphore::new(limit));
        Self { caller: caller.into(), bindings, router, limit, slots, reentrant_slots }
    }

    /// Waits until `call` may be sent. The call is in flight until the result is dropped.
    pub async fn admit(&self, call: &ServiceCall) -> Result<SemaphoreGuardArc, CallLimit> {
        if call.visits_of(&self.caller) == 1 {
            return Ok(sched::waiting(Wait::Message, self.slots.acquire_arc()).await);
        }
        self.reentrant_slots.try_acquire_arc().ok_or_else(|| call.tree.end(CallLimit::InFlight(self.limit)))
    }
}

impl SharedState for Arc<Services> {}
