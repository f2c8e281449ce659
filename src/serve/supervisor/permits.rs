//! A semaphore at which tenants take turns.

use std::sync::{Arc, Mutex};

use futures_channel::oneshot;

use crate::store::RoundRobin;

pub struct FairPermits(Mutex<PermitState>);

struct PermitState {
    /// It is 0 while anyone waits.
    free: usize,
    waiting: RoundRobin<oneshot::Sender<FairPermit>>,
}

/// Dropping it passes it to the tenant whose turn is next.
pub struct FairPermit(Option<Arc<FairPermits>>);

impl FairPermits {
    pub fn new(count: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(PermitState { free: count, waiting: RoundRobin::default() })))
    }

    pub async fn acquire(self: &Arc<Self>, tenant: &Arc<str>) -> FairPermit {
        let granted = {
            let mut state = self.0.lock().unwrap();
            if state.free > 0 {
                state.free -= 1;
                return FairPermit(Some(self.clone()));
            }
            let (grant, granted) = oneshot::channel();
            state.waiting.push(tenant.clone(), grant);
            granted
        };
        granted.await.expect("a sender leaves the queue only to send")
    }
}

impl Drop for FairPermit {
    fn drop(&mut self) {
        while let Some(permits) = self.0.take() {
            let mut state = permits.0.lock().unwrap();
            let Some((_, grant)) = state.waiting.pop() else { return state.free += 1 };
            drop(state);
            // Sending fails if that waiter has given up.
            if let Err(mut unwanted) = grant.send(Self(Some(permits))) {
                self.0 = unwanted.0.take();
            }
        }
    }
}

#[test]
fn a_latecomer_gets_a_permit_before_a_busy_tenants_backlog() {
    use futures_lite::future::{block_on, poll_once};
    let permits = FairPermits::new(1);
    let [busy, gone, late] = ["busy", "gone", "late"].map(Arc::from);
    let held = block_on(permits.acquire(&busy));
    let mut waiters = [&busy, &busy, &gone, &late].map(|tenant| Box::pin(permits.acquire(tenant)));
    assert!(waiters.iter_mut().all(|waiter| block_on(poll_once(waiter)).is_none()));
    let [first, mut second, gives_up, latecomer] = waiters;
    drop((gives_up, held));
    drop(block_on(first));
    let held = block_on(latecomer);
    assert!(block_on(poll_once(&mut second)).is_none());
    drop(held);
    drop(block_on(second));
    assert_eq!(permits.0.lock().unwrap().free, 1);
}
