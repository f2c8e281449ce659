//! Where a budgeted isolate's heap pages and large buffers are, so that they can be given back to the system if
//! its thread is stopped for good. V8 cannot dispose of such an isolate.
//!
//! Discarding the pages and buffers is sound because nothing reads them again:
//!
//! - *The pages are the isolate's.* Each was asked for by its thread in one of its turns, or by a helper of one of its
//!   collections. V8's pool has been replaced, so a page changes owner only through the page allocator, which takes
//!   it off the list first. The heap that all isolates share is made before any turn, and code is never listed.
//! - *The isolate's thread* never runs again.
//! - *No background task* works for it any more: see `v8_internals/background.rs`.
//! - *Other threads* reach an isolate only through its `Handle`, and V8's process-wide lists only through the
//!   isolate's interrupts and task queue. None of those is in the heap.
//! - *A buffer* is taken off the list before it is freed, and before another isolate gets it.
//!
//! A discarded page is made inaccessible, so if this argument is wrong, a reader faults and does not go on with zeros.
//! Buffers stay allocated and read as zeros, which a script could have written.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::buffers::discard_pages;
use crate::sched::UnstoppableMutex;

/// Smaller buffers are too many to list, and share their pages with other blocks.
const SMALLEST_BUFFER: usize = 32 << 10;

/// The pages of all heaps, by address. One list serves the process, since V8 does not say whose page it is freeing.
type HeapPages = BTreeMap<usize, HeapPage>;

static PAGES: UnstoppableMutex<HeapPages> = UnstoppableMutex::new(BTreeMap::new());

static CAN_DISCARD: AtomicBool = AtomicBool::new(false);

struct HeapPage {
    length: usize,
    owner: Option<Arc<Allocations>>,
}

/// One isolate's large buffers. The `Arc` of this value also identifies the isolate as the owner of pages and tasks.
#[derive(Default)]
pub struct Allocations {
    /// The length of each buffer, by address.
    buffers: UnstoppableMutex<BTreeMap<usize, usize>>,
}

/// What [`Allocations::discard`] gave back.
#[derive(Clone, Copy, Default)]
pub struct Discarded {
    pub heap_bytes: usize,
    pub buffer_bytes: usize,
    /// The mappings that keep the heap's addresses from being used again.
    pub mappings: usize,
}

impl Allocations {
    #[inline]
    pub(super) fn add_buffer(&self, start: usize, length: usize) {
        if length >= SMALLEST_BUFFER {
            self.buffers.with(|buffers| buffers.insert(start, length));
        }
    }

    #[inline]
    pub(super) fn remove_buffer(&self, start: usize, length: usize) {
        if length >= SMALLEST_BUFFER {
            self.buffers.with(|buffers| buffers.remove(&start));
        }
    }

    pub(super) fn heap_bytes(self: &Arc<Self>) -> usize {
        PAGES.with(|pages| pages.values().filter(|page| self.owns(page)).map(|page| page.length).sum())
    }

    /// # Safety
    /// The isolate's thread must have been stopped for good, and no background task may work for it any more.
    pub(super) unsafe fn discard(self: &Arc<Self>) -> Discarded {
        let mut discarded = Discarded::default();
        for (start, length) in self.take_runs_of_pages() {
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
            // SAFETY: the range must still be the isolate's, and never be read again. Only the isolate could have freed
            // it, and the header of this file shows that nothing reads it.
            let has_failed =
                unsafe { libc::mmap(start as _, length, libc::PROT_NONE, flags, -1, 0) } == libc::MAP_FAILED;
            if has_failed {
                // SAFETY: nothing reads the range again. Unlike `mmap`, this call needs no further mapping, of which
                // the process has run out.
                unsafe { libc::madvise(start as _, length, libc::MADV_DONTNEED) };
            }
            discarded.heap_bytes += length;
            discarded.mappings += 1;
        }
        // The lock keeps each buffer allocated meanwhile.
        self.buffers.with(|buffers| {
            for (start, length) in std::mem::take(buffers) {
                // SAFETY: the block must be allocated and its content unwanted. A buffer leaves the list before it is
                // freed or shared, and its isolate never runs again.
                unsafe { discard_pages(start as _, length) };
                discarded.buffer_bytes += length;
            }
        });
        discarded
    }

    /// Takes the isolate's pages off the list, and joins those that are side by side.
    fn take_runs_of_pages(self: &Arc<Self>) -> Vec<(usize, usize)> {
        let mut runs: Vec<(usize, usize)> = Vec::new();
        PAGES.with(|pages| {
            for (start, HeapPage { length, .. }) in pages.extract_if(.., |_, page| self.owns(page)) {
                match runs.last_mut() {
                    Some(run) if run.0 + run.1 == start => run.1 += length,
                    _ => runs.push((start, length)),
                }
            }
        });
        runs
    }

    fn owns(self: &Arc<Self>, page: &HeapPage) -> bool {
        page.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(owner, self))
    }
}

/// Allows discarding. Call it only if V8's background tasks are followed and V8's pool has been replaced.
pub(super) fn allow_discarding() {
    CAN_DISCARD.store(true, Relaxed);
}

/// Whether a stopped isolate's memory can be discarded. Otherwise no page is listed or pooled.
pub(super) fn can_discard() -> bool {
    CAN_DISCARD.load(Relaxed)
}

pub(super) fn add_page(start: usize, length: usize, owner: Option<Arc<Allocations>>) {
    PAGES.with(|pages| pages.insert(start, HeapPage { length, owner }));
}

/// Records the new length of a page that is about to lose its end.
pub(super) fn shorten_page(start: usize, length: usize) {
    PAGES.with(|pages| {
        if let Some(page) = pages.get_mut(&start) {
            page.length = length;
        }
    });
}

/// Takes memory that is about to be freed off the list. Returns whether the memory is a page of a heap.
pub(super) fn remove_page(start: usize) -> bool {
    PAGES.with(|pages| pages.remove(&start)).is_some()
}
