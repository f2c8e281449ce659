//! Which host takes which task, and when the pool grows at once. `watch.rs` has the reasons that take time to see.
//!
//! - A host with live tasks takes only tasks of their scope, and leaves those to a host with fewer if there is one,
//!   since a started task cannot move.
//! - The pool keeps one host for each P that is not a *hog*, which is to say long in one task.
//! - Code that has made a hog is *held* while it runs on as many hosts as there are Ps. More hosts would only divide
//!   the same Ps, and load the same modules again. So only different work gets a host beside the hogs.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::code::CodeId;
use super::host::Host;
use super::queue::{Key, SortedQueue};
use super::scope::{Scope, ScopeId, UNSCOPED};
use super::task::Task;
use super::watch::Usage;
use crate::engine::Limits;
use crate::sched::{Nanos, nanotime};

/// How many hosts a scope gets before its tasks share them: twice what `go.map` has in flight, or the second number.
const UNSHARED_PER_P: usize = 8;
const LEAST_UNSHARED: usize = 16;

/// What the pool's lock guards.
pub struct Placement {
    pub hosts: Vec<Record>,
    pub queue: SortedQueue,
    /// The codes that have made hogs, for as long as tasks of theirs wait or run.
    pub long_codes: Vec<CodeId>,
    /// The number of Ps, as of when the lock was taken.
    pub procs: usize,
    /// `max_hosts`, but lower while the process has no room for another isolate, and zero once the program has ended.
    pub limit: usize,
    pub max_hosts: usize,
    pub settings: Settings,
    /// Until then, only the watcher makes the pool grow.
    pub next_growth: Nanos,
    /// A host has been started, so the settings are final.
    pub has_started: bool,
    /// A G is looking out for hosts to retire.
    pub is_retiring: bool,
}

/// What `go.configure` sets.
#[derive(Clone, Copy, PartialEq)]
pub struct Settings {
    pub max_hosts: Option<usize>,
    pub limits: Limits,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_hosts: None, limits: Limits::for_worker() }
    }
}

/// The pool's record of one host.
pub struct Record {
    pub host: Arc<Host>,
    pub mode: Mode,
    /// The scope of the host's live tasks.
    pub scope: Option<Arc<Scope>>,
    /// The host's next task may be one that is held.
    pub ignores_holds: bool,
    pub usage: Usage,
    /// For how many seconds the host has had no task, and its `progress` then.
    pub unused: (u32, u64),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The host is taking tasks.
    Awake,
    Asleep,
    /// The host will ask for a task, but has been so long about it that another may be awake in its place.
    Stalled,
}

/// Why the pool looks for a host.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Usual,
    /// The watcher has found that tasks wait for hosts which have nothing to do.
    AnotherHost,
    /// The same, and the task may be one that is held.
    IgnoreHolds,
}

pub enum Choice {
    Wake(usize),
    Grow,
}

/// What a host could do next.
pub enum Offer {
    /// Take the first task of the pool's unsorted queue.
    Unsorted,
    Sorted(Key),
    /// Leave the task to a new host.
    Grow,
}

impl Placement {
    /// Until tasks have scopes or hogs appear, any host can take any task, and one lock-free queue is enough.
    pub fn is_sorting(&self) -> bool {
        !self.queue.is_empty() || !self.long_codes.is_empty()
    }

    pub fn position(&self, host: &Arc<Host>) -> Option<usize> {
        self.hosts.iter().position(|record| Arc::ptr_eq(&record.host, host))
    }

    /// Finds a host for one of the waiting tasks.
    pub fn choose(&self, need: Need) -> Option<Choice> {
        let ignores_holds = need == Need::IgnoreHolds;
        let mut asleep: Vec<_> = (0..self.hosts.len())
            .filter(|&index| self.hosts[index].mode == Mode::Asleep)
            .map(|index| (index, self.restriction(index)))
            .filter(|&(_, scope)| !self.is_sorting() || self.queue.next(scope, |_| true).is_some())
            .map(|(index, scope)| {
                (scope, self.hosts[index].usage.is_hog, self.hosts[index].host.live(), index)
            })
            .collect();
        // Of the hosts that can take the same tasks, only the least loaded is worth asking.
        asleep.sort_unstable();
        asleep.dedup_by_key(|(scope, is_hog, ..)| (*scope, *is_hog));
        asleep.sort_unstable_by_key(|&(_, is_hog, live, index)| (live > 0, is_hog, live, index));
        let offered = asleep.into_iter().find_map(|(.., index)| match self.offer(index, ignores_holds)? {
            Offer::Grow => Some(Choice::Grow),
            _ => Some(Choice::Wake(index)),
        });
        offered.or_else(|| {
            let is_wanted = need != Need::Usual || self.lacks_hosts(|_| true);
            (is_wanted && self.can_grow() && (ignores_holds || self.has_unheld_tasks()))
                .then_some(Choice::Grow)
        })
    }

