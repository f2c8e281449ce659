//! Sysmon: the thread without a P that watches those with one.
//!
//! It ends time slices, takes Ps from turns that sleep or do not answer, and stands in for Ps that are
//! too busy to see to timers and the network. It sleeps for as long as every P is idle.

use std::future::poll_fn;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::strays::Strays;
use crate::sched::fair::decisions::{TurnView, Verdict};
use crate::sched::g::{GState, Wait};
use crate::sched::m::{AbortOnPanic, M};
use crate::sched::observe::observer::{Event, Stop};
use crate::sched::p::P;
use crate::sched::run::park::park;
use crate::sched::scheduler::{Sched, Scheduler};
use crate::sched::sys::os::{NEVER, Nanos, nanos, nanotime};

/// Sysmon stays awake for this many ticks after the last turn, since waking it costs an M a system call.
const LINGER_TICKS: u32 = 8;

/// Sysmon's tick while something needs a second look soon: a contested turn that has not yet had its least time,
/// a call that may be blocked, or a retake, which is often followed by more.
pub const SHORT_TICK: Nanos = 50_000;

/// How often an otherwise idle sysmon looks whether a sleeping stray has woken.
const STRAY_TICK: Nanos = 20_000_000;

pub fn start(sched: &Arc<Sched>, schedtrace: Option<Duration>) -> io::Result<()> {
    let sysmon = Sysmon::new(sched.clone());
    std::thread::Builder::new()
        .name("isoproc-sysmon".into())
        .spawn(move || sysmon.run(schedtrace.map(nanos)))?;
    Ok(())
}

/// Waits until sysmon has been round its loop. A watchdog uses this to check that preemption still works.
pub async fn sysmon_tick() {
    let sched = Scheduler::current().0;
    let mut waiter = None;
    poll_fn(|cx| match &waiter {
        Some(waker) if Arc::strong_count(waker) == 1 => Poll::Ready(()),
        Some(_) => park(Wait::Wakeup),
        None => {
            sched.tick_waiters.push(waiter.insert(Arc::new(cx.waker().clone())).clone());
            sched.rouse_sysmon();
            park(Wait::Wakeup)
        }
    })
    .await;
}

pub struct Sysmon {
    sched: Arc<Sched>,
    strays: Strays,
    turns_seen: u64,
    quiet_ticks: u32,
}

/// What a look at a P found.
#[derive(Clone, Copy, PartialEq)]
pub enum Seen {
    /// The P is between turns, or in one that may be short.
    Nothing,
    LongTurn,
    /// The P needs another look soon.
    Unsettled,
}

impl Sysmon {
    pub fn new(sched: Arc<Sched>) -> Self {
        Self { sched, strays: Strays::default(), turns_seen: 0, quiet_ticks: 0 }
    }

    fn run(mut self, schedtrace: Option<Nanos>) {
        let _abort = AbortOnPanic::new();
        let sched = self.sched.clone();
        let mut next_trace = schedtrace.map_or(NEVER, |_| sched.booted);
        while !sched.idle.is_stopping() {
            let now = nanotime();
            if let Some(period) = schedtrace.filter(|_| now >= next_trace) {
                next_trace = now.saturating_add(period);
                let _ = io::stderr().write_all(crate::sched::observe::dump::schedtrace(&sched).as_bytes());
            }
            self.stand_in(now);
            sched.observe_depths(now);
            let seen: Vec<_> = sched.allp.iter().map(|p| self.retake(p, now)).collect();
            let strays_run = self.strays.watch(&sched);
            sched.deliver_readings();
            std::iter::from_fn(|| sched.tick_waiters.pop()).map(Arc::unwrap_or_clone).for_each(Waker::wake);

            let is_hurried = seen.contains(&Seen::Unsettled) || sched.outruns.need_quick_ticks(now);
            let tick = if is_hurried { SHORT_TICK } else { sched.knobs.sysmon_tick };
            if seen.iter().filter(|&&seen| seen == Seen::LongTurn).count() >= sched.idle.nprocs() {
                self.watch_network(tick);
            } else if !strays_run && self.may_sleep() {
                let until_trace = next_trace.saturating_sub(now);
                self.sleep(if self.strays.is_empty() { until_trace } else { until_trace.min(STRAY_TICK) });
            } else {
                self.sleep(tick);
            }
        }
        sched.wind_down();
    }

