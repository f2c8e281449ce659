//! Counters, and a reading of them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sched::scheduler::Sched;

/// What a scheduler has done since boot, and what it is doing. The fields are read one by one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    /// Ps.
    pub procs: usize,
    /// Ps with nothing to do.
    pub idle_procs: usize,
    /// Ms.
    pub threads: usize,
    /// Ms that hold a P and are looking for work.
    pub spinning_threads: usize,
    /// Ms that sleep until they are needed or retire.
    pub idle_threads: usize,
    /// Gs that have not finished.
    pub tasks: usize,
    /// Turns started, and preempted ones that an M chose to resume.
    pub turns: u64,
    /// Gs that one P took from another's queue.
    pub steals: u64,
    /// Turns that ran on another M than the same G's previous turn.
    pub migrations: u64,
    /// Turns that gave way when asked.
    pub preemptions: u64,
    /// Ps that sysmon took from a turn that slept or did not answer.
    pub retakes: u64,
    /// Ps that a turn handed on before a blocking call.
    pub handoffs: u64,
}

impl Stats {
    pub(in crate::sched) fn of(sched: &Sched) -> Self {
        let tasks = sched.allgs.len();
        let lists = sched.idle.lists.lock();
        let counters = &sched.counters;
        Self {
            procs: sched.idle.nprocs(),
            idle_procs: lists.ps.len(),
            threads: lists.mcount,
            spinning_threads: sched.idle.spinning(),
            idle_threads: lists.ms.len(),
            tasks,
            turns: sched.allp.iter().map(|p| p.ticks.load(Relaxed)).sum(),
            steals: counters.steals.get(),
            migrations: counters.migrations.get(),
            preemptions: counters.preemptions.get(),
            retakes: counters.retakes.get(),
            handoffs: counters.handoffs.get(),
        }
    }
}

#[derive(Default)]
#[repr(align(128))]
pub(in crate::sched) struct Counters {
    pub steals: Counter,
    pub migrations: Counter,
    pub preemptions: Counter,
    pub retakes: Counter,
    pub handoffs: Counter,
}

#[derive(Default)]
pub(in crate::sched) struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: u64) {
        self.0.fetch_add(count, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
