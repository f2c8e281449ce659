//! The scheduler, as the `isoproc` module and `Atomics.wait` see it.

use super::permits::permit;
use crate::engine::native::{Binding, Js, ObjectBuilder, Result, Throw, natives};
use crate::sched::{self, Procs, Scheduler, Wait};

pub const BINDING: Binding = Binding {
    name: "scheduler",
    natives: natives! {
        "maxProcs" => max_procs(count),
        "stats" => stats(),
        "beginWait" => begin_wait(),
        "endWait" => end_wait(),
    },
};

/// Returns the number of Ps before the call.
fn max_procs(js: &mut Js, count: Option<f64>) -> Result<usize> {
    let scheduler = Scheduler::current();
    let Some(count) = count else { return Ok(scheduler.procs()) };
    permit(js).check_process("runtime.maxProcs")?;
    super::nested::check_own_process(js, "runtime.maxProcs")?;
    let procs: Procs = count.to_string().parse().map_err(|error| {
        Throw::range_error("ERR_OUT_OF_RANGE", format!("Cannot use {count} processors: {error}"))
    })?;
    Ok(scheduler.procresize(procs))
}

fn stats<'s>(js: &mut Js<'s, '_>) -> Result<ObjectBuilder<'s>> {
    permit(js).check_process("runtime.stats")?;
    let stats = Scheduler::current().stats();
    ObjectBuilder::new(js)
        .with(js, "procs", stats.procs)?
        .with(js, "idleProcs", stats.idle_procs)?
        .with(js, "threads", stats.threads)?
        .with(js, "spinningThreads", stats.spinning_threads)?
        .with(js, "idleThreads", stats.idle_threads)?
        .with(js, "tasks", stats.tasks)?
        .with(js, "turns", stats.turns)?
        .with(js, "steals", stats.steals)?
        .with(js, "migrations", stats.migrations)?
        .with(js, "preemptions", stats.preemptions)?
        .with(js, "retakes", stats.retakes)?
        .with(js, "handoffs", stats.handoffs)
}

fn begin_wait(_: &mut Js) -> Result<()> {
    sched::entersyscall(Wait::Futex);
    Ok(())
}

fn end_wait(_: &mut Js) -> Result<()> {
    sched::exitsyscall();
    Ok(())
}
