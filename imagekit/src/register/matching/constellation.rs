//! Evidence from where spots lie, however unequal they are.
//!
//! A correlation weighs each spot by its energy, so beside one bright bead the faint ones hardly count. Here each spot is a point.
//! Under a shift, one that lies at a distance d from its nearest like has the likelihood ratio `p · N(d; σ) / ρ + 1 − p` against
//! spots strewn at random with the density ρ, where p is the chance that a spot is seen in both images. The odds are the product
//! of those ratios, over the number of shifts that σ tells apart.

use std::f64::consts::TAU;

use glam::DVec2;
use imagekit_core::engine::Correlator;
use imagekit_core::executor::{check_cancelled, until_cancelled};
use rayon::prelude::*;

use super::{Matches, Pairs, TRUST, gaps};
use crate::camera::planes::{copied, difference, pixels, update};
use crate::camera::{Plane, filled, smoothed};
use crate::register::Doubt;
use crate::{Result, Shift};

/// p. The rest have bleached, left the focus or sunk in the noise.
const SEEN_TWICE: f64 = 0.8;
/// A spot rises by so many standard deviations of its background, which noise does in one pixel of 50 million.
const RISES: f64 = 5.5;
/// With more spots than this, the correlation counts enough of them.
const MOST: usize = 48;
/// However bright a spot is, its place has this standard error along each axis, in pixels. Neighbours and shading pull it.
const LEAST_ERROR: f64 = 0.2;

/// The spots of a plane.
struct Spots {
    /// Each one's place, and its variance along an axis.
    all: Vec<(DVec2, f64)>,
    /// The band-passed plane, which is NaN where no spot could be seen.
    band: Plane,
}

impl Spots {
    /// Those of a band-pass whose spots have this radius. They are as bright, or as dark, as its extreme is.
    fn of(band: Plane, radius: usize) -> Self {
        let (height, width) = band.dim();
        let (deviation, extreme) = levels(&band);
        let at = |x: usize, y: usize| f64::from(band[(y, x)]) * extreme.signum();
        let mut all = Vec::new();
        for y in until_cancelled(radius..height.saturating_sub(radius)) {
            for x in (radius..width.saturating_sub(radius)).filter(|&x| at(x, y) > RISES * deviation) {
                let top = at(x, y);
                let is_summit = (y - radius..=y + radius)
                    .all(|v| (x - radius..=x + radius).all(|u| at(u, v) < top || (u, v) == (x, y)));
                if is_summit && all.len() <= MOST {
                    let [before, after] =
                        [DVec2::new(at(x - 1, y), at(x, y - 1)), DVec2::new(at(x + 1, y), at(x, y + 1))];
                    let bend = 2.0 * top - before - after;
                    let place = DVec2::new(x as f64, y as f64) + 0.5 * (after - before) / bend;
                    // A spot of the width w, with w² = top / bend, is placed to about w over its height in deviations.
                    all.push((place, LEAST_ERROR.powi(2) + deviation.powi(2) / (top * bend.min_element())));
                }
            }
        }
        Self { all, band }
    }

    /// Whether a spot would have been seen there.
    fn shows(&self, place: DVec2, radius: usize) -> bool {
        let corners = [-1.0, 1.0].map(|side| (place + side * (radius as f64 + 0.5)).round());
        [[0, 0], [0, 1], [1, 0], [1, 1]].into_iter().all(|[right, down]| {
            let (x, y) = (corners[right].x, corners[down].y);
            x >= 0.0
                && y >= 0.0
                && self.band.get((y as usize, x as usize)).is_some_and(|pixel| pixel.is_finite())
        })
    }
}

/// The standard deviation of a band's background, from its median magnitude, and its value that is furthest from zero.
fn levels(band: &Plane) -> (f64, f64) {
    let some = pixels(band).step_by(band.len() / 9973 + 1).filter(|pixel| pixel.is_finite());
    let mut some = Vec::from_iter(some.map(f32::abs));
    some.sort_unstable_by(f32::total_cmp);
    let extreme =
        pixels(band).fold(0.0_f32, |most, pixel| if pixel.abs() > most.abs() { pixel } else { most });
    // Without noise, what rings around the brightest spot is no spot.
    let deviation = some.get(some.len() / 2).map_or(0.0, |median| 1.483 * median).max(1e-3 * extreme.abs());
    (deviation.into(), extreme.into())
}

/// The spots of two planes, in the band where those of the first stand out most.
struct Constellations {
    spots: [Spots; 2],
    radius: usize,
}

