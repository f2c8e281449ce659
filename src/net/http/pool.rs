//! Idle connections, kept for a short while in the hope of another request.
//!
//! While any of the program's requests waits for a socket, no connection is kept idle: a finished connection goes to
//! a waiting request, or is closed.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_channel::oneshot;

use super::{Connection, HttpOrigin};
use crate::net::NetAccess;
use crate::sched::{self, Nanos};

/// The most idle connections, for all origins together. The oldest is closed to make room.
const MAX_IDLE: usize = 64;

/// To reuse a connection, a request may go ahead of those that began to wait up to this much earlier.
const OVERTAKING: Nanos = 100_000_000;

#[derive(Default)]
pub struct ConnectionPool {
    access: NetAccess,
    state: Mutex<ConnectionPoolState>,
}

struct ConnectionWaiter {
    since: Nanos,
    origin: HttpOrigin,
    sender: oneshot::Sender<Box<Connection>>,
}

#[derive(Default)]
struct ConnectionPoolState {
    /// Idle connections, oldest first, with the time at which each expires.
    idle: VecDeque<(Nanos, Box<Connection>)>,
    /// Whether a G is running [`reap`].
    has_reaper: bool,
    /// Requests that wait for a connection, oldest first. Some may have been cancelled.
    waiters: VecDeque<ConnectionWaiter>,
}

impl ConnectionPool {
    pub fn new(access: NetAccess) -> Self {
        Self { access, state: Mutex::default() }
    }

    /// The most recently used connection to `origin`. The server may have closed it.
    pub fn take(&self, origin: &HttpOrigin) -> Option<Box<Connection>> {
        let idle = &mut self.state.lock().unwrap().idle;
        Some(idle.remove(idle.iter().rposition(|(_, connection)| connection.origin == *origin)?)?.1)
    }

    /// A connection to `origin` that another request has finished with. There may never be one.
    pub fn wait_for(&self, origin: &HttpOrigin) -> impl Future<Output = Box<Connection>> + use<> {
        let (sender, receiver) = oneshot::channel();
        let waiters = &mut self.state.lock().unwrap().waiters;
        if waiters.len() == waiters.capacity() {
            waiters.retain(|waiter| !waiter.sender.is_canceled());
            waiters.reserve(waiters.len());
        }
        waiters.push_back(ConnectionWaiter { since: sched::nanotime(), origin: origin.clone(), sender });
        async {
            let Ok(connection) = receiver.await else { return std::future::pending().await };
            connection
        }
    }

    pub fn put(self: &Arc<Self>, connection: Box<Connection>, lifetime: Duration) {
        if let Some(since) = self.access.waiting_since() {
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
    fn pass_on(&self, connection: Box<Connection>, latest: Nanos) {
        let mut state = self.state.lock().unwrap();
        while state.waiters.pop_front_if(|waiter| waiter.sender.is_canceled()).is_some() {}
        let can_use =
            |waiter: &ConnectionWaiter| waiter.origin == connection.origin && !waiter.sender.is_canceled();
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

    /// Closes the expired connections, and returns when the next connection expires.
    fn expire(&self) -> Option<Nanos> {
        let now = sched::nanotime();
        let mut state = self.state.lock().unwrap();
        let count = state.idle.partition_point(|(expiry, _)| *expiry <= now);
        let _closed_unlocked: Vec<_> = state.idle.drain(..count).collect();
        let next = state.idle.front().map(|(expiry, _)| *expiry);
        state.has_reaper = next.is_some();
        drop(state);
        next
    }
}

/// Closes idle connections as they expire. It ends when the pool is empty or gone, so that an idle process has no
/// timer.
async fn reap(pool: Weak<ConnectionPool>) {
    while let Some(next) = pool.upgrade().and_then(|pool| pool.expire()) {
        sched::sleep_until(next).await;
    }
}
