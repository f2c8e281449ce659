//! Counting memory that V8 reserves first and commits later: resizable and growable buffers, WebAssembly memories, and
//! suspended WebAssembly stacks. When those grow, V8 tells only its page allocator.
//!
//! This file has the four methods that `v8_internals/page_allocator.rs` puts into that allocator. The pages of heaps
//! pass through them too: see `allocations.rs`, and `heap_pages.rs` and `page_pool.rs` in `v8_internals/`.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::Arc;

use super::holdings::{Holding, MEMORY_STEP};
use super::usage::{Pressure, ProcessResource};
use super::{Budget, Charge, allocations};
use crate::engine::fatal;
use crate::engine::v8_internals::heap_pages::{self, HEAP_PAGE};
use crate::engine::v8_internals::page_allocator::{
    self, NO_ACCESS, READ_WRITE, base_allocate, base_free, base_set_access, base_shorten,
};
use crate::engine::v8_internals::{background, page_pool};
use crate::sched::UnstoppableMutex;

/// A reservation takes up to two of the process's 65,530 mappings, and some of its address space. At
/// these prices, 128 MiB buy 2,048 reservations or 2 TiB.
const PER_RESERVATION: usize = 64 << 10;
const RESERVED_PER_BYTE: usize = 16 << 10;

/// The reservations that budgeted isolates have made, by address.
static REGIONS: UnstoppableMutex<BTreeMap<usize, Arc<Region>>> = UnstoppableMutex::new(BTreeMap::new());

/// One reservation. V8 commits a region from its start, without gaps.
struct Region {
    start: usize,
    length: usize,
    charge: UnstoppableMutex<Charge>,
    holdings: UnstoppableMutex<Option<[Holding; 2]>>,
}

/// Starts counting pages. Call it once, when V8 has started and before any isolate exists.
pub fn count_pages() {
    // SAFETY: each replacement must keep the contract of V8's method. Each passes the call on to that method, refuses,
    // or exchanges a heap page with the pool.
    let allocator = unsafe { page_allocator::replace_methods(allocate, set_access, free, shorten) };
    // SAFETY: V8 has started, and no isolate exists yet.
    if background::follow_tasks() && unsafe { page_pool::replace_v8s_pool(allocator) } {
        allocations::allow_discarding();
    }
}

unsafe extern "C" fn allocate(
    this: *mut c_void,
    hint: usize,
    length: usize,
    alignment: usize,
    access: c_int,
) -> usize {
    let charge = match fatal::with_tracker(|tracker| tracker.budget.clone()) {
        Some(budget) if access == NO_ACCESS => match budget.try_charge(price(length)) {
            Ok(charge) => {
                Some((UnstoppableMutex::new(charge), UnstoppableMutex::new(Some(hold(&budget, length)))))
            }
            Err(_) => return 0,
        },
        // V8 exempts a young object from the heap's limit, however large it is.
        Some(budget) if access == READ_WRITE && is_too_large(&budget, length) => return 0,
        _ => None,
    };
    let is_heap_page = access == READ_WRITE && alignment == HEAP_PAGE && allocations::can_discard();
    if is_heap_page
        && !heap_pages::wants_fresh_pages()
        && let Some(start) = page_pool::take(length)
    {
        list_heap_page(start, length);
        return start;
    }
    let hint = if access == READ_WRITE { heap_pages::place(hint, length) } else { hint };
    // SAFETY: V8's own method needs valid arguments. These are the ones that V8 passed, and any hint is valid.
    let start = unsafe { base_allocate(this, hint, length, alignment, access) };
    if start != 0 && access == READ_WRITE {
        heap_pages::on_allocation(start, length);
        fatal::with_tracker(|tracker| {
            tracker.monitor.note_heap_pages(length);
            // A heap is charged when it is measured. Near the ceiling, a large object cannot wait for the next time.
            if length >= MEMORY_STEP && ProcessResource::Memory.check() != Pressure::Low {
                tracker.budget.request_checks();
            }
        });
    }
    if start != 0 && is_heap_page {
        list_heap_page(start, length);
    }
    if let Some((charge, holdings)) = charge.filter(|_| start != 0) {
        REGIONS.with(|regions| regions.insert(start, Arc::new(Region { start, length, charge, holdings })));
    }
    start
}

