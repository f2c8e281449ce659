//! A non-blocking descriptor whose waits park the G instead of the thread.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use mio::event::Source;
use mio::{Interest, Token};

use crate::sched::g::Wait;
use crate::sched::run::park::park;
use crate::sched::scheduler::Scheduler;
use crate::sched::sys::sync::Lock;

/// A `mio` source that is registered with the netpoller. One G at a time may wait in each direction.
pub struct Io<S: Source> {
    source: S,
    token: Token,
    readiness: Arc<Readiness>,
    scheduler: Scheduler,
}

/// What an operation waits for.
#[derive(Clone, Copy)]
pub enum Direction {
    /// Data, a connection to accept, or the end of the stream.
    Read,
    /// Room to write, or the end of connecting.
    Write,
}

impl<S: Source> Io<S> {
    /// Registers the source with the calling G's scheduler.
    pub fn new(mut source: S) -> io::Result<Self> {
        let scheduler = Scheduler::current();
        let readiness = Arc::<Readiness>::default();
        let token = scheduler.0.netpoll.register(
            &mut source,
            Interest::READABLE | Interest::WRITABLE | Interest::PRIORITY,
            readiness.clone(),
        )?;
        Ok(Self { source, token, readiness, scheduler })
    }

    /// The source that was registered.
    pub fn get_ref(&self) -> &S {
        &self.source
    }

    /// Repeats `operation`, waiting in between, until it does not fail with `WouldBlock`.
    pub async fn when_ready<T>(
        &self,
        direction: Direction,
        mut operation: impl FnMut(&S) -> io::Result<T>,
    ) -> io::Result<T> {
        poll_fn(|cx| self.poll_with(cx, direction, &mut operation)).await
    }

    /// The polling form of [`when_ready`](Self::when_ready).
    pub fn poll_with<T>(
        &self,
        cx: &mut Context,
        direction: Direction,
        operation: impl FnMut(&S) -> io::Result<T>,
    ) -> Poll<io::Result<T>> {
        self.attempt(cx, direction, operation).map_ok(|(value, _)| value)
    }

    /// Polls a `read` of up to `room` bytes from a stream socket. A read that gets fewer has emptied the
    /// socket, so the next read waits for an event without first making a system call.
    pub fn poll_read_with(
        &self,
        cx: &mut Context,
        room: usize,
        read: impl FnMut(&S) -> io::Result<usize>,
    ) -> Poll<io::Result<usize>> {
        self.attempt(cx, Direction::Read, read).map_ok(|(count, edge)| {
            let side = &mut self.readiness.0.lock()[Direction::Read as usize];
            if (1..room).contains(&count) && !side.may_stop_short {
                side.spent = Some(edge);
            }
            count
        })
    }

    /// Tries the operation until it succeeds or has to wait. Also returns how many edges had come when it succeeded.
    #[inline]
    fn attempt<T>(
        &self,
        cx: &mut Context,
        direction: Direction,
        mut operation: impl FnMut(&S) -> io::Result<T>,
    ) -> Poll<io::Result<(T, u64)>> {
        loop {
            let Some(edge) = self.readiness.edge_or_wait(direction, cx.waker()) else {
                return park(Wait::Io);
            };
            match operation(&self.source) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.readiness.0.lock()[direction as usize].spent = Some(edge);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return Poll::Ready(result.map(|value| (value, edge))),
            }
        }
    }
}

impl<S: Source> Drop for Io<S> {
    fn drop(&mut self) {
        self.scheduler.0.netpoll.deregister(&mut self.source, self.token);
    }
}

/// Whether a source may be read and written. epoll reports only *edges*, which are changes to ready. They are
/// counted, so that an edge which arrives while an operation is failing with `WouldBlock` is not lost.
#[derive(Default)]
pub(in crate::sched) struct Readiness(Lock<[Side; 2]>);

#[derive(Default)]
struct Side {
    edges: u64,
    /// The count of edges at which an operation last had to wait.
    spent: Option<u64>,
    /// A short read may leave something for which no further edge comes: the peer's close, or the bytes after TCP's
    /// urgent mark.
    may_stop_short: bool,
    waker: Option<Waker>,
}

impl Readiness {
    pub fn notify(&self, ready: [bool; 2], may_stop_short: bool, wakers: &mut Vec<Waker>) {
        for (side, _) in self.0.lock().iter_mut().zip(ready).filter(|(_, ready)| *ready) {
            side.edges += 1;
            side.may_stop_short |= may_stop_short;
            wakers.extend(side.waker.take());
        }
    }

    fn edge_or_wait(&self, direction: Direction, waker: &Waker) -> Option<u64> {
        let mut sides = self.0.lock();
        let side = &mut sides[direction as usize];
        if side.spent != Some(side.edges) {
            return Some(side.edges);
        }
        if side.waker.as_ref().is_some_and(|set| set.will_wake(waker)) {
            return None;
        }
        let _dropped_unlocked = side.waker.replace(waker.clone());
        drop(sides);
        None
    }
}
