//! Keeping the process within its memory, mappings and descriptors. This file admits new isolates, `relief.rs` makes
//! room, and `sweep.rs` looks after idle tenants.

mod ceiling;
mod holders;
mod relief;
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

use self::holders::Programs;
pub use self::relief::{refuses_descriptor, start_relief};
pub use self::sweep::sweep;
use super::Server;
use super::tenant::Tenant;
use crate::engine::budget::usage::{self, Resource};
use crate::sched::{self, Cost, Exhausted, Nanos, Wait, blocking, nanotime};

/// What an isolate that is still loading is expected to take.
const NEWCOMER: u64 = 2 << 20;

/// How long a load waits before it is refused, since an isolate that has just ended may still hold its memory.
const DISPOSAL: Nanos = 1_000_000_000;
/// For this long after a refusal the shortage is taken to be real, and loads wait only briefly.
const SHORTAGE_LASTS: Nanos = 5_000_000_000;
const BRIEF_WAIT: Nanos = 50_000_000;

/// Asked for ahead of each isolate, so that eviction begins before starting one would fail.
const HEADROOM: Cost = Cost { mappings: 64, memory: 0, address_space: 1 << 30, essential: false };

pub struct Janitor {
    statm: File,
    /// For when `server.memory` is not set.
    default_ceiling: u64,
    /// What the other worker processes hold.
    memory_elsewhere: AtomicU64,
    loading: AtomicU64,
    /// Until then, a load that does not fit waits only briefly.
    short_until: AtomicU64,
    /// When a load last found no room.
    wanted_at: AtomicU64,
    pub programs: Programs,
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
            memory_elsewhere: 0.into(),
            loading: 0.into(),
            short_until: 0.into(),
            wanted_at: 0.into(),
            programs: Programs::default(),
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

    /// Waits until an isolate fits, for as long as tenants are making way or others are loading.
    pub async fn make_room(&'static self, server: &'static Server) -> Option<Room<'static>> {
        let patience = if nanotime() < self.short_until.load(Relaxed) { BRIEF_WAIT } else { DISPOSAL };
        let (mut deadline, mut evictions) = (nanotime() + patience, self.evictions.load(Relaxed));
        while !self.fits(server) {
            let now = nanotime();
            self.wanted_at.store(now, Relaxed);
            usage::alert();
            let has_evicted = std::mem::replace(&mut evictions, self.evictions.load(Relaxed)) != evictions;
            // Those that are loading may soon be idle.
            if has_evicted || self.loading.load(Relaxed) > 0 {
                deadline = now + patience;
            } else if now > deadline {
                self.short_until.store(now + SHORTAGE_LASTS, Relaxed);
                return None;
            }
            sched::sleep(Duration::from_millis(5)).await;
        }
        Some(self.room())
    }

    /// Whether a load has lately been refused, and one would still not fit.
    pub fn is_refusing_loads(&self, server: &Server) -> bool {
        nanotime() < self.short_until.load(Relaxed) && !self.fits(server)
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

    fn fits(&self, server: &Server) -> bool {
        self.resident_after_loads() <= self.ceiling(server) && lacking_on_host().is_none()
    }

    /// With the isolates that are loading, and one more.
    fn resident_after_loads(&self) -> u64 {
        self.resident_bytes() + (self.loading.load(Relaxed) + 1) * NEWCOMER
    }

    fn evict(&self, server: &Server, tenant: &Arc<Tenant>) {
        server.tenants.evict(tenant);
        self.evictions.fetch_add(1, Relaxed);
    }
}

/// What the machine or its limits leave too little of for another isolate, whatever the ceiling is.
fn lacking_on_host() -> Option<Resource> {
    match sched::reserve(HEADROOM).err()? {
        Exhausted::Memory => Some(Resource::Memory),
        Exhausted::Mappings => Some(Resource::Mappings),
        Exhausted::AddressSpace => Some(Resource::AddressSpace),
        // An idle tenant holds no thread, and the descriptors that tenants hold are counted.
        Exhausted::Descriptors | Exhausted::Threads => None,
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.0.loading.fetch_sub(1, Relaxed);
    }
}
