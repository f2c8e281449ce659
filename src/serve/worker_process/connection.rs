//! Accepting connections, serving each until a deadline or its end, and draining them when the process stops.

use std::future::poll_fn;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::pin::Pin;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_lite::future::or;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use slab::Slab;

use super::client_socket::{ClientSocket, ConnectionState, NEVER, Phase};
use super::websocket::PendingWebSocket;
use super::{Server, forward, request};
use crate::engine::budget::usage::ServerDescriptor;
use crate::net::TcpStream;
use crate::net::websocket::{CloseCause, UpgradedStream};
use crate::sched::{self, Direction, Io, Nanos, Sleep, Spawn, Wait, nanos, nanotime, within};
use crate::serve::socket::{Accepted, StreamListener};

/// While the server drains, how long an idle connection has to send a last request. Closing it at once would race with
/// that request. A worker process that has a successor can wait longer.
const IDLE_GRACE: Duration = Duration::from_millis(500);
const REPLACED_IDLE_GRACE: Duration = Duration::from_secs(2);

/// How long input is read and discarded before a close. Closing a socket with unread bytes resets it, and the client
/// may lose its response.
const LINGER: Duration = Duration::from_secs(2);

/// How much hyper may hold of a body, in each direction.
const BUFFER: usize = 128 << 10;

const TOO_MANY: &[u8] = b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-length: 0\r\n\
    retry-after: 1\r\nisoproc-error: overload\r\nisoproc-limit: connections\r\n\r\n";

/// How many refused connections may linger at once.
const MAX_REFUSING: usize = 256;

/// Which listener a connection came from.
#[derive(Clone, Copy, PartialEq)]
pub enum ListenerRole {
    Public,
    /// The Unix listener for requests that another worker process forwards.
    Forwarding,
}

impl ListenerRole {
    /// Whether the listener's connections say when their requests arrived, which only the access log needs.
    pub fn notes_arrivals(self, server: &Server) -> bool {
        self == Self::Public && server.log.has_access_log()
    }
}

pub struct Connections {
    /// The wakers of the Gs that serve connections, and of the G that accepts them.
    wakers: Mutex<Slab<Waker>>,
    /// When idle connections close. [`NEVER`] unless the server drains.
    close_idle_at: AtomicU64,
    /// Whether the server itself stops, and not just this process.
    is_last: AtomicBool,
    open: AtomicU64,
    /// How many connections have become WebSockets, which do not count as `open`. One that is relayed counts twice.
    pub websockets: AtomicUsize,
    pub refused: AtomicU64,
    refusing: async_lock::Semaphore,
}

impl Default for Connections {
    fn default() -> Self {
        let refusing = async_lock::Semaphore::new(MAX_REFUSING);
        Self {
            wakers: Mutex::default(),
            close_idle_at: NEVER.into(),
            is_last: false.into(),
            open: 0.into(),
            websockets: 0.into(),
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
        self.close_idle_at.load(Relaxed) != NEVER
    }

    /// Waits until the process drains, and returns what its WebSockets are to be told.
    pub async fn until_draining(&self) -> CloseCause {
        self.wake_on_drain(poll_fn(|_| self.poll_draining())).await;
        if self.is_last.load(Relaxed) { CloseCause::GOING_AWAY } else { CloseCause::RESTART }
    }

    fn poll_draining(&self) -> Poll<()> {
        if self.is_draining() { Poll::Ready(()) } else { sched::park(Wait::Io) }
    }

    pub fn are_closed(&self) -> bool {
        self.len() == 0 && self.websockets.load(Relaxed) == 0 && self.wakers.lock().unwrap().is_empty()
    }

    /// Stops accepting. Returns when the grace for idle connections is over, or all connections have closed.
    pub async fn drain(&self, is_last: bool) {
        let close_idle_at = nanotime() + nanos(if is_last { IDLE_GRACE } else { REPLACED_IDLE_GRACE });
        self.is_last.fetch_or(is_last, Relaxed);
        self.close_idle_at.fetch_min(close_idle_at, Relaxed);
        let wakers: Vec<_> = self.wakers.lock().unwrap().iter().map(|(_, waker)| waker.clone()).collect();
        wakers.into_iter().for_each(Waker::wake);
        // Another worker process may have been told a moment ago to forward a request to this one.
        sched::sleep(Duration::from_millis(if is_last { 0 } else { 100 })).await;
        while !self.are_closed() && nanotime() < close_idle_at {
            sched::sleep(Duration::from_millis(5)).await;
        }
    }

    /// Runs `body`, and wakes it if the server starts to drain.
    async fn wake_on_drain<T>(&self, body: impl Future<Output = T>) -> T {
        struct DrainWaker<'a>(&'a Connections, usize);
        impl Drop for DrainWaker<'_> {
            fn drop(&mut self) {
                let _dropped_unlocked = self.0.wakers.lock().unwrap().remove(self.1);
            }
        }
        let waker = poll_fn(|cx| Poll::Ready(cx.waker().clone())).await;
        let _listed = DrainWaker(self, self.wakers.lock().unwrap().insert(waker));
        body.await
    }
}

