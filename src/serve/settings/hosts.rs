//! Which tenant a `Host` header names.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosts {
    /// The names under `hosts`. One that starts with `*.` stands for every name under the rest.
    pub listed: HashMap<String, String>,
    /// The domains under which a host name's first label names a tenant.
    pub domains: Vec<String>,
    /// Folder names by label, for folders with capitals or accents, which a host name spells differently.
    pub labels: HashMap<String, String>,
    /// The tenants that are not reached by their names under `domains`.
    pub unlisted: HashSet<String>,
    /// The tenant of `localhost` and of every address, if there is one.
    pub local: Option<String>,
}

impl Hosts {
    /// The name of the tenant's folder, which may not exist. `host` is from [`host_of`]. The most specific rule wins.
    pub fn tenant<'a>(&'a self, host: &'a str) -> Option<&'a str> {
        let is_local = || host == "localhost" || host.ends_with(".localhost") || is_address(host);
        if let Some(tenant) = self.listed.get(host).or_else(|| self.local.as_ref().filter(|_| is_local())) {
            return Some(tenant);
        }
        let (label, mut parent) = host.split_once('.')?;
        let under = |parent: &str| match self.listed.is_empty() {
            true => None,
            false => self.listed.get(&format!("*.{parent}")).map(String::as_str),
        };
        if self.domains.iter().any(|domain| domain == parent) {
            let name = self.labels.get(label).map_or(label, String::as_str);
            return under(parent).or(Some(name).filter(|name| !self.unlisted.contains(*name)));
        }
        loop {
            if let Some(tenant) = under(parent) {
                return Some(tenant);
            }
            parent = parent.split_once('.')?.1;
        }
    }
}

/// The host in a header that is in lower case, without its port. `None` if a URL could not have that host.
pub fn host_of(header: &str) -> Option<&str> {
    let (host, port) = match header.rsplit_once(':') {
        Some(parts) if !header.ends_with(']') => parts,
        _ => (header, ""),
    };
    if !port.is_empty() && (port.starts_with('+') || port.parse::<u16>().is_err()) {
        return None;
    }
    let name = host.strip_suffix('.').unwrap_or(host);
    // The URL parser takes a name that ends in a number for an address, and checks Punycode.
    let last_label = name.rsplit('.').next().unwrap_or(name);
    let is_plain = !last_label.starts_with(|c: char| c.is_ascii_digit()) && !name.contains("xn--");
    let is_valid = match is_host_name(name) {
        true => is_plain || url::Host::parse(name).is_ok_and(|parsed| parsed.to_string() == name),
        false => host.starts_with('[') && url::Host::parse(host).is_ok(),
    };
    is_valid.then_some(name)
}

/// A host name in the form in which a client would send it.
pub fn normalize(name: &str) -> Option<String> {
    let host = url::Host::parse(name).ok()?.to_string();
    // Validate after parsing, since a dot may also be spelt `%2e` or `。`.
    host_of(&host).map(String::from)
}

/// Normalises an entry of `hosts`, which may start with `*.`.
pub fn normalize_pattern(pattern: &str) -> Option<String> {
    match pattern.strip_prefix("*.") {
        Some(domain) => normalize_domain(domain).map(|domain| format!("*.{domain}")),
        None => normalize(pattern),
    }
}

/// Normalises a domain name. `None` for an address, which can have no names under it.
pub fn normalize_domain(name: &str) -> Option<String> {
    normalize(name).filter(|domain| !is_address(domain))
}

/// The first label of the hosts that lead to a folder, if any can.
pub fn label_of(folder: &str) -> Option<String> {
    // The suffix keeps a name of digits from being read as an address.
    Some(normalize(&format!("{folder}.x"))?.strip_suffix(".x").filter(|label| !label.contains('.'))?.into())
}

/// Whether `host` is a plain host name. No label may be empty or have a slash, so the first label is safe to use as a
/// folder's name.
fn is_host_name(host: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    host.len() <= 253 && host.split('.').all(|label| !label.is_empty() && label.bytes().all(is_allowed))
}

fn is_address(host: &str) -> bool {
    host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok()
}
