//! Scopes: sets of tasks that are cancelled together.
//!
//! The only way to stop a task is to end its isolate, so a runner runs the tasks of one scope at a time. A task that
//! such a runner submits joins the runner's scope, or a new one inside it, which is how cancelling reaches children.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Weak};
use std::time::Duration;

use super::task::{OutcomeSender, TaskOutcome};
use crate::sched::{self, UnstoppableMutex};

pub type ScopeId = u64;

/// Stands for the scope of ordinary tasks, which have none.
pub const UNSCOPED: ScopeId = 0;

/// How long the outcomes of cancelled tasks wait for their runner to stop. A runner that is blocked in the kernel
/// cannot be stopped.
const LONGEST_STOP: Duration = Duration::from_secs(2);

/// A set of tasks that are cancelled together. Each scope lists all its live ancestors and descendants, weakly, so
/// that a long chain of finished tasks keeps nothing alive.
pub struct CancelScope {
    pub id: ScopeId,
    cancelled: AtomicBool,
    pub timed_out: AtomicBool,
    ancestors: Vec<Weak<CancelScope>>,
    descendants: UnstoppableMutex<Vec<Weak<CancelScope>>>,
}

impl CancelScope {
    /// A scope that is cancelled when any of `parents` is.
    pub fn within<'a>(parents: impl IntoIterator<Item = &'a Arc<Self>>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(UNSCOPED + 1);
        let mut ancestors: Vec<_> = parents
            .into_iter()
            .flat_map(|parent| parent.ancestors.iter().filter_map(Weak::upgrade).chain([parent.clone()]))
            .collect();
        ancestors.sort_by_key(|ancestor| ancestor.id);
        ancestors.dedup_by_key(|ancestor| ancestor.id);
        let scope = Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            cancelled: AtomicBool::new(false),
            timed_out: AtomicBool::new(false),
            ancestors: ancestors.iter().map(Arc::downgrade).collect(),
            descendants: UnstoppableMutex::default(),
        });
        for ancestor in ancestors {
            ancestor.add_descendant(&scope);
            // `cancel` sets its flag before it reads the descendants, so either it finds this scope or this finds the
            // flag set.
            scope.cancelled.fetch_or(ancestor.is_cancelled(), SeqCst);
        }
        scope
    }

    fn add_descendant(&self, scope: &Arc<Self>) {
        let mut descendants = self.descendants.lock();
        if descendants.len() == descendants.capacity() {
            descendants.retain(|descendant| descendant.strong_count() > 0);
            // Spare capacity puts off the next sweep, which keeps the average cost of a push constant.
            let room = descendants.len();
            descendants.reserve(room);
        }
        descendants.push(Arc::downgrade(scope));
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    /// Marks this scope and its descendants as cancelled, and returns them all.
    pub fn cancel(self: &Arc<Self>) -> Vec<Arc<Self>> {
        self.cancelled.store(true, SeqCst);
        let mut scopes: Vec<_> = self.descendants.lock().iter().filter_map(Weak::upgrade).collect();
        scopes.iter().for_each(|scope| scope.cancelled.store(true, SeqCst));
        scopes.push(self.clone());
        scopes
    }
}

/// Holds back the outcomes of cancelled tasks until none of those tasks can run. Every runner that is being stopped
/// has a reference, and the outcomes are sent when the last is dropped.
#[derive(Default)]
pub struct Cancellation(UnstoppableMutex<Vec<(OutcomeSender, TaskOutcome)>>);

impl Cancellation {
    pub fn add(&self, reply: OutcomeSender, outcome: TaskOutcome) {
        self.0.lock().push((reply, outcome));
    }

    /// Calls `give_up` unless every runner has stopped in time.
    pub fn limit_wait(self: &Arc<Self>, give_up: impl FnOnce() + Send + 'static) {
        let weak = Arc::downgrade(self);
        sched::spawn("task cancellation", async move {
            sched::sleep(LONGEST_STOP).await;
            if weak.strong_count() > 0 {
                give_up();
            }
        });
    }
}

impl Drop for Cancellation {
    fn drop(&mut self) {
        self.0.get_mut().drain(..).for_each(|(reply, outcome)| reply.send(outcome));
    }
}
