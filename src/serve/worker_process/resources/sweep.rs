//! The periodic sweep of all tenants: idle ones are shrunk and later evicted, and changes on disk are noticed.

use std::sync::Arc;
use std::time::Duration;

use crate::dispatch::Failure;
use crate::engine::budget::usage;
use crate::engine::scavenge;
use crate::sched::{self, Nanos, Wait, blocking, nanos, nanotime};
use crate::serve::protocol::ProcessMessage;
use crate::serve::worker_process::tenant::Tenant;
use crate::serve::worker_process::{self, Server, refresh};

const TICK: Duration = Duration::from_secs(1);

/// The most shrinks and file checks in one tick. A collection takes some milliseconds, and a file check some
/// microseconds.
const SHRINKS: usize = 20;
const FILE_CHECKS: usize = 500;

/// The pause, for each file, after a check of a whole folder. It is some hundreds of times as long as the check.
const CONTENTS_PERIOD_PER_FILE: Nanos = 1_000_000;

/// How many times a tenant's memory its old versions may hold, while they finish their requests.
const OLD_VERSIONS: usize = 3;

pub async fn sweep(server: &'static Server) {
    let resources = &server.resources;
    let mut has_shrunk = false;
    loop {
        let settings = server.shared.read().unwrap().server.clone();
        sched::sleep(TICK.min(settings.shrink_after).min(settings.evict_after).max(TICK / 20)).await;
        if resources.forget_unused_folders(server) | std::mem::take(&mut has_shrunk) {
            scavenge();
        }
        let now = nanotime();
        let mut to_shrink = Vec::new();
        for tenant in server.tenants.all() {
            tenant.tenant_log.tail.send_overdue(server, tenant.name());
            let is_idle = tenant.is_idle();
            let last_heard = tenant.dispatchers().iter().map(|it| it.last_heard_from_websocket()).max();
            let mut state = tenant.lock();
            state.last_used = if is_idle { state.last_used.max(last_heard.unwrap_or(0)) } else { now };
            let idle_for = now.saturating_sub(state.last_used);
            let is_shrunk = state.shrunk_for == state.last_used;
            let is_irreplaceable = state.is_irreplaceable();
            drop(state);
            if idle_for >= nanos(settings.evict_after) && !is_irreplaceable && !tenant.has_open_sockets() {
                resources.evict(server, &tenant);
            } else if idle_for >= nanos(settings.shrink_after) && !is_shrunk {
                to_shrink.push(tenant);
            }
        }
        has_shrunk = shrink(to_shrink);
        server.bills.settle(&server.log, false);
        drop(worker_process::usage::report(server));
        look_for_changes(server);
        look_at_contents(server);
        if blocking(Wait::File, || server.sandbox.is_outdated()) {
            server.supervisor.tell(ProcessMessage::Replace);
        }
        end_surplus_versions(server);
        // Settings and the machine's free memory change without any tenant growing.
        usage::alert();
    }
}

/// Shrinks the largest of `tenants`. Returns whether there were any.
fn shrink(mut tenants: Vec<Arc<Tenant>>) -> bool {
    tenants.sort_by_cached_key(|tenant| {
        std::cmp::Reverse(tenant.dispatchers().iter().map(|dispatcher| dispatcher.memory()).sum::<usize>())
    });
    for tenant in tenants.iter().take(SHRINKS) {
        tenant.dispatchers().iter().for_each(|dispatcher| dispatcher.shrink());
        let mut state = tenant.lock();
        state.shrunk_for = state.last_used;
    }
    !tenants.is_empty()
}

/// Checks tenants' files for changes. Requests do that too, but a tenant that gets none may still run timers.
fn look_for_changes(server: &'static Server) {
    let mut tenants = server.tenants.all();
    let mut files = 0;
    tenants.sort_by_cached_key(|tenant| tenant.lock().check_at);
    tenants.retain(|tenant| {
        if files < FILE_CHECKS {
            files += tenant.check();
        }
        tenant.lock().is_stale && tenant.refreshing.try_lock().is_some()
    });
    if !tenants.is_empty() {
        sched::spawn("refresh", refresh::one_by_one(tenants));
    }
}

/// Checks whole folders, since files that a tenant has not loaded, such as static ones, count towards its version's
/// name.
fn look_at_contents(server: &'static Server) {
    let now = nanotime();
    let mut due = server.tenants.all();
    due.retain(|tenant| tenant.lock().contents_check_at <= now);
    due.sort_by_cached_key(|tenant| tenant.lock().contents_check_at);
    let mut files = 0;
    for tenant in due {
        let mut state = tenant.lock();
        let Some(version) = state.version.clone().filter(|_| files < FILE_CHECKS) else { continue };
        let count = 1 + version.contents().files;
        // Listing a folder costs about as much as looking at four files.
        files += count + 4;
        state.contents_check_at = Nanos::MAX;
        drop(state);
        sched::spawn("contents", async move {
            let has_changed = version.update_contents(&tenant.group).await;
            let mut state = tenant.lock();
            state.is_stale |= has_changed;
            state.contents_check_at = nanotime() + CONTENTS_PERIOD_PER_FILE * count as Nanos;
        });
    }
}

/// Ends a tenant's oldest retiring isolates when together they hold too much memory. Otherwise each deploy would give a
/// tenant with endless requests another budget.
fn end_surplus_versions(server: &Server) {
    for (name, dispatchers) in server.tenants.retiring_by_tenant() {
        let version = server.tenants.get(&name).and_then(|tenant| tenant.lock().version.clone());
        let isolates = version.map_or(dispatchers.len(), |version| version.dispatchers.len());
        let mut used = 0;
        for dispatcher in dispatchers.iter().rev() {
            // What is over the limit is the budget's to deal with, which blames the request that caused it.
            used += dispatcher.memory().min(dispatcher.memory_limit());
            if used > OLD_VERSIONS * isolates * dispatcher.memory_limit() {
                let reason = "its old versions together hold too much memory, and this was the oldest";
                dispatcher.end(Failure::MEMORY.for_bystander(), None, reason);
            }
        }
    }
}
