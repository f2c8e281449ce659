//! Accepting connections, serving each until a deadline or its end, and letting go of them all.

use std::future::poll_fn;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::pin::Pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_lite::future::or;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use slab::Slab;

use super::wire::{NEVER, Phase, Watch, Wire};
use super::{Server, request};
use crate::engine::budget::usage::ServerDescriptor;
use crate::sched::{self, Direction, Io, Nanos, Sleep, Spawn, Wait, nanos, nanotime, within};
use crate::serve::socket::{Accepted, Listener};

/// While the server drains, how long an idle connection has to bring a last request. To close it at once
/// would race with that. A worker that has a successor is in no hurry.
const LAST_CALL: Duration = Duration::from_millis(500);
const REPLACED_LAST_CALL: Duration = Duration::from_secs(2);

/// Closing a socket with unread bytes resets it, and the client may lose its answer. So for this long we read.
const LINGER: Duration = Duration::from_secs(2);

/// How much hyper may hold of a body, in each direction.
const BUFFER: usize = 128 << 10;

const TOO_MANY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: 0\r\n\
    retry-after: 1\r\nisoproc-error: overload\r\nisoproc-limit: connections\r\n\r\n";

/// Connections over the limit that may linger.
const MAX_REFUSING: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Door {
    Front,
    /// For requests that another worker forwards.
    Side,
}

pub struct Connections {
    /// Each open connection, and the listener.
    wakers: Mutex<Slab<Waker>>,
    /// When idle connections close. [`NEVER`] unless the server drains.
    last_call: AtomicU64,
    open: AtomicU64,
    pub refused: AtomicU64,
    refusing: async_lock::Semaphore,
}

impl Default for Connections {
    fn default() -> Self {
        let refusing = async_lock::Semaphore::new(MAX_REFUSING);
        Self {
            wakers: Mutex::default(),
            last_call: NEVER.into(),
            open: 0.into(),
            refused: 0.into(),
            refusing,
        }
    }
}

impl Connections {
    pub fn len(&self) -> usize {
        self.open.load(Relaxed) as usize
    }

    #[inline]
    pub fn is_draining(&self) -> bool {
        self.last_call.load(Relaxed) != NEVER
    }

    /// Whether a tenant must be refused, so that connections are left for the others. It may have four times
    /// as many as are free, so each further hog gets less, and some always stay free.
    #[inline]
    pub fn are_hogged(&self, limit: usize, requests: impl FnOnce() -> usize) -> bool {
        let free = limit.saturating_sub(self.len());
        free < limit / 2 && requests() > (4 * free).max(limit / 100).max(4)
    }

    pub fn are_closed(&self) -> bool {
        self.len() == 0 && self.wakers.lock().unwrap().is_empty()
    }

