//! Estimating a fixed pattern, by what two halves of a sample agree on.

use imagekit_core::executor::{is_cancelled, until_cancelled};
use ndarray::{Axis, Zip};
use rayon::prelude::*;

use super::planes::{by_bands, combined, copied, mean_of, pixels, squared, update};
use super::{Plane, part};

/// The scales, in pixels, at which planes are tested for detail that they share.
const SCALES: [usize; 4] = [GRAIN, 1, 4, 16];
/// This one stands for the corner of the spectrum, which no optics pass.
pub(crate) const GRAIN: usize = 0;
/// A pattern that makes less than this fraction of the detail pulls a shift by less than a hundredth of a pixel.
const NEGLIGIBLE: f64 = 0.01;
/// Once it is known, a pattern is taken out down to this fraction, since whitening raises it where a lattice has no power.
const FAINT: f64 = 0.001;
/// The octaves of a pattern that are estimated, in pixels. What is coarser is shading, which whitening all but removes.
pub(crate) const STEPS: [usize; 5] = [1, 2, 4, 8, 16];
/// A detail is kept where its power is this many times that of the estimate's noise, which is not known exactly.
const OVER_NOISE: f32 = 1.5;

/// The finest scale, in pixels, at which most planes share detail with the one that is half of the sample away. There is then a
/// fixed pattern, unless the specimen has hardly moved.
pub(crate) fn shared_detail(planes: &[Plane]) -> Option<usize> {
    let (first, second) = planes.split_at(planes.len() / 2);
    let shares = |(a, b): (&Plane, &Plane)| {
        SCALES.map(|scale| {
            if is_cancelled() {
                return false;
            }
            let [a, b] =
                [a, b].map(|plane| if scale == GRAIN { grain(plane) } else { laplacian(plane, scale) });
            let rows = until_cancelled(a.rows()).zip(b.rows());
            let [aa, bb, ab] = rows.fold([0.0; 3], |sums, (a, b)| {
                Zip::from(a).and(b).fold(sums, |[aa, bb, ab], &a, &b| {
                    let (a, b) = (f64::from(a), f64::from(b));
                    if (a + b).is_finite() { [aa + a * a, bb + b * b, ab + a * b] } else { [aa, bb, ab] }
                })
            });
            // Filtered noise has about a third as many independent samples as pixels. A lattice may hide a pattern by either sign.
            ab.abs() / (aa * bb).sqrt() > NEGLIGIBLE.max(2.5 * (3.0 / a.len() as f64).sqrt())
        })
    };
    let found: Vec<_> = first.par_iter().zip(second).map(shares).collect();
    let is_shared = |&scale: &usize| 2 * found.iter().filter(|shares| shares[scale]).count() > found.len();
    (0..SCALES.len()).find(is_shared).map(|scale| SCALES[scale])
}

/// The second difference along y of that along x.
fn grain(plane: &Plane) -> Plane {
    let bend = |plane: &Plane, axis: Axis| {
        let len = plane.len_of(axis).saturating_sub(2);
        let at = |n: usize| plane.slice_axis(axis, if len > 0 { n..n + len } else { 0..0 }.into());
        by_bands(at(0).dim(), |out, rows| {
            let at = |n: usize| at(n).slice_axis_move(Axis(0), rows.clone().into());
            Zip::from(out)
                .and(at(0))
                .and(at(1))
                .and(at(2))
                .for_each(|out, &a, &b, &c| *out = (a - b) + (c - b));
        })
    };
    bend(&bend(plane, Axis(1)), Axis(0))
}

/// Of the sums of blocks of `scale` pixels a side.
fn laplacian(plane: &Plane, scale: usize) -> Plane {
    let (height, width) = (plane.nrows() / scale, plane.ncols() / scale);
    let summed = (scale > 1).then(|| {
        let mut blocks = Plane::zeros((height, width));
        for (mut sums, band) in blocks.rows_mut().into_iter().zip(plane.axis_chunks_iter(Axis(0), scale)) {
            let columns = band.sum_axis(Axis(0));
            sums.iter_mut()
                .zip(columns.as_slice().expect("new").chunks(scale))
                .for_each(|(sum, block)| *sum = block.iter().sum());
        }
        blocks
    });
    let blocks = summed.as_ref().unwrap_or(plane).view();
    if height < 3 || width < 3 {
        return Plane::zeros((0, 0));
    }
    by_bands((height - 2, width - 2), |out, rows| {
        let at = |y: usize, x: usize| part(blocks, rows.start + y..rows.end + y, x..width - 2 + x);
        Zip::from(out).and(at(1, 1)).and(at(0, 1)).and(at(2, 1)).and(at(1, 0)).and(at(1, 2)).for_each(
            |out, &middle, &a, &b, &c, &d| *out = (middle - a) + (middle - b) + (middle - c) + (middle - d),
        );
    })
}

