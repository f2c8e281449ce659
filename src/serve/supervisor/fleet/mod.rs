//! Which worker processes there are, and which of them a tenant runs in.
//!
//! One *main* worker accepts the connections and runs nearly all tenants. A tenant with a strike
//! runs in a *quarantine* of its own, to which the main worker forwards its requests. A worker
//! that is replaced *drains*: it finishes what it has, and forwards what it would have had to load.
//! That begins only once its successor answers, so one that cannot start costs no request.

mod attend;
mod bounds;
mod damage;
mod deploy;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::process::Worker;
use super::strikes::Strikes;
use super::{ServeError, Supervisor};
use crate::permissions::{Permissions, Sandbox};
use crate::sched::{self, Exhausted};
use crate::serve::log::{Level, Subject};
use crate::serve::protocol::{Order, Placement, Spec};
use crate::serve::settings::Catalog;

/// With this many, the one that was started first makes way for a new one.
const MAX_QUARANTINES: usize = 32;

/// How long a replaced worker may go on with streams, which nobody is waiting to see end.
const REPLACED_DRAIN: Duration = Duration::from_secs(300);

/// How long a worker may outlive its deadline, to write its logs.
const EXIT_GRACE: Duration = Duration::from_secs(5);

/// The wait after a worker could not be started.
const START_PAUSE: Duration = Duration::from_secs(1);

const FAILED_START: &str = "the worker process ended as it started";

#[derive(Default)]
pub struct Fleet {
    /// In the order of their starts, with those that drain.
    all: Vec<Arc<Worker>>,
    /// By their only tenant, which is none for the main worker.
    active: BTreeMap<Option<String>, Arc<Worker>>,
    /// When a worker last ended as it started, by the same key.
    failed_starts: BTreeMap<Option<String>, Instant>,
    pub strikes: BTreeMap<String, Strikes>,
    /// The threads that each tenant has lately cost the main worker.
    stopped_threads: BTreeMap<String, Strikes>,
    pub main_workers_started: u64,
    pub is_stopping: bool,
}

impl Supervisor {
    pub fn workers(&self) -> Vec<Arc<Worker>> {
        self.fleet.lock().unwrap().all.clone()
    }

    /// The main worker first.
    pub fn active_workers(&self) -> Vec<Arc<Worker>> {
        self.fleet.lock().unwrap().active.values().cloned().collect()
    }

    pub async fn start_main_worker(self: &Arc<Self>) -> Result<(), ServeError> {
        let worker = self.with_catalog(|catalog| self.start_worker(catalog, None, None)).await?;
        if *worker.has_started.wait().await { Ok(()) } else { Err(ServeError(FAILED_START.into())) }
    }

    pub async fn replace_all_workers(self: &Arc<Self>) {
        self.note(Level::Info, "replacing the worker processes");
        for worker in self.active_workers() {
            self.replace(&worker).await;
        }
    }

    /// The main worker goes first, since it forwards to the others.
    pub async fn stop_workers(&self) {
        self.fleet.lock().unwrap().is_stopping = true;
        *self.front_door.lock().unwrap() = None;
        let deadline = Instant::now() + self.catalog.lock().await.shared().server.drain;
        for main_only in [true, false] {
            let remaining =
                || self.workers().into_iter().filter(|worker| !main_only || worker.only.is_none());
            remaining()
                .for_each(|worker| drain(worker, deadline.saturating_duration_since(Instant::now()), true));
            while remaining().next().is_some() {
                sched::sleep(Duration::from_millis(5)).await;
            }
        }
    }

    pub fn end_quarantines(&self) {
        let mut fleet = self.fleet.lock().unwrap();
        fleet.stopped_threads.retain(|_, stops| !stops.is_forgiven(Instant::now()));
        let forgiven: Vec<_> =
            fleet.strikes.extract_if(.., |_, strikes| strikes.is_forgiven(Instant::now())).collect();
        for (name, _) in forgiven {
            fleet.active.remove(&Some(name)).into_iter().for_each(dismiss);
        }
    }

