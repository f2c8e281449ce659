//! Identifying the client of a request. A tenant learns the client's address from headers that the server writes, and
//! that no client can forge.

use std::net::{IpAddr, SocketAddr};

use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use ipnet::IpNet;

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// Each of these headers gets the client's address alone, since frameworks take the first address that they find.
const ADDRESS_HEADERS: [HeaderName; 3] =
    [HeaderName::from_static("cf-connecting-ip"), HeaderName::from_static("x-real-ip"), FORWARDED_FOR];

/// The address at the other end of a connection, which may be a proxy's.
pub struct ClientAddress {
    address: IpAddr,
    text: HeaderValue,
}

impl ClientAddress {
    pub fn new(address: IpAddr) -> Self {
        Self { address, text: as_header(address) }
    }

    /// Returns the client's address, and replaces all that the headers say of the client.
    pub fn identify_client(&self, headers: &mut HeaderMap, trusted_proxies: &[IpNet]) -> IpAddr {
        let is_trusted = |address: &IpAddr| trusted_proxies.iter().any(|network| network.contains(address));
        let is_proxy = is_trusted(&self.address);
        let mut client = self.address;
        let mut is_secure = false;
        if is_proxy {
            // Each proxy adds its own peer at the end, so what comes before an untrusted address may be forged.
            for hop in list(headers, FORWARDED_FOR).rev() {
                match parse_hop(hop) {
                    Some(address) if is_trusted(&client) => client = address,
                    _ => break,
                }
            }
            is_secure =
                list(headers, FORWARDED_PROTO).next().is_some_and(|it| it.eq_ignore_ascii_case("https"));
        }
        let is_unproven = |name: &&HeaderName| claims_address(name) || (!is_proxy && describes_proxy(name));
        for name in headers.keys().filter(is_unproven).cloned().collect::<Vec<_>>() {
            headers.remove(name);
        }
        let text = if client == self.address { self.text.clone() } else { as_header(client) };
        let scheme = HeaderValue::from_static(if is_secure { "https" } else { "http" });
        for name in ADDRESS_HEADERS {
            headers.insert(name, text.clone());
        }
        headers.insert(FORWARDED_PROTO, scheme);
        client
    }
}

/// Whether a header, beyond `ADDRESS_HEADERS`, is one in which libraries look for an address. A proxy passes such
/// headers on from its client unread.
fn claims_address(name: &HeaderName) -> bool {
    matches!(
        name.as_str(),
        "cf-connecting-ipv6"
            | "cf-pseudo-ipv4"
            | "client-ip"
            | "fastly-client-ip"
            | "fly-client-ip"
            | "forwarded"
            | "forwarded-for"
            | "true-client-ip"
            | "x-appengine-user-ip"
            | "x-client-ip"
            | "x-cluster-client-ip"
            | "x-forwarded"
            | "x-nf-client-connection-ip"
            | "x-original-forwarded-for"
            | "x-vercel-forwarded-for"
    )
}

fn describes_proxy(name: &HeaderName) -> bool {
    name.as_str().starts_with("x-forwarded-")
}

/// The items of a header that may have several lines. A line that is not text counts as one bad item.
fn list(headers: &HeaderMap, name: HeaderName) -> impl DoubleEndedIterator<Item = &str> {
    let lines = headers.get_all(name).into_iter().map(HeaderValue::as_bytes);
    lines
        .flat_map(|line| line.split(|&byte| byte == b','))
        .map(|item| str::from_utf8(item).unwrap_or("").trim())
}

/// Parses one item of `X-Forwarded-For`. Some proxies add the port.
fn parse_hop(text: &str) -> Option<IpAddr> {
    let address = text.parse().or_else(|_| text.parse().map(|address: SocketAddr| address.ip()));
    Some(address.ok()?.to_canonical())
}

fn as_header(address: IpAddr) -> HeaderValue {
    HeaderValue::try_from(address.to_string()).expect("an address is printable")
}
