//! A TCP socket's addresses and options. A Unix socket has neither.

use std::time::Duration;

use rustix::io::Errno;
use rustix::net::sockopt;

use super::handle::{Socket, SocketHandle};
use crate::engine::native::{Js, Resource, Result};

/// The local or the peer's address. Returns `None` for a Unix socket, and if the peer has disconnected.
pub fn address(_: &mut Js, handle: Resource<SocketHandle>, of_peer: bool) -> Result<Option<(String, u16)>> {
    let address = handle.with("getsockname", |socket| {
        Ok(match socket {
            Socket::Tcp(stream) if of_peer => stream.socket().peer_addr().ok(),
            Socket::Tcp(stream) => stream.socket().local_addr().ok(),
            Socket::Udp(socket) if of_peer => socket.get_ref().peer_addr().ok(),
            Socket::Udp(socket) => socket.get_ref().local_addr().ok(),
            Socket::TcpListener(listener) => listener.get_ref().local_addr().ok(),
            _ => None,
        })
    })?;
    Ok(address.map(|address| (address.ip().to_string(), address.port())))
}

/// Sets a TCP option. Returns false if the socket is not a TCP stream.
pub fn set_option(_: &mut Js, handle: Resource<SocketHandle>, name: String, value: i32) -> Result<bool> {
    handle.with("setsockopt", |socket| {
        let Socket::Tcp(stream) = socket else { return Ok(false) };
        let socket = stream.socket();
        let is_on = value != 0;
        let count = value.cast_unsigned();
        match name.as_str() {
            "noDelay" => sockopt::set_tcp_nodelay(socket, is_on),
            "keepAlive" => sockopt::set_socket_keepalive(socket, is_on),
            "keepAliveDelay" => sockopt::set_tcp_keepidle(socket, Duration::from_secs(count.into())),
            "keepAliveInterval" => sockopt::set_tcp_keepintvl(socket, Duration::from_secs(count.into())),
            "keepAliveCount" => sockopt::set_tcp_keepcnt(socket, count),
            "resetOnClose" => sockopt::set_socket_linger(socket, is_on.then_some(Duration::ZERO)),
            "typeOfService" if socket.local_addr()?.is_ipv6() => sockopt::set_ipv6_tclass(socket, count),
            "typeOfService" => sockopt::set_ip_tos(socket, count as u8),
            _ => Err(Errno::INVAL),
        }?;
        Ok(true)
    })
}
