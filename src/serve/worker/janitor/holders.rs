//! Who holds how much of a shared resource, and which of the holders are large.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use crate::dispatch::Dispatcher;
use crate::engine::Budget;
use crate::engine::budget::usage::Resource;
use crate::sched::{Nanos, nanotime};
use crate::serve::worker::Server;
use crate::serve::worker::tenant::Tenant;

/// What an isolate that has been ended or evicted holds is taken to be as good as free for this long.
const DISPOSAL: Nanos = 1_000_000_000;
/// After this long, what such an isolate still holds has leaked.
const LEAKED_AFTER: Nanos = 10_000_000_000;

/// About what the server keeps for a tenant, beside its isolates and its cache.
const TENANT_RECORD: u64 = 64 << 10;

/// Every program that tenants have in this process: loading, serving, retiring, or not yet disposed of.
#[derive(Default)]
pub struct Programs(Mutex<Vec<Arc<Program>>>);

pub struct Program {
    tenant: String,
    pub dispatcher: Weak<Dispatcher>,
    pub budget: Weak<Budget>,
    /// When it was first known to be on its way out. Zero until then.
    leaving_since: AtomicU64,
    /// For each resource, when it was last asked to release what it does not need. Zero if never.
    pub asked_at: [AtomicU64; Resource::ALL.len()],
}

/// One tenant's part of a resource.
#[derive(Default)]
pub struct Holder {
    /// `None` once it has been evicted.
    pub tenant: Option<Arc<Tenant>>,
    pub held: u64,
    /// Those that are not leaving, each with its part.
    pub programs: Vec<(Arc<Program>, u64)>,
}

pub struct Census {
    pub holders: Vec<Holder>,
    /// What each program that is leaving holds.
    pub leaving: Vec<u64>,
    /// How much of that will be free in a moment.
    pub soon_free: u64,
}

impl Programs {
    pub fn add(&self, tenant: &str, dispatcher: &Arc<Dispatcher>) {
        let program = Arc::new(Program {
            tenant: tenant.into(),
            dispatcher: Arc::downgrade(dispatcher),
            budget: dispatcher.program.budget.as_ref().map(Arc::downgrade).unwrap_or_default(),
            leaving_since: 0.into(),
            asked_at: Default::default(),
        });
        let mut programs = self.0.lock().unwrap();
        if programs.len() == programs.capacity() {
            programs.retain(|program| program.budget.strong_count() > 0);
        }
        programs.push(program);
    }

    /// Forgets the programs that have given everything back, and returns whether there were any.
    pub fn forget_departed(&self) -> bool {
        let now = nanotime();
        let mut departed = self.0.lock().unwrap().clone();
        departed.retain(|program| {
            if !program.has_ended() {
                return false;
            }
            program.note_leaving();
            // An isolate holds mappings until it has been disposed of.
            program.held(Resource::Mappings) == 0 || program.left_for(now) > Some(LEAKED_AFTER)
        });
        let departed: HashSet<_> = departed.iter().map(Arc::as_ptr).collect();
        self.0.lock().unwrap().retain(|program| !departed.contains(&Arc::as_ptr(program)));
        !departed.is_empty()
    }

    pub fn census(&self, server: &Server, resource: Resource) -> Census {
        let (programs, tenants) = (self.0.lock().unwrap().clone(), server.tenants.all());
        let mut by_name: HashMap<&str, Holder> = HashMap::new();
        for tenant in &tenants {
            let held = match resource {
                Resource::Memory => TENANT_RECORD + tenant.cache.bytes() as u64,
                _ => 0,
            };
            by_name
                .insert(tenant.name(), Holder { tenant: Some(tenant.clone()), held, programs: Vec::new() });
        }
        let (now, mut leaving, mut soon_free) = (nanotime(), Vec::new(), 0);
        for program in &programs {
            let (held, left_for) = (program.held(resource), program.left_for(now));
            if left_for.is_some_and(|time| time < DISPOSAL) {
                soon_free += held;
                leaving.push(held);
            } else if program.has_ended() {
                leaving.push(held);
            } else {
                // An evicted program that is slow to wind up is a holder again, and can be ended.
                let holder = by_name.entry(&program.tenant).or_default();
                holder.held += held;
                holder.programs.push((program.clone(), held));
            }
        }
        Census {
            holders: by_name.into_values().filter(|holder| holder.held > 0).collect(),
            leaving,
            soon_free,
        }
    }
}

impl Program {
    pub fn note_leaving(&self) {
        let _ = self.leaving_since.compare_exchange(0, nanotime(), Relaxed, Relaxed);
    }

    /// For a program that is ended now, even if it was evicted earlier.
    pub fn note_ended(&self) {
        self.leaving_since.store(nanotime(), Relaxed);
    }

    fn left_for(&self, now: Nanos) -> Option<Nanos> {
        Some(self.leaving_since.load(Relaxed))
            .filter(|&since| since > 0)
            .map(|since| now.saturating_sub(since))
    }

    fn has_ended(&self) -> bool {
        self.dispatcher.upgrade().is_none_or(|dispatcher| dispatcher.has_ended())
    }

    fn held(&self, resource: Resource) -> u64 {
        self.budget.upgrade().map_or(0, |budget| budget.held(resource))
    }
}

/// The least holding that is large: half that of the smallest among the largest holders that together hold half of
/// the total. So many small holders are large only when they hold most of the resource between them.
pub fn large_from(holdings: impl Iterator<Item = u64>) -> u64 {
    let mut holdings: Vec<_> = holdings.collect();
    holdings.sort_unstable();
    let (total, mut sum) = (holdings.iter().sum::<u64>(), 0);
    let median = holdings.into_iter().rev().find(|held| {
        sum += held;
        2 * sum >= total
    });
    median.unwrap_or(0) / 2
}

#[cfg(test)]
#[test]
fn small_holders_are_large_only_when_they_hold_most() {
    let among = |small, large| large_from([vec![2; small], vec![100; large]].concat().into_iter());
    assert_eq!([among(0, 0), among(1, 9), among(400, 9), among(500, 9), among(500, 0)], [0, 50, 50, 1, 1]);
}
