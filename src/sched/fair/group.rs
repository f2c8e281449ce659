//! Groups and virtual time: who has had how much of the CPU.
//!
//! This is start-time fair queueing, on two levels: groups compete by weight, and the Gs of a group
//! compete as equals. Each level has a *floor*, the virtual time of whoever the fair queue served
//! last. Nobody counts as further behind the floor than `max_credit`, so sleep cannot be hoarded.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::decisions::Standing;
use super::progress::History;
use crate::sched::knobs::Knobs;
use crate::sched::m::Machine;
use crate::sched::observe::stats::Counter;
use crate::sched::sys::os::{Nanos, nanos};

/// Gs that share one claim on the CPU, such as a tenant and all that it starts.
// The alignment keeps the accounts off the cache line of the `Arc`'s reference counts.
#[repr(align(64))]
pub struct Group {
    weight: AtomicU64,
    pub(in crate::sched) account: CpuAccount,
    /// The floor among this group's Gs.
    pub(in crate::sched) floor: Floor,
    pub(in crate::sched) history: History,
    pub(in crate::sched) preemptions: Counter,
    /// The group was made by [`foremost`](Self::foremost). Its Gs are never charged against a share.
    pub(in crate::sched) is_foremost: bool,
}

impl Group {
    /// When Ps are scarce, groups get CPU time in proportion to their weights.
    pub fn new(weight: NonZeroU32) -> Arc<Self> {
        Self::with(weight, false)
    }

    /// A group that never waits behind the others' hogs, however many they are. It is for work that is trusted
    /// to be brief, such as a server's own. Its weight says how readily it interrupts a turn.
    pub fn foremost(weight: NonZeroU32) -> Arc<Self> {
        Self::with(weight, true)
    }

    fn with(weight: NonZeroU32, is_foremost: bool) -> Arc<Self> {
        Arc::new(Self {
            weight: u64::from(weight.get()).into(),
            account: CpuAccount::default(),
            floor: Floor::new(),
            history: History::default(),
            preemptions: Counter::default(),
            is_foremost,
        })
    }

    /// The group's weight.
    #[inline]
    pub fn weight(&self) -> u64 {
        self.weight.load(Relaxed)
    }

    /// Changes the weight from now on.
    pub fn set_weight(&self, weight: NonZeroU32) {
        self.weight.store(weight.get().into(), Relaxed);
    }

    /// How often this group's turns have been made to give way, or have had their P taken.
    pub fn preemptions(&self) -> u64 {
        self.preemptions.get()
    }

    /// The time charged to this group's Gs, past and present.
    pub fn cpu_time(&self) -> Duration {
        self.account.used()
    }

    /// Charges CPU time that was spent for the group outside the scheduler, as by another process. It counts in
    /// [`cpu_time`](Self::cpu_time) and against the group's share, and on no meter.
    ///
    /// # Panics
    ///
    /// If the caller is not a G.
    pub fn charge(&self, time: Duration) {
        let (_, g) = Machine::in_turn().expect("this must be called from a G");
        let standing = self.standing(&g.sched.ordered.floor, &g.sched.knobs);
        self.account.charge(standing, if self.is_foremost { 0 } else { nanos(time) }, nanos(time));
    }

    #[inline]
    pub(in crate::sched) fn standing(&self, floor: &Floor, knobs: &Knobs) -> Standing {
        self.account.standing(floor, self.weight.load(Relaxed), knobs)
    }
}

/// The CPU time of a G or a group, both real and virtual.
#[derive(Default)]
pub(in crate::sched) struct CpuAccount {
    used: AtomicU64,
    vtime: AtomicU64,
}

impl CpuAccount {
    pub fn used(&self) -> Duration {
        Duration::from_nanos(self.used_nanos())
    }

    #[inline]
    pub fn used_nanos(&self) -> Nanos {
        self.used.load(Relaxed)
    }

    /// How far the account's virtual time is ahead of the floor.
    #[inline]
    pub fn lead(&self, floor: &Floor) -> Nanos {
        self.vtime.load(Relaxed).saturating_sub(floor.0.load(Relaxed))
    }

    #[inline]
    pub fn standing(&self, floor: &Floor, weight: Nanos, knobs: &Knobs) -> Standing {
        let floor = floor.0.load(Relaxed);
        let vtime = match self.vtime.load(Relaxed) {
            // An account that is ahead of the floor needs no limit on its credit, which would take a division.
            ahead if ahead >= floor => ahead,
            behind => behind.max(floor.saturating_sub(knobs.max_credit / weight)),
        };
        Standing { vtime, floor, weight }
    }

    #[inline]
    pub fn charge(&self, standing: Standing, time: Nanos, used: Nanos) {
        self.used.fetch_add(used, Relaxed);
        let step = time.div_ceil(standing.weight);
        self.vtime.update(Relaxed, Relaxed, |vtime| vtime.max(standing.vtime) + step);
    }
}

/// The virtual time of the competitor that the fair queue served last. It only rises.
pub(in crate::sched) struct Floor(AtomicU64);

impl Floor {
    /// A floor starts well above zero, so that new accounts, which start at zero, have their full credit.
    pub fn new() -> Self {
        Self(AtomicU64::new(1 << 40))
    }

    pub fn vtime(&self) -> Nanos {
        self.0.load(Relaxed)
    }

    pub fn raise(&self, vtime: Nanos) {
        self.0.fetch_max(vtime, Relaxed);
    }
}