    /// Charges the turn in progress on this P, and preempts it if the policy says so.
    pub fn retake(&mut self, p: &P, now: Nanos) -> Seen {
        let sched = &self.sched;
        let work_waits = sched.work_waits_for(p, sched.idle.npidle() > 0);
        let Some(mut slot) = p.turn.try_lock() else { return Seen::Nothing };
        let Some(turn) = slot.as_mut() else { return Seen::Nothing };
        let cpu = turn.m.cpu_time();
        let state = turn.g.state();
        let before = turn.last_seen.replace((cpu, state));
        turn.charge(now, M::is_runnable);
        turn.cpu_charged.get_or_insert(cpu);
        turn.long |= before.is_some();
        turn.contested = turn.contested || sched.outruns_slice(p, &turn.g, turn.watched, now);
        turn.contested &= work_waits;
        let verdict = sched.knobs.judge(&TurnView {
            age: now.saturating_sub(turn.since),
            blocked: before.is_some_and(|before| [before.1, state] == [GState::Syscall; 2]),
            // The clock is read again, since a thread that was waiting for a core may have got one meanwhile, and be
            // asleep only on the lock that sysmon holds here.
            asleep: before.is_some_and(|before| before.0 == cpu)
                && !turn.m.is_runnable()
                && turn.m.cpu_time() == cpu,
            asked: turn.asked_at.map(|asked_at| cpu.saturating_sub(asked_at)),
            contested: turn.contested,
            work_waits,
            killed: turn.g.is_killed(),
            surplus: sched.is_surplus(p),
        });
        let seen = if turn.long { Seen::LongTurn } else { Seen::Nothing };
        match verdict {
            Verdict::Leave if turn.contested && turn.asked_at.is_none() => return Seen::Unsettled,
            // A call counts as blocked when it is seen twice, and the P is of no use until then.
            Verdict::Leave if state == GState::Syscall && work_waits => {
                return Seen::Unsettled;
            }
            Verdict::Leave => {}
            Verdict::Renew => {
                turn.since = now;
                turn.g.raise_floors();
            }
            Verdict::Interrupt => {
                let g = turn.ask();
                drop(slot);
                g.request_interrupt();
            }
            Verdict::Retake => {
                sched.stray(&turn.m);
                let turn = slot.take().expect("borrowed above");
                let g = turn.g;
                drop(slot);
                sched.counters.retakes.add(1);
                sched.observe(nanotime, || Event::Stop { g: &g, p: p.id, why: Stop::Retaken });
                sched.handoffp(turn.processor);
                g.group.preemptions.add(1);
                self.strays.add(turn.m, g);
                return Seen::Unsettled;
            }
        }
        seen
    }

    /// Fires due timers and polls the network, in case every P is too busy to.
    fn stand_in(&self, now: Nanos) {
        let sched = &self.sched;
        sched.release_newcomers();
        let neglected = sched.netpoll.unwatched_for(now) >= sched.knobs.sysmon_tick;
        let mut wakers = sched.due_timers(now);
        if neglected {
            wakers.append(&mut sched.netpoll.poll_now(now));
        }
        wakers.into_iter().for_each(Waker::wake);
        // If nobody is polling, wake an M even without work. It will find none, and then wait in the netpoller.
        if neglected { sched.wakep() } else { sched.wakep_if_needed() }
    }

    /// Waits in the netpoller for one tick. With every P in a long turn, only sysmon can notice an event in time.
    fn watch_network(&self, tick: Nanos) {
        let sched = &self.sched;
        sched.netpoll.set_alarm(sched.next_timer());
        match sched.netpoll.poll_blocking(Some(Duration::from_nanos(tick))) {
            Some(wakers) => wakers.into_iter().for_each(Waker::wake),
            None => return self.sleep(tick),
        }
        // An M that went idle meanwhile could not wait in the netpoller, and has to be woken to do so.
        sched.wakep();
    }

    /// Whether sysmon may sleep, because nothing has run for a while. If so, it is woken when a P is next taken.
    fn may_sleep(&mut self) -> bool {
        let sched = &self.sched;
        let turns = sched.allp.iter().map(|p| p.ticks.load(Relaxed)).sum();
        let quiet = std::mem::replace(&mut self.turns_seen, turns) == turns;
        self.quiet_ticks = if quiet { self.quiet_ticks.saturating_add(1) } else { 0 };
        if self.quiet_ticks < LINGER_TICKS || sched.has_work() {
            return false;
        }
        sched.netpoll.set_alarm(sched.next_timer());
        let mut lists = sched.idle.lists.lock();
        lists.sysmon_asleep =
            lists.ps.len() + lists.retired.len() == sched.allp.len() && sched.netpoll.is_watched();
        lists.sysmon_asleep
    }

    fn sleep(&self, time: Nanos) {
        self.sched.sysmon.sleep_for(Duration::from_nanos(time));
    }
}
