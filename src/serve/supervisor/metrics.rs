//! Statistics as Prometheus reads them.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;
use serde::Serialize;

use super::cron::{self, CronStats};
use super::kv::{self, stats::KvStats};
use crate::serve::stats::{LatencyHistogram, ProcessStats, RequestStats, SCHEDULER_COUNTERS, TenantStats};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Default, Serialize)]
pub struct MetricsSnapshot {
    pub uptime_seconds: f64,
    pub worker_restarts: u64,
    pub worker_processes: u64,
    /// The strikes of each quarantined tenant.
    pub strikes: BTreeMap<String, u64>,
    pub kv: BTreeMap<String, KvStats>,
    pub cron: BTreeMap<String, CronStats>,
    #[serde(flatten)]
    pub main: ProcessStats,
}

pub fn render(snapshot: MetricsSnapshot) -> String {
    let mut registry = Registry::with_prefix("isoproc");
    let mut page = String::new();
    registry.register_collector(Box::new(snapshot));
    text::encode(&mut page, &registry).expect("a string takes whatever is written");
    page
}

type Figure = (&'static str, &'static str, MetricType, fn(&TenantStats) -> f64);
const FIGURES: [Figure; 9] = [
    ("cpu_seconds", "CPU time of the tenant and all that it starts", Counter, |tenant| tenant.cpu_seconds),
    ("preemptions", "Turns that were made to give way", Counter, |tenant| tenant.preemptions as f64),
    ("memory_bytes", "What its isolates have of their budgets", Gauge, |tenant| tenant.memory_bytes as f64),
    ("isolates", "Isolates that take requests", Gauge, |tenant| tenant.isolates as f64),
    ("requests_in_flight", "Requests that are queued or started", Gauge, |tenant| tenant.in_flight as f64),
    ("websockets", "WebSockets that clients have open", Gauge, |tenant| tenant.websockets as f64),
    ("websocket_messages", "Messages that it took from WebSockets", Counter, |tenant| {
        tenant.websocket_messages as f64
    }),
    ("calls_made", "Calls through its service bindings", Counter, |it| it.request_stats.calls_made as f64),
    ("calls_received", "Requests that were calls", Counter, |it| it.request_stats.calls_received as f64),
];

type Breakdown = (&'static str, &'static str, &'static str, fn(&RequestStats) -> BTreeMap<String, u64>);
const BREAKDOWNS: [Breakdown; 3] = [
    ("requests", "Requests that are over", "status", |request_stats| {
        let classes = (1..).zip(request_stats.by_status_class).filter(|(_, count)| *count > 0);
        classes.map(|(class, count)| (format!("{class}xx"), count)).collect()
    }),
    ("errors", "Requests that failed, by their isoproc-error", "error", |request_stats| {
        request_stats.errors.clone()
    }),
    ("limit_hits", "How often each limit was hit", "limit", |request_stats| request_stats.limits.clone()),
];

type Distribution = (&'static str, &'static str, fn(&RequestStats) -> &LatencyHistogram);
const DISTRIBUTIONS: [Distribution; 2] = [
    ("request_latency_seconds", "From a request's arrival until its response starts", |request_stats| {
        &request_stats.latency
    }),
    ("queue_delay_seconds", "From a request's arrival until its handler is called", |request_stats| {
        &request_stats.queue_delay
    }),
];

impl Collector for MetricsSnapshot {
    fn encode(&self, mut page: DescriptorEncoder) -> fmt::Result {
        let main = &self.main;
        for (name, help, kind, value) in [
            ("worker_restarts", "Replacements of the main worker process", Counter, self.worker_restarts),
            (
                "worker_processes",
                "Worker processes, with quarantines and those that drain",
                Gauge,
                self.worker_processes,
            ),
            ("resident_bytes", "The main worker's resident size", Gauge, main.resident_bytes),
            (
                "stopped_threads",
                "The main worker's threads that are stopped for good",
                Gauge,
                main.stopped_threads,
            ),
            ("leaked_bytes", "The memory that is lost with its stopped threads", Gauge, main.leaked_bytes),
            ("connections", "Open connections", Gauge, main.connections),
            (
                "connections_refused",
                "Connections that were over the limit",
                Counter,
                main.connections_refused,
            ),
            ("unrouted_requests", "Requests that named no tenant", Counter, main.unrouted_requests),
            ("tenants", "Tenants that are in memory", Gauge, main.tenants.len() as u64),
            ("evictions", "Tenants that were evicted", Counter, main.evictions),
        ] {
            sample(page.encode_descriptor(name, help, None, kind)?, kind, value as f64)?;
        }
        for (name, value) in &main.scheduler {
            let kind = if SCHEDULER_COUNTERS.contains(&name.as_str()) { Counter } else { Gauge };
            let help = format!("The scheduler's count of {name}");
            let name = format!("sched_{name}");
            sample(page.encode_descriptor(&name, &help, None, kind)?, kind, *value as f64)?;
        }
        let mut family =
            page.encode_descriptor("strikes", "Strikes of a tenant that is kept apart", None, Gauge)?;
        for (tenant, strikes) in &self.strikes {
            sample(family.encode_family(&[("tenant", tenant.as_str())])?, Gauge, *strikes as f64)?;
        }
        kv::stats::encode(&self.kv, &mut page)?;
        cron::encode_metrics(&self.cron, &mut page)?;
        encode_tenants(&main.tenants, page)
    }
}

fn encode_tenants(tenants: &BTreeMap<String, TenantStats>, mut page: DescriptorEncoder) -> fmt::Result {
    let tenants = || tenants.iter().map(|(name, stats)| (("tenant", name.as_str()), stats));
    for (name, help, kind, figure) in FIGURES {
        let mut family = page.encode_descriptor(name, help, None, kind)?;
        tenants()
            .try_for_each(|(tenant, stats)| sample(family.encode_family(&[tenant])?, kind, figure(stats)))?;
    }
    for (name, help, label, counts) in BREAKDOWNS {
        let mut family = page.encode_descriptor(name, help, None, Counter)?;
        for (tenant, stats) in tenants() {
            for (value, count) in counts(&stats.request_stats) {
                family
                    .encode_family(&[tenant, (label, &value)])?
                    .encode_counter::<NoLabelSet, _, u64>(&count, None)?;
            }
        }
    }
    for (name, help, histogram) in DISTRIBUTIONS {
        let mut family = page.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for (tenant, stats) in tenants() {
            let LatencyHistogram { sum_seconds, counts } = histogram(&stats.request_stats);
            let buckets: Vec<_> =
                LatencyHistogram::BOUNDS.into_iter().chain([f64::INFINITY]).zip(*counts).collect();
            family.encode_family(&[tenant])?.encode_histogram::<NoLabelSet>(
                *sum_seconds,
                counts.iter().sum(),
                &buckets,
                None,
            )?;
        }
    }
    Ok(())
}

pub fn sample(mut encoder: MetricEncoder, kind: MetricType, value: f64) -> fmt::Result {
    match kind {
        Counter => encoder.encode_counter::<NoLabelSet, _, u64>(&value, None),
        _ => encoder.encode_gauge(&value),
    }
}

impl fmt::Debug for MetricsSnapshot {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Snapshot").finish_non_exhaustive()
    }
}
