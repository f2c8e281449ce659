//! A tenant that is in memory: the version that it runs, and whether that is still the one on disk.

use std::fs::Metadata;
use std::num::NonZeroU32;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::Server;
use super::ports::TenantPorts;
use super::refresh;
use super::rejected::RejectedVersion;
use super::tenant_log::TenantLog;
use super::version::Version;
use crate::dispatch::{Dispatcher, EventObserver, Failure, RequestLimits};
use crate::loader::LoadedFile;
use crate::net::cache::HttpCache;
use crate::sched::{Group, Nanos, Spawn, Wait, blocking, nanotime, within};
use crate::serve::stats::TenantStats;

/// A request checks the tenant's files if they have not been checked for this long, plus a little for each file.
const CHECK_PERIOD: Nanos = 200_000_000;
const CHECK_PERIOD_PER_FILE: Nanos = 500_000;

/// Under `isoproc dev`, the time between checks of the whole folder is this much for each file in it.
const DEV_CHECK_PERIOD_PER_FILE: Nanos = 20_000;

/// How long the request that finds a change waits for the new version, before it goes to the old one.
const NEW_VERSION_WAIT: Duration = Duration::from_secs(1);

pub struct Tenant {
    pub server: &'static Server,
    pub tenant_log: Arc<TenantLog>,
    pub group: Arc<Group>,
    /// The HTTP cache, which the isolates of all the tenant's versions share.
    pub cache: Arc<HttpCache>,
    pub ports: Arc<TenantPorts>,
    /// How many static files are streaming.
    pub downloads: Arc<AtomicUsize>,
    /// How many WebSockets clients have open, here or through this process.
    pub websockets: AtomicUsize,
    /// Each request that another process is answering holds a clone.
    pub forwarded: Arc<()>,
    state: Mutex<TenantState>,
    /// Held for the length of a refresh.
    pub refreshing: async_lock::Mutex<()>,
    /// How many requests are waiting for a refresh.
    waiting: AtomicUsize,
}

#[derive(Default)]
pub struct TenantState {
    pub version: Option<Arc<Version>>,
    /// The version on disk, if it failed to load.
    pub rejected: Option<Arc<RejectedVersion>>,
    /// While `rejected` is set, whether the running version could be started again.
    pub can_fall_back: bool,
    pub backed_off_until: Nanos,
    /// The code or the settings may have changed.
    pub is_stale: bool,
    pub is_evicted: bool,
    /// The supervisor's last answer was that the tenant is suspended.
    pub is_suspended: bool,
    /// The tenant was loaded for a scheduled run, and has had no request since.
    pub is_only_for_runs: bool,
    pub folder: Option<FolderStamp>,
    pub check_at: Nanos,
    /// When the sweep may next look at every file in the folder.
    pub contents_check_at: Nanos,
    pub last_used: Nanos,
    /// The value of `last_used` when the tenant's isolates were last shrunk.
    pub shrunk_for: Nanos,
}

/// A folder's device, inode and ctime. The stamp changes when a link is swapped, or a file is added or removed.
pub type FolderStamp = (u64, u64, i64, i64);

/// What a tenant has to have ready.
#[derive(Clone, Copy, PartialEq)]
pub enum Requirement {
    /// The tenant's static files if it has any, and otherwise an isolate.
    Files,
    Isolate,
    /// New isolates, even if nothing has changed.
    Reload,
}

/// What a request goes to next.
pub enum RequestTarget {
    Files(Arc<Version>),
    Isolate(Arc<Dispatcher>),
}

/// Why a request gets no answer from the tenant here.
pub enum NotServed {
    Failed(Failure),
    /// The forwarding address of the worker process that runs the tenant.
    Elsewhere(String),
    BackedOff(Duration),
    /// The tenant's folder has gone.
    Unknown,
    /// This `Tenant` has been evicted, and the caller must look the tenant up again.
    Evicted,
}

