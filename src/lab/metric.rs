//! The figures that are read from a run, and how each is named and shown.

use serde::Serialize;

use super::histogram::Histogram;
use super::run::Run;

/// A figure of one run. Times are in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Metric {
    /// Tasks finished in a second.
    Throughput,
    /// This percentile of the time from arrival to the first turn.
    Delay(f64),
    /// The mean time from arrival to finish.
    MeanLatency,
    /// This percentile of the time from arrival to finish.
    Latency(f64),
    /// The part of the tasks that missed their deadline.
    Missed,
    /// How many tasks had not finished when the run ended.
    Unfinished,
    /// How long a program ran.
    RunTime,
    /// Jain's index, over groups, of the time that each had on the Ps divided by the time that an ideal weighted
    /// scheduler owed it while it could run. It is 1 at best, and 1/n when one of n groups has it all.
    Fairness,
    /// The part of the Ps' time that went to turns.
    Utilisation,
    /// Steals in a second.
    Steals,
    /// Migrations between Ps in a second.
    Migrations,
    /// Preemptions in a second.
    Preemptions,
    /// The 99th percentile of how late jobs were handed to the real scheduler.
    Lateness,
}

/// A metric over the repeats.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Spread {
    /// The middle value.
    pub median: f64,
    /// The least value.
    pub min: f64,
    /// The greatest value.
    pub max: f64,
    /// The value in each repeat that has one.
    pub runs: Vec<f64>,
}

impl Metric {
    pub(super) const OF_RUN: [Self; 9] = [
        Self::Throughput,
        Self::Unfinished,
        Self::RunTime,
        Self::Fairness,
        Self::Utilisation,
        Self::Steals,
        Self::Migrations,
        Self::Preemptions,
        Self::Lateness,
    ];

    pub(super) const OF_CLASS: [Self; 9] = [
        Self::Throughput,
        Self::Delay(50.0),
        Self::Delay(99.0),
        Self::MeanLatency,
        Self::Latency(50.0),
        Self::Latency(99.0),
        Self::Latency(100.0),
        Self::Missed,
        Self::Unfinished,
    ];

    /// The metric's value in one run, for one class or for all. `None` where the metric has no meaning.
    pub fn of(self, run: &Run, class: Option<&str>) -> Option<f64> {
        let tally = || run.tally(class);
        let rate =
            |count: u64| count as f64 * 1e9 / run.window.end.saturating_sub(run.window.start).max(1) as f64;
        let percentile = |times: &Histogram, percent| times.percentile(percent).map(|time| time as f64);
        match self {
            Self::Throughput => Some(rate(tally().completions)),
            Self::Delay(percent) => percentile(&tally().delay, percent),
            Self::MeanLatency => tally().latency.mean(),
            Self::Latency(percent) => percentile(&tally().latency, percent),
            Self::Missed => tally().missed.map(|missed| missed as f64 / tally().latency.count() as f64),
            Self::Unfinished => Some(tally().unfinished as f64),
            Self::RunTime => run.exited.map(|time| time as f64),
            Self::Fairness => run.fairness,
            Self::Utilisation => Some(run.utilisation),
            Self::Steals => Some(rate(run.steals)),
            Self::Migrations => Some(rate(run.migrations)),
            Self::Preemptions => Some(rate(run.preemptions)),
            Self::Lateness => percentile(&run.lateness, 99.0),
        }
    }

    pub(super) fn label(self) -> String {
        match self {
            Self::Throughput => "throughput",
            Self::Delay(percent) => return format!("queue delay p{percent}"),
            Self::MeanLatency => "latency mean",
            Self::Latency(100.0) => "latency max",
            Self::Latency(percent) => return format!("latency p{percent}"),
            Self::Missed => "deadlines missed",
            Self::Unfinished => "unfinished",
            Self::RunTime => "run time",
            Self::Fairness => "fairness",
            Self::Utilisation => "utilisation",
            Self::Steals => "steals",
            Self::Migrations => "migrations",
            Self::Preemptions => "preemptions",
            Self::Lateness => "release lag p99",
        }
        .into()
    }

    /// The metric's name in JSON.
    pub(super) fn key(self) -> String {
        self.label().replace(' ', "_") + self.unit().0
    }

    pub(super) fn show(self, value: f64) -> String {
        self.unit().1(value)
    }

    /// The suffix of the metric's JSON name, and the function that formats its values.
    fn unit(self) -> (&'static str, fn(f64) -> String) {
        match self {
            Self::Throughput | Self::Steals | Self::Migrations | Self::Preemptions => {
                ("_per_s", |rate| scaled(rate, &["/s", "k/s", "M/s"]))
            }
            Self::Delay(_) | Self::MeanLatency | Self::Latency(_) | Self::RunTime | Self::Lateness => {
                ("_ns", time)
            }
            Self::Missed | Self::Utilisation => ("", percent),
            Self::Unfinished => ("", |count| format!("{count}")),
            Self::Fairness => ("", |index| format!("{index:.3}")),
        }
    }
}

impl Spread {
    pub(super) fn of(runs: Vec<f64>) -> Option<Self> {
        let mut sorted = runs.clone();
        sorted.sort_by(f64::total_cmp);
        let min = *sorted.first()?;
        let max = *sorted.last()?;
        Some(Self {
            median: sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]),
            min,
            max,
            runs,
        })
    }

    /// Half the range, as a percentage of the range's middle.
    pub(super) fn show(&self) -> String {
        if self.runs.len() < 2 || self.max == 0.0 {
            return String::new();
        }
        format!("±{:.0}%", 100.0 * (self.max - self.min) / (self.max + self.min))
    }
}

pub fn time(nanos: f64) -> String {
    scaled(nanos, &[" ns", " µs", " ms", " s"])
}

pub fn percent(part: f64) -> String {
    scaled(part * 100.0, &["%"])
}

/// Formats `value` to about three digits, in the most suitable of `units`. Each unit is a thousand times the previous
/// one.
fn scaled(value: f64, units: &[&str]) -> String {
    if value >= 999.5 && units.len() > 1 {
        return scaled(value / 1000.0, &units[1..]);
    }
    let decimals = [10.0, 100.0].iter().filter(|&&limit| value < limit).count();
    let scale = 10f64.powi(decimals as i32);
    format!("{}{}", (value * scale).round() / scale, units[0])
}
