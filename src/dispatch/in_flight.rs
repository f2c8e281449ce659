//! The client's side of a request that an isolate has been given.

use super::{Dispatcher, EventKey, Exchange, Failure, Refusal};
use std::sync::Arc;

/// Dropping it before [`complete`](Self::complete) tells the handler that the client has left.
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

    /// The client has the whole of its answer.
    pub fn complete(mut self) {
        self.is_complete = true;
    }

    /// The deadline for the response has passed. After this the exchange has a reply.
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
