//! Tracking and correcting a long 16-bit movie, from ordinary host memory to ordinary host memory, beside suite2p.

use std::f32::consts::PI;
use std::time::Instant;

use imagekit::Engine;
use imagekit::drift::{Correction, Drift, Model, Options, Tracker};
use imagekit::ndarray::{Array3, Array4, ArrayViewMut2, Axis, Zip, s};
use imagekit::register::Method;

use crate::pairs::Scene;
use crate::peers;
use crate::table::Table;

const SIDE: usize = 512;
const WARM_UP_FRAMES: usize = 200;
/// The motion that is left is judged in about so many frames, this far from their edges.
const JUDGED: usize = 100;
const MARGIN: usize = 32;
/// Places are stored in these fractions of a pixel, from so many pixels before the frame.
const COUNTS_PER_PIXEL: usize = 32;
const BEFORE: f32 = 64.0;
/// The deviations, in pixels, of a frame's jump, two waves down its rows, one along them, and a bulge.
const WOBBLE: [f32; 5] = [3.0, 1.2, 0.5, 0.6, 0.8];
const JUMPS: [f32; 5] = [3.0, 0.0, 0.0, 0.0, 0.0];

/// How much of each of those a frame has, along y and x.
type Motion = [[f32; 5]; 2];

pub fn run(engine: &Engine, python: Option<&str>, count: usize) -> anyhow::Result<()> {
    let title = format!("{count} frames of {SIDE}×{SIDE}, host to host");
    let mut table =
        Table::new(&title, ["frames a second", "times suite2p", "RMS motion left, px", "frames marked"]);
    for (name, model, deviations) in
        [("piecewise", Model::Piecewise, WOBBLE), ("translation", Model::Translation, JUMPS)]
    {
        let step = count.div_ceil(JUDGED);
        let (movie, places) = make(count, step, deviations);
        let mut ours = Vec::new();
        let ways = [
            ("in place", Method::Robust, true),
            ("into a new array", Method::Robust, false),
            ("in place, `fast`", Method::Fast, true),
        ];
        for (way, method, is_in_place) in ways {
            let row = format!("{name}, {way}");
            let mut tracker = Tracker::new(engine, Options::new().model(model).method(method))?;
            // As the peer is timed: once, after the first frames to warm up.
            drop(tracker.steady(movie.slice(s![..count.min(WARM_UP_FRAMES), .., ..]))?);
            let mut frames = if is_in_place {
                Zip::from(&movie).par_map_collect(|&pixel| pixel)
            } else {
                Array3::default((0, 0, 0))
            };
            let start = Instant::now();
            let drift;
            match is_in_place {
                true => drift = tracker.steady_in_place(&mut frames)?,
                false => (drift, frames) = tracker.steady(&movie)?,
            }
            let seconds = start.elapsed().as_secs_f64();
            drop(frames);
            let (error, marked) = (left(&drift, &places, step)?, drift.marked().count());
            eprintln!("{row}: {seconds:.3} s, {error:.4} px left, {marked} frames marked");
            for (column, value) in [(0, count as f64 / seconds), (2, error), (3, marked as f64)] {
                table.set(&row, column, value);
            }
            ours.push((row, seconds));
        }
        let Some(python) = python else { continue };
        let arguments = [
            count,
            SIDE,
            step,
            usize::from(model == Model::Piecewise),
            COUNTS_PER_PIXEL,
            MARGIN,
            WARM_UP_FRAMES,
        ];
        let inputs = [movie.as_slice(), places.as_slice()]
            .map(|all| bytemuck::cast_slice(all.expect("in standard layout")));
        let found = peers::run(python, include_str!("../peers/motion.py"), &arguments, &inputs)?;
        let row = if model == Model::Piecewise { "suite2p, nonrigid" } else { "suite2p, rigid" };
        let (theirs, error) = (found[0].1, found[1].1);
        eprintln!("{row}: {theirs:.3} s, {error:.4} px left");
        table.set(row, 0, count as f64 / theirs);
        table.set(row, 2, error);
        ours.iter().for_each(|(row, seconds)| table.set(row, 1, theirs / seconds));
    }
    println!("{table}");
    Ok(())
}

/// A movie, and as `[axis, frame, y, x]` the place in the scene of each pixel of every `step`th frame.
fn make(count: usize, step: usize, deviations: [f32; 5]) -> (Array3<u16>, Array4<u16>) {
    let random = &mut fastrand::Rng::with_seed(0);
    let scene = Scene::new([SIDE; 2], random);
    // The sum of three uniform numbers is nearly normal, and bounded.
    let mut normal = || 2.0 * (random.f32() + random.f32() + random.f32() - 1.5);
    let motions: Vec<Motion> =
        (0..count).map(|_| [deviations; 2].map(|all| all.map(|each| each * normal()))).collect();
    let waves: Vec<_> = (0..SIDE).map(|at| (PI * at as f32 / SIDE as f32).sin_cos()).collect();
    let place = |t: usize, axis: usize, y: usize, x: usize| {
        let ([jump, slow, quick, across, bulge], (sin_y, cos_y), (sin_x, cos_x)) =
            (motions[t][axis], waves[y], waves[x]);
        let slide = slow * cos_y + quick * (cos_y * cos_y - sin_y * sin_y);
        [y, x][axis] as f32 + jump + slide + across * cos_x + bulge * sin_y * sin_x
    };
    let mut movie = Array3::zeros((count, SIDE, SIDE));
    Zip::indexed(movie.outer_iter_mut()).par_for_each(|t, mut frame: ArrayViewMut2<'_, u16>| {
        let mut noise = fastrand::Rng::with_seed(t as u64).fork();
        for ((y, x), pixel) in frame.indexed_iter_mut() {
            *pixel = (2000.0
                + scene.at(place(t, 1, y, x), place(t, 0, y, x))
                + 500.0 * (noise.f32() - noise.f32())) as u16;
        }
    });
    let stored =
        |(axis, n, y, x)| ((place(n * step, axis, y, x) + BEFORE) * COUNTS_PER_PIXEL as f32).round() as u16;
    (movie, Array4::from_shape_fn((2, count.div_ceil(step), SIDE, SIDE), stored))
}

/// The RMS by which the places still move once they are corrected.
fn left(drift: &Drift, places: &Array4<u16>, step: usize) -> anyhow::Result<f64> {
    let (mut corrected, correction) = (places.clone(), Correction::new(drift));
    for (axis, n) in (0..2).flat_map(|axis| (0..places.dim().1).map(move |n| (axis, n))) {
        let plane = s![axis, n, .., ..];
        correction.apply_frame_into(
            &Engine::cpu(),
            n * step,
            places.slice(plane),
            corrected.slice_mut(plane),
        )?;
    }
    let inner = corrected.slice(s![.., .., MARGIN..SIDE - MARGIN, MARGIN..SIDE - MARGIN]).mapv(f64::from);
    Ok((2.0 * inner.var_axis(Axis(1), 0.0).mean().unwrap_or(0.0)).sqrt() / COUNTS_PER_PIXEL as f64)
}
