//! What the supervisor and a worker process say to each other.

use std::collections::BTreeMap;
use std::os::fd::RawFd;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::LogFormat;
use super::settings::{Hosts, ServerSettings, TenantSettings};
use crate::assets::AssetSettings;
use crate::permissions::{Permissions, Sandbox};

/// Quarantines and workers that drain are sure of one part in this many of the memory ceiling, between them. The main
/// worker is sure of the rest.
pub const OTHER_WORKERS_PART: u64 = 4;

/// The first thing that a worker reads.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub directory: PathBuf,
    /// The listener for clients, which only a main worker has.
    pub front_door: Option<RawFd>,
    /// A Unix listener, for requests that other workers forward.
    pub side_door: RawFd,
    /// On which it asks for its tenants' ports: see `lease.rs`.
    pub port_channel: RawFd,
    /// On which it asks for renames and links, if the kernel refuses them to it: see `moves.rs`.
    pub move_channel: Option<RawFd>,
    /// For when `server.memory` is not set.
    pub default_memory: u64,
    /// Whether it is the server's first, which makes sure that tenants can load on this host.
    pub is_first: bool,
    /// Whether it serves a developer, who is shown errors and gets every change at once.
    pub is_dev: bool,
    pub wall: Sandbox,
    pub log_format: LogFormat,
    /// Whether to write the access log to standard output.
    pub access_log: bool,
    pub shared: Shared,
}

/// The settings that are not one tenant's.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Shared {
    pub server: ServerSettings,
    pub hosts: Hosts,
}

/// From the supervisor.
#[derive(Serialize, Deserialize)]
pub enum Order {
    /// Answered with `()`, by way of sysmon and a G.
    Ping,
    /// Answered like a ping, with an `Option<String>`: why the worker cannot serve, if it cannot.
    Readiness,
    /// Any tenant's settings may have changed too.
    Configure(Box<Shared>),
    /// Loads the tenant anew. Answered with a [`Deployed`], or `None` if the tenant is no longer there.
    Reload(String),
    /// Starts the tenant's isolates, unless they are running. Answered with false if it runs in another process.
    Load(String),
    /// Loads it and throws it away. Answered with a [`Deployed`].
    Check(Box<Spec>),
    /// Answered with a `WorkerStats`.
    Stats,
    /// Answered with the reason, if the threads that it has stopped for good call for its replacement.
    Inspect,
    /// The other worker processes hold this many bytes.
    MemoryElsewhere(u64),
    /// Stop accepting, finish what is in flight within this time, and exit.
    Drain { deadline: Duration, is_last: bool },
}

/// From a worker.
#[derive(Serialize, Deserialize)]
pub enum Query {
    /// Answered with a [`Placement`].
    Place(String),
    /// This tenant has cost the process a thread. Answered with whether the tenant must leave the process.
    ThreadStopped(String),
    /// The process was told to end by someone else, or its wall keeps it from a file that has been replaced.
    Replace,
}

/// Where a tenant runs.
#[derive(Serialize, Deserialize)]
pub enum Placement {
    Here(Box<Spec>),
    /// Behind the side door with this abstract name.
    Elsewhere(String),
    /// Nowhere for this long, because it keeps crashing.
    BackedOff(Duration),
    /// Nowhere for now, because the server has run out of something.
    NoRoom(String),
    /// Its settings are wrong.
    Broken(String),
    Unknown,
}

/// All that a worker needs to run a tenant.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub name: String,
    /// The operator's choice of entry, and of static files. The paths are as they were written.
    pub main: Option<PathBuf>,
    pub assets: Option<AssetSettings>,
    pub env: BTreeMap<String, String>,
    pub permissions: Permissions,
    pub settings: TenantSettings,
}

pub type Deployed = Result<Release, String>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Release {
    pub version: String,
    pub warnings: Vec<String>,
}
