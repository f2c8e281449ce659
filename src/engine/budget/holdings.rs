//! What a program holds of the process's shared resources, and how a large holder is kept from taking more.
//!
//! A program that grows while a resource is at its limit, and holds more than a little of it, is *held back*: its
//! isolates wait until the server has made room or has ended the program. They wait in the allocator for a large block,
//! which one call could fill, and otherwise at their next interrupt check. Rejected: refusing the allocation. Heaps
//! cannot be refused, V8 aborts on some other refusals, and whoever came first would keep everything.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use super::usage::ProcessResource;
use super::{Budget, Counted, memory_check, shortage};
use crate::engine::fatal;
use crate::sched::{self, Nanos, Wait, nanotime};

/// Memory is reported in steps of this many bytes, so that small charges touch nothing that programs share.
pub(super) const MEMORY_STEP: usize = 1 << 20;

/// From this size on, V8 and the C allocator may give a block a mapping of its own.
pub(super) const MAPPED_FROM: usize = 128 << 10;

/// The longest that a program is held back. The server usually makes room or ends the program within milliseconds.
const LONGEST_WAIT: Nanos = 10_000_000_000;

/// What a program has reported to the process's totals. Only an outermost budget's holdings are used.
#[derive(Default)]
pub struct Holdings {
    reported: [AtomicI64; ProcessResource::ALL.len()],
    is_held_back: AtomicBool,
}

/// An amount of a resource that a budget holds until this is dropped.
#[must_use]
pub struct Holding {
    budget: Arc<Budget>,
    resource: ProcessResource,
    amount: usize,
}

/// The program was ended while it waited for room.
pub struct Ended;

impl Budget {
    /// How much the program holds. Its memory includes an estimate of what the calls in progress are working with.
    pub fn held(&self, resource: ProcessResource) -> u64 {
        let program = self.outermost();
        if resource != ProcessResource::Memory {
            return program.holdings.reported[resource as usize].load(Relaxed).max(0) as u64;
        }
        let handles = program.isolates.handles();
        let working =
            handles.iter().flat_map(|handle| &handle.tracker).map(|tracker| tracker.monitor.working());
        (program.memory() + working.sum::<usize>()) as u64
    }

    pub fn is_held_back(&self) -> bool {
        self.outermost().holdings.is_held_back.load(Relaxed)
    }

    /// Asks the isolates to give up what they do not need: garbage, and idle connections.
    pub fn release_spare(&self, resource: ProcessResource) {
        match resource {
            ProcessResource::Descriptors => {
                shortage::announce(self, Counted::Sockets, Some(shortage::LONGEST_PAUSE))
            }
            ProcessResource::Memory | ProcessResource::Mappings | ProcessResource::AddressSpace => {
                self.start_round()
            }
        }
    }

    pub(super) fn hold(self: &Arc<Self>, resource: ProcessResource, amount: usize) -> Holding {
        self.report(resource, amount as i64);
        Holding { budget: self.clone(), resource, amount }
    }

    pub(super) fn report(&self, resource: ProcessResource, change: i64) {
        let program = self.outermost();
        program.holdings.reported[resource as usize].fetch_add(change, Relaxed);
        program.record(resource, change);
    }

    /// Reports the budget's memory if a running total, in going from `before` up by `bytes`, has crossed a step.
    #[inline]
    pub(super) fn report_memory(&self, before: usize, bytes: usize) {
        if before % MEMORY_STEP + bytes >= MEMORY_STEP && self.outer.is_none() {
            let now = self.memory() as i64;
            let reported = self.holdings.reported[ProcessResource::Memory as usize].swap(now, Relaxed);
            self.record(ProcessResource::Memory, now - reported);
        }
    }

    fn record(&self, resource: ProcessResource, change: i64) {
        resource.record(change);
        if change > 0 && self.must_wait_for(resource) {
            self.holdings.is_held_back.store(true, Relaxed);
            self.request_checks();
        }
    }

    /// Asks every isolate for a memory check, which measures its heap and is where the isolate waits if it is held
    /// back.
    pub(super) fn request_checks(&self) {
        sched::unstoppable(|| {
            for handle in self.isolates.handles() {
                memory_check::request_check(&handle);
            }
        });
    }

    /// Blocks the thread for as long as the program is held back. The caller must hold no lock.
    #[inline]
    pub(super) fn wait_for_room(&self) -> Result<(), Ended> {
        if self.is_held_back() { self.outermost().wait_while_full() } else { Ok(()) }
    }

    #[cold]
    fn wait_while_full(&self) -> Result<(), Ended> {
        // V8's background threads serve other programs too, and an unstoppable section may hold a lock, so neither
        // waits.
        if fatal::with_tracker(|_| ()).is_none() || sched::is_unstoppable() {
            return Ok(());
        }
        let deadline = nanotime() + LONGEST_WAIT;
        let is_full = |resource| self.must_wait_for(resource);
        let has_ended =
            || sched::unstoppable(|| self.isolates.handles().iter().all(|handle| handle.exit().is_some()));
        let must_wait =
            || ProcessResource::ALL.into_iter().any(is_full) && !has_ended() && nanotime() < deadline;
        if must_wait() {
            sched::entersyscall(Wait::Timer);
            while must_wait() {
                std::thread::sleep(Duration::from_millis(2));
            }
            sched::exitsyscall();
        }
        if has_ended() {
            return Err(Ended);
        }
        self.holdings.is_held_back.store(false, Relaxed);
        Ok(())
    }

    fn must_wait_for(&self, resource: ProcessResource) -> bool {
        resource.holds_back(self.holdings.reported[resource as usize].load(Relaxed).max(0) as u64)
    }

    fn outermost(&self) -> &Self {
        self.and_outer().last().unwrap_or(self)
    }
}

impl Holding {
    pub(super) fn resize(&mut self, amount: usize) {
        let before = std::mem::replace(&mut self.amount, amount);
        if before != amount {
            self.budget.report(self.resource, amount as i64 - before as i64);
        }
    }
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.resize(0);
    }
}

impl Drop for Holdings {
    /// Takes the last reported memory, which is up to one step, off the process's total.
    fn drop(&mut self) {
        ProcessResource::Memory.record(-self.reported[ProcessResource::Memory as usize].load(Relaxed));
    }
}
