//! The submitter's side of an event that an isolate has been given.

use super::{Dispatcher, EventKey, Exchange, Failure, Refusal, RequestLimits};
use std::sync::Arc;

/// An event that a dispatcher has accepted. Dropping this before [`complete`](Self::complete) tells the handler that
/// the client has left.
pub struct InFlightEvent {
    dispatcher: Arc<Dispatcher>,
    exchange: Arc<Exchange>,
    key: EventKey,
    is_complete: bool,
}

impl InFlightEvent {
    pub fn submit(dispatcher: Arc<Dispatcher>, exchange: &Arc<Exchange>) -> Result<Self, Refusal> {
        Ok(Self {
            key: dispatcher.submit(exchange)?,
            dispatcher,
            exchange: exchange.clone(),
            is_complete: false,
        })
    }

    pub fn limits(&self) -> &RequestLimits {
        &self.dispatcher.limits
    }

    /// Notes that the client has received the whole reply.
    pub fn complete(mut self) {
        self.is_complete = true;
    }

    /// Fails the event because its `wall` limit has passed, unless it has a reply already. Either way the exchange
    /// then has a reply.
    pub fn expire(&self) {
        self.dispatcher.expire(self.key, &self.exchange);
    }
}

impl Drop for InFlightEvent {
    fn drop(&mut self) {
        if self.exchange.is_held() {
            if !self.is_complete {
                self.exchange.fail(Failure::CLIENT_LEFT);
            }
            self.dispatcher.leave(self.key, self.is_complete);
        }
    }
}
