//! Keeps a new owner of a tenant's name from inheriting its data.
//!
//! A deploy may replace every file and the folder itself, and a restore changes every inode, so nothing on the disk
//! tells a new owner from a new release. What does is time: a deploy leaves the name without a folder for a moment at
//! most. So the data of a tenant whose folder this server has seen gone for `kv_hold_after` is held back. The hold is
//! in the store, and so outlasts a restart. The time until then is not: nobody sees whether a folder comes back while
//! the server is down.

use std::collections::HashMap;
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{DEV_TENANT, KvService};
use crate::sched::{self, Wait, blocking};
use crate::serve::log::{Level, LogSubject};
use crate::serve::supervisor::Supervisor;
use crate::store::{KvRecord, StoreResult};

/// How often the folders are looked at. With thousands of tenants the period grows, to keep that to 1% of a core,
/// except while a folder may be about to come back.
const PERIOD: Duration = Duration::from_millis(200);
const LONGEST_PERIOD: Duration = Duration::from_secs(1);

/// What earlier looks at the folders have found.
#[derive(Default)]
struct SeenFolders {
    /// Whether the folder of tenants has held anything since the server started. Until then, it may await its disk.
    has_had_entries: bool,
    gone_since: HashMap<String, Instant>,
    /// When there were last several tenants' folders.
    several_at: Option<Instant>,
    /// Whether there had been several just before, when there was last any.
    had_several: bool,
    are_all_missing: bool,
}

impl Supervisor {
    pub(in crate::serve::supervisor) async fn watch_kv_owners(self: Arc<Self>) {
        self.log_held_tenants().await;
        let mut seen = SeenFolders::default();
        while !self.pool.lock().unwrap().is_stopping {
            let began = Instant::now();
            self.kv.log_failure(&self.update_holds(&mut seen).await);
            let period = (began.elapsed() * 100).clamp(PERIOD, LONGEST_PERIOD);
            sched::sleep(if seen.gone_since.is_empty() { period } else { PERIOD }).await;
        }
    }

    async fn log_held_tenants(&self) {
        let records = self.kv.records_with_keys().await.unwrap_or_default();
        let catalog = self.catalog.lock().await;
        for record in records {
            if record.is_held_from(catalog.kv_owner(&record.tenant).as_deref()) {
                let message = "its KV data is still held back, until it is adopted or deleted";
                self.log.write(Level::Warn, LogSubject::tenant(&record.tenant), message);
            }
        }
    }

    /// A tenant with no keys is watched too, since a backup may have keys of its.
    async fn update_holds(&self, seen: &mut SeenFolders) -> StoreResult<()> {
        let directory = &self.directory;
        let has_entries = || directory.read_dir().is_ok_and(|mut entries| entries.next().is_some());
        seen.has_had_entries = seen.has_had_entries || blocking(Wait::File, has_entries);
        let mut records = self.kv.store.kv_records().await?;
        records.retain(|record| record.owner.is_none() && !record.was_removed && record.tenant != DEV_TENANT);
        if records.is_empty() {
            *seen = SeenFolders { has_had_entries: seen.has_had_entries, ..SeenFolders::default() };
            return Ok(());
        }
        let watched = records.len();
        blocking(Wait::File, || records.retain(|record| is_gone(directory, &record.tenant)));
        let catalog = self.catalog.lock().await;
        let hold_after = catalog.kv_hold_after();
        let (folders, has_directory) = blocking(Wait::File, || {
            let listed = catalog.folders().iter().filter(|name| !is_gone(directory, name)).take(2).count();
            (listed.max(watched - records.len()), directory.is_dir())
        });
        drop(catalog);

        let now = Instant::now();
        if folders > 1 {
            seen.several_at = Some(now);
        }
        if folders > 0 {
            seen.had_several = seen.several_at.is_some_and(|time| now - time <= hold_after);
        }
        // That is more likely a disk that is not mounted, or a slow deploy of them all, than the end of every tenant.
        let are_all_missing = !has_directory
            || !seen.has_had_entries
            || (folders == 0 && (seen.had_several || records.len() > 1));
        if are_all_missing && !seen.are_all_missing {
            self.note(Level::Warn, "all tenants' folders are missing, so no KV data is held back for that");
        }
        seen.are_all_missing = are_all_missing;
        let earlier = std::mem::take(&mut seen.gone_since);
        for record in records.into_iter().filter(|_| !are_all_missing) {
            let since = earlier.get(&record.tenant).copied().unwrap_or(now);
            if now - since < hold_after {
                seen.gone_since.insert(record.tenant, since);
            } else if self.kv.unwritten_holds.lock().unwrap().insert(record.tenant.clone()) {
                sched::spawn("kv hold", self.kv.clone().write_hold(record));
            }
        }
        Ok(())
    }
}

impl KvService {
    /// Tries until the hold is in the store, or the operator has ended it.
    async fn write_hold(self: Arc<Self>, KvRecord { tenant, keys, .. }: KvRecord) {
        let mut written = self.store.kv_hold(&tenant);
        if keys > 0 {
            let message =
                "its folder was removed, so its KV data is held back until it is adopted or deleted";
            self.log.write(Level::Info, LogSubject::tenant(&tenant), message);
        }
        while let failure @ Err(_) = written.await {
            self.log_failure(&failure);
            sched::sleep(LONGEST_PERIOD).await;
            if !self.unwritten_holds.lock().unwrap().contains(&tenant) {
                return;
            }
            written = self.store.kv_hold(&tenant);
        }
        self.unwritten_holds.lock().unwrap().remove(&tenant);
    }
}

/// Whether a tenant is known to have no folder, or an empty one. One that only cannot be reached, as on a failing mount,
/// is not gone. This may block.
pub fn is_gone(directory: &Path, tenant: &str) -> bool {
    match directory.join(tenant).read_dir() {
        Ok(mut entries) => entries.all(|entry| entry.is_ok_and(|entry| is_leftover(&entry))),
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
    }
}

/// Whether `rm -r *` leaves the entry, and it cannot be an app. A hidden folder, such as `.output`, can.
fn is_leftover(entry: &DirEntry) -> bool {
    let name = entry.file_name();
    name == ".git"
        || (name.as_encoded_bytes().starts_with(b".") && entry.file_type().is_ok_and(|kind| kind.is_file()))
}
