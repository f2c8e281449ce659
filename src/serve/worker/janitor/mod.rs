//! Keeping the process within its memory, by evicting idle tenants to make room for others.

mod sweep;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use self::sweep::sweep;
use super::Server;
use super::tenant::Tenant;
use crate::engine::scavenge;
use crate::sched::{self, Cost, Exhausted, Nanos, Wait, blocking, nanotime};

/// Percentages of the ceiling.
const EVICT_FROM: u64 = 90;
const WAIT_FROM: u64 = 96;

/// What an isolate that is still loading is expected to take.
const NEWCOMER: u64 = 2 << 20;

/// How long a load waits before it is refused, since an isolate that has just ended may still hold its memory.
const DISPOSAL: Nanos = 1_000_000_000;
/// For this long after a refusal the shortage is taken to be real, and loads do not wait.
const SHORTAGE_LASTS: Nanos = 5_000_000_000;

/// Asked for ahead of each isolate, so that eviction begins before starting one would fail.
const HEADROOM: Cost = Cost { mappings: 64, memory: 0, address_space: 1 << 30, essential: false };

pub struct Janitor {
    statm: File,
    /// For when `server.memory` is not set.
    default_ceiling: u64,
    loading: AtomicU64,
    /// Until then, a load that does not fit is refused at once.
    short_until: AtomicU64,
    evicting: async_lock::Mutex<()>,
    pub evictions: AtomicU64,
    /// The folders of versions that no longer run.
    vacated: Mutex<HashSet<PathBuf>>,
}

/// The right to load one isolate.
pub struct Room<'a>(&'a Janitor);

impl Janitor {
    pub fn new(default_ceiling: u64) -> io::Result<Self> {
        Ok(Self {
            statm: File::open("/proc/self/statm")?,
            default_ceiling,
            loading: 0.into(),
            short_until: 0.into(),
            evicting: async_lock::Mutex::new(()),
            evictions: 0.into(),
            vacated: Mutex::default(),
        })
    }

    pub fn resident_bytes(&self) -> u64 {
        let mut text = [0; 128];
        let size = self.statm.read_at(&mut text, 0).unwrap_or(0);
        let pages =
            String::from_utf8_lossy(&text[..size]).split(' ').nth(1).and_then(|pages| pages.parse().ok());
        pages.unwrap_or(0) * rustix::param::page_size() as u64
    }

    /// Evicts the tenants that have been idle longest, until an isolate fits with some memory to spare.
    /// It waits for that only if eviction has fallen behind.
    pub async fn make_room(&'static self, server: &'static Server) -> Option<Room<'static>> {
        let ceiling = self.ceiling(server);
        if self.fits(ceiling / 100 * EVICT_FROM) {
            return Some(self.room());
        }
        if let Some(alone) = self.evicting.try_lock() {
            sched::spawn("evict", async move { (self.evict_ahead(server).await, drop(alone)) });
        }
        if !self.fits(ceiling / 100 * WAIT_FROM) {
            let _alone = self.evicting.lock().await;
            let mut deadline = None;
            while !self.fits(ceiling / 100 * WAIT_FROM) {
                if self.evict_some(server).await {
                    continue;
                }
                match (self.fits(ceiling), self.loading.load(Relaxed)) {
                    (true, _) => break,
                    (false, 0) => {
                        let now = nanotime();
                        if now < self.short_until.load(Relaxed)
                            || now > *deadline.get_or_insert(now + DISPOSAL)
                        {
                            self.short_until.store(now + SHORTAGE_LASTS, Relaxed);
                            return None;
                        }
                        sched::sleep(Duration::from_millis(50)).await;
                        scavenge();
                    }
                    // Those that are loading may soon be idle.
                    (false, _) => sched::sleep(Duration::from_millis(5)).await,
                }
            }
        }
        Some(self.room())
    }

    /// Says why a process that has no tenants yet has no room for one.
    pub fn check_room(&self, server: &Server) -> Result<(), String> {
        let needed = self.resident_bytes() + NEWCOMER;
        let ceiling = self.ceiling(server);
        if needed > ceiling {
            return Err(format!(
                "the worker process needs {} MiB, and its ceiling is {} MiB (server.memory, or else three \
                 quarters of the free memory)",
                needed.div_ceil(1 << 20),
                ceiling >> 20
            ));
        }
        match sched::reserve(Cost { memory: NEWCOMER, ..HEADROOM }) {
            // These pass without any change to the host.
            Ok(_) | Err(Exhausted::Descriptors | Exhausted::Threads) => Ok(()),
            Err(shortage) => Err(shortage.to_string()),
        }
    }

    async fn evict_ahead(&self, server: &'static Server) {
        while !self.fits(self.ceiling(server) / 100 * EVICT_FROM) && self.evict_some(server).await {}
    }

    /// Notes a folder whose modules need no longer be cached.
    pub fn vacate(&self, folder: &Path) {
        self.vacated.lock().unwrap().insert(folder.into());
    }

    /// Returns whether there were any.
    fn forget_vacated(&self, server: &Server) -> bool {
        let vacated = std::mem::take(&mut *self.vacated.lock().unwrap());
        if !vacated.is_empty() {
            blocking(Wait::File, || server.runtime.forget_modules(&vacated));
        }
        !vacated.is_empty()
    }

    fn room(&self) -> Room<'_> {
        self.loading.fetch_add(1, Relaxed);
        Room(self)
    }

    fn ceiling(&self, server: &Server) -> u64 {
        server.shared.read().unwrap().server.memory.unwrap_or(self.default_ceiling)
    }

    fn fits(&self, limit: u64) -> bool {
        // An idle tenant holds no thread and seldom a descriptor, so it would lose its state for nothing.
        self.resident_bytes() + (self.loading.load(Relaxed) + 1) * NEWCOMER <= limit
            && matches!(sched::reserve(HEADROOM), Ok(_) | Err(Exhausted::Descriptors | Exhausted::Threads))
    }

    /// Some at a time, since giving memory back to the system is slow. False if none is idle.
    async fn evict_some(&self, server: &'static Server) -> bool {
        let mut idle = server.tenants.all();
        idle.retain(|tenant| tenant.is_idle() && !tenant.ports.are_open());
        idle.sort_by_cached_key(|tenant| {
            let state = tenant.lock();
            (state.is_irreplaceable(), state.last_used)
        });
        idle.truncate(idle.len().div_ceil(16));
        let desks: Vec<_> =
            idle.iter().flat_map(|tenant| tenant.desks()).map(|desk| Arc::downgrade(&desk)).collect();
        idle.iter().for_each(|tenant| self.evict(server, tenant));
        for _ in 0..200 {
            sched::sleep(Duration::from_millis(5)).await;
            if desks.iter().all(|desk| desk.strong_count() == 0) {
                break;
            }
        }
        if self.forget_vacated(server) {
            scavenge();
        }
        !idle.is_empty()
    }

    fn evict(&self, server: &Server, tenant: &Arc<Tenant>) {
        server.tenants.evict(tenant);
        self.evictions.fetch_add(1, Relaxed);
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.0.loading.fetch_sub(1, Relaxed);
    }
}
