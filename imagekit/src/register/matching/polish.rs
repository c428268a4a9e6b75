//! A last refinement on the pixels themselves, by Gauss–Newton (Lucas and Kanade), for shifts that are imprecise.
//!
//! A window costs a small, blurry overlap half of its precision. Here the images are aligned first and filtered then, so that
//! their difference is noise up to the very edge. It is fitted by the gradient of their mean, beside a gain and an offset that
//! may each slope.

use glam::{DMat2, DMat3, DVec2};
use imagekit_core::engine::{Backend, Correlator, Resampling};
use imagekit_core::executor::check_cancelled;
use imagekit_core::{Size, volume};
use imagekit_cpu::Cpu;
use ndarray::{ArrayView2, Zip};
use rayon::prelude::*;

use super::covariance::{along, eigenvectors};
use super::fit::Fit;
use super::{Covariance, Pairs, TRUST, gaps, newton};
use crate::camera::{Plane, part, smoothed};
use crate::{Cuboid, Interpolation, Result, Shift, View, ViewMut, mask};

/// A shift with a larger standard error, in pixels, is worth the work. Beside gaps a third of it is, since the error
/// does not count what the background pulls there, and along a ridge any is…
const IMPRECISE: f64 = 0.15;
/// …but the overlap must have no more pixels than this, which bounds the time and the memory.
const MOST_PIXELS: usize = 1 << 17;
/// A ridge with less than this fraction of the curvature across it is that of straight fibres.
const STRAIGHT: f64 = 0.003;
/// Whitening raises what a narrow window spreads, which matches itself. So a ridge may seem to have up to this fraction of the
/// curvature across it, and to run in another direction.
const MAY_BE_RIDGE: f64 = 0.25;
/// A pattern with this fraction of the content's curvature pulls a shift of a pixel by a fifth.
const SENSOR: f64 = 0.25;
const ROUNDS: usize = 6;
/// The filter passes this many octaves. What is coarser is shading.
const OCTAVES: u32 = 4;
/// The overlap is cut into so many blocks along each side, whose scatter shows noise that is not white.
const BLOCKS: usize = 5;
/// Over n samples, noise may fake this many times `1/√n` of its own curvature.
const CHANCE: f64 = 10.0;
/// Differences of pixels miss a gradient's direction a little, which gives a ridge up to this fraction of the curvature across it.
const RIDGE: f64 = 1e-3;

/// Polishes those fits that are significant but imprecise.
pub(super) fn imprecise(correlator: &mut dyn Correlator, pairs: &Pairs<'_>, fits: &mut [Fit]) -> Result<()> {
    let geometry = pairs.geometry;
    // A fit with less than half of its pair's best evidence will not be the answer.
    let mut least = vec![TRUST; pairs.count()];
    fits.iter()
        .for_each(|fit| least[fit.pair] = least[fit.pair].max(0.5 * fit.agreement().against_texture()));
    let is_wanted = |fit: &&mut Fit| {
        let [first, second, _] = fit.directions;
        pairs.parameters.polishes
            && geometry.either()[2] == 1
            && pairs.priors[fit.pair].is_searched
            && fit.agreement().against_texture() > least[fit.pair]
            && first.error().hypot(second.error())
                > match () {
                    () if fit.ridge(newton::RIDGE).is_some() || leaks(fit) => 0.0,
                    () if pairs.gaps.is_some() || fit.ridge(MAY_BE_RIDGE).is_some() => IMPRECISE / 3.0,
                    () => IMPRECISE,
                }
            && first.whole.or(second.whole).is_none()
            && volume(geometry.overlap([0; 2], fit.shift).size) <= MOST_PIXELS
    };
    let mut wanted: Vec<_> = fits.iter_mut().filter(is_wanted).collect();
    let at_once = pairs.count().max(8 * MOST_PIXELS / volume(geometry.either()));
    for fits in wanted.chunks_mut(at_once.min(rayon::current_num_threads())) {
        check_cancelled()?;
        let pixels = fits.iter().map(|fit| gaps::valid_pixels(correlator, pairs, fit.pair));
        pixels.collect::<Result<Vec<_>>>()?.into_par_iter().zip(fits).try_for_each(|(mut pixels, fit)| {
            // The windows may have hidden a rim, which would count here.
            let sizes = [geometry.reference, geometry.moving];
            pixels.iter_mut().zip(sizes).for_each(|(pixels, size)| mask::blank_padding(pixels, size));
            let has_gaps = pairs.gaps.is_some() || pixels.iter().flatten().any(|pixel| pixel.is_nan());
            let width = fit.directions[0].width().min(fit.directions[1].width());
            // Aliasing puts summits on a sharp ridge, a ripple on any, and a sensor's pattern one at zero. The pixels cannot tell
            // those from the specimen's, so there they may only add doubt.
            let is_misled = (fit.ridge(STRAIGHT).is_some() && fit.band == 0)
                || (fit.has_lines && fit.ridge(newton::RIDGE).is_some())
                || fit.directions[..2].iter().any(|along| along.sensor > SENSOR * along.curvature.abs());
            let own = fit.covariance(geometry).in_plane();
            let is_biased = has_gaps || fit.ridge(MAY_BE_RIDGE).is_some() || leaks(fit);
            let is_better = |error: f64| if is_misled { error > own } else { error < own || is_biased };
            match polish(&pixels, sizes, fit.shift, width)? {
                Ok((shift, covariance)) if is_better(covariance.in_plane()) => {
                    (fit.shift, fit.polished) = (shift, Some(covariance));
                }
                Err(Failure::Ridge(along)) => fit.free_along(along),
                Err(Failure::NoSummit) => fit.free_ridge(),
                _ => {}
            }
            Result::<_>::Ok(())
        })?;
    }
    Ok(())
}

