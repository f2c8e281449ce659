//! What one run measured.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::histogram::Histogram;
use crate::sched::Nanos;

/// The measurements of one [`Trial`](super::Trial), without its warm-up. Times count from the start of the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The time that was measured.
    pub window: Range<Nanos>,
    /// One tally for each class of task.
    pub classes: Vec<Tally>,
    /// A workload's CPU time on offer, as a part of what the Ps can do.
    pub load: Option<f64>,
    /// When a program exited, if it did so in time.
    pub exited: Option<Nanos>,
    /// See [`Metric::Fairness`](super::Metric::Fairness).
    pub fairness: Option<f64>,
    /// The part of the Ps' time that went to turns.
    pub utilisation: f64,
    /// Gs that one P took from another's queue.
    pub steals: u64,
    /// Turns that ran on another P than the same G's previous turn.
    pub migrations: u64,
    /// Turns that gave way when asked.
    pub preemptions: u64,
    /// How late jobs were handed to the real scheduler. This lateness is part of each job's delay and latency.
    pub lateness: Histogram,
    /// The first turns on the first Ps. A report keeps them only for the first repeat of its last point.
    pub timeline: Vec<Slice>,
    /// The time up to which the timeline is complete.
    pub timeline_end: Nanos,
    /// With `record_tasks`, the first [`MAX_TASKS`](Self::MAX_TASKS) tasks to end. A report keeps none.
    pub tasks: Vec<TaskRecord>,
}

/// What became of the tasks of one class that arrived in the window.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// The name of the class, which may be any text.
    pub name: String,
    /// Tasks that finished in the window, whenever they arrived.
    pub completions: u64,
    /// Tasks that had not finished when the run ended.
    pub unfinished: u64,
    /// Tasks that did not finish by their deadline, if the class has one.
    pub missed: Option<u64>,
    /// The time from arrival to the first turn, for the tasks that finished.
    pub delay: Histogram,
    /// From arrival to the finish, or else to the end of the run.
    pub latency: Histogram,
}

/// A job of a workload, or a turn of a program.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskRecord {
    /// The index of the task's class in [`Run::classes`].
    pub class: usize,
    /// When the task was due to arrive.
    pub arrived: Nanos,
    /// When the task started and finished, if it finished.
    pub ran: Option<(Nanos, Nanos)>,
}

/// A stretch for which one G had a P.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    /// The index of the P.
    pub p: usize,
    /// The index of the G's class in [`Run::classes`].
    pub class: usize,
    /// When the G had the P.
    pub time: Range<Nanos>,
}

impl Run {
    /// The most records of tasks that a run holds.
    pub const MAX_TASKS: usize = 2_000_000;

    /// Counts a task. One that has not finished has waited until `end`.
    pub(super) fn count(&mut self, task: TaskRecord, deadline: Option<Nanos>, end: Nanos, keep: bool) {
        let tally = &mut self.classes[task.class];
        let finished = task.ran.map(|(_, finished)| finished);
        tally.completions += u64::from(finished.is_some_and(|at| self.window.contains(&at)));
        if !self.window.contains(&task.arrived) {
            return;
        }
        let latency = finished.unwrap_or(end).saturating_sub(task.arrived);
        tally.latency.add(latency);
        match task.ran {
            Some((started, _)) => tally.delay.add(started.saturating_sub(task.arrived)),
            None => tally.unfinished += 1,
        }
        if let Some(deadline) = deadline {
            *tally.missed.get_or_insert(0) += u64::from(finished.is_none() || latency > deadline);
        }
        if keep && self.tasks.len() < Self::MAX_TASKS {
            self.tasks.push(task);
        }
    }

    /// The tally of one class, or with `None` of all classes together.
    pub fn tally(&self, class: Option<&str>) -> Tally {
        let mut sum = Tally { name: class.unwrap_or_default().into(), ..Tally::default() };
        for tally in self.classes.iter().filter(|tally| class.is_none_or(|name| name == tally.name)) {
            sum.completions += tally.completions;
            sum.unfinished += tally.unfinished;
            sum.missed = sum.missed.into_iter().chain(tally.missed).reduce(|a, b| a + b);
            sum.delay.merge(&tally.delay);
            sum.latency.merge(&tally.latency);
        }
        sum
    }
}
