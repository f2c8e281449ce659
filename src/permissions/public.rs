//! Which addresses are on the public internet, after IANA's special-purpose address registries.
//!
//! No block in those registries counts as public, not even the few that are globally reachable: those are anycast
//! services of the network itself, which the nearest router may answer.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

pub fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|block| block.contains(&address)),
        IpAddr::V6(address) => {
            GLOBAL_UNICAST.contains(&address) && !SPECIAL_V6.iter().any(|block| block.contains(&address))
        }
    }
}

const SPECIAL_V4: [Ipv4Net; 19] = [
    v4([0, 0, 0, 0], 8),        // This network
    v4([10, 0, 0, 0], 8),       // Private
    v4([100, 64, 0, 0], 10),    // Carrier-grade NAT
    v4([127, 0, 0, 0], 8),      // Loopback
    v4([168, 63, 129, 16], 32), // In no registry: on Azure, it is the virtual machine's own host
    v4([169, 254, 0, 0], 16),   // Link-local, with most clouds' metadata services
    v4([172, 16, 0, 0], 12),    // Private
    v4([192, 0, 0, 0], 24),     // IETF protocols
    v4([192, 0, 2, 0], 24),     // Documentation
    v4([192, 31, 196, 0], 24),  // AS112
    v4([192, 52, 193, 0], 24),  // Multicast tunnels
    v4([192, 88, 99, 0], 24),   // 6to4 relays
    v4([192, 168, 0, 0], 16),   // Private
    v4([192, 175, 48, 0], 24),  // AS112
    v4([198, 18, 0, 0], 15),    // Benchmarks
    v4([198, 51, 100, 0], 24),  // Documentation
    v4([203, 0, 113, 0], 24),   // Documentation
    v4([224, 0, 0, 0], 4),      // Multicast
    v4([240, 0, 0, 0], 4),      // Reserved, and broadcast
];

/// Loopback, local, multicast, mapped, compatible and NAT64 addresses all lie outside this block.
const GLOBAL_UNICAST: Ipv6Net = v6([0x2000, 0, 0], 3);

const SPECIAL_V6: [Ipv6Net; 5] = [
    v6([0x2001, 0, 0], 23),         // IETF protocols, with Teredo
    v6([0x2001, 0xdb8, 0], 32),     // Documentation
    v6([0x2002, 0, 0], 16),         // 6to4
    v6([0x2620, 0x4f, 0x8000], 48), // AS112
    v6([0x3fff, 0, 0], 20),         // Documentation
];

const fn v4(octets: [u8; 4], prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::from_octets(octets), prefix)
}

const fn v6([first, second, third]: [u16; 3], prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(first, second, third, 0, 0, 0, 0, 0), prefix)
}
