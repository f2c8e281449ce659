//! Waiting tasks, sorted by their code and their scope. Codes take turns, and the tasks of one code keep their order.

use std::collections::{BTreeMap, BTreeSet};

use super::scope::{ScopeId, UNSCOPED};
use super::task::CodeId;
use super::task::QueuedTask;

/// A task's code, and its number in the order of arrival.
pub type QueueKey = (CodeId, u64);

#[derive(Default)]
pub struct SortedQueue {
    tasks: BTreeMap<QueueKey, QueuedTask>,
    /// An index of `tasks` by scope. The `bool` says that the task has a timeout, and so cannot share a runner with
    /// others of its scope.
    by_scope: BTreeSet<(ScopeId, bool, QueueKey)>,
    arrivals: u64,
    /// The lowest code that has not had its turn in this round.
    next_code: CodeId,
}

impl SortedQueue {
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn push(&mut self, task: QueuedTask) {
        self.arrivals += 1;
        let key = (task.code, self.arrivals);
        self.by_scope.insert(scope_entry(&task, key));
        self.tasks.insert(key, task);
    }

    pub fn has_code(&self, code: CodeId) -> bool {
        self.tasks.range((code, 0)..=(code, u64::MAX)).next().is_some()
    }

    /// The next task whose code is allowed. With a `scope`, only among the tasks that can share that scope's runner.
    pub fn next(&self, scope: Option<ScopeId>, is_allowed: impl Fn(CodeId) -> bool) -> Option<QueueKey> {
        let first_from = |code| match scope {
            None => self.tasks.range((code, 0)..).next().map(|(key, _)| *key),
            Some(id) => {
                self.by_scope.range((id, false, (code, 0))..(id, true, (0, 0))).next().map(|entry| entry.2)
            }
        };
        [self.next_code, 0].into_iter().find_map(|start| {
            std::iter::successors(first_from(start), |(code, _)| first_from(code + 1))
                .find(|(code, _)| is_allowed(*code))
        })
    }

    pub fn take(&mut self, key: QueueKey) -> Option<QueuedTask> {
        self.next_code = key.0 + 1;
        self.remove(key)
    }

    pub fn remove_scope(&mut self, id: ScopeId) -> Vec<QueuedTask> {
        let entries = self.by_scope.range((id, false, (0, 0))..(id + 1, false, (0, 0)));
        let keys: Vec<_> = entries.map(|entry| entry.2).collect();
        keys.into_iter().filter_map(|key| self.remove(key)).collect()
    }

    /// Removes the tasks of one scope that `should_go` picks.
    pub fn remove_from_scope(
        &mut self,
        id: ScopeId,
        should_go: impl Fn(&QueuedTask) -> bool,
    ) -> Vec<QueuedTask> {
        let (gone, kept): (Vec<_>, Vec<_>) = self.remove_scope(id).into_iter().partition(should_go);
        kept.into_iter().for_each(|task| self.push(task));
        gone
    }

    /// Removes the tasks that `should_go` picks. This takes time in proportion to the whole queue.
    pub fn remove_if(&mut self, should_go: impl Fn(&QueuedTask) -> bool) -> Vec<QueuedTask> {
        let keys: Vec<_> =
            self.tasks.iter().filter(|(_, task)| should_go(task)).map(|(key, _)| *key).collect();
        keys.into_iter().filter_map(|key| self.remove(key)).collect()
    }

    pub fn remove_all(&mut self) -> Vec<QueuedTask> {
        std::mem::take(self).tasks.into_values().collect()
    }

    fn remove(&mut self, key: QueueKey) -> Option<QueuedTask> {
        let task = self.tasks.remove(&key)?;
        self.by_scope.remove(&scope_entry(&task, key));
        Some(task)
    }
}

fn scope_entry(task: &QueuedTask, key: QueueKey) -> (ScopeId, bool, QueueKey) {
    match &task.scoped {
        Some(scoped) => (scoped.scope.id, scoped.timeout.is_some(), key),
        None => (UNSCOPED, false, key),
    }
}
