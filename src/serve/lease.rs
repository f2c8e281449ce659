//! How a worker process gets a tenant's listening socket from the supervisor.
//!
//! The worker process makes a pair of sockets, and sends one end with its request. The answer comes back on that pair,
//! with the listening socket attached. The worker process keeps its end, the *lease*, for as long as it listens, so the
//! supervisor sees the end of a lease even if the worker process is killed.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, SocketFlags, SocketType,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::net::ListenOptions;

#[derive(Serialize, Deserialize)]
pub struct PortRequest {
    pub tenant: String,
    pub options: ListenOptions,
}

/// The error's number, if the port could not be opened.
pub type PortAnswer = Option<i32>;

pub type Lease = OwnedFd;

pub fn socket_pair() -> io::Result<(OwnedFd, OwnedFd)> {
    Ok(net::socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?)
}

/// Asks the supervisor for a listening socket, and blocks until it answers.
pub fn request(channel: &OwnedFd, request: &PortRequest) -> io::Result<(OwnedFd, Lease)> {
    let (lease, other_end) = socket_pair()?;
    send(channel.as_fd(), request, Some(other_end.as_fd()))?;
    drop(other_end);
    match receive::<PortAnswer>(lease.as_fd())? {
        Some((None, Some(socket))) => Ok((socket, lease)),
        Some((Some(errno), _)) => Err(io::Error::from_raw_os_error(errno)),
        // The kernel drops a descriptor for which its receiver has no room.
        _ => Err(Errno::MFILE.into()),
    }
}

pub fn send(socket: BorrowedFd, message: &impl Serialize, attached: Option<BorrowedFd>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if attached.is_some() {
        control.push(SendAncillaryMessage::ScmRights(attached.as_slice()));
    }
    let bytes = serde_json::to_vec(message)?;
    retry_on_intr(|| net::sendmsg(socket, &[IoSlice::new(&bytes)], &mut control, SendFlags::NOSIGNAL))?;
    Ok(())
}

/// Receives a message and any descriptor attached to it. `None` once the other end has closed.
pub fn receive<T: DeserializeOwned>(socket: BorrowedFd) -> io::Result<Option<(T, Option<OwnedFd>)>> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut bytes = [0; 4096];
    let receive =
        || net::recvmsg(socket, &mut [IoSliceMut::new(&mut bytes)], &mut control, RecvFlags::CMSG_CLOEXEC);
    let size = retry_on_intr(receive)?.bytes;
    let attached = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    if size == 0 {
        return Ok(None);
    }
    Ok(Some((serde_json::from_slice(&bytes[..size])?, attached)))
}
