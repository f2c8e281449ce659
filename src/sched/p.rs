//! P: the right to run Gs, with its queues and timers.
//!
//! A P has two halves. Anyone may look at or steal from [`P`]. Whoever owns the [`Processor`] may
//! push to its queues and run Gs.

use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crossbeam_deque::Steal;

use super::config::Procs;
use super::g::Runnable;
use super::io::timer::ProcessorTimers;
use super::knobs::Order;
use super::preempt::turn::Turn;
use super::sys::os::Nanos;
use super::sys::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use super::sys::sync::atomic::{AtomicPtr, AtomicUsize};
use super::sys::sync::{Lock, Stealer, Worker};

/// The half of a P that other threads may use. It has its own cache lines, since its owner writes to it on every turn.
#[repr(align(128))]
pub struct P {
    pub id: usize,
    pub runnext: RunNext,
    pub stealer: Stealer<Runnable>,
    pub timers: ProcessorTimers,
    /// Where the processor is lent while a G runs: see `preempt/turn.rs`.
    pub turn: Lock<Option<Turn>>,
    /// Turns started, which is Go's `schedtick`. Only the owner writes it.
    pub ticks: AtomicU64,
    /// Turns started from the run-next slot. Only the owner writes it.
    pub chained: AtomicU64,
}

/// The half of a P that gives the right to run Gs. Whoever has this value has that right.
pub struct Processor(Box<Owned>);

pub struct Owned {
    pub p: Arc<P>,
    pub queue: Worker<Runnable>,
    pub is_lifo: bool,
    /// When the current chain of run-next Gs began. They all share one time slice.
    pub chain_start: Nanos,
}

impl Processor {
    pub fn new(id: usize, order: Order) -> Self {
        let is_lifo = order == Order::Lifo;
        let queue = if is_lifo { Worker::new_lifo() } else { Worker::new_fifo() };
        let p = Arc::new(P {
            id,
            runnext: RunNext(AtomicPtr::new(ptr::null_mut())),
            stealer: queue.stealer(),
            timers: ProcessorTimers::default(),
            turn: Lock::default(),
            ticks: AtomicU64::new(0),
            chained: AtomicU64::new(0),
        });
        Self(Box::new(Owned { p, queue, is_lifo, chain_start: 0 }))
    }

    /// Puts a G in the run-next slot. The G that was there goes to the back of the queue.
    #[inline]
    pub fn push_next(&self, runnable: Runnable) {
        if let Some(displaced) = self.p.runnext.replace(Some(runnable)) {
            self.queue.push(displaced);
        }
    }

    /// Takes the next G from this P's own run-next slot or queue.
    #[inline(always)]
    pub fn pop(&mut self, now: Nanos, slice: Nanos) -> Option<Runnable> {
        if let Some(next) = self.p.runnext.take() {
            if now.saturating_sub(self.0.chain_start) < slice || self.queue.is_empty() {
                increment(&self.p.chained);
                return Some(next);
            }
            // The chain has used its slice. Pop before pushing, or a queue that is a stack would give `next` back.
            let other = self.queue.pop();
            self.queue.push(next);
            self.0.chain_start = now;
            return other.or_else(|| self.queue.pop());
        }
        self.0.chain_start = now;
        self.queue.pop()
    }
}

impl Deref for Processor {
    type Target = Owned;

    #[inline]
    fn deref(&self) -> &Owned {
        &self.0
    }
}

impl P {
    #[inline]
    pub fn has_work(&self) -> bool {
        self.runnext.is_full() || !self.stealer.is_empty()
    }

    pub fn queued(&self) -> usize {
        usize::from(self.runnext.is_full()) + self.stealer.len()
    }

    /// Empties the queues of a P that has no owner.
    pub fn drain(&self) -> impl Iterator<Item = Runnable> {
        self.runnext.take().into_iter().chain(std::iter::from_fn(|| retry(|| self.stealer.steal())))
    }
}

/// Adds one to a counter that has a single writer, without the cost of a locked instruction.
#[inline]
pub fn increment(counter: &AtomicU64) {
    counter.store(counter.load(Relaxed) + 1, Relaxed);
}

/// Repeats a steal until it succeeds or finds the queue empty.
pub fn retry(steal: impl FnMut() -> Steal<Runnable>) -> Option<Runnable> {
    std::iter::repeat_with(steal).find(|attempt| !attempt.is_retry())?.success()
}

/// The slot for the G that the running G woke last. That G runs next, while what it was sent is still in the cache.
pub struct RunNext(AtomicPtr<()>);

impl RunNext {
    #[inline]
    pub fn is_full(&self) -> bool {
        !self.0.load(Acquire).is_null()
    }

    #[inline]
    pub fn take(&self) -> Option<Runnable> {
        if self.is_full() { self.replace(None) } else { None }
    }

    #[inline]
    pub fn replace(&self, new: Option<Runnable>) -> Option<Runnable> {
        let new = new.map_or(ptr::null_mut(), |runnable| runnable.into_raw().as_ptr());
        // SAFETY: every pointer in the slot came from `into_raw`, and the swap gives it to one taker.
        NonNull::new(self.0.swap(new, AcqRel)).map(|old| unsafe { Runnable::from_raw(old) })
    }
}

/// Every P ever made. The table only grows, so it is read without a lock.
pub struct AllP {
    slots: Box<[OnceLock<Arc<P>>]>,
    len: AtomicUsize,
}

impl AllP {
    pub fn new() -> Self {
        let capacity = if cfg!(loom) { 4 } else { Procs::MAX };
        Self { slots: (0..capacity).map(|_| OnceLock::new()).collect(), len: AtomicUsize::new(0) }
    }

    pub fn len(&self) -> usize {
        self.len.load(Acquire)
    }

    pub fn get(&self, id: usize) -> &Arc<P> {
        self.slots[id].get().expect("a P is in the table before its id is in use")
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<P>> {
        (0..self.len()).map(|id| self.get(id))
    }

    /// Makes the next P. The caller holds the idle lock, so there is one writer.
    pub fn grow(&self, order: Order) -> Processor {
        let processor = Processor::new(self.len(), order);
        self.slots[processor.p.id].get_or_init(|| processor.p.clone());
        self.len.store(processor.p.id + 1, Release);
        processor
    }
}
