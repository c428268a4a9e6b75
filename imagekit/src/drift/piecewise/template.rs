//! The image that frames are held against, and what each of its patches can tell of a movement.
//!
//! If a frame is the template `T` moved by a small δ, a patch's slope `b = Σ g · (f − T)` is `S δ` with `S = Σ g ∇Tᵀ`, and has the
//! covariance `σ² G` with `G = Σ g gᵀ`. So its score is `S G⁻¹ b / σ²`, and its information `S G⁻¹ S / σ²`. The template's own noise is
//! known from the difference of its two halves, and is taken out of `S`. The gradient `g` is smoothed for as long as that adds information,
//! and further in patches whose content is [`faint`].

use std::ops::Range;

use glam::{Mat3A, Vec3A};
use imagekit_core::engine::{Backend, PatchSums, Patches, Store};
use imagekit_core::executor::{check_cancelled, is_cancelled, zeros};
use imagekit_core::{Size, volume};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lattice::Lattice;
use super::spots::Spots;
use super::{faint, grid};
use crate::{Buffer, Region, Result, SampleType, Shape};

/// A patch is empty unless this share of its gradient's energy is not noise. Noise alone reaches it in a few patches of a hundred.
const CONTENT: f32 = 0.3;
/// The most passes of smoothing, each twice as wide as the last. Four make a bell with a sigma of 6.5 pixels.
const MOST_PASSES: usize = 4;
/// So many are tried on faint content. A wider bell would mostly see that of other patches.
const FAINT_PASSES: usize = 3;
/// So many suit a single frame, whose noise is unknown and which others may be some pixels from.
const SEED_PASSES: usize = 2;

/// For each pixel, a sum of frames and their number.
pub(super) type Sums = Vec<[f32; 2]>;
/// The gradient of the template, and that of its noise.
type Gradients = [[f32; 3]; 2];

/// What a patch tells, for noise of variance 1. All is 0 if it is empty.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Response {
    /// Its valid pixels.
    pub count: f32,
    /// `S G⁻¹`.
    pub to_score: Mat3A,
    /// `S G⁻¹ S`.
    pub information: Mat3A,
    /// The traces of `S` with the template's noise, and of that noise's share. An empty patch has them too.
    pub energy: [f32; 2],
    /// Whether its content shows only in a smoother gradient than that of the others.
    pub is_faint: bool,
    /// The sum of the squares of the template's noise.
    pub noise: f32,
    /// With what factor each of the template's frames is in it.
    pub share: f32,
}

impl Response {
    pub const EMPTY: Self = Self {
        count: 0.0,
        to_score: Mat3A::ZERO,
        information: Mat3A::ZERO,
        energy: [0.0; 2],
        is_faint: false,
        noise: 0.0,
        share: 0.0,
    };

    pub fn is_empty(&self) -> bool {
        trace(self.information) <= 0.0
    }
}

pub(super) struct Template {
    pub size: Size,
    /// With a mean of 0 and a variance of 1, and NaN where no frame reaches.
    pub pixels: Vec<f32>,
    /// Those and their gradient, where the engine reads them.
    pub on_engine: Box<dyn Store>,
    pub spots: Spots,
    responses: Vec<Response>,
    patch: Size,
}

/// A template that is all on the host.
#[derive(Serialize, Deserialize)]
pub(super) struct Packed {
    pixels: Vec<f32>,
    image: Buffer,
    responses: Vec<Response>,
    patch: Size,
}

impl Packed {
    pub fn unpack(self, backend: &dyn Backend) -> Result<Template> {
        let (Self { pixels, image, responses, patch }, mut on_engine) = (self, backend.store()?);
        on_engine.reshape(image.shape, SampleType::F32)?;
        for (z, slice) in image.bytes.chunks(image.bytes.len() / image.shape.z).enumerate() {
            check_cancelled()?;
            on_engine.write(&Region { z: z..z + 1, ..image.shape.whole() }, slice)?;
        }
        let size = image.shape.size();
        let spots = Spots::new(
            Patches { size: patch, counts: [0, 1, 2].map(|axis| size[axis] / patch[axis]) },
            &responses,
        );
        Ok(Template { size, pixels, on_engine, spots, responses, patch })
    }
}

