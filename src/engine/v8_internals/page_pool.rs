//! Keeping the heap pages that a collection frees, so that the next allocations cost no page faults.
//!
//! This pool replaces V8's own, which passes pages between isolates without telling the page allocator. With this pool
//! every change of owner goes through that allocator, which `budget/allocations.rs` relies on.

use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::time::Duration;

use super::heap_pages::HEAP_PAGE;
use crate::sched::{self, Group, Spawn, UnstoppableMutex};

/// The most bytes that the pool keeps, by [`kind`]: of ordinary pages, and of pages for large objects.
const CAPACITY: [usize; 2] = [128 << 20, 32 << 20];

/// The pool is emptied this often while it is in use.
const LIFETIME: Duration = Duration::from_secs(4);

static POOL: UnstoppableMutex<PagePool> =
    UnstoppableMutex::new(PagePool { pages: BTreeSet::new(), bytes: [0; 2], has_timer: false });

struct PagePool {
    /// The length of each page, and its address.
    pages: BTreeSet<(usize, usize)>,
    /// The bytes in the pool, by [`kind`].
    bytes: [usize; 2],
    has_timer: bool,
}

/// Takes V8's pool away from it. V8 checks for a missing pool wherever it uses one, but `--no-memory-pool` leaves it
/// out only in builds with the sandbox. Returns false, and changes nothing, unless V8's records look as they do in
/// 14.6.
///
/// # Safety
/// V8 must have started, and no isolate may exist yet. `page_allocator` is the address of the platform's.
pub unsafe fn replace_v8s_pool(page_allocator: usize) -> bool {
    /// The start of `v8::internal::IsolateGroup`, without pointer compression.
    #[repr(C)]
    struct IsolateGroup {
        _references: i32,
        page_allocator: usize,
        read_only_page_allocator: usize,
        pool: *const V8MemoryPool,
    }
    /// The start of `v8::internal::MemoryPool`.
    #[repr(C)]
    struct V8MemoryPool {
        _switches: [u8; 3],
        large_pages_mib: usize,
        timeout_seconds: usize,
    }
    /// `v8::IsolateGroup`, which holds one pointer. Its destructor makes C++ return it through memory, as the padding
    /// makes Rust do.
    #[repr(C)]
    struct IsolateGroupReference(*mut IsolateGroup, std::mem::MaybeUninit<[usize; 2]>);
    unsafe extern "C" {
        #[link_name = "_ZN2v812IsolateGroup10GetDefaultEv"]
        fn default_group() -> IsolateGroupReference;
    }
    // SAFETY: the group is far larger than these fields, and lives as long as the process. No other thread uses it yet.
    // The pool's address is followed only if the two fields before it are where they should be. The pool is leaked.
    unsafe {
        let group = default_group().0;
        let is_as_expected = (*group).page_allocator == page_allocator
            && (*group).read_only_page_allocator == 0
            && (*group)
                .pool
                .as_ref()
                .is_some_and(|pool| (pool.large_pages_mib, pool.timeout_seconds) == (32, 8));
        if is_as_expected {
            (*group).pool = std::ptr::null();
        }
        is_as_expected
    }
}

/// Gives a page to the pool. Returns false if the pool is full. The caller must be a G.
///
/// # Safety
/// The range must be a writable mapping that nothing will use again.
pub unsafe fn put(start: usize, length: usize) -> bool {
    // A thread that was stopped after setting `has_timer` would leave the pool without a timer.
    sched::unstoppable(|| {
        let had_timer = POOL.with(|pool| {
            if pool.bytes[kind(length)] + length > CAPACITY[kind(length)] {
                return None;
            }
            pool.pages.insert((length, start));
            pool.bytes[kind(length)] += length;
            Some(std::mem::replace(&mut pool.has_timer, true))
        });
        let Some(had_timer) = had_timer else { return false };
        if !had_timer {
            let timer = EmptyOnDrop;
            Spawn::new("page pool").group(Group::new(NonZeroU32::MIN)).spawn(async move {
                sched::sleep(LIFETIME).await;
                drop(timer);
            });
        }
        true
    })
}

/// Takes a page, and returns the address of a writable mapping of exactly `length` bytes, with its old contents. The
/// mapping may be cut from a page up to twice as long.
pub fn take(length: usize) -> Option<usize> {
    let (found, start) = POOL.with(|pool| {
        let page = *pool.pages.range((length, 0)..(length.saturating_mul(2), 0)).next()?;
        pool.pages.remove(&page);
        pool.bytes[kind(page.0)] -= page.0;
        Some(page)
    })?;
    if found > length {
        // SAFETY: the page has left the pool, and the caller is not given this part of it.
        unsafe { libc::munmap((start + length) as _, found - length) };
    }
    Some(start)
}

/// Returns all the pages to the system.
pub fn empty() {
    let pages = POOL.with(|pool| {
        pool.bytes = [0; 2];
        std::mem::take(&mut pool.pages)
    });
    for (length, start) in pages {
        // SAFETY: nothing may use the range again, and only the pool knew of the page.
        unsafe { libc::munmap(start as _, length) };
    }
}

/// Empties the pool when its timer ends, or when the timer's scheduler stops.
struct EmptyOnDrop;

impl Drop for EmptyOnDrop {
    fn drop(&mut self) {
        POOL.with(|pool| pool.has_timer = false);
        empty();
    }
}

fn kind(length: usize) -> usize {
    usize::from(length != HEAP_PAGE)
}
