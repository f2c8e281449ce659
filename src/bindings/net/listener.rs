//! Listening sockets.

use std::os::unix::fs::PermissionsExt;
use std::path;
use std::sync::Arc;
use std::task::Poll;
use std::{fs, io};

use mio::net::{TcpListener, UnixListener};
use rustix::net;

use super::handle::{Handle, Socket};
use super::quota::take_socket;
use super::{failed, gate, is_abstract, locate_socket, socket_address};
use crate::bindings::permits::Target;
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
) -> Result<Resource<Handle>> {
    let mut open = || {
        let (address, gate) = (socket_address(&ip, port)?, gate(js));
        gate.permit.check_listen(address, reuse_port)?;
        let mut token = take_socket(js)?;
        let mut options = ListenOptions { address, backlog, ipv6_only, reuse_port };
        let socket = match &IsolateInfo::of(js).program.startup.app {
            Some(AppSetup { ports: Some(ports), .. }) if port != 0 => {
                let (socket, lease) = ports.listen(options)?;
                token = Some(Arc::new((token, lease)));
                socket
            }
            // A check leaves the port to the server that may be running, and takes any free one.
            Some(_) => {
                options.address.set_port(0);
                options.open()?
            }
            None => options.open()?,
        };
        Ok(Handle::new(Socket::TcpListener(Io::new(TcpListener::from_std(socket.into()))?), token))
    };
    open().map_err(failed("listen"))
}

/// A path that starts with a null byte is an abstract name, which has no file.
pub fn listen_unix(js: &mut Js, path: Target, backlog: i32, added_mode: u32) -> Result<Resource<Handle>> {
    let mut open = || {
        let (mut place, token) = (locate_socket(&path, FinalLink::Keep)?, take_socket(js)?);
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
        Ok(Handle::new(Socket::UnixListener { listener: Io::new(listener)?, _file: file }, token))
    };
    open().map_err(failed("listen"))
}

/// `None` if nobody is waiting. Near the limit of sockets this fails, and connections stay in the backlog.
pub fn accept(js: &mut Js, handle: Resource<Handle>) -> Result<Option<Resource<Handle>>> {
    let token = gate(js).spare_socket().map_err(failed("accept"))?;
    let socket = handle.attempt("accept", Direction::Read, |socket, cx| match socket {
        Socket::TcpListener(listener) => listener
            .poll_with(cx, Direction::Read, |listener| TcpStream::new(listener.accept()?.0).map(Socket::Tcp)),
        Socket::UnixListener { listener, .. } => listener
            .poll_with(cx, Direction::Read, |listener| Io::new(listener.accept()?.0).map(Socket::Unix)),
        _ => Poll::Ready(Err(io::ErrorKind::InvalidInput.into())),
    })?;
    Ok(socket.map(|socket| Handle::new(socket, token)))
}

/// Removes a listener's file when the listener goes.
pub struct SocketFile(Option<CheckedPath>);

impl Drop for SocketFile {
    fn drop(&mut self) {
        // Someone may have removed it already.
        _ = self.0.as_ref().map(|place| fs::remove_file(&place.path));
    }
}
