//! Which addresses a restricted program may dial, and listen on.

use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use super::Permissions;

impl Permissions {
    /// `is_local` tells whether an address is one of this machine's.
    pub(super) fn may_connect(&self, mut address: SocketAddr, is_local: impl Fn(SocketAddr) -> bool) -> bool {
        // The kernel takes an unspecified destination for loopback.
        match address.ip().to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
            _ => {}
        }
        let ip = address.ip().to_canonical();
        let reaches = |listener: IpAddr| {
            listener == ip || listener.is_unspecified() && (ip.is_loopback() || is_local(address))
        };
        self.connect.iter().any(|granted| granted.contains(address))
            && !self.never_on(address.port()).any(reaches)
    }

    /// Refuses every address on the port of a listener in `never`, because a more specific listener would take that
    /// one's connections.
    pub(super) fn may_listen(&self, address: SocketAddr) -> bool {
        self.listen.iter().any(|granted| granted.contains(address))
            && self.never_on(address.port()).next().is_none()
    }

    fn never_on(&self, port: u16) -> impl Iterator<Item = IpAddr> {
        self.never.iter().filter(move |never| never.port() == port).map(|never| never.ip().to_canonical())
    }
}

/// Whether `address` is one of this machine's. It tries to bind the address, which sends nothing. Any failure but
/// `EADDRNOTAVAIL` counts as local.
pub fn is_local(mut address: SocketAddr) -> bool {
    address.set_ip(address.ip().to_canonical());
    address.set_port(0);
    !UdpSocket::bind(address).is_err_and(|error| error.kind() == ErrorKind::AddrNotAvailable)
}
