//! Host names to addresses, by the system's resolver.

use std::ffi::{CStr, CString};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::{iter, mem, ptr};

use rustix::net::SocketAddrAny;

use crate::sched::{self, Wait};

/// The status for a lack of descriptors. It cannot clash with the resolver's own statuses, which are negative.
const NO_DESCRIPTORS: i32 = libc::EMFILE;

/// The addresses of `host`, in the resolver's order. `hints` are `getaddrinfo`'s `AI_` flags.
///
/// A lookup blocks the calling G's thread, though not its P, so a caller with a deadline must spawn a G for it.
pub fn lookup(host: &str, family: IpFamily, hints: i32) -> Result<Vec<IpAddr>, LookupError> {
    let failure = |status| LookupError { host: host.to_owned(), status };
    let name = CString::new(host).map_err(|_| failure(libc::EAI_NONAME))?;
    // SAFETY: all zeroes must be a valid `addrinfo`, and they are: it holds only integers and raw pointers.
    let blank = unsafe { mem::zeroed() };
    let wanted =
        libc::addrinfo { ai_flags: hints, ai_family: family as i32, ai_socktype: libc::SOCK_STREAM, ..blank };
    let mut list = ptr::null_mut();
    // SAFETY: `getaddrinfo` needs a NUL-terminated name and valid pointers for the hints and the result. `name` is a
    // `CString`, the other two are live locals, and the service may be null.
    let resolve = || unsafe { libc::getaddrinfo(name.as_ptr(), ptr::null(), &wanted, &mut list) };
    match sched::blocking(Wait::Io, resolve) {
        0 => {}
        // A resolver that cannot open its files or a socket may say that there is no such name.
        _ if sched::is_short_of_descriptors() => return Err(failure(NO_DESCRIPTORS)),
        status => return Err(failure(status)),
    }
    // SAFETY: the list must be read only before it is freed, and freed once. `getaddrinfo` succeeded, so `list` is a
    // valid list whose addresses match their families, and the addresses are copied out before the free.
    let addresses: Vec<_> = unsafe {
        let entries = iter::successors(list.as_ref(), |entry| entry.ai_next.as_ref());
        let addresses = entries.filter_map(|entry| address_of(entry)).collect();
        libc::freeaddrinfo(list);
        addresses
    };
    if addresses.is_empty() { Err(failure(libc::EAI_NODATA)) } else { Ok(addresses) }
}

/// The names of an address and of its port. This blocks as [`lookup`] does.
pub fn lookup_service(address: SocketAddr) -> Result<(String, String), LookupError> {
    let raw = SocketAddrAny::from(address);
    let mut host = [0u8; 1025];
    let mut service = [0u8; 32];
    // SAFETY: `getnameinfo` needs a valid address and two buffers, each with its true length, which these are.
    let resolve = || unsafe {
        libc::getnameinfo(
            raw.as_ptr().cast(),
            raw.addr_len(),
            host.as_mut_ptr().cast(),
            host.len() as u32,
            service.as_mut_ptr().cast(),
            service.len() as u32,
            libc::NI_NAMEREQD,
        )
    };
    let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy().into_owned();
    match sched::blocking(Wait::Io, resolve) {
        0 => Ok((text(&host), text(&service))),
        status => Err(LookupError { host: address.ip().to_string(), status }),
    }
}

/// Which addresses to look for.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum IpFamily {
    Any = libc::AF_UNSPEC,
    V4 = libc::AF_INET,
    V6 = libc::AF_INET6,
}

#[derive(Debug, thiserror::Error)]
#[error("getaddrinfo {} {host}", self.code())]
pub struct LookupError {
    pub host: String,
    status: i32,
}

impl LookupError {
    /// Node's name for the failure.
    pub fn code(&self) -> &'static str {
        match self.status {
            libc::EAI_NONAME | libc::EAI_NODATA => "ENOTFOUND",
            libc::EAI_AGAIN => "EAI_AGAIN",
            libc::EAI_BADFLAGS => "EAI_BADFLAGS",
            libc::EAI_FAMILY => "EAI_FAMILY",
            libc::EAI_MEMORY => "EAI_MEMORY",
            NO_DESCRIPTORS => "EMFILE",
            _ => "EAI_FAIL",
        }
    }
}

/// # Safety
/// `entry.ai_addr` must point to a valid socket address of the family `entry.ai_family`.
unsafe fn address_of(entry: &libc::addrinfo) -> Option<IpAddr> {
    match entry.ai_family {
        libc::AF_INET => {
            // SAFETY: `ai_addr` must point to a `sockaddr_in`, which the caller guarantees for `AF_INET`.
            let address = unsafe { *entry.ai_addr.cast::<libc::sockaddr_in>() };
            Some(Ipv4Addr::from(address.sin_addr.s_addr.to_ne_bytes()).into())
        }
        libc::AF_INET6 => {
            // SAFETY: `ai_addr` must point to a `sockaddr_in6`, which the caller guarantees for `AF_INET6`.
            let address = unsafe { *entry.ai_addr.cast::<libc::sockaddr_in6>() };
            Some(address.sin6_addr.s6_addr.into())
        }
        _ => None,
    }
}
