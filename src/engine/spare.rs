//! Spare isolates, which are made ahead of need.
//!
//! Most of starting an isolate is V8 reading the snapshot, which depends only on the [`IsolateParams`]. A spare has run
//! no script and belongs to no program, so whoever takes one cannot tell it from a new isolate.
//!
//! A server [keeps](keep_spares) spares for its tenants at all times. Other programs get one while they start isolates
//! in quick succession. A tenant's workers get none, since the time to make a spare is charged to nobody.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;

use super::boot::IsolateParams;
use super::handle::IsolateHandle;
use super::limits::IsolateLimits;
use super::v8_internals::isolate::MovableIsolate;
use crate::sched::{self, Cost, Group, Nanos, Scheduler, Spawn, UnstoppableMutex, nanos, nanotime};

/// How close together two starts must be to call for a spare, and how long that spare waits for the next.
const DEMAND_WINDOW: Duration = Duration::from_secs(1);

/// How many spares are kept for one set of parameters, and for how many sets.
const KEPT: usize = 2;
const KEPT_SETS: usize = 4;

/// Spares for unusual limits are given up when none has been taken for this long.
const UNUSUAL_LIFETIME: Duration = Duration::from_secs(600);

/// A kept spare is made only if the address space has room for this many isolates. Of anything else it takes little.
const ROOM_FACTOR: u64 = 4;

/// A kept spare is replaced after this pause, so that making the next does not slow the request that took the last.
const REFILL_PAUSE: Duration = Duration::from_millis(5);

static SPARES: UnstoppableMutex<SpareSet> =
    UnstoppableMutex::new(SpareSet { last_start: 0, refillers: Vec::new(), ready: Vec::new() });

struct SpareSet {
    /// When an isolate without a budget last started.
    last_start: Nanos,
    /// What each [`Refiller`] makes. The spares that a server keeps are those with budgets.
    refillers: Vec<IsolateParams>,
    ready: Vec<Spare>,
}

struct Spare {
    params: IsolateParams,
    isolate: MovableIsolate,
    /// Dropping this tells the refiller that the spare has been taken.
    _taken: oneshot::Sender<()>,
}

/// Keeps spares for budgeted isolates with this main script and these limits. Does nothing if that is so already, or if
/// spares are kept for too many other limits. The limits of the first call are the usual ones, whose spares never expire.
pub fn keep_spares(main: &str, limits: IsolateLimits) {
    let params = IsolateParams::new(main, limits, true);
    let (is_new, is_usual) = SPARES.with(|spares| {
        let is_usual = spares.refillers.iter().all(|params| !params.has_budget);
        let is_new = !spares.refillers.contains(&params) && spares.refillers.len() < KEPT * KEPT_SETS;
        if is_new {
            spares.refillers.extend([params; KEPT]);
        }
        (is_new, is_usual)
    });
    if is_new {
        let lifetime = (!is_usual).then_some(UNUSUAL_LIFETIME);
        (0..KEPT).for_each(|_| start(Refiller(params).keep(lifetime)));
    }
}

/// Disposes of the spares that are ready, because the process is short of room.
pub fn drop_spares() {
    let _dropped_unlocked = SPARES.with(|spares| std::mem::take(&mut spares.ready));
}

/// Takes a spare that was made from these parameters, if there is one. Either way, this may start making the next.
pub(super) fn take(params: IsolateParams, handle: &Arc<IsolateHandle>) -> Option<MovableIsolate> {
    let (spare, needs_refiller) = SPARES.with(|spares| {
        let index = spares.ready.iter().position(|spare| spare.params == params);
        let needs_refiller = !params.has_budget && spares.note_start();
        spares.refillers.extend(needs_refiller.then_some(params));
        (index.map(|index| spares.ready.swap_remove(index)), needs_refiller)
    });
    if needs_refiller {
        start(Refiller(params).follow_demand());
    }
    let mut isolate = spare?.isolate;
    isolate.route.redirect(handle);
    Some(isolate)
}

impl SpareSet {
    /// Notes that an isolate without a budget starts. Returns whether another P should begin to make spares.
    fn note_start(&mut self) -> bool {
        let now = nanotime();
        let is_in_demand = now < std::mem::replace(&mut self.last_start, now) + nanos(DEMAND_WINDOW);
        is_in_demand
            && self.refillers.iter().all(|params| params.has_budget)
            && Scheduler::current().procs() > 1
    }
}

/// Makes one spare at a time. Dropping it drops its spare, which also happens when its scheduler stops.
struct Refiller(IsolateParams);

/// A refiller serves every program, and so is charged to none.
fn start(refiller: impl Future<Output = ()> + Send + 'static) {
    Spawn::new("spare isolate").group(Group::new(NonZeroU32::MIN)).spawn(refiller);
}

impl Refiller {
    /// Makes one spare after another, until one has not been taken for `lifetime`.
    async fn keep(self, lifetime: Option<Duration>) {
        loop {
            let Some(is_taken) = self.make(ROOM_FACTOR) else {
                sched::sleep(DEMAND_WINDOW).await;
                continue;
            };
            match lifetime {
                None => _ = is_taken.await,
                Some(lifetime) => {
                    if sched::within(lifetime, is_taken).await.is_none() {
                        return;
                    }
                }
            }
            sched::sleep(REFILL_PAUSE).await;
        }
    }

    /// Makes one spare after another, until one is not taken in time.
    async fn follow_demand(self) {
        while let Some(is_taken) = self.make(1)
            && sched::within(DEMAND_WINDOW, is_taken).await.is_some()
        {}
    }

    /// Makes a spare, if the address space has room for this many isolates. The result resolves when the spare has gone.
    fn make(&self, room_for: u64) -> Option<oneshot::Receiver<()>> {
        let params = self.0;
        let cost = params.limits.cost();
        if !sched::has_address_space(Cost { address_space: room_for * cost.address_space, ..cost }) {
            return None;
        }
        let _room = sched::reserve(cost).ok()?;
        let isolate = params.create(&Arc::new(IsolateHandle::detached()));
        let (taken, is_taken) = oneshot::channel();
        SPARES.with(|spares| spares.ready.push(Spare { params, isolate, _taken: taken }));
        Some(is_taken)
    }
}

impl Drop for Refiller {
    fn drop(&mut self) {
        let _dropped_unlocked = SPARES.with(|spares| {
            if let Some(index) = spares.refillers.iter().position(|params| *params == self.0) {
                spares.refillers.swap_remove(index);
            }
            let index = spares.ready.iter().position(|spare| spare.params == self.0)?;
            Some(spares.ready.swap_remove(index))
        });
    }
}
