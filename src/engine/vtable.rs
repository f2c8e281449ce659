//! Subclassing one of V8's C++ objects, for the hooks that the `v8` crate does not offer.

use std::sync::atomic::{AtomicPtr, Ordering::Release};

/// How many virtual methods `v8::Platform` has.
const PLATFORM_METHODS: usize = 21;

/// [`override_methods`] for one method of V8's platform.
///
/// # Safety
/// `own` must have the signature of `base`.
#[must_use]
pub unsafe fn override_platform_method(base: *const (), own: *const ()) -> bool {
    let platform = std::ptr::from_ref::<v8::Platform>(&v8::V8::get_current_platform()).cast_mut();
    // SAFETY: the platform lives as long as the process, and its class adds no virtual method to those of `v8::Platform`.
    unsafe { override_methods(platform.cast(), PLATFORM_METHODS, &[(base, own)]) }
}

/// Gives `object` a copy of its virtual table, in which the first function of each pair is replaced by the second.
/// Returns false, and changes nothing, if the table lacks one of them.
///
/// # Safety
/// `object` must live as long as the process and have exactly `methods` virtual methods, of which a destructor
/// is two. Each replacement must have the signature of the method that it replaces.
#[must_use]
pub unsafe fn override_methods(
    object: *mut *mut usize,
    methods: usize,
    overrides: &[(*const (), *const ())],
) -> bool {
    // SAFETY: in the Itanium ABI an object starts with a pointer to its methods, which two words of header precede.
    let mut table = unsafe { std::slice::from_raw_parts((*object).sub(2), 2 + methods) }.to_vec();
    for (base, own) in overrides {
        let Some(entry) = table.iter_mut().find(|entry| **entry == base.addr()) else { return false };
        *entry = own.addr();
    }
    // SAFETY: the copy is never freed. A thread that is reading the pointer gets one table or the other, and both work.
    unsafe { AtomicPtr::from_ptr(object).store(table.leak().as_mut_ptr().add(2), Release) };
    true
}
