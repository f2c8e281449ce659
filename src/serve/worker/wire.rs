//! A client's socket as hyper sees it, and the deadlines that its traffic moves.
//!
//! Deadlines move several times in each request, so they are plain numbers. The connection has one timer,
//! which is set again only when it goes off or a deadline comes before it. A phase's time starts when the
//! connection first waits in it, so one that passes within a turn costs no reading of the clock.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};

use crossbeam_utils::atomic::AtomicCell;
use hyper::rt::{Read, ReadBufCursor, Write};
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::client::Peer;
use super::connection::Door;
use crate::dispatch::STALL_TIMEOUT;
use crate::sched::{self, Direction, Group, Io, Nanos, Sleep, nanos, nanotime};
use crate::serve::settings::ServerSettings;

pub const NEVER: Nanos = Nanos::MAX;
const UNSTARTED: Nanos = 0;

/// A client that closes only its sending side, as `nc` may, looks like one that has left. Its answer gets this long.
const HALF_CLOSE_GRACE: Nanos = 250_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// No byte of the next request has come.
    Idle,
    Head,
    Request,
}

/// Only the G that has the connection touches it, by way of hyper.
pub struct Watch {
    pub door: Door,
    /// `None` at the side door.
    pub peer: Option<Peer>,
    pub phase: AtomicCell<Phase>,
    /// Of the phase.
    pub deadline: AtomicCell<Nanos>,
    /// For a client that does not read.
    pub write_deadline: AtomicCell<Nanos>,
    /// The client may still be sending what nobody will read.
    pub may_be_sending: AtomicCell<bool>,
    /// The response is to a client of HTTP/1.0, which takes the connection's end for the body's.
    pub ends_body_by_closing: AtomicCell<bool>,
    /// The response's body has failed.
    pub is_cut_short: AtomicCell<bool>,
    /// The server's limit on connections.
    pub connections: usize,
    /// Whose share of the CPU the socket's work comes out of, if not the server's.
    payer: Mutex<Option<Arc<Group>>>,
    pub has_new_payer: AtomicCell<bool>,
    header_timeout: Nanos,
    idle_timeout: Nanos,
}

impl Watch {
    pub fn new(door: Door, peer: Option<IpAddr>, settings: &ServerSettings) -> Arc<Self> {
        let (header_timeout, idle_timeout) = (nanos(settings.header_timeout), nanos(settings.idle_timeout));
        Arc::new(Self {
            door,
            peer: peer.map(Peer::new),
            phase: Phase::Idle.into(),
            deadline: (nanotime() + header_timeout).into(),
            write_deadline: NEVER.into(),
            may_be_sending: false.into(),
            ends_body_by_closing: false.into(),
            is_cut_short: false.into(),
            connections: settings.connections,
            payer: Mutex::default(),
            has_new_payer: false.into(),
            header_timeout,
            idle_timeout,
        })
    }

    pub fn payer(&self) -> Option<Arc<Group>> {
        self.payer.lock().unwrap().clone()
    }

    /// It takes effect at the end of this turn.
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

pub struct Wire {
    pub socket: Io<mio::net::TcpStream>,
    pub watch: Arc<Watch>,
    /// Until it goes off, hyper is not told that the client has stopped sending.
    pub grace: Option<Sleep>,
}

impl Read for Wire {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        mut buffer: ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        // SAFETY: `recv` only writes to the buffer.
        let room = unsafe { buffer.as_mut() };
        let size = room.len();
        let count = ready!(
            self.socket.poll_read_with(
                cx,
                size,
                |socket| Ok(recv(socket, &mut *room, RecvFlags::empty())?.1)
            )
        )?;
        // SAFETY: the kernel has filled that many bytes.
        unsafe { buffer.advance(count) };
        match (count, self.watch.phase.load()) {
            (1.., Phase::Idle) if !self.watch.may_be_sending.load() => self.watch.enter(Phase::Head),
            (0, Phase::Request) => {
                let end = self.grace.as_ref().map_or_else(|| nanotime() + HALF_CLOSE_GRACE, Sleep::deadline);
                ready!(Pin::new(self.grace.insert(sched::sleep_until(end))).poll(cx));
            }
            _ => {}
        }
        Poll::Ready(Ok(()))
    }
}

/// It is not vectored, so hyper joins a head and its body, and a small response is one `send`.
impl Write for Wire {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let written = self
            .socket
            .poll_with(cx, Direction::Write, |socket| Ok(send(socket, bytes, SendFlags::NOSIGNAL)?));
        match (&written, self.watch.write_deadline.load()) {
            (Poll::Pending, NEVER) => self.watch.write_deadline.store(nanotime() + nanos(STALL_TIMEOUT)),
            (Poll::Pending, _) | (_, NEVER) => {}
            (Poll::Ready(_), _) => self.watch.write_deadline.store(NEVER),
        }
        written
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// The connection closes the socket itself.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
