//! Sockets as descriptors, for passing them between processes.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::task::Poll;

use mio::net::UnixStream;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType, sockopt};

use super::failed;
use super::handle::Socket;
pub use super::handle::SocketHandle;
use super::listener::SocketFile;
use super::quota::take_socket;
use crate::bindings::fs::duplicate_descriptor;
use crate::bindings::permits::permit;
use crate::engine::native::{Js, Resource, Result};
use crate::net::TcpStream;
use crate::sched::{Direction, Io};

/// Takes over a TCP or Unix stream socket, which may be connected or listening.
pub fn adopt(isolate: &mut v8::Isolate, fd: OwnedFd) -> io::Result<Resource<SocketHandle>> {
    if sockopt::socket_type(&fd)? != SocketType::STREAM {
        return Err(Errno::PROTOTYPE.into());
    }
    let token = take_socket(isolate)?;
    rustix::io::ioctl_fionbio(&fd, true)?;
    let is_unix = sockopt::socket_domain(&fd)? == AddressFamily::UNIX;
    let socket = match (is_unix, sockopt::socket_acceptconn(&fd)?) {
        (true, true) => Socket::UnixListener { listener: Io::new(fd.into())?, _file: SocketFile::default() },
        (true, false) => Socket::Unix(Io::new(fd.into())?),
        (false, true) => Socket::TcpListener(Io::new(fd.into())?),
        (false, false) => Socket::Tcp(TcpStream::new(fd.into())?),
    };
    Ok(SocketHandle::new(socket, token))
}

/// A socket on a copy of one of the script's descriptors, such as one that the process inherited.
pub fn open_descriptor(js: &mut Js, fd: i32) -> Result<Resource<SocketHandle>> {
    permit(js).check_process("a socket on a descriptor")?;
    duplicate_descriptor(js, fd).and_then(|fd| adopt(js, fd)).map_err(failed("open"))
}

/// A second handle on the same socket, which stays open when the first is closed.
pub fn copy(js: &mut Js, handle: Resource<SocketHandle>) -> Result<Resource<SocketHandle>> {
    permit(js).check_process("copying a socket")?;
    duplicate(&handle).and_then(|fd| adopt(js, fd)).map_err(failed("dup"))
}

pub fn duplicate(handle: &SocketHandle) -> io::Result<OwnedFd> {
    let duplicated = handle.with("dup", |socket| Ok(descriptor_of(socket).try_clone_to_owned()));
    duplicated.unwrap_or_else(|_| Err(Errno::BADF.into()))
}

/// The number of a socket's descriptor. -1 if the socket is closed, or if the program is restricted, since the kernel's
/// numbers would reveal how busy the process is.
pub fn descriptor_number(js: &mut Js, handle: Resource<SocketHandle>) -> Result<i32> {
    let number = handle.with("fileno", |socket| Ok(descriptor_of(socket).as_raw_fd()));
    Ok(number.ok().filter(|_| !permit(js).is_restricted()).unwrap_or(-1))
}

fn descriptor_of(socket: &Socket) -> BorrowedFd<'_> {
    match socket {
        Socket::Tcp(stream) => stream.socket().as_fd(),
        Socket::Udp(socket) => socket.get_ref().as_fd(),
        Socket::Unix(stream) => stream.get_ref().as_fd(),
        Socket::TcpListener(listener) => listener.get_ref().as_fd(),
        Socket::UnixListener { listener, .. } => listener.get_ref().as_fd(),
    }
}

/// [`SocketHandle::attempt`], for a call that only a connected Unix socket takes. The call is made even if the
/// netpoller has yet to report the socket as ready, so that it finds all that a child wrote before it ended.
pub fn attempt_on_unix<T>(
    handle: &SocketHandle,
    syscall: &'static str,
    direction: Direction,
    mut call: impl FnMut(&UnixStream) -> io::Result<T>,
) -> Result<Option<T>> {
    handle.attempt(syscall, direction, |socket, cx| match socket {
        Socket::Unix(stream) => match call(stream.get_ref()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => stream.poll_with(cx, direction, call),
            result => Poll::Ready(result),
        },
        _ => Poll::Ready(Err(Errno::NOTCONN.into())),
    })
}