    /// The worker that is to run a tenant, started if need be. Otherwise, what to tell its clients.
    pub fn assign(
        self: &Arc<Self>,
        catalog: &mut Catalog,
        name: &str,
        source: Option<&Path>,
    ) -> Result<(Arc<Worker>, Spec), Placement> {
        // Settings that cannot be opened for now are not wrong.
        let unusable = |mistake| match sched::is_short_of_descriptors() {
            true => Placement::NoRoom(format!("in the supervisor, {}", Exhausted::Descriptors)),
            false => Placement::Broken(mistake),
        };
        let mut spec = catalog.spec(name, source).map_err(unusable)?.ok_or(Placement::Unknown)?;
        spec.settings.quotas.memory = spec.settings.quotas.memory.min(sched::largest_share());
        let fleet = self.fleet.lock().unwrap();
        let strikes = fleet.strikes.get(name);
        if let Some(wait) = strikes.and_then(|strikes| strikes.backoff(Instant::now())) {
            return Err(Placement::BackedOff(wait));
        }
        let only = strikes.map(|_| name.to_owned());
        let (present, is_stopping) = (fleet.active.get(&only).cloned(), fleet.is_stopping);
        drop(fleet);
        match present {
            Some(worker) if worker.wall.covers(&spec.permissions) => Ok((worker, spec)),
            _ if is_stopping => Err(Placement::BackedOff(Duration::from_secs(1))),
            present => {
                if present.is_some() {
                    self.log.write(Level::Info, Subject::tenant(name), "it needs paths that the worker process is walled off from, so that is being replaced");
                }
                let worker = self.start_worker(catalog, only, Some(&spec.permissions));
                Ok((worker.map_err(|error| Placement::NoRoom(error.to_string()))?, spec))
            }
        }
    }

    /// The worker that had the same tenants drains, once this one answers.
    fn start_worker(
        self: &Arc<Self>,
        catalog: &mut Catalog,
        only: Option<String>,
        needed: Option<&Permissions>,
    ) -> Result<Arc<Worker>, ServeError> {
        if self.fleet.lock().unwrap().has_just_failed(&only) {
            return Err(ServeError(FAILED_START.into()));
        }
        let names = if only.is_none() { catalog.unusual() } else { BTreeSet::new() };
        let others: Vec<_> =
            names.iter().filter_map(|name| catalog.spec(name, None).ok().flatten()).collect();
        let wall = self.wall_around(
            others.iter().map(|spec| &spec.permissions).chain(needed),
            only.is_none() && !self.is_dev,
        );
        let worker = Arc::new(Worker::spawn(self, only.clone(), wall, self.shared(catalog))?);

        let mut fleet = self.fleet.lock().unwrap();
        fleet.all.push(worker.clone());
        fleet.main_workers_started += u64::from(only.is_none());
        let predecessor = fleet.active.insert(only, worker.clone());
        if fleet.active.len() > MAX_QUARANTINES + 1 {
            let oldest = fleet.all.iter().find(|worker| worker.only.is_some() && fleet.is_active(worker));
            if let Some(oldest) = oldest.cloned().and_then(|oldest| fleet.remove_quarantine(&oldest)) {
                dismiss(oldest);
            }
        }
        drop(fleet);
        sched::spawn("worker process", self.clone().attend(worker.clone(), predecessor));
        Ok(worker)
    }

    /// A wall cannot be moved later, so it leaves room for a tenant's next release beside the present one.
    /// With `has_all`, it takes in the whole folder of tenants.
    fn wall_around<'a>(
        &self,
        tenants: impl Iterator<Item = &'a Permissions> + Clone,
        has_all: bool,
    ) -> Sandbox {
        let releases = tenants.clone().filter_map(|permissions| permissions.home.parent());
        let releases =
            releases.filter(|parent| parent.parent().is_some() && !parent.starts_with(&self.directory));
        let read: BTreeSet<_> = releases.chain(has_all.then_some(&*self.directory)).collect();
        let mut wall = Sandbox { read: read.into_iter().map(PathBuf::from).collect(), ..Sandbox::default() };
        tenants.for_each(|permissions| wall.allow(permissions));
        wall
    }
}

impl Fleet {
    fn has_just_failed(&mut self, only: &Option<String>) -> bool {
        self.failed_starts.retain(|_, when| when.elapsed() < START_PAUSE);
        self.failed_starts.contains_key(only)
    }

    fn is_active(&self, worker: &Arc<Worker>) -> bool {
        self.active.get(&worker.only).is_some_and(|active| Arc::ptr_eq(active, worker))
    }

    fn is_in_service(&self, worker: &Arc<Worker>) -> bool {
        self.is_active(worker) && !self.is_stopping
    }

    /// Does nothing to the main worker, or to one that drains already.
    fn remove_quarantine(&mut self, worker: &Arc<Worker>) -> Option<Arc<Worker>> {
        if worker.only.is_some() && self.is_active(worker) { self.active.remove(&worker.only) } else { None }
    }
}

/// For a worker that is no longer needed, while the server goes on.
fn dismiss(worker: Arc<Worker>) {
    worker.dismissed_at.get_or_init(Instant::now);
    drain(worker, REPLACED_DRAIN, false);
}

fn drain(worker: Arc<Worker>, deadline: Duration, is_last: bool) {
    worker.link.tell(Order::Drain { deadline, is_last });
    let worker = Arc::downgrade(&worker);
    sched::spawn("drain deadline", async move {
        sched::sleep(deadline + EXIT_GRACE).await;
        worker.upgrade().iter().for_each(|worker| worker.kill());
    });
}