impl Constellations {
    fn new(planes: [Plane; 2]) -> Option<Self> {
        let bands = planes.map(|plane| {
            let mut blurred = vec![smoothed(&filled(copied(&plane)), 1)];
            for octave in 1..5 {
                blurred.push(smoothed(&blurred[octave - 1], 1 << octave));
            }
            [0, 1, 2].map(|octave| {
                let mut band = difference(&blurred[octave], &blurred[octave + 2]);
                update(&mut band, &plane, |band, pixel| band + 0.0 * pixel);
                band
            })
        });
        let heights = bands[0].each_ref().map(levels).map(|(deviation, extreme)| extreme.abs() / deviation);
        let octave = (0..3).rev().max_by(|&a, &b| heights[a].total_cmp(&heights[b]))?;
        let radius = 2 + octave;
        let spots =
            bands.map(|bands| Spots::of(bands.into_iter().nth(octave).expect("there are three"), radius));
        spots.iter().all(|spots| (2..=MOST).contains(&spots.all.len())).then_some(Self { spots, radius })
    }

    /// The log-odds of a shift.
    fn evidence(&self, shift: DVec2) -> f64 {
        let [a, b] = &self.spots;
        let area = b.band.len() as f64;
        let of_side = |own: &Spots, other: &Spots, shift: DVec2| {
            let density = other.all.len() as f64 / other.band.len() as f64;
            let seen = own.all.iter().filter(|(place, _)| other.shows(*place + shift, self.radius));
            let ratio = |&(place, variance): &(DVec2, f64)| {
                let like = |&(theirs, more): &(DVec2, f64)| {
                    let variance = variance + more;
                    let squared = (place + shift).distance_squared(theirs) / variance;
                    if squared < 40.0 { (-0.5 * squared).exp() / (TAU * variance) } else { 0.0 }
                };
                SEEN_TWICE * other.all.iter().map(like).fold(0.0, f64::max) / density + 1.0 - SEEN_TWICE
            };
            // A pair of spots is met from both sides, and a spot with no like from one.
            seen.map(ratio).map(|ratio| ratio.ln() * if ratio > 1.0 { 0.5 } else { 1.0 }).sum::<f64>()
        };
        of_side(a, b, shift) + of_side(b, a, -shift) - (4.0 * area / (TAU * 2.0 * LEAST_ERROR.powi(2))).ln()
    }

    /// The log-odds of a shift, unless another lays spots on one another too: spots that repeat are not strewn at random.
    fn alone(&self, shift: Shift) -> Option<f64> {
        let (shift, [a, b]) = (DVec2::new(shift.x, shift.y), &self.spots);
        let own = Some(self.evidence(shift)).filter(|&own| own >= TRUST)?;
        let others = a.all.iter().flat_map(|(from, _)| b.all.iter().map(move |(to, _)| *to - *from));
        let others = others.filter(|other| other.distance(shift) > self.radius as f64);
        others.map(|other| self.evidence(other)).all(|other| other < 0.0).then_some(own)
    }
}

/// Makes sure of those matches, of some pairs of planes, that had too few features, if their spots prove them.
pub(super) fn confirm(
    correlator: &mut dyn Correlator,
    pairs: &Pairs<'_>,
    searched: &[usize],
    found: &mut [Matches],
) -> Result<()> {
    let sizes = [pairs.geometry.reference, pairs.geometry.moving];
    // Spots that correlate at several shifts are not strewn at random.
    let is_open = |&pair: &usize| {
        let Matches { is_sure, doubt, ref all, .. } = found[pair];
        !is_sure && doubt == Doubt::OneSpot && all.iter().filter(|one| one.evidence > 0.0).count() <= 2
    };
    let open =
        Vec::from_iter(searched.iter().copied().filter(is_open).filter(|_| pairs.geometry.either()[2] == 1));
    for some in open.chunks(rayon::current_num_threads()) {
        let images = some
            .iter()
            .map(|&pair| gaps::valid_pixels(correlator, pairs, pair))
            .collect::<Result<Vec<_>>>()?;
        let judge = |(&pair, mut images): (&usize, [Vec<f32>; 2])| {
            let spots = Constellations::new([0, 1].map(|side| {
                let [width, height, _] = sizes[side];
                Plane::from_shape_vec((height, width), std::mem::take(&mut images[side])).expect("a plane")
            }))?;
            found[pair]
                .all
                .iter()
                .enumerate()
                .find_map(|(number, one)| Some((number, spots.alone(one.shift)?)))
        };
        let proofs: Vec<_> = some.par_iter().zip(images).map(judge).collect();
        check_cancelled()?;
        for (&pair, proof) in some.iter().zip(proofs) {
            let Some((number, evidence)) = proof else { continue };
            let matches = &mut found[pair];
            matches.all[..=number].rotate_right(1);
            (matches.all[0].evidence, matches.is_sure) = (evidence, true);
        }
    }
    Ok(())
}
