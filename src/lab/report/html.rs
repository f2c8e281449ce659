//! A report as one page, which has no script and loads nothing.

use super::plot::{Axis, Plot};
use super::{Point, Report, Row, markup, ps, spread, timeline};
use crate::lab::metric::{percent, time};
use crate::lab::{Histogram, Metric, Run};

const STYLE: &str = include_str!("style.css");
const P99: Metric = Metric::Latency(99.0);

impl Report {
    /// A self-contained page with the tables, plots of latency, and a timeline.
    pub fn html(&self) -> String {
        let title = markup(&self.subject);
        let settings = self.settings();
        let notes: String = self.notes().map(|note| format!("<p class=note>{note}</p>")).collect();
        let pictures = self.points.last().map(|last| {
            let place = last.title();
            let tails = last.classes().into_iter().map(|class| tail(last, class)).collect();
            let lead =
                format!("The part of each class that took at least this long, over all repeats, at {place}.");
            let shown = format!("Who had each P after the warm-up, in the first repeat, at {place}.");
            self.sweeps(last)
                + &self.plots("Latency", &lead, tails)
                + &section("Timeline", &shown, &(legend(last.classes()) + &timeline::draw(last)))
        });
        let tables: String = self.points.iter().map(table).collect();
        format!(
            "<!doctype html>\n<html lang=en><head><meta charset=utf-8>\
             <meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">\
             <meta name=viewport content=\"width=device-width, initial-scale=1\">\
             <title>{title} · isoproc lab</title><style>\n{STYLE}</style></head>\n\
             <body><header><p>isoproc lab</p><h1>{title}</h1><p>{settings}</p>{notes}</header>\n{}{}</body></html>\n",
            pictures.unwrap_or_default(),
            section(
                "Figures",
                "The best of a row is marked where its range is clear of the worst's.",
                &tables
            ),
        )
    }

    /// Latency against each setting that was swept, with the other at its last value.
    fn sweeps(&self, last: &Point) -> String {
        let sweep = |title, lead: &str, x: Axis, place: &dyn Fn(&Point) -> Option<f64>| {
            let points: Vec<_> =
                self.points.iter().filter_map(|point| Some((place(point)?, point))).collect();
            if points.len() < 2 {
                return String::new();
            }
            let plot = |class| {
                let line = |column: usize| {
                    let p99 = |point: &Point| Some(spread(&point.runs[column].1, P99, Some(class))?.median);
                    points.iter().filter_map(|&(x, point)| Some((x, p99(point)?))).collect()
                };
                let y = Axis { label: "latency p99", show: time, base: Some(10.0) };
                Plot { title: class, x, y, lines: (0..last.runs.len()).map(line).collect(), has_dots: true }
            };
            self.plots(title, lead, last.classes().into_iter().map(plot).collect())
        };
        let load = Axis { label: "load", show: percent, base: None };
        let procs = Axis { label: "processors", show: |count| count.to_string(), base: Some(2.0) };
        let lead = format!("On {}.", ps(last.procs.get()));
        sweep("Latency against load", &lead, load, &|point| point.load.filter(|_| point.procs == last.procs))
            + &sweep("Latency against the number of Ps", "At the last load.", procs, &|point| {
                (point.load == last.load).then_some(point.procs.get() as f64)
            })
    }

    fn plots(&self, title: &str, lead: &str, plots: Vec<Plot>) -> String {
        let names: Vec<_> = self.experiment.contenders.iter().map(|contender| &*contender.name).collect();
        let plots: String = plots.into_iter().map(|plot| plot.draw(&names)).collect();
        section(title, lead, &format!("{}<div class=plots>{plots}</div>", legend(names)))
    }
}

fn section(title: &str, lead: &str, content: &str) -> String {
    format!("<section><h2>{title}</h2><p>{lead}</p>{content}</section>\n")
}

fn legend(names: Vec<&str>) -> String {
    let item = |(index, name)| format!("<li class=c{index}>{}</li>", markup(name));
    format!("<ul class=legend>{}</ul>", names.into_iter().enumerate().map(item).collect::<String>())
}

fn tail<'a>(point: &Point, class: &'a str) -> Plot<'a> {
    let line = |(_, runs): &(String, Vec<Run>)| {
        let mut times = Histogram::default();
        for run in runs {
            times.merge(&run.tally(Some(class)).latency);
        }
        let total = times.count();
        let mut faster = 0;
        let step = |(time, count)| {
            faster += count;
            (time as f64, (total - faster + count) as f64 / total as f64)
        };
        times.buckets().map(step).collect()
    };
    Plot {
        title: class,
        x: Axis { label: "latency", show: time, base: Some(10.0) },
        y: Axis {
            label: "at least this slow",
            show: |part| format!("{}%", (part * 100.0) as f32),
            base: Some(10.0),
        },
        lines: point.runs.iter().map(line).collect(),
        has_dots: false,
    }
}

fn table(point: &Point) -> String {
    let heads: String = point.runs.iter().map(|(name, _)| format!("<th>{}</th>", markup(name))).collect();
    let body = |(class, rows): (Option<&str>, Vec<Row>)| {
        let class = class.map_or("overall".into(), markup);
        let columns = point.runs.len() + 1;
        format!(
            "<tbody><tr><th colspan={columns}>{class}</th></tr>{}</tbody>",
            rows.iter().map(row).collect::<String>()
        )
    };
    let bodies: String = point.sections().map(body).collect();
    format!(
        "<div class=scroll><table><thead><tr><th>{}</th>{heads}</tr></thead>{bodies}</table></div>\n",
        point.title()
    )
}

fn row((metric, cells): &Row) -> String {
    let is_cost =
        matches!(metric, Metric::Delay(_) | Metric::MeanLatency | Metric::Latency(_) | Metric::Missed);
    let mut ranked: Vec<_> = cells.iter().flatten().filter(|_| is_cost).collect();
    ranked.sort_by(|a, b| a.median.total_cmp(&b.median));
    let best = ranked.first().zip(ranked.last()).filter(|(best, worst)| best.max < worst.min);
    let cells = cells.iter().map(|cell| {
        let Some(spread) = cell else { return "<td>–<small></small></td>".into() };
        let mark =
            if best.is_some_and(|(best, _)| best.median == spread.median) { " class=best" } else { "" };
        let median = metric.show(spread.median);
        let min = metric.show(spread.min);
        let max = metric.show(spread.max);
        format!("<td{mark} title=\"{min} to {max}\">{median}<small>{}</small></td>", spread.show())
    });
    format!("<tr><td>{}</td>{}</tr>", metric.label(), cells.collect::<String>())
}
