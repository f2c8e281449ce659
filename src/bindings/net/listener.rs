//! Listening sockets.

use std::net::SocketAddr;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, PathBuf};
use std::task::Poll;
use std::{fs, io};

use mio::net::{TcpListener, UnixListener};

use super::handle::{Handle, Socket};
use super::options::set;
use super::{checked, failed, socket_address};
use crate::engine::native::{Js, Resource, Result};
use crate::net::TcpStream;
use crate::sched::{Direction, Io};

pub fn listen(
    _: &mut Js,
    ip: String,
    port: u16,
    backlog: i32,
    ipv6_only: bool,
    reuse_port: bool,
) -> Result<Resource<Handle>> {
    // The standard library cannot set options before it binds.
    let open = || {
        let address = socket_address(&ip, port)?;
        let family = if address.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
        let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
        // SAFETY: the call takes no pointers, and a descriptor that it returns is ours alone.
        let socket = unsafe { OwnedFd::from_raw_fd(checked(libc::socket(family, kind, 0))?) };
        let fd = socket.as_raw_fd();
        set(fd, libc::SOL_SOCKET, libc::SO_REUSEADDR, 1)?;
        set(fd, libc::SOL_SOCKET, libc::SO_REUSEPORT, i32::from(reuse_port))?;
        if address.is_ipv6() {
            set(fd, libc::IPPROTO_IPV6, libc::IPV6_V6ONLY, i32::from(ipv6_only))?;
        }
        bind(fd, address)?;
        set_backlog(fd, backlog)?;
        Io::new(TcpListener::from_std(socket.into()))
    };
    open().map(Socket::TcpListener).map(Handle::new).map_err(failed("listen"))
}

/// A path that starts with a null byte is an abstract name, which has no file.
pub fn listen_unix(_: &mut Js, path: PathBuf, backlog: i32, added_mode: u32) -> Result<Resource<Handle>> {
    let open = || {
        let listener = UnixListener::bind(&path)?;
        let is_abstract = path.as_os_str().as_bytes().starts_with(&[0]);
        let file = SocketFile(if is_abstract { None } else { Some(path::absolute(&path)?) });
        if added_mode != 0 {
            let mode = fs::metadata(&path)?.permissions().mode();
            fs::set_permissions(&path, fs::Permissions::from_mode(mode | added_mode))?;
        }
        set_backlog(listener.as_raw_fd(), backlog)?;
        Ok(Socket::UnixListener { listener: Io::new(listener)?, _file: file })
    };
    open().map(Handle::new).map_err(failed("listen"))
}

/// `None` if nobody is waiting.
pub fn accept(_: &mut Js, handle: Resource<Handle>) -> Result<Option<Resource<Handle>>> {
    let socket = handle.attempt("accept", Direction::Read, |socket, cx| match socket {
        Socket::TcpListener(listener) => listener
            .poll_with(cx, Direction::Read, |listener| TcpStream::new(listener.accept()?.0).map(Socket::Tcp)),
        Socket::UnixListener { listener, .. } => listener
            .poll_with(cx, Direction::Read, |listener| Io::new(listener.accept()?.0).map(Socket::Unix)),
        _ => Poll::Ready(Err(io::ErrorKind::InvalidInput.into())),
    })?;
    Ok(socket.map(Handle::new))
}

/// Removes a listener's file when the listener goes.
pub struct SocketFile(Option<PathBuf>);

impl Drop for SocketFile {
    fn drop(&mut self) {
        // Someone may have removed it already.
        _ = self.0.as_ref().map(fs::remove_file);
    }
}

fn bind(fd: RawFd, address: SocketAddr) -> io::Result<()> {
    fn bind_raw<T>(fd: RawFd, address: T) -> io::Result<()> {
        // SAFETY: the kernel reads no more than the size that it is given.
        checked(unsafe { libc::bind(fd, (&raw const address).cast(), size_of::<T>() as _) }).map(drop)
    }
    let port = address.port().to_be();
    match address {
        SocketAddr::V4(address) => {
            let sin_addr = libc::in_addr { s_addr: address.ip().to_bits().to_be() };
            bind_raw(
                fd,
                libc::sockaddr_in {
                    sin_family: libc::AF_INET as _,
                    sin_port: port,
                    sin_addr,
                    sin_zero: [0; 8],
                },
            )
        }
        SocketAddr::V6(address) => bind_raw(
            fd,
            libc::sockaddr_in6 {
                sin6_family: libc::AF_INET6 as _,
                sin6_port: port,
                sin6_flowinfo: 0,
                sin6_addr: libc::in6_addr { s6_addr: address.ip().octets() },
                sin6_scope_id: address.scope_id(),
            },
        ),
    }
}

fn set_backlog(fd: RawFd, backlog: i32) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::listen(fd, backlog) }).map(drop)
}
