//! The scheduler's state as text.

use std::fmt::Write;
use std::sync::atomic::Ordering::Relaxed;

use super::stats::Stats;
use crate::sched::g::{G, GState};
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::nanotime;

/// One line, like that of Go's `GODEBUG=schedtrace`.
pub fn schedtrace(sched: &Sched) -> String {
    let Stats { procs, idle_procs, threads, spinning_threads, idle_threads, .. } = Stats::of(sched);
    let millis = (nanotime() - sched.booted) / 1_000_000;
    let local: Vec<_> = sched.allp.iter().take(procs).map(|p| p.queued().to_string()).collect();
    format!(
        "SCHED {millis}ms: isomaxprocs={procs} idleprocs={idle_procs} threads={threads} \
         spinningthreads={spinning_threads} idlethreads={idle_threads} fairqueue={} runqueue={} [{}]\n",
        sched.ordered.len(),
        sched.global.len(),
        local.join(" "),
    )
}

pub fn dump(sched: &Sched) -> String {
    let mut allgs = sched.allgs.to_vec();
    allgs.sort_by_key(|g| g.id);
    let mut text = schedtrace(sched);
    for g in allgs {
        let status = g.status.load();
        let place = match (status.0, g.last_m.load(Relaxed)) {
            (GState::Runnable | GState::Waiting, _) | (_, G::NO_M) => String::new(),
            (_, m) => format!(" on M{m}"),
        };
        // A name may come from a script, and must not be able to forge a line.
        let _ =
            writeln!(text, "G{} [{status}]{place} cpu={:.1?}: {}", g.id, g.cpu_time(), g.name.escape_debug());
    }
    text
}
