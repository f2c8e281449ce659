//! What a worker process counts, as plain data.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sched::{self, Nanos};

#[derive(Default, Serialize, Deserialize)]
pub struct ProcessStats {
    pub pid: u32,
    pub resident_bytes: u64,
    /// Threads that were stopped for good, and an estimate of the memory that is lost with them.
    pub stopped_threads: u64,
    pub leaked_bytes: u64,
    pub connections: u64,
    pub websockets: u64,
    /// Connections that were over the limit.
    pub connections_refused: u64,
    /// Requests that named no tenant.
    pub unrouted_requests: u64,
    pub evictions: u64,
    pub scheduler: BTreeMap<String, u64>,
    pub tenants: BTreeMap<String, TenantStats>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TenantStats {
    pub version: Option<String>,
    /// Why the version on disk failed to load, if it did.
    pub load_error: Option<String>,
    pub isolates: u64,
    pub in_flight: u64,
    /// The WebSockets that clients have open.
    pub websockets: u64,
    pub websocket_messages: u64,
    pub memory_bytes: u64,
    pub cpu_seconds: f64,
    pub preemptions: u64,
    #[serde(flatten)]
    pub request_stats: RequestStats,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RequestStats {
    pub requests: u64,
    /// How many of the requests were calls from tenants.
    pub calls_received: u64,
    /// Calls that the tenant has made through its service bindings.
    pub calls_made: u64,
    /// Requests by status class, from 1xx to 5xx.
    pub by_status_class: [u64; 5],
    /// Requests by their `isoproc-error`.
    pub errors: BTreeMap<String, u64>,
    /// How often each limit was hit.
    pub limits: BTreeMap<String, u64>,
    pub latency: LatencyHistogram,
    pub queue_delay: LatencyHistogram,
}

impl RequestStats {
    pub fn count(&mut self, status: u16, latency: Nanos, error: Option<&str>, limit: Option<&str>) {
        self.requests += 1;
        self.by_status_class[usize::from(status / 100).clamp(1, 5) - 1] += 1;
        self.latency.observe(latency);
        if let Some(error) = error {
            *self.errors.entry(error.into()).or_default() += 1;
        }
        if let Some(limit) = limit {
            self.count_limit(limit);
        }
    }

    pub fn count_limit(&mut self, limit: &str) {
        *self.limits.entry(limit.into()).or_default() += 1;
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LatencyHistogram {
    pub sum_seconds: f64,
    /// One count for each of [`BOUNDS`](Self::BOUNDS), and one for longer times.
    pub counts: [u64; LatencyHistogram::BOUNDS.len() + 1],
}

impl LatencyHistogram {
    /// The upper bounds of the buckets, in seconds.
    pub const BOUNDS: [f64; 11] = [0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0];

    pub fn observe(&mut self, time: Nanos) {
        let seconds = time as f64 / 1e9;
        self.sum_seconds += seconds;
        self.counts[Self::BOUNDS.partition_point(|&bound| bound < seconds)] += 1;
    }
}

/// The scheduler's figures that only grow. The others are gauges.
pub const SCHEDULER_COUNTERS: [&str; 6] =
    ["turns", "steals", "migrations", "preemptions", "retakes", "handoffs"];

pub fn scheduler_stats() -> BTreeMap<String, u64> {
    let stats = sched::Scheduler::current().stats();
    let counters =
        [stats.turns, stats.steals, stats.migrations, stats.preemptions, stats.retakes, stats.handoffs];
    let gauges = [
        ("procs", stats.procs),
        ("idle_procs", stats.idle_procs),
        ("threads", stats.threads),
        ("tasks", stats.tasks),
    ];
    let all =
        SCHEDULER_COUNTERS.into_iter().zip(counters).chain(gauges.map(|(name, value)| (name, value as u64)));
    all.map(|(name, value)| (name.into(), value)).collect()
}
