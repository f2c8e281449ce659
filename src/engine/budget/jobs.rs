//! Blocking calls that are made in the background. Each holds a thread, so a budget has only a few in
//! progress, and the rest wait without one.

use std::sync::Arc;

use async_lock::Semaphore;

use super::Budget;
use crate::sched::{self, Wait};

/// Limits a budget's blocking calls in progress. Inner budgets share their outer budget's limiter, so making more
/// budgets earns no more threads.
pub struct JobLimiter {
    computing: Semaphore,
    waiting: Semaphore,
}

impl Default for JobLimiter {
    fn default() -> Self {
        Self { computing: Semaphore::new(2), waiting: Semaphore::new(4) }
    }
}

/// [`sched::blocking`] for an op of this isolate, once the budget's limiter lets the call start.
pub fn job<T, F>(isolate: &v8::Isolate, reason: Wait, call: F) -> impl Future<Output = T> + use<T, F>
where
    F: FnOnce() -> T,
{
    JobLimiter::run(JobLimiter::of(isolate), reason, call)
}

impl JobLimiter {
    pub fn of(isolate: &v8::Isolate) -> Option<Arc<Self>> {
        Budget::of(isolate).map(|budget| budget.job_limiter.clone())
    }

    /// [`job`], for an op that has something else to wait for first.
    pub async fn run<T>(limiter: Option<Arc<Self>>, reason: Wait, call: impl FnOnce() -> T) -> T {
        let _turn = match &limiter {
            Some(limiter) if reason == Wait::Native => Some(limiter.computing.acquire().await),
            Some(limiter) => Some(limiter.waiting.acquire().await),
            None => None,
        };
        sched::blocking(reason, call)
    }
}
