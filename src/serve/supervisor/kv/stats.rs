//! Each tenant's use of KV, for `/stats` and `/metrics`.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType::{Counter, Gauge};
use serde::Serialize;

use super::KvService;
use crate::sched::within;
use crate::store::{KvOperation, KvRead, KvWrite, StoreError, StoreResult};

/// Statistics go without the store's figures if it takes longer than this to give them.
const STORE_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Default, Serialize)]
pub struct KvStats {
    keys: u64,
    bytes: u64,
    #[serde(flatten)]
    counts: KvCounts,
}

/// A tenant's calls since the supervisor started.
#[derive(Clone, Default, Serialize)]
pub struct KvCounts {
    operations: BTreeMap<&'static str, u64>,
    /// The calls that failed, by their cause.
    errors: BTreeMap<String, u64>,
    #[serde(skip)]
    pub unanswered_bytes: usize,
}

impl KvCounts {
    /// Counts a call that holds `bytes`, and refuses it if the unanswered calls would then hold more than `most`.
    pub fn begin(&mut self, operation: &KvOperation, bytes: usize, most: usize) -> StoreResult<()> {
        let name = match operation {
            KvOperation::Read(KvRead::Get(_)) => "get",
            KvOperation::Read(KvRead::List { .. }) => "list",
            KvOperation::Write(KvWrite::Put(_)) => "put",
            KvOperation::Write(KvWrite::Delete(_)) => "delete",
        };
        *self.operations.entry(name).or_default() += 1;
        self.unanswered_bytes += bytes;
        if self.unanswered_bytes > most {
            self.end(bytes, Some(&StoreError::Busy));
            return Err(StoreError::Busy);
        }
        Ok(())
    }

    pub fn end(&mut self, bytes: usize, error: Option<&StoreError>) {
        self.unanswered_bytes -= bytes;
        let cause = match error {
            None => return,
            Some(StoreError::Held(_)) => "held",
            Some(StoreError::OverQuota { setting, .. }) => setting,
            Some(StoreError::AnswerTooLarge) => "too_large",
            Some(StoreError::Busy) => "busy",
            Some(StoreError::NewerFormat { .. } | StoreError::Failed(_)) => "store",
        };
        *self.errors.entry(cause.into()).or_default() += 1;
    }
}

impl KvService {
    /// Every tenant that has keys, or has made a call.
    pub async fn stats(&self) -> BTreeMap<String, KvStats> {
        let mut all = BTreeMap::<String, KvStats>::new();
        for record in within(STORE_TIMEOUT, self.records_with_keys()).await.into_iter().flatten().flatten() {
            all.insert(
                record.tenant,
                KvStats { keys: record.keys, bytes: record.bytes, ..KvStats::default() },
            );
        }
        for (tenant, calls) in self.tenants.lock().unwrap().iter() {
            all.entry(tenant.to_string()).or_default().counts = calls.counts.lock().unwrap().clone();
        }
        all
    }
}

pub fn encode(all: &BTreeMap<String, KvStats>, page: &mut DescriptorEncoder) -> fmt::Result {
    type Figure = fn(&KvStats) -> u64;
    let gauges: [(_, _, Figure); 2] = [
        ("kv_keys", "Keys that the tenant has in KV", |stats| stats.keys),
        ("kv_bytes", "Bytes of its keys, values and metadata", |stats| stats.bytes),
    ];
    for (name, help, figure) in gauges {
        let mut family = page.encode_descriptor(name, help, None, Gauge)?;
        for (tenant, stats) in all {
            family.encode_family(&[("tenant", tenant.as_str())])?.encode_gauge(&(figure(stats) as i64))?;
        }
    }
    let operations = all.iter().flat_map(|(tenant, stats)| {
        stats.counts.operations.iter().map(move |(operation, count)| (tenant, *operation, count))
    });
    let errors = all.iter().flat_map(|(tenant, stats)| {
        stats.counts.errors.iter().map(move |(cause, count)| (tenant, cause.as_str(), count))
    });
    for (name, help, label, counts) in [
        ("kv_operations", "KV calls that reached the store", "operation", operations.collect::<Vec<_>>()),
        ("kv_errors", "KV calls that the store refused or failed", "error", errors.collect()),
    ] {
        let mut family = page.encode_descriptor(name, help, None, Counter)?;
        for (tenant, value, count) in counts {
            family
                .encode_family(&[("tenant", tenant.as_str()), (label, value)])?
                .encode_counter::<NoLabelSet, _, u64>(count, None)?;
        }
    }
    Ok(())
}
