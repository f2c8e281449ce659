//! The results of an experiment, and what all their forms have in common.

mod csv;
mod html;
mod json;
mod plot;
mod terminal;
mod timeline;

use std::fmt::Write;

pub use csv::Csv;
use humantime::format_duration;

use super::experiment::Experiment;
use super::metric::{Metric, Spread, percent};
use super::run::Run;
use crate::sched::{Nanos, Procs};

/// A release lag above this means that the machine was busy. The kernel's own time slices explain only a few
/// milliseconds.
const BUSY_MACHINE_LAG: Nanos = 10_000_000;

/// The results of an experiment. It displays as a table for a terminal.
#[derive(Clone, Debug)]
pub struct Report {
    /// The name of what was run.
    pub subject: String,
    /// The settings of the experiment.
    pub experiment: Experiment,
    /// One point for each number of Ps and each load.
    pub points: Vec<Point>,
}

/// The runs at one number of Ps and one load.
#[derive(Clone, Debug, PartialEq)]
pub struct Point {
    /// The number of Ps.
    pub procs: Procs,
    /// The load, or `None` for the workload's own.
    pub load: Option<f64>,
    /// Each contender's name and repeats.
    pub runs: Vec<(String, Vec<Run>)>,
}

/// A metric, with a cell for each contender.
type Row = (Metric, Vec<Option<Spread>>);

impl Report {
    fn settings(&self) -> String {
        let Experiment { repeats, duration, warmup, seed, simulate, .. } = self.experiment;
        let duration = format_duration(duration);
        let warmup = format_duration(warmup);
        let mode = if simulate.is_some() { "Simulated" } else { "Real" };
        let bound = if self.is_program() { "up to " } else { "" };
        let mut text = format!("{mode}: {repeats} × {bound}{duration} after a warm-up of {warmup}");
        if !self.is_program() {
            _ = write!(text, ", seed {seed}");
        }
        text + if repeats > 1 { ". Medians, ± half the range." } else { "." }
    }

    /// What a reader must know before trusting the figures.
    fn notes(&self) -> impl Iterator<Item = &'static str> {
        let is_crowded = |point: &Point| point.procs.get() > num_cpus::get();
        let notes = [
            (self.is_program(), "Each task is one turn: from when a G can run until it next waits."),
            (
                self.is_program() && self.all_runs().any(|run| run.exited.is_none()),
                "The program was stopped at the end of the duration in some runs.",
            ),
            (
                self.all_runs().any(|run| run.classes.iter().any(|tally| tally.unfinished > 0)),
                "Some tasks were unfinished. Their latency counts only to the end of the run, and they have no queue delay.",
            ),
            (
                self.experiment.simulate.is_none() && self.points.iter().any(is_crowded),
                "There are more Ps than CPUs, so the kernel's scheduler shapes these figures too.",
            ),
            (
                self.all_runs().any(|run| run.lateness.percentile(99.0) > Some(BUSY_MACHINE_LAG)),
                "The machine was busy with other work: see the release lag. Try again when it is quiet, or simulate.",
            ),
        ];
        notes.into_iter().filter_map(|(applies, note)| applies.then_some(note))
    }

    fn is_program(&self) -> bool {
        self.all_runs().all(|run| run.load.is_none())
    }

    fn all_runs(&self) -> impl Iterator<Item = &Run> {
        self.points.iter().flat_map(Point::all_runs)
    }
}

impl Point {
    pub(super) fn new(experiment: &Experiment, procs: Procs, load: Option<f64>) -> Self {
        let runs = experiment.contenders.iter().map(|contender| (contender.name.clone(), Vec::new()));
        Self { procs, load, runs: runs.collect() }
    }

    /// A metric of the contender with this name, for one class or for all.
    pub fn get(&self, contender: &str, metric: Metric, class: Option<&str>) -> Option<Spread> {
        spread(&self.runs.iter().find(|(name, _)| name == contender)?.1, metric, class)
    }

    fn title(&self) -> String {
        let load = self.offered().map(|load| format!(", load {}", percent(load))).unwrap_or_default();
        format!("{}{load}", ps(self.procs.get()))
    }

    fn offered(&self) -> Option<f64> {
        self.all_runs().next()?.load
    }

    /// The names of the classes in all runs. Different runs of a program may find the classes in different orders.
    fn classes(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for tally in self.all_runs().flat_map(|run| &run.classes) {
            if !names.contains(&tally.name.as_str()) {
                names.push(tally.name.as_str());
            }
        }
        names
    }

    /// The table: each class's rows, then those of the whole. Rows that say nothing are left out.
    fn sections(&self) -> impl Iterator<Item = (Option<&str>, Vec<Row>)> {
        self.classes().into_iter().map(Some).chain([None]).map(|class| {
            let row =
                |metric| (metric, self.runs.iter().map(|(_, runs)| spread(runs, metric, class)).collect());
            let is_worth_showing = |(metric, cells): &Row| {
                cells
                    .iter()
                    .flatten()
                    .any(|cell| *metric != Metric::Unfinished || class.is_none() || cell.max > 0.0)
            };
            let metrics = if class.is_some() { Metric::OF_CLASS } else { Metric::OF_RUN };
            (class, metrics.into_iter().map(row).filter(is_worth_showing).collect())
        })
    }

    fn all_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().flat_map(|(_, runs)| runs)
    }
}

fn spread(runs: &[Run], metric: Metric, class: Option<&str>) -> Option<Spread> {
    Spread::of(runs.iter().filter_map(|run| metric.of(run, class)).collect())
}

fn ps(count: usize) -> String {
    format!("{count} {}", if count == 1 { "P" } else { "Ps" })
}

/// A name without the characters that command a terminal, break a line or reverse the text around them.
fn plain(name: &str) -> String {
    let is_command =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    name.chars().map(|c| if is_command(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// A name as the text of an element of HTML or SVG.
fn markup(name: &str) -> String {
    plain(name).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
