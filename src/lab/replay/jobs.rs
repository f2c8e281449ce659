//! The model of a server: the steps in which a recorded request is replayed.
//!
//! A request is its connection's G, which is in the server's own group. That G reads the request, passes it to the
//! tenant's isolates, waits for the reply and writes it. An isolate runs one callback at a time, and serves other
//! requests while one waits.

use super::recording::{RecordedJob, RecordedWork, Recording, RequestTimes};
use crate::lab::Trial;
use crate::sched::sim::{Costs, Job, Step};
use crate::sched::{Hints, Nanos};

/// The server's own CPU time for a request, which is in no record: reading and routing it, and then writing the
/// response and the record. Together they are about what the benchmark `hello` takes.
const READING: Nanos = 5_000;
const WRITING: Nanos = 10_000;

/// A request that comes alone costs the server up to this much more, since caches are cold. It is measured in a trace
/// of 160 requests a second, as the time that Ps spend outside tenants' turns and are not idle.
const COLD_EXTRA: Nanos = 100_000;

/// The extra is at most this part of the time since the last arrival.
const COLD_PART_OF_GAP: Nanos = 4;

/// The part of a core that sysmon takes while any P is busy. A server has a P for each core, so turns lose that time.
/// It is measured in the same trace, as the length of tenants' turns less the records' CPU time.
const SYSMON_SHARE: f64 = 0.04;

/// Up to this much work after an answer is done in the turn that answers. A turn of its own for each request would make
/// the scheduler take the tenant's turns for short ones.
const REST_OF_TURN: Nanos = 500_000;

const MAX_TASKS: u64 = 64;

/// What a request costs beyond the times in its record. The default is nothing.
#[derive(Clone, Copy, Default)]
pub struct Overhead {
    cold_extra: Nanos,
    /// As a part of each CPU time.
    sysmon: f64,
}

impl Overhead {
    /// For a request that comes alone. A real run has these costs by itself, and a free one has none.
    pub fn of(trial: &Trial) -> Self {
        if trial.experiment.simulate.is_none_or(|costs| costs == Costs::FREE) {
            return Self::default();
        }
        Self { cold_extra: COLD_EXTRA, sysmon: SYSMON_SHARE / trial.procs.get() as f64 }
    }

    /// For a request that arrives `gap` after the last.
    pub fn after(self, gap: Nanos) -> Self {
        Self { cold_extra: self.cold_extra.min(gap / COLD_PART_OF_GAP), ..self }
    }

    fn on_core(self, cpu: Nanos) -> Nanos {
        cpu + (cpu as f64 * self.sysmon) as Nanos
    }
}

/// The job for an entry. Each of its Gs is named `class`, and no other job may use `mailbox`.
pub fn job(recording: &Recording, entry: &RecordedJob, class: &str, mailbox: u64, overhead: Overhead) -> Job {
    let reading = READING + overhead.cold_extra / 2;
    let writing = WRITING + overhead.cold_extra / 2;
    let g = |group: usize, cost: Nanos, steps: Vec<Step>| {
        let hints = Hints { cost: Some(cost), ..Hints::default() };
        Job { name: class.to_owned().into(), group, hints, steps, ..Job::default() }
    };
    let computation = |cpu: Nanos| g(entry.tenant, cpu, vec![Step::Compute(cpu)]);
    let in_isolate =
        |job: Job| Step::Enqueue { job: job.into(), limit: recording.tenants[entry.tenant].isolates };
    let awaited_callback = |cpu: Nanos, rest_of_turn: Nanos| {
        let steps = vec![Step::Compute(cpu), Step::Send(mailbox), Step::Compute(rest_of_turn)];
        [in_isolate(g(entry.tenant, cpu + rest_of_turn, steps)), Step::Receive(mailbox)]
    };

    let mut steps = vec![Step::Compute(reading)];
    match entry.work {
        RecordedWork::Plain { cpu, deadline } => {
            let mut job = computation(cpu);
            job.hints.deadline = deadline;
            return job;
        }
        RecordedWork::Static { cpu } => steps.push(Step::Compute(cpu)),
        RecordedWork::Request(RequestTimes { load, callbacks, tasks, wait, after }) => {
            let [load, callbacks, tasks, after] =
                [load, callbacks, tasks, after].map(|cpu| overhead.on_core(cpu));
            steps.extend((load > 0).then(|| in_isolate(computation(load))));
            // The log does not say how the CPU time lies around the waits, so half goes on each side.
            let first = if wait > 0 { callbacks / 2 } else { 0 };
            if first > 0 {
                steps.extend(awaited_callback(first, 0));
            }
            // There are as few tasks as could have done their work within the wait, and the rest of that is a sleep.
            let count = tasks.div_ceil(wait.max(1)).min(MAX_TASKS);
            let each = tasks.checked_div(count).unwrap_or(0);
            steps.extend((count > 0).then(|| Step::Fork(vec![computation(each); count as usize])));
            steps.extend((wait > each).then(|| Step::Sleep(wait - each)));
            let has_own_turn = after > REST_OF_TURN;
            steps.extend(awaited_callback(callbacks - first, if has_own_turn { 0 } else { after }));
            steps.push(Step::Compute(writing));
            steps.extend(has_own_turn.then(|| in_isolate(computation(after))));
        }
    }
    g(recording.tenants.len(), reading + writing, steps)
}
