//! When an isolate passed each stage of its life, and for how long its event loop has been idle.
//!
//! Timing the idle periods takes two readings of the clock in each turn, so it begins only when somebody first asks.
//! The idle time until then is estimated as the time for which the scheduler has not charged the isolate.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::event_loop::now;
use super::handle::IsolateHandle;
use crate::sched::UnstoppableMutex;

/// The stages of an isolate's life, in order.
#[derive(Clone, Copy)]
pub(super) enum LifeStage {
    Launched,
    Created,
    /// The first turn, which runs the main script, has begun.
    Started,
    /// The first turn is over.
    Looping,
    /// The loop has run out of work.
    Drained,
}

const STAGES: usize = LifeStage::Drained as usize + 1;

/// All times are in milliseconds of [`now`].
#[derive(Default)]
pub(super) struct LoopTimes {
    /// The bits of the time at which each stage was reached, or zero.
    stages: [AtomicU64; STAGES],
    is_timed: AtomicBool,
    idle: UnstoppableMutex<IdleTime>,
}

#[derive(Default)]
struct IdleTime {
    /// The length of the idle periods that have ended.
    total: f64,
    /// The start of the present idle period.
    since: Option<f64>,
}

impl LoopTimes {
    pub fn reach(&self, stage: LifeStage) {
        self.stages[stage as usize].store(now().to_bits(), Relaxed);
    }

    pub fn time_of(&self, stage: LifeStage) -> Option<f64> {
        Some(self.stages[stage as usize].load(Relaxed)).filter(|&bits| bits != 0).map(f64::from_bits)
    }

    #[inline]
    pub fn begin_idle(&self) {
        if self.is_timed.load(Relaxed) {
            self.idle.with(|idle| _ = idle.since.get_or_insert_with(now));
        }
    }

    #[inline]
    pub fn end_idle(&self) {
        if self.is_timed.load(Relaxed) {
            self.idle.with(|idle| idle.total += idle.since.take().map_or(0.0, |since| now() - since));
        }
    }
}

impl IsolateHandle {
    /// When the isolate reached each [`LifeStage`], or `None` for a stage that is still to come.
    pub fn life_stages(&self) -> [Option<f64>; STAGES] {
        use LifeStage::*;
        [Launched, Created, Started, Looping, Drained].map(|stage| self.times.time_of(stage))
    }

    /// The milliseconds for which the loop has waited for events, and the time at which that was so.
    pub fn idle_time(&self) -> (f64, f64) {
        let times = &self.times;
        let is_between_turns = self.is_waiting() && self.blocked_on().is_none();
        let used = self.cpu_time().as_secs_f64() * 1e3;
        times.idle.with(|idle| {
            let now = now();
            if !times.is_timed.swap(true, Relaxed)
                && let (Some(launched), Some(looping)) =
                    (times.time_of(LifeStage::Launched), times.time_of(LifeStage::Looping))
            {
                let used_in_loop = (used - (looping - launched)).max(0.0);
                idle.total = (now - looping - used_in_loop).max(0.0);
                idle.since = is_between_turns.then_some(now);
            }
            (idle.total + idle.since.map_or(0.0, |since| now - since), now)
        })
    }
}
