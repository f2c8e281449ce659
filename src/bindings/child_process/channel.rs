//! Reads and writes on the channel between a parent and its child, where a socket can travel with the bytes.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

use mio::net::UnixStream;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};

use crate::bindings::net::descriptor::{SocketHandle, adopt, attempt_on_unix, duplicate};
use crate::bindings::os_error::os_error;
use crate::bindings::permits::permit;
use crate::engine::native::{BufferView, Js, Resource, Result};
use crate::sched::Direction;

/// Room for one descriptor, which is the most that a message carries. The kernel closes any that do not fit.
const CONTROL_SIZE: usize = rustix::cmsg_space!(ScmRights(1));

/// Returns the number of bytes written, or `None` if the write would block. `attached` goes with the first byte.
pub fn send(
    js: &mut Js,
    channel: Resource<SocketHandle>,
    bytes: BufferView,
    attached: Option<Resource<SocketHandle>>,
) -> Result<Option<usize>> {
    permit(js).check_process("child_process")?;
    let attached = attached.map(|socket| duplicate(&socket)).transpose();
    let attached = attached.map_err(|error| os_error(error, "write", None))?;
    let attached = attached.as_ref().map(AsFd::as_fd);
    let parts = [IoSlice::new(bytes.bytes(js))];
    attempt_on_unix(&channel, "write", Direction::Write, |socket: &UnixStream| {
        let mut space = [MaybeUninit::uninit(); CONTROL_SIZE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if attached.is_some() {
            control.push(SendAncillaryMessage::ScmRights(attached.as_slice()));
        }
        Ok(net::sendmsg(socket, &parts, &mut control, SendFlags::DONTWAIT | SendFlags::NOSIGNAL)?)
    })
}

/// The number of bytes read, which is zero at the end, and the socket that came with them.
type Received = (usize, Option<Resource<SocketHandle>>);

/// Returns `None` if the read would block. A descriptor that is no stream socket, or for which there is no room, is
/// closed and left out.
pub fn receive(
    js: &mut Js,
    channel: Resource<SocketHandle>,
    mut target: BufferView,
) -> Result<Option<Received>> {
    permit(js).check_process("child_process")?;
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    let target = unsafe { target.bytes_mut() };
    let received = attempt_on_unix(&channel, "read", Direction::Read, |socket| -> io::Result<_> {
        let mut space = [MaybeUninit::uninit(); CONTROL_SIZE];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        let count = net::recvmsg(socket, &mut [IoSliceMut::new(target)], &mut control, flags)?.bytes;
        let attached = control.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Ok((count, attached))
    })?;
    Ok(received.map(|(count, attached)| (count, attached.and_then(|fd| adopt(js, fd).ok()))))
}
