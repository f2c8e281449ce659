//! Which runner takes which task, and when the pool grows at once. `watch.rs` has the reasons that take time to see.
//!
//! - A runner with live tasks takes only tasks of their scope, and leaves those to a runner with fewer if there is one,
//!   since a started task cannot move.
//! - The pool keeps one runner for each P that is not a *hog*, which is to say long in one task.
//! - Code that has made a hog is *held* while it runs on as many runners as there are Ps. More runners would only
//!   divide the same Ps, and load the same modules again. So only different work gets a runner beside the hogs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::queue::{QueueKey, SortedQueue};
use super::runner::Runner;
use super::scope::{CancelScope, ScopeId, UNSCOPED};
use super::task::CodeId;
use super::task::QueuedTask;
use super::watch::RunnerUsage;
use crate::engine::IsolateLimits;
use crate::sched::{Nanos, nanotime};

/// A scope's tasks share runners only once the scope has this many for each P, which is twice what `go.map` has in
/// flight.
const UNSHARED_PER_P: usize = 8;
/// The least number of runners that a scope gets before its tasks share them, however few Ps there are.
const LEAST_UNSHARED: usize = 16;

/// The state that the pool's lock guards, from which placement is decided.
pub struct PoolState {
    pub runners: Vec<RunnerRecord>,
    pub queue: SortedQueue,
    /// The codes that have made hogs, for as long as tasks of theirs wait or run.
    pub long_codes: Vec<CodeId>,
    /// The number of Ps, as of when the lock was taken.
    pub procs: usize,
    /// The most runners that there may be now: `max_runners`, but lower while the process has no room for another
    /// isolate, and zero once the pool is closed.
    pub limit: usize,
    pub max_runners: usize,
    pub settings: PoolSettings,
    /// Until this time, only the watcher makes the pool grow.
    pub next_growth: Nanos,
    /// Whether a runner has been started, after which the settings are final.
    pub has_started: bool,
    /// Whether the G of `retire.rs` is running.
    pub is_retiring: bool,
}

/// What `go.configure` sets.
#[derive(Clone, Copy, PartialEq)]
pub struct PoolSettings {
    pub max_runners: Option<usize>,
    pub limits: IsolateLimits,
}

impl Default for PoolSettings {
    fn default() -> Self {
        Self { max_runners: None, limits: IsolateLimits::for_worker() }
    }
}

/// The pool's record of one runner.
pub struct RunnerRecord {
    pub runner: Arc<Runner>,
    pub mode: RunnerMode,
    /// The scope of the runner's live tasks.
    pub scope: Option<Arc<CancelScope>>,
    /// Whether the runner's next task may be one whose code is held.
    pub ignores_holds: bool,
    pub usage: RunnerUsage,
    /// For how many seconds the runner has had no task.
    pub unused_seconds: u32,
    /// The runner's `progress` when `retire.rs` last looked.
    pub last_progress: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RunnerMode {
    /// The runner is taking tasks.
    Awake,
    Asleep,
    /// The runner will ask for a task, but has been so long about it that another may be awake in its place.
    Stalled,
}

/// Why the pool looks for a runner.
#[derive(Clone, Copy, PartialEq)]
pub enum RunnerNeed {
    Usual,
    /// The watcher has found that tasks wait for runners which have nothing to do.
    AnotherRunner,
    /// Like `AnotherRunner`, and the task may be one whose code is held.
    IgnoreHolds,
}

pub enum RunnerChoice {
    Wake(usize),
    Grow,
}

/// What a runner could do next.
pub enum RunnerOffer {
    /// Take the first task of the pool's unsorted queue.
    Unsorted,
    Sorted(QueueKey),
    /// Leave the task to a new runner.
    Grow,
}

impl PoolState {
    /// Until tasks have scopes or hogs appear, any runner can take any task, and one lock-free queue is enough.
    pub fn is_sorting(&self) -> bool {
        !self.queue.is_empty() || !self.long_codes.is_empty()
    }

    pub fn position(&self, runner: &Arc<Runner>) -> Option<usize> {
        self.runners.iter().position(|record| Arc::ptr_eq(&record.runner, runner))
    }

