//! UDP sockets. No permission covers UDP, so a restricted program cannot open one.

use std::io::{self, IoSlice};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::task::Poll;

use mio::net::UdpSocket;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, SendAncillaryBuffer, SendFlags, SocketFlags, SocketType, sockopt};

use super::handle::{Socket, SocketHandle};
use super::quota::take_socket;
use super::{failed, socket_address};
use crate::bindings::permits::permit;
use crate::engine::native::{BufferView, Js, Resource, Result};
use crate::permissions::{Denied, NEVER_GRANTED, Permission};
use crate::sched::{Direction, Io};

pub fn check_may_use_udp(js: &mut Js) -> io::Result<()> {
    if permit(js).is_restricted() {
        return Err(Denied::new(Permission::Net, "UDP").because(NEVER_GRANTED).into());
    }
    Ok(())
}

pub fn open_udp(js: &mut Js, is_ipv6: bool) -> Result<Resource<SocketHandle>> {
    let mut open = || {
        check_may_use_udp(js)?;
        let token = take_socket(js)?;
        let family = if is_ipv6 { AddressFamily::INET6 } else { AddressFamily::INET };
        let socket =
            net::socket_with(family, SocketType::DGRAM, SocketFlags::NONBLOCK | SocketFlags::CLOEXEC, None)?;
        Ok(SocketHandle::new(Socket::Udp(Io::new(UdpSocket::from_std(socket.into()))?), token))
    };
    open().map_err(failed("socket"))
}

pub fn bind_udp(_: &mut Js, handle: Resource<SocketHandle>, ip: String, port: u16) -> Result<()> {
    with_udp(&handle, "bind", |socket| Ok(net::bind(socket, &socket_address(&ip, port)?)?))
}

/// Without an address, disconnects.
pub fn connect_udp(_: &mut Js, handle: Resource<SocketHandle>, ip: Option<String>, port: u16) -> Result<()> {
    with_udp(&handle, "connect", |socket| match ip {
        Some(ip) => socket.connect(socket_address(&ip, port)?),
        None => Ok(net::connect_unspec(socket)?),
    })
}

/// Sends one datagram, to the connected peer if there is no address. Returns `None` if that would block.
pub fn send_datagram(
    js: &mut Js,
    handle: Resource<SocketHandle>,
    chunks: Vec<BufferView>,
    ip: Option<String>,
    port: u16,
) -> Result<Option<usize>> {
    let target = ip.map(|ip| socket_address(&ip, port)).transpose().map_err(failed("send"))?;
    let parts: Vec<_> = BufferView::bytes_of_each(&chunks, js).map(IoSlice::new).collect();
    attempt(&handle, "send", Direction::Write, |socket| {
        let control = &mut SendAncillaryBuffer::default();
        Ok(match &target {
            Some(target) => net::sendmsg_addr(socket, target, &parts, control, SendFlags::empty()),
            None => net::sendmsg(socket, &parts, control, SendFlags::empty()),
        }?)
    })
}

/// Returns a datagram's length and its sender, or `None` if none is waiting.
pub fn receive_datagram(
    _: &mut Js,
    handle: Resource<SocketHandle>,
    mut target: BufferView,
) -> Result<Option<(usize, String, u16)>> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    let target = unsafe { target.bytes_mut() };
    let received = attempt(&handle, "recvmsg", Direction::Read, |socket| socket.recv_from(target))?;
    Ok(received.map(|(length, sender)| {
        let ip = match sender {
            SocketAddr::V6(sender) if sender.scope_id() != 0 => {
                format!("{}%{}", sender.ip(), sender.scope_id())
            }
            _ => sender.ip().to_string(),
        };
        (length, ip, sender.port())
    }))
}

