//! Sums of deformed frames: with one another, and with a template.

use std::array::from_fn;

use imagekit_core::engine::{Overlay, PatchSums, Patches};
use imagekit_core::executor::{is_cancelled, until_cancelled};
use imagekit_core::{Sample, Shape, Size, vectorised, volume};
use rayon::prelude::*;

use super::LEAST_ROWS;
use super::sampler::{Kernel, Sampler};
use crate::resample::update;

const LANES: usize = Patches::LANES;
type Lanes = [f32; LANES];

/// Fills `out` with row `y`, `z` of a frame as it is laid on a template, with NaN outside.
fn laid_row<P: Sample<Real = f32>>(
    sampler: &mut Sampler<f32>,
    (frame, size): (&[P], Size),
    overlay: &Overlay,
    [y, z]: [usize; 2],
    out: &mut [f32],
) {
    let &Overlay { offset, gain, .. } = overlay;
    let read =
        |start: usize, line: &mut [f32]| update(line, &frame[start..], |_, pixel| pixel.to_real() - offset);
    sampler.locate(&overlay.deformation, Kernel::Lagrange, size, [out.len(), y, z]);
    update(out, sampler.interpolate(&read), |_, value| value * gain);
    sampler.outside().for_each(|run| out[run].fill(f32::NAN));
}

pub(crate) fn add_frames<P: Sample<Real = f32>>(
    (frames, size): (&[P], Size),
    overlays: &[Overlay],
    (sums, [width, height, _]): (&mut [[f32; 2]], Size),
) {
    sums.par_chunks_mut(width * LEAST_ROWS).enumerate().for_each(|(part, sums)| {
        let (mut sampler, mut values) = (Sampler::default(), vec![0.0; width]);
        for (frame, overlay) in until_cancelled(frames.chunks(volume(size)).zip(overlays)) {
            for (number, sums) in (part * LEAST_ROWS..).zip(sums.chunks_mut(width)) {
                laid_row(
                    &mut sampler,
                    (frame, size),
                    overlay,
                    [number % height, number / height],
                    &mut values,
                );
                update(sums, &values, |[sum, total], value| {
                    let (one, value) = if value.is_finite() { (1.0, value) } else { (0.0, 0.0) };
                    [sum + value, total + one]
                });
            }
        }
    });
}

pub(crate) fn patch_sums<P: Sample<Real = f32>>(
    (frames, size): (&[P], Size),
    overlays: &[Overlay],
    (template, shape): (&[f32], Shape),
    patches: &Patches,
    out: &mut [PatchSums],
) {
    let ([across, down, deep], [width, ..]) = (patches.counts, patches.window());
    let [patch_width, patch_height, patch_depth] = patches.size;
    let memory = || (Sampler::default(), vec![0.0; width * patch_height * patch_depth]);
    out.par_chunks_mut(across).enumerate().for_each_init(memory, |(sampler, values), (strip, out)| {
        if is_cancelled() {
            return;
        }
        let (t, strip) = (strip / (down * deep), strip % (down * deep));
        let (frame, overlay) = (&frames[t * volume(size)..][..volume(size)], &overlays[t]);
        let mut rows = Vec::with_capacity(patch_height * patch_depth);
        for (number, values) in values.chunks_mut(width).enumerate() {
            let y = strip % down * patch_height + number % patch_height;
            let z = strip / down * patch_depth + number / patch_height;
            laid_row(sampler, (frame, size), overlay, [y, z], values);
            let [left, top, front] = overlay.corner;
            // A template without a gradient along z lends that along y, whose sums are dropped.
            let channel = |c: usize| {
                (((front + z) * shape.c + c.min(shape.c - 1)) * shape.y + top + y) * shape.x + left
            };
            let [plain, x, y, z] = from_fn(|c| template[channel(c)..][..width].as_chunks().0);
            rows.push([values.as_chunks().0, plain, x, y, z]);
        }
        for (patch, out) in out.iter_mut().enumerate() {
            *out = vectorised(
                #[inline(always)]
                || of_patch(&rows, patch * patch_width / LANES..(patch + 1) * patch_width / LANES),
            );
            out.slopes[shape.c - 1..].fill(0.0);
        }
    });
}

/// The sums over some groups of lanes in rows of the frame, the template and its three gradients.
#[inline(always)]
fn of_patch(rows: &[[&[Lanes]; 5]], groups: std::ops::Range<usize>) -> PatchSums {
    let mut sums = [[0.0; LANES]; 15];
    for row in rows {
        for group in groups.clone() {
            let [f, t, x, y, z] = [row[0][group], row[1][group], row[2][group], row[3][group], row[4][group]];
            let mut is_valid = [false; LANES];
            for lane in 0..LANES {
                is_valid[lane] = (f[lane] + t[lane]).abs() < f32::INFINITY;
            }
            let (one, f, t) = (kept(&is_valid, [1.0; LANES]), kept(&is_valid, f), kept(&is_valid, t));
            add(&mut sums[0], &one, &one);
            add(&mut sums[1], &one, &f);
            add(&mut sums[2], &one, &t);
            add(&mut sums[3], &f, &f);
            add(&mut sums[4], &t, &t);
            add(&mut sums[5], &f, &t);
            for (first, gradient) in [(6, &x), (9, &y), (12, &z)] {
                add(&mut sums[first], gradient, &one);
                add(&mut sums[first + 1], gradient, &f);
                add(&mut sums[first + 2], gradient, &t);
            }
        }
    }
    let [count, f, t, ff, tt, ft, of_gradients @ ..] = sums.map(|lanes| lanes.iter().sum::<f32>());
    if count == 0.0 {
        return PatchSums::default();
    }
    let means = [f / count, t / count];
    let (squares, product) = ([ff - f * means[0], tt - t * means[1]], ft - f * means[1]);
    let gain = if squares[1] > PatchSums::FLAT * tt { product / squares[1] } else { 0.0 };
    let slopes = from_fn(|axis| {
        let [g, gf, gt] = of_gradients.as_chunks().0[axis];
        (gf - g * means[0]) - gain * (gt - g * means[1])
    });
    PatchSums { count, means, squares, product, slopes }
}

#[inline(always)]
fn kept(is_valid: &[bool; LANES], mut values: Lanes) -> Lanes {
    for lane in 0..LANES {
        values[lane] = if is_valid[lane] { values[lane] } else { 0.0 };
    }
    values
}

#[inline(always)]
fn add(sums: &mut Lanes, a: &Lanes, b: &Lanes) {
    for lane in 0..LANES {
        sums[lane] += a[lane] * b[lane];
    }
}
