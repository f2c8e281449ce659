//! Gs that are locked to their Ms between turns too: Go's `LockOSThread`.
//!
//! A locked G is queued like any other. The M that takes it from a queue sends it to its own M, together with a P. That
//! M runs no other G, which could be preempted there and keep the locked G waiting, or leave state on the thread.
//! After a turn it looks for work once, as any M does, since its own G is often next. If another G is, it gives the P up.
//!
//! The G holds the only sender of its M's channel. So the M learns from a closed channel that its G has ended.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, SendError, Sender, channel};

use crate::sched::g::{G, Runnable};
use crate::sched::m::Machine;
use crate::sched::p::Processor;
use crate::sched::preempt::signals::Unstoppable;
use crate::sched::run::queues::Reason;
use crate::sched::sys::sync::Lock;

/// The locked G, and the P for its next turn.
type Handoff = (Processor, Runnable);

/// A G's side of its lock.
#[derive(Default)]
pub struct LockedM {
    /// Whether `turns` is set, which every turn asks. The queue that carries the G orders this against its last turn.
    is_set: AtomicBool,
    turns: Lock<Option<Box<Sender<Handoff>>>>,
}

/// An M's side of its lock.
pub struct LockedG {
    g: Arc<G>,
    turns: Receiver<Handoff>,
    /// How many calls of `lock_os_thread` are yet to be undone.
    depth: usize,
}

/// The scheduler needs all the threads that it can still have for its other Gs.
#[derive(Debug, thiserror::Error)]
#[error("the process is at its limit of threads")]
pub struct NoThreadToLock;

/// Makes the calling G run only on this thread, and this thread run only that G, until [`unlock_os_thread`] has been called
/// as many times. If the G ends first, the thread is never used again, since the G may have left state on it.
///
/// The G is still preempted and charged as before, and holds no P while it waits. Waking it takes a second thread switch.
///
/// # Panics
/// Outside a G.
pub fn lock_os_thread() -> Result<(), NoThreadToLock> {
    let (machine, g) = Machine::in_turn().expect("this must be called from a G");
    let _unstoppable = Unstoppable::new();
    let mut locked = machine.lockedg.borrow_mut();
    if locked.is_none() && machine.sched.is_at_ceiling(1) {
        return Err(NoThreadToLock);
    }
    let locked = locked.get_or_insert_with(|| {
        let (sender, turns) = channel();
        *g.lockedm.turns.lock() = Some(Box::new(sender));
        g.lockedm.is_set.store(true, Relaxed);
        machine.sched.idle.tie_up(&machine.m);
        LockedG { g, turns, depth: 0 }
    });
    locked.depth += 1;
    Ok(())
}

/// Undoes one call of [`lock_os_thread`]. It does nothing in a G that is not locked.
pub fn unlock_os_thread() {
    let Some(machine) = Machine::current() else { return };
    let _unstoppable = Unstoppable::new();
    let unlocked = machine.lockedg.borrow_mut().take_if(|locked| {
        locked.depth -= 1;
        locked.depth == 0
    });
    if let Some(LockedG { g, .. }) = unlocked {
        g.lockedm.release();
    }
}

impl LockedM {
    #[inline]
    pub fn is_set(&self) -> bool {
        self.is_set.load(Relaxed)
    }

    /// Lets go of the M, because the G has ended or is unlocked.
    #[inline]
    pub fn release(&self) {
        if self.is_set() {
            self.is_set.store(false, Relaxed);
            self.close_channel();
        }
    }

    /// Wakes the M to exit. Unless the lock is released too, the G has no turn after this.
    pub fn close_channel(&self) {
        let _dropped_unlocked = self.turns.lock().take();
    }
}

impl Machine {
    #[inline]
    pub fn is_locked(&self) -> bool {
        self.lockedg.borrow().is_some()
    }

    /// Whether no lock keeps this M from running the G.
    #[inline]
    pub fn may_run(&self, g: &Arc<G>) -> bool {
        match &*self.lockedg.borrow() {
            Some(locked) => Arc::ptr_eq(&locked.g, g),
            None => !g.lockedm.is_set(),
        }
    }

    /// Gets a G that this M may not run to an M that may, together with the P: Go's `startlockedm`.
    #[cold]
    pub fn pass_on(&self, processor: Processor, runnable: Runnable) {
        let sender = runnable.metadata().lockedm.turns.lock().clone();
        let unsent = match sender {
            Some(sender) => sender.send((processor, runnable)).err().map(|SendError(turn)| turn),
            None => Some((processor, runnable)),
        };
        if let Some((processor, runnable)) = unsent {
            self.sched.put_local(&processor, runnable, Reason::Woken);
            self.sched.handoffp(processor);
        }
    }

    /// Sleeps until the locked G's next turn. `None` means that there will be none, and that this M should exit.
    #[cold]
    pub fn stoplockedm(&self) -> Option<Handoff> {
        let sched = &self.sched;
        // Only its channel can wake this M, so another must wait in the netpoller.
        sched.netpoll.set_alarm(sched.next_timer());
        if self.stop_spinning_and_look() || !sched.netpoll.is_watched() {
            sched.wakep();
        }
        // A G that locks itself as the scheduler stops may have missed being released.
        if sched.idle.is_stopping() {
            return None;
        }
        let turn = self.lockedg.borrow().as_ref()?.turns.recv().ok();
        if turn.is_none() {
            self.retire_locked();
        }
        turn
    }

    fn retire_locked(&self) {
        let sched = &self.sched;
        self.lockedg.take();
        sched.untie(&self.m);
        let mut lists = sched.idle.lists.lock();
        if sched.idle.is_stopping() {
            return;
        }
        if self.m.id != 0 {
            lists.mcount -= 1;
            return;
        }
        // m0 may be the program's first thread, which must not exit.
        lists.unusable_m0 = Some(self.m.clone());
        drop(lists);
        self.m.note.sleep();
    }
}
