//! Counting memory that V8 reserves first and commits later: resizable and growable buffers, WebAssembly
//! memories, and suspended WebAssembly stacks. It tells nobody when those grow, except its page allocator.
//!
//! The `v8` crate cannot supply one, so this subclasses V8's own, by giving that object a copy of its
//! virtual table with four entries replaced. The pages of heaps pass through here too: see `allocations.rs`,
//! `heap_pages.rs` and `page_pool.rs`.

use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex};

use super::holdings::{Holding, MEMORY_STEP};
use super::usage::{Pressure, Resource};
use super::{Budget, Charge, allocations, background};
use crate::engine::heap_pages::{self, HEAP_PAGE};
use crate::engine::{fatal, page_pool, vtable};
use crate::sched;

/// `v8::PageAllocator`: how many virtual methods it has, and two values of its `Permission`.
const METHODS: usize = 19;
const NO_ACCESS: c_int = 0;
const READ_WRITE: c_int = 2;

/// A reservation takes up to two of the process's 65,530 mappings, and some of its address space. At
/// these prices, 128 MiB buy 2,048 reservations or 2 TiB.
const PER_RESERVATION: usize = 64 << 10;
const RESERVED_PER_BYTE: usize = 16 << 10;

/// The reservations that budgeted isolates have made, by address.
static REGIONS: Mutex<BTreeMap<usize, Arc<Region>>> = Mutex::new(BTreeMap::new());

/// V8 commits a region from its start, without gaps.
struct Region {
    start: usize,
    length: usize,
    charge: Mutex<Charge>,
    holdings: Mutex<Option<[Holding; 2]>>,
}

unsafe extern "C" {
    #[link_name = "_ZN2v88platform15DefaultPlatform16GetPageAllocatorEv"]
    fn page_allocator(platform: *const v8::Platform) -> *mut *mut usize;
    #[link_name = "_ZN2v84base13PageAllocator13AllocatePagesEPvmmNS_13PageAllocator10PermissionE"]
    fn base_allocate(this: *mut c_void, hint: usize, length: usize, alignment: usize, access: c_int)
    -> usize;
    #[link_name = "_ZN2v84base13PageAllocator14SetPermissionsEPvmNS_13PageAllocator10PermissionE"]
    fn base_set_access(this: *mut c_void, start: usize, length: usize, access: c_int) -> bool;
    #[link_name = "_ZN2v84base13PageAllocator9FreePagesEPvm"]
    fn base_free(this: *mut c_void, start: usize, length: usize) -> bool;
    #[link_name = "_ZN2v84base13PageAllocator12ReleasePagesEPvmm"]
    fn base_shorten(this: *mut c_void, start: usize, length: usize, new_length: usize) -> bool;
}

