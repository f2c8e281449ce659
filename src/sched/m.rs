//! M: a thread. [`M`] is what other threads may see of it, and [`Machine`] is its private state.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Arc, OnceLock};

use super::g::{G, GStatus};
use super::p::{P, Processor};
use super::preempt::signals;
use super::run::gfree::Spares;
use super::run::idle::locked::LockedG;
use super::scheduler::Sched;
use super::sys::os::{NEVER, Nanos, Thread};
use super::sys::sync::atomic::AtomicBool;
use super::sys::sync::{Note, thread, thread_local};

/// The stack of every M but a program's first thread. Only the pages that are touched cost memory.
pub const STACK_SIZE: usize = if cfg!(loom) { 1 << 16 } else { 8 << 20 };

pub struct M {
    pub id: u64,
    /// Where a sleeping M is handed a P. `None` wakes it without one.
    pub note: Note<Option<Processor>>,
    /// Tells the turn in progress to stop at its next [`checkpoint`](super::checkpoint).
    pub preempt: AtomicBool,
    /// For a turn that has lost its P, the CPU clock up to which it has been charged. Otherwise [`NEVER`].
    pub strayed_at: AtomicU64,
    /// The turn in progress has been without a P, and so this M is counted in `Idle::tied_up`.
    pub tied_up: std::sync::atomic::AtomicBool,
    /// Whether sysmon wants this M's stray turn to run, pause or stop: see `preempt/strays.rs`.
    pub restraint: AtomicU32,
    thread: OnceLock<Thread>,
}

impl M {
    pub fn new(id: u64) -> Arc<Self> {
        let preempt = AtomicBool::new(false);
        let strayed_at = AtomicU64::new(NEVER);
        Arc::new(Self {
            id,
            note: Note::new(),
            preempt,
            strayed_at,
            tied_up: false.into(),
            restraint: 0.into(),
            thread: OnceLock::new(),
        })
    }

    pub fn cpu_time(&self) -> Nanos {
        self.thread.get().map_or(0, |thread| thread.cpu_time())
    }

    pub fn signal(&self, signal: libc::c_int) {
        if let Some(thread) = self.thread.get() {
            thread.signal(signal);
        }
    }

    pub fn is_runnable(&self) -> bool {
        self.thread.get().is_some_and(|thread| thread.is_runnable())
    }
}

pub struct Machine {
    pub sched: Arc<Sched>,
    pub m: Arc<M>,
    /// The G whose turn is in progress: Go's `curg`.
    pub curg: RefCell<Option<Arc<G>>>,
    /// The only G that this M may run, if one has called `lock_os_thread`.
    pub lockedg: RefCell<Option<LockedG>>,
    /// The P that this M last lent to a turn. Sysmon may have taken that P since.
    pub lent: RefCell<Option<Arc<P>>>,
    /// This M's P while it runs wakers between turns, so that the Gs they wake can queue on it.
    pub waking_on: RefCell<Option<Processor>>,
    /// While this is set, Gs that this M wakes go to the back of the queue and not to the run-next slot.
    pub unhurried: Cell<bool>,
    /// The last G id that this M has used, and the end of the batch of ids that it has reserved.
    pub ids: Cell<(u64, u64)>,
    pub spares: Spares,
    /// This M is looking for work, and is counted in `Idle::spinning`.
    pub spinning: Cell<bool>,
    /// The sum of every P's `chained` when this M last looked.
    pub chains_seen: Cell<u64>,
    pinned_to: Cell<Option<usize>>,
}

thread_local!(
    // loom's macro takes no `const` block.
    #[allow(clippy::missing_const_for_thread_local)]
    static CURRENT: RefCell<Option<Rc<Machine>>> = RefCell::new(None)
);

/// Starts a thread, which sleeps until it is handed a P.
pub fn newm(sched: &Arc<Sched>, id: u64) -> io::Result<Arc<M>> {
    let m = M::new(id);
    let sched = sched.clone();
    let own = m.clone();
    thread::Builder::new().name(format!("isoproc-m{id}")).stack_size(STACK_SIZE).spawn(move || {
        let processor = own.note.sleep();
        mstart(sched, own, processor, true);
    })?;
    Ok(m)
}

/// Makes the calling thread an M, until it retires or the scheduler stops.
pub fn mstart(sched: Arc<Sched>, m: Arc<M>, processor: Option<Processor>, spinning: bool) {
    signals::unblock_own_signals();
    m.thread.get_or_init(Thread::current);
    let machine = Rc::new(Machine {
        sched,
        m,
        curg: RefCell::new(None),
        lockedg: RefCell::new(None),
        lent: RefCell::new(None),
        waking_on: RefCell::new(None),
        unhurried: Cell::new(false),
        ids: Cell::new((0, 0)),
        spares: Spares::default(),
        spinning: Cell::new(spinning),
        chains_seen: Cell::new(0),
        pinned_to: Cell::new(None),
    });
    CURRENT.with(|current| current.replace(Some(machine.clone())));
    let _abort = AbortOnPanic::new();
    machine.schedule(processor);
    if machine.sched.idle.is_stopping() {
        machine.sched.wind_down();
        machine.sched.idle.lists.lock().stopped += 1;
    }
    CURRENT.with(RefCell::take);
}

impl Machine {
    /// The calling thread's state, if it is an M.
    #[inline]
    pub fn current() -> Option<Rc<Self>> {
        CURRENT.try_with(|current| current.try_borrow().ok()?.clone()).ok().flatten()
    }

    /// The calling thread's state and its G, if it is in the middle of a turn.
    #[inline]
    pub fn in_turn() -> Option<(Rc<Self>, Arc<G>)> {
        let machine = Self::current()?;
        let g = machine.curg.borrow().clone()?;
        Some((machine, g))
    }

    /// Sets the status of the G whose turn is in progress, if there is one.
    #[inline]
    pub fn set_status(&self, status: GStatus) {
        if let Some(g) = &*self.curg.borrow() {
            g.status.store(status);
        }
    }

    /// The number of the P that this M has, while it runs a turn or wakers.
    pub fn p(&self) -> Option<usize> {
        let waking_on = self.waking_on.borrow().as_ref().map(|processor| processor.p.id);
        waking_on.or_else(|| self.with_turn(|turn| turn.processor.p.id))
    }

    /// With pinning on, moves this thread to the core of the P that it is about to use.
    #[inline]
    pub fn follow(&self, p: &P) {
        if self.sched.knobs.pin && self.pinned_to.replace(Some(p.id)) != Some(p.id) {
            self.sched.os.pin(p.id);
        }
    }
}

/// Aborts the process if a panic unwinds past it. A G's own panic goes to whoever joins the G, so a panic that
/// reaches the scheduler is a broken invariant, and unwinding would lose a P.
pub struct AbortOnPanic {
    /// The thread was unwinding already, as it is when a panicking G's destructors call a waker.
    was_panicking: bool,
}

impl AbortOnPanic {
    #[inline]
    pub fn new() -> Self {
        Self { was_panicking: std::thread::panicking() }
    }
}

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() && !self.was_panicking && !cfg!(loom) {
            std::process::abort();
        }
    }
}
