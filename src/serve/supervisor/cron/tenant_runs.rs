//! One tenant's runs: the rule that they do not overlap, and their statistics.

use std::collections::{BTreeMap, VecDeque};

use serde::Serialize;

use crate::serve::cron::{RunOffer, RunOutcome};

#[derive(Default)]
pub struct TenantRuns {
    /// Whether a G is carrying out the tenant's runs. Only that G takes from `waiting`.
    is_busy: bool,
    /// At most one occurrence of each expression, oldest first.
    waiting: VecDeque<RunOffer>,
    stats: CronStats,
}

/// A tenant's figures. The supervisor keeps them, so they outlast evictions and worker processes.
#[derive(Clone, Default, Serialize)]
pub struct CronStats {
    pub crons: Vec<String>,
    /// The run that is going or is about to start, and those that wait for it.
    pub pending: u64,
    /// Occurrences and runs by hand, by their outcome.
    pub runs: BTreeMap<String, u64>,
    /// How long all runs have taken together.
    pub run_seconds: f64,
    /// How long after its time the last occurrence started.
    pub last_delay_seconds: Option<f64>,
    /// When a run last ended well, in seconds since 1970.
    pub last_success: Option<f64>,
    pub last_error: Option<String>,
}

impl TenantRuns {
    /// Makes the caller the one that carries out the tenant's runs, until [`next`](Self::next) returns `None`. Returns
    /// false if another G is that already.
    pub fn take_over(&mut self) -> bool {
        !std::mem::replace(&mut self.is_busy, true)
    }

    /// Queues an occurrence. Returns the earlier occurrence of the same expression that it replaces, if one still waits.
    /// The new one takes that one's place in the queue, so that no expression can be passed over for ever.
    pub fn push(&mut self, run: RunOffer) -> Option<RunOffer> {
        match self.waiting.iter_mut().find(|waiting| waiting.occurrence.cron == run.occurrence.cron) {
            Some(earlier) => Some(std::mem::replace(earlier, run)),
            None => {
                self.waiting.push_back(run);
                None
            }
        }
    }

    /// Takes the run that is to follow the one that has just ended.
    pub fn next(&mut self) -> Option<RunOffer> {
        let next = self.waiting.pop_front();
        self.is_busy = next.is_some();
        next
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    pub fn has_waiting(&self, cron: &str) -> bool {
        self.waiting.iter().any(|run| run.occurrence.cron == cron)
    }

    /// Counts an occurrence that is over, whether it ran or not. `now` is in milliseconds since 1970.
    pub fn count(&mut self, outcome: &RunOutcome, now: i64) {
        *self.stats.runs.entry(outcome.outcome.clone()).or_default() += 1;
        if outcome.is_ok() {
            self.stats.last_success = Some(now as f64 / 1e3);
        }
        self.stats.last_error.clone_from(&outcome.error);
    }

    /// Notes the times of a run that has started, in milliseconds. A run by hand has no `delay`.
    pub fn count_times(&mut self, delay: Option<i64>, duration: i64) {
        self.stats.run_seconds += duration.max(0) as f64 / 1e3;
        self.stats.last_delay_seconds =
            delay.map(|delay| delay as f64 / 1e3).or(self.stats.last_delay_seconds);
    }

    pub fn stats(&self, crons: Vec<String>) -> CronStats {
        CronStats {
            crons,
            pending: u64::from(self.is_busy) + self.waiting.len() as u64,
            ..self.stats.clone()
        }
    }
}

#[cfg(test)]
#[test]
fn only_the_latest_occurrence_of_each_expression_waits_for_a_long_run() {
    use crate::dispatch::Occurrence;
    use crate::serve::cron::RunOrigin;

    let mut runs = TenantRuns::default();
    assert!(runs.take_over());
    let replaced = [("a", 1), ("b", 1), ("a", 2), ("a", 3)].map(|(cron, time)| {
        let occurrence = Occurrence { cron: cron.into(), time };
        let run = RunOffer { id: 0, tenant: String::new(), occurrence, origin: RunOrigin::Settings };
        runs.push(run).map(|replaced| replaced.occurrence.time)
    });
    assert_eq!(replaced, [None, None, Some(1), Some(2)]);
    for expected in [("a", 3), ("b", 1)] {
        let Occurrence { cron, time } = runs.next().unwrap().occurrence;
        assert_eq!((&*cron, time), expected);
        assert!(!runs.take_over());
    }
    assert!(runs.next().is_none() && runs.take_over());
}
