//! Adding up what each tenant uses in each hour, and keeping that in the store.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Supervisor;
use super::storage::Storage;
use crate::sched::{self, within};
use crate::serve::protocol::SupervisorMessage;
use crate::store::{StoreResult, TenantUsage, UsageBatch, unix_millis};

pub const HOUR_SECONDS: i64 = 3600;

/// A server that is killed loses the usage of this long at most, and of the second before.
const SAVE_PERIOD: Duration = Duration::from_secs(5);

/// How long a worker process may take to report.
const REPORT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct UsageLedger {
    /// A server on which nobody could read the figures keeps none, and so needs no store for them.
    pub is_kept: bool,
    /// By tenant, and the start of the hour.
    unsaved: Mutex<HashMap<(String, i64), TenantUsage>>,
    /// It is locked while a batch is saved.
    saving: async_lock::Mutex<SavedBatches>,
}

#[derive(Default)]
struct SavedBatches {
    count: i64,
    /// The batch that the store has not acknowledged. It is sent again as it is, since the store may have had it.
    unacknowledged: Option<UsageBatch>,
}

impl UsageLedger {
    pub fn new(is_kept: bool) -> Arc<Self> {
        Arc::new(Self { is_kept, unsaved: Mutex::default(), saving: Default::default() })
    }

    pub fn add(&self, tenant: &str, usage: TenantUsage) {
        if self.is_kept {
            let hour = unix_millis() / 1000 / HOUR_SECONDS * HOUR_SECONDS;
            *self.unsaved.lock().unwrap().entry((tenant.into(), hour)).or_default() += usage;
        }
    }

    /// Puts all that has been added so far in the store.
    pub async fn save(&self, storage: &Storage) -> StoreResult<()> {
        let mut saved = self.saving.lock().await;
        saved.send(storage).await?;
        let unsaved = std::mem::take(&mut *self.unsaved.lock().unwrap());
        if !unsaved.is_empty() {
            saved.count += 1;
            let rows = unsaved.into_iter().map(|((tenant, hour), usage)| (tenant, hour, usage)).collect();
            saved.unacknowledged =
                Some(UsageBatch { server: storage.server_id, sequence: saved.count, rows });
        }
        saved.send(storage).await
    }
}

impl SavedBatches {
    async fn send(&mut self, storage: &Storage) -> StoreResult<()> {
        if let Some(batch) = self.unacknowledged.clone() {
            storage.store.add_usage(batch).await?;
            self.unacknowledged = None;
        }
        Ok(())
    }
}

impl Supervisor {
    pub(super) async fn save_usage_regularly(self: Arc<Self>) {
        while !self.pool.lock().unwrap().is_stopping {
            self.storage.log_failure(&self.usage.save(&self.storage).await);
            sched::sleep(SAVE_PERIOD).await;
        }
    }

    /// Puts this server's usage up to now in the store.
    pub(super) async fn save_latest_usage(&self) -> StoreResult<()> {
        for process in self.processes() {
            within(REPORT_TIMEOUT, process.link.ask::<(), _>(SupervisorMessage::ReportUsage)).await;
        }
        self.usage.save(&self.storage).await
    }
}