/// Whether the content is so smooth and clean that whitening raises what the windows spread from it above the noise. That matches
/// wherever they are put, and holds the climb back.
fn leaks(fit: &Fit) -> bool {
    /// The least width of such a peak, in pixels, and the windows' least share of its curvature.
    const WIDE: f64 = 5.0;
    const SHARE: f64 = 0.05;
    let [first, second, _] = fit.directions;
    first.error().hypot(second.error()) <= IMPRECISE
        && [first, second].iter().any(|along| along.width() > WIDE && along.windows > SHARE * along.curvature)
}

enum Failure {
    /// The pixels fix every direction but this one.
    Ridge(Shift),
    NoSummit,
    Unsettled,
}

/// The shift near `start` between two planes that are NaN where they are invalid, and its covariance. Their correlation has a peak
/// of this `width`.
fn polish(
    images: &[Vec<f32>; 2],
    sizes: [Size; 2],
    start: Shift,
    width: f64,
) -> Result<std::result::Result<(Shift, Covariance), Failure>> {
    let [reference, moving] = [0, 1].map(|side| {
        ArrayView2::from_shape((sizes[side][1], sizes[side][0]), &images[side]).expect("a plane")
    });
    let shared = Cuboid::shared(sizes[0], sizes[1], start.map(|along| along.round() as isize).to_array())[0];
    let (reference, origin) = (part(reference, shared.along(1), shared.along(0)), Shift::of(shared.origin));
    // After k binomial filters the blur is √((4ᵏ − 1) / 6), which should be about half of the width.
    let filter = Filter(((1.0 + 1.5 * width * width).log(4.0).round() as u32).clamp(1, 4));
    let mut shift = start;
    for _ in 0..ROUNDS {
        let (how, mut aligned) = (
            Resampling {
                transform: (shift + origin).into(),
                interpolation: Interpolation::Cubic,
                fill: f64::NAN,
            },
            Plane::zeros(reference.dim()),
        );
        Cpu.resample(&View::new(moving), &how, &mut ViewMut::new(&mut aligned))?;
        let (by, covariance) = match step([reference.to_owned(), aligned], &filter) {
            Ok(step) => step,
            Err(failure) => return Ok(Err(failure)),
        };
        shift += by.map(|along| along.clamp(-width, width));
        if by.length() < 0.2 * covariance.in_plane() + 0.01 {
            return Ok(Ok((shift, covariance)));
        }
    }
    Ok(Err(Failure::Unsettled))
}

/// A band-pass that blurs over so many octaves.
struct Filter(u32);

impl Filter {
    fn apply(&self, plane: Plane) -> Plane {
        let blur = |plane: Plane, octave: u32| smoothed(&plane, 1 << octave);
        let fine = (0..self.0).fold(plane, blur);
        &fine - (self.0..self.0 + OCTAVES).fold(fine.clone(), blur)
    }

    /// The pixels over which filtered noise is alike: the inverse of the filter's energy.
    fn area(&self) -> f64 {
        let reach = 1 << self.0;
        let impulse =
            Plane::from_shape_fn((2 * reach + 1, 2 * reach + 1), |at| f32::from(at == (reach, reach)));
        let response = (0..self.0).fold(impulse, |plane, octave| smoothed(&plane, 1 << octave));
        dot(&response, &response).recip()
    }
}

fn dot(a: &Plane, b: &Plane) -> f64 {
    a.rows().into_iter().zip(b.rows()).map(|(a, b)| f64::from(a.dot(&b))).sum()
}

