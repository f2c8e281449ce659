//! Sockets and their listeners, names, TLS and HTTP heads.
//!
//! Only connecting and looking up are ops. Every other native makes its system call at once, and if that
//! would block, the netpoller later posts straight to the isolate's loop: a socket has no G of its own.

mod datagram;
pub(super) mod descriptor;
pub mod dns;
mod handle;
pub mod http;
mod listener;
mod options;
mod quota;
mod stream;
pub mod tls;

use std::io;
use std::net::{IpAddr, SocketAddr, SocketAddrV6};

use datagram::{
    bind_udp, connect_udp, multicast, open_udp, receive_datagram, send_datagram, set_udp_option,
    udp_buffer_sizes,
};
use descriptor::{copy, descriptor_number, open_descriptor};
use handle::{close, notify, watch};
use listener::{accept, listen, listen_unix};
use options::{address, set_option};
pub(super) use quota::net_access;
use stream::{connect, connect_unix, read, shutdown, write};

use super::os_error::os_error;
use super::permits::ScriptPath;
use crate::engine::native::{Binding, Js, Result, Throw, natives};
use crate::permissions::{Access, CheckedPath, Denied, FinalLink, NEVER_GRANTED, Permission};

pub const BINDING: Binding = Binding {
    name: "net",
    natives: natives! {
        "connect" => connect(ip, port, timeout, local_ip, local_port, done),
        "connectUnix" => connect_unix(path, done),
        "listen" => listen(ip, port, backlog, ipv6_only, reuse_port),
        "listenUnix" => listen_unix(path, backlog, added_mode),
        "watch" => watch(handle, on_ready),
        "notify" => notify(handle),
        "accept" => accept(handle),
        "read" => read(handle, target),
        "write" => write(handle, chunks),
        "shutdown" => shutdown(handle),
        "close" => close(handle),
        "address" => address(handle, of_peer),
        "setOption" => set_option(handle, name, value),
        "openUdp" => open_udp(is_ipv6),
        "bindUdp" => bind_udp(handle, ip, port),
        "connectUdp" => connect_udp(handle, ip, port),
        "sendDatagram" => send_datagram(handle, chunks, ip, port),
        "receiveDatagram" => receive_datagram(handle, target),
        "setUdpOption" => set_udp_option(handle, name, value),
        "udpBufferSizes" => udp_buffer_sizes(handle),
        "multicast" => multicast(handle, action, group, interface),
        "parseIp" => parse_ip(text),
        "openDescriptor" => open_descriptor(fd),
        "copy" => copy(handle),
        "descriptorNumber" => descriptor_number(handle),
    },
};

/// Checks the permission to use a Unix socket, which is the permission to write the socket's file. A socket with an
/// abstract name has no file, and is denied to a restricted program.
fn locate_socket(path: &ScriptPath, last: FinalLink) -> io::Result<CheckedPath> {
    if is_abstract(path) && path.permit.is_restricted() {
        return Err(Denied::new(Permission::Net, path.name().display()).because(NEVER_GRANTED).into());
    }
    path.locate(Access::Write, last)
}

fn is_abstract(path: &ScriptPath) -> bool {
    path.name().as_os_str().as_encoded_bytes().starts_with(&[0])
}

/// The address in its shortest form, and as 32 hexadecimal digits in which IPv4 is mapped into IPv6.
fn parse_ip(_: &mut Js, text: String) -> Result<Option<(String, String)>> {
    Ok(text.parse().ok().map(|ip: IpAddr| {
        let wide = match ip {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        (ip.to_string(), format!("{:032x}", wide.to_bits()))
    }))
}

/// `ip` may end in a zone, as in `fe80::1%eth0`.
fn socket_address(ip: &str, port: u16) -> io::Result<SocketAddr> {
    let (ip, zone) = ip.split_once('%').unwrap_or((ip, "0"));
    Ok(match ip.parse().map_err(|_| io::ErrorKind::InvalidInput)? {
        IpAddr::V4(ip) => (ip, port).into(),
        IpAddr::V6(ip) => {
            let name = std::ffi::CString::new(zone)?;
            // SAFETY: the name must end in a null byte, which `CString` guarantees.
            let scope = zone.parse().unwrap_or_else(|_| unsafe { libc::if_nametoindex(name.as_ptr()) });
            SocketAddrV6::new(ip, port, 0, scope).into()
        }
    })
}

fn failed(syscall: &'static str) -> impl Fn(io::Error) -> Throw {
    move |error| os_error(error, syscall, None)
}