/// Called once, when V8 has started and before any isolate exists.
pub fn count_pages() {
    let overrides = [
        (base_allocate as _, allocate as _),
        (base_set_access as _, set_access as _),
        (base_free as _, free as _),
        (base_shorten as _, shorten as _),
    ];
    // SAFETY: the platform is a `DefaultPlatform`, and its allocator lives as long as the process.
    let (allocator, is_replaced) = unsafe {
        let allocator = page_allocator(&*v8::V8::get_current_platform());
        (allocator, vtable::override_methods(allocator, METHODS, &overrides))
    };
    assert!(is_replaced, "V8's page allocator is its default one");
    // SAFETY: V8 has started, and no isolate exists yet.
    if background::follow_tasks() && unsafe { page_pool::replace_v8s_pool(allocator.addr()) } {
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
    let charge = match fatal::with_account(|account| account.budget.clone()) {
        Some(budget) if access == NO_ACCESS => match budget.try_charge(price(length)) {
            Ok(charge) => Some((Mutex::new(charge), Mutex::new(Some(hold(&budget, length))))),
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
    // SAFETY: these are the caller's arguments, and any hint is valid.
    let start = unsafe { base_allocate(this, hint, length, alignment, access) };
    if start != 0 && access == READ_WRITE {
        heap_pages::on_allocation(start, length);
        fatal::with_account(|account| {
            account.beat.note_heap_pages(length);
            // A heap is charged when it is measured. Near the ceiling, a large object cannot wait for the next time.
            if length >= MEMORY_STEP && Resource::Memory.check() != Pressure::Low {
                account.budget.ask_for_audits();
            }
        });
    }
    if start != 0 && is_heap_page {
        list_heap_page(start, length);
    }
    if let Some((charge, holdings)) = charge.filter(|_| start != 0) {
        with_regions(|regions| regions.insert(start, Arc::new(Region { start, length, charge, holdings })));
    }
    start
}

fn is_too_large(budget: &Budget, length: usize) -> bool {
    length > budget.breaking_point() && length > budget.overrun_limit(0)
}

fn list_heap_page(start: usize, length: usize) {
    let of_this_thread = fatal::with_account(|account| account.allocations.clone());
    allocations::add_page(start, length, of_this_thread.or_else(background::only_client_of_running_task));
}

unsafe extern "C" fn set_access(this: *mut c_void, start: usize, length: usize, access: c_int) -> bool {
    if let Some(region) = region_at(start) {
        let (mut charge, before_start) =
            (region.charge.lock().unwrap(), price(region.length) + (start - region.start));
        let bytes = match access {
            NO_ACCESS => charge.bytes().min(before_start),
            _ => charge.bytes().max(before_start + length),
        };
        if charge.try_resize(bytes).is_err() {
            return false;
        }
        drop(charge);
        // Only buffers and memories are made writable, and V8 throws if that fails. Code is committed under a lock.
        let may_wait = access == READ_WRITE && length >= MEMORY_STEP;
        let budget = fatal::with_account(|account| account.budget.clone()).filter(|_| may_wait);
        if budget.is_some_and(|budget| budget.wait_for_room().is_err()) {
            return false;
        }
    }
    // SAFETY: these are the caller's arguments.
    unsafe { base_set_access(this, start, length, access) }
}

unsafe extern "C" fn free(this: *mut c_void, start: usize, length: usize) -> bool {
    // First, since the address can be used again as soon as it is free.
    let _region = with_regions(|regions| regions.remove(&start));
    let is_heap_page = allocations::remove_page(start);
    // An isolate that is being disposed of is in no turn, so its pages go back to the system.
    // SAFETY: these are the caller's arguments. A heap's page stays writable, apart from the shared heap's, which
    // is never freed.
    unsafe {
        (is_heap_page && fatal::is_in_turn() && page_pool::put(start, length))
            || base_free(this, start, length)
    }
}

unsafe extern "C" fn shorten(this: *mut c_void, start: usize, length: usize, new_length: usize) -> bool {
    allocations::shorten_page(start, new_length);
    // SAFETY: these are the caller's arguments.
    unsafe { base_shorten(this, start, length, new_length) }
}

/// Has another budget pay for a region, if any does.
pub fn move_region(start: usize, budget: Option<Arc<Budget>>) {
    if let Some(region) = region_at(start) {
        let mut charge = region.charge.lock().unwrap();
        let bytes = std::mem::take(&mut *charge).bytes().max(price(region.length));
        *region.holdings.lock().unwrap() = budget.as_ref().map(|budget| hold(budget, region.length));
        *charge = budget.map(|budget| budget.charge(bytes)).unwrap_or_default();
    }
}

fn region_at(address: usize) -> Option<Arc<Region>> {
    with_regions(|regions| {
        let (_, region) = regions.range(..=address).next_back()?;
        (address - region.start < region.length).then(|| region.clone())
    })
}

fn with_regions<T>(look: impl FnOnce(&mut BTreeMap<usize, Arc<Region>>) -> T) -> T {
    sched::unstoppable(|| look(&mut REGIONS.lock().unwrap()))
}

/// A region is two mappings: the part that is committed, and the rest.
fn hold(budget: &Arc<Budget>, reserved: usize) -> [Holding; 2] {
    [budget.hold(Resource::Mappings, 2), budget.hold(Resource::AddressSpace, reserved)]
}

fn price(reserved: usize) -> usize {
    PER_RESERVATION + reserved / RESERVED_PER_BYTE
}
