//! Whether the process has room for one more thread or isolate.
//!
//! Running out of mappings, memory or address space kills the process, or fails in code that cannot
//! recover, so whatever needs a lot of them asks first. Measuring is slow (counting mappings takes
//! tens of milliseconds near the limit), so each measurement gives an allowance that is then spent
//! by estimate.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::free::{free_address_space, free_mappings, free_memory, total_memory};
use super::os::{Nanos, nanotime};
use crate::sched::m::Machine;

/// The resources that a new thread or isolate is expected to take.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Entries in the process's memory map.
    pub mappings: u64,
    /// Resident bytes.
    pub memory: u64,
    /// Bytes of address space.
    pub address_space: u64,
    /// The new thing serves work that is already running, and so may use half of the margin kept for such work.
    pub essential: bool,
}

/// The process is too close to one of its limits.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Exhausted {
    /// Entries in its memory map.
    #[error("the process is near its limit of memory mappings (vm.max_map_count)")]
    Mappings,
    /// The machine's memory, or a cgroup's.
    #[error("the process is near its limit of memory")]
    Memory,
    /// Address space.
    #[error("the process is near its limit of address space (ulimit -v)")]
    AddressSpace,
    /// Descriptors, without which the others cannot be measured.
    #[error("the process is near its limit of descriptors (ulimit -n)")]
    Descriptors,
    /// Threads, which the system has begun to refuse.
    #[error("the process is near its limit of threads (ulimit -u, or pids.max)")]
    Threads,
}

/// Room that is promised and not yet used. Drop it once the allocations have been made.
pub struct RoomReservation([u64; 3]);

/// Reserves room, or says which limit is near.
pub fn reserve(cost: Cost) -> Result<RoomReservation, Exhausted> {
    if !cost.essential && is_out_of_threads() {
        return Err(Exhausted::Threads);
    }
    let mut reservation = RoomReservation([0; 3]);
    for (index, amount) in [cost.mappings, cost.memory, cost.address_space].into_iter().enumerate() {
        GAUGES[index].spend(amount, cost.essential)?;
        reservation.0[index] = amount;
    }
    Ok(reservation)
}

/// Checks only the address space. That is quick, and reads no file unless the process has a limit on it.
pub fn has_address_space(cost: Cost) -> bool {
    free_address_space().is_none_or(|free| free >= GAUGES[2].needed(cost.address_space, cost.essential))
}

/// The most bytes that one heap or one tenant may hold. With more, the kernel might kill the whole process,
/// where a limit ends one isolate.
#[cfg(feature = "js")]
pub fn largest_share() -> usize {
    /// The process's code, and what it holds before any script runs.
    const BASE: u64 = 64 << 20;
    let total = total_memory();
    (total.saturating_sub(BASE) / 4 * 3).max(total / 4) as usize
}

/// Whether the calling G's scheduler is holding Gs back for want of threads.
pub fn is_out_of_threads() -> bool {
    Machine::current().is_some_and(|machine| machine.sched.idle.is_out_of_threads())
}

/// Whether too few descriptors are free to load a module or to start a process.
pub fn is_short_of_descriptors() -> bool {
    let pipes: Vec<_> = (0..4).map(|_| std::io::pipe()).collect();
    pipes.iter().any(Result::is_err)
}

impl Drop for RoomReservation {
    fn drop(&mut self) {
        for (gauge, amount) in GAUGES.iter().zip(self.0) {
            gauge.promised.fetch_sub(amount, Relaxed);
        }
    }
}

static GAUGES: [RoomGauge; 3] = [
    RoomGauge::new(Exhausted::Mappings, free_mappings, || 6000, 10_000_000_000),
    RoomGauge::new(Exhausted::Memory, free_memory, memory_margin, 100_000_000),
    RoomGauge::new(Exhausted::AddressSpace, free_address_space, || 256 << 20, 100_000_000),
];

/// The memory that is kept free. It shrinks with the total, since a fixed margin would be most of a small container.
fn memory_margin() -> u64 {
    (total_memory() / 8).min(96 << 20)
}

