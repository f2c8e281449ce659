//! The kernel's record of when a socket's bytes arrived. A busy server may read them much later, and the access log
//! says how much later.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::sched::{Nanos, nanos, nanotime};

/// The one control message that `SO_TIMESTAMPNS` adds to a read.
#[repr(C)]
struct ArrivalMessage {
    header: libc::cmsghdr,
    time: libc::timespec,
}

/// Has the kernel note arrivals on each connection that comes to a TCP listener from now on.
pub fn enable(listener: impl AsFd) -> io::Result<()> {
    let on: libc::c_int = 1;
    // SAFETY: `setsockopt` needs a pointer to a value of the given size, and `on` is one.
    let result = unsafe {
        libc::setsockopt(
            listener.as_fd().as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_TIMESTAMPNS,
            (&raw const on).cast(),
            size_of_val(&on) as libc::socklen_t,
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Reads into `room`. Returns the number of bytes, and the `nanotime` at which the last of them arrived, if the kernel
/// noted that.
pub fn receive(socket: impl AsFd, room: &mut [MaybeUninit<u8>]) -> io::Result<(usize, Option<Nanos>)> {
    let mut buffer = libc::iovec { iov_base: room.as_mut_ptr().cast(), iov_len: room.len() };
    // SAFETY: both structs have only integers and pointers, for which zero is valid.
    let (mut arrival, mut message): (ArrivalMessage, libc::msghdr) = unsafe { std::mem::zeroed() };
    message.msg_iov = &raw mut buffer;
    message.msg_iovlen = 1;
    message.msg_control = (&raw mut arrival).cast();
    message.msg_controllen = size_of::<ArrivalMessage>() as _;
    // SAFETY: `recvmsg` writes to `room` and `arrival`, which outlive the call, and within the sizes that it is given.
    let count = unsafe { libc::recvmsg(socket.as_fd().as_raw_fd(), &mut message, 0) };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    if (arrival.header.cmsg_level, arrival.header.cmsg_type) != (libc::SOL_SOCKET, libc::SCM_TIMESTAMPNS) {
        return Ok((count, None));
    }
    let arrived = UNIX_EPOCH + Duration::new(arrival.time.tv_sec as u64, arrival.time.tv_nsec as u32);
    let age = SystemTime::now().duration_since(arrived).ok();
    Ok((count, age.and_then(|age| nanotime().checked_sub(nanos(age)))))
}
