//! Connected sockets.

use std::io::{self, IoSlice};
use std::net::Shutdown;
use std::pin::Pin;
use std::task::Poll;
use std::time::Duration;

use futures_lite::{AsyncRead, AsyncWrite};
use mio::net::UnixStream;

use super::handle::{Socket, SocketHandle};
use super::quota::to_token;
use super::{failed, locate_socket, net_access, socket_address};
use crate::bindings::permits::ScriptPath;
use crate::engine::budget::{self, Counted};
use crate::engine::native::{BufferView, Js, Resource, Result};
use crate::engine::ops::{self, OpId};
use crate::net::{dial_from, receive_now, send_now};
use crate::permissions::FinalLink;
use crate::sched::{Direction, Io, within};

/// Connects over TCP. `done` gets no socket if `timeout` milliseconds pass. Time spent waiting at the limit of
/// sockets does not count.
pub fn connect(
    js: &mut Js,
    ip: String,
    port: u16,
    timeout: Option<u32>,
    local_ip: Option<String>,
    local_port: u16,
    done: v8::Local<v8::Function>,
) -> Result<OpId> {
    let net_access = net_access(js);
    let queued = socket_address(&ip, port).and_then(|address| {
        // `dial` checks the permission too, but checking here lets a denied connection fail without waiting for the
        // socket quota.
        net_access.permit.check_connect(address)?;
        Ok((address, net_access.wait_for_socket()))
    });
    let connecting = async move {
        let (address, token) = queued?;
        let local = local_ip.map(|ip| socket_address(&ip, local_port)).transpose()?;
        let dialling = dial_from(local, address, net_access, token.await?);
        let outcome = match timeout {
            Some(timeout) => within(Duration::from_millis(timeout.into()), dialling).await,
            None => Some(dialling.await),
        };
        outcome.transpose().map(|stream| stream.map(|stream| SocketHandle::new(Socket::Tcp(stream), None)))
    };
    Ok(ops::start(js, done, async { connecting.await.map_err(failed("connect")) }))
}

/// Connects to a Unix socket. The kernel answers at once, so the connection is made before this call returns,
/// unless the socket quota is used up.
pub fn connect_unix(js: &mut Js, path: ScriptPath, done: v8::Local<v8::Function>) -> Result<OpId> {
    let open = move |quota_permit| {
        let connect = || {
            let place = locate_socket(&path, FinalLink::Follow)?;
            let token = to_token(quota_permit)?;
            Ok(SocketHandle::new(Socket::Unix(Io::new(UnixStream::connect(&place.path)?)?), token))
        };
        connect().map_err(failed("connect"))
    };
    Ok(match budget::claim(js, Counted::Sockets).granted_now() {
        Ok(quota_permit) => ops::start(js, done, std::future::ready(open(Ok(quota_permit)))),
        Err(claim) => ops::start(js, done, async move { open(claim.granted().await) }),
    })
}

/// Returns the number of bytes read: zero at the end of the stream, and `None` if the read would block.
pub fn read(_: &mut Js, handle: Resource<SocketHandle>, mut target: BufferView) -> Result<Option<usize>> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    let target = unsafe { target.bytes_mut() };
    handle.attempt("read", Direction::Read, |socket, cx| match socket {
        Socket::Tcp(stream) => Pin::new(stream).poll_read(cx, target),
        Socket::Unix(stream) => stream.poll_with(cx, Direction::Read, |stream| receive_now(stream, target)),
        _ => not_connected(),
    })
}

/// Returns the number of bytes written, or `None` if the write would block.
pub fn write(js: &mut Js, handle: Resource<SocketHandle>, chunks: Vec<BufferView>) -> Result<Option<usize>> {
    let parts: Vec<_> = BufferView::bytes_of_each(&chunks, js).map(IoSlice::new).collect();
    handle.attempt("write", Direction::Write, |socket, cx| match (socket, &parts[..]) {
        // `send` skips the file layer that `writev` goes through.
        (Socket::Tcp(stream), [only]) => Pin::new(stream).poll_write(cx, only),
        (Socket::Tcp(stream), parts) => Pin::new(stream).poll_write_vectored(cx, parts),
        (Socket::Unix(stream), parts) => {
            stream.poll_with(cx, Direction::Write, |stream| send_now(stream, parts))
        }
        _ => not_connected(),
    })
}

pub fn shutdown(_: &mut Js, handle: Resource<SocketHandle>) -> Result<()> {
    handle.with("shutdown", |socket| match socket {
        Socket::Tcp(stream) => stream.socket().shutdown(Shutdown::Write),
        Socket::Unix(stream) => stream.get_ref().shutdown(Shutdown::Write),
        _ => Err(io::Error::from_raw_os_error(libc::ENOTCONN)),
    })
}

fn not_connected<T>() -> Poll<io::Result<T>> {
    Poll::Ready(Err(io::Error::from_raw_os_error(libc::ENOTCONN)))
}
