//! Blocking calls: the thread stays with the G, and the P goes on without them.

use super::signals::Unstoppable;
use crate::sched::g::{GState, GStatus, Wait};
use crate::sched::m::Machine;
use crate::sched::observe::observer::Stop;
use crate::sched::sys::os::nanotime;
use crate::sched::sys::sync::atomic::{Ordering::SeqCst, fence};

/// Makes a call that may block. If it does, sysmon hands the P to another M.
///
/// A call that returns quickly costs a few stores and a fence. The caller must hold nothing that another G needs,
/// since it may have to wait for a P afterwards.
pub fn blocking<T>(reason: Wait, call: impl FnOnce() -> T) -> T {
    if let Some(machine) = Machine::current() {
        machine.set_status(GStatus(GState::Syscall, reason));
    }
    let result = call();
    exitsyscall();
    result
}

/// Hands the P on now, before a call that is sure to block: Go's `entersyscallblock`.
pub fn entersyscall(reason: Wait) {
    leave(GStatus(GState::Syscall, reason));
}

/// Gets a P again after a blocking call, if the G has lost its own. The turn may also end without one.
pub fn exitsyscall() {
    if let Some(machine) = Machine::current() {
        machine.set_status(GStatus(GState::Running, Wait::Wakeup));
        // Pairs with the fence in `Strays::watch`: either sysmon sees that the call is over and
        // keeps watching this thread, or the checkpoint sees that the P is gone.
        fence(SeqCst);
        machine.checkpoint();
    }
}

/// Hands the P on and stops this thread for good, for a G whose code cannot go on or unwind.
/// The M, and everything that the G owns, is leaked.
pub fn abandon() -> ! {
    leave(GStatus(GState::Abandoned, Wait::Wakeup));
    loop {
        std::thread::park();
    }
}

/// Gives the calling G this status, and hands its P to another M.
fn leave(status: GStatus) {
    let Some((machine, g)) = Machine::in_turn() else { return };
    let _unstoppable = Unstoppable::new();
    g.status.store(status);
    let processor = machine.reclaim(&g, nanotime(), Stop::HandedOff);
    machine.sched.stray(&machine.m);
    if status.0 == GState::Abandoned {
        machine.sched.idle.write_off_m();
        if let Some(meter) = &g.meter {
            meter.report_abandoned(&machine.sched);
        }
    }
    machine.sched.release_deferred();
    if let Some(processor) = processor {
        machine.sched.counters.handoffs.add(1);
        machine.sched.handoffp(processor);
    }
}
