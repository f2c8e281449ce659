//! A tenant that is in memory: the version that it runs, and whether that is still the one on disk.

use std::num::NonZeroU32;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::Server;
use super::journal::Journal;
use super::ports::TenantPorts;
use super::refresh;
use super::rejected::Rejected;
use super::version::Version;
use crate::dispatch::{Dispatcher, EventObserver, Failure, RequestLimits};
use crate::loader::LoadedFile;
use crate::net::cache::HttpCache;
use crate::sched::{Group, Nanos, Spawn, Wait, blocking, nanotime, within};
use crate::serve::stats::TenantStats;

/// A request looks at the tenant's files if none has for this long, plus a little for each file.
const CHECK_PERIOD: Nanos = 200_000_000;
const CHECK_PERIOD_PER_FILE: Nanos = 500_000;

/// For a developer, a request looks at the whole folder if none has for this long for each file in it.
const DEV_CHECK_PERIOD_PER_FILE: Nanos = 20_000;

/// How long the request that finds a change waits for the new version, before it makes do with the old.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Tenant {
    pub server: &'static Server,
    pub journal: Arc<Journal>,
    pub group: Arc<Group>,
    /// Shared by the isolates of all its versions.
    pub cache: Arc<HttpCache>,
    pub ports: Arc<TenantPorts>,
    /// Static files that are streaming.
    pub downloads: Arc<AtomicUsize>,
    /// Each request that another process is answering holds a clone.
    pub forwarded: Arc<()>,
    state: Mutex<State>,
    /// Held for the length of a refresh.
    pub refreshing: async_lock::Mutex<()>,
    /// Requests that wait for one.
    waiting: AtomicUsize,
}

#[derive(Default)]
pub struct State {
    pub version: Option<Arc<Version>>,
    /// What is on disk, if that is not what runs.
    pub rejected: Option<Arc<Rejected>>,
    /// In that case, the running version could be started again.
    pub can_fall_back: bool,
    pub backed_off_until: Nanos,
    /// The code or the settings may have changed.
    pub is_stale: bool,
    pub is_evicted: bool,
    pub folder: Option<FolderStamp>,
    pub check_at: Nanos,
    /// When the janitor may next look at every file in the folder.
    pub contents_check_at: Nanos,
    pub last_used: Nanos,
    /// The value of `last_used` when it was last shrunk.
    pub shrunk_for: Nanos,
}

/// It changes when a link is swapped, and when a file is added or removed.
pub type FolderStamp = (u64, u64, i64, i64);

/// What a tenant has to have ready.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    /// Its static files if it has any, and otherwise an isolate.
    Files,
    Isolate,
    /// New isolates, even if nothing has changed.
    Reload,
}

/// What a request goes to next.
pub enum Target {
    Files(Arc<Version>),
    Isolate(Arc<Dispatcher>),
}

/// Why a request gets no answer from the tenant here.
pub enum Detour {
    Failed(Failure),
    /// The side door of the worker that has the tenant.
    Elsewhere(String),
    BackedOff(Duration),
    /// Its folder has gone.
    Unknown,
    /// This record has been forgotten, and another must be made.
    Evicted,
}

impl Tenant {
    pub fn new(server: &'static Server, name: &str) -> Self {
        let group = Group::new(NonZeroU32::MIN);
        Self {
            server,
            journal: Journal::new(server, name, &group),
            group,
            cache: Arc::default(),
            ports: TenantPorts::new(server, name),
            downloads: Arc::default(),
            forwarded: Arc::default(),
            state: Mutex::new(State { is_stale: true, last_used: nanotime(), ..State::default() }),
            refreshing: async_lock::Mutex::new(()),
            waiting: AtomicUsize::new(0),
        }
    }

    pub fn name(&self) -> &str {
        &self.journal.name
    }

    /// The usual case: nothing needs a look, and all isolates are running.
    #[inline]
    pub fn at_hand(&self, need: Need, now: Nanos) -> Option<Target> {
        let mut state = self.lock();
        state.last_used = now;
        match state.target(need) {
            (target, true) if now < state.check_at && !state.is_stale => target,
            _ => None,
        }
    }

    /// Of the newest version that loads.
    pub async fn prepare(self: &Arc<Self>, need: Need) -> Result<Target, Detour> {
        if let wait @ 1.. = self.lock().backed_off_until.saturating_sub(nanotime()) {
            return Err(Detour::BackedOff(Duration::from_nanos(wait)));
        }
        if nanotime() >= self.lock().check_at {
            self.check();
        }
        let (running, is_stale, is_due, limits) = {
            let state = self.lock();
            let limits = state
                .version
                .as_ref()
                .map_or_else(RequestLimits::default, |version| version.spec.settings.limits);
            (state.target(need).0, state.is_stale, state.needs_refresh(need), limits)
        };
        // A developer waits for the new version, and is shown why it fails.
        let mut running = running.filter(|_| !(is_due && self.server.is_dev));
        if let Some(target) = running.take_if(|_| !is_due || self.waiting.load(Relaxed) > 0) {
            return Ok(target);
        }
        if self.waiting.load(Relaxed) >= limits.concurrent + limits.queued {
            return Err(Detour::Failed(Failure::QUEUED));
        }
        // In a G of its own, since the client may leave. That G's group is the one that enforces the limits.
        let tenant = self.clone();
        self.waiting.fetch_add(1, Relaxed);
        let refreshed = Spawn::new("refresh").group(self.server.group.clone()).spawn(async move {
            let outcome = refresh::run(&tenant, need).await;
            tenant.waiting.fetch_sub(1, Relaxed);
            outcome
        });
        match running {
            Some(old) => {
                within(if is_stale { PATIENCE } else { Duration::ZERO }, refreshed).await.unwrap_or(Ok(old))
            }
            None => refreshed.await,
        }
    }

