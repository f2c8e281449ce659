//! Waiting, in order, for one of a budget's counted things.
//!
//! Only the first waiter in a queue tries to take a permit, and only the first has a timer. On that timer it asks the
//! isolates to free what they can, and gives up if the queue has stood still for too long: the holders of all the
//! sockets may be waiting for the very code that wants one more.
//!
//! Budgets nest, so a claim queues in each one that is full, from the innermost outwards.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};

use futures_lite::FutureExt;

use super::{Budget, Counted, QuotaPermit, exceeded, shortage};
use crate::engine::native::{Result, Throw};
use crate::sched::{self, Nanos, Sleep, UnstoppableMutex, Wait, nanotime};

const SECOND: Nanos = 1_000_000_000;

/// How long a queue may stand still. Less than the default `wall`, so that the error names the right limit.
const LONGEST_STALL: Nanos = 20 * SECOND;

/// A queue that has stood still for this long is worth a collection.
const STALL: Nanos = SECOND / 50;

#[derive(Default)]
pub struct PermitQueue {
    has_waiters: AtomicBool,
    state: UnstoppableMutex<PermitQueueState>,
}

#[derive(Default)]
struct PermitQueueState {
    /// The waiters, by their tickets, which rise in the order of arrival.
    waiters: BTreeMap<u64, PermitWaiter>,
    last_ticket: u64,
    /// When the queue last moved: its first waiter left without timing out, or a waiter came to an empty queue.
    moved_at: Nanos,
    /// When the isolates were last told of the shortage. `None` if not since the queue was empty.
    announced_at: Option<Nanos>,
    /// Until when waiters may take the spare files without first waiting a second, because a waiter has lately needed
    /// one.
    lends_spare_until: Nanos,
}

struct PermitWaiter {
    arrived: Nanos,
    waker: Option<Waker>,
}

/// A permit, or a place in the queue for one. Dropping it gives up either.
#[must_use]
pub struct Claim {
    permit: QuotaPermit,
    place: Option<QueuePosition>,
}

struct QueuePosition {
    budget: Arc<Budget>,
    counted: Counted,
    ticket: u64,
    timer: Option<Sleep>,
    has_given_up: bool,
}

/// [`Budget::claim`], for an isolate that may have no budget.
pub fn claim(isolate: &v8::Isolate, counted: Counted) -> Claim {
    Budget::of(isolate)
        .map_or(Claim { permit: QuotaPermit::default(), place: None }, |budget| budget.claim(counted))
}

impl Budget {
    /// Takes a permit or joins the queue for one. Claims are granted in the order in which they are made.
    pub fn claim(self: &Arc<Self>, counted: Counted) -> Claim {
        let mut claim = Claim { permit: QuotaPermit::empty(self.clone(), counted), place: None };
        claim.advance(Some(self), counted);
        claim
    }

    /// When the claim that has waited longest was made, if any waits.
    pub fn waiting_since(&self, counted: Counted) -> Option<Nanos> {
        let queues = self.and_outer().map(|budget| &budget.count(counted).queue);
        let arrival = |state: &mut PermitQueueState| Some(state.waiters.first_key_value()?.1.arrived);
        queues.filter(|queue| !queue.is_empty()).filter_map(|queue| queue.update(arrival)).min()
    }
}

impl Claim {
    pub async fn granted(mut self) -> Result<QuotaPermit> {
        while let Some(place) = &mut self.place {
            poll_fn(|cx| place.poll(cx, &mut self.permit)).await?;
            let outer = place.budget.outer.clone();
            let counted = place.counted;
            self.advance(outer.as_ref(), counted);
        }
        Ok(self.permit)
    }

    /// The permit, if there is no need to wait for it.
    pub fn granted_now(self) -> std::result::Result<QuotaPermit, Self> {
        if self.place.is_none() { Ok(self.permit) } else { Err(self) }
    }

    /// Counts the permit in `next` and the budgets around it, and queues at the first that is full.
    fn advance(&mut self, mut next: Option<&Arc<Budget>>, counted: Counted) {
        while let Some(budget) = next
            && budget.count(counted).queue.is_empty()
            && self.permit.count_in(budget, leaves_spare(counted))
        {
            next = budget.outer.as_ref();
        }
        self.place = next.map(|budget| QueuePosition::join(budget.clone(), counted));
    }
}

