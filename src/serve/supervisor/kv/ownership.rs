//! Keeps a new owner of a tenant's name from inheriting its data.
//!
//! A deploy may replace every file and the folder itself, and a restore changes every inode, so nothing on the disk
//! tells a new owner from a new release. What does is time: a deploy leaves the name without a folder for a moment at
//! most. So when a folder is seen gone, the store notes the time from which its data is held back, and only a folder
//! that is seen again before that time clears the note. The note is in the store, and so outlasts a restart.

use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::sched::{self, Wait, blocking};
use crate::serve::log::{Level, LogSubject};
use crate::serve::supervisor::Supervisor;
use crate::store::{KvRecord, StoreResult, unix_millis};

/// How often the folders are looked at. With thousands of tenants the period grows, to keep that to 1% of a core,
/// except while a folder may be about to come back.
const PERIOD: Duration = Duration::from_millis(200);
const LONGEST_PERIOD: Duration = Duration::from_secs(1);

impl Supervisor {
    pub(in crate::serve::supervisor) async fn watch_kv_owners(self: Arc<Self>) {
        let mut last_look = unix_millis();
        while !self.pool.lock().unwrap().is_stopping {
            let began = Instant::now();
            let now = unix_millis();
            let outcome = self.update_holds(last_look, now).await;
            self.kv.log_failure(&outcome);
            last_look = now;
            let period = (began.elapsed() * 100).clamp(PERIOD, LONGEST_PERIOD);
            sched::sleep(if outcome == Ok(true) { PERIOD } else { period }).await;
        }
    }

    /// Returns whether any tenant's folder is gone and may still come back in time.
    async fn update_holds(&self, last_look: i64, now: i64) -> StoreResult<bool> {
        let mut records = self.kv.store.kv_records().await?;
        records.retain(|record| record.owner.is_none());
        let are_gone: Vec<_> = blocking(Wait::File, || {
            records.iter().map(|record| is_gone(&self.directory, &record.tenant)).collect()
        });
        let mut changes = Vec::new();
        let mut may_come_back = false;
        for (KvRecord { tenant, held_from, .. }, is_gone) in records.into_iter().zip(are_gone) {
            match held_from {
                None if is_gone => {
                    let hold_after = self.catalog.lock().await.kv_hold_after();
                    changes.push(self.kv.store.kv_hold(&tenant, Some(now + hold_after.as_millis() as i64)));
                    may_come_back = true;
                }
                Some(time) if time > now && is_gone => may_come_back = true,
                Some(time) if time > now => changes.push(self.kv.store.kv_hold(&tenant, None)),
                Some(time) if time > last_look => {
                    let message =
                        "its folder was removed, so its KV data is held back until it is adopted or deleted";
                    self.log.write(Level::Info, LogSubject::tenant(&tenant), message);
                }
                _ => {}
            }
        }
        for change in changes {
            change.await?;
        }
        Ok(may_come_back)
    }
}

/// Whether a tenant is known to have no folder. One that only cannot be reached, as on a failing mount, is not gone.
/// This may block.
pub fn is_gone(directory: &Path, tenant: &str) -> bool {
    match directory.join(tenant).metadata() {
        Ok(folder) => !folder.is_dir(),
        Err(error) => error.kind() == ErrorKind::NotFound,
    }
}
