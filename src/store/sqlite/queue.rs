//! Queries that wait for one of the store's threads.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex};
use std::task::Poll;
use std::time::Duration;

use futures_channel::oneshot;
use rustix::time::{ClockId, clock_gettime};

use super::statements::Statements;
use crate::sched::{self, Nanos, Wait};
use crate::store::{CpuCounter, RoundRobin, StoreError, StoreFuture, StoreResult};

/// Work for a connection, and the way back to its caller.
pub struct Query {
    /// In whose turn the query runs.
    pub tenant: Arc<str>,
    cpu: Option<CpuCounter>,
    /// How many bytes the query may add to the store.
    pub size: usize,
    body: QueryBody,
    reply: oneshot::Sender<StoreResult<Outcome>>,
}

type QueryBody = Box<dyn Fn(&mut Statements) -> StoreResult<Poll<Outcome>> + Send>;

/// A query's `StoreResult`, whatever the type of its value.
pub type Outcome = Box<dyn std::any::Any + Send>;

impl Query {
    /// `body` may be run again after its transaction has failed. It may fail with anything but
    /// [`StoreError::Failed`] only before it has changed what its caller can see, since the transaction then goes on.
    /// A write that is pending has done a step of its work, and is run again at the tenant's next turn.
    pub fn new<T: Send + 'static>(
        tenant: Arc<str>,
        cpu: Option<CpuCounter>,
        size: usize,
        body: impl Fn(&mut Statements) -> StoreResult<Poll<T>> + Send + 'static,
    ) -> (Self, StoreFuture<T>) {
        let (reply, answer) = oneshot::channel::<StoreResult<Outcome>>();
        let body = Box::new(move |statements: &mut Statements| match body(statements) {
            Err(failure @ StoreError::Failed(_)) => Err(failure),
            Err(refusal) => Ok(Poll::Ready(Box::new(StoreResult::<T>::Err(refusal)) as Outcome)),
            Ok(progress) => Ok(progress.map(|value| Box::new(StoreResult::Ok(value)) as Outcome)),
        });
        let outcome = async {
            let closed = |_| StoreError::Failed("the server is stopping".into());
            let outcome = sched::waiting(Wait::File, answer).await.map_err(closed)??;
            *outcome.downcast::<StoreResult<T>>().expect("it came from `body`")
        };
        (Self { tenant, cpu, size, body, reply }, Box::pin(outcome))
    }

    /// An error means that the transaction must be rolled back.
    pub fn run(&self, statements: &mut Statements) -> StoreResult<Poll<Outcome>> {
        let began = thread_cpu_time();
        let outcome = (self.body)(statements);
        self.charge(thread_cpu_time() - began);
        outcome
    }

    pub fn charge(&self, time: Nanos) {
        if let Some(cpu) = &self.cpu {
            cpu.fetch_add(time, Relaxed);
        }
    }

    pub fn is_awaited(&self) -> bool {
        !self.reply.is_canceled()
    }

    pub fn answer(self, outcome: StoreResult<Outcome>) {
        // Sending fails only if the caller has stopped waiting.
        let _ = self.reply.send(outcome);
    }
}

pub fn thread_cpu_time() -> Nanos {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).map_or(0, sched::nanos)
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
    pub fn push(&self, query: Query) {
        let mut state = self.state.lock().unwrap();
        if !state.is_closed {
            state.queries.push(query.tenant.clone(), query);
            drop(state);
            self.has_changed.notify_one();
        }
    }

    /// Returns queries that were popped in this order, ahead of their tenants' others.
    pub fn put_back(&self, queries: Vec<Query>) {
        let mut state = self.state.lock().unwrap();
        queries.into_iter().rev().for_each(|query| state.queries.put_back(query.tenant.clone(), query));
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
