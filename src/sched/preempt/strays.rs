//! Strays: turns that have lost their P and use the CPU all the same.
//!
//! Most reach a checkpoint within microseconds. Those that are deep in a builtin or in native code do
//! not, and the kernel gives their threads as much time as ours. Sysmon charges them for it. If the
//! program has called [`restrain_strays`], sysmon also pauses (*holds*) those that are over their share,
//! in a signal handler, and stops for good (*gives up on*) one that keeps running long after it was killed.
//!
//! A held thread may own a lock that `signals.rs` does not know of, so a hold always times out. Rejected:
//! lowering its priority, which cannot be undone without privileges and is inherited by new threads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::{Arc, OnceLock};

use super::signals;
use crate::sched::g::{G, GState, GStatus, Wait};
use crate::sched::m::{M, Machine};
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::{self, NEVER, Nanos};
use crate::sched::sys::sync::atomic::fence;

// The values of `M::restraint`.
const FREE: u32 = 0;
const HELD: u32 = 1;
const GIVEN_UP: u32 = 2;

/// A hold times out after this long, in case the held thread owns a lock that others need.
const LONGEST_HOLD: Nanos = 50_000_000;

/// A call inside `blocking`, such as making an RSA key, ends by itself even though its G was killed. So such calls
/// are given up only when a group's have together used this many times `kill_grace`.
const GRACES_FOR_CALLS: u64 = 5;

/// The CPU time that a thread which has been given up gets, to reach a place where it holds no lock and stop there.
const TIME_TO_STOP_ITSELF: Nanos = 20_000_000;

thread_local! {
    /// The G that this thread was last given up in, and the thread's CPU time then.
    static GIVEN_UP_IN: Cell<Option<(u64, Nanos)>> = const { Cell::new(None) };
}

static BEFORE_ABANDONING: OnceLock<fn()> = OnceLock::new();

/// Strays that have reported themselves and that sysmon has not yet taken note of, by their M's number.
pub type Reported = BTreeMap<u64, (Arc<M>, Arc<G>)>;

#[derive(Default)]
pub struct Strays(Vec<Stray>);

struct Stray {
    m: Arc<M>,
    g: Arc<G>,
    cpu_seen: Nanos,
    /// The CPU time that the turn has used as a stray.
    used: Nanos,
    used_since_kill: Nanos,
    is_overdue: bool,
    /// The thread has used the CPU since the last look, or would have if it were not held or waiting for a core.
    busy: bool,
}

impl Sched {
    /// Tells sysmon of a turn that goes on from a checkpoint without a P, as a killed one may. Otherwise sysmon
    /// would know only of the turns whose P it has taken itself.
    pub fn report_stray(&self, m: &Arc<M>, g: Arc<G>) {
        self.stray(m);
        let _earlier = self.reported_strays.lock().insert(m.id, (m.clone(), g));
        self.sysmon.wakeup(());
    }
}

