//! The store: what the server keeps for its tenants, and cannot make again. It knows nothing of V8.
//!
//! [`Store`] is the interface, and `sqlite/` and `postgres/` implement it. Only the supervisor opens a store. That process runs no
//! JavaScript, so no thread that is stopped for good can hold one of the store's locks.

mod kv;
mod postgres;
mod records;
mod round_robin;
mod sqlite;

use std::ops::Range;
use std::pin::Pin;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

pub use self::kv::{
    CpuCounter, KvCaller, KvEntry, KvOperation, KvQuotas, KvRead, KvRecord, KvWrite, MAX_KEY_BYTES,
    MAX_KEYS_TO_GET, MAX_METADATA_BYTES, MAX_NAME_BYTES, MAX_VALUE_BYTES, SMALL_READ_BYTES,
};
pub use self::postgres::{DatabaseEvent, PostgresStore, PostgresUrl, RUN_LEASE, RunClaim};
pub use self::records::{
    FileListing, NO_RECORDS, RecordChange, Revision, StoredFile, StoredRecord, TenantUsage, UsageBatch,
};
pub use self::round_robin::RoundRobin;
pub use self::sqlite::{SqliteStore, back_up, restore};

pub type StoreResult<T> = Result<T, StoreError>;
pub type StoreFuture<T> = Pin<Box<dyn Future<Output = StoreResult<T>> + Send>>;

/// No method blocks. Each queues a write before it returns, so a tenant's writes are made in the order of the calls,
/// and dropping a future cancels only a read. A write has reached the disk when its future is ready.
pub trait Store: Send + Sync {
    /// The entries that `read` finds. Fails with [`StoreError::AnswerTooLarge`] if they come to more than `max_bytes`.
    /// Reads with more than [`SMALL_READ_BYTES`] as that limit do not delay the others, which also fail with that
    /// error if they would take long.
    fn kv_read(
        &self,
        caller: KvCaller,
        namespace: String,
        read: KvRead,
        max_bytes: usize,
    ) -> StoreFuture<Vec<KvEntry>>;

    fn kv_write(&self, caller: KvCaller, namespace: String, write: KvWrite) -> StoreFuture<()>;

    /// Every tenant that has or had keys, in the order of their names. This creates no store where there is none.
    fn kv_records(&self) -> StoreFuture<Vec<KvRecord>>;

    /// The ids of a tenant's namespaces, with the number of keys in each.
    fn kv_namespaces(&self, tenant: &str) -> StoreFuture<Vec<(String, u64)>>;

    /// Sets [`KvRecord::was_removed`].
    fn kv_hold(&self, tenant: &str) -> StoreFuture<()>;

    /// Gives a tenant's data to `owner`, and ends any hold on it.
    fn kv_adopt(&self, tenant: &str, owner: Option<String>) -> StoreFuture<()>;

    /// Deletes all of a tenant's data in one step. The space may be freed later.
    fn kv_delete_all(&self, tenant: &str) -> StoreFuture<()>;

    /// The revision of all records together. Like the two methods below, this creates no store where there is none.
    fn revision(&self) -> StoreFuture<Revision>;

    /// The revision of each tenant's record.
    fn revisions(&self) -> StoreFuture<Vec<(String, Revision)>>;

    /// Those of the tenants' records that exist.
    fn read_records(&self, tenants: Vec<String>) -> StoreFuture<Vec<StoredRecord>>;

    /// Returns false if the record has changed since it was read.
    fn change_record(&self, change: RecordChange) -> StoreFuture<bool>;

    fn list_files(&self, tenant: &str) -> StoreFuture<Vec<FileListing>>;

    /// Those of the files that exist. No id may be given twice.
    fn read_files(&self, tenant: &str, ids: Vec<String>) -> StoreFuture<Vec<StoredFile>>;

    /// A file whose id the tenant has already keeps its content.
    fn write_files(&self, tenant: &str, files: Vec<StoredFile>) -> StoreFuture<()>;

    fn add_usage(&self, batch: UsageBatch) -> StoreFuture<()>;

    /// The totals of one tenant or of each, in the order of their names, over the hours that start in `hours`. That is
    /// in seconds since 1970.
    fn read_usage(
        &self,
        tenant: Option<String>,
        hours: Range<i64>,
    ) -> StoreFuture<Vec<(String, TenantUsage)>>;

    /// Finishes the queued work. Nothing may be called afterwards.
    fn close(&self) -> StoreFuture<()>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum StoreError {
    /// The data under the tenant's name may be an earlier owner's.
    #[error(
        "The data that is stored under this tenant's name is held back, since it may be an earlier owner's. The \
         operator can adopt it with POST /tenants/{0}/kv/adopt, or delete it with DELETE /tenants/{0}/kv"
    )]
    Held(String),
    /// `setting` is the quota's key in `[limits]`.
    #[error("The \"{setting}\" limit of {most} was reached")]
    OverQuota { setting: String, most: String },
    #[error("Total size of request exceeds the limit of 25MB")]
    AnswerTooLarge,
    #[error("Too many of this tenant's calls are waiting for the store")]
    Busy,
    #[error("the store has format version {found}, and this release of isoproc reads up to version {known}")]
    NewerFormat { found: i64, known: i64 },
    /// The store could not do its work, as on a full disk.
    #[error("{0}")]
    Failed(String),
}

/// Milliseconds since 1970.
pub fn unix_millis() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
}
