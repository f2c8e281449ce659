//! Reclaiming a shared resource when it runs short. Every resource is treated alike: it is taken from its large
//! holders.
//!
//! Past the high threshold, large holders are asked to release what they do not need, and then the idle ones are
//! evicted. Past the limit, holders that grow wait (`engine/budget/holdings.rs`), and the largest are ended.
//!
//! A pass never waits for an isolate to go. It counts what is on its way out as free, and the next pass looks again.

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::holders::{ResourceHolder, large_threshold};
use super::thresholds::{self, negligible};
use super::{Server, lacking_on_host};
use crate::dispatch::Failure;
use crate::engine::budget::usage::{self, Pressure, ProcessResource, Thresholds};
use crate::engine::scavenge;
use crate::sched::{self, Nanos, Wait, blocking, nanotime};
use crate::serve::worker_process::shortage::SHORTAGE;

/// The least time between passes.
const PAUSE: Duration = Duration::from_millis(2);
/// While no resource is at its limit, the pause between passes is this many times as long as the pass took.
const REST: Nanos = 10;

/// How long a holder has to release what it does not need, before it can be evicted below the limit.
const RELEASE_TIME: Nanos = 100_000_000;
/// A collection is charged to its tenant, so it is asked for no more often than this.
const RELEASE_PERIOD: Nanos = 30_000_000_000;

/// For this long after a request, a tenant with a negligible holding is evicted only as a last resort.
const ACTIVE_FOR: Nanos = 1_000_000_000;

/// A load that waits for room updates `wanted_at` again within this time.
const LOAD_WAITS: Nanos = 20_000_000;

/// While memory is short and no isolate goes, free memory is returned to the system this often.
const SCAVENGE_PERIOD: Nanos = 250_000_000;

struct Reclaimer {
    server: &'static Server,
    max_mappings: u64,
    scavenged_at: Nanos,
}

/// Sets the thresholds, and starts the G that keeps the process within them.
pub fn start_reclaimer(server: &'static Server) {
    let max_mappings = std::fs::read_to_string("/proc/sys/vm/max_map_count");
    let max_mappings = max_mappings.ok().and_then(|text| text.trim().parse().ok()).unwrap_or(u64::MAX);
    let reclaimer = Reclaimer { server, max_mappings, scavenged_at: 0 };
    usage::count_resident(|| server.resources.resident_bytes());
    reclaimer.recount_mappings();
    reclaimer.set_thresholds();
    sched::spawn("reclaim", reclaimer.run());
}

/// Whether a tenant must be refused another download, given that its downloads keep `held` files open.
pub fn refuses_descriptor(held: usize) -> bool {
    held as u64 >= negligible(ProcessResource::Descriptors)
        && ProcessResource::Descriptors.pressure() != Pressure::Low
}

impl Reclaimer {
    async fn run(mut self) {
        let is_any_full =
            || ProcessResource::ALL.iter().any(|resource| resource.pressure() == Pressure::Full);
        loop {
            usage::alerted().await;
            let began = nanotime();
            self.pass();
            let rest_until = began + (nanotime() - began) * (1 + REST);
            sched::sleep(PAUSE).await;
            while nanotime() < rest_until && !is_any_full() {
                sched::sleep(PAUSE).await;
            }
        }
    }

    fn pass(&mut self) {
        self.set_thresholds();
        let server = self.server;
        let lacking = lacking_on_host();
        let resources = &server.resources;
        let is_short = |resource: ProcessResource| {
            lacking == Some(resource) || demand(server, resource) > resource.thresholds().high
        };
        if !ProcessResource::ALL.into_iter().any(is_short) {
            usage::set_large_memory(0);
            return;
        }
        server.runs.evict_kept(server, 0);
        let has_disposed = resources.programs.forget_disposed();
        if is_short(ProcessResource::Mappings) {
            self.recount_mappings();
        }
        if is_short(ProcessResource::Memory)
            && (has_disposed || nanotime() > self.scavenged_at + SCAVENGE_PERIOD)
        {
            resources.forget_unused_folders(self.server);
            scavenge();
            self.scavenged_at = nanotime();
        }
        for resource in ProcessResource::ALL.into_iter().filter(|&resource| is_short(resource)) {
            reclaim(self.server, resource, lacking == Some(resource));
        }
    }

    fn set_thresholds(&self) {
        for resource in ProcessResource::ALL {
            resource.set_thresholds(thresholds::of(resource, self.server, self.max_mappings));
        }
    }

    fn recount_mappings(&self) {
        let count = || Some(self.max_mappings.saturating_sub(blocking(Wait::File, sched::free_mappings)?));
        if self.max_mappings < u64::MAX {
            usage::recount_mappings(count);
        }
    }
}

/// How much of a resource is in use, plus room for a load if one is waiting.
fn demand(server: &Server, resource: ProcessResource) -> u64 {
    let resources = &server.resources;
    let load_waits =
        resource == ProcessResource::Memory && nanotime() < resources.wanted_at.load(Relaxed) + LOAD_WAITS;
    resource.used().max(if load_waits { resources.resident_bytes() + super::NEW_ISOLATE_BYTES } else { 0 })
}

