//! Blocking calls that are made in the background. Each holds a thread, so a budget has only a few in
//! progress, and the rest wait without one.

use std::sync::Arc;

use async_lock::Semaphore;

use super::Budget;
use crate::sched::{self, Wait};

/// Shared with the budgets within, so that making more of those earns nothing.
pub struct Lanes {
    computing: Semaphore,
    waiting: Semaphore,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { computing: Semaphore::new(2), waiting: Semaphore::new(4) }
    }
}

/// [`sched::blocking`] for an op of this isolate, once it has its turn.
pub fn job<T, F>(isolate: &v8::Isolate, reason: Wait, call: F) -> impl Future<Output = T> + use<T, F>
where
    F: FnOnce() -> T,
{
    Lanes::run(Lanes::of(isolate), reason, call)
}

impl Lanes {
    pub fn of(isolate: &v8::Isolate) -> Option<Arc<Self>> {
        Budget::of(isolate).map(|budget| budget.lanes.clone())
    }

    /// [`job`], for an op that has something else to wait for first.
    pub async fn run<T>(lanes: Option<Arc<Self>>, reason: Wait, call: impl FnOnce() -> T) -> T {
        let _turn = match &lanes {
            Some(lanes) if reason == Wait::Native => Some(lanes.computing.acquire().await),
            Some(lanes) => Some(lanes.waiting.acquire().await),
            None => None,
        };
        sched::blocking(reason, call)
    }
}