/// One step for two aligned planes, and its covariance.
fn step(mut planes: [Plane; 2], filter: &Filter) -> std::result::Result<(Shift, Covariance), Failure> {
    let (height, width) = planes[0].dim();
    let valid = Plane::from_shape_fn((height, width), |(y, x)| {
        let is_finite = |at: (usize, usize)| (planes[0][at] + planes[1][at]).is_finite();
        f32::from(
            x >= 2
                && x + 2 < width
                && y >= 2
                && y + 2 < height
                && (0..5).all(|n| is_finite((y, x + n - 2)) && is_finite((y + n - 2, x))),
        )
    });
    let count = dot(&valid, &valid);
    for plane in &mut planes {
        plane.mapv_inplace(|pixel| if pixel.is_finite() { pixel } else { 0.0 });
        *plane -= (dot(plane, &valid) / count) as f32;
    }
    let filtered = |value: &dyn Fn(usize, usize) -> f32| {
        filter.apply(Plane::from_shape_fn((height, width), |(y, x)| {
            if valid[(y, x)] > 0.0 { value(y, x) } else { 0.0 }
        }))
    };
    let [a, b] = planes.each_ref().map(|plane| filtered(&|y, x| plane[(y, x)]));
    planes[1] *= (dot(&a, &a) / dot(&b, &b)).sqrt().copysign(dot(&a, &b)) as f32;
    let (mean, difference) = ((&planes[0] + &planes[1]) * 0.5, &planes[0] - &planes[1]);
    let derivative = |at: &dyn Fn(usize) -> f32| (8.0 * (at(3) - at(1)) - (at(4) - at(0))) / 12.0;
    let gradients = |plane: &Plane| {
        [
            filtered(&|y, x| derivative(&|n| plane[(y, x + n - 2)])),
            filtered(&|y, x| derivative(&|n| plane[(y + n - 2, x)])),
        ]
    };
    let ([gx, gy], noise) = (gradients(&mean), gradients(&difference));

    // Gram and Schmidt's process takes the gain and the offset out of all that follows them.
    let slope = |term: usize, y: usize, x: usize| {
        [1.0, x as f32 / width as f32 - 0.5, y as f32 / height as f32 - 0.5][term % 3]
    };
    let mut terms: Vec<_> = (0..6)
        .map(|term| filtered(&|y, x| slope(term, y, x) * if term < 3 { 1.0 } else { mean[(y, x)] }))
        .collect();
    terms.extend([gx, gy, filtered(&|y, x| difference[(y, x)])]);
    for done in 0..6 {
        let (term, rest) = terms[done..].split_first_mut().expect("there are nine");
        let square = dot(term, term).max(f64::MIN_POSITIVE);
        for other in rest {
            let share = dot(other, term) / square;
            other.scaled_add(-share as f32, term);
        }
    }
    let [.., gx, gy, residual] = &terms[..] else { unreachable!("there are nine") };
    let products =
        |[x, y]: [&Plane; 2]| DMat2::from_cols_array(&[dot(x, x), dot(x, y), dot(x, y), dot(y, y)]);
    // The gradient of the mean has a quarter of the noise that the difference's has.
    let (squares, of_noise) = (products([gx, gy]), products(noise.each_ref()) * 0.25);
    let curvature = squares - of_noise;
    let by = curvature.inverse() * DVec2::new(dot(gx, residual), dot(gy, residual));
    let left = residual - gx * by.x as f32 - gy * by.y as f32;

    let mut scores = [DVec2::ZERO; BLOCKS * BLOCKS];
    Zip::indexed(&left).and(gx).and(gy).for_each(|(y, x), &left, &gx, &gy| {
        scores[y * BLOCKS / height * BLOCKS + x * BLOCKS / width] +=
            DVec2::new(gx.into(), gy.into()) * f64::from(left)
    });
    let samples = count / filter.area();
    let white = squares * (dot(&left, &left) / (samples - 8.0));
    let blocks =
        scores.iter().map(|&score| DMat2::from_cols(score * score.x, score * score.y)).sum::<DMat2>()
            * (samples / (samples - 8.0));
    let [white, blocks] =
        [white, blocks].map(|scatter| DMat3::from_mat2(curvature.inverse() * scatter * curvature.inverse()));
    let error =
        |unit: Shift| if unit.z == 0.0 { along(white, unit).max(along(blocks, unit)).sqrt() } else { 0.0 };
    let chance = of_noise * (CHANCE / samples.sqrt())
        + DMat2::IDENTITY * (RIDGE * (curvature.x_axis.x + curvature.y_axis.y));
    let [curvature, chance] = [curvature, chance].map(DMat3::from_mat2);
    let [a, b, _] = eigenvectors(curvature);
    let [flat, steep] = if along(curvature, a) < along(curvature, b) { [a, b] } else { [b, a] };
    let assured = |unit: Shift| along(curvature - chance, unit);
    if !(samples > 16.0 && assured(steep) > 0.0) {
        Err(Failure::NoSummit)
    } else if DMat2::from_mat3(curvature - chance).determinant() > 0.0 {
        Ok((Shift::xy(by.x, by.y), Covariance(eigenvectors(white).map(|unit| (unit, error(unit))))))
    } else if along(curvature, flat) < newton::RIDGE * along(curvature, steep) {
        Err(Failure::Ridge(flat))
    } else {
        Err(Failure::NoSummit)
    }
}
