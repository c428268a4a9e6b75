//! A chart of values over the frames, laid out for SVG.

use std::fmt::Write;

use super::COLOURS;

/// The width and height of the plotted area.
pub(super) const SIZE: [f64; 2] = [1000.0, 180.0];
/// A longer movie is drawn as the least and the greatest value in each of so many stretches, which keeps every spike.
const STRETCHES: usize = 1000;
/// About how many ticks an axis has, along the frames and along the values.
const TICKS: [f64; 2] = [10.0, 5.0];
/// Values that differ by less than this are drawn as level.
const LEAST_RANGE: f64 = 0.01;

pub(super) struct Chart {
    pub title: &'static str,
    pub lines: Vec<Line>,
    /// Places and labels, along the frames and along the values.
    pub ticks: [Vec<(f64, String)>; 2],
    /// The left edge and the width of each band of marked frames.
    pub bands: Vec<(f64, f64)>,
}

pub(super) struct Line {
    pub name: &'static str,
    pub colour: &'static str,
    /// As SVG lists them.
    pub points: String,
}

impl Chart {
    /// Each series has a name, and a value for each frame. The `marked` frames are in order.
    pub fn new(title: &'static str, series: &[(&'static str, Vec<f64>)], marked: &[usize]) -> Self {
        let count = series[0].1.len();
        let values =
            || series.iter().flat_map(|(_, values)| values).copied().filter(|value| value.is_finite());
        let [least, most] = [f64::min, f64::max].map(|pick| values().reduce(pick).unwrap_or(0.0));
        let margin = 0.05 * (most - least).max(LEAST_RANGE) + 0.5 * (LEAST_RANGE - (most - least)).max(0.0);
        let (least, most) = (least - margin, most + margin);
        let x = |frame: f64| SIZE[0] * (frame + 0.5) / count as f64;
        let y = |value: f64| SIZE[1] * (most - value) / (most - least);

        let line = |((name, values), colour): (&(&'static str, Vec<f64>), _)| {
            let mut points = String::new();
            for stretch in imagekit_core::chunks(0..count, count.div_ceil(STRETCHES).max(1)) {
                let (finite, order) = (stretch.filter(|&t| values[t].is_finite()), |a: &usize, b: &usize| {
                    values[*a].total_cmp(&values[*b])
                });
                let mut ends =
                    Vec::from_iter(finite.clone().min_by(order).into_iter().chain(finite.max_by(order)));
                ends.sort_unstable();
                ends.dedup();
                ends.into_iter().for_each(|t| _ = write!(points, "{:.1},{:.1} ", x(t as f64), y(values[t])));
            }
            Line { name, colour, points }
        };
        // Bands that would touch are one.
        let bands = marked.chunk_by(|&a, &b| a + 1 == b || x(b as f64) - x(a as f64) <= 1.0).map(|run| {
            let [left, right] = [run[0] as f64 - 0.5, run[run.len() - 1] as f64 + 0.5].map(x);
            (left, (right - left).max(1.0))
        });
        let last = count.saturating_sub(1) as f64;
        Self {
            title,
            lines: series.iter().zip(COLOURS).map(line).collect(),
            ticks: [
                ticks([0.0, last], (last / TICKS[0]).max(1.0), x),
                ticks([least, most], (most - least) / TICKS[1], y),
            ],
            bands: bands.collect(),
        }
    }
}

/// The multiples, between two values, of the least step from `rough` on that is 1, 2 or 5 times a power of ten.
fn ticks([least, most]: [f64; 2], rough: f64, place: impl Fn(f64) -> f64) -> Vec<(f64, String)> {
    let power = 10_f64.powf(rough.log10().floor());
    let step = [1.0, 2.0, 5.0]
        .map(|factor| factor * power)
        .into_iter()
        .find(|&step| step >= rough)
        .unwrap_or(10.0 * power);
    let decimals = (-step.log10() - 1e-9).ceil().max(0.0) as usize;
    let values = ((least / step).ceil() as i64..=(most / step).floor() as i64).map(|n| n as f64 * step);
    values.map(|value| (place(value), format!("{value:.decimals$}"))).collect()
}