    /// Looks at the disk, and returns how many files that took.
    pub fn check(&self) -> usize {
        let mut state = self.lock();
        if self.server.is_dev {
            let files = state.version.as_ref().map_or(0, |version| version.contents().files);
            state.check_at = nanotime() + DEV_CHECK_PERIOD_PER_FILE * files as Nanos;
            state.is_stale = true;
            return files;
        }
        state.check_at = nanotime() + CHECK_PERIOD;
        let (folder, version, rejected) = (state.folder, state.version.clone(), state.rejected.clone());
        drop(state);
        let files = rejected
            .map(|rejected| rejected.unloadable.files.clone())
            .or_else(|| Some(version?.files()))
            .unwrap_or_default();
        let has_changed = self.folder_stamp() != folder || any_stale(&files);
        let mut state = self.lock();
        state.is_stale |= has_changed;
        state.check_at += CHECK_PERIOD_PER_FILE * files.len() as Nanos;
        1 + files.len()
    }

    pub fn folder_stamp(&self) -> Option<FolderStamp> {
        folder_stamp(self.server, self.name())
    }

    pub fn mark_stale(&self) {
        self.lock().is_stale = true;
    }

    /// Who hears of a request that no isolate takes.
    pub fn witness(&self) -> Arc<dyn EventObserver> {
        self.lock().version.as_ref().map_or_else(|| self.journal.witness(), |version| version.witness.clone())
    }

    pub fn dispatchers(&self) -> Vec<Arc<Dispatcher>> {
        self.lock().version.iter().flat_map(|version| version.running()).cloned().collect()
    }

    /// Those that its isolates have, those that wait for one, static files that are streaming, and those forwarded.
    pub fn requests(&self) -> usize {
        let state = self.lock();
        let loads = state
            .version
            .iter()
            .flat_map(|version| &version.dispatchers)
            .filter_map(|dispatcher| dispatcher.load());
        let forwarded = Arc::strong_count(&self.forwarded) - 1;
        loads.sum::<usize>() + self.waiting.load(Relaxed) + self.downloads.load(Relaxed) + forwarded
    }

    pub fn is_idle(&self) -> bool {
        self.requests() == 0 && self.refreshing.try_lock().is_some()
    }

    /// Why what is on disk does not run.
    pub fn load_error(&self) -> Option<String> {
        self.lock().rejected.as_ref().map(|rejected| rejected.unloadable.reason.clone())
    }

    pub fn stats(&self) -> TenantStats {
        let (dispatchers, load_error) = (self.dispatchers(), self.load_error());
        let state = self.lock();
        TenantStats {
            version: state.version.as_ref().map(|version| version.release().version),
            load_error,
            isolates: dispatchers.len() as u64,
            in_flight: dispatchers.iter().filter_map(|dispatcher| dispatcher.load()).sum::<usize>() as u64,
            memory_bytes: dispatchers.iter().map(|dispatcher| dispatcher.memory()).sum::<usize>() as u64,
            cpu_seconds: self.group.cpu_time().as_secs_f64(),
            preemptions: self.group.preemptions(),
            tally: self.journal.tally.lock().unwrap().clone(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    /// What meets a need as things are, and whether that is whole: static files, or all the isolates.
    #[inline]
    pub fn target(&self, need: Need) -> (Option<Target>, bool) {
        let Some(version) = &self.version else { return (None, false) };
        if version.app.assets.is_some() && (need == Need::Files || version.app.entry.is_none()) {
            return (Some(Target::Files(version.clone())), true);
        }
        let (dispatcher, is_whole) = version.pick();
        (dispatcher.cloned().map(Target::Isolate), is_whole)
    }

    pub fn is_running(&self) -> bool {
        self.target(Need::Isolate).0.is_some()
    }

    /// What is on disk could not take its place.
    pub fn is_irreplaceable(&self) -> bool {
        self.rejected.is_some() && self.is_running()
    }

    pub fn needs_refresh(&self, need: Need) -> bool {
        let (target, is_whole) = self.target(need);
        match &self.rejected {
            _ if self.is_stale || self.is_evicted || need == Need::Reload => true,
            None => !is_whole,
            Some(rejected) => rejected.is_due(target.is_some()) || (self.can_fall_back && !is_whole),
        }
    }
}

pub fn folder_stamp(server: &Server, name: &str) -> Option<FolderStamp> {
    let folder = blocking(Wait::File, || server.directory.join(name).metadata()).ok()?;
    folder.is_dir().then(|| (folder.dev(), folder.ino(), folder.ctime(), folder.ctime_nsec()))
}

pub fn any_stale(files: &[LoadedFile]) -> bool {
    blocking(Wait::File, || files.iter().any(LoadedFile::is_stale))
}
