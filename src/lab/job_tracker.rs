//! Accounts for every job of a workload, from its arrival to its finish or the end of the run.

use std::collections::BTreeMap;

use super::experiment::Trial;
use super::run::{Run, TaskRecord};
use super::workload::Workload;
use crate::sched::Nanos;

/// The most memory that unfinished jobs may hold. A job that arrives beyond this limit is never started.
const BACKLOG_BYTES: usize = 512 << 20;

pub struct JobTracker<'a> {
    workload: &'a Workload,
    cutoff: Nanos,
    keep_tasks: bool,
    /// The unfinished jobs, by their number in the order of admission.
    open: BTreeMap<usize, TaskRecord>,
    admitted: usize,
    backlog_bytes: usize,
    pub run: Run,
}

impl<'a> JobTracker<'a> {
    pub fn new(workload: &'a Workload, trial: &Trial) -> Self {
        let load = Some(workload.load(trial));
        Self {
            workload,
            cutoff: trial.cutoff(),
            keep_tasks: trial.experiment.record_tasks,
            open: BTreeMap::new(),
            admitted: 0,
            backlog_bytes: 0,
            run: Run { window: trial.window(), classes: workload.tallies(), load, ..Run::default() },
        }
    }

    /// Admits a job and returns its number. If the backlog is full, counts the job as unfinished and returns `None`.
    pub fn admit(&mut self, class: usize, arrived: Nanos) -> Option<usize> {
        if self.backlog_bytes >= BACKLOG_BYTES {
            self.reject(class, arrived);
            return None;
        }
        self.backlog_bytes += self.workload.classes[class].job_bytes();
        self.open.insert(self.admitted, TaskRecord { class, arrived, ran: None });
        self.admitted += 1;
        Some(self.admitted - 1)
    }

    pub fn reject(&mut self, class: usize, arrived: Nanos) {
        self.count(TaskRecord { class, arrived, ran: None });
    }

    pub fn finish(&mut self, number: usize, started: Nanos, finished: Nanos) {
        let task = self.open.remove(&number).expect("a job finishes once");
        self.backlog_bytes -= self.workload.classes[task.class].job_bytes();
        self.count(TaskRecord { ran: (finished < self.cutoff).then_some((started, finished)), ..task });
    }

    pub fn close(mut self) -> Run {
        for task in std::mem::take(&mut self.open).into_values() {
            self.count(task);
        }
        self.run
    }

    fn count(&mut self, task: TaskRecord) {
        self.run.count(task, self.workload.classes[task.class].deadline, self.cutoff, self.keep_tasks);
    }
}