impl Tenant {
    pub fn new(server: &'static Server, name: &str) -> Self {
        let group = Group::new(NonZeroU32::MIN);
        Self {
            server,
            tenant_log: TenantLog::new(server, name, &group),
            group,
            cache: Arc::default(),
            ports: TenantPorts::new(server, name),
            downloads: Arc::default(),
            websockets: AtomicUsize::new(0),
            forwarded: Arc::default(),
            state: Mutex::new(TenantState {
                is_stale: true,
                last_used: nanotime(),
                ..TenantState::default()
            }),
            refreshing: async_lock::Mutex::new(()),
            waiting: AtomicUsize::new(0),
        }
    }

    pub fn name(&self) -> &str {
        &self.tenant_log.name
    }

    /// The fast path: returns the target if no check of the disk is due and all isolates are running.
    #[inline]
    pub fn ready_target(&self, requirement: Requirement, now: Nanos) -> Option<RequestTarget> {
        let mut state = self.lock();
        state.last_used = now;
        state.is_only_for_runs = false;
        match state.target(requirement) {
            (target, true) if now < state.check_at && !state.is_stale => target,
            _ => None,
        }
    }

    /// The slow path: returns a target in the newest version that loads, after a refresh if one is due.
    pub async fn prepare(self: &Arc<Self>, requirement: Requirement) -> Result<RequestTarget, NotServed> {
        if let wait @ 1.. = self.lock().backed_off_until.saturating_sub(nanotime()) {
            return Err(NotServed::BackedOff(Duration::from_nanos(wait)));
        }
        if let TenantState { is_suspended: true, is_stale: false, .. } = *self.lock() {
            return Err(NotServed::Failed(Failure::SUSPENDED));
        }
        if nanotime() >= self.lock().check_at {
            self.check();
            if !self.server.is_dev {
                let mut state = self.lock();
                state.check_at = state.check_at.max(self.server.tenants.next_check_time());
            }
        }
        let (running, is_stale, is_due, limits) = {
            let state = self.lock();
            let limits = state
                .version
                .as_ref()
                .map_or_else(RequestLimits::default, |version| version.spec.settings.limits);
            (state.target(requirement).0, state.is_stale, state.needs_refresh(requirement), limits)
        };
        // Under `isoproc dev`, a request waits for the new version, and shows why it fails to load.
        let mut running = running.filter(|_| !(is_due && self.server.is_dev));
        if let Some(target) = running.take_if(|_| !is_due || self.waiting.load(Relaxed) > 0) {
            return Ok(target);
        }
        if self.waiting.load(Relaxed) >= limits.concurrent + limits.queued {
            return Err(NotServed::Failed(Failure::QUEUED));
        }
        // The refresh runs in a G of its own, since the client may leave. That G is in the server's group, since it
        // enforces the tenant's limits.
        let tenant = self.clone();
        self.waiting.fetch_add(1, Relaxed);
        let refreshed = Spawn::new("refresh").group(self.server.group.clone()).spawn(async move {
            let outcome = refresh::run(&tenant, requirement).await;
            tenant.waiting.fetch_sub(1, Relaxed);
            outcome
        });
        match running {
            Some(old) => within(if is_stale { NEW_VERSION_WAIT } else { Duration::ZERO }, refreshed)
                .await
                .unwrap_or(Ok(old)),
            None => refreshed.await,
        }
    }

