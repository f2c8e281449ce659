//! The supervisor's side of KV: it has the store, and answers the calls that worker processes send.

pub mod admin;
mod calls;
mod ownership;
mod permits;
pub mod stats;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::stats::KvCounts;
use super::ServeError;
use super::state::StateFolder;
use crate::sched::{self, Nanos, Wait, blocking, nanotime};
use crate::serve::log::{Level, Log, LogSubject};
use crate::store::{CpuCounter, KvRecord, SqliteStore, Store, StoreError, StoreResult};

/// The name under which `isoproc dev` keeps its project's data, so that renaming the project's folder loses nothing. No
/// tenant of a server can have it.
const DEV_TENANT: &str = ".dev";

/// How long after a call the memory that calls have freed is given back to the system.
const FREE_MEMORY_AFTER: Duration = Duration::from_secs(2);

/// How long the log keeps quiet after a failure of the store.
const QUIET: Nanos = 10_000_000_000;

pub struct KvService {
    store: Box<dyn Store>,
    /// The store's folder, for messages.
    folder: PathBuf,
    is_dev: bool,
    log: Log,
    quiet_until: AtomicU64,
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
    /// A check gets an empty store of its own, since a tenant's top level may write, and the real store may be in use.
    pub fn new(state: &StateFolder, is_check: bool, is_dev: bool, log: Log) -> Arc<Self> {
        let folder = state.store_path();
        let message = format!(
            "there was no KV store in {}, so an empty one has been made. If tenants had data, check --state",
            folder.display()
        );
        let store_log = log.clone();
        let on_creation = move || store_log.write(Level::Warn, LogSubject::default(), &message);
        let store = if is_check { SqliteStore::in_memory() } else { SqliteStore::new(&folder, on_creation) };
        Arc::new(Self {
            store: Box::new(store),
            folder,
            is_dev,
            log,
            quiet_until: 0.into(),
            tenants: Mutex::default(),
            unwritten_holds: Mutex::default(),
            will_free_memory: false.into(),
        })
    }

    /// Opens the store if there is one, and fails if it has a newer format. Any other failure may pass, and leaves
    /// the tenants that do not use KV unharmed, so it is only logged.
    pub async fn check_format(&self) -> Result<(), ServeError> {
        match self.store.kv_records().await {
            Err(error @ StoreError::NewerFormat { .. }) => Err(ServeError(format!(
                "cannot use {}: {error}. It is left as it is: run a newer release, or move it away and restore an \
                 older backup",
                self.folder.display()
            ))),
            outcome => {
                self.log_failure(&outcome);
                Ok(())
            }
        }
    }

    /// Leaves the store as one file, with every write in it.
    pub async fn close(&self) {
        self.log_failure(&self.store.close().await);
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

    /// Tells the operator if the store itself has failed, as opposed to refusing one call.
    fn log_failure<T>(&self, outcome: &StoreResult<T>) {
        if let Err(error @ (StoreError::Failed(_) | StoreError::NewerFormat { .. })) = outcome
            && nanotime() >= self.quiet_until.load(Relaxed)
        {
            self.quiet_until.store(nanotime() + QUIET, Relaxed);
            let message = format!("KV's store in {} has failed: {error}", self.folder.display());
            self.log.write(Level::Error, LogSubject::default(), &message);
        }
    }
}