impl Strays {
    pub fn add(&mut self, m: Arc<M>, g: Arc<G>) {
        self.0.retain(|stray| !Arc::ptr_eq(&stray.m, &m));
        self.0.push(Stray {
            cpu_seen: m.cpu_time(),
            m,
            g,
            used: 0,
            used_since_kill: 0,
            is_overdue: false,
            busy: false,
        });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Charges the strays that use the CPU, and asks them to queue for a P. Returns whether there are any such.
    pub fn watch(&mut self, sched: &Sched) -> bool {
        let reported = std::mem::take(&mut *sched.reported_strays.lock());
        reported.into_values().for_each(|(m, g)| self.add(m, g));
        // Pairs with the fence in `exitsyscall`. A stray that is dropped below for being in a blocking call is sure
        // to see there that its P is gone.
        fence(SeqCst);
        self.0.retain_mut(Stray::look);
        for index in 0..self.0.len() {
            self.0[index].is_overdue |= self.has_had_grace(&self.0[index], sched.knobs.kill_grace);
        }
        let is_restrainable = |stray: &&Stray| {
            let is_opaque = stray.g.interrupt.is_some() || stray.g.blocked_on().is_some();
            stray.busy
                && is_opaque
                && stray.used >= sched.knobs.answer_grace
                && BEFORE_ABANDONING.get().is_some()
        };
        let mut unresponsive: Vec<_> = self.0.iter().filter(is_restrainable).collect();
        unresponsive.sort_by_cached_key(|stray| (stray.g.group_standing().vtime, stray.g.standing().vtime));
        for (rank, stray) in unresponsive.into_iter().enumerate() {
            let has_a_core = rank < sched.idle.npidle();
            if has_a_core {
                stray.g.raise_floors();
            }
            stray.restrain(match () {
                () if stray.is_overdue => GIVEN_UP,
                () if has_a_core || stray.g.within_share() => FREE,
                () => HELD,
            });
        }
        self.0.iter().any(|stray| stray.busy)
    }

    fn has_had_grace(&self, stray: &Stray, grace: Nanos) -> bool {
        let group = self.0.iter().filter(|other| Arc::ptr_eq(&other.g.group, &stray.g.group));
        stray.used_since_kill >= grace
            && (stray.g.blocked_on().is_none()
                || group.map(|other| other.used_since_kill).sum::<Nanos>() / GRACES_FOR_CALLS >= grace)
    }
}

impl Stray {
    /// Charges the stray. Returns false once the turn has a P again or has ended, or while it sleeps in a call.
    fn look(&mut self) -> bool {
        let m = &self.m;
        let g = &self.g;
        let charged_until = m.strayed_at.load(Relaxed);
        let computes =
            matches!(g.status.load(), GStatus(GState::Running, _) | GStatus(GState::Syscall, Wait::Native));
        if charged_until == NEVER || !computes || g.last_m.load(Relaxed) != m.id {
            return false;
        }
        let cpu = m.cpu_time();
        let used = cpu.saturating_sub(self.cpu_seen);
        if used > 0 {
            // If the exchange fails, the thread has just charged itself for this time.
            if m.strayed_at.compare_exchange(charged_until, cpu, Relaxed, Relaxed).is_ok() {
                let used = cpu.saturating_sub(charged_until);
                g.charge(used, used);
            }
            g.request_interrupt();
        }
        self.busy = used > 0 || m.restraint.load(Relaxed) == HELD || (self.busy && m.is_runnable());
        self.used_since_kill += if g.is_killed() { used } else { 0 };
        self.cpu_seen = cpu;
        self.used += used;
        true
    }

    fn restrain(&self, wanted: u32) {
        match self.m.restraint.swap(wanted, SeqCst) {
            HELD if wanted == HELD => {}
            HELD => os::futex_wake(&self.m.restraint),
            _ if wanted == FREE => {}
            _ => self.m.signal(libc::SIGRTMIN()),
        }
    }
}

/// Lets schedulers stop code that reaches no checkpoint. This takes over `SIGRTMIN` for the whole process.
///
/// The thread of a killed G that will not end calls `before_abandoning`, and is then [abandoned](crate::sched::abandon).
pub fn restrain_strays(before_abandoning: fn()) {
    // SAFETY: a handler must be safe at any instruction. `on_signal` uses only atomics, thread-locals and a futex,
    // until `may_stop` has shown that the thread holds no lock and the handler has decided never to return.
    unsafe { signals::handle_signal(libc::SIGRTMIN(), on_signal) };
    BEFORE_ABANDONING.get_or_init(|| before_abandoning);
}

/// Whether the calling thread is about to be stopped for good by a signal, and had better stop itself.
#[cfg(feature = "js")]
pub fn is_given_up() -> bool {
    GIVEN_UP_IN.get().is_some_and(|(id, _)| Machine::in_turn().is_some_and(|(_, g)| g.id() == id))
}

fn has_had_time_to_stop(g: u64, m: &M) -> bool {
    let now = m.cpu_time();
    let (_, since) = GIVEN_UP_IN.get().filter(|&(id, _)| id == g).unwrap_or((g, now));
    GIVEN_UP_IN.set(Some((g, since)));
    now - since >= TIME_TO_STOP_ITSELF && !signals::is_final_stop_put_off()
}

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(machine) = Machine::current() else { return };
    let m = &machine.m;
    // SAFETY: `may_stop` needs a signal handler's third argument, which `context` is.
    if m.strayed_at.load(Relaxed) != NEVER && unsafe { signals::may_stop(context, false) } {
        os::futex_wait(&m.restraint, HELD, LONGEST_HOLD);
        let killed =
            machine.curg.try_borrow().ok().and_then(|g| g.as_ref().filter(|g| g.is_killed()).map(|g| g.id()));
        if killed.is_some_and(|g| m.restraint.load(SeqCst) == GIVEN_UP && has_had_time_to_stop(g, m)) {
            signals::never_return();
            if let Some(before_abandoning) = BEFORE_ABANDONING.get() {
                before_abandoning();
            }
            crate::sched::abandon();
        }
    }
    m.restraint.store(FREE, SeqCst);
}
