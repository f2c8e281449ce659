//! Listening sockets.

use std::os::unix::fs::PermissionsExt;
use std::path;
use std::sync::Arc;
use std::task::Poll;
use std::{fs, io};

use mio::net::{TcpListener, UnixListener};
use rustix::net;

use super::handle::{Socket, SocketHandle};
use super::quota::take_socket;
use super::{failed, is_abstract, locate_socket, net_access, socket_address};
use crate::bindings::permits::ScriptPath;
use crate::engine::native::{Js, Resource, Result};
use crate::net::{ListenOptions, TcpStream};
use crate::permissions::{Access, CheckedPath, FinalLink};
use crate::program::AppSetup;
use crate::program::IsolateInfo;
use crate::sched::{Direction, Io};

pub fn listen(
    js: &mut Js,
    ip: String,
    port: u16,
    backlog: i32,
    ipv6_only: bool,
    reuse_port: bool,
) -> Result<Resource<SocketHandle>> {
    let mut open = || {
        let address = socket_address(&ip, port)?;
        let net_access = net_access(js);
        net_access.permit.check_listen(address, reuse_port)?;
        let mut token = take_socket(js)?;
        let mut options = ListenOptions { address, backlog, ipv6_only, reuse_port };
        let socket = match &IsolateInfo::of(js).program.startup.app {
            Some(AppSetup { ports: Some(ports), .. }) if port != 0 => {
                let (socket, lease) = ports.listen(options)?;
                token = Some(Arc::new((token, lease)));
                socket
            }
            // When an app is only being checked, a running server may hold the port, so listen on any free port.
            Some(_) => {
                options.address.set_port(0);
                options.open()?
            }
            None => options.open()?,
        };
        Ok(SocketHandle::new(Socket::TcpListener(Io::new(TcpListener::from_std(socket.into()))?), token))
    };
    open().map_err(failed("listen"))
}

/// A path that starts with a null byte is an abstract name, which has no file.
pub fn listen_unix(
    js: &mut Js,
    path: ScriptPath,
    backlog: i32,
    added_mode: u32,
) -> Result<Resource<SocketHandle>> {
    let mut open = || {
        let mut place = locate_socket(&path, FinalLink::Keep)?;
        let token = take_socket(js)?;
        let listener = UnixListener::bind(&place.path)?;
        let file = if is_abstract(&path) {
            SocketFile(None)
        } else {
            place.path = path::absolute(&place.path)?;
            SocketFile(Some(place))
        };
        if added_mode != 0 {
            let place = path.locate(Access::Write, FinalLink::Follow)?;
            let mode = fs::metadata(&place.path)?.permissions().mode() | added_mode;
            fs::set_permissions(&place.path, fs::Permissions::from_mode(path.permit.mode(mode)))?;
        }
        net::listen(&listener, backlog)?;
        Ok(SocketHandle::new(Socket::UnixListener { listener: Io::new(listener)?, _file: file }, token))
    };
    open().map_err(failed("listen"))
}

/// Accepts a connection, or returns `None` if none is waiting. Near the limit of sockets the call fails, and
/// connections stay in the backlog.
pub fn accept(js: &mut Js, handle: Resource<SocketHandle>) -> Result<Option<Resource<SocketHandle>>> {
    let token = net_access(js).spare_socket().map_err(failed("accept"))?;
    let socket = handle.attempt("accept", Direction::Read, |socket, cx| match socket {
        Socket::TcpListener(listener) => listener
            .poll_with(cx, Direction::Read, |listener| TcpStream::new(listener.accept()?.0).map(Socket::Tcp)),
        Socket::UnixListener { listener, .. } => listener
            .poll_with(cx, Direction::Read, |listener| Io::new(listener.accept()?.0).map(Socket::Unix)),
        _ => Poll::Ready(Err(io::ErrorKind::InvalidInput.into())),
    })?;
    Ok(socket.map(|socket| SocketHandle::new(socket, token)))
}

/// Removes a Unix listener's socket file when the listener is dropped.
#[derive(Default)]
pub struct SocketFile(Option<CheckedPath>);

impl Drop for SocketFile {
    fn drop(&mut self) {
        // The error is ignored, since the file may have been removed already.
        if let Some(place) = &self.0 {
            _ = fs::remove_file(&place.path);
        }
    }
}
