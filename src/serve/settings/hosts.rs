//! Which tenant a `Host` header names.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosts {
    /// The names under `hosts`.
    pub whole: HashMap<String, String>,
    /// For folders whose names are spelt otherwise in a host name, with capitals or accents.
    pub labels: HashMap<String, String>,
    /// The tenant of `localhost` and of every address, if there is one.
    pub local: Option<String>,
}

impl Hosts {
    /// The name of a folder, which may not exist. `None` if the header is malformed.
    pub fn tenant<'a>(&'a self, header: &'a str) -> Option<Cow<'a, str>> {
        let (host, port) = match header.rsplit_once(':') {
            Some(parts) if !header.ends_with(']') => parts,
            _ => (header, ""),
        };
        let is_ipv6 = host.starts_with('[') && url::Host::parse(host).is_ok();
        if !(is_ipv6 || is_host_name(host)) || !(port.is_empty() || port.parse::<u16>().is_ok()) {
            return None;
        }
        if host.bytes().any(|byte| byte.is_ascii_uppercase()) {
            return Some(self.lookup(&host.to_ascii_lowercase()).to_owned().into());
        }
        Some(self.lookup(host).into())
    }

    fn lookup<'a>(&'a self, host: &'a str) -> &'a str {
        let label = host.split('.').next().unwrap_or(host);
        let known = self.whole.get(host.trim_end_matches('.')).or_else(|| self.labels.get(label));
        let is_local = || host == "localhost" || host.ends_with(".localhost") || is_address(host);
        let known = known.or_else(|| self.local.as_ref().filter(|_| is_local()));
        known.map_or(label, String::as_str)
    }
}

/// As a client would send it.
pub fn normalize(name: &str) -> Option<String> {
    let host = url::Host::parse(name).ok()?.to_string();
    // Only now, since a dot may also be spelt `%2e` or `。`.
    let host = host.trim_end_matches('.').to_owned();
    (is_host_name(&host) || host.starts_with('[')).then_some(host)
}

/// The first label of the hosts that lead to a folder, if any can.
pub fn label_of(folder: &str) -> Option<String> {
    // The suffix keeps a name of digits from being read as an address.
    Some(normalize(&format!("{folder}.x"))?.strip_suffix(".x").filter(|label| !label.contains('.'))?.into())
}

/// Its first label is never empty and has no dot or slash, so it names an entry of the tenants' folder.
fn is_host_name(host: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    (1..=254).contains(&host.len()) && !host.starts_with('.') && host.bytes().all(is_allowed)
}

fn is_address(host: &str) -> bool {
    host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok()
}