pub fn set_udp_option(_: &mut Js, handle: Resource<SocketHandle>, name: String, value: u32) -> Result<()> {
    with_udp(&handle, "setsockopt", |socket| {
        let is_ipv6 = socket.local_addr()?.is_ipv6();
        let is_on = value != 0;
        Ok(match name.as_str() {
            "broadcast" => sockopt::set_socket_broadcast(socket, is_on),
            "ipv6Only" => sockopt::set_ipv6_v6only(socket, is_on),
            "multicastLoopback" if is_ipv6 => sockopt::set_ipv6_multicast_loop(socket, is_on),
            "multicastLoopback" => sockopt::set_ip_multicast_loop(socket, is_on),
            "multicastTtl" if is_ipv6 => sockopt::set_ipv6_multicast_hops(socket, value),
            "multicastTtl" => sockopt::set_ip_multicast_ttl(socket, value),
            "recvBufferSize" => sockopt::set_socket_recv_buffer_size(socket, value as usize),
            "reuseAddr" => sockopt::set_socket_reuseaddr(socket, is_on),
            "reusePort" => sockopt::set_socket_reuseport(socket, is_on),
            "sendBufferSize" => sockopt::set_socket_send_buffer_size(socket, value as usize),
            "ttl" if is_ipv6 => sockopt::set_ipv6_unicast_hops(socket, Some(value as u8)),
            "ttl" => sockopt::set_ip_ttl(socket, value),
            _ => Err(Errno::INVAL),
        }?)
    })
}

/// The sizes of the socket's buffers for receiving and for sending.
pub fn udp_buffer_sizes(_: &mut Js, handle: Resource<SocketHandle>) -> Result<(usize, usize)> {
    with_udp(&handle, "getsockopt", |socket| {
        Ok((sockopt::socket_recv_buffer_size(socket)?, sockopt::socket_send_buffer_size(socket)?))
    })
}

/// `action` is `addMembership` or `dropMembership` with a group, or `setMulticastInterface` without one. An interface
/// is named by its IPv4 address, or by the zone of an IPv6 address.
pub fn multicast(
    _: &mut Js,
    handle: Resource<SocketHandle>,
    action: String,
    group: Option<String>,
    interface: Option<String>,
) -> Result<()> {
    with_udp(&handle, "setsockopt", |socket| {
        let invalid = |_| io::Error::from(Errno::INVAL);
        let group =
            group.map(|ip| socket_address(&ip, 0).map(|group| group.ip())).transpose().map_err(invalid)?;
        let (address, index) =
            match interface.map(|ip| socket_address(&ip, 0)).transpose().map_err(invalid)? {
                Some(SocketAddr::V4(interface)) => (*interface.ip(), 0),
                Some(SocketAddr::V6(interface)) => (Ipv4Addr::UNSPECIFIED, interface.scope_id()),
                None => (Ipv4Addr::UNSPECIFIED, 0),
            };
        match (action.as_str(), group) {
            ("addMembership", Some(IpAddr::V4(group))) => socket.join_multicast_v4(&group, &address),
            ("addMembership", Some(IpAddr::V6(group))) => socket.join_multicast_v6(&group, index),
            (_, Some(IpAddr::V4(group))) => socket.leave_multicast_v4(&group, &address),
            (_, Some(IpAddr::V6(group))) => socket.leave_multicast_v6(&group, index),
            (_, None) if socket.local_addr()?.is_ipv6() => Ok(sockopt::set_ipv6_multicast_if(socket, index)?),
            (_, None) => Ok(sockopt::set_ip_multicast_if(socket, &address)?),
        }
    })
}

fn with_udp<T>(
    handle: &SocketHandle,
    syscall: &'static str,
    call: impl FnOnce(&UdpSocket) -> io::Result<T>,
) -> Result<T> {
    handle.with(syscall, |socket| match socket {
        Socket::Udp(socket) => call(socket.get_ref()),
        _ => Err(Errno::PROTOTYPE.into()),
    })
}

fn attempt<T>(
    handle: &SocketHandle,
    syscall: &'static str,
    direction: Direction,
    call: impl FnMut(&UdpSocket) -> io::Result<T>,
) -> Result<Option<T>> {
    handle.attempt(syscall, direction, |socket, cx| match socket {
        Socket::Udp(socket) => socket.poll_with(cx, direction, call),
        _ => Poll::Ready(Err(Errno::PROTOTYPE.into())),
    })
}