/// Frees some of one resource, by asking, evicting and then ending its large holders. `is_lacking` says that the host
/// is short of the resource, by an unknown amount.
fn reclaim(server: &Server, resource: ProcessResource, is_lacking: bool) {
    let Thresholds { high, limit, .. } = resource.thresholds();
    // HoldingsSnapshot are read before the demand, so that what is freed in between is counted twice rather than missed.
    let mut snapshot = server.resources.programs.holdings(server, resource);
    let used = demand(server, resource);
    let holdings = || snapshot.holders.iter().map(|holder| holder.held);
    if resource == ProcessResource::Memory {
        usage::set_large_memory(large_threshold(holdings()));
    }
    // A large holder that is slow to go must not make the small ones large in its place.
    let large = large_threshold(holdings().chain(snapshot.leaving.iter().copied()));

    let has_big_holder =
        holdings().chain(snapshot.leaving.iter().copied()).any(|held| held >= negligible(resource));
    let spares_small_active = !is_lacking && (used <= limit || has_big_holder);

    // Going some way below the threshold spreads the cost of a pass over many evictions.
    let mut excess = if used > high { used - high + (limit - high) / 4 } else { 0 };
    if is_lacking {
        excess = excess.max(holdings().sum::<u64>() / 16 + 1);
    }
    let mut freed = snapshot.soon_free;
    let now = nanotime();
    snapshot.holders.sort_by_cached_key(|holder| eviction_order(holder, now));
    let mut expected = 0;
    let mut is_settled = freed == 0;
    snapshot.holders.retain(|holder| {
        if freed + expected >= excess || holder.held < large {
            return true;
        }
        if spares_small_active && holder.held < negligible(resource) && was_lately_used(holder, now) {
            // This holder may be evicted in a later pass.
            is_settled = false;
            return true;
        }
        let is_releasing = used <= limit && ask_to_release(holder, resource, now);
        is_settled &= !is_releasing;
        let idle = holder.tenant.as_ref().filter(|tenant| tenant.is_idle() && !tenant.has_open_sockets());
        let Some(tenant) = idle else { return true };
        if is_releasing {
            expected += holder.held;
            return true;
        }
        server.resources.evict(server, tenant);
        holder.programs.iter().for_each(|(program, _)| program.note_leaving());
        freed += holder.held;
        false
    });

    snapshot.holders.retain(|holder| holder.held >= negligible(resource));
    snapshot.holders.sort_by_cached_key(|holder| Reverse(ending_order(holder)));
    for holder in &snapshot.holders {
        if used.saturating_sub(freed) <= limit {
            break;
        }
        freed += end_largest_program(holder, resource);
    }
    if !is_settled || freed > 0 {
        usage::alert();
    }
}

fn was_lately_used(holder: &ResourceHolder, now: Nanos) -> bool {
    holder.tenant.as_ref().is_some_and(|tenant| now < tenant.lock().last_used + ACTIVE_FOR)
}

/// Orders holders by size times idle time, so that a tenant that is in use outlasts a somewhat smaller one that is not.
fn eviction_order(holder: &ResourceHolder, now: Nanos) -> (bool, Reverse<u128>) {
    let Some(state) = holder.tenant.as_ref().map(|tenant| tenant.lock()) else { return (true, Reverse(0)) };
    let idle_for = now.saturating_sub(state.last_used) + 1;
    (state.is_irreplaceable(), Reverse(u128::from(holder.held) * u128::from(idle_for)))
}

/// Ranks holders for ending. Among holders of about one size, the one that waits to grow goes first. Otherwise they
/// would end each other in turn.
fn ending_order(holder: &ResourceHolder) -> u64 {
    let mut budgets = holder.programs.iter().filter_map(|(program, _)| program.budget.upgrade());
    holder.held + if budgets.any(|budget| budget.is_held_back()) { holder.held / 8 } else { 0 }
}

/// Asks a holder's programs to release what they do not need. Returns whether they may still be doing so.
fn ask_to_release(holder: &ResourceHolder, resource: ProcessResource, now: Nanos) -> bool {
    let mut is_releasing = false;
    for (program, _) in holder.programs.iter().filter(|(_, held)| *held >= negligible(resource)) {
        let asked_at = &program.asked_at[resource as usize];
        if asked_at.load(Relaxed) == 0 || now > asked_at.load(Relaxed) + RELEASE_PERIOD {
            asked_at.store(now, Relaxed);
            if let Some(budget) = program.budget.upgrade() {
                budget.release_spare(resource);
            }
        }
        is_releasing |= now < asked_at.load(Relaxed) + RELEASE_TIME;
    }
    is_releasing
}

/// Ends the holder's largest program, and returns how much of the resource that frees.
fn end_largest_program(holder: &ResourceHolder, resource: ProcessResource) -> u64 {
    let Some((program, held)) = holder.programs.iter().max_by_key(|(_, held)| *held) else { return 0 };
    let (failure, name) = match resource {
        ProcessResource::Memory => (Failure::NO_ROOM, "memory"),
        ProcessResource::Mappings => (Failure::NO_ROOM, "memory mappings"),
        ProcessResource::AddressSpace => (Failure::NO_ROOM, "address space"),
        ProcessResource::Descriptors => (SHORTAGE, "descriptors"),
    };
    let reason =
        format!("the server is at its ceiling of {name}, and this tenant was among the largest holders");
    if let Some(dispatcher) = program.dispatcher.upgrade() {
        dispatcher.end(failure, None, &reason);
    }
    program.note_ended();
    *held
}
