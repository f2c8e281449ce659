//! What the store keeps about uploaded tenants and their usage, as plain data.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

/// Names one state of a record, or of all records together. It is random and not a count, so that a store which has
/// been restored from a backup cannot give an old name to a new state.
pub type Revision = i64;

/// The revision of a store that has never had a record.
pub const NO_RECORDS: Revision = 0;

pub fn new_revision() -> Revision {
    fastrand::i64(1..)
}

/// One tenant's record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoredRecord {
    pub tenant: String,
    pub revision: Revision,
    /// The store does not read it.
    pub json: String,
}

/// A change that is made whole or not at all.
pub struct RecordChange {
    pub tenant: String,
    /// The change is made only if the record still has this revision, or with `None` if there is still no record.
    pub expected: Option<Revision>,
    /// `None` removes the record.
    pub json: Option<String>,
    /// The ids of the tenant's files that are to be removed. Nothing else removes a file, so a file that was seen
    /// after the record was read is still there if the change is made.
    pub unwanted_files: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct StoredFile {
    pub id: String,
    pub content: Vec<u8>,
}

pub struct FileListing {
    pub id: String,
    pub size: u64,
    /// In milliseconds since 1970.
    pub created: i64,
}

/// What a tenant has used in some period.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TenantUsage {
    pub requests: i64,
    /// The requests that were answered with a status of 500 or more.
    pub errors: i64,
    pub scheduled_runs: i64,
    pub cpu_us: i64,
    pub bytes_out: i64,
    pub kv_reads: i64,
    pub kv_writes: i64,
}

/// Usage to add to the store's.
#[derive(Clone)]
pub struct UsageBatch {
    /// Tells this run of a server from all others.
    pub server: i64,
    /// Grows with each of the server's batches. A batch that the store has had already adds nothing, so one whose
    /// answer was lost can be sent again.
    pub sequence: i64,
    /// A tenant, the start of an hour in seconds since 1970, and what was used in that hour. No two rows have the
    /// same tenant and hour.
    pub rows: Vec<(String, i64, TenantUsage)>,
}

impl TenantUsage {
    /// The figures in the order of the stores' columns.
    pub fn to_columns(self) -> [i64; 7] {
        let Self { requests, errors, scheduled_runs, cpu_us, bytes_out, kv_reads, kv_writes } = self;
        [requests, errors, scheduled_runs, cpu_us, bytes_out, kv_reads, kv_writes]
    }

    pub fn from_columns(columns: [i64; 7]) -> Self {
        let [requests, errors, scheduled_runs, cpu_us, bytes_out, kv_reads, kv_writes] = columns;
        Self { requests, errors, scheduled_runs, cpu_us, bytes_out, kv_reads, kv_writes }
    }
}

impl AddAssign for TenantUsage {
    fn add_assign(&mut self, more: Self) {
        let [own, more] = [self.to_columns(), more.to_columns()];
        *self = Self::from_columns(std::array::from_fn(|column| own[column] + more[column]));
    }
}