/// Whether a tenant must be refused one more connection or WebSocket, so that some are left for other tenants. It may
/// have four times as many as are free, so each further busy tenant gets fewer, and some always stay free.
#[inline]
pub fn is_over_fair_share(limit: usize, taken: usize, held_by_tenant: impl FnOnce() -> usize) -> bool {
    let free = limit.saturating_sub(taken);
    free < limit / 2 && held_by_tenant() > (4 * free).max(limit / 100).max(4)
}

pub async fn accept(server: &'static Server, listener: StreamListener, role: ListenerRole) {
    let accept = async {
        loop {
            for _ in 0..64 {
                admit(server, listener.accept().await, role);
            }
            sched::yield_now().await;
        }
    };
    if role == ListenerRole::Forwarding {
        return accept.await;
    }
    let draining = poll_fn(|_| server.connections.poll_draining());
    let until_draining = async {
        or(draining, accept).await;
        // Serve the backlog too, since the kernel has told those clients that they are connected.
        listener.backlog().take(4096).for_each(|accepted| admit(server, accepted, role));
    };
    server.connections.wake_on_drain(until_draining).await;
}

fn admit(server: &'static Server, (socket, client): Accepted, role: ListenerRole) {
    let settings = server.shared.read().unwrap().server.clone();
    let connections = &server.connections;
    if role == ListenerRole::Forwarding && !forward::is_from_own_user(&socket) {
        return;
    }
    let header_size = if role == ListenerRole::Public { settings.header_size } else { forward::MAX_HEAD };
    let Ok(socket) = Io::new(mio::net::TcpStream::from(socket)) else { return };
    let limit =
        settings.connections.min(settings.descriptors.saturating_sub(connections.websockets.load(Relaxed)));
    if connections.len() >= limit {
        connections.refused.fetch_add(1, Relaxed);
        // The write fails only if the client has left.
        let _ = socket.get_ref().write(TOO_MANY);
        if let Some(permit) = connections.refusing.try_acquire() {
            sched::spawn("refused connection", async move {
                linger(socket).await;
                drop(permit);
            });
        }
        return;
    }
    connections.open.fetch_add(1, Relaxed);
    let client_socket = ClientSocket {
        socket,
        connection_state: ConnectionState::new(role, client, &settings, limit),
        grace: None,
        notes_arrivals: role.notes_arrivals(server),
    };
    let descriptor = ServerDescriptor::count();
    sched::spawn("connection", async move {
        let upgraded = connections.wake_on_drain(serve(server, client_socket, header_size)).await;
        if let Some((websocket, stream)) = upgraded {
            websocket.start(stream, Some(descriptor));
        }
        connections.open.fetch_sub(1, Relaxed);
    });
}

