//! TCP connections whose waits park the G.

use std::io::{self, IoSlice};
use std::net::{Shutdown, SocketAddr};
use std::os::fd::AsFd;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_lite::{AsyncRead, AsyncWrite};
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, RecvFlags, SendAncillaryBuffer, SendFlags, SocketFlags, SocketType};

use super::{NetAccess, QuotaToken};
use crate::sched::{Direction, Io};

/// Connects to `address`. Every outbound TCP connection is opened here, after any lookup or redirect.
pub async fn dial(address: SocketAddr, access: NetAccess, token: QuotaToken) -> io::Result<TcpStream> {
    dial_from(None, address, access, token).await
}

/// [`dial`], from a chosen local address. That takes the address from others, so it needs the permission to listen there.
pub async fn dial_from(
    local: Option<SocketAddr>,
    address: SocketAddr,
    access: NetAccess,
    token: QuotaToken,
) -> io::Result<TcpStream> {
    access.permit.check_connect(address)?;
    let socket = match local {
        Some(local) => {
            access.permit.check_listen(local, false)?;
            bind_and_connect(local, address)?
        }
        None => mio::net::TcpStream::connect(address)?,
    };
    let stream = TcpStream::counted(socket, token)?;
    stream.0.io.when_ready(Direction::Write, outcome_of_connecting).await?;
    Ok(stream)
}

fn bind_and_connect(local: SocketAddr, address: SocketAddr) -> io::Result<mio::net::TcpStream> {
    let family = if address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
    let socket =
        net::socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)?;
    net::sockopt::set_socket_reuseaddr(&socket, true)?;
    net::bind(&socket, &local)?;
    match net::connect(&socket, &address) {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(mio::net::TcpStream::from_std(socket.into())),
        Err(error) => Err(error.into()),
    }
}

fn outcome_of_connecting(socket: &mio::net::TcpStream) -> io::Result<()> {
    if let Some(error) = socket.take_error()? {
        return Err(error);
    }
    match socket.peer_addr() {
        // Still connecting. If the attempt has failed since `take_error`, the poller will report a new event.
        Err(error) if error.kind() == io::ErrorKind::NotConnected => Err(io::ErrorKind::WouldBlock.into()),
        result => result.map(drop),
    }
}

const SEND_NOW: SendFlags = SendFlags::DONTWAIT.union(SendFlags::NOSIGNAL);

/// Reads without waiting, even if a child process that shares the socket has put it in blocking mode.
pub fn receive_now(socket: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(net::recv(socket, buffer, RecvFlags::DONTWAIT)?.0)
}

/// Writes without waiting, as [`receive_now`] reads.
pub fn send_now(socket: impl AsFd, parts: &[IoSlice]) -> io::Result<usize> {
    let parts = &parts[..parts.len().min(libc::UIO_MAXIOV as usize)];
    Ok(net::sendmsg(socket, parts, &mut SendAncillaryBuffer::default(), SEND_NOW)?)
}

/// A connection of any kind, such as TCP or TLS.
pub trait ByteStream: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> ByteStream for T {}

/// A connection, which closes with its last clone. One G at a time may read, and one may write.
#[derive(Clone)]
pub struct TcpStream(Arc<CountedSocket>);

struct CountedSocket {
    io: Io<mio::net::TcpStream>,
    token: QuotaToken,
}

impl TcpStream {
    /// Takes over a socket, such as one that a listener has accepted.
    pub fn new(socket: mio::net::TcpStream) -> io::Result<Self> {
        Self::counted(socket, None)
    }

    fn counted(socket: mio::net::TcpStream, token: QuotaToken) -> io::Result<Self> {
        Ok(Self(Arc::new(CountedSocket { io: Io::new(socket)?, token })))
    }

    pub(super) fn token(&self) -> QuotaToken {
        self.0.token.clone()
    }

    /// The socket, for its addresses and options.
    pub fn socket(&self) -> &mio::net::TcpStream {
        self.0.io.get_ref()
    }
}

impl From<Io<mio::net::TcpStream>> for TcpStream {
    fn from(io: Io<mio::net::TcpStream>) -> Self {
        Self(Arc::new(CountedSocket { io, token: None }))
    }
}

impl AsyncRead for TcpStream {
    fn poll_read(self: Pin<&mut Self>, cx: &mut Context, buffer: &mut [u8]) -> Poll<io::Result<usize>> {
        self.0.io.poll_read_with(cx, buffer.len(), |socket| receive_now(socket, buffer))
    }
}

impl AsyncWrite for TcpStream {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.0.io.poll_with(cx, Direction::Write, |socket| Ok(net::send(socket, bytes, SEND_NOW)?))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        match parts {
            // The kernel has a shorter path for `send` than for `sendmsg`.
            [only] => self.poll_write(cx, only),
            _ => self.0.io.poll_with(cx, Direction::Write, |socket| send_now(socket, parts)),
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    /// Ends the sending half only.
    fn poll_close(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(self.socket().shutdown(Shutdown::Write))
    }
}