    /// What the host at `index` should do, given that some task is waiting.
    pub fn offer(&self, index: usize, ignores_holds: bool) -> Option<Offer> {
        let record = &self.hosts[index];
        let restriction = self.restriction(index);
        let live = record.host.live();
        if record.scope.is_some() && !self.may_share(record.scope_id()) {
            return None;
        }
        let is_allowed =
            |code| ignores_holds || (live > 0 && record.runs(code)) || !self.is_held(code, Some(index));
        let (offer, held_code) = if self.is_sorting() {
            let key = self.queue.next(restriction, is_allowed)?;
            (Offer::Sorted(key), Some(key.0).filter(|&code| self.is_held(code, None)))
        } else {
            (record.scope.is_none().then_some(Offer::Unsorted)?, None)
        };
        let Some(scope) = restriction.filter(|_| live > 0) else { return Some(offer) };

        let could_take = |other: usize| {
            self.hosts[other].mode != Mode::Stalled && self.restriction(other).is_none_or(|own| own == scope)
        };
        if held_code.is_none()
            && self.can_grow()
            && self.lacks_hosts(|other| could_take(other) || self.hosts[other].host.is_runnable())
        {
            return Some(Offer::Grow);
        }
        let is_rival = |&other: &usize| match held_code {
            Some(code) => self.hosts[other].runs(code) && self.hosts[other].scope_id() == scope,
            None => could_take(other) && !self.hosts[other].usage.is_hog,
        };
        let least = (0..self.hosts.len()).filter(is_rival).map(|other| self.hosts[other].host.live()).min();
        // The slack keeps hosts with many tasks each from waking one another for every one.
        (ignores_holds || least.is_none_or(|least| live <= least + least / 4)).then_some(offer)
    }

    /// Whether a scope's tasks may share hosts. They do only when they are many, since a task that spins would keep
    /// the one beside it from ever failing, and so from cancelling it.
    fn may_share(&self, scope: ScopeId) -> bool {
        let most = (UNSHARED_PER_P * self.procs).max(LEAST_UNSHARED);
        !self.can_grow()
            || self.hosts.len() >= 4 * most
            || self.hosts.iter().filter(|record| record.scope_id() == scope).count() >= most
    }

    /// The only scope whose tasks the host at `index` may take, unless it may take any.
    fn restriction(&self, index: usize) -> Option<ScopeId> {
        let record = &self.hosts[index];
        // The host beyond the limit is for ordinary tasks: see `can_grow`.
        (record.scope.is_some()
            || record.host.live() > 0
            || index >= self.max_hosts
            || self.keeps_timers(index))
        .then(|| record.scope_id())
    }

    /// Whether a host is spared tasks that can be cancelled, for the sake of timers that finished tasks have left.
    /// Only one host for each P is, or the pool would grow with every task that forgets a timer.
    fn keeps_timers(&self, index: usize) -> bool {
        let has_timers = |record: &Record| record.scope.is_none() && record.host.has_timers.load(Relaxed);
        has_timers(&self.hosts[index])
            && self.hosts.len() < self.limit
            && self.hosts[..index].iter().filter(|record| has_timers(record)).count() < self.procs
    }

    fn is_held(&self, code: CodeId, except: Option<usize>) -> bool {
        let runners =
            (0..self.hosts.len()).filter(|&index| Some(index) != except && self.hosts[index].runs(code));
        self.long_codes.contains(&code) && runners.count() >= self.procs
    }

    /// Given that some task is waiting.
    pub fn has_unheld_tasks(&self) -> bool {
        !self.is_sorting() || self.queue.next(None, |code| !self.is_held(code, None)).is_some()
    }

    /// Whether there is a P for which no host `counts`, hogs aside.
    fn lacks_hosts(&self, counts: impl Fn(usize) -> bool) -> bool {
        // A host that is still starting may be all that the waiting tasks need.
        let is_starting = |record: &Record| record.host.progress.load(Relaxed) == 0;
        let counted = (0..self.hosts.len()).filter(|&index| !self.hosts[index].usage.is_hog && counts(index));
        counted.take(self.procs).count() < self.procs
            && nanotime() >= self.next_growth
            && (self.hosts.len() < self.procs || !self.hosts.iter().any(is_starting))
    }

    pub fn can_grow(&self) -> bool {
        // The scoped tasks that hold every host may be waiting for ordinary ones, which get one more.
        self.hosts.len() < self.limit
            || (self.hosts.len() == self.max_hosts
                && self.limit == self.max_hosts
                && self.settings.max_hosts.is_none()
                && self.hosts.iter().all(|record| record.scope.is_some())
                && (!self.is_sorting() || self.queue.next(Some(UNSCOPED), |_| true).is_some()))
    }

    /// The last resort of a full pool, whose hosts may all be waiting for children of other scopes. Those children
    /// move to their parent's scope, so that they can share its host, and only that scope can stop them once they
    /// have started. A task with a timeout stays, since the timeout could not be kept. Returns whether any moved.
    pub fn merge_children(&mut self) -> bool {
        let parents: HashMap<_, _> = self
            .hosts
            .iter()
            .filter_map(|record| Some((Arc::as_ptr(record.host.handle.get()?), record)))
            .collect();
        let parent_of = |task: &Task| parents.get(&Arc::as_ptr(&task.reply.results.caller));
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

impl Record {
    pub fn new() -> Self {
        Self {
            host: Arc::default(),
            mode: Mode::Asleep,
            scope: None,
            ignores_holds: false,
            usage: Usage::default(),
            unused: (0, 0),
        }
    }

    /// The host, if all that it has left are timers of finished tasks.
    pub fn host_with_timers(&self) -> Option<Arc<Host>> {
        (self.host.live() == 0 && self.host.has_timers.load(Relaxed)).then(|| self.host.clone())
    }

    fn scope_id(&self) -> ScopeId {
        self.scope.as_ref().map_or(UNSCOPED, |scope| scope.id)
    }

    /// Whether the host is at work, and the task that it started last has this code.
    pub fn runs(&self, code: CodeId) -> bool {
        self.host.code() == Some(code)
            && !self.usage.is_idle
            && (self.host.live() > 0 || self.mode != Mode::Asleep)
    }
}