/// Serves one connection to its end, or until it becomes a WebSocket. While a body streams, a G in the tenant's group
/// drives the connection. Otherwise a tenant could spend the server's share of the CPU, which outweighs every tenant's.
async fn serve(
    server: &'static Server,
    client_socket: ClientSocket,
    header_size: usize,
) -> Option<(Box<PendingWebSocket>, UpgradedStream)> {
    let connection_state = client_socket.connection_state.clone();
    let own = client_socket.connection_state.clone();
    let service = service_fn(move |request| request::answer(server, own.clone(), request));
    let mut connection = http1::Builder::new()
        .header_read_timeout(None)
        .max_header_size(header_size)
        .max_buf_size(BUFFER.max(header_size))
        .serve_connection(client_socket, service);
    let mut stop = DriveOutcome::NewPayer;
    while stop == DriveOutcome::NewPayer {
        if let Some(group) = connection_state.payer() {
            let connection_state = connection_state.clone();
            let transfer =
                async move { (drive(server, &connection_state, &mut connection).await, connection) };
            (stop, connection) = Spawn::new("transfer").group(group).spawn(transfer).await;
        } else {
            stop = drive(server, &connection_state, &mut connection).await;
        }
    }
    let http1::Parts { io: ClientSocket { socket, .. }, read_buf, .. } = connection.into_parts();
    let websocket = connection_state.websocket.lock().unwrap().take();
    if let Some(websocket) = websocket.filter(|_| stop == DriveOutcome::Closed) {
        let stream = Box::pin(TcpStream::from(socket));
        return Some((websocket, UpgradedStream { stream, early: read_buf.to_vec() }));
    }
    if connection_state.ends_body_by_closing.load()
        && (connection_state.is_cut_short.load() || stop == DriveOutcome::TimedOut)
    {
        // A reset is the only way to tell an HTTP/1.0 client that its body is not complete. Setting the option fails
        // only if the client has left.
        let _ = rustix::net::sockopt::set_socket_linger(socket.get_ref(), Some(Duration::ZERO));
    } else if stop == DriveOutcome::Malformed || connection_state.may_be_sending.load() {
        linger(socket).await;
    }
    None
}

/// Why `drive` returned. `NewPayer` means that the connection must move to a G in another group.
#[derive(PartialEq)]
enum DriveOutcome {
    Closed,
    TimedOut,
    Malformed,
    NewPayer,
}

async fn drive(
    server: &Server,
    connection_state: &ConnectionState,
    connection: &mut (impl Future<Output = hyper::Result<()>> + Unpin),
) -> DriveOutcome {
    let mut alarm = None;
    poll_fn(|cx| {
        match Pin::new(&mut *connection).poll(cx) {
            Poll::Ready(Err(error)) if error.is_parse() => return Poll::Ready(DriveOutcome::Malformed),
            Poll::Ready(_) => return Poll::Ready(DriveOutcome::Closed),
            Poll::Pending if connection_state.has_new_payer.load() => {
                connection_state.has_new_payer.store(false);
                return Poll::Ready(DriveOutcome::NewPayer);
            }
            Poll::Pending => {}
        }
        let now = nanotime();
        let write_deadline = connection_state.write_deadline.load();
        let (phase, deadline) = connection_state.wait(now);
        let is_idle = phase == Phase::Idle && write_deadline == NEVER;
        let close_idle_at = if is_idle { server.connections.close_idle_at.load(Relaxed) } else { NEVER };
        match (has_passed(&mut alarm, now, deadline.min(write_deadline).min(close_idle_at), cx), phase) {
            (false, _) => {}
            // The request's future handles its own deadline, but hyper polls that future only while it can write.
            (true, Phase::Request) if write_deadline == NEVER => cx.waker().wake_by_ref(),
            (true, _) => return Poll::Ready(DriveOutcome::TimedOut),
        }
        Poll::Pending
    })
    .await
}

/// Whether `deadline` has passed. If it has not, `alarm` is left set to wake this G at the deadline or earlier.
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