/// A refusal is repeated for this long without measuring again, so that a loop of attempts does not become a loop of measurements.
const REFUSAL_LASTS: Nanos = 20_000_000;

struct RoomGauge {
    refusal: Exhausted,
    /// How much is free. `None` if that cannot be read.
    measure: fn() -> Option<u64>,
    /// Kept free for the growth of what is running.
    margin: fn() -> u64,
    /// How long an allowance is good for.
    valid_for: Nanos,
    allowance: AtomicU64,
    /// What was free at the last measurement, less what was promised.
    room: AtomicU64,
    measured_at: AtomicU64,
    promised: AtomicU64,
}

impl RoomGauge {
    const fn new(
        refusal: Exhausted,
        measure: fn() -> Option<u64>,
        margin: fn() -> u64,
        valid_for: Nanos,
    ) -> Self {
        const fn zero() -> AtomicU64 {
            AtomicU64::new(0)
        }
        Self {
            refusal,
            measure,
            margin,
            valid_for,
            allowance: zero(),
            room: zero(),
            measured_at: zero(),
            promised: zero(),
        }
    }

    /// Reserves `amount`. It is promised before it is checked, so that of two threads that measure at the same time,
    /// at least one counts the other's promise.
    fn spend(&self, amount: u64, essential: bool) -> Result<(), Exhausted> {
        let others = self.promised.fetch_add(amount, Relaxed);
        self.check(amount, essential, others).inspect_err(|_| _ = self.promised.fetch_sub(amount, Relaxed))
    }

    fn check(&self, amount: u64, essential: bool, promised: u64) -> Result<(), Exhausted> {
        let age = nanotime().saturating_sub(self.measured_at.load(Relaxed));
        let allowed = age < self.valid_for
            && self.allowance.try_update(Relaxed, Relaxed, |left| left.checked_sub(amount)).is_ok();
        if !allowed {
            let needed = self.needed(amount, essential);
            if age < REFUSAL_LASTS && self.room.load(Relaxed) < needed {
                return Err(self.refusal);
            }
            match self.remeasure(amount, promised) {
                Some(room) if room < needed => return Err(self.refusal),
                None if !essential => return Err(Exhausted::Descriptors),
                _ => {}
            }
        }
        Ok(())
    }

    fn needed(&self, amount: u64, essential: bool) -> u64 {
        amount + if essential { (self.margin)() / 2 } else { (self.margin)() }
    }

    /// Measures, and returns the room. `None` means that no descriptor was free to measure with, which must not be
    /// mistaken for a system without this limit.
    fn remeasure(&self, spending: u64, promised: u64) -> Option<u64> {
        let free = (self.measure)().or_else(|| (!is_short_of_descriptors()).then_some(u64::MAX))?;
        let room = free.saturating_sub(promised);
        // The allowance is a quarter of the room, so that the margin survives estimates that are four times too low.
        self.allowance.store(room.saturating_sub((self.margin)() + spending) / 4, Relaxed);
        self.room.store(room, Relaxed);
        self.measured_at.store(nanotime(), Relaxed);
        Some(room)
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn promises_count_against_what_is_free() {
        let gauge = RoomGauge::new(Exhausted::Memory, || Some(100), || 20, 1_000_000_000);
        let admitted = |essential| (0..100).take_while(|_| gauge.spend(10, essential).is_ok()).count();
        assert_eq!((admitted(false), admitted(true)), (8, 1));
        assert_eq!(gauge.spend(10, false), Err(Exhausted::Memory));
    }

    #[test]
    fn two_who_measure_at_once_do_not_get_the_same_room() {
        static BOTH: std::sync::Barrier = std::sync::Barrier::new(2);
        let measure = || {
            BOTH.wait();
            Some(100)
        };
        let gauge = RoomGauge::new(Exhausted::Memory, measure, || 20, 0);
        gauge.room.store(100, Relaxed);
        let admitted = std::thread::scope(|scope| {
            [(); 2].map(|()| scope.spawn(|| gauge.spend(50, false).is_ok())).map(|it| it.join().unwrap())
        });
        assert_ne!(admitted[0], admitted[1]);
    }
}
