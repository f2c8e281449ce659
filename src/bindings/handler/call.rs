//! The client's side of a request that an isolate has been given.

use std::sync::Arc;

use super::desk::{Desk, Refusal};
use super::ledger::Key;
use super::{Exchange, Failure};

/// Dropping it before [`complete`](Self::complete) tells the handler that the client has left.
pub struct Call {
    desk: Arc<Desk>,
    exchange: Arc<Exchange>,
    key: Key,
    is_complete: bool,
}

impl Call {
    pub fn submit(desk: Arc<Desk>, exchange: &Arc<Exchange>) -> Result<Self, Refusal> {
        Ok(Self { key: desk.submit(exchange)?, desk, exchange: exchange.clone(), is_complete: false })
    }

    /// The client has the whole of its answer.
    pub fn complete(mut self) {
        self.is_complete = true;
    }

    /// The deadline for the response has passed. After this the exchange has a reply.
    pub fn expire(&self) {
        self.desk.expire(self.key, &self.exchange);
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if self.exchange.is_held() {
            if !self.is_complete {
                self.exchange.fail(Failure::CLIENT_LEFT);
            }
            self.desk.leave(self.key, self.is_complete);
        }
    }
}