    /// Finds a runner for one of the waiting tasks.
    pub fn choose(&self, need: RunnerNeed) -> Option<RunnerChoice> {
        let ignores_holds = need == RunnerNeed::IgnoreHolds;
        let mut asleep: Vec<_> = (0..self.runners.len())
            .filter(|&index| self.runners[index].mode == RunnerMode::Asleep)
            .map(|index| (index, self.restriction(index)))
            .filter(|&(_, scope)| !self.is_sorting() || self.queue.next(scope, |_| true).is_some())
            .map(|(index, scope)| {
                (scope, self.runners[index].usage.is_hog, self.runners[index].runner.live(), index)
            })
            .collect();
        // Of the runners that can take the same tasks, only the least loaded is worth asking.
        asleep.sort_unstable();
        asleep.dedup_by_key(|(scope, is_hog, ..)| (*scope, *is_hog));
        asleep.sort_unstable_by_key(|&(_, is_hog, live, index)| (live > 0, is_hog, live, index));
        let offered = asleep.into_iter().find_map(|(.., index)| match self.offer(index, ignores_holds)? {
            RunnerOffer::Grow => Some(RunnerChoice::Grow),
            _ => Some(RunnerChoice::Wake(index)),
        });
        offered.or_else(|| {
            let is_wanted = need != RunnerNeed::Usual || self.lacks_runners(|_| true);
            (is_wanted && self.can_grow() && (ignores_holds || self.has_unheld_tasks()))
                .then_some(RunnerChoice::Grow)
        })
    }

    /// What the runner at `index` should do next. The caller must know that some task is waiting.
    pub fn offer(&self, index: usize, ignores_holds: bool) -> Option<RunnerOffer> {
        let record = &self.runners[index];
        let restriction = self.restriction(index);
        let live = record.runner.live();
        if record.scope.is_some() && !self.may_share(record.scope_id()) {
            return None;
        }
        let is_allowed =
            |code| ignores_holds || (live > 0 && record.runs(code)) || !self.is_held(code, Some(index));
        let (offer, held_code) = if self.is_sorting() {
            let key = self.queue.next(restriction, is_allowed)?;
            (RunnerOffer::Sorted(key), Some(key.0).filter(|&code| self.is_held(code, None)))
        } else {
            (record.scope.is_none().then_some(RunnerOffer::Unsorted)?, None)
        };
        let Some(scope) = restriction.filter(|_| live > 0) else { return Some(offer) };

        let could_take = |other: usize| {
            self.runners[other].mode != RunnerMode::Stalled
                && self.restriction(other).is_none_or(|own| own == scope)
        };
        if held_code.is_none()
            && self.can_grow()
            && self.lacks_runners(|other| could_take(other) || self.runners[other].runner.is_runnable())
        {
            return Some(RunnerOffer::Grow);
        }
        let is_rival = |&other: &usize| match held_code {
            Some(code) => self.runners[other].runs(code) && self.runners[other].scope_id() == scope,
            None => could_take(other) && !self.runners[other].usage.is_hog,
        };
        let least =
            (0..self.runners.len()).filter(is_rival).map(|other| self.runners[other].runner.live()).min();
        // The slack keeps runners with many tasks each from waking one another for every one.
        (ignores_holds || least.is_none_or(|least| live <= least + least / 4)).then_some(offer)
    }

    /// Whether a scope's tasks may share runners. They do only when they are many, since a task that spins would keep
    /// the one beside it from ever failing, and so from cancelling it.
    fn may_share(&self, scope: ScopeId) -> bool {
        let most = (UNSHARED_PER_P * self.procs).max(LEAST_UNSHARED);
        !self.can_grow()
            || self.runners.len() >= 4 * most
            || self.runners.iter().filter(|record| record.scope_id() == scope).count() >= most
    }

    /// The only scope whose tasks the runner at `index` may take. `None` if the runner may take any task.
    fn restriction(&self, index: usize) -> Option<ScopeId> {
        let record = &self.runners[index];
        // The runner beyond the limit is for ordinary tasks: see `can_grow`.
        (record.scope.is_some()
            || record.runner.live() > 0
            || index >= self.max_runners
            || self.keeps_timers(index))
        .then(|| record.scope_id())
    }

