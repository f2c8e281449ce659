//! Keeping the process within its memory, mappings and descriptors. This file admits new isolates, `reclaim.rs` makes
//! room, and `sweep.rs` looks after idle tenants.

mod ceiling;
mod holders;
mod reclaim;
mod sweep;
mod thresholds;

use std::collections::HashSet;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use self::holders::TrackedPrograms;
pub use self::reclaim::{refuses_descriptor, start_reclaimer};
pub use self::sweep::sweep;
use super::Server;
use super::tenant::Tenant;
use crate::engine::budget::usage::{self, ProcessResource};
use crate::engine::drop_spares;
use crate::sched::{self, Cost, Exhausted, Nanos, Wait, blocking, nanotime};

/// What an isolate that is still loading is expected to take.
pub const NEW_ISOLATE_BYTES: u64 = 2 << 20;

/// How long a load waits before it is refused, since an isolate that has just ended may still hold its memory.
const DISPOSAL: Nanos = 1_000_000_000;
/// For this long after a load is refused, the shortage is taken to be real, and loads wait only `BRIEF_WAIT`.
const SHORTAGE_LASTS: Nanos = 5_000_000_000;
const BRIEF_WAIT: Nanos = 50_000_000;

/// The room that must be free ahead of each isolate, so that eviction begins before starting an isolate would fail.
const HEADROOM: Cost = Cost { mappings: 64, memory: 0, address_space: 1 << 30, essential: false };

/// Admits new isolates and evicts tenants, to keep this process within its ceiling.
pub struct ResourceManager {
    statm: File,
    /// The memory ceiling when `server.memory` is not set.
    default_ceiling: u64,
    /// The bytes that the other worker processes hold.
    memory_elsewhere: AtomicU64,
    loading: AtomicU64,
    /// Until this time, a load that does not fit waits only `BRIEF_WAIT`.
    short_until: AtomicU64,
    /// When a load last found no room.
    wanted_at: AtomicU64,
    pub programs: TrackedPrograms,
    pub evictions: AtomicU64,
    /// The folders of versions that no longer run.
    unused_folders: Mutex<HashSet<PathBuf>>,
}

/// The right to load one isolate.
pub struct LoadPermit<'a>(&'a ResourceManager);

impl ResourceManager {
    pub fn new(default_ceiling: u64) -> io::Result<Self> {
        Ok(Self {
            statm: File::open("/proc/self/statm")?,
            default_ceiling,
            memory_elsewhere: 0.into(),
            loading: 0.into(),
            short_until: 0.into(),
            wanted_at: 0.into(),
            programs: TrackedPrograms::default(),
            evictions: 0.into(),
            unused_folders: Mutex::default(),
        })
    }

    pub fn resident_bytes(&self) -> u64 {
        let mut text = [0; 128];
        let size = self.statm.read_at(&mut text, 0).unwrap_or(0);
        let pages =
            String::from_utf8_lossy(&text[..size]).split(' ').nth(1).and_then(|pages| pages.parse().ok());
        pages.unwrap_or(0) * rustix::param::page_size() as u64
    }

    /// Waits until another isolate fits. Gives up once, for a while, no tenant has been evicted and none is loading.
    pub async fn make_room(&'static self, server: &'static Server) -> Option<LoadPermit<'static>> {
        let patience = if nanotime() < self.short_until.load(Relaxed) { BRIEF_WAIT } else { DISPOSAL };
        let mut deadline = nanotime() + patience;
        let mut evictions = self.evictions.load(Relaxed);
        while !self.fits(server) {
            if lacking_on_host().is_some() {
                drop_spares();
            }
            let now = nanotime();
            self.wanted_at.store(now, Relaxed);
            usage::alert();
            let evictions_before = evictions;
            evictions = self.evictions.load(Relaxed);
            let has_evicted = evictions != evictions_before;
            // Isolates that are loading may soon be idle, and so evictable.
            if has_evicted || self.loading.load(Relaxed) > 0 {
                deadline = now + patience;
            } else if now > deadline {
                self.short_until.store(now + SHORTAGE_LASTS, Relaxed);
                return None;
            }
            sched::sleep(Duration::from_millis(5)).await;
        }
        Some(self.load_permit())
    }

    /// Whether a load has lately been refused, and one would still not fit.
    pub fn is_refusing_loads(&self, server: &Server) -> bool {
        nanotime() < self.short_until.load(Relaxed) && !self.fits(server)
    }

    /// Says why a process that has no tenants yet has no room for one.
    pub fn check_room(&self, server: &Server) -> Result<(), String> {
        let needed = self.resident_bytes() + NEW_ISOLATE_BYTES;
        let ceiling = self.ceiling(server);
        if needed > ceiling {
            return Err(format!(
                "the worker process needs {} MiB, and its ceiling is {} MiB (server.memory, or else three \
                 quarters of the free memory)",
                needed.div_ceil(1 << 20),
                ceiling >> 20
            ));
        }
        match sched::reserve(Cost { memory: NEW_ISOLATE_BYTES, ..HEADROOM }) {
            // Shortages of descriptors and threads pass without any change to the host.
            Ok(_) | Err(Exhausted::Descriptors | Exhausted::Threads) => Ok(()),
            Err(shortage) => Err(shortage.to_string()),
        }
    }

    /// Notes a folder whose modules need no longer be cached.
    pub fn mark_folder_unused(&self, folder: &Path) {
        self.unused_folders.lock().unwrap().insert(folder.into());
    }

    /// Drops the cached modules of unused folders. Returns whether there were any such folders.
    fn forget_unused_folders(&self, server: &Server) -> bool {
        let unused_folders = std::mem::take(&mut *self.unused_folders.lock().unwrap());
        if !unused_folders.is_empty() {
            blocking(Wait::File, || server.runtime.forget_modules(&unused_folders));
        }
        !unused_folders.is_empty()
    }

    fn load_permit(&self) -> LoadPermit<'_> {
        self.loading.fetch_add(1, Relaxed);
        LoadPermit(self)
    }

    fn fits(&self, server: &Server) -> bool {
        self.resident_after_loads() <= self.ceiling(server) && lacking_on_host().is_none()
    }

    /// The expected resident size once the isolates that are loading, and one more, have loaded.
    fn resident_after_loads(&self) -> u64 {
        self.resident_bytes() + (self.loading.load(Relaxed) + 1) * NEW_ISOLATE_BYTES
    }

    fn evict(&self, server: &Server, tenant: &Arc<Tenant>) {
        server.tenants.evict(tenant);
        self.evictions.fetch_add(1, Relaxed);
    }
}

/// The resource of which the machine or its limits leave too little for another isolate, whatever the ceiling is.
fn lacking_on_host() -> Option<ProcessResource> {
    match sched::reserve(HEADROOM).err()? {
        Exhausted::Memory => Some(ProcessResource::Memory),
        Exhausted::Mappings => Some(ProcessResource::Mappings),
        Exhausted::AddressSpace => Some(ProcessResource::AddressSpace),
        // An idle tenant holds no thread, and the descriptors that tenants hold are counted.
        Exhausted::Descriptors | Exhausted::Threads => None,
    }
}

impl Drop for LoadPermit<'_> {
    fn drop(&mut self) {
        self.0.loading.fetch_sub(1, Relaxed);
    }
}
