//! Vectors whose size a script chooses, so that a failure to allocate must throw and not abort.

use std::mem::MaybeUninit;

use crate::engine::native::{Result, Throw};

/// An empty vector with room for `capacity` items.
pub fn try_with_capacity<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items
        .try_reserve_exact(capacity)
        .map_err(|_| Throw::error("ERR_MEMORY_ALLOCATION_FAILED", "Failed to allocate memory"))?;
    Ok(items)
}

/// Calls `work` with `length` bytes to write in, which are on the stack if they are few.
#[inline]
pub fn with_scratch<T>(length: usize, work: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<T>) -> Result<T> {
    match [MaybeUninit::uninit(); 2048].get_mut(..length) {
        Some(scratch) => work(scratch),
        None => work(&mut try_with_capacity(length)?.spare_capacity_mut()[..length]),
    }
}

pub fn try_collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = try_with_capacity(source.len())?;
    items.extend(source);
    Ok(items)
}

pub fn try_copy(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = try_with_capacity(bytes.len())?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

pub fn zeroes<T: Clone + From<u8>>(length: usize) -> Result<Vec<T>> {
    let mut items = try_with_capacity(length)?;
    items.resize(length, 0.into());
    Ok(items)
}
