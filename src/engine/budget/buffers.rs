//! Counting `ArrayBuffer`s and `SharedArrayBuffer`s of fixed length. Each counts against the budget in which
//! it was made, until the last isolate lets go of it.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::allocations::Allocations;
use super::holdings::MAPPED_FROM;
use super::usage::{self, ProcessResource};
use super::{Budget, Charge, MemoryTracker, pages, try_charge};
use crate::engine::native::{BufferView, Result};
use crate::engine::realm::Realm;

type BackingStoreRef = v8::SharedRef<v8::BackingStore>;

/// The bytes that V8's records of one buffer take.
const OVERHEAD: usize = 192;

/// One isolate's buffer allocator. When it refuses, V8 collects garbage and asks again before throwing a `RangeError`.
#[derive(Default)]
pub struct BufferAllocator {
    /// Empty while the isolate is being made, and while it is a spare.
    payer: OnceLock<(Arc<Budget>, Arc<Allocations>)>,
    /// The cost of the snapshot's few small buffers, which are made before there is a payer.
    unpaid: AtomicUsize,
}

impl BufferAllocator {
    pub fn for_v8(self: &Arc<Self>) -> v8::UniqueRef<v8::Allocator> {
        static METHODS: v8::RustAllocatorVtable<BufferAllocator> = v8::RustAllocatorVtable {
            allocate: allocate::<true>,
            allocate_uninitialized: allocate::<false>,
            free,
            drop: release,
        };
        // SAFETY: the allocator must live until `release`, and V8 is given a count of its own.
        unsafe { v8::new_rust_allocator(Arc::into_raw(self.clone()), &METHODS) }
    }

    /// Has the tracker's budget pay for every buffer. Call it once, before any JavaScript runs.
    pub fn charge_to(&self, tracker: &MemoryTracker) {
        tracker.budget.add(self.unpaid.load(Relaxed));
        self.payer.get_or_init(|| (tracker.budget.clone(), tracker.allocations.clone()));
    }
}

extern "C" fn allocate<const ZEROED: bool>(this: &BufferAllocator, length: usize) -> *mut c_void {
    // SAFETY: `calloc` and `malloc` take any length.
    let allocate = || unsafe { if ZEROED { libc::calloc(length, 1) } else { libc::malloc(length) } };
    let Some((budget, allocations)) = this.payer.get() else {
        assert!(length < MAPPED_FROM, "a snapshot has no large buffer");
        this.unpaid.fetch_add(length + OVERHEAD, Relaxed);
        return allocate();
    };
    // V8 takes a refusal to move a small typed array off its heap as fatal.
    if length > BufferView::MAX_ON_HEAP && budget.refusing_budget(length, length).is_some() {
        return std::ptr::null_mut();
    }
    // The block is counted first, since `calloc` may touch it and must not do so before there is room.
    count(budget, length);
    let is_ended = length >= MAPPED_FROM && budget.wait_for_room().is_err();
    let data = if is_ended { std::ptr::null_mut() } else { allocate() };
    if data.is_null() {
        uncount(budget, length);
    } else {
        allocations.add_buffer(data.addr(), length);
    }
    data
}

unsafe extern "C" fn free(this: &BufferAllocator, data: *mut c_void, length: usize) {
    let payer = this.payer.get();
    if let Some((_, allocations)) = payer {
        allocations.remove_buffer(data.addr(), length);
    }
    if length >= MAPPED_FROM && usage::is_memory_short() {
        // SAFETY: nothing uses the block any more.
        unsafe { discard_pages(data, length) };
    }
    // SAFETY: V8 passes what `allocate` returned, once.
    unsafe { libc::free(data) };
    match payer {
        Some((budget, _)) => uncount(budget, length),
        None => _ = this.unpaid.fetch_sub(length + OVERHEAD, Relaxed),
    }
}

