//! The supervisor's side of KV: it answers the calls that worker processes send.

pub mod admin;
mod calls;
mod ownership;
pub mod stats;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::stats::KvCounts;
use super::storage::Storage;
use super::usage::UsageLedger;
use crate::sched::{self, Wait, blocking};
use crate::serve::log::Log;
use crate::store::{CpuCounter, KvRecord, Store, StoreResult};

/// The name under which `isoproc dev` keeps its project's data, so that renaming the project's folder loses nothing. No
/// tenant of a server can have it.
const DEV_TENANT: &str = ".dev";

/// How long after a call the memory that calls have freed is given back to the system.
const FREE_MEMORY_AFTER: Duration = Duration::from_secs(2);

pub struct KvService {
    store: Arc<dyn Store>,
    storage: Arc<Storage>,
    usage: Arc<UsageLedger>,
    is_dev: bool,
    log: Log,
    /// Every tenant that has made a call.
    tenants: Mutex<HashMap<Arc<str>, Arc<TenantCalls>>>,
    /// The tenants whose data is held, though the store has yet to record that.
    unwritten_holds: Mutex<HashSet<String>>,
    will_free_memory: AtomicBool,
}

#[derive(Default)]
struct TenantCalls {
    counts: Mutex<KvCounts>,
    /// The store's time for the tenant that no answer has carried yet.
    uncharged_cpu: CpuCounter,
}

impl KvService {
    pub fn new(storage: Arc<Storage>, usage: Arc<UsageLedger>, is_dev: bool, log: Log) -> Arc<Self> {
        Arc::new(Self {
            store: storage.store.clone(),
            storage,
            usage,
            is_dev,
            log,
            tenants: Mutex::default(),
            unwritten_holds: Mutex::default(),
            will_free_memory: false.into(),
        })
    }

    /// The tenants that have keys.
    async fn records_with_keys(&self) -> StoreResult<Vec<KvRecord>> {
        let mut records = self.store.kv_records().await?;
        records.retain(|record| record.keys > 0);
        Ok(records)
    }

    fn calls_of(&self, tenant: &Arc<str>) -> Arc<TenantCalls> {
        self.tenants.lock().unwrap().entry(tenant.clone()).or_default().clone()
    }

    /// By itself, the C allocator gives back only what is free at the end of its heaps.
    fn free_memory_soon(self: &Arc<Self>) {
        if !self.will_free_memory.swap(true, Relaxed) {
            let service = self.clone();
            sched::spawn("kv memory", async move {
                sched::sleep(FREE_MEMORY_AFTER).await;
                service.will_free_memory.store(false, Relaxed);
                // SAFETY: `malloc_trim` has no preconditions.
                blocking(Wait::File, || unsafe { libc::malloc_trim(0) });
            });
        }
    }
}