/// The mean and the standard deviation of the finite values of some pixels. The latter is 1 if they are all the same.
pub(in crate::drift) fn moments<T>(pixels: &[T], value: impl Fn(&T) -> f32) -> [f32; 2] {
    /// So many pixels tell both well enough.
    const ENOUGH: usize = 1 << 16;
    // An odd step meets every column of an image with an even width.
    let some = pixels.iter().step_by((pixels.len() / ENOUGH) | 1);
    let finite: Vec<_> = some.map(value).filter(|value| value.is_finite()).map(f64::from).collect();
    let count = finite.len().max(1) as f64;
    let mean = finite.iter().sum::<f64>() / count;
    let deviation = (finite.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt() as f32;
    [mean as f32, if deviation.is_normal() { deviation } else { 1.0 }]
}

impl Template {
    /// The mean of two halves of a movie, or a single image, of a `size` that is a whole number of patches.
    pub fn new(
        backend: &dyn Backend,
        lattice: &Lattice,
        size: Size,
        first: Sums,
        second: Option<Sums>,
    ) -> Result<Self> {
        let (is_single, [mut pixels, mut noise]) =
            (second.is_none(), [zeros(volume(size))?, zeros(volume(size))?]);
        pixels.par_iter_mut().zip(&mut noise).enumerate().with_min_len(size[0]).for_each(
            |(at, (pixel, noise))| {
                let ([a, n], [b, m]) = (first[at], second.as_ref().map_or([0.0; 2], |second| second[at]));
                *pixel = (a + b) / (n + m);
                *noise = if n * m > 0.0 { (a / n - b / m) * (n * m).sqrt() / (n + m) } else { 0.0 };
            },
        );
        let (patch, counts) =
            (lattice.patches.size, [0, 1, 2].map(|axis| size[axis] / lattice.patches.size[axis]));
        let of_frames = |number: usize| {
            let ([mut count, mut shares, mut squares], second) =
                ([0.0; 3], second.as_deref().unwrap_or_default());
            for at in
                rows(number, patch, size).flatten().filter(|&at| at < second.len() && pixels[at].is_finite())
            {
                (count, shares) = (count + 1.0, shares + (first[at][1] + second[at][1]).recip());
                squares += noise[at] * noise[at];
            }
            [squares, shares / f32::max(count, 1.0)]
        };
        let of_frames: Vec<[f32; 2]> = (0..volume(counts)).into_par_iter().map(of_frames).collect();
        drop((first, second));
        let [mean, deviation] = moments(&pixels, |&pixel| pixel);
        let both = pixels.par_chunks_mut(size[0]).zip(noise.par_chunks_mut(size[0]));
        both.filter(|_| !is_cancelled()).for_each(|(pixels, noise)| {
            pixels.iter_mut().for_each(|pixel| *pixel = (*pixel - mean) / deviation);
            noise.iter_mut().for_each(|noise| *noise /= deviation);
        });

        let exact = gradients([&pixels, &noise], size, lattice.components)?;
        drop(noise);
        let respond = |used: &[Gradients]| responses(&pixels, [used, &exact], size, &lattice.patches);
        let total = |all: &[Response]| all.iter().map(|each| f64::from(trace(each.information))).sum::<f64>();
        let (mut used, mut found, mut passes) = (None::<Vec<Gradients>>, respond(&exact), 0);
        for pass in 0..if is_single { SEED_PASSES } else { MOST_PASSES } {
            let smoother = smoothed(used.as_ref().unwrap_or(&exact), size, 1 << pass)?;
            let tried = respond(&smoother);
            if !is_single && total(&tried) <= total(&found) {
                break;
            }
            (used, found, passes) = (Some(smoother), tried, pass + 1);
        }
        check_cancelled()?;

        let (common, plane) = (used.as_ref().unwrap_or(&exact), size[0] * size[1]);
        let mut image =
            Buffer::zeros(Shape { c: 1 + lattice.components, ..Shape::of(size) }, SampleType::F32)?;
        let channels = image.shape.c;
        bytemuck::cast_slice_mut::<_, f32>(&mut image.bytes)
            .par_chunks_mut(plane)
            .enumerate()
            .filter(|_| !is_cancelled())
            .for_each(|(number, out)| {
                let start = number / channels * plane;
                match number % channels {
                    0 => out.copy_from_slice(&pixels[start..][..plane]),
                    c => out
                        .iter_mut()
                        .zip(&common[start..])
                        .for_each(|(out, [gradient, _])| *out = gradient[c - 1]),
                }
            });

        let seem_empty = Vec::from_iter(found.iter().map(|each| each.is_empty() && each.count > 0.0));
        let has_any = !is_single && seem_empty.contains(&true);
        for pass in (passes..FAINT_PASSES).filter(|_| has_any) {
            let smoother = smoothed(used.as_ref().unwrap_or(&exact), size, 1 << pass)?;
            let (tried, samples) = (respond(&smoother), bytemuck::cast_slice_mut::<_, f32>(&mut image.bytes));
            for number in faint::with_content(&seem_empty, &tried, pass + 1, [patch, counts]) {
                if trace(tried[number].information) > trace(found[number].information) {
                    found[number] = Response { is_faint: true, ..tried[number] };
                    for at in rows(number, patch, size).flatten() {
                        let first = at / plane * channels * plane + at % plane;
                        (1..channels).for_each(|c| samples[first + c * plane] = smoother[at][0][c - 1]);
                    }
                }
            }
            used = Some(smoother);
        }
        drop((used, exact));
        for (response, [squares, share]) in found.iter_mut().zip(of_frames) {
            (response.noise, response.share) = (squares / deviation / deviation, share / deviation);
        }

        Packed { pixels, image, responses: found, patch }.unpack(backend)
    }

    pub fn pack(&self) -> Result<Packed> {
        let (pixels, image) = (self.pixels.clone(), Buffer::of(self.on_engine.as_ref())?);
        Ok(Packed { pixels, image, responses: self.responses.clone(), patch: self.patch })
    }

    /// The responses of the patches of a window that begins at this `corner`.
    pub fn responses(&self, corner: Size, counts: Size) -> impl Iterator<Item = &Response> {
        let [left, top, front] = [0, 1, 2].map(|axis| corner[axis] / self.patch[axis]);
        let [across, down] = [0, 1].map(|axis| self.size[axis] / self.patch[axis]);
        (0..counts[1] * counts[2]).flat_map(move |row| {
            &self.responses[((front + row / counts[1]) * down + top + row % counts[1]) * across + left..]
                [..counts[0]]
        })
    }
}

pub(super) fn trace(matrix: Mat3A) -> f32 {
    matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z
}

/// Central differences over five pixels, or three where those are not all valid, or else 0.
fn gradients(images: [&[f32]; 2], size: Size, components: usize) -> Result<Vec<Gradients>> {
    let (mut all, strides) = (zeros::<Gradients>(volume(size))?, [1, size[0], size[0] * size[1]]);
    all.par_chunks_mut(size[0]).enumerate().filter(|_| !is_cancelled()).for_each(|(row, out)| {
        for (x, out) in out.iter_mut().enumerate() {
            let (at, place) = (row * size[0] + x, [x, row % size[1], row / size[1]]);
            for axis in 0..if images[0][at].is_finite() { components } else { 0 } {
                let across = |step: usize| {
                    let (is_inside, by) =
                        (place[axis] >= step && place[axis] + step < size[axis], step * strides[axis]);
                    if !is_inside {
                        return [f32::NAN; 2];
                    }
                    [images[0][at + by] - images[0][at - by], images[1][at + by] - images[1][at - by]]
                };
                let (near, far) = (across(1), across(2));
                for side in 0..if near[0].is_finite() { 2 } else { 0 } {
                    out[side][axis] = if far[0].is_finite() {
                        (8.0 * near[side] - far[side]) / 12.0
                    } else {
                        0.5 * near[side]
                    };
                }
            }
        }
    });
    Ok(all)
}

/// Weights of ¼, ½ and ¼, so many pixels apart along x and y.
fn smoothed(gradients: &[Gradients], [width, height, _]: Size, step: usize) -> Result<Vec<Gradients>> {
    let mut all = zeros::<Gradients>(gradients.len())?;
    let mix = |out: &mut [f32], [before, own, after]: [&[f32]; 3]| {
        for (((out, before), own), after) in out.iter_mut().zip(before).zip(own).zip(after) {
            *out = 0.25 * (before + after) + 0.5 * own;
        }
    };
    let (terms, margin) =
        (size_of::<Gradients>() / size_of::<f32>(), step * size_of::<Gradients>() / size_of::<f32>());
    let rows = all.par_chunks_mut(width).enumerate().filter(|_| !is_cancelled());
    rows.for_each_init(
        || vec![0.0; width * terms + 2 * margin],
        |line, (row, out)| {
            let y = row % height;
            let of = |at: usize| bytemuck::cast_slice(&gradients[(row - y + at) * width..][..width]);
            mix(&mut line[margin..], [y.saturating_sub(step), y, (y + step).min(height - 1)].map(of));
            mix(bytemuck::cast_slice_mut(out), [0, margin, 2 * margin].map(|first| &line[first..]));
        },
    );
    Ok(all)
}

/// Where the rows of a patch lie among the pixels of an image of this `size`.
pub(super) fn rows(number: usize, patch: Size, size: Size) -> impl Iterator<Item = Range<usize>> {
    let place = grid::place(number, [0, 1, 2].map(|axis| size[axis] / patch[axis]));
    (0..patch[1] * patch[2]).map(move |row| {
        let (y, z) = (place[1] * patch[1] + row % patch[1], place[2] * patch[2] + row / patch[1]);
        let start = (z * size[1] + y) * size[0] + place[0] * patch[0];
        start..start + patch[0]
    })
}

/// Of every patch, for the gradient that is `used` and the `exact` one.
fn responses(
    pixels: &[f32],
    [used, exact]: [&[Gradients]; 2],
    size: Size,
    patches: &Patches,
) -> Vec<Response> {
    let (patch, counts) = (patches.size, [0, 1, 2].map(|axis| size[axis] / patches.size[axis]));
    let outer = |a: Vec3A, b: Vec3A| Mat3A::from_cols(a * b.x, a * b.y, a * b.z);
    let of_patch = |number: usize| {
        let ([mut count, mut t, mut tt], [mut g, mut d, mut gt, mut dt]) = ([0.0; 3], [Vec3A::ZERO; 4]);
        let [mut gg, mut gd, mut of_noise] = [Mat3A::ZERO; 3];
        for row in rows(number, patch, size).take(if is_cancelled() { 0 } else { usize::MAX }) {
            let all = pixels[row.clone()].iter().zip(&used[row.start..]).zip(&exact[row.start..]);
            for ((&pixel, used), exact) in all.filter(|((pixel, _), _)| pixel.is_finite()) {
                let (own, true_one) = (Vec3A::from_array(used[0]), Vec3A::from_array(exact[0]));
                (count, t, tt) = (count + 1.0, t + pixel, tt + pixel * pixel);
                (g, d, gt, dt) = (g + own, d + true_one, gt + own * pixel, dt + true_one * pixel);
                (gg, gd) = (gg + outer(own, own), gd + outer(own, true_one));
                of_noise += outer(Vec3A::from_array(used[1]), Vec3A::from_array(exact[1]));
            }
        }
        let empty = Response { count, ..Response::EMPTY };
        let square = tt - t * t / count;
        if count == 0.0 || square <= PatchSums::FLAT * tt {
            return empty;
        }
        // What a change of brightness or contrast would explain is left out, as it is from the slopes.
        let (gt, dt) = (gt - g * (t / count), dt - d * (t / count));
        let spread = gg - outer(g, g / count) - outer(gt, gt / square);
        let whole = gd - outer(g, d / count) - outer(gt, dt / square);
        let signal = ((whole - of_noise) + (whole - of_noise).transpose()) * 0.5;
        /// Keeps `G` invertible where nothing varies along an axis, and is far above its rounding.
        const RIDGE: f32 = 1e-3;
        let scale = trace(gg).recip();
        let to_score = signal * scale * (spread * scale + Mat3A::IDENTITY * RIDGE).inverse();
        let empty = Response { energy: [trace(whole), trace(of_noise)], ..empty };
        if trace(signal) > CONTENT * trace(whole).abs() && to_score.is_finite() {
            Response { to_score, information: to_score * signal, ..empty }
        } else {
            empty
        }
    };
    (0..volume(counts)).into_par_iter().map(of_patch).collect()
}