fn is_too_large(budget: &Budget, length: usize) -> bool {
    length > budget.overrun_allowance() && length > budget.overrun_limit(0)
}

fn list_heap_page(start: usize, length: usize) {
    let of_this_thread = fatal::with_tracker(|tracker| tracker.allocations.clone());
    allocations::add_page(start, length, of_this_thread.or_else(background::only_client_of_running_task));
}

unsafe extern "C" fn set_access(this: *mut c_void, start: usize, length: usize, access: c_int) -> bool {
    if let Some(region) = region_at(start) {
        let before_start = price(region.length) + (start - region.start);
        let resized = region.charge.with(|charge| {
            let bytes = match access {
                NO_ACCESS => charge.bytes().min(before_start),
                _ => charge.bytes().max(before_start + length),
            };
            charge.try_resize(bytes)
        });
        if resized.is_err() {
            return false;
        }
        // Only buffers and memories are made writable, and V8 throws if that fails. Code is committed under a lock.
        let may_wait = access == READ_WRITE && length >= MEMORY_STEP;
        let budget = fatal::with_tracker(|tracker| tracker.budget.clone()).filter(|_| may_wait);
        if budget.is_some_and(|budget| budget.wait_for_room().is_err()) {
            return false;
        }
    }
    // SAFETY: V8's own method needs valid arguments, and these are the ones that V8 passed.
    unsafe { base_set_access(this, start, length, access) }
}

unsafe extern "C" fn free(this: *mut c_void, start: usize, length: usize) -> bool {
    // The records are removed first, since the address can be used again as soon as it is free.
    let _region = REGIONS.with(|regions| regions.remove(&start));
    let is_heap_page = allocations::remove_page(start);
    // An isolate that is being disposed of is in no turn, so its pages go back to the system.
    // SAFETY: the range must be unused from now on, and V8 is freeing it. The pool also needs it writable, and a heap's
    // page stays so, apart from the shared heap's, which is never freed.
    unsafe {
        (is_heap_page && fatal::is_in_turn() && page_pool::put(start, length))
            || base_free(this, start, length)
    }
}

unsafe extern "C" fn shorten(this: *mut c_void, start: usize, length: usize, new_length: usize) -> bool {
    allocations::shorten_page(start, new_length);
    // SAFETY: V8's own method needs valid arguments, and these are the ones that V8 passed.
    unsafe { base_shorten(this, start, length, new_length) }
}

/// Moves the cost of the region at `start`, if it is counted, to `budget`.
pub fn move_region(start: usize, budget: Option<Arc<Budget>>) {
    if let Some(region) = region_at(start) {
        region.charge.with(|charge| {
            let bytes = std::mem::take(charge).bytes().max(price(region.length));
            let holdings = budget.as_ref().map(|budget| hold(budget, region.length));
            region.holdings.with(|held| *held = holdings);
            *charge = budget.map(|budget| budget.charge(bytes)).unwrap_or_default();
        });
    }
}

fn region_at(address: usize) -> Option<Arc<Region>> {
    REGIONS.with(|regions| {
        let (_, region) = regions.range(..=address).next_back()?;
        (address - region.start < region.length).then(|| region.clone())
    })
}

/// A region is two mappings: the part that is committed, and the rest.
fn hold(budget: &Arc<Budget>, reserved: usize) -> [Holding; 2] {
    [budget.hold(ProcessResource::Mappings, 2), budget.hold(ProcessResource::AddressSpace, reserved)]
}

fn price(reserved: usize) -> usize {
    PER_RESERVATION + reserved / RESERVED_PER_BYTE
}
