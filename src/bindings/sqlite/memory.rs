//! SQLite's allocator. Each block starts with a charge against the budget of the call that allocated it.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use rusqlite::ffi;

use super::call::{sqlite_error, with_call};
use crate::engine::budget::Charge;

pub struct AllocatorMethods(pub ffi::sqlite3_mem_methods);

// SAFETY: the table's only pointer to data is null.
unsafe impl Sync for AllocatorMethods {}

pub static METHODS: AllocatorMethods = AllocatorMethods(ffi::sqlite3_mem_methods {
    xMalloc: Some(allocate),
    xFree: Some(free),
    xRealloc: Some(reallocate),
    xSize: Some(size_of_block),
    xRoundup: Some(round_up),
    xInit: Some(start),
    xShutdown: None,
    pAppData: null_mut(),
});

/// Its size is a multiple of 8, which is the alignment that SQLite needs.
#[repr(C, align(8))]
struct BlockHeader {
    charge: Charge,
    size: c_int,
}

extern "C" fn allocate(size: c_int) -> *mut c_void {
    let charged = with_call(|call| {
        // SQLite compiles nested queries by recursion, and bounds the depth of only some. Each level allocates.
        if call.is_stack_used_up() {
            call.note_refusal(sqlite_error(
                ffi::SQLITE_NOMEM,
                Some("the statement is nested too deeply".into()),
            ));
            return None;
        }
        call.connection.try_charge(with_header(size)).map_err(|why| call.note_refusal(why)).ok()
    });
    let Some(charge) = charged.unwrap_or(Some(Charge::default())) else { return null_mut() };
    // SAFETY: `malloc` takes any size, and the header is written only into a block that has room for it.
    unsafe {
        let header = libc::malloc(with_header(size)).cast::<BlockHeader>();
        if header.is_null() {
            return null_mut();
        }
        header.write(BlockHeader { charge, size });
        header.add(1).cast()
    }
}

unsafe extern "C" fn reallocate(block: *mut c_void, size: c_int) -> *mut c_void {
    // SAFETY: SQLite passes a live block from `allocate`. `realloc` moves the header along with the content, or fails
    // and leaves the block as it was.
    unsafe {
        let old = header_of(block);
        if let Err(why) = (*old).charge.try_resize(with_header(size)) {
            with_call(|call| call.note_refusal(why));
            return null_mut();
        }
        let new = libc::realloc(old.cast(), with_header(size)).cast::<BlockHeader>();
        if new.is_null() {
            (*old).charge.resize(with_header((*old).size));
            return null_mut();
        }
        (*new).size = size;
        new.add(1).cast()
    }
}

unsafe extern "C" fn free(block: *mut c_void) {
    // SAFETY: SQLite passes a live block from `allocate`, and frees it once.
    unsafe {
        header_of(block).drop_in_place();
        libc::free(header_of(block).cast());
    }
}

unsafe extern "C" fn size_of_block(block: *mut c_void) -> c_int {
    // SAFETY: SQLite passes a live block from `allocate`.
    unsafe { (*header_of(block)).size }
}

/// SQLite asks for less than 2^31 - 256 bytes, so this does not overflow.
extern "C" fn round_up(size: c_int) -> c_int {
    (size + 7) & !7
}

extern "C" fn start(_: *mut c_void) -> c_int {
    ffi::SQLITE_OK
}

fn with_header(size: c_int) -> usize {
    size as usize + size_of::<BlockHeader>()
}

fn header_of(block: *mut c_void) -> *mut BlockHeader {
    block.cast::<BlockHeader>().wrapping_sub(1)
}
