//! Counting `ArrayBuffer`s and `SharedArrayBuffer`s of fixed length. Each counts against the budget in which
//! it was made, until the last isolate lets go of it.

use std::ffi::c_void;
use std::sync::Arc;

use super::holdings::MAPPED_FROM;
use super::usage::{self, Resource};
use super::{Budget, Charge, pages, try_charge};
use crate::engine::native::Result;

type Store = v8::SharedRef<v8::BackingStore>;

/// V8's records of one buffer.
const OVERHEAD: usize = 192;

/// A typed array of up to this many bytes lives on V8's heap until its buffer is asked for, as by any native.
/// V8 takes a refusal to move it as fatal.
const ON_HEAP: usize = 64;

/// When this refuses, V8 collects garbage and asks again before it throws a `RangeError`.
pub fn allocator(budget: Arc<Budget>) -> v8::UniqueRef<v8::Allocator> {
    unsafe extern "C" fn allocate<const ZEROED: bool>(budget: &Budget, length: usize) -> *mut c_void {
        if length > ON_HEAP && budget.refuser(length, length).is_some() {
            return std::ptr::null_mut();
        }
        // The block is counted first, since `calloc` may touch it and must not do so before there is room.
        count(budget, length);
        let is_ended = length >= MAPPED_FROM && budget.wait_for_room().is_err();
        // SAFETY: any length is valid.
        let allocate = || unsafe { if ZEROED { libc::calloc(length, 1) } else { libc::malloc(length) } };
        let data = if is_ended { std::ptr::null_mut() } else { allocate() };
        if data.is_null() {
            uncount(budget, length);
        }
        data
    }
    unsafe extern "C" fn free(budget: &Budget, data: *mut c_void, length: usize) {
        if length >= MAPPED_FROM && usage::is_memory_short() {
            // SAFETY: nothing uses the block any more.
            unsafe { discard_pages(data, length) };
        }
        // SAFETY: V8 passes what `allocate` returned, once.
        unsafe { libc::free(data) };
        uncount(budget, length);
    }
    unsafe extern "C" fn release(budget: *const Budget) {
        // SAFETY: it is the pointer from `Arc::into_raw` below, and the allocator is gone.
        drop(unsafe { Arc::from_raw(budget) });
    }
    static METHODS: v8::RustAllocatorVtable<Budget> = v8::RustAllocatorVtable {
        allocate: allocate::<true>,
        allocate_uninitialized: allocate::<false>,
        free,
        drop: release,
    };
    // SAFETY: the budget lives until `release`.
    unsafe { v8::new_rust_allocator(Arc::into_raw(budget), &METHODS) }
}

#[inline]
fn count(budget: &Budget, length: usize) {
    budget.add(length + OVERHEAD);
    if length >= MAPPED_FROM {
        budget.report(Resource::Mappings, 1);
    }
}

#[inline]
fn uncount(budget: &Budget, length: usize) {
    budget.subtract(length + OVERHEAD);
    if length >= MAPPED_FROM {
        budget.report(Resource::Mappings, -1);
    }
}

/// Returns a block's whole pages to the system. The C allocator would keep them resident, and charged to nobody.
///
/// # Safety
/// The caller must own the block, and have no more use for its content.
unsafe fn discard_pages(data: *mut c_void, length: usize) {
    let page = rustix::param::page_size();
    let (start, end) = (data.addr().next_multiple_of(page), (data.addr() + length) / page * page);
    // SAFETY: the range is within the block.
    unsafe { libc::madvise(data.with_addr(start), end.saturating_sub(start), libc::MADV_DONTNEED) };
}

/// Makes a native's bytes the memory of a buffer, which counts against the isolate's budget.
pub fn store_of(isolate: &v8::Isolate, mut bytes: Vec<u8>) -> Store {
    type Owner = (Vec<u8>, Charge);
    unsafe extern "C" fn release(_: *mut c_void, _: usize, owner: *mut c_void) {
        // SAFETY: it is the pointer from `Box::into_raw` below, and V8 calls this once.
        drop(unsafe { Box::from_raw(owner.cast::<Owner>()) });
    }
    let Some(budget) = Budget::of(isolate) else {
        return v8::ArrayBuffer::new_backing_store_from_vec(bytes).make_shared();
    };
    bytes.shrink_to_fit();
    let (data, length) = (bytes.as_mut_ptr().cast(), bytes.len());
    let owner = Box::into_raw(Box::<Owner>::new((bytes, budget.charge(length + OVERHEAD))));
    // SAFETY: the vector's bytes stay where they are until `release`.
    unsafe { v8::ArrayBuffer::new_backing_store_from_ptr(data, length, release, owner.cast()) }.make_shared()
}

/// For a buffer that was transferred from another budget, which must not go on paying for it.
pub fn move_store(isolate: &mut v8::Isolate, store: &Store) -> Result<Store> {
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