    /// Marks the tenant stale if its files have changed. Returns how many files were checked.
    pub fn check(&self) -> usize {
        let mut state = self.lock();
        if self.server.is_dev {
            let files = state.version.as_ref().map_or(0, |version| version.contents().files);
            state.check_at = nanotime() + DEV_CHECK_PERIOD_PER_FILE * files as Nanos;
            state.is_stale = true;
            return files;
        }
        state.check_at = nanotime() + CHECK_PERIOD;
        let folder = state.folder;
        let version = state.version.clone();
        let rejected = state.rejected.clone();
        drop(state);
        let files = rejected
            .map(|rejected| rejected.load_failure.files.clone())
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

    /// The observer for a request that no isolate takes.
    pub fn observer(&self) -> Arc<dyn EventObserver> {
        self.lock()
            .version
            .as_ref()
            .map_or_else(|| self.tenant_log.observer(), |version| version.observer.clone())
    }

    pub fn dispatchers(&self) -> Vec<Arc<Dispatcher>> {
        self.lock().version.iter().flat_map(|version| version.running()).cloned().collect()
    }

    /// How many requests the tenant has: in its isolates, waiting for a refresh, streaming a static file, or forwarded.
    pub fn requests(&self) -> usize {
        let state = self.lock();
        let loads = state.version.iter().flat_map(|version| &version.dispatchers).map(|it| it.requests());
        let forwarded = Arc::strong_count(&self.forwarded) - 1;
        loads.sum::<usize>() + self.waiting.load(Relaxed) + self.downloads.load(Relaxed) + forwarded
    }

    /// Whether any request is waiting for a refresh.
    pub fn is_awaited(&self) -> bool {
        self.waiting.load(Relaxed) > 0
    }

    /// Whether the tenant has no request, and is not being refreshed.
    pub fn is_idle(&self) -> bool {
        self.requests() == 0 && self.refreshing.try_lock().is_some()
    }

    /// Whether an eviction would close a port or a WebSocket.
    pub fn has_open_sockets(&self) -> bool {
        let has_dialled = |dispatcher: &Arc<Dispatcher>| dispatcher.has_dialled_websockets();
        self.ports.are_open()
            || self.websockets.load(Relaxed) > 0
            || self.dispatchers().iter().any(has_dialled)
    }

    /// Why the version on disk failed to load, if it did.
    pub fn load_error(&self) -> Option<String> {
        self.lock().rejected.as_ref().map(|rejected| rejected.load_failure.reason.clone())
    }

    pub fn stats(&self) -> TenantStats {
        let dispatchers = self.dispatchers();
        let load_error = self.load_error();
        let state = self.lock();
        TenantStats {
            version: state.version.as_ref().map(|version| version.release().version),
            load_error,
            isolates: dispatchers.len() as u64,
            in_flight: dispatchers.iter().map(|dispatcher| dispatcher.requests()).sum::<usize>() as u64,
            websockets: self.websockets.load(Relaxed) as u64,
            websocket_messages: self.tenant_log.websocket_messages.load(Relaxed),
            memory_bytes: dispatchers.iter().map(|dispatcher| dispatcher.memory()).sum::<usize>() as u64,
            cpu_seconds: self.group.cpu_time().as_secs_f64(),
            preemptions: self.group.preemptions(),
            request_stats: self.tenant_log.request_stats.lock().unwrap().clone(),
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, TenantState> {
        self.state.lock().unwrap()
    }
}

impl TenantState {
    /// The target that meets `requirement` now, and whether the version is fully ready for it: static files always are,
    /// and code is when all its isolates run.
    #[inline]
    pub fn target(&self, requirement: Requirement) -> (Option<RequestTarget>, bool) {
        let Some(version) = &self.version else { return (None, false) };
        if version.app.assets.is_some() && (requirement == Requirement::Files || version.app.entry.is_none())
        {
            return (Some(RequestTarget::Files(version.clone())), true);
        }
        let (dispatcher, is_whole) = version.pick();
        (dispatcher.cloned().map(RequestTarget::Isolate), is_whole)
    }

    pub fn is_running(&self) -> bool {
        self.target(Requirement::Isolate).0.is_some()
    }

    /// Whether the running version would be lost by an eviction, because the version on disk fails to load.
    pub fn is_irreplaceable(&self) -> bool {
        self.rejected.is_some() && self.is_running()
    }

    pub fn needs_refresh(&self, requirement: Requirement) -> bool {
        let (target, is_whole) = self.target(requirement);
        match &self.rejected {
            _ if self.is_stale || self.is_evicted || requirement == Requirement::Reload => true,
            None => !is_whole,
            Some(rejected) => rejected.is_due(target.is_some()) || (self.can_fall_back && !is_whole),
        }
    }
}

pub fn folder_stamp(server: &Server, name: &str) -> Option<FolderStamp> {
    let folder_in = |parent: &Path| parent.join(name).metadata().ok().filter(Metadata::is_dir);
    let folder =
        blocking(Wait::File, || folder_in(&server.directory).or_else(|| folder_in(&server.uploads_folder)))?;
    Some((folder.dev(), folder.ino(), folder.ctime(), folder.ctime_nsec()))
}

pub fn any_stale(files: &[LoadedFile]) -> bool {
    blocking(Wait::File, || files.iter().any(LoadedFile::is_stale))
}
