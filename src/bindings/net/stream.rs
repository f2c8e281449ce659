//! Connected sockets.

use std::io::{self, IoSlice, Read, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::pin::Pin;
use std::task::Poll;

use futures_lite::{AsyncRead, AsyncWrite};
use mio::net::UnixStream;

use super::handle::{Handle, Socket};
use super::{checked, failed, socket_address};
use crate::engine::native::{Js, Resource, Result, View};
use crate::engine::ops::{self, OpId};
use crate::net::dial;
use crate::sched::{Direction, Io};

pub fn connect(js: &mut Js, ip: String, port: u16, done: v8::Local<v8::Function>) -> Result<OpId> {
    let connecting = async move { dial(socket_address(&ip, port)?).await.map(Socket::Tcp) };
    Ok(ops::start(js, done, async { connecting.await.map(Handle::new).map_err(failed("connect")) }))
}

/// The kernel answers at once.
pub fn connect_unix(_: &mut Js, path: PathBuf) -> Result<Resource<Handle>> {
    UnixStream::connect(path).and_then(Io::new).map(Socket::Unix).map(Handle::new).map_err(failed("connect"))
}

/// How many bytes came: zero at the end, and `None` if there are none yet.
pub fn read(_: &mut Js, handle: Resource<Handle>, mut target: View) -> Result<Option<usize>> {
    // SAFETY: this is the only view.
    let target = unsafe { target.bytes_mut() };
    handle.attempt("read", Direction::Read, |socket, cx| match socket {
        Socket::Tcp(stream) => Pin::new(stream).poll_read(cx, target),
        Socket::Unix(stream) => stream.poll_with(cx, Direction::Read, |mut stream| stream.read(target)),
        _ => not_connected(),
    })
}

/// How many bytes went, or `None` if there is no room yet.
pub fn write(_: &mut Js, handle: Resource<Handle>, chunks: Vec<View>) -> Result<Option<usize>> {
    let parts: Vec<_> = chunks.iter().map(|chunk| IoSlice::new(chunk.bytes())).collect();
    handle.attempt("write", Direction::Write, |socket, cx| match (socket, &parts[..]) {
        // `send` skips the file layer that `writev` goes through.
        (Socket::Tcp(stream), [only]) => Pin::new(stream).poll_write(cx, only),
        (Socket::Tcp(stream), parts) => Pin::new(stream).poll_write_vectored(cx, parts),
        (Socket::Unix(stream), parts) => {
            stream.poll_with(cx, Direction::Write, |mut stream| stream.write_vectored(parts))
        }
        _ => not_connected(),
    })
}

pub fn shutdown(_: &mut Js, handle: Resource<Handle>) -> Result<()> {
    handle.with("shutdown", |socket| {
        // SAFETY: the call takes no pointers.
        checked(unsafe { libc::shutdown(socket.as_raw_fd(), libc::SHUT_WR) }).map(drop)
    })
}

fn not_connected<T>() -> Poll<io::Result<T>> {
    Poll::Ready(Err(io::Error::from_raw_os_error(libc::ENOTCONN)))
}
