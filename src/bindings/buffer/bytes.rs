//! Searching, comparing and moving bytes.

use memchr::memmem;

use super::clamp;
use crate::engine::native::{BufferView, Js, Result, Throw};

/// The smallest page of any supported machine.
const PAGE: usize = 4096;

pub fn copy(
    js: &mut Js,
    source: BufferView,
    start: usize,
    end: usize,
    mut target: BufferView,
    target_start: usize,
) -> Result<usize> {
    let source: *const [u8] = &source.bytes(js)[clamp(start, end, source.byte_length())];
    // SAFETY: no other slice of the same memory may be in use. `source` may overlap the target, but is held only as
    // a raw pointer.
    let target = unsafe { target.bytes_mut() }.get_mut(target_start..).unwrap_or_default();
    let count = source.len().min(target.len());
    // SAFETY: both ranges hold `count` bytes, and `copy` lets them overlap.
    unsafe { std::ptr::copy(source.cast(), target.as_mut_ptr(), count) };
    Ok(count)
}

pub fn compare(js: &mut Js, left: BufferView, right: BufferView) -> Result<i32> {
    Ok(left.read_with(&right, js, <[u8]>::cmp) as i32)
}

pub fn find(
    js: &mut Js,
    haystack: BufferView,
    start: usize,
    end: usize,
    needle: BufferView,
    backwards: bool,
) -> Result<i64> {
    let (haystack, needle) = haystack.bytes_with(&needle, js);
    let range = clamp(start, end, haystack.len());
    let start = range.start;
    let haystack = &haystack[range];
    let found = match (needle, backwards) {
        (&[byte], false) => memchr::memchr(byte, haystack),
        (&[byte], true) => memchr::memrchr(byte, haystack),
        (needle, false) => memmem::find(haystack, needle),
        (needle, true) => memmem::rfind(haystack, needle),
    };
    Ok(found.map_or(-1, |index| (start + index) as i64))
}

pub fn swap(_: &mut Js, mut target: BufferView, width: u8) -> Result<()> {
    fn reverse_each<const WIDTH: usize>(bytes: &mut [u8]) {
        for word in bytes.as_chunks_mut::<WIDTH>().0 {
            word.reverse();
        }
    }

    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    let bytes = unsafe { target.bytes_mut() };
    match width {
        2 => reverse_each::<2>(bytes),
        4 => reverse_each::<4>(bytes),
        8 => reverse_each::<8>(bytes),
        _ => return Err(Throw::range_error("ERR_OUT_OF_RANGE", "The width must be 2, 4 or 8")),
    }
    Ok(())
}

/// The number of bytes from the view's start to the next page boundary. This reveals only the offset within a page,
/// which address randomisation does not cover.
pub fn distance_to_page(js: &mut Js, view: BufferView) -> Result<usize> {
    Ok(view.bytes(js).as_ptr().addr().wrapping_neg() % PAGE)
}
