//! How much the whole process uses of the resources that all budgets share, and when that is too much.
//!
//! Budgets report here as they grow (`holdings.rs`), so a shortage is noticed by the allocation that causes it and
//! not by a later poll. This file only raises the alert. The server sets the [`Thresholds`], waits in [`alerted`],
//! and decides who gives way. Without a server no resource is ever short.

use std::future::poll_fn;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::task::{Poll, Waker};

use crate::sched::{self, UnstoppableMutex, Wait};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ProcessResource {
    /// In bytes.
    Memory,
    /// Entries in the process's memory map.
    Mappings,
    Descriptors,
    /// Bytes that are reserved, whether or not they are committed.
    AddressSpace,
}

#[derive(Clone, Copy)]
pub struct Thresholds {
    /// Past this amount, growth raises the alert.
    pub high: u64,
    /// Past this amount, programs that grow wait for room. What lies beyond is the reserve of the server and of small
    /// programs.
    pub limit: u64,
    /// A program that holds less than this never waits.
    pub negligible: u64,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Pressure {
    Low,
    High,
    Full,
}

struct ResourceGauge {
    /// What all budgets hold. The count is signed, since two threads' reports may arrive out of order.
    held: AtomicI64,
    high: AtomicU64,
    limit: AtomicU64,
    negligible: AtomicU64,
}

static GAUGES: [ResourceGauge; ProcessResource::ALL.len()] = [const {
    ResourceGauge {
        held: AtomicI64::new(0),
        high: AtomicU64::new(u64::MAX),
        limit: AtomicU64::new(u64::MAX),
        negligible: AtomicU64::new(0),
    }
}; _];

/// The last count of mappings, plus every one that may have been made since. Releases are not subtracted: holdings
/// of mappings are upper bounds, so the release of one could hide the growth of another.
static MAPPINGS: AtomicU64 = AtomicU64::new(0);

/// The least memory that makes a holder large. Zero while memory is not short.
static LARGE_MEMORY: AtomicU64 = AtomicU64::new(0);

struct Resident {
    measure: Box<dyn Fn() -> u64 + Send + Sync>,
    /// The resident size before any budget held memory.
    base: u64,
}

static RESIDENT: OnceLock<Resident> = OnceLock::new();
static IS_ALERTED: AtomicBool = AtomicBool::new(false);
static WATCHER: UnstoppableMutex<Option<Waker>> = UnstoppableMutex::new(None);

impl ProcessResource {
    pub const ALL: [Self; 4] = [Self::Memory, Self::Mappings, Self::Descriptors, Self::AddressSpace];

    /// How much of the resource is in use. Memory that a budget has been given counts before it is touched, because
    /// touching it passes no hook.
    pub fn used(self) -> u64 {
        let held = self.held();
        match self {
            Self::Memory => {
                RESIDENT.get().map_or(held, |resident| (resident.measure)().max(resident.base + held))
            }
            Self::Mappings => MAPPINGS.load(Relaxed),
            Self::Descriptors | Self::AddressSpace => held,
        }
    }

    /// What all budgets hold now. For mappings that is an upper bound, but unlike `used` it falls when isolates go.
    pub fn held(self) -> u64 {
        self.gauge().held.load(Relaxed).max(0) as u64
    }

    pub fn pressure(self) -> Pressure {
        let Thresholds { high, limit, .. } = self.thresholds();
        match self.used() {
            used if used > limit => Pressure::Full,
            used if used > high => Pressure::High,
            _ => Pressure::Low,
        }
    }

    pub fn thresholds(self) -> Thresholds {
        let ResourceGauge { high, limit, negligible, .. } = self.gauge();
        Thresholds {
            high: high.load(Relaxed),
            limit: limit.load(Relaxed),
            negligible: negligible.load(Relaxed),
        }
    }

    pub fn set_thresholds(self, thresholds: Thresholds) {
        self.gauge().high.store(thresholds.high, Relaxed);
        self.gauge().limit.store(thresholds.limit, Relaxed);
        self.gauge().negligible.store(thresholds.negligible, Relaxed);
    }

    /// Whether a program that holds this much must wait before it takes more. It raises the alert if need be.
    pub(super) fn holds_back(self, held: u64) -> bool {
        let Thresholds { limit, negligible, .. } = self.thresholds();
        // Memory that large holders are waiting for is not yet in use, and need not stop the others.
        let has_room = || {
            held < LARGE_MEMORY.load(Relaxed)
                && RESIDENT.get().is_some_and(|resident| (resident.measure)() <= limit)
        };
        self.check() == Pressure::Full && held >= negligible && !(self == Self::Memory && has_room())
    }

    /// Raises the alert unless the pressure is low.
    pub(super) fn check(self) -> Pressure {
        let pressure = self.pressure();
        if pressure != Pressure::Low {
            alert();
        }
        pressure
    }

    pub(super) fn record(self, change: i64) {
        self.gauge().held.fetch_add(change, Relaxed);
        if self == Self::Mappings && change > 0 {
            MAPPINGS.fetch_add(change as u64, Relaxed);
        }
    }

    fn gauge(self) -> &'static ResourceGauge {
        &GAUGES[self as usize]
    }
}

/// Has the process's resident size count as memory in use. Allocators call `measure`, so it must take no lock.
pub fn count_resident(measure: impl Fn() -> u64 + Send + Sync + 'static) {
    RESIDENT.get_or_init(|| Resident { base: measure(), measure: Box::new(measure) });
}

pub fn set_large_memory(bytes: u64) {
    LARGE_MEMORY.store(bytes, Relaxed);
}

/// Whether memory was short when the server last looked, which is quicker to read than the resident size.
pub(super) fn is_memory_short() -> bool {
    LARGE_MEMORY.load(Relaxed) > 0
}

/// Replaces the estimate of mappings with what `count` finds, and keeps the growth that is reported meanwhile.
pub fn recount_mappings(count: impl FnOnce() -> Option<u64>) {
    let estimate = MAPPINGS.load(Relaxed);
    if let Some(count) = count() {
        MAPPINGS.fetch_add(count.wrapping_sub(estimate), Relaxed);
    }
}

/// Wakes the G that is in [`alerted`].
pub fn alert() {
    // SeqCst: `alerted` leaves its waker and then reads the flag, so one of the two sees the other.
    if !IS_ALERTED.swap(true, SeqCst) {
        sched::unstoppable(|| {
            if let Some(waker) = WATCHER.with(Option::take) {
                waker.wake();
            }
        });
    }
}

/// Waits for an [`alert`]. Only one G may wait at a time.
pub async fn alerted() {
    poll_fn(|cx| {
        let _dropped_unlocked = WATCHER.with(|watcher| watcher.replace(cx.waker().clone()));
        if IS_ALERTED.swap(false, SeqCst) { Poll::Ready(()) } else { sched::park(Wait::Wakeup) }
    })
    .await
}

/// A descriptor that the server holds outside any budget, until this is dropped.
#[must_use]
pub struct ServerDescriptor(());

impl ServerDescriptor {
    pub fn count() -> Self {
        ProcessResource::Descriptors.record(1);
        ProcessResource::Descriptors.check();
        Self(())
    }
}

impl Drop for ServerDescriptor {
    fn drop(&mut self) {
        ProcessResource::Descriptors.record(-1);
    }
}
