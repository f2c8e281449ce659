//! What the supervisor and the worker processes share about cron: the expressions, and the messages.
//!
//! `supervisor/cron/` keeps the schedules and decides what runs when. `worker_process/cron/` reads tenants' schedules
//! and carries out the runs.

mod expression;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::expression::{CronExpression, read_triggers};
use crate::dispatch::Occurrence;

/// The most expressions that one tenant may have.
pub const MAX_EXPRESSIONS: usize = 100;

/// JavaScript's dates end this many milliseconds from 1970.
const MAX_TIME: u64 = 8_640_000_000_000_000;

/// What a worker process has found out about a tenant's schedule, without loading the tenant's code.
#[derive(Serialize, Deserialize)]
pub struct ScheduleReading {
    /// The expressions in the wrangler file.
    pub on_disk: Result<Vec<String>, String>,
    /// The expressions of the version that is in memory. That version stays if the one on disk fails to load.
    pub in_memory: Vec<String>,
    /// The files that `on_disk` was read from.
    pub files: Vec<PathBuf>,
}

/// The supervisor's request that a worker process run an occurrence.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunOffer {
    /// The run's id in the logs.
    pub id: u64,
    pub tenant: String,
    pub occurrence: Occurrence,
    pub origin: RunOrigin,
}

impl RunOffer {
    /// The answer for a tenant that is not there. An occurrence is offered again for as long as the tenant keeps its
    /// schedule, since a deploy may remove its folder for a moment.
    pub fn answer_if_missing(&self) -> OfferAnswer {
        if self.origin == RunOrigin::ByHand { OfferAnswer::NotScheduled } else { OfferAnswer::Moved }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunOrigin {
    /// The tenant's wrangler file. The occurrence runs only if the version that would run it has the expression.
    WranglerFile,
    /// The operator's settings.
    Settings,
    ByHand,
}

/// A worker process's answer to a [`RunOffer`].
#[derive(Serialize, Deserialize)]
pub enum OfferAnswer {
    /// The run has started, and is over.
    Over(RunOutcome),
    /// No isolate has started on the run, because the tenant or its isolate has just moved or ended.
    Moved,
    /// No isolate has started on the run, for a reason that may last.
    CannotStart(RunOutcome),
    /// The tenant has gone, its running version does not have the expression, or another instance has the run.
    NotScheduled,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RunOutcome {
    /// [`OK`](Self::OK), or the kind of failure, such as `exception` or `cpu`.
    pub outcome: String,
    pub error: Option<String>,
    pub no_retry: bool,
}

impl RunOutcome {
    pub const OK: &str = "ok";

    pub fn failed(outcome: &str, error: impl Into<String>) -> Self {
        Self { outcome: outcome.into(), error: Some(error.into()), no_retry: false }
    }

    pub fn is_ok(&self) -> bool {
        self.outcome == Self::OK
    }
}

/// A request for a run by hand.
#[derive(Serialize, Deserialize)]
pub struct ManualRun {
    pub tenant: String,
    /// With `None`, the run gets the tenant's first expression.
    pub cron: Option<String>,
    pub time: i64,
}

/// What came of a [`ManualRun`].
#[derive(Serialize, Deserialize)]
pub enum ManualRunAnswer {
    Over(RunOutcome),
    /// Another run of the tenant is going, or is waiting to start.
    Busy,
    NoTenant,
}

impl ManualRun {
    /// Reads `cron` and `time` from a URL's query. As in wrangler, `cron` may be any text.
    pub fn from_query(tenant: &str, query: &str) -> Result<Self, String> {
        let time = match parameter(query, "time").filter(|time| !time.is_empty()) {
            Some(text) => text.parse().ok().filter(|time: &i64| time.unsigned_abs() <= MAX_TIME),
            None => Some(epoch_millis()),
        };
        let time = time.ok_or("`time` must be a whole number of milliseconds since 1970")?;
        let cron = parameter(query, "cron");
        if cron.as_ref().is_some_and(|cron| cron.len() > expression::MAX_BYTES) {
            return Err(format!("`cron` may have {} bytes", expression::MAX_BYTES));
        }
        Ok(Self { tenant: tenant.into(), cron, time })
    }
}

impl ManualRunAnswer {
    pub const BUSY: &str = "another run of this tenant is going or waiting to start, and runs do not overlap";
}

/// The first value of `name` in a URL's query.
pub fn parameter(query: &str, name: &str) -> Option<String> {
    url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// The system clock, in milliseconds since 1970.
pub fn epoch_millis() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as i64)
}

/// A time in milliseconds since 1970, as the logs write it.
pub fn format_time(time: i64) -> String {
    match chrono::DateTime::from_timestamp_millis(time) {
        Some(time) => format!("{time:?}"),
        None => time.to_string(),
    }
}
