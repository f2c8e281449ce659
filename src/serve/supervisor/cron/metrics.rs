//! The statistics of runs, as Prometheus reads them.

use std::collections::BTreeMap;
use std::fmt;

use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};

use super::CronStats;
use crate::serve::supervisor::metrics::sample;

type CronFigure = (&'static str, &'static str, MetricType, fn(&CronStats) -> Option<f64>);
const FIGURES: [CronFigure; 4] = [
    ("cron_run_seconds", "How long scheduled runs have taken", Counter, |stats| Some(stats.run_seconds)),
    ("cron_pending", "Scheduled runs that are going or waiting", Gauge, |stats| Some(stats.pending as f64)),
    ("cron_delay_seconds", "How late the last occurrence started", Gauge, |stats| stats.last_delay_seconds),
    ("cron_last_success_timestamp_seconds", "When a run last ended well", Gauge, |stats| stats.last_success),
];

pub fn encode_metrics(tenants: &BTreeMap<String, CronStats>, page: &mut DescriptorEncoder) -> fmt::Result {
    let mut family =
        page.encode_descriptor("cron_runs", "Scheduled runs that are over or skipped", None, Counter)?;
    for (tenant, stats) in tenants {
        for (outcome, count) in &stats.runs {
            let labels = [("tenant", tenant.as_str()), ("outcome", outcome.as_str())];
            sample(family.encode_family(&labels)?, Counter, *count as f64)?;
        }
    }
    for (name, help, kind, figure) in FIGURES {
        let mut family = page.encode_descriptor(name, help, None, kind)?;
        for (tenant, value) in tenants.iter().filter_map(|(tenant, stats)| Some((tenant, figure(stats)?))) {
            sample(family.encode_family(&[("tenant", tenant.as_str())])?, kind, value)?;
        }
    }
    Ok(())
}