unsafe extern "C" fn release(this: *const BufferAllocator) {
    // SAFETY: the pointer must come from `Arc::into_raw` and be unused afterwards. `for_v8` made it, and V8 calls this as
    // it destroys the allocator.
    drop(unsafe { Arc::from_raw(this) });
}

#[inline]
fn count(budget: &Budget, length: usize) {
    budget.add(length + OVERHEAD);
    if length >= MAPPED_FROM {
        budget.report(ProcessResource::Mappings, 1);
    }
}

#[inline]
fn uncount(budget: &Budget, length: usize) {
    budget.subtract(length + OVERHEAD);
    if length >= MAPPED_FROM {
        budget.report(ProcessResource::Mappings, -1);
    }
}

/// Returns a block's whole pages to the system. The C allocator would keep them resident, and charged to nobody.
///
/// # Safety
/// The caller must own the block, and have no more use for its content.
pub(super) unsafe fn discard_pages(data: *mut c_void, length: usize) {
    let page = rustix::param::page_size();
    let start = data.addr().next_multiple_of(page);
    let end = (data.addr() + length) / page * page;
    // SAFETY: the range is within the block.
    unsafe { libc::madvise(data.with_addr(start), end.saturating_sub(start), libc::MADV_DONTNEED) };
}

/// Makes a native's bytes the memory of a buffer, which counts against the isolate's budget.
pub fn store_of(isolate: &v8::Isolate, mut bytes: Vec<u8>) -> BackingStoreRef {
    struct StoreOwner {
        _bytes: Vec<u8>,
        _charge: Charge,
        allocations: Arc<Allocations>,
    }
    unsafe extern "C" fn release(data: *mut c_void, length: usize, owner: *mut c_void) {
        // SAFETY: the pointer must come from `Box::into_raw` and be used once. `store_of` boxed it, and V8 calls this
        // once.
        let owner = unsafe { Box::from_raw(owner.cast::<StoreOwner>()) };
        owner.allocations.remove_buffer(data.addr(), length);
    }
    let realm = Realm::of(isolate);
    let Some(MemoryTracker { budget, allocations, .. }) = &realm.handle.tracker else {
        return v8::ArrayBuffer::new_backing_store_from_vec(bytes).make_shared();
    };
    bytes.shrink_to_fit();
    let data = bytes.as_mut_ptr().cast();
    let length = bytes.len();
    // The charge comes first, since a listed buffer is taken off the budget if this thread is stopped.
    let charge = budget.charge(length + OVERHEAD);
    allocations.add_buffer(bytes.as_ptr().addr(), length);
    let owner = Box::into_raw(Box::new(StoreOwner {
        _bytes: bytes,
        _charge: charge,
        allocations: allocations.clone(),
    }));
    // SAFETY: the vector's bytes stay where they are until `release`.
    unsafe { v8::ArrayBuffer::new_backing_store_from_ptr(data, length, release, owner.cast()) }.make_shared()
}

/// Keeps a buffer from being discarded with this isolate, because another isolate is about to get it.
pub fn note_shared(isolate: &v8::Isolate, store: BackingStoreRef) -> BackingStoreRef {
    if let (Some(tracker), Some(data)) = (&Realm::of(isolate).handle.tracker, store.data()) {
        tracker.allocations.remove_buffer(data.addr().get(), store.byte_length());
    }
    store
}

/// Has this isolate's budget pay for a buffer that was transferred from another budget.
pub fn move_store(isolate: &mut v8::Isolate, store: &BackingStoreRef) -> Result<BackingStoreRef> {
    let Some(data) = store.data() else { return Ok(store.clone()) };
    if store.is_resizable_by_user_javascript() {
        pages::move_region(data.addr().get(), Budget::of(isolate));
        return Ok(store.clone());
    }
    drop(try_charge(isolate, store.byte_length())?);
    // SAFETY: the buffer has been detached from its sender, so nobody writes to it.
    let bytes = unsafe { std::slice::from_raw_parts(data.as_ptr().cast::<u8>(), store.byte_length()) };
    Ok(store_of(isolate, bytes.to_vec()))
}
