//! Starting Ms, and going on at the ceiling where no more can be started.
//!
//! A G that is stopped in the middle of a turn ties up its M, so interruptible Gs are held back near the
//! ceiling, in three stages. First, Gs that have never run are deferred while hogs are queued, which leaves Ms for
//! the Gs that are known to end their turns. Then every interruptible G is deferred, which leaves the last Ms to
//! Gs that do I/O and to essential Gs, which can still end the hogs. With no M at all, the preempted Gs, which
//! each hold an M already, take turns on the P.
//!
//! The system may have a lower limit on threads, which depends on other processes, and only a failed start reveals
//! it. To learn that with every M tied up would be too late. So while any M is tied up, a spare M is started ahead
//! of need. If that fails, the last free M is kept for essential Gs and I/O until a spare can be had again.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use super::{Idle, Lists};
use crate::sched::g::{G, Runnable};
use crate::sched::m::{M, STACK_SIZE, newm};
use crate::sched::p::Processor;
use crate::sched::scheduler::{Sched, Scheduler};
use crate::sched::sys::ceiling::{self, Cost};
use crate::sched::sys::os::nanotime;
use crate::sched::sys::sync::Guard;
use crate::sched::{Group, Spawn, sleep};

/// How many Ms are kept for essential Gs and for I/O, besides one for each P, whose turn may yet be preempted.
const LAST_MS: usize = 2;

/// This many Ms are started without counting mappings and memory, which is slow.
const UNCHECKED_MS: usize = 64;

/// How often the system is asked again for a thread that it has refused.
const RETRY: Duration = Duration::from_millis(20);

/// What a thread costs: a stack and a signal stack, each with a guard page.
const THREAD: Cost =
    Cost { mappings: 4, memory: 64 << 10, address_space: STACK_SIZE as u64, essential: true };

/// The system has no thread to give.
struct ThreadRefused;

impl Sched {
    /// Hands the P to an M that is already counted as spinning.
    pub(super) fn startm(self: &Arc<Self>, mut lists: Guard<Lists>, processor: Processor) {
        let is_last = lists.ms.len() <= 1;
        let m = match lists.ms.pop() {
            Some(m) => {
                drop(lists);
                Some(m)
            }
            None => self.allocm(lists).unwrap_or_default(),
        };
        // The spare is started before the M wakes, since a failure changes which Gs that M may run. The loom
        // model has too few threads for a spare.
        if is_last && !cfg!(loom) && !self.keep_spare_m() {
            self.await_spare_m();
        }
        match m {
            Some(m) => m.note.wakeup(Some(processor)),
            None => self.do_without_m(processor),
        }
    }

    /// Starts a new M. Gives `None` at the scheduler's own ceiling.
    fn allocm(self: &Arc<Self>, mut lists: Guard<Lists>) -> Result<Option<Arc<M>>, ThreadRefused> {
        if lists.mcount >= self.idle.maxmcount || self.idle.is_stopping() {
            return Ok(None);
        }
        lists.mcount += 1;
        lists.last_m += 1;
        let count = lists.mcount;
        let id = lists.last_m;
        drop(lists);
        let has_room = if count <= UNCHECKED_MS {
            ceiling::has_address_space(THREAD)
        } else {
            ceiling::reserve(THREAD).is_ok()
        };
        let m = if has_room { newm(self, id).ok() } else { None };
        if m.is_none() {
            self.idle.lists.lock().mcount -= 1;
        }
        m.map(Some).ok_or(ThreadRefused)
    }

    /// Starts a spare M if any M is tied up and none is asleep. Returns false if the system refuses the thread.
    fn keep_spare_m(self: &Arc<Self>) -> bool {
        if self.idle.tied_up.load(Relaxed) == 0 {
            return true;
        }
        let lists = self.idle.lists.lock();
        if !lists.ms.is_empty() {
            return true;
        }
        let spare = self.allocm(lists);
        if let Ok(Some(m)) = &spare {
            let mut lists = self.idle.lists.lock();
            if self.idle.is_stopping() {
                drop(lists);
                m.note.wakeup(None);
            } else {
                lists.ms.push(m.clone());
            }
        }
        spare.is_ok()
    }

    /// Marks the shortage of threads, and starts a G that keeps trying for a spare M.
    #[cold]
    fn await_spare_m(self: &Arc<Self>) {
        if self.idle.out_of_threads.swap(true, Relaxed) {
            return;
        }
        let sched = self.clone();
        let retry = async move {
            sleep(RETRY).await;
            while !sched.end_shortage() {
                sleep(RETRY).await;
            }
            sched.release_deferred();
        };
        Spawn::on(Scheduler(self.clone()), "spare thread").group(Group::new(NonZeroU32::MIN)).spawn(retry);
    }

