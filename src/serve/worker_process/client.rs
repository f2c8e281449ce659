//! Identifying the client of a request. A tenant learns the client's address from headers that the server writes, and
//! that no client can forge.

use std::net::{IpAddr, SocketAddr};

use hyper::Request;
use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use ipnet::IpNet;

use crate::dispatch::{HandlerRequest, Incoming};

const FORWARDED_FOR: &str = "x-forwarded-for";
const FORWARDED_PROTO: &str = "x-forwarded-proto";

/// Each of these headers gets the client's address alone, since frameworks take the first address that they find.
const ADDRESS_HEADERS: [&str; 3] = ["cf-connecting-ip", "x-real-ip", FORWARDED_FOR];

/// The address at the other end of a connection, which may be a proxy's.
pub struct ClientAddress {
    address: IpAddr,
    /// The headers that describe this address as the client.
    lines: String,
}

impl ClientAddress {
    pub fn new(address: IpAddr) -> Self {
        Self { address, lines: header_lines(address, false) }
    }

    /// Returns the client's address, and the request with all that its headers said of the client replaced.
    pub fn identify_client(
        &self,
        request: Request<Incoming>,
        trusted_proxies: &[IpNet],
    ) -> (IpAddr, HandlerRequest) {
        let is_trusted = |address: &IpAddr| trusted_proxies.iter().any(|network| network.contains(address));
        if !is_trusted(&self.address) {
            let is_kept = |name: &HeaderName| !describes_client(name) && !describes_proxy(name);
            return (self.address, HandlerRequest::edited(request, false, is_kept, self.lines.as_bytes()));
        }
        let mut client = self.address;
        // Each proxy adds its own peer at the end, so what comes before an untrusted address may be forged.
        for hop in list(request.headers(), FORWARDED_FOR).rev() {
            match parse_hop(hop) {
                Some(address) if is_trusted(&client) => client = address,
                _ => break,
            }
        }
        let is_secure = list(request.headers(), FORWARDED_PROTO)
            .next()
            .is_some_and(|it| it.eq_ignore_ascii_case("https"));
        let lines = header_lines(client, is_secure);
        (client, HandlerRequest::edited(request, is_secure, |name| !describes_client(name), lines.as_bytes()))
    }
}

/// The headers that the server writes, with a line for each name and each value.
fn header_lines(client: IpAddr, is_secure: bool) -> String {
    let address = client.to_string();
    let scheme = if is_secure { "https" } else { "http" };
    let headers = ADDRESS_HEADERS.map(|name| [name, "\n", &address, "\n"]);
    headers.into_iter().flatten().chain([FORWARDED_PROTO, "\n", scheme, "\n"]).collect()
}

fn describes_client(name: &HeaderName) -> bool {
    ADDRESS_HEADERS.contains(&name.as_str()) || name.as_str() == FORWARDED_PROTO || claims_address(name)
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
fn list<'a>(headers: &'a HeaderMap, name: &'static str) -> impl DoubleEndedIterator<Item = &'a str> {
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
