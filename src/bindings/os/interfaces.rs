//! The addresses of the network interfaces that are up.

use std::ffi::CStr;
use std::net::{IpAddr, Ipv4Addr};
use std::{io, iter, ptr};

use crate::bindings::os_error::os_error;
use crate::bindings::permits::permit;
use crate::engine::native::{Js, ObjectBuilder, Result};
use crate::sched::{self, Wait};

struct InterfaceEntry {
    name: String,
    internal: bool,
    address: Option<Address>,
    netmask: Option<Address>,
}

enum Address {
    Ip { ip: IpAddr, scope: Option<u32> },
    Hardware([u8; 6]),
}

/// Pairs of an interface's name and one of its addresses, as `os.networkInterfaces` describes it.
pub fn interfaces<'s>(js: &mut Js<'s, '_>) -> Result<Vec<(String, ObjectBuilder<'s>)>> {
    if permit(js).is_restricted() {
        return Ok(Vec::new());
    }
    let entries =
        sched::blocking(Wait::File, list).map_err(|error| os_error(error, "uv_interface_addresses", None))?;
    let mut described = Vec::new();
    for entry in &entries {
        let (Some(Address::Ip { ip, scope }), Some(Address::Ip { ip: mask, .. })) =
            (&entry.address, &entry.netmask)
        else {
            continue;
        };
        let (family, prefix) = match mask {
            IpAddr::V4(mask) => ("IPv4", mask.to_bits().count_ones()),
            IpAddr::V6(mask) => ("IPv6", mask.to_bits().count_ones()),
        };
        let mut record = ObjectBuilder::new(js)
            .with(js, "address", ip.to_string())?
            .with(js, "netmask", mask.to_string())?
            .with(js, "family", family)?
            .with(js, "mac", mac_of(&entry.name, &entries))?
            .with(js, "internal", entry.internal)?
            .with(js, "cidr", format!("{ip}/{prefix}"))?;
        if let Some(scope) = *scope {
            record = record.with(js, "scopeid", scope)?;
        }
        described.push((entry.name.clone(), record));
    }
    Ok(described)
}

/// An alias, such as `eth0:1`, has the hardware of `eth0`.
fn mac_of(name: &str, entries: &[InterfaceEntry]) -> String {
    let mac = entries.iter().find_map(|entry| match entry.address {
        Some(Address::Hardware(mac)) if name.split(':').next() == Some(&entry.name) => Some(mac),
        _ => None,
    });
    mac.unwrap_or_default().map(|byte| format!("{byte:02x}")).join(":")
}

fn list() -> io::Result<Vec<InterfaceEntry>> {
    let active = (libc::IFF_UP | libc::IFF_RUNNING) as u32;
    let mut first = ptr::null_mut();
    // SAFETY: the list and all that it points to are valid until it is freed, and are copied before that.
    unsafe {
        if libc::getifaddrs(&mut first) != 0 {
            return Err(io::Error::last_os_error());
        }
        let entries = iter::successors(first.as_ref(), |entry| entry.ifa_next.as_ref())
            .filter(|entry| entry.ifa_flags & active == active)
            .map(|entry| InterfaceEntry {
                name: CStr::from_ptr(entry.ifa_name).to_string_lossy().into(),
                internal: entry.ifa_flags & libc::IFF_LOOPBACK as u32 != 0,
                address: read_address(entry.ifa_addr),
                netmask: read_address(entry.ifa_netmask),
            })
            .collect();
        libc::freeifaddrs(first);
        Ok(entries)
    }
}

/// # Safety
/// `address` is null, or points to the structure that its family calls for.
unsafe fn read_address(address: *const libc::sockaddr) -> Option<Address> {
    // SAFETY: each cast must match the address's family, which the caller guarantees.
    unsafe {
        match i32::from(address.as_ref()?.sa_family) {
            libc::AF_INET => {
                let bits = address.cast::<libc::sockaddr_in>().read_unaligned().sin_addr.s_addr;
                Some(Address::Ip { ip: Ipv4Addr::from(bits.to_ne_bytes()).into(), scope: None })
            }
            libc::AF_INET6 => {
                let address = address.cast::<libc::sockaddr_in6>().read_unaligned();
                Some(Address::Ip { ip: address.sin6_addr.s6_addr.into(), scope: Some(address.sin6_scope_id) })
            }
            libc::AF_PACKET => address
                .cast::<libc::sockaddr_ll>()
                .read_unaligned()
                .sll_addr
                .first_chunk()
                .copied()
                .map(Address::Hardware),
            _ => None,
        }
    }
}