    /// Tries again for a spare M, and returns whether the shortage of threads is over.
    fn end_shortage(self: &Arc<Self>) -> bool {
        self.keep_spare_m();
        // The flag is cleared under the lock. Whoever takes the spare then sees it clear, and can start another retry.
        let lists = self.idle.lists.lock();
        let is_over = !lists.ms.is_empty() || self.idle.tied_up.load(Relaxed) == 0;
        self.idle.out_of_threads.store(!is_over, Relaxed);
        is_over
    }

    /// When no M can be had, gives the P to a preempted G, which has an M of its own.
    #[cold]
    fn do_without_m(self: &Arc<Self>, mut processor: Processor) {
        self.idle.spinning.fetch_sub(1, SeqCst);
        loop {
            while let Some(g) = self.ordered.pop_parked(processor.p.id, nanotime()) {
                match g.resume(processor) {
                    Ok(()) => return,
                    Err(unused) => processor = unused,
                }
            }
            self.pidleput(processor);
            // The M in the netpoller can take the P. Failing that, sysmon tries again.
            self.netpoll.interrupt();
            // While this thread held the P, an M may have gone to sleep or a G may have parked.
            let has_m = !self.idle.lists.lock().ms.is_empty();
            if has_m {
                return self.wakep();
            }
            if !self.ordered.has_parked() {
                return;
            }
            let Some(idle) = self.pidleget() else { return };
            processor = idle;
        }
    }

    /// Called when an M's turn has ended. If the M was tied up, deferred Gs may now start.
    #[inline]
    pub fn untie(self: &Arc<Self>, m: &M) {
        if m.tied_up.load(Relaxed) {
            m.tied_up.store(false, Relaxed);
            self.idle.tied_up.fetch_sub(1, Relaxed);
            self.release_deferred();
        }
    }

    /// Lets every deferred G try again.
    pub fn release_deferred(self: &Arc<Self>) {
        let deferred = std::mem::take(&mut self.idle.lists.lock().deferred);
        if !deferred.is_empty() {
            deferred.into_iter().for_each(|runnable| self.global.push(runnable));
            self.wakep();
        }
    }
}

impl Idle {
    pub fn is_out_of_threads(&self) -> bool {
        self.out_of_threads.load(Relaxed)
    }

    /// Notes that an M's turn is about to be without a P.
    pub fn tie_up(&self, m: &M) {
        if !m.tied_up.swap(true, Relaxed) {
            self.tied_up.fetch_add(1, Relaxed);
        }
    }

    /// Stops counting an abandoned M, which will never be free, so that another may be started in its place.
    pub fn write_off_m(&self) {
        self.tied_up.fetch_sub(1, Relaxed);
        self.lists.lock().mcount -= 1;
    }
}

impl Sched {
    /// Gives the G back if it may start a turn now, and defers it if not.
    #[inline]
    pub fn admit(&self, runnable: Runnable) -> Option<Runnable> {
        let g = runnable.metadata();
        if !self.must_defer(g) {
            return Some(runnable);
        }
        // Checked again under the lock. Whoever frees an M takes the same lock afterwards, in `release_deferred`.
        let mut lists = self.idle.lists.lock();
        if !self.must_defer(g) {
            return Some(runnable);
        }
        self.idle.has_deferred_new_gs.fetch_or(!self.is_at_ceiling(0), Relaxed);
        lists.deferred.push(runnable);
        None
    }

    #[inline]
    fn must_defer(&self, g: &G) -> bool {
        let tied_up = self.idle.tied_up.load(Relaxed);
        let ceiling = self.idle.maxmcount;
        if tied_up == 0 || g.interrupt.is_none() || g.essential || g.is_killed() || g.lockedm.is_set() {
            return false;
        }
        let is_newcomer = g.last_m.load(Relaxed) == G::NO_M;
        let for_others = if is_newcomer && !self.ordered.is_empty() { (ceiling / 16).max(4) } else { 0 };
        self.is_at_ceiling(for_others)
    }

    pub(super) fn is_at_ceiling(&self, for_others: usize) -> bool {
        let needed = self.idle.tied_up.load(Relaxed) + self.idle.nprocs() + LAST_MS + for_others;
        needed > self.idle.maxmcount || self.idle.is_out_of_threads()
    }

    /// Releases the Gs that were deferred only because the ordered queue had entries. Sysmon calls this, so that
    /// taking from that queue need not check for them.
    pub fn release_newcomers(self: &Arc<Self>) {
        if self.ordered.is_empty() && self.idle.has_deferred_new_gs.swap(false, Relaxed) {
            self.release_deferred();
        }
    }
}
