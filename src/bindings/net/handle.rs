//! The handle by which JavaScript holds a socket, and the callbacks that report a socket as ready.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::task::{Context, Poll, Wake, Waker};

use mio::net::{TcpListener, UdpSocket, UnixListener, UnixStream};

use super::failed;
use super::listener::SocketFile;
use crate::engine::event_loop::callback;
use crate::engine::native::{IntoJs, Js, Resource, Result};
use crate::engine::realm::{Realm, RealmState, state};
use crate::net::{QuotaToken, TcpStream};
use crate::sched::{Direction, Io};

pub enum Socket {
    Tcp(TcpStream),
    Udp(Io<UdpSocket>),
    Unix(Io<UnixStream>),
    TcpListener(Io<TcpListener>),
    UnixListener { listener: Io<UnixListener>, _file: SocketFile },
}

pub struct SocketHandle {
    /// `None` once the socket is closed. Only the isolate that owns the socket takes this lock.
    socket: Mutex<Option<(Socket, QuotaToken)>>,
    watch: OnceLock<SocketWatch>,
}

struct SocketWatch {
    id: u64,
    /// Indexed by `Direction`.
    wakers: [Waker; 2],
}

impl SocketHandle {
    /// Wraps a socket. A TCP stream from `dial` holds its own quota token, so `token` is `None` for such a stream.
    pub fn new(socket: Socket, token: QuotaToken) -> Resource<Self> {
        Resource::new(Self { socket: Mutex::new(Some((socket, token))), watch: OnceLock::new() })
    }

    pub fn with<T>(
        &self,
        syscall: &'static str,
        call: impl FnOnce(&mut Socket) -> io::Result<T>,
    ) -> Result<T> {
        let mut socket = self.socket.lock().unwrap();
        socket
            .as_mut()
            .ok_or(io::Error::from_raw_os_error(libc::EBADF))
            .and_then(|(socket, _)| call(socket))
            .map_err(failed(syscall))
    }

    /// Polls the socket once. Returns `None` if the call would block, and the `watch` callback is then called when
    /// to retry.
    pub fn attempt<T>(
        &self,
        syscall: &'static str,
        direction: Direction,
        poll: impl FnOnce(&mut Socket, &mut Context) -> Poll<io::Result<T>>,
    ) -> Result<Option<T>> {
        let waker = self.watch.get().map_or(Waker::noop(), |watch| &watch.wakers[direction as usize]);
        self.with(syscall, |socket| match poll(socket, &mut Context::from_waker(waker)) {
            Poll::Ready(result) => result.map(Some),
            Poll::Pending => Ok(None),
        })
    }
}

/// Until the socket is closed, `on_ready(forWriting)` is called when an attempt is worth repeating.
pub fn watch(js: &mut Js, handle: Resource<SocketHandle>, on_ready: v8::Local<v8::Function>) -> Result<()> {
    let watchers = state::<Watchers>(js);
    let watch = handle.watch.get_or_init(|| {
        let id = watchers.last_id.get() + 1;
        let isolate = &Realm::of(js).handle;
        watchers.last_id.set(id);
        let waker = |for_writing| Arc::new(SocketWaker { isolate: isolate.clone(), id, for_writing }).into();
        SocketWatch { id, wakers: [false, true].map(waker) }
    });
    watchers.callbacks.borrow_mut().insert(watch.id, v8::Global::new(js, on_ready));
    Ok(())
}

/// Tells the watcher to try reading, in the next turn of the loop.
pub fn notify(_: &mut Js, handle: Resource<SocketHandle>) -> Result<()> {
    if let Some(watch) = handle.watch.get() {
        watch.wakers[Direction::Read as usize].wake_by_ref();
    }
    Ok(())
}

pub fn close(js: &mut Js, handle: Resource<SocketHandle>) -> Result<()> {
    let _closed_unlocked = handle.socket.lock().unwrap().take();
    if let Some(watch) = handle.watch.get() {
        state::<Watchers>(js).callbacks.borrow_mut().remove(&watch.id);
    }
    Ok(())
}

/// The `on_ready` callbacks of an isolate's sockets. Holding a callback also keeps an open socket's JavaScript
/// objects from being collected.
#[derive(Default)]
struct Watchers {
    callbacks: RefCell<BTreeMap<u64, v8::Global<v8::Function>>>,
    last_id: Cell<u64>,
}

impl RealmState for Watchers {}

struct SocketWaker {
    isolate: Arc<crate::engine::IsolateHandle>,
    id: u64,
    for_writing: bool,
}

impl Wake for SocketWaker {
    fn wake(self: Arc<Self>) {
        let id = self.id;
        let for_writing = self.for_writing;
        self.isolate.post(move |js| {
            callback(js, |js| {
                let watchers = state::<Watchers>(js);
                let on_ready =
                    watchers.callbacks.borrow().get(&id).map(|function| v8::Local::new(js, function));
                let Some(on_ready) = on_ready else { return Ok(()) };
                let for_writing = for_writing.into_js(js)?;
                Realm::of(js).invoke(js, on_ready, &[for_writing]).map(drop)
            })
        });
    }
}
