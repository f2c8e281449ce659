//! Line plots, in SVG.

use std::ops::Range;

use super::markup;

/// Where the lines go, within a picture of 480 by 300.
const ACROSS: Range<f64> = 72.0..456.0;
const UP: Range<f64> = 254.0..10.0;

pub struct Plot<'a> {
    pub title: &'a str,
    pub x: Axis,
    pub y: Axis,
    /// One line for each contender.
    pub lines: Vec<Vec<(f64, f64)>>,
    pub has_dots: bool,
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub label: &'static str,
    pub show: fn(f64) -> String,
    /// The ratio between ticks, if the axis is logarithmic.
    pub base: Option<f64>,
}

/// An axis fitted to its values, from one round number to another.
struct Scale {
    ticks: Vec<f64>,
    warp: fn(f64) -> f64,
    pixels: Range<f64>,
}

impl Plot<'_> {
    pub fn draw(mut self, names: &[&str]) -> String {
        for line in &mut self.lines {
            line.retain(|&(x, y)| x > 0.0 && y > 0.0);
            line.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        let points = || self.lines.iter().flatten();
        let across = self.x.fit(points().map(|point| point.0), ACROSS);
        let up = self.y.fit(points().map(|point| point.1), UP);
        let Some((across, up)) = across.zip(up) else { return String::new() };
        let mut svg = String::new();
        for &tick in &across.ticks {
            let x = across.place(tick);
            let text = (self.x.show)(tick);
            svg += &format!(
                "<path class=grid d='M{x} {}V{}'/><text x={x} y=271>{text}</text>",
                UP.start, UP.end
            );
        }
        for &tick in &up.ticks {
            let y = up.place(tick);
            let text = (self.y.show)(tick);
            let Range { start, end } = ACROSS;
            svg += &format!(
                "<path class=grid d='M{start} {y}H{end}'/><text class=end x=66 y={y} dy=4>{text}</text>"
            );
        }
        for (index, (line, name)) in self.lines.iter().zip(names).enumerate() {
            let name = markup(name);
            let path: String =
                line.iter().map(|&(x, y)| format!("{},{} ", across.place(x), up.place(y))).collect();
            svg += &format!("<g class=c{index}><polyline points='{path}'><title>{name}</title></polyline>");
            for &(x, y) in line.iter().filter(|_| self.has_dots || line.len() == 1) {
                let tip = format!("{name}: {} at {}", (self.y.show)(y), (self.x.show)(x));
                svg += &format!(
                    "<circle cx={} cy={} r=3.5><title>{tip}</title></circle>",
                    across.place(x),
                    up.place(y)
                );
            }
            svg += "</g>";
        }
        format!(
            "<figure><figcaption>{}</figcaption><svg role=img viewBox='0 0 480 300'>{svg}<text x=264 y=293>{}</text>\
             <text transform='translate(11 132) rotate(-90)'>{}</text></svg></figure>\n",
            markup(self.title),
            self.x.label,
            self.y.label
        )
    }
}

impl Axis {
    fn fit(self, values: impl Iterator<Item = f64> + Clone, pixels: Range<f64>) -> Option<Scale> {
        let least = values.clone().reduce(f64::min)?;
        let most = values.reduce(f64::max)?;
        let Some(base) = self.base else {
            let step = round_step(most);
            let ticks = (0..=(most / step).ceil() as u32).map(|tick| f64::from(tick) * step).collect();
            return Some(Scale { ticks, warp: |value| value, pixels });
        };
        // Rounding must not add a tick beyond a value that is on one.
        let first = (least.log(base) + 1e-9).floor() as i32;
        let last = (most.log(base) - 1e-9).ceil() as i32;
        let ticks = (first..=last.max(first + 1)).map(|power| base.powi(power)).collect();
        Some(Scale { ticks, warp: f64::ln, pixels })
    }
}

impl Scale {
    fn place(&self, value: f64) -> f64 {
        let value = (self.warp)(value);
        let first = (self.warp)(self.ticks[0]);
        let last = (self.warp)(self.ticks[self.ticks.len() - 1]);
        let pixel =
            self.pixels.start + (value - first) / (last - first) * (self.pixels.end - self.pixels.start);
        (pixel * 10.0).round() / 10.0
    }
}

/// One, two or five times a power of ten, which divides `length` into six parts at most.
pub fn round_step(length: f64) -> f64 {
    let power = 10f64.powf((length / 6.0).log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power * 6.0 >= length).unwrap_or(10.0)
}
