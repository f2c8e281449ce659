//! A TCP socket's addresses and options. A Unix socket has neither.

use std::io;
use std::os::fd::{AsRawFd, RawFd};

use libc::{IPPROTO_TCP, SOL_SOCKET};

use super::checked;
use super::handle::{Handle, Socket};
use crate::engine::native::{Js, Resource, Result};

/// `None` also if the peer has gone.
pub fn address(_: &mut Js, handle: Resource<Handle>, of_peer: bool) -> Result<Option<(String, u16)>> {
    let address = handle.with("getsockname", |socket| {
        Ok(match socket {
            Socket::Tcp(stream) if of_peer => stream.socket().peer_addr().ok(),
            Socket::Tcp(stream) => stream.socket().local_addr().ok(),
            Socket::TcpListener(listener) => listener.get_ref().local_addr().ok(),
            _ => None,
        })
    })?;
    Ok(address.map(|address| (address.ip().to_string(), address.port())))
}

/// Returns whether the socket has such options.
pub fn set_option(_: &mut Js, handle: Resource<Handle>, name: String, value: i32) -> Result<bool> {
    handle.with("setsockopt", |socket| {
        let (Socket::Tcp(_), fd) = (&*socket, socket.as_raw_fd()) else { return Ok(false) };
        match name.as_str() {
            "noDelay" => set(fd, IPPROTO_TCP, libc::TCP_NODELAY, value),
            "keepAlive" => set(fd, SOL_SOCKET, libc::SO_KEEPALIVE, value),
            "keepAliveDelay" => set(fd, IPPROTO_TCP, libc::TCP_KEEPIDLE, value),
            "keepAliveInterval" => set(fd, IPPROTO_TCP, libc::TCP_KEEPINTVL, value),
            "keepAliveCount" => set(fd, IPPROTO_TCP, libc::TCP_KEEPCNT, value),
            "resetOnClose" => {
                set(fd, SOL_SOCKET, libc::SO_LINGER, libc::linger { l_onoff: value, l_linger: 0 })
            }
            _ => Err(io::ErrorKind::InvalidInput.into()),
        }
        .map(|()| true)
    })
}

pub fn set<T>(fd: RawFd, level: i32, name: i32, value: T) -> io::Result<()> {
    // SAFETY: the kernel reads no more than the size that it is given.
    checked(unsafe { libc::setsockopt(fd, level, name, (&raw const value).cast(), size_of::<T>() as _) })
        .map(drop)
}
