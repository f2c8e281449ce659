//! KV's calls, answers and limits, as plain data.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use serde::{Deserialize, Serialize};

use super::{StoreError, StoreResult};

/// Workers' limits.
pub const MAX_KEY_BYTES: usize = 512;
pub const MAX_METADATA_BYTES: usize = 1024;
pub const MAX_VALUE_BYTES: usize = 25 << 20;
pub const MAX_KEYS_TO_GET: usize = 100;

/// The longest id of a namespace, and the longest name of an owner.
pub const MAX_NAME_BYTES: usize = 256;

/// An answer of this size takes some tens of microseconds to read and to send.
pub const SMALL_READ_BYTES: usize = 128 << 10;

/// Who makes a call. All of it comes from the operator, and none from the tenant's own files.
#[derive(Clone, Serialize, Deserialize)]
pub struct KvCaller {
    pub tenant: Arc<str>,
    /// The tenant's `owner` setting.
    pub owner: Option<Arc<str>>,
    pub quotas: KvQuotas,
    /// The store adds the CPU time of a call to this, before it answers.
    #[serde(skip)]
    pub cpu: Option<CpuCounter>,
}

/// In nanoseconds.
pub type CpuCounter = Arc<AtomicU64>;

/// How much a tenant may store, in all its namespaces together.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct KvQuotas {
    pub keys: u64,
    /// Bytes of keys, values and metadata.
    pub size: u64,
    /// Bytes of one value.
    pub value: u64,
}

impl Default for KvQuotas {
    fn default() -> Self {
        Self { keys: 1_000_000, size: 1 << 30, value: MAX_VALUE_BYTES as u64 }
    }
}

#[derive(Serialize, Deserialize)]
pub enum KvOperation {
    Read(KvRead),
    Write(KvWrite),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum KvRead {
    /// Finds those of the keys that exist.
    Get(Vec<String>),
    /// Finds entries without their values, in the order of their keys' bytes, from the first key above `after`.
    List { prefix: String, after: String, limit: u16 },
}

#[derive(Serialize, Deserialize)]
pub enum KvWrite {
    Put(KvEntry),
    Delete(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KvEntry {
    pub key: String,
    /// Between processes, a value travels beside the rest, as bytes.
    #[serde(skip)]
    pub value: Vec<u8>,
    /// JSON, which the store does not read.
    pub metadata: Option<String>,
    /// When the entry vanishes, in seconds since 1970.
    pub expiration: Option<i64>,
}

/// What the store knows of one tenant.
#[derive(Clone, Debug, PartialEq)]
pub struct KvRecord {
    pub tenant: String,
    /// The `owner` setting under which the data was written or adopted.
    pub owner: Option<String>,
    /// Whether the tenant's folder has been removed since then.
    pub was_removed: bool,
    pub keys: u64,
    pub bytes: u64,
}

impl KvQuotas {
    pub(super) fn check_value(&self, entry: &KvEntry) -> StoreResult<()> {
        if entry.value.len() as u64 <= self.value {
            return Ok(());
        }
        Err(StoreError::OverQuota { setting: "kv_value".into(), most: format!("{} bytes", self.value) })
    }

    pub(super) fn too_many_keys(&self) -> StoreError {
        StoreError::OverQuota { setting: "kv_keys".into(), most: format!("{} keys", self.keys) }
    }

    pub(super) fn too_many_bytes(&self) -> StoreError {
        StoreError::OverQuota { setting: "kv_size".into(), most: format!("{} bytes", self.size) }
    }
}

impl KvRead {
    /// The keys that start with `prefix` and are above `after`.
    pub(super) fn range_to_list(prefix: &str, after: &str) -> Range<Vec<u8>> {
        // The least key above `after` is `after` and a zero byte. No UTF-8 has the byte 0xff.
        [after.as_bytes(), &[0]].concat().max(prefix.into())..[prefix.as_bytes(), &[0xff]].concat()
    }
}

impl KvWrite {
    pub fn key(&self) -> &str {
        match self {
            Self::Put(entry) => &entry.key,
            Self::Delete(key) => key,
        }
    }

    /// The entry of a put.
    pub fn entry(&self) -> Option<&KvEntry> {
        if let Self::Put(entry) = self { Some(entry) } else { None }
    }
}

impl KvOperation {
    /// The bytes of the value that this operation writes.
    pub fn value_size(&self) -> usize {
        if let Self::Write(KvWrite::Put(entry)) = self { entry.value.len() } else { 0 }
    }

    /// About the memory that the operation's keys and value take.
    pub fn size(&self) -> usize {
        match self {
            Self::Read(KvRead::Get(keys)) => keys.iter().map(|key| size_of::<String>() + key.len()).sum(),
            Self::Read(KvRead::List { prefix, after, .. }) => prefix.len() + after.len(),
            Self::Write(KvWrite::Put(entry)) => entry.size(),
            Self::Write(KvWrite::Delete(key)) => key.len(),
        }
    }
}

impl KvEntry {
    /// The bytes that the entry counts for.
    pub fn size(&self) -> usize {
        self.key.len() + self.value.len() + self.metadata.as_ref().map_or(0, String::len)
    }
}

impl KvRecord {
    /// Whether a tenant with this `owner` setting is kept from the data. An owner that the operator has named settles
    /// the question, whatever has happened to the folder.
    pub fn is_held_from(&self, owner: Option<&str>) -> bool {
        self.keys > 0 && (self.owner.as_deref() != owner || (owner.is_none() && self.was_removed))
    }
}