/// The binomial filter [1 2 1] / 4 along both axes, with its taps `step` apart. Edges repeat.
pub(crate) fn smoothed(plane: &Plane, step: usize) -> Plane {
    let (height, width) = plane.dim();
    let pixels = plane.as_slice().expect("in standard layout");
    let row = |y: usize| &pixels[y.min(height - 1) * width..][..width];
    let (mut out, mut column) = (Vec::with_capacity(pixels.len()), vec![0.0; width + 2 * step]);
    for y in until_cancelled(0..height) {
        let taps = row(y.saturating_sub(step)).iter().zip(row(y)).zip(row(y + step));
        column[step..]
            .iter_mut()
            .zip(taps)
            .for_each(|(sum, ((above, own), below))| *sum = above + 2.0 * own + below);
        let [first, last] = [column[step], column[step + width - 1]];
        column[..step].fill(first);
        column[step + width..].fill(last);
        let taps = column.iter().zip(&column[step..]).zip(&column[2 * step..]);
        out.extend(taps.map(|((left, own), right)| (left + 2.0 * own + right) / 16.0));
    }
    // It is short once the job is cancelled.
    Plane::from_shape_vec((height, width), out).unwrap_or_else(|_| Plane::zeros((height, width)))
}

pub(crate) fn filled(mut plane: Plane) -> Plane {
    let size = [plane.ncols(), plane.nrows(), 1];
    crate::mask::fill(plane.as_slice_mut().expect("in standard layout"), size);
    plane
}

/// Two estimates of a pattern, from alternate planes.
pub(crate) struct Halves(pub [Plane; 2]);

impl Halves {
    pub fn of(planes: &[Plane]) -> Self {
        Self([0, 1].map(|half| filled(mean_of(planes.iter().skip(half.min(planes.len() - 1)).step_by(2)))))
    }

    pub fn mean(&self) -> Plane {
        combined(&self.0[0], &self.0[1], |a, b| (a + b) * 0.5)
    }

    /// The mean, by [`Octaves`]. `None` if it is negligible beside the detail of `plane`.
    pub fn denoised(&self, plane: &Plane) -> Option<Plane> {
        let (mut rests, mut octaves) =
            ([self.mean(), combined(&self.0[0], &self.0[1], |a, b| (a - b) * 0.5)], Octaves::new(plane));
        for step in STEPS {
            let [detail, noise] = rests.each_mut().map(|rest| take_octave(rest, step));
            octaves.add(step, detail, squared(&noise));
        }
        octaves.pattern()
    }
}

/// Takes the finest octave that is left out of an undecimated wavelet transform.
pub(crate) fn take_octave(rest: &mut Plane, step: usize) -> Plane {
    let smooth = smoothed(rest, step);
    let mut octave = std::mem::replace(rest, smooth);
    update(&mut octave, rest, |all, smooth| all - smooth);
    octave
}

/// The mean around each pixel, over a few of an octave's features.
pub(crate) fn local_mean(plane: &Plane, step: usize) -> Plane {
    smoothed(&smoothed(plane, step), 2 * step)
}

/// A pattern, summed from its octaves under a local Wiener filter. Noise that was left in would be a fixed pattern of its own.
pub(crate) struct Octaves {
    sum: Plane,
    /// What is left of a plane that has the pattern.
    rest: Plane,
    matters: bool,
}

impl Octaves {
    pub fn new(plane: &Plane) -> Self {
        Self { sum: Plane::zeros(plane.dim()), rest: filled(copied(plane)), matters: false }
    }

    /// Adds the estimate of each of the [`STEPS`] in turn, with its `noise` squared.
    pub fn add(&mut self, step: usize, mut detail: Plane, noise: Plane) {
        let mean = |squares: &Plane| pixels(squares).map(f64::from).sum::<f64>() / squares.len() as f64;
        let (usual, [mut gains, noise]) =
            (mean(&noise) as f32, [squared(&detail), noise].map(|squares| local_mean(&squares, step)));
        update(&mut gains, &noise, |own, noise| (1.0 - OVER_NOISE * noise.max(usual) / own).max(0.0));
        update(&mut detail, &gains, |detail, gain| detail * gain);
        self.matters |= mean(&squared(&detail)) > FAINT * mean(&squared(&take_octave(&mut self.rest, step)));
        update(&mut self.sum, &detail, |sum, detail| sum + detail);
    }

    /// `None` if it is negligible.
    pub fn pattern(self) -> Option<Plane> {
        self.matters.then_some(self.sum)
    }
}
