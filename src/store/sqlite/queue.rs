//! Queries that wait for one of the store's threads.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use futures_channel::oneshot;

use super::statements::Statements;
use crate::sched::{self, Wait};
use crate::store::{RoundRobin, StoreError, StoreFuture, StoreResult};

/// Work for a connection, and the way back to its caller.
pub struct Query {
    /// How many bytes the query may add to the store.
    pub size: usize,
    body: QueryBody,
    reply: oneshot::Sender<StoreResult<Outcome>>,
}

type QueryBody = Box<dyn Fn(&mut Statements) -> StoreResult<Outcome> + Send>;

/// A query's `StoreResult`, whatever the type of its value.
pub type Outcome = Box<dyn std::any::Any + Send>;

impl Query {
    /// `body` may be run again after its transaction has failed. It may fail with anything but
    /// [`StoreError::Failed`] only before it has changed what its caller can see, since the transaction then goes on.
    pub fn new<T: Send + 'static>(
        size: usize,
        body: impl Fn(&mut Statements) -> StoreResult<T> + Send + 'static,
    ) -> (Self, StoreFuture<T>) {
        let (reply, answer) = oneshot::channel::<StoreResult<Outcome>>();
        let body = Box::new(move |statements: &mut Statements| match body(statements) {
            Err(failure @ StoreError::Failed(_)) => Err(failure),
            outcome => Ok(Box::new(outcome) as Outcome),
        });
        let outcome = async {
            let closed = |_| StoreError::Failed("the server is stopping".into());
            let outcome = sched::waiting(Wait::File, answer).await.map_err(closed)??;
            *outcome.downcast::<StoreResult<T>>().expect("it came from `body`")
        };
        (Self { size, body, reply }, Box::pin(outcome))
    }

    /// An error means that the transaction must be rolled back.
    pub fn run(&self, statements: &mut Statements) -> StoreResult<Outcome> {
        (self.body)(statements)
    }

    pub fn answer(self, outcome: StoreResult<Outcome>) {
        // Sending fails only if the caller has stopped waiting.
        let _ = self.reply.send(outcome);
    }
}

#[derive(Default)]
pub struct QueryQueue {
    state: Mutex<WaitingQueries>,
    has_changed: Condvar,
}

#[derive(Default)]
struct WaitingQueries {
    queries: RoundRobin<Query>,
    is_closed: bool,
}

impl QueryQueue {
    /// A closed queue drops the query, which fails it.
    pub fn push(&self, tenant: Arc<str>, query: Query) {
        let mut state = self.state.lock().unwrap();
        if !state.is_closed {
            state.queries.push(tenant, query);
            drop(state);
            self.has_changed.notify_one();
        }
    }

    pub fn pop(&self) -> Option<Query> {
        self.state.lock().unwrap().queries.pop().map(|(_, query)| query)
    }

    /// Blocks until a query waits, or for `timeout` at most. Returns false once the queue is closed and empty.
    pub fn wait(&self, timeout: Duration) -> bool {
        let is_idle = |state: &mut WaitingQueries| state.queries.is_empty() && !state.is_closed;
        let (state, _) =
            self.has_changed.wait_timeout_while(self.state.lock().unwrap(), timeout, is_idle).unwrap();
        !(state.is_closed && state.queries.is_empty())
    }

    pub fn close(&self) {
        self.state.lock().unwrap().is_closed = true;
        self.has_changed.notify_all();
    }
}