/// Whether waiters leave some permits free. Files are opened by synchronous calls too, which a crowd of streams must
/// not make fail.
fn leaves_spare(counted: Counted) -> bool {
    counted == Counted::Files
}

impl QueuePosition {
    fn join(budget: Arc<Budget>, counted: Counted) -> Self {
        let arrived = nanotime();
        let ticket = budget.count(counted).queue.update(|state| {
            if state.waiters.is_empty() {
                state.moved_at = arrived;
                state.announced_at = None;
            }
            state.last_ticket += 1;
            state.waiters.insert(state.last_ticket, PermitWaiter { arrived, waker: None });
            state.last_ticket
        });
        Self { budget, counted, ticket, timer: None, has_given_up: false }
    }

    fn poll(&mut self, cx: &mut Context, permit: &mut QuotaPermit) -> Poll<Result<()>> {
        let queue = &self.budget.count(self.counted).queue;
        loop {
            let (_dropped_unlocked, times) = queue.update(|state| {
                let is_first = state.waiters.keys().next() == Some(&self.ticket);
                let waiter =
                    state.waiters.get_mut(&self.ticket).expect("a place is queued until it is dropped");
                let times = is_first.then_some((waiter.arrived, state.moved_at, state.announced_at));
                (waiter.waker.replace(cx.waker().clone()), times)
            });
            let Some((arrived, moved_at, announced_at)) = times else { return sched::park(Wait::Io) };
            let now = nanotime();
            let still_for = now.saturating_sub(moved_at);
            if permit.count_in(&self.budget, leaves_spare(self.counted)) {
                return Poll::Ready(Ok(()));
            }
            let may_have_spare = still_for >= SECOND || queue.update(|state| now < state.lends_spare_until);
            if may_have_spare && permit.count_in(&self.budget, false) {
                queue.update(|state| state.lends_spare_until = now + SECOND);
                return Poll::Ready(Ok(()));
            }
            if self.budget.limit(self.counted).1 == 0 {
                return Poll::Ready(Err(self.budget.refusal(self.counted)));
            }
            let deadline = arrived.max(moved_at) + LONGEST_STALL;
            if now >= deadline {
                self.has_given_up = true;
                return Poll::Ready(Err(self.timed_out()));
            }
            let interval = (still_for / 2).clamp(STALL, SECOND);
            let mut due = announced_at.map_or(now, |time| time + interval);
            if due <= now {
                queue.update(|state| state.announced_at = Some(now));
                let pause = if still_for >= STALL { still_for / 2 } else { shortage::LONGEST_PAUSE };
                // Most waits are brief, so the first announcement asks for no collection.
                shortage::announce(&self.budget, self.counted, announced_at.map(|_| pause));
                due = now + interval;
            }
            if self.timer.insert(sched::sleep_until(due.min(deadline))).poll(cx).is_pending() {
                return Poll::Pending;
            }
        }
    }

    fn timed_out(&self) -> Throw {
        let (name, quota) = self.budget.limit(self.counted);
        exceeded(name, format_args!("{quota}, of which none came free in {} s,", LONGEST_STALL / SECOND))
    }
}

impl Drop for QueuePosition {
    fn drop(&mut self) {
        let queue = &self.budget.count(self.counted).queue;
        let (_dropped_unlocked, was_first) = queue.update(|state| {
            let was_first = state.waiters.keys().next() == Some(&self.ticket);
            if was_first && !self.has_given_up {
                state.moved_at = nanotime();
            }
            (state.waiters.remove(&self.ticket), was_first)
        });
        if was_first {
            queue.wake_first();
        }
    }
}

impl PermitQueue {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        !self.has_waiters.load(SeqCst)
    }

    #[inline]
    pub(super) fn wake_first(&self) {
        if !self.is_empty()
            && let Some(waker) = self.update(|state| state.waiters.first_entry()?.get_mut().waker.take())
        {
            waker.wake();
        }
    }

    /// Runs `change` under the lock, and keeps `has_waiters` up to date.
    fn update<T>(&self, change: impl FnOnce(&mut PermitQueueState) -> T) -> T {
        self.state.with(|state| {
            let result = change(state);
            self.has_waiters.store(!state.waiters.is_empty(), SeqCst);
            result
        })
    }
}
