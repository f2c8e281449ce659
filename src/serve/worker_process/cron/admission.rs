//! Keeping thousands of runs that are due together from hurting the tenants that serve requests.
//!
//! **CPU.** A run needs one of a few *slots* to load its tenant and begin. It gives the slot up when it starts to wait
//! for something, or has computed for a while, so neither a sleeping job nor a long one holds up the rest.
//!
//! **Memory.** A tenant is loaded for a run only while the process is well below the level at which tenants are
//! evicted, apart from a small reserve that keeps cron going on a server which is always full. Of the tenants that no
//! request has used, only the latest few stay in memory after their runs, and they are the first to go in a shortage.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use async_lock::{Semaphore, SemaphoreGuard};
use futures_lite::future::{or, pending};

use crate::engine::budget::usage::ProcessResource;
use crate::sched::{self, Group, Scheduler};
use crate::serve::worker_process::Server;
use crate::serve::worker_process::resources::NEW_ISOLATE_BYTES;
use crate::serve::worker_process::tenant::Tenant;

/// How often a slot's tenant is looked at.
const TICK: Duration = Duration::from_millis(2);

/// A slot is given up after its tenant has used this much CPU time, or after this many ticks.
const SLOT_CPU_TIME: Duration = Duration::from_millis(100);
const SLOT_TICKS: u32 = 500;

/// A tenant that is loading has to use no CPU time for this many ticks to count as waiting, since a load also waits
/// briefly for the supervisor and the disk.
pub const QUIET_TICKS_IN_LOAD: u32 = 5;

/// Tenants are loaded freely below this percentage of the level at which evictions begin.
const ROOMY_PERCENT: u64 = 75;
const ROOM_PERIOD: Duration = Duration::from_millis(10);

/// Without room, the tenants that were loaded for runs in progress may still be this many, or else hold the ceiling
/// divided by this number.
const LEAST_LOADS: usize = 4;
const RESERVED_PART: u64 = 32;
/// A run counts against that reserve for this long, so that a few long ones do not keep all others waiting.
const RESERVED_TIME: Duration = Duration::from_secs(30);

/// How many tenants that only runs have used stay in memory.
const MOST_KEPT: usize = 100;

pub struct RunAdmission {
    slots: Semaphore,
    /// Runs whose tenants need loading queue here, so that only one of them looks for room or waits for a slot. A run of
    /// a tenant that is loaded therefore never waits behind many.
    load_queue: async_lock::Mutex<()>,
    /// The names of the tenants that were loaded for runs, and when. Each is alive for as long as its run's permit.
    loads: Mutex<Vec<(Weak<str>, Instant)>>,
    /// How many offers have not been answered.
    pub offers: AtomicUsize,
    /// The idle tenants that only runs have used, oldest first.
    kept: Mutex<VecDeque<Weak<Tenant>>>,
    /// Schedules are read in this group, which has the share of one tenant.
    pub reading_group: Arc<Group>,
}

/// The right to load a tenant and to start its run. The default has no slot, for a run by hand.
#[derive(Default)]
pub struct RunPermit {
    slot: Option<SemaphoreGuard<'static>>,
    _load: Option<Arc<str>>,
}

impl Default for RunAdmission {
    fn default() -> Self {
        Self {
            slots: Semaphore::new(Scheduler::current().procs().div_ceil(2)),
            load_queue: ().into(),
            loads: Mutex::default(),
            offers: 0.into(),
            kept: Mutex::default(),
            reading_group: Group::new(NonZeroU32::MIN),
        }
    }
}

impl RunAdmission {
    /// Waits until a run of the tenant may begin, or the process drains.
    pub async fn admit(&'static self, server: &Server, name: &str) -> RunPermit {
        if server.tenants.get(name).is_some_and(|tenant| tenant.lock().is_running()) {
            return RunPermit { slot: Some(self.slots.acquire().await), _load: None };
        }
        let _first_in_queue = self.load_queue.lock().await;
        while !has_room() && !self.is_within_reserve(server) && !server.connections.is_draining() {
            self.evict_kept(server, 0);
            sched::sleep(ROOM_PERIOD).await;
        }
        let load = Arc::from(name);
        {
            let mut loads = self.loads.lock().unwrap();
            loads.retain(|(load, _)| load.strong_count() > 0);
            loads.push((Arc::downgrade(&load), Instant::now()));
        }
        RunPermit { slot: Some(self.slots.acquire().await), _load: Some(load) }
    }

