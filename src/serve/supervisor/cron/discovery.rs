//! Finding every tenant's schedule, without loading any code.
//!
//! Wrangler files are tenants' input, so the supervisor only looks at their metadata. When that has changed, the tenant's
//! worker process reads them inside its sandbox.
//!
//! The timetable gets the expressions of both the version on disk and the version in memory, since only a load can tell
//! which of the two will serve. A worker process refuses an occurrence that the serving version does not have.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::sched::{self, Wait, blocking};
use crate::serve::app::{WRANGLER_NAMES, WRANGLER_POINTER, has_wrangler_file};
use crate::serve::cron::{RunOrigin, ScheduleReading, epoch_millis};
use crate::serve::log::{Level, LogSubject};
use crate::serve::protocol::{Placement, SupervisorMessage};
use crate::serve::supervisor::Supervisor;

/// How many schedules are read at once.
const BATCH: usize = 16;

/// Two writes within one tick of the file system's clock leave the same metadata. So a file that was changed less than
/// this many seconds before it was read is read again.
const SETTLING_SECONDS: i64 = 2;

/// How often a file with a mistake is read again, if it does not change.
const MISTAKE_REST: Duration = Duration::from_secs(600);

/// What was last found in each folder.
#[derive(Default)]
pub struct KnownFolders(HashMap<String, KnownFolder>);

#[derive(Default)]
struct KnownFolder {
    home: PathBuf,
    /// The operator's expressions, which replace those of the wrangler file.
    from_settings: Option<Vec<String>>,
    /// The paths that the schedule depends on. `None` if the schedule must be read again whether they change or not.
    watched: Option<Vec<WatchedPath>>,
    /// Why the schedule could not be read, as last logged.
    error: Option<String>,
    /// When to read the schedule again after an error, even if nothing has changed.
    read_again_at: Option<Instant>,
}

struct WatchedPath {
    path: PathBuf,
    /// The device, inode and ctime, or `None` if nothing is there.
    stamp: Option<(u64, u64, i64, i64)>,
}

/// A folder whose schedule may have changed.
struct ChangedFolder {
    name: String,
    /// The folder itself, which changes when a wrangler file comes or goes, the pointer to a generated file, and
    /// wrangler files that are links.
    watched: Vec<WatchedPath>,
    has_wrangler_file: bool,
}

impl Supervisor {
    /// Brings the timetable up to date.
    pub(super) async fn discover_schedules(self: &Arc<Self>, KnownFolders(known): &mut KnownFolders) {
        // While descriptors are short, a folder may seem to have gone.
        if sched::is_short_of_descriptors() {
            return;
        }
        let began = epoch_millis() / 1000;
        self.follow_catalog(known).await;
        let changed = blocking(Wait::File, || changed_folders(known));
        let mut changed = changed.into_iter().peekable();
        while changed.peek().is_some() {
            let read = |folder| sched::spawn("read schedule", self.clone().update_schedule(folder));
            for update in changed.by_ref().take(BATCH).map(read).collect::<Vec<_>>() {
                let (name, watched, error) = update.await;
                let folder = known.entry(name.clone()).or_default();
                folder.watched =
                    watched.filter(|watched| watched.iter().all(|path| path.was_settled_at(began)));
                if let Some(error) = error.as_ref().filter(|_| error != folder.error) {
                    let message = format!("its schedule cannot be read: {error}");
                    self.log.write(Level::Warn, LogSubject::tenant(&name), &message);
                }
                // An error may pass by itself. If it comes twice, it is most likely a mistake in the file.
                let rest = if error == folder.error { MISTAKE_REST } else { Duration::ZERO };
                folder.read_again_at = error.is_some().then(|| Instant::now() + rest);
                folder.error = error;
            }
        }
    }

    /// The first expression that a tenant has now.
    pub(super) async fn first_cron(self: &Arc<Self>, name: &str) -> Option<String> {
        let from_settings = self.with_catalog(|catalog| catalog.crons(name).cloned()).await;
        let crons = match from_settings {
            Some(crons) => crons,
            None => {
                let reading = self.read_schedule(name).await.ok()??;
                reading.on_disk.unwrap_or(reading.in_memory)
            }
        };
        crons.into_iter().next()
    }

