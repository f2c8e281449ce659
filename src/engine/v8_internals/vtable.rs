//! Subclassing one of V8's C++ objects, for the hooks that the `v8` crate does not offer.

use std::ffi::{c_int, c_void};
use std::sync::Mutex;
use std::sync::atomic::{AtomicPtr, Ordering::Release};

/// How many virtual methods `v8::Platform` has.
const PLATFORM_METHODS: usize = 21;

/// The words of header that precede a table's methods, in the Itanium ABI.
pub const HEADER_WORDS: usize = 2;

/// A table does not record its length. So every copy has this many words, several times more than any class that is
/// patched needs, and a method that a newer V8 adds is copied too.
const COPIED_WORDS: usize = 256;

/// The address of each copy that has been made. An object that is patched twice has one of these as its table.
static COPIES: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// [`override_methods`] for one method of V8's platform.
///
/// # Safety
/// `own` must have the signature of `base`.
#[must_use]
pub unsafe fn override_platform_method(base: *const (), own: *const ()) -> bool {
    let platform = std::ptr::from_ref::<v8::Platform>(&v8::V8::get_current_platform()).cast_mut();
    // SAFETY: the object must live as long as the process, and the platform is never disposed of.
    unsafe { override_methods(platform.cast(), PLATFORM_METHODS, &[(base, own)]) }
}

/// Gives `object` a copy of its virtual table, in which the first function of each pair is replaced by the second.
/// Returns false, and changes nothing, unless each is among the first `methods` entries. A destructor is two entries.
///
/// # Safety
/// `object` must be a C++ object with virtual methods, and live as long as the process. Each replacement must have
/// the signature of the method that it replaces.
#[must_use]
pub unsafe fn override_methods(
    object: *mut *mut usize,
    methods: usize,
    overrides: &[(*const (), *const ())],
) -> bool {
    let mut copies = COPIES.lock().unwrap();
    // SAFETY: in the Itanium ABI an object starts with a pointer to its methods, which the header precedes.
    let original = unsafe { (*object).sub(HEADER_WORDS) };
    let is_copy = copies.contains(&original.addr());
    let length =
        if is_copy { COPIED_WORDS } else { words_left_in_segment(original.addr()).min(COPIED_WORDS) };
    let mut table = vec![0; COPIED_WORDS];
    // SAFETY: `length` words must be readable at `original`. They lie in an earlier copy, or in one loaded segment.
    unsafe { original.copy_to_nonoverlapping(table.as_mut_ptr(), length) };
    for (base, own) in overrides {
        let entries = &mut table[HEADER_WORDS..][..methods];
        let Some(entry) = entries.iter_mut().find(|entry| **entry == base.addr()) else { return false };
        *entry = own.addr();
    }
    let table = table.leak().as_mut_ptr();
    copies.push(table.addr());
    // SAFETY: the table must outlive the object, and the copy is never freed. A thread that is reading the pointer
    // gets one table or the other, and both work.
    unsafe { AtomicPtr::from_ptr(object).store(table.add(HEADER_WORDS), Release) };
    true
}

/// How many words lie between `address` and the end of the loaded segment that holds it. Zero if no segment does.
fn words_left_in_segment(address: usize) -> usize {
    struct SegmentSearch {
        address: usize,
        bytes_left: usize,
    }
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description of an object.
        let object = unsafe { &*object };
        // SAFETY: a valid description points to `dlpi_phnum` headers.
        let headers = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        // SAFETY: the loader passes on the pointer that `dl_iterate_phdr` was given, which nothing else is using.
        let search = unsafe { &mut *search.cast::<SegmentSearch>() };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            let end = start + header.p_memsz as usize;
            if (start..end).contains(&search.address) {
                search.bytes_left = end - search.address;
            }
        }
        0
    }
    let mut search = SegmentSearch { address, bytes_left: 0 };
    // SAFETY: `visit` needs a pointer to a `SegmentSearch`, and does not keep it.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.bytes_left / size_of::<usize>()
}

#[cfg(test)]
mod tests {
    use std::ptr::without_provenance;

    use super::*;

    #[test]
    fn methods_beyond_the_expected_number_survive_two_patches() {
        /// Padded, so that a sanitizer finds no read outside the static.
        static TABLE: [[usize; 8]; COPIED_WORDS / 8] = [[0, 0, 11, 12, 13, 14, 15, 16]; _];
        let mut object = TABLE.as_flattened()[HEADER_WORDS..].as_ptr().cast_mut();
        // SAFETY: the object has the layout of a C++ one, and no method of it is ever called.
        let mut patch = |base, own| unsafe {
            override_methods(&raw mut object, 3, &[(without_provenance(base), without_provenance(own))])
        };
        assert!(patch(11, 21));
        assert!(patch(13, 23));
        assert!(!patch(14, 24));
        // SAFETY: the object points into a copy, which has more than six methods.
        assert_eq!(unsafe { std::slice::from_raw_parts(object, 6) }, [21, 12, 23, 14, 15, 16]);
    }
}
