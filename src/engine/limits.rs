//! What an isolate may use.

use std::ffi::c_void;
use std::sync::Arc;

use super::budget::{self, Budget};
use super::handle::{Exit, IsolateHandle};
use super::realm::Realm;
use super::v8_internals::interrupts::interrupted_isolate;
use crate::sched::{self, Cost};

/// Sizes in bytes. `None` is a default that goes by the machine's memory, or the cgroup's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct IsolateLimits {
    pub old_generation: Option<usize>,
    pub young_generation: Option<usize>,
    pub code_range: Option<usize>,
    pub stack: Option<usize>,
}

impl IsolateLimits {
    /// The rest of an M's stack is for natives and V8's own C++, which run below the deepest JavaScript.
    pub const MAX_STACK: usize = sched::STACK_SIZE - (2 << 20);

    /// V8's own default, and so the depth of recursion that programs expect.
    const DEFAULT_STACK: usize = 984 << 10;

    /// From 2 GiB on, V8 maps its builtins into the isolate's code range, to make calls to them short.
    /// That costs 1.5 MiB of resident size and its page faults.
    const DEFAULT_OLD_GENERATION: usize = 2047 << 20;

    /// V8's own heap limit, for a program's main isolate, where speed matters more than size.
    pub fn generous() -> Self {
        Self { old_generation: Some(system_params().max_old_generation_size_in_bytes()), ..Self::default() }
    }

    /// As in Node, a worker may recurse deeper than the main isolate.
    pub fn for_worker() -> Self {
        Self { stack: Some(4 << 20), ..Self::default() }
    }

    /// The same limits, with the heap's sizes from `defaults` where these have none.
    pub fn or_heap_of(self, defaults: Self) -> Self {
        Self {
            old_generation: self.old_generation.or(defaults.old_generation),
            young_generation: self.young_generation.or(defaults.young_generation),
            ..self
        }
    }

    /// The same limits, lowered to what is of use under a budget.
    pub fn within(self, budget: &Budget) -> Self {
        let room = budget.room();
        let at_most = |size: Option<usize>, most: usize| Some(size.map_or(most, |size| size.min(most)));
        // The budget should run out first, and V8 gives up on a heap from four fifths of its limit.
        let old = (room / 4 * 5).min(sched::largest_share()).max(8 << 20);
        // V8 divides the young generation into two halves of a nursery, and as much again for large objects.
        let young = 3 * budget.nursery();
        Self {
            old_generation: at_most(self.old_generation.or(Some(Self::DEFAULT_OLD_GENERATION)), old),
            young_generation: at_most(
                self.young_generation.or(self.old_generation.map(|old| old / 2)),
                young,
            ),
            code_range: self.code_range.map(|size| size.min(old)),
            stack: self.stack,
        }
    }

    pub fn stack_size(&self) -> usize {
        self.stack.unwrap_or(Self::DEFAULT_STACK).min(Self::MAX_STACK)
    }

    /// What an idle isolate takes, with some room to grow.
    pub(super) fn cost(&self) -> Cost {
        // V8 reserves the whole code range, which it makes no smaller than 64 MiB, and 256 MiB for a table.
        let code_range = self.code_range.map_or(512 << 20, |size| size.max(64 << 20));
        let address_space = code_range as u64 + (256 << 20) + (16 << 20);
        Cost { mappings: 8, memory: 2 << 20, address_space, essential: false }
    }

    /// The same limits, with V8's choices filled in.
    pub fn resolved(&self) -> Self {
        let params = self.create_params();
        Self {
            old_generation: Some(params.max_old_generation_size_in_bytes()),
            young_generation: Some(params.max_young_generation_size_in_bytes()),
            code_range: Some(params.code_range_size_in_bytes()),
            stack: Some(self.stack_size()),
        }
    }

    pub(super) fn create_params(&self) -> v8::CreateParams {
        let params = system_params();
        let old = self
            .old_generation
            .unwrap_or(params.max_old_generation_size_in_bytes().min(Self::DEFAULT_OLD_GENERATION));
        // Objects that survive move to the old generation all at once, so it must be the larger.
        let young = params.max_young_generation_size_in_bytes().min(old / 2);
        let mut params =
            params.set_max_old_generation_size_in_bytes(old).set_max_young_generation_size_in_bytes(young);
        if let Some(young) = self.young_generation {
            params = params.set_max_young_generation_size_in_bytes(young);
        }
        if let Some(code) = self.code_range {
            params = params.set_code_range_size_in_bytes(code);
        }
        params
    }
}

/// V8's defaults for the memory that the process has, capped, since V8's smallest are too large for a small container.
fn system_params() -> v8::CreateParams {
    let total = sched::total_memory();
    let params = v8::CreateParams::default().heap_limits_from_system_memory(total, 0);
    let old = params.max_old_generation_size_in_bytes().min(sched::largest_share());
    let young = params.max_young_generation_size_in_bytes().min(sched::largest_share() / 4);
    params.set_max_old_generation_size_in_bytes(old).set_max_young_generation_size_in_bytes(young)
}

/// Makes an isolate that outgrows its heap stop, where V8 would abort the process.
pub(super) fn enforce(isolate: &mut v8::Isolate, handle: &Arc<IsolateHandle>) {
    isolate.add_near_heap_limit_callback(near_limit, Arc::as_ptr(handle).cast_mut().cast());
}

/// Raises the heap limit, and asks for an interrupt that decides the isolate's fate. Nothing can stop the script before
/// that interrupt, so the allocation in progress has to succeed, and may be a table that is doubling. An allocation
/// that needs more than the headroom ends in `fatal.rs`, which costs a thread.
unsafe extern "C" fn near_limit(handle: *mut c_void, current: usize, limit: usize) -> usize {
    // SAFETY: the handle must be alive, and the realm of the isolate that runs this callback owns it.
    let handle = unsafe { &*handle.cast::<IsolateHandle>() };
    handle.request_interrupt(check_heap_limit, std::ptr::without_provenance_mut(limit));
    let headroom = limit * 4 + (256 << 20);
    handle.tracker.as_ref().map_or(headroom, |tracker| headroom.min(tracker.budget.overrun_limit(current)))
}

/// Stops the isolate if its heap is really full, and otherwise restores the limit. V8 also calls `near_limit` when it
/// cannot get memory for an `ArrayBuffer`, which only throws.
unsafe extern "C" fn check_heap_limit(isolate: v8::UnsafeRawIsolatePtr, limit: *mut c_void) {
    // SAFETY: V8 calls this function as an interrupt callback, and nothing below runs JavaScript or writes to an object
    // that a script can reach.
    let isolate = &mut unsafe { interrupted_isolate(isolate) };
    let handle = Realm::of(isolate).handle.clone();
    let limit = limit.addr();
    let used = isolate.get_heap_statistics().used_heap_size();
    // From four fifths on, V8 itself gives up on a heap that collections do not shrink.
    let full = limit / 5 * 4;
    // Ordinary collections keep V8's cache of `eval`s, and a budget's collections do not. So if the heap is over the
    // budget too, and not by far, the budget decides.
    let is_left_to_budget =
        used < 2 * limit && handle.tracker.as_ref().is_some_and(|tracker| used > tracker.budget.room());
    budget::measure_heap(isolate);
    if used >= full && !is_left_to_budget {
        handle.stop(Exit::OutOfMemory("JS heap out of memory"));
    } else {
        isolate.remove_near_heap_limit_callback(near_limit, limit);
        enforce(isolate, &handle);
    }
}
