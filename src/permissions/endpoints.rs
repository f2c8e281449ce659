//! Sets of socket addresses, as an operator writes them.

use std::fmt::{self, Display};
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU16;
use std::str::FromStr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::public::is_public;

/// Some addresses, on one port or on all: `public`, `public:443`, `10.0.0.0/8`, `10.1.0.0/16:443`,
/// `127.0.0.1:5432` or `[::1]:80`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Endpoints {
    hosts: EndpointHosts,
    port: Option<NonZeroU16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum EndpointHosts {
    Public,
    Network(IpNet),
}

/// A text that names no [`Endpoints`].
#[derive(Debug, thiserror::Error)]
#[error(
    "'{text}' {fault}: write \"public\", an IP address or a network, with a port or without, as in \
     \"public:443\", \"127.0.0.1:5432\", \"[::1]:80\", \"10.0.0.0/8\" or \"10.1.0.0/16:443\""
)]
pub struct InvalidEndpoints {
    text: String,
    fault: &'static str,
}

impl Endpoints {
    /// Every port of every address on the public internet.
    pub const PUBLIC: Self = Self { hosts: EndpointHosts::Public, port: None };

    /// Whether `address` is in this set.
    pub fn contains(&self, address: SocketAddr) -> bool {
        let has_host = match self.hosts {
            EndpointHosts::Public => is_public(address.ip()),
            // The kernel sends to a mapped address over IPv4.
            EndpointHosts::Network(network) => network.contains(&address.ip().to_canonical()),
        };
        has_host && self.port.is_none_or(|port| port.get() == address.port())
    }
}

impl FromStr for Endpoints {
    type Err = InvalidEndpoints;

    fn from_str(text: &str) -> Result<Self, InvalidEndpoints> {
        let invalid = |fault| InvalidEndpoints { text: text.to_owned(), fault };
        let with_port =
            || text.rsplit_once(':').and_then(|(hosts, port)| Some((parse_hosts(hosts)?, Some(port))));
        let (hosts, port) = parse_hosts(text)
            .map(|hosts| (hosts, None))
            .or_else(with_port)
            .ok_or_else(|| invalid("is no address"))?;
        let port = port.map(str::parse).transpose().map_err(|_| invalid("has no port from 1 to 65535"))?;
        match hosts {
            EndpointHosts::Network(network) if network != network.trunc() => {
                Err(invalid("has bits beyond its prefix"))
            }
            EndpointHosts::Network(network) if network.addr() != network.addr().to_canonical() => {
                Err(invalid("is IPv4 written as IPv6"))
            }
            _ => Ok(Self { hosts, port }),
        }
    }
}

fn parse_hosts(text: &str) -> Option<EndpointHosts> {
    if text == "public" {
        return Some(EndpointHosts::Public);
    }
    let bare = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')).unwrap_or(text);
    bare.parse().ok().or_else(|| bare.parse::<IpAddr>().ok().map(IpNet::from)).map(EndpointHosts::Network)
}

impl Display for Endpoints {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.hosts {
            EndpointHosts::Public => f.write_str("public"),
            EndpointHosts::Network(network) if network.prefix_len() < network.max_prefix_len() => {
                network.fmt(f)
            }
            EndpointHosts::Network(IpNet::V4(host)) => host.addr().fmt(f),
            EndpointHosts::Network(IpNet::V6(host)) => write!(f, "[{}]", host.addr()),
        }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for Endpoints {
    type Error = InvalidEndpoints;

    fn try_from(text: String) -> Result<Self, InvalidEndpoints> {
        text.parse()
    }
}

impl From<Endpoints> for String {
    fn from(endpoints: Endpoints) -> Self {
        endpoints.to_string()
    }
}