    /// Whether the tenants that were loaded for runs in progress leave room for one more in their reserve.
    fn is_within_reserve(&self, server: &Server) -> bool {
        let is_recent = |(_, began): &&(_, Instant)| began.elapsed() < RESERVED_TIME;
        let names: Vec<_> = self
            .loads
            .lock()
            .unwrap()
            .iter()
            .filter(is_recent)
            .filter_map(|(name, _)| name.upgrade())
            .collect();
        let held_by = |name: &str| {
            let dispatchers = server.tenants.get(name).map(|tenant| tenant.dispatchers()).unwrap_or_default();
            NEW_ISOLATE_BYTES.max(dispatchers.iter().map(|dispatcher| dispatcher.memory() as u64).sum())
        };
        let reserve = server.resources.server_ceiling(server) / RESERVED_PART;
        let left = || names.iter().try_fold(reserve, |left, name| left.checked_sub(held_by(name)));
        names.len() < LEAST_LOADS || left().is_some_and(|left| left >= NEW_ISOLATE_BYTES)
    }

    /// Notes that a tenant is about to run, and so must not be evicted for being idle.
    pub fn note_starting(&self, tenant: &Arc<Tenant>) {
        self.kept.lock().unwrap().retain(|kept| kept.as_ptr() != Arc::as_ptr(tenant));
    }

    pub fn note_finished(&self, tenant: &Arc<Tenant>) {
        if tenant.lock().is_only_for_runs {
            self.kept.lock().unwrap().push_back(Arc::downgrade(tenant));
            self.evict_kept(tenant.server, if has_room() { MOST_KEPT } else { 0 });
        }
    }

    /// Evicts the idle tenants that only runs have used, but for the latest `keep`.
    pub fn evict_kept(&self, server: &Server, keep: usize) {
        let mut kept = self.kept.lock().unwrap();
        let surplus = kept.len().saturating_sub(keep);
        let oldest: Vec<_> = kept.drain(..surplus).collect();
        drop(kept);
        for tenant in oldest.iter().filter_map(Weak::upgrade) {
            let state = tenant.lock();
            let is_dispensable = state.is_only_for_runs && !state.is_evicted && !state.is_irreplaceable();
            drop(state);
            if is_dispensable && tenant.is_idle() && !tenant.has_open_sockets() {
                server.tenants.evict(&tenant);
            }
        }
    }
}

impl RunPermit {
    /// Awaits `work`, and meanwhile gives up the slot if `tenant` computes for long, or waits for `quiet_ticks` on end.
    pub async fn during<T>(&mut self, tenant: &Tenant, quiet_ticks: u32, work: impl Future<Output = T>) -> T {
        let give_up_slot = async {
            if self.slot.is_some() {
                while_starting(tenant, quiet_ticks).await;
                self.slot = None;
            }
            pending().await
        };
        or(work, give_up_slot).await
    }
}

async fn while_starting(tenant: &Tenant, quiet_ticks: u32) {
    let used_before = tenant.group.cpu_time();
    let mut used = used_before;
    let mut quiet_for = 0;
    for _ in 0..SLOT_TICKS {
        sched::sleep(TICK).await;
        let earlier = std::mem::replace(&mut used, tenant.group.cpu_time());
        // A job that wakes often and does little each time is waiting too.
        let has_computed = used - earlier >= TICK / 4;
        let is_active = has_computed || tenant.dispatchers().iter().any(|dispatcher| dispatcher.is_queued());
        quiet_for = if is_active { 0 } else { quiet_for + 1 };
        if quiet_for >= quiet_ticks || used - used_before >= SLOT_CPU_TIME {
            break;
        }
    }
}

fn has_room() -> bool {
    ProcessResource::ALL.into_iter().all(|resource| {
        // The count of mappings in use only grows until it reaches the level of eviction, and is then taken afresh.
        let used = if resource == ProcessResource::Mappings { resource.held() } else { resource.used() };
        used <= resource.thresholds().high / 100 * ROOMY_PERCENT
    })
}
