//! Making the pages of V8's heaps cheaper to get.
//!
//! V8 puts each page at a random address, which costs the page a mapping and three page tables of its own. Here the
//! pages go side by side, from a random start.
//!
//! Isolates from one snapshot ask for the same pages in the same order, and fill each page equally far. So one isolate
//! is measured, and for later ones that much of each page is populated at once, which saves some 200 faults.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use crate::engine::builtins::SNAPSHOTS;

/// The size of an ordinary page of V8's heap, and the alignment of every one.
pub const HEAP_PAGE: usize = 256 << 10;

/// For each snapshot, how many bytes of each page get filled.
static FILLS: [OnceLock<Vec<usize>>; SNAPSHOTS.len()] = [const { OnceLock::new() }; SNAPSHOTS.len()];

thread_local! {
    /// The snapshot that this thread is making an isolate from, and the pages that it has got so far.
    static MAKING: RefCell<Option<(usize, Vec<usize>)>> = const { RefCell::new(None) };
}

/// While this guard exists, the thread is making an isolate, and its new pages are measured or populated.
pub struct Prefault(());

impl Prefault {
    pub fn begin(snapshot: usize) -> Self {
        // The first isolate also makes the read-only heap, so its pages are not typical and are not measured.
        static IS_FIRST: AtomicBool = AtomicBool::new(true);
        let is_first = IS_FIRST.swap(false, Relaxed);
        MAKING.set(if is_first { None } else { Some((snapshot, Vec::new())) });
        Self(())
    }
}

impl Drop for Prefault {
    fn drop(&mut self) {
        if let Some((snapshot, pages)) = MAKING.take().filter(|(_, pages)| !pages.is_empty()) {
            FILLS[snapshot].get_or_init(|| pages.into_iter().map(filled).collect());
        }
    }
}

/// Where to ask for writable memory that V8 would put at `hint`. The kernel finds another place if that is taken.
pub fn place(hint: usize, length: usize) -> usize {
    const RANGE: usize = 1 << 40;
    static START: OnceLock<usize> = OnceLock::new();
    static PLACED: AtomicUsize = AtomicUsize::new(0);
    if length != HEAP_PAGE {
        return hint;
    }
    START.get_or_init(|| hint) + PLACED.fetch_add(HEAP_PAGE, Relaxed) % RANGE
}

/// Whether this thread is making an isolate. A new isolate gets no pooled pages, which are resident in full.
pub fn wants_fresh_pages() -> bool {
    MAKING.with_borrow(Option::is_some)
}

/// Notes writable memory that V8 has just got from the system, and populates it if it is a page of a new isolate.
pub fn on_allocation(start: usize, length: usize) {
    MAKING.with_borrow_mut(|making| {
        let Some((snapshot, pages)) = making.as_mut().filter(|_| length == HEAP_PAGE) else { return };
        if let Some(&fill) = FILLS[*snapshot].get().and_then(|fills| fills.get(pages.len())) {
            // SAFETY: `MADV_POPULATE_WRITE` changes no content. Before Linux 5.14 the call fails, and the pages fault
            // as usual.
            unsafe { libc::madvise(start as _, fill, libc::MADV_POPULATE_WRITE) };
        }
        pages.push(start);
    });
}

fn filled(page: usize) -> usize {
    let mut resident = [0; HEAP_PAGE / 4096];
    // SAFETY: `mincore` writes one byte for each of the system's pages, and none of those is smaller than 4 KiB.
    unsafe { libc::mincore(page as _, HEAP_PAGE, resident.as_mut_ptr()) };
    resident.iter().take_while(|&&byte| byte & 1 == 1).count() * rustix::param::page_size()
}