    /// Whether a runner is spared tasks that can be cancelled, for the sake of timers that finished tasks have left.
    /// Only one runner for each P is, or the pool would grow with every task that forgets a timer.
    fn keeps_timers(&self, index: usize) -> bool {
        let has_timers =
            |record: &RunnerRecord| record.scope.is_none() && record.runner.has_timers.load(Relaxed);
        has_timers(&self.runners[index])
            && self.runners.len() < self.limit
            && self.runners[..index].iter().filter(|record| has_timers(record)).count() < self.procs
    }

    /// Whether `code` has made a hog and runs on a runner for each P, not counting the runner at `except`.
    fn is_held(&self, code: CodeId, except: Option<usize>) -> bool {
        let runners =
            (0..self.runners.len()).filter(|&index| Some(index) != except && self.runners[index].runs(code));
        self.long_codes.contains(&code) && runners.count() >= self.procs
    }

    /// Whether a waiting task has code that is not held. The caller must know that some task is waiting.
    pub fn has_unheld_tasks(&self) -> bool {
        !self.is_sorting() || self.queue.next(None, |code| !self.is_held(code, None)).is_some()
    }

    /// Whether the pool should grow now because it has fewer runners than Ps. Only runners that `counts` accepts and
    /// that are not hogs are counted.
    fn lacks_runners(&self, counts: impl Fn(usize) -> bool) -> bool {
        // A runner that is still starting may be all that the waiting tasks need.
        let is_starting = |record: &RunnerRecord| record.runner.progress.load(Relaxed) == 0;
        let counted =
            (0..self.runners.len()).filter(|&index| !self.runners[index].usage.is_hog && counts(index));
        counted.take(self.procs).count() < self.procs
            && nanotime() >= self.next_growth
            && (self.runners.len() < self.procs || !self.runners.iter().any(is_starting))
    }

    pub fn can_grow(&self) -> bool {
        // The scoped tasks that hold every runner may be waiting for ordinary ones, which get one more.
        self.runners.len() < self.limit
            || (self.runners.len() == self.max_runners
                && self.limit == self.max_runners
                && self.settings.max_runners.is_none()
                && self.runners.iter().all(|record| record.scope.is_some())
                && (!self.is_sorting() || self.queue.next(Some(UNSCOPED), |_| true).is_some()))
    }

    /// The last resort of a full pool, whose runners may all be waiting for children of other scopes. Those children
    /// move to their parent's scope, so that they can share its runner, and only that scope can stop them once they
    /// have started. A task with a timeout stays, since the timeout could not be kept. Returns whether any moved.
    pub fn merge_children(&mut self) -> bool {
        let parents: HashMap<_, _> = self
            .runners
            .iter()
            .filter_map(|record| Some((Arc::as_ptr(record.runner.handle.get()?), record)))
            .collect();
        let parent_of = |task: &QueuedTask| parents.get(&Arc::as_ptr(&task.reply.results.caller));
        let children = self.queue.remove_if(|task| {
            parent_of(task).zip(task.scoped.as_ref()).is_some_and(|(parent, scoped)| {
                scoped.timeout.is_none() && scoped.scope.id != parent.scope_id()
            })
        });
        let has_moved = !children.is_empty();
        for mut task in children {
            match (parent_of(&task).and_then(|parent| parent.scope.clone()), &mut task.scoped) {
                (Some(scope), Some(scoped)) => scoped.scope = scope,
                _ => task.scoped = None,
            }
            self.queue.push(task);
        }
        has_moved
    }

    pub fn is_closed(&self) -> bool {
        self.limit == 0
    }
}

impl RunnerRecord {
    pub fn new() -> Self {
        Self {
            runner: Arc::default(),
            mode: RunnerMode::Asleep,
            scope: None,
            ignores_holds: false,
            usage: RunnerUsage::default(),
            unused_seconds: 0,
            last_progress: 0,
        }
    }

    /// The runner, if all that it has left are timers of finished tasks.
    pub fn runner_with_timers(&self) -> Option<Arc<Runner>> {
        (self.runner.live() == 0 && self.runner.has_timers.load(Relaxed)).then(|| self.runner.clone())
    }

    fn scope_id(&self) -> ScopeId {
        self.scope.as_ref().map_or(UNSCOPED, |scope| scope.id)
    }

    /// Whether the runner is at work, and the task that it started last has this code.
    pub fn runs(&self, code: CodeId) -> bool {
        self.runner.code() == Some(code)
            && !self.usage.is_idle
            && (self.runner.live() > 0 || self.mode != RunnerMode::Asleep)
    }
}
