//! Replacing four methods of V8's page allocator. The `v8` crate cannot supply an allocator, so V8's own object gets a
//! patched copy of its virtual table. `budget/pages.rs` has the replacements, and the `base_` functions here are the
//! methods that they replace.

use std::ffi::{c_int, c_void};

use super::vtable;

/// How many virtual methods `v8::PageAllocator` has.
const METHODS: usize = 19;

/// Two values of `v8::PageAllocator::Permission`.
pub const NO_ACCESS: c_int = 0;
pub const READ_WRITE: c_int = 2;

unsafe extern "C" {
    #[link_name = "_ZN2v88platform15DefaultPlatform16GetPageAllocatorEv"]
    fn page_allocator(platform: *const v8::Platform) -> *mut *mut usize;
    #[link_name = "_ZN2v84base13PageAllocator13AllocatePagesEPvmmNS_13PageAllocator10PermissionE"]
    pub fn base_allocate(
        this: *mut c_void,
        hint: usize,
        length: usize,
        alignment: usize,
        access: c_int,
    ) -> usize;
    #[link_name = "_ZN2v84base13PageAllocator14SetPermissionsEPvmNS_13PageAllocator10PermissionE"]
    pub fn base_set_access(this: *mut c_void, start: usize, length: usize, access: c_int) -> bool;
    #[link_name = "_ZN2v84base13PageAllocator9FreePagesEPvm"]
    pub fn base_free(this: *mut c_void, start: usize, length: usize) -> bool;
    #[link_name = "_ZN2v84base13PageAllocator12ReleasePagesEPvmm"]
    pub fn base_shorten(this: *mut c_void, start: usize, length: usize, new_length: usize) -> bool;
}

/// Returns the address of the allocator. Call it once, when V8 has started and before any isolate exists.
///
/// # Safety
/// Each function must keep the contract of the method of `v8::PageAllocator` that it replaces.
pub unsafe fn replace_methods(
    allocate: unsafe extern "C" fn(*mut c_void, usize, usize, usize, c_int) -> usize,
    set_access: unsafe extern "C" fn(*mut c_void, usize, usize, c_int) -> bool,
    free: unsafe extern "C" fn(*mut c_void, usize, usize) -> bool,
    shorten: unsafe extern "C" fn(*mut c_void, usize, usize, usize) -> bool,
) -> usize {
    let overrides = [
        (base_allocate as _, allocate as _),
        (base_set_access as _, set_access as _),
        (base_free as _, free as _),
        (base_shorten as _, shorten as _),
    ];
    // SAFETY: the platform must be a `DefaultPlatform`, and the crate's custom platform derives from that class.
    let allocator = unsafe { page_allocator(&*v8::V8::get_current_platform()) };
    // SAFETY: the allocator lives as long as the process, and each parameter has the type of its `base_` function.
    let is_replaced = unsafe { vtable::override_methods(allocator, METHODS, &overrides) };
    assert!(is_replaced, "V8's page allocator is its default one");
    allocator.addr()
}
