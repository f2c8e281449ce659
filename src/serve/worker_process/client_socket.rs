//! A client's socket as hyper sees it, and the deadlines that its traffic moves.
//!
//! Deadlines move several times in each request, so they are plain numbers. The connection has one timer,
//! which is set again only when it goes off or a deadline comes before it. A phase's time starts when the
//! connection first waits in it, so one that passes within a turn costs no reading of the clock.

use std::io;
use std::mem::MaybeUninit;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use crossbeam_utils::atomic::AtomicCell;
use hyper::rt::{Read, ReadBufCursor, Write};
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::arrival_times;
use super::client::ClientAddress;
use super::connection::ListenerRole;
use super::websocket::PendingWebSocket;
use crate::dispatch::STALL_TIMEOUT;
use crate::sched::{self, Direction, Group, Io, Nanos, Sleep, nanos, nanotime};
use crate::serve::settings::ServerSettings;

pub const NEVER: Nanos = Nanos::MAX;
const UNSTARTED: Nanos = 0;

/// How long a response may still take after the client has stopped sending. A client that closes only its sending side,
/// as `nc` may, looks like one that has left.
const HALF_CLOSE_GRACE: Nanos = 250_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// No byte of the next request has come.
    Idle,
    Head,
    Request,
}

/// The phase, deadlines and flags of a connection, which its socket, request and response body share. Only the G that
/// drives the connection touches them, by way of hyper.
pub struct ConnectionState {
    pub role: ListenerRole,
    /// `None` for a connection from another worker process.
    pub peer: Option<ClientAddress>,
    pub phase: AtomicCell<Phase>,
    /// When the current phase times out.
    pub deadline: AtomicCell<Nanos>,
    /// When a blocked write times out, because the client does not read.
    pub write_deadline: AtomicCell<Nanos>,
    /// When the last bytes of a head reached the socket, or [`NEVER`] if that is unknown. The head's request takes this.
    pub reached_socket: AtomicCell<Nanos>,
    /// The client may still be sending what nobody will read.
    pub may_be_sending: AtomicCell<bool>,
    /// The response is to a client of HTTP/1.0, which takes the connection's end for the body's.
    pub ends_body_by_closing: AtomicCell<bool>,
    /// The response's body has failed.
    pub is_cut_short: AtomicCell<bool>,
    /// What takes the socket over, once hyper has sent a 101.
    pub websocket: Mutex<Option<Box<PendingWebSocket>>>,
    /// The server's limit on connections.
    pub connections: usize,
    /// The group that is charged for the socket's work. `None` stands for the server's group.
    payer: Mutex<Option<Arc<Group>>>,
    pub has_new_payer: AtomicCell<bool>,
    header_timeout: Nanos,
    idle_timeout: Nanos,
}

impl ConnectionState {
    pub fn new(
        role: ListenerRole,
        peer: Option<IpAddr>,
        settings: &ServerSettings,
        connections: usize,
    ) -> Arc<Self> {
        let header_timeout = nanos(settings.header_timeout);
        let idle_timeout = nanos(settings.idle_timeout);
        Arc::new(Self {
            role,
            peer: peer.map(ClientAddress::new),
            phase: Phase::Idle.into(),
            deadline: (nanotime() + header_timeout).into(),
            write_deadline: NEVER.into(),
            reached_socket: NEVER.into(),
            may_be_sending: false.into(),
            ends_body_by_closing: false.into(),
            is_cut_short: false.into(),
            websocket: Mutex::default(),
            connections,
            payer: Mutex::default(),
            has_new_payer: false.into(),
            header_timeout,
            idle_timeout,
        })
    }

    pub fn payer(&self) -> Option<Arc<Group>> {
        self.payer.lock().unwrap().clone()
    }

    /// Charges the connection's work to `group`, or to the server for `None`, from the end of this turn.
    #[inline]
    pub fn charge_to(&self, group: Option<&Arc<Group>>) {
        let mut payer = self.payer.lock().unwrap();
        if payer.as_ref().map(Arc::as_ptr) != group.map(Arc::as_ptr) {
            *payer = group.cloned();
            self.has_new_payer.store(true);
        }
    }

    pub fn enter(&self, phase: Phase) {
        self.phase.store(phase);
        self.deadline.store(if phase == Phase::Request { NEVER } else { UNSTARTED });
    }

    /// The phase that the connection is about to wait in, and its deadline.
    #[inline]
    pub fn wait(&self, now: Nanos) -> (Phase, Nanos) {
        let phase = self.phase.load();
        if self.deadline.load() == UNSTARTED {
            self.deadline
                .store(now + if phase == Phase::Idle { self.idle_timeout } else { self.header_timeout });
        }
        (phase, self.deadline.load())
    }
}

pub struct ClientSocket {
    pub socket: Io<mio::net::TcpStream>,
    pub connection_state: Arc<ConnectionState>,
    /// The timer for `HALF_CLOSE_GRACE`. Until it fires, hyper is not told that the client has stopped sending.
    pub grace: Option<Sleep>,
    /// Whether reads ask the kernel when their bytes arrived.
    pub notes_arrivals: bool,
}

impl ClientSocket {
    #[inline]
    fn receive(&self, socket: &mio::net::TcpStream, room: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
        if !self.notes_arrivals || self.connection_state.phase.load() == Phase::Request {
            return Ok(recv(socket, room, RecvFlags::empty())?.1);
        }
        let (count, arrived) = arrival_times::receive(socket, room)?;
        self.connection_state.reached_socket.store(arrived.unwrap_or(NEVER));
        Ok(count)
    }
}

impl Read for ClientSocket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        mut buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        // SAFETY: initialised bytes of the buffer must stay initialised. The slice goes only to `receive`, which writes
        // only received bytes.
        let room = unsafe { buffer.as_mut() };
        let size = room.len();
        let count = ready!(self.socket.poll_read_with(cx, size, |socket| self.receive(socket, room)))?;
        // SAFETY: `advance` needs `count` more bytes to be initialised, and `receive` has just written that many.
        unsafe { buffer.advance(count) };
        match (count, self.connection_state.phase.load()) {
            (1.., Phase::Idle) if !self.connection_state.may_be_sending.load() => {
                self.connection_state.enter(Phase::Head)
            }
            (0, Phase::Request) => {
                let end = self.grace.as_ref().map_or_else(|| nanotime() + HALF_CLOSE_GRACE, Sleep::deadline);
                ready!(Pin::new(self.grace.insert(sched::sleep_until(end))).poll(cx));
            }
            _ => {}
        }
        Poll::Ready(Ok(()))
    }
}

/// Writes are not vectored, so hyper joins a head and its body, and a small response is one `send`.
impl Write for ClientSocket {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = self
            .socket
            .poll_with(cx, Direction::Write, |socket| Ok(send(socket, bytes, SendFlags::NOSIGNAL)?));
        match (&written, self.connection_state.write_deadline.load()) {
            (Poll::Pending, NEVER) => {
                self.connection_state.write_deadline.store(nanotime() + nanos(STALL_TIMEOUT))
            }
            (Poll::Pending, _) | (_, NEVER) => {}
            (Poll::Ready(_), _) => self.connection_state.write_deadline.store(NEVER),
        }
        written
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Does nothing, since `connection::serve` closes the socket.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
