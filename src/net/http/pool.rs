//! Idle connections, kept for a short while in the hope of another request.
//!
//! While the program waits for sockets none is kept: it goes to a request that waits, or is closed.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_channel::oneshot;

use super::{Connection, Origin};
use crate::net::Gate;
use crate::sched::{self, Nanos};

/// For all origins together. The oldest makes way.
const MAX_IDLE: usize = 64;

/// To reuse a connection, a request may go ahead of those that began to wait up to this much earlier.
const OVERTAKING: Nanos = 100_000_000;

#[derive(Default)]
pub struct Pool {
    gate: Gate,
    state: Mutex<State>,
}

struct Waiter {
    since: Nanos,
    origin: Origin,
    sender: oneshot::Sender<Connection>,
}

#[derive(Default)]
struct State {
    /// Oldest first, with the time at which each expires.
    idle: VecDeque<(Nanos, Connection)>,
    has_reaper: bool,
    /// Oldest first. Some may have left.
    waiters: VecDeque<Waiter>,
}

impl Pool {
    pub fn new(gate: Gate) -> Self {
        Self { gate, state: Mutex::default() }
    }

    /// The most recently used connection to `origin` that is still open.
    pub fn take(&self, origin: &Origin) -> Option<Connection> {
        let newest = || {
            let idle = &mut self.state.lock().unwrap().idle;
            idle.remove(idle.iter().rposition(|(_, connection)| connection.origin == *origin)?)
        };
        std::iter::from_fn(newest).map(|(_, connection)| connection).find(Connection::is_quiet)
    }

    /// A connection to `origin` that another request has finished with. There may never be one.
    pub fn wait_for(&self, origin: &Origin) -> impl Future<Output = Connection> + use<> {
        let (sender, receiver) = oneshot::channel();
        let waiters = &mut self.state.lock().unwrap().waiters;
        if waiters.len() == waiters.capacity() {
            waiters.retain(|waiter| !waiter.sender.is_canceled());
            waiters.reserve(waiters.len());
        }
        waiters.push_back(Waiter { since: sched::nanotime(), origin: origin.clone(), sender });
        async {
            let Ok(connection) = receiver.await else { return std::future::pending().await };
            connection
        }
    }

    pub fn put(self: &Arc<Self>, connection: Connection, lifetime: Duration) {
        if let Some(since) = self.gate.waiting_since() {
            return self.pass_on(connection, since + OVERTAKING);
        }
        let mut state = self.state.lock().unwrap();
        let _closed_unlocked = if state.idle.len() == MAX_IDLE { state.idle.pop_front() } else { None };
        state.idle.push_back((sched::nanotime() + lifetime.as_nanos() as Nanos, connection));
        let has_reaper = mem::replace(&mut state.has_reaper, true);
        drop(state);
        if !has_reaper {
            sched::spawn("http pool", reap(Arc::downgrade(self)));
        }
    }

    /// Gives the connection to the first request that can use it and began to wait by `latest`, or closes it.
    fn pass_on(&self, connection: Connection, latest: Nanos) {
        let mut state = self.state.lock().unwrap();
        while state.waiters.pop_front_if(|waiter| waiter.sender.is_canceled()).is_some() {}
        let can_use = |waiter: &Waiter| waiter.origin == connection.origin && !waiter.sender.is_canceled();
        let index = state.waiters.iter().take_while(|waiter| waiter.since <= latest).position(can_use);
        let waiter = index.and_then(|index| state.waiters.remove(index));
        drop(state);
        if let Some(waiter) = waiter {
            drop(waiter.sender.send(connection));
        }
    }

    pub fn close_all(&self) {
        let _closed_unlocked = mem::take(&mut self.state.lock().unwrap().idle);
    }

    /// Closes what has expired, and tells when the next one will.
    fn expire(&self) -> Option<Nanos> {
        let (now, mut state) = (sched::nanotime(), self.state.lock().unwrap());
        let count = state.idle.partition_point(|(expiry, _)| *expiry <= now);
        let _closed_unlocked: Vec<_> = state.idle.drain(..count).collect();
        let next = state.idle.front().map(|(expiry, _)| *expiry);
        state.has_reaper = next.is_some();
        drop(state);
        next
    }
}

/// Ends when the pool is empty or gone, so that an idle process has no timer.
async fn reap(pool: Weak<Pool>) {
    while let Some(next) = pool.upgrade().and_then(|pool| pool.expire()) {
        sched::sleep_until(next).await;
    }
}
