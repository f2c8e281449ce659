//! Opening a TCP port.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;

use rustix::net::{self, AddressFamily, SocketFlags, SocketType, sockopt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct ListenOptions {
    pub address: SocketAddr,
    pub backlog: i32,
    pub ipv6_only: bool,
    pub reuse_port: bool,
}

impl ListenOptions {
    /// A listening socket that does not block. The standard library cannot set options before it binds.
    pub fn open(&self) -> io::Result<OwnedFd> {
        let family = if self.address.is_ipv4() { AddressFamily::INET } else { AddressFamily::INET6 };
        let socket =
            net::socket_with(family, SocketType::STREAM, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)?;
        sockopt::set_socket_reuseaddr(&socket, true)?;
        sockopt::set_socket_reuseport(&socket, self.reuse_port)?;
        if self.address.is_ipv6() {
            sockopt::set_ipv6_v6only(&socket, self.ipv6_only)?;
        }
        net::bind(&socket, &self.address)?;
        net::listen(&socket, self.backlog)?;
        Ok(socket)
    }
}
