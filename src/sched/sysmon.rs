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

use super::decisions::{TurnView, Verdict};
use super::g::{State, Wait};
use super::m::{AbortOnPanic, M};
use super::observer::{Event, Stop};
use super::os::{NEVER, Nanos, nanos, nanotime};
use super::p::P;
use super::park::park;
use super::scheduler::{Sched, Scheduler};
use super::strays::Strays;

/// Sysmon stays awake for this many ticks after the last turn, since waking it costs an M a system call.
const LINGER_TICKS: u32 = 8;

/// For a contested turn that is still too young, for a call that may be blocked, and after a retake, which
/// is often followed by more.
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

/// Waits until sysmon has been round its loop. A watchdog learns from it that preemption still works.
pub async fn sysmon_tick() {
    let (sched, mut waiter) = (Scheduler::current().0, None);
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
    /// Between turns, or in one that may be short.
    Nothing,
    LongTurn,
    /// It needs another look soon.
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
                let _ = io::stderr().write_all(super::dump::schedtrace(&sched).as_bytes());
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
        let (cpu, state) = (turn.m.cpu_time(), turn.g.state());
        let before = turn.last_seen.replace((cpu, state));
        turn.charge(now, M::is_runnable);
        turn.cpu_charged.get_or_insert(cpu);
        turn.long |= before.is_some();
        turn.contested = turn.contested || sched.outruns_slice(p, &turn.g, turn.watched, now);
        turn.contested &= work_waits;
        let verdict = sched.knobs.judge(&TurnView {
            age: now.saturating_sub(turn.since),
            blocked: before.is_some_and(|before| [before.1, state] == [State::Syscall; 2]),
            asleep: before.is_some_and(|before| before.0 == cpu) && !turn.m.is_runnable(),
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
            Verdict::Leave if state == State::Syscall && work_waits => {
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
                let g = turn.g.clone();
                let turn = slot.take().expect("borrowed above");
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

    /// Does what busy Ps have left undone.
    fn stand_in(&self, now: Nanos) {
        let sched = &self.sched;
        sched.release_newcomers();
        let neglected = sched.netpoll.unwatched_for(now) >= sched.knobs.sysmon_tick;
        let mut wakers = sched.due_timers(now);
        if neglected {
            wakers.append(&mut sched.netpoll.poll_now(now));
        }
        wakers.into_iter().for_each(Waker::wake);
        // An M that finds nothing to do ends up waiting in the netpoller.
        if neglected { sched.wakep() } else { sched.wakep_if_needed() }
    }

    /// With every P in a long turn, only sysmon can notice an event in time to preempt one.
    fn watch_network(&self, tick: Nanos) {
        let sched = &self.sched;
        sched.netpoll.set_alarm(sched.next_timer());
        match sched.netpoll.poll_blocking(Some(Duration::from_nanos(tick))) {
            Some(wakers) => wakers.into_iter().for_each(Waker::wake),
            None => return self.sleep(tick),
        }
        // An M that went idle meanwhile found the netpoller taken.
        sched.wakep();
    }

    /// If nothing has run for a while, asks to be woken when a P is next taken.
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
