//! Watching a budget's isolates as they use the CPU, without which no heap grows.
//!
//! At each reading of the budget's meter, the isolates that have run are asked for an audit. One that runs
//! on and does not answer is deep inside V8, where the parser, the regex compiler or the serializer can
//! take gigabytes that no hook sees. Its thread is sent a signal, and measures its own growth. It is stopped
//! for good once that is more than `overrun.rs` allows.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};
use std::time::Duration;

use super::growth::{Growth, Taken};
use super::ledger::USED_UP;
use super::usage::Resource;
use super::{Account, Budget, allocations, audit, leaks};
use crate::engine::fatal;
use crate::engine::handle::{Exit, Handle};
use crate::sched::{self, Meter, Reading, Scheduler};

/// Not all that it leaks can be given back, so it must not be left to happen again.
const LOST: Exit = Exit::Crashed("an isolate or a job that it started could not be stopped cleanly");

/// A thread that has overrun stops itself after its next collection. This many signals later, a signal stops it.
const SIGNALS_TO_STOP_ITSELF: usize = 2;

static HAS_HANDLER: AtomicBool = AtomicBool::new(false);

/// What the patrol knows of one isolate.
#[derive(Default)]
pub struct Beat {
    /// The thread of its latest turn.
    thread: AtomicI32,
    cpu_seen: AtomicU64,
    /// All the bytes that V8 has ever mapped for its heap.
    heap_pages: AtomicUsize,
    in_turn: Growth,
    /// Since it last answered.
    in_silence: Growth,
    /// The latest measure of `in_silence`, for other threads.
    working: AtomicUsize,
    /// How far `in_silence` may go, if that is past the budget's breaking point.
    overrun_limit: AtomicUsize,
    /// How many signals have found it past its limit.
    overruns: AtomicUsize,
}

impl Beat {
    #[inline]
    pub fn begin_turn(&self) {
        thread_local!(static THREAD: libc::pid_t = {
            // SAFETY: `gettid` only reads.
            unsafe { libc::gettid() }
        });
        self.thread.store(THREAD.with(|thread| *thread), Relaxed);
        self.in_turn.restart();
        self.restart();
    }

    #[inline]
    pub(super) fn restart(&self) {
        self.in_silence.restart();
        self.working.store(0, Relaxed);
        self.overruns.store(0, Relaxed);
    }

    /// The memory that a call has taken without answering. Some of it may be in the ledger too.
    pub(super) fn working(&self) -> usize {
        self.working.load(Relaxed)
    }

    pub(super) fn note_heap_pages(&self, bytes: usize) {
        self.heap_pages.fetch_add(bytes, Relaxed);
    }

    /// For the isolate's own thread. A call that runs getters or `toJSON` answers audits as it grows.
    pub(super) fn hides_too_much(&self, budget: &Budget) -> bool {
        self.taken_in_turn(budget).hidden() > budget.breaking_point()
    }

    /// For the isolate's own thread.
    pub(super) fn taken_in_turn(&self, budget: &Budget) -> Taken {
        self.in_turn.measure(budget.turnover() + self.heap_pages.load(Relaxed))
    }

    /// For sysmon, since the signal handler cannot find out how much memory is free.
    fn update_overrun_limit(&self, budget: &Budget) {
        let used = self.working.load(Relaxed);
        let limit = if used > budget.room() { budget.overrun_limit(used) } else { 0 };
        self.overrun_limit.store(limit, Relaxed);
    }

    /// For the signal handler.
    fn has_overrun(&self, budget: &Budget) -> bool {
        let hidden = self.taken_in_turn(budget).hidden();
        let used = self.in_silence.measure(0).kept;
        self.working.store(used, Relaxed);
        let would_leak = if allocations::can_discard() { hidden.min(used) } else { used };
        used > budget.breaking_point().max(self.overrun_limit.load(Relaxed))
            || would_leak > budget.most_leaked()
    }
}

impl Budget {
    /// Takes in an isolate that is being launched, and returns the meter for its G.
    pub(in crate::engine) fn enroll(self: &Arc<Self>, handle: &Arc<Handle>) -> Arc<Meter> {
        self.and_outer().for_each(|budget| budget.isolates.enroll(handle));
        if self.and_outer().any(Budget::is_in_session) {
            audit::ask_to_collect(handle);
        }
        self.meter.get_or_init(|| self.start_clocks(handle)).clone()
    }

    fn start_clocks(self: &Arc<Self>, leader: &Handle) -> Arc<Meter> {
        if let Some(wall) = self.lifetime.wall {
            let (budget, deadline) = (self.clone(), sched::sleep(wall));
            let alarm = sched::spawn("wall limit", async move {
                deadline.await;
                budget.isolates.stop(Exit::OutOfTime("wall", wall));
            });
            // Like an op it ends with the isolate, and no op has this number.
            leader.add_op(0, alarm);
        }
        let budget = Arc::downgrade(self);
        let scheduler = Scheduler::current();
        let is_outermost = self.outer.is_none();
        Meter::nested(move |reading| match reading {
            Reading::Used(used) => budget.upgrade().iter().for_each(|budget| budget.patrol(used)),
            Reading::Abandoned => {
                // A job can outlive its budget.
                let budget = budget.upgrade();
                budget.iter().for_each(|budget| budget.isolates.stop(LOST));
                if is_outermost {
                    leaks::note_stopped_thread(budget, &scheduler);
                }
            }
        })
    }

    fn patrol(self: &Arc<Self>, used: Duration) {
        if let Some(cpu) = self.lifetime.cpu.filter(|&cpu| used >= cpu) {
            self.isolates.stop(Exit::OutOfTime("cpu", cpu));
        }
        for handle in self.isolates.handles() {
            let Some(account) = handle.account.as_ref().filter(|account| Arc::ptr_eq(&account.budget, self))
            else {
                continue;
            };
            // An audit takes far less than a millisecond, and so does not call for the next.
            let cpu = handle.cpu_time().as_millis() as u64;
            if account.beat.cpu_seen.swap(cpu, Relaxed) == cpu {
                continue;
            }
            if account.is_asked() && HAS_HANDLER.load(Relaxed) {
                account.beat.update_overrun_limit(self);
                let thread = account.beat.thread.load(Relaxed);
                // SAFETY: it reaches only threads of this process, and any of them can take it.
                unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal()) };
            }
            audit::ask(&handle);
        }
        self.hear_appeal();
        // The resident size also grows in ways that no charge reports.
        Resource::Memory.check();
    }
}

fn signal() -> c_int {
    libc::SIGRTMIN() + 1
}

/// Lets the patrol give up on isolates that grow without answering. This takes over `SIGRTMIN + 1`.
pub fn catch_silent_growth() {
    // SAFETY: the handler keeps to what is safe at any instruction, until it decides never to return.
    unsafe { sched::handle_signal(signal(), on_signal) };
    HAS_HANDLER.store(true, Relaxed);
}

/// For a place where the calling thread holds no lock.
pub fn stop_if_overrun() {
    if fatal::with_account(|account| account.beat.overruns.load(Relaxed) > 0) == Some(true) {
        fatal::abandon_isolate(USED_UP);
    }
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the context that it interrupted.
    let may_stop = unsafe { sched::may_stop(context, true) };
    let is_lost = fatal::with_account(|Account { beat, budget, .. }| {
        beat.has_overrun(budget) && beat.overruns.fetch_add(1, Relaxed) >= SIGNALS_TO_STOP_ITSELF
    });
    if may_stop && is_lost == Some(true) && !sched::is_final_stop_put_off() {
        fatal::abandon_isolate(USED_UP);
    }
}
