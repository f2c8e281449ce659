//! Budgets: how much memory a set of isolates may hold between them, how many things, and for how long.
//!
//! Natives count what they hold with a [`Charge`] or a [`QuotaPermit`]. What V8 holds is counted where it is allocated,
//! so that no script can get round the count: `buffers.rs`, `pages.rs` and `icu.rs`. Heaps are measured by
//! `memory_check.rs`, when `monitor.rs` asks. `memory.rs` keeps the total, and `round.rs` tells garbage from excess.
//!
//! Budgets that are each within their quotas can still be too much for the process: see `usage.rs` and `holdings.rs`.

pub(super) mod allocations;
mod buffers;
mod charge;
mod counts;
mod growth;
mod holdings;
mod icu;
mod jobs;
mod json;
mod leaks;
mod memory;
mod memory_check;
mod monitor;
mod overrun;
mod pages;
mod queue;
mod round;
mod shortage;
pub mod usage;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub(super) use buffers::BufferAllocator;
pub use buffers::{move_store, note_shared, store_of};
pub use charge::{Charge, charge, try_charge};
pub use counts::{Counted, QuotaPermit, take};
pub(super) use icu::count_icu;
pub use jobs::{JobLimiter, job};
pub use json::{end_if_json_is_too_large, least_json_size};
pub use leaks::leaks;
pub(super) use memory_check::MemoryTracker;
pub use memory_check::measure_heap;
pub(super) use monitor::{catch_silent_growth, stop_if_overrun};
pub use overrun::set_overrun_ceiling;
pub(super) use pages::count_pages;
pub use queue::claim;
pub use shortage::{ShortageHooks, collect};

pub use super::v8_internals::background::running_tasks;

use super::isolate_set::IsolateSet;
use super::native::Throw;
use super::realm::Realm;
use crate::sched::Meter;

/// The sizes of a [`Budget`]. The default is a limited worker's.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Quotas {
    /// In bytes.
    pub memory: usize,
    pub workers: usize,
    pub timers: usize,
    pub sockets: usize,
    pub files: usize,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { memory: 128 << 20, workers: 16, timers: 100_000, sockets: 64, files: 64 }
    }
}

/// How long a budget lasts, from the launch of its first isolate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lifetime {
    pub cpu: Option<Duration>,
    pub wall: Option<Duration>,
}

/// Shared by the isolates of a program, or by a limited worker and all that it starts.
pub struct Budget {
    quotas: Quotas,
    lifetime: Lifetime,
    /// The budget around this one. Whatever counts against this budget counts against the outer one too.
    outer: Option<Arc<Budget>>,
    totals: memory::MemoryTotals,
    counts: counts::Counts,
    holdings: holdings::Holdings,
    job_limiter: Arc<jobs::JobLimiter>,
    /// The isolates of this budget, and of the budgets within it.
    isolates: IsolateSet,
    meter: OnceLock<Arc<Meter>>,
}

impl Budget {
    pub fn new(quotas: Quotas, lifetime: Lifetime, outer: Option<Arc<Self>>) -> Arc<Self> {
        assert!(icu::is_counted(), "V8's ICU lets its allocator be replaced");
        // The cap is more than any machine has, and small enough that multiples of it do not overflow.
        let quotas = Quotas { memory: quotas.memory.min(1 << 50), ..quotas };
        Arc::new(Self {
            quotas,
            lifetime,
            totals: memory::MemoryTotals::new(quotas.memory),
            counts: Default::default(),
            holdings: Default::default(),
            job_limiter: outer.as_ref().map(|outer| outer.job_limiter.clone()).unwrap_or_default(),
            outer,
            isolates: IsolateSet::default(),
            meter: OnceLock::new(),
        })
    }

    /// The innermost budget of an isolate.
    #[inline]
    pub fn of(isolate: &v8::Isolate) -> Option<Arc<Self>> {
        Realm::of(isolate).handle.tracker.as_ref().map(|tracker| tracker.budget.clone())
    }

    /// The most memory that this budget and those around it could allow.
    pub fn room(&self) -> usize {
        self.and_outer().map(|budget| budget.quotas.memory).fold(usize::MAX, usize::min)
    }

    /// The size of each half of an isolate's young generation. Both halves count against the budget once they have been
    /// used.
    pub(super) fn nursery(&self) -> usize {
        (self.room() / 32).next_power_of_two().clamp(1 << 20, 16 << 20)
    }

    /// How many bytes an operation that cannot be interrupted may always take, however little memory is free: see
    /// `overrun.rs`. A table that doubles when the budget is full needs three times the budget.
    pub(super) fn overrun_allowance(&self) -> usize {
        3 * self.room() + (32 << 20)
    }

    fn and_outer(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |budget| budget.outer.as_deref())
    }
}

/// The error for whatever a limit refuses or ends.
pub fn exceeded(limit: &str, value: impl std::fmt::Display) -> Throw {
    Throw::error("ERR_LIMIT_EXCEEDED", format!("The \"{limit}\" limit of {value} was reached"))
        .with("limit", limit)
}