    /// Makes `known` list the folders that there are now, and applies the schedules that the operator has set.
    async fn follow_catalog(&self, known: &mut HashMap<String, KnownFolder>) {
        let catalog = self.catalog.lock().await;
        let homes = catalog.homes();
        let mut state = self.cron.lock();
        known.retain(|name, _| homes.contains_key(name) || !state.note_missing(name));
        state.tenants.retain(|name, runs| runs.is_busy() || homes.contains_key(name));
        for (name, home) in homes {
            let folder = known.entry(name.clone()).or_default();
            let from_settings = catalog.crons(name);
            if from_settings.is_some() {
                state.missing.remove(name);
            }
            if from_settings != folder.from_settings.as_ref() {
                state.set_schedule(name, RunOrigin::Settings, from_settings.map_or(&[], Vec::as_slice));
                *folder = KnownFolder { from_settings: from_settings.cloned(), ..KnownFolder::default() };
            }
            if home != folder.home {
                folder.home = home;
                folder.watched = None;
            }
        }
    }

    /// Reads one tenant's schedule into the timetable. Returns the tenant's name, the paths to watch unless the schedule
    /// must be read again anyway, and what went wrong.
    async fn update_schedule(
        self: Arc<Self>,
        ChangedFolder { name, mut watched, has_wrangler_file }: ChangedFolder,
    ) -> (String, Option<Vec<WatchedPath>>, Option<String>) {
        let earlier = self.cron.lock().timetable.crons(&name);
        if !has_wrangler_file && earlier.is_empty() {
            return (name, Some(watched), None);
        }
        let ScheduleReading { on_disk, in_memory, files } = match self.read_schedule(&name).await {
            Ok(Some(reading)) => reading,
            Ok(None) => {
                self.cron.lock().note_missing(&name);
                return (name, None, None);
            }
            Err(error) => return (name, None, error),
        };
        let is_final =
            on_disk.as_ref().map_or(true, |on_disk| in_memory.iter().all(|cron| on_disk.contains(cron)));
        let error = on_disk.as_ref().err().cloned();
        // A file that cannot be read leaves the earlier schedule, so that the runs which fail for it are reported.
        let mut crons = [on_disk.unwrap_or(earlier), in_memory].concat();
        let mut seen = BTreeSet::new();
        crons.retain(|cron| seen.insert(cron.clone()));
        self.cron.lock().set_schedule(&name, RunOrigin::WranglerFile, &crons);
        blocking(Wait::File, || watched.extend(files.into_iter().map(WatchedPath::new)));
        (name, is_final.then_some(watched), error)
    }

    /// Asks the tenant's worker process. `Ok(None)` if there is no such tenant. The error has a text if the tenant's
    /// settings are wrong, and none if the trouble will pass by itself.
    async fn read_schedule(self: &Arc<Self>, name: &str) -> Result<Option<ScheduleReading>, Option<String>> {
        match self.with_catalog(|catalog| self.assign(catalog, name, None)).await {
            Ok((process, spec)) => {
                let question =
                    SupervisorMessage::ReadSchedule { tenant: spec.name, home: spec.permissions.home };
                process.link.ask(question).await.map(Some).ok_or(None)
            }
            Err(Placement::Unknown | Placement::Suspended) => Ok(None),
            Err(Placement::Broken(reason)) => Err(Some(reason)),
            Err(_) => Err(None),
        }
    }
}

/// The folders whose wrangler file decides their schedule, and may have changed. May block.
fn changed_folders(known: &HashMap<String, KnownFolder>) -> Vec<ChangedFolder> {
    let has_changed = |folder: &KnownFolder| {
        folder.from_settings.is_none()
            && (folder.read_again_at.is_some_and(|time| time <= Instant::now())
                || folder.watched.as_ref().is_none_or(|watched| watched.iter().any(WatchedPath::has_changed)))
    };
    let look_at = |(name, KnownFolder { home, .. }): (&String, &KnownFolder)| {
        let links = WRANGLER_NAMES.iter().map(|name| home.join(name)).filter(|path| path.is_symlink());
        let watched = [home.clone(), home.join(WRANGLER_POINTER)]
            .into_iter()
            .chain(links)
            .map(WatchedPath::new)
            .collect();
        ChangedFolder { name: name.clone(), watched, has_wrangler_file: has_wrangler_file(home) }
    };
    known.iter().filter(|(_, folder)| has_changed(folder)).map(look_at).collect()
}

impl WatchedPath {
    fn new(path: PathBuf) -> Self {
        Self { stamp: stamp_of(&path), path }
    }

    fn has_changed(&self) -> bool {
        stamp_of(&self.path) != self.stamp
    }

    fn was_settled_at(&self, second: i64) -> bool {
        self.stamp.is_none_or(|(_, _, changed, _)| changed + SETTLING_SECONDS <= second)
    }
}

fn stamp_of(path: &Path) -> Option<(u64, u64, i64, i64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino(), file.ctime(), file.ctime_nsec()))
}
