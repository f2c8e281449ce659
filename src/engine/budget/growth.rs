//! Estimating the memory that no hook sees, such as the text that `JSON.stringify` or a clone is building.
//!
//! A thread's page faults say who touched memory, and the process's resident size says whether the memory was kept.
//! Page faults alone would count memory that was freed again, and the resident size alone would count other threads'
//! growth. Everything in this file is safe in a signal handler.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::fs::{Mode, OFlags};
use rustix::param::page_size;

/// When a thread has touched fewer bytes than this, the resident size is not worth reading.
const NEGLIGIBLE: usize = 4 << 20;
/// A script can inflate `explained` with buffers that it never touches. So at least one part in this many of the kept
/// memory counts as hidden.
const MOST_EXPLAINED_AWAY: usize = 8;

/// What one thread has taken since it was first measured.
#[derive(Default)]
pub struct Growth {
    /// The bytes that the thread had touched at the first measurement, or zero before that.
    touched: AtomicUsize,
    explained: AtomicUsize,
    least_resident: AtomicUsize,
}

/// One measurement of a [`Growth`], in bytes.
#[derive(Clone, Copy, Default)]
pub struct GrowthSample {
    /// What the thread has touched, as far as the process has grown by it.
    pub kept: usize,
    /// What the thread has touched beyond the allocations that are counted elsewhere.
    pub unexplained: usize,
}

impl GrowthSample {
    /// What the thread has that is counted nowhere else.
    pub fn hidden(self) -> usize {
        self.kept.min(self.unexplained).max(self.kept / MOST_EXPLAINED_AWAY)
    }
}

impl Growth {
    #[inline]
    pub fn restart(&self) {
        self.touched.store(0, Relaxed);
    }

    /// `explained` is a running total of the allocations that are counted elsewhere.
    pub fn measure(&self, explained: usize) -> GrowthSample {
        let touched = touched_by_this_thread();
        let before = self.touched.load(Relaxed);
        if before == 0 {
            self.explained.store(explained, Relaxed);
            self.least_resident.store(usize::MAX, Relaxed);
            self.touched.store(touched, Relaxed);
            return GrowthSample::default();
        }
        let touched = touched.saturating_sub(before);
        if touched <= NEGLIGIBLE {
            return GrowthSample::default();
        }
        let Some(resident) = resident_size() else { return GrowthSample::default() };
        let kept = resident.saturating_sub(self.least_resident.fetch_min(resident, Relaxed)).min(touched);
        let unexplained = touched.saturating_sub(explained - self.explained.load(Relaxed));
        GrowthSample { kept, unexplained }
    }
}

/// The bytes that this thread has ever touched, whether or not they have been freed since. A huge page counts as a
/// small one.
fn touched_by_this_thread() -> usize {
    // SAFETY: an all-zero `rusage` is valid, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    usage.ru_minflt as usize * page_size()
}

pub fn resident_size() -> Option<usize> {
    let statm = rustix::fs::open(c"/proc/self/statm", OFlags::CLOEXEC, Mode::empty()).ok()?;
    let mut text = [0; 64];
    let length = rustix::io::read(statm, &mut text).ok()?;
    let pages: usize = str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse().ok()?;
    Some(pages * page_size())
}
