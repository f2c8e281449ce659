//! A timeline for each contender, with a track for each P, in SVG.

use super::plot::round_step;
use super::{Point, markup};
use crate::lab::Run;
use crate::lab::metric::time;
use crate::lab::recorder::TIMELINE_PROCS;

const LEFT: f64 = 34.0;
const WIDTH: f64 = 936.0;
const TRACK: usize = 20;

pub fn draw(point: &Point) -> String {
    let runs = || point.runs.iter().filter_map(|(name, runs)| Some((name, runs.first()?)));
    // All contenders share one time scale, so that their timelines can be compared.
    let length = runs().map(|(_, run)| run.timeline_end.saturating_sub(run.window.start)).min();
    let length = length.unwrap_or_default().max(1) as f64;
    let shown = point.procs.get().min(TIMELINE_PROCS);
    let part = if shown < point.procs.get() { format!(" (the first {shown} Ps)") } else { String::new() };
    let figure = |(name, run)| {
        format!(
            "<figure class=timeline><figcaption>{}{part}</figcaption><svg role=img viewBox='0 0 1000 {}'>{}{}</svg></figure>\n",
            markup(name),
            shown * TRACK + 16,
            frame(shown, length),
            slices(run, &point.classes(), shown, length),
        )
    };
    runs().map(|(name, run)| figure((name.as_str(), run))).collect()
}

fn frame(tracks: usize, length: f64) -> String {
    let track = |p| {
        let y = p * TRACK;
        format!(
            "<rect class=idle x={LEFT} y={y} width={WIDTH} height='17'/><text class=end x=28 y={y} dy=13>P{p}</text>"
        )
    };
    let step = round_step(length);
    let tick = |tick| {
        let at = f64::from(tick) * step;
        format!("<text x={:.1} y={}>{}</text>", LEFT + at / length * WIDTH, tracks * TRACK + 12, time(at))
    };
    (0..tracks).map(track).chain((0..=(length / step) as u32).map(tick)).collect()
}

fn slices(run: &Run, classes: &[&str], tracks: usize, length: f64) -> String {
    let place = |at: u64| ((at - run.window.start) as f64 / length).min(1.0) * WIDTH;
    let mut slices: Vec<_> =
        run.timeline.iter().filter(|slice| slice.p < tracks && place(slice.time.start) < WIDTH).collect();
    // Short turns are widened to be seen, and go on top.
    slices.sort_by_key(|slice| std::cmp::Reverse(slice.time.end - slice.time.start));
    let rectangles = slices.into_iter().map(|slice| {
        let name = &run.classes[slice.class].name;
        let colour = classes.iter().take_while(|&class| class != name).count();
        let start = place(slice.time.start);
        let end = place(slice.time.end);
        format!(
            "<rect class=c{colour} x={:.1} y={} width={:.1} height=17><title>{}: {}</title></rect>",
            LEFT + start,
            slice.p * TRACK,
            (end - start - 0.4).max(0.7),
            markup(name),
            time((slice.time.end - slice.time.start) as f64),
        )
    });
    rectangles.collect()
}
