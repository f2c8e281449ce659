//! Keeps a new owner of a tenant's name from inheriting its data.
//!
//! A deploy may replace every file and the folder itself, and a restore changes every inode, so nothing on the disk
//! tells a new owner from a new release. What does is time: a deploy leaves the name without a folder for a moment at
//! most. So the data of a tenant whose folder this server has seen gone for `kv_hold_after` is held back. The hold is
//! in the store, and so outlasts a restart. The time until then is not: nobody sees whether a folder comes back while
//! the server is down.

use std::collections::{BTreeSet, HashMap};
use std::fs::DirEntry;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{DEV_TENANT, KvService};
use crate::sched::{self, Wait, blocking};
use crate::serve::log::{Level, LogSubject};
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::uploads::OPERATORS_RECORD;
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
    /// In a fleet, the folders that this instance has had and that have not been held since.
    had: BTreeSet<String>,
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
            self.storage.log_failure(&self.update_holds(&mut seen).await);
            let period = (began.elapsed() * 100).clamp(PERIOD, LONGEST_PERIOD);
            sched::sleep(if seen.gone_since.is_empty() { period } else { PERIOD }).await;
        }
    }

    async fn log_held_tenants(&self) {
        let records = self.kv.records_with_keys().await.unwrap_or_default();
        let catalog = self.catalog.lock().await;
        for record in records.into_iter().filter(|record| record.tenant != OPERATORS_RECORD) {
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
        let mut names = self.watched_names(seen).await?;
        if names.is_empty() {
            *seen = SeenFolders { has_had_entries: seen.has_had_entries, ..SeenFolders::default() };
            return Ok(());
        }
        let watched = names.len();
        blocking(Wait::File, || names.retain(|name| is_gone(directory, name)));
        let catalog = self.catalog.lock().await;
        let hold_after = catalog.server().kv_hold_after;
        let (folders, has_directory) = blocking(Wait::File, || {
            let listed = catalog.folders().iter().filter(|name| !is_gone(directory, name)).take(2).count();
            (listed.max(watched - names.len()), directory.is_dir())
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
            || (folders == 0 && (seen.had_several || names.len() > 1));
        if are_all_missing && !seen.are_all_missing {
            self.note(Level::Warn, "all tenants' folders are missing, so no KV data is held back for that");
        }
        seen.are_all_missing = are_all_missing;
        let earlier = std::mem::take(&mut seen.gone_since);
        for name in names.into_iter().filter(|_| !are_all_missing) {
            let since = earlier.get(&name).copied().unwrap_or(now);
            if now - since < hold_after {
                seen.gone_since.insert(name, since);
            } else if self.kv.unwritten_holds.lock().unwrap().insert(name.clone()) {
                seen.had.remove(&name);
                sched::spawn("kv hold", self.kv.clone().write_hold(name));
            }
        }
        Ok(())
    }

    /// The names whose data is to be held if their folders go. An instance of a fleet may never have had the folders
    /// that others have, so it watches only its own.
    async fn watched_names(&self, seen: &mut SeenFolders) -> StoreResult<Vec<String>> {
        if self.storage.fleet.is_none() {
            let records = self.kv.store.kv_records().await?.into_iter();
            let watched =
                records.filter(|it| it.owner.is_none() && !it.was_removed && it.tenant != DEV_TENANT);
            return Ok(watched.map(|record| record.tenant).collect());
        }
        let catalog = self.catalog.lock().await;
        let mut new: Vec<_> = catalog.folders().difference(&seen.had).cloned().collect();
        drop(catalog);
        blocking(Wait::File, || new.retain(|name| !is_gone(&self.directory, name)));
        seen.had.extend(new);
        Ok(seen.had.iter().cloned().collect())
    }
}

impl KvService {
    /// Tries until the hold is in the store, or the operator has ended it.
    async fn write_hold(self: Arc<Self>, tenant: String) {
        let mut written = self.store.kv_hold(&tenant);
        let is_held = |record: &KvRecord| record.tenant == tenant && record.owner.is_none();
        if self.records_with_keys().await.is_ok_and(|records| records.iter().any(is_held)) {
            let message =
                "its folder was removed, so its KV data is held back until it is adopted or deleted";
            self.log.write(Level::Info, LogSubject::tenant(&tenant), message);
        }
        while let failure @ Err(_) = written.await {
            self.storage.log_failure(&failure);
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