    /// Stops accepting. Returns when the last call is over, or all have closed.
    pub async fn drain(&self, is_last: bool) {
        let last_call = nanotime() + nanos(if is_last { LAST_CALL } else { REPLACED_LAST_CALL });
        self.last_call.fetch_min(last_call, Relaxed);
        let wakers: Vec<_> = self.wakers.lock().unwrap().iter().map(|(_, waker)| waker.clone()).collect();
        wakers.into_iter().for_each(Waker::wake);
        // Another worker may have been sent here a moment ago.
        sched::sleep(Duration::from_millis(if is_last { 0 } else { 100 })).await;
        while !self.are_closed() && nanotime() < last_call {
            sched::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Runs `body`, and wakes it if the server starts to drain.
    async fn enlisted<T>(&self, body: impl Future<Output = T>) -> T {
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let key = self.wakers.lock().unwrap().insert(waker);
        let result = body.await;
        let _dropped_unlocked = self.wakers.lock().unwrap().remove(key);
        result
    }
}

pub async fn accept(server: &'static Server, listener: Listener, door: Door) {
    let accept = async {
        loop {
            for _ in 0..64 {
                admit(server, listener.accept().await, door);
            }
            sched::yield_now().await;
        }
    };
    if door == Door::Side {
        return accept.await;
    }
    let draining =
        poll_fn(|_| if server.connections.is_draining() { Poll::Ready(()) } else { sched::park(Wait::Io) });
    let until_draining = async {
        or(draining, accept).await;
        // The kernel has told these clients that they are connected.
        listener.backlog().take(4096).for_each(|accepted| admit(server, accepted, door));
    };
    server.connections.enlisted(until_draining).await;
}

fn admit(server: &'static Server, (socket, client): Accepted, door: Door) {
    let (settings, connections) = (server.shared.read().unwrap().server.clone(), &server.connections);
    let Ok(socket) = Io::new(mio::net::TcpStream::from(socket)) else { return };
    if connections.len() >= settings.connections {
        connections.refused.fetch_add(1, Relaxed);
        // If it fails, the client has left.
        let _ = socket.get_ref().write(TOO_MANY);
        if let Some(seat) = connections.refusing.try_acquire() {
            sched::spawn("refused connection", async move { (linger(socket).await, drop(seat)) });
        }
        return;
    }
    connections.open.fetch_add(1, Relaxed);
    let wire = Wire { socket, watch: Watch::new(door, client, &settings), grace: None };
    let descriptor = ServerDescriptor::count();
    sched::spawn("connection", async move {
        connections.enlisted(serve(server, wire, settings.header_size)).await;
        connections.open.fetch_sub(1, Relaxed);
        drop(descriptor);
    });
}

/// While a body streams, a G in its tenant's group has the connection. Otherwise a tenant could spend the
/// server's share of the CPU, which outweighs its neighbours'.
async fn serve(server: &'static Server, wire: Wire, header_size: usize) {
    let (watch, own) = (wire.watch.clone(), wire.watch.clone());
    let service = service_fn(move |request| request::answer(server, own.clone(), request));
    let mut connection = http1::Builder::new()
        .header_read_timeout(None)
        .max_header_size(header_size)
        .max_buf_size(BUFFER.max(header_size))
        .serve_connection(wire, service);
    let mut stop = Stop::NewPayer;
    while stop == Stop::NewPayer {
        if let Some(group) = watch.payer() {
            let watch = watch.clone();
            let transfer = async move { (drive(server, &watch, &mut connection).await, connection) };
            (stop, connection) = Spawn::new("transfer").group(group).spawn(transfer).await;
        } else {
            stop = drive(server, &watch, &mut connection).await;
        }
    }
    let socket = connection.into_parts().io.socket;
    if watch.ends_body_by_closing.load() && (watch.is_cut_short.load() || stop == Stop::TimedOut) {
        // A reset is the only way to tell such a client that its body is not complete. If it fails, it has left.
        let _ = rustix::net::sockopt::set_socket_linger(socket.get_ref(), Some(Duration::ZERO));
    } else if stop == Stop::Malformed || watch.may_be_sending.load() {
        linger(socket).await;
    }
}

#[derive(PartialEq)]
enum Stop {
    Closed,
    TimedOut,
    Malformed,
    NewPayer,
}

async fn drive(
    server: &Server,
    watch: &Watch,
    connection: &mut (impl Future<Output = hyper::Result<()>> + Unpin),
) -> Stop {
    let mut alarm = None;
    poll_fn(|cx| {
        match Pin::new(&mut *connection).poll(cx) {
            Poll::Ready(Err(error)) if error.is_parse() => return Poll::Ready(Stop::Malformed),
            Poll::Ready(_) => return Poll::Ready(Stop::Closed),
            Poll::Pending if watch.has_new_payer.load() => {
                watch.has_new_payer.store(false);
                return Poll::Ready(Stop::NewPayer);
            }
            Poll::Pending => {}
        }
        let (now, write_deadline) = (nanotime(), watch.write_deadline.load());
        let (phase, deadline) = watch.wait(now);
        let is_idle = phase == Phase::Idle && write_deadline == NEVER;
        let last_call = if is_idle { server.connections.last_call.load(Relaxed) } else { NEVER };
        match (has_passed(&mut alarm, now, deadline.min(write_deadline).min(last_call), cx), phase) {
            (false, _) => {}
            // The request answers for its own deadline, but hyper polls it only if it can write.
            (true, Phase::Request) if write_deadline == NEVER => cx.waker().wake_by_ref(),
            (true, _) => return Poll::Ready(Stop::TimedOut),
        }
        Poll::Pending
    })
    .await
}

/// If not, the G will be woken by then, or earlier.
#[inline]
fn has_passed(alarm: &mut Option<Sleep>, now: Nanos, deadline: Nanos, cx: &mut Context) -> bool {
    if deadline == NEVER
        || alarm.as_ref().is_some_and(|alarm| (now + 1..=deadline).contains(&alarm.deadline()))
    {
        return false;
    }
    Pin::new(alarm.insert(sched::sleep_until(deadline))).poll(cx).is_ready()
}

async fn linger(socket: Io<mio::net::TcpStream>) {
    let discard = async {
        let mut bytes = vec![0; 16 << 10];
        while let Ok(1..) = socket.when_ready(Direction::Read, |mut socket| socket.read(&mut bytes)).await {
            sched::yield_now().await;
        }
    };
    if socket.get_ref().shutdown(Shutdown::Write).is_ok() {
        within(LINGER, discard).await;
    }
}
