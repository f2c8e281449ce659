//! Threads that were stopped for good: reporting each, and judging whether the process can go on.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use futures_channel::oneshot;

use super::Server;
use crate::engine::budget::{leaks, running_tasks};
use crate::engine::{fatal, take_shared_locks};
use crate::sched::{self, within};
use crate::serve::protocol::ProcessMessage;

/// Leaked memory may reach the memory ceiling divided by this number.
const LEAKED_PART: u64 = 4;

/// Stopped threads are limited by count too, since each keeps its stack and some hundreds of megabytes of address
/// space.
const MOST_STOPPED_THREADS: usize = 128;

/// An eighth of Linux's default `vm.max_map_count`.
const MOST_LEAKED_MAPPINGS: usize = 8192;

/// Waits are counted in ticks, and not timed, so that a pause of the whole machine is not taken for a hang.
const TICK: Duration = Duration::from_millis(50);

/// The lock probe needs some tens of milliseconds, but may wait for a core or for a lock that a tenant is using.
const TICKS_FOR_LOCKS: u32 = 80;

/// The wait for V8's background tasks is long, since one may be marking a gigabyte of heap.
const TICKS_FOR_TASKS: u32 = 200;

/// Tells the supervisor that a tenant has cost this process a thread.
pub fn report(server: &'static Server, name: String) {
    let must_leave = server.supervisor.ask(ProcessMessage::ThreadStopped(name.clone()));
    sched::spawn("stopped thread", async move {
        if must_leave.await == Some(true)
            && let Some(tenant) = &server.tenants.get(&name)
        {
            server.tenants.evict(tenant);
        }
    });
}

/// Returns the reason why this process must be replaced, or `None` if it can go on.
pub async fn inspect(server: &'static Server) -> Option<String> {
    if fatal::has_faulted() {
        return Some("a thread has faulted, so memory may be corrupt".into());
    }
    let stuck = match probe_locks(server).await {
        Ok(()) => await_reclaim().await.err(),
        Err(reason) => Some(reason),
    };
    let leaks = leaks();
    if stuck.is_some() {
        stuck
    } else if leaks.bytes as u64 > server.resources.server_ceiling(server) / LEAKED_PART {
        Some(format!("its stopped threads have leaked {} MiB", leaks.bytes >> 20))
    } else if leaks.mappings > MOST_LEAKED_MAPPINGS {
        Some(format!("its stopped threads have leaked {} mappings", leaks.mappings))
    } else if leaks.threads >= MOST_STOPPED_THREADS {
        Some(format!("it has stopped {} threads", leaks.threads))
    } else {
        None
    }
}

/// Waits for V8's background threads to release the memory of stopped isolates. Memory that they still hold afterwards
/// counts as leaked.
async fn await_reclaim() -> Result<(), String> {
    let mut ticks_without_progress = HashMap::new();
    for _ in 0..TICKS_FOR_TASKS {
        if !leaks().is_waiting {
            break;
        }
        for task_and_cpu_time in running_tasks() {
            let ticks = ticks_without_progress.entry(task_and_cpu_time).or_insert(0);
            *ticks += 1;
            if *ticks == TICKS_FOR_LOCKS {
                return Err("one of V8's background threads is stuck".into());
            }
        }
        sched::sleep(TICK).await;
    }
    Ok(())
}

/// Checks on a new thread that the locks which all isolates share can be taken. Lacking a thread or address space for
/// the probe is a failure too, since a new process gets those back.
async fn probe_locks(server: &'static Server) -> Result<(), String> {
    let (report, mut outcome) = oneshot::channel();
    let probe = move || {
        // No module is under `/dev/null`, but the loader takes each of its locks to find that out.
        server.runtime.forget_modules(&HashSet::from([PathBuf::from("/dev/null")]));
        report.send(take_shared_locks())
    };
    let thread = std::thread::Builder::new().name("lock probe".into()).stack_size(sched::STACK_SIZE);
    thread.spawn(probe).map_err(|error| format!("it cannot start a thread: {error}"))?;
    for _ in 0..TICKS_FOR_LOCKS {
        match within(TICK, &mut outcome).await {
            Some(Ok(true)) => return Ok(()),
            Some(_) => return Err("a new isolate cannot run in it".into()),
            None => {}
        }
    }
    Err("a lock that all isolates need is stuck".into())
}
