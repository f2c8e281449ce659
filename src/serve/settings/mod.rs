//! The operator's settings: `isoproc.toml`, each tenant's own file, and the secrets that they name.

mod catalog;
#[cfg(test)]
mod fuzz;
mod hosts;
mod keys;
mod kv;
mod listing;
mod parse;
mod stored;
#[cfg(test)]
mod tests;
mod watched;

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

pub use catalog::{Catalog, DevProject};
pub use hosts::{Hosts, host_of};
use ipnet::IpNet;
pub use kv::KvSettings;
use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};
pub use stored::{CandidateCode, StoredTenant, UnpackedVersion, UploadLimits};

use crate::dispatch::RequestLimits;
use crate::engine::Quotas;

/// `[server]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerSettings {
    /// The resident size of a worker process. By default it goes by the machine's memory.
    pub memory: Option<u64>,
    pub connections: usize,
    pub websockets: usize,
    /// How many connections and WebSockets may be open together. This is no key: it follows from `ulimit -n`.
    pub descriptors: usize,
    pub header_size: usize,
    pub header_timeout: Duration,
    pub idle_timeout: Duration,
    pub shrink_after: Duration,
    pub evict_after: Duration,
    pub drain: Duration,
    /// Bytes of compiled code in the state folder.
    pub code_cache: u64,
    /// How long a tenant's folder may be gone before its KV data is held back.
    pub kv_hold_after: Duration,
    /// Directly under these, a host name's first label names a tenant.
    pub domains: Arc<[String]>,
    /// The peers whose `X-Forwarded-*` headers are believed.
    pub trusted_proxies: Arc<[IpNet]>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            memory: None,
            connections: 10_000,
            websockets: 100_000,
            descriptors: usize::MAX,
            header_size: 32 << 10,
            header_timeout: Duration::from_secs(10),
            // Longer than nginx's 60 s, so that the proxy is the one to close.
            idle_timeout: Duration::from_secs(75),
            shrink_after: Duration::from_secs(10),
            evict_after: Duration::from_secs(600),
            drain: Duration::from_secs(30),
            code_cache: 1 << 30,
            kv_hold_after: Duration::from_secs(5),
            domains: ["localhost".into()].into(),
            trusted_proxies: Arc::default(),
        }
    }
}

/// A tenant's settings, apart from its environment and its permissions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TenantSettings {
    pub weight: NonZeroU32,
    pub isolates: usize,
    pub limits: RequestLimits,
    pub quotas: Quotas,
    /// How many calls to other tenants an isolate may have in flight.
    pub calls: usize,
    /// Bytes of log in a second.
    pub log: u64,
    /// Bytes of responses in `caches`.
    pub cache: usize,
    /// How long a run of the `scheduled` handler may take, with its `waitUntil` work.
    pub cron_wall: Duration,
}

impl Default for TenantSettings {
    fn default() -> Self {
        let limits = RequestLimits::default();
        let quotas = default_quotas();
        Self {
            weight: NonZeroU32::MIN,
            isolates: 1,
            limits,
            quotas,
            calls: 1024,
            log: 1 << 20,
            cache: 16 << 20,
            cron_wall: Duration::from_secs(15 * 60),
        }
    }
}

/// Whether a folder of this name could be a tenant.
pub fn is_tenant_name(name: &str) -> bool {
    (1..=255).contains(&name.len()) && !name.starts_with('.') && !name.contains(['/', '\0'])
}

/// How many of a process's descriptors its connections leave to the tenants and to loading them.
pub fn kept_descriptors(limit: u64) -> u64 {
    (limit / 8).max(512).min(limit / 2)
}

/// Incoming connections leave an eighth of the process's descriptors to the tenants. Where there are many, a
/// tenant's sockets may take an eighth of those, and its files half as much.
fn default_quotas() -> Quotas {
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let share = (descriptors / 64).min(1024) as usize;
    let least = Quotas::default();
    Quotas { sockets: share.max(least.sockets), files: (share / 2).max(least.files), ..least }
}
