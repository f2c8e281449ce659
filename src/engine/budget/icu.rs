//! Counting what `Intl` objects hold, which V8 takes to be nothing. ICU gets an allocator that puts a
//! [`Charge`] at the end of each block, against the budget of the isolate that is running.
//!
//! An embedder may have used the same ICU already, so ICU may free blocks that came straight from `malloc`. Every
//! block therefore starts where `malloc` put it, and a tag tells the blocks that have a charge from the older ones.

use std::ffi::c_void;
use std::hash::{BuildHasher, RandomState};
use std::sync::{LazyLock, OnceLock};

use super::Charge;
use crate::engine::fatal;
use crate::engine::v8_internals::icu::find_setter;

/// The last bytes of a block's usable size.
#[repr(C)]
struct Trailer {
    charge: Charge,
    /// [`tag_of`] the block. It is cleared before the block is freed, so no later block inherits it.
    tag: u64,
}

static IS_COUNTED: OnceLock<bool> = OnceLock::new();

/// Replaces ICU's allocator for the whole process. Only the first call does anything.
pub fn count_icu() {
    IS_COUNTED.get_or_init(|| {
        let Some(set_memory_functions) = find_setter() else { return false };
        let mut status = 0;
        // SAFETY: the functions must act as `malloc`, `realloc` and `free` do, also on the blocks that ICU has
        // already. ICU's default allocator is `malloc`, whose blocks `take_charge` accepts.
        unsafe { set_memory_functions(std::ptr::null(), allocate, reallocate, free, &mut status) };
        status == 0
    });
}

pub fn is_counted() -> bool {
    IS_COUNTED.get() == Some(&true)
}

extern "C" fn allocate(_: *const c_void, size: usize) -> *mut c_void {
    let size = size_with_trailer(size);
    // SAFETY: `malloc` takes any size.
    let block = unsafe { libc::malloc(size) };
    if !block.is_null() {
        let charge = fatal::with_tracker(|tracker| tracker.budget.charge(size)).unwrap_or_default();
        // SAFETY: the block is new, and its size includes a trailer.
        unsafe { put_charge(block, charge) };
    }
    block
}

unsafe extern "C" fn reallocate(context: *const c_void, old: *mut c_void, size: usize) -> *mut c_void {
    if old.is_null() {
        return allocate(context, size);
    }
    let size = size_with_trailer(size);
    // SAFETY: ICU passes only live blocks from `malloc`. A charge is put only into a block that was allocated with
    // room for it: the new one, or the old one if that had a charge and `realloc` has left it as it was.
    unsafe {
        let charge = take_charge(old);
        let new = libc::realloc(old, size);
        match charge {
            Some(charge) if new.is_null() => put_charge(old, charge),
            Some(mut charge) => {
                charge.resize(size);
                put_charge(new, charge);
            }
            None => {}
        }
        new
    }
}

unsafe extern "C" fn free(_: *const c_void, block: *mut c_void) {
    if block.is_null() {
        return;
    }
    // SAFETY: ICU passes only live blocks from `malloc`, and frees each once.
    unsafe {
        drop(take_charge(block));
        libc::free(block);
    }
}

fn size_with_trailer(size: usize) -> usize {
    size.saturating_add(size_of::<Trailer>())
}

/// The key is random, so that the content of an older block matches only by a chance of one in 2^64.
fn tag_of(block: *mut c_void) -> u64 {
    static KEY: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
    *KEY ^ block.addr() as u64
}

/// Where the block's trailer is if it has one, which may be unaligned. `None` if the block is too small for one.
///
/// # Safety
/// `block` must be a live block from `malloc`.
unsafe fn trailer_of(block: *mut c_void) -> Option<*mut Trailer> {
    // SAFETY: the caller guarantees a live block.
    let usable = unsafe { libc::malloc_usable_size(block) };
    Some(block.wrapping_byte_add(usable.checked_sub(size_of::<Trailer>())?).cast())
}

/// # Safety
/// `block` must be a live block from `malloc`, whose size came from [`size_with_trailer`].
unsafe fn put_charge(block: *mut c_void, charge: Charge) {
    // SAFETY: the caller guarantees that the trailer lies within the block, and past the bytes that ICU uses.
    unsafe {
        let trailer = trailer_of(block).expect("the block has room for a trailer");
        trailer.write_unaligned(Trailer { charge, tag: tag_of(block) });
    }
}

/// Removes the block's charge. `None` for a block that ICU allocated before [`count_icu`].
///
/// # Safety
/// `block` must be a live block from `malloc`.
unsafe fn take_charge(block: *mut c_void) -> Option<Charge> {
    // SAFETY: the trailer's place lies within the block. The charge is read only if the tag shows that `put_charge`
    // wrote one, and clearing the tag keeps it from being read twice. The accesses to the tag are volatile, since the
    // compiler must neither assume what an older block holds nor drop a store that comes just before `free`.
    unsafe {
        let trailer = trailer_of(block)?;
        let tag = (&raw mut (*trailer).tag).cast::<[u8; 8]>();
        if tag.read_volatile() != tag_of(block).to_ne_bytes() {
            return None;
        }
        tag.write_volatile([0; 8]);
        Some((&raw const (*trailer).charge).read_unaligned())
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::null;

    use super::*;

    #[test]
    fn older_blocks_are_told_from_ours_and_both_keep_their_content() {
        for size in [1, 24, 100, 1 << 20] {
            // SAFETY: each block is live until it is reallocated or freed, and is used only within its size.
            unsafe {
                for (block, is_ours) in [(libc::calloc(size, 1), false), (allocate(null(), size), true)] {
                    block.write_bytes(7, size);
                    let grown = reallocate(null(), block, 2 * size);
                    grown.byte_add(size).write_bytes(7, size);
                    assert_eq!(take_charge(grown).is_some(), is_ours);
                    assert!(
                        std::slice::from_raw_parts(grown.cast::<u8>(), 2 * size)
                            .iter()
                            .all(|&byte| byte == 7)
                    );
                    free(null(), grown);
                }
            }
        }
    }
}
