//! Lone spots that may move by themselves, as a loose bead does.
//!
//! A field bends to any spot that has nothing near, and the prior would learn from that to let it. So each is held against where its
//! neighbours put it, by kriging, and against how well those foretell one another: a studentised residual, which needs no scale of the
//! motion. A spot that stands out teaches the prior nothing, and counts only if the prior that the rest have taught allows it.

use std::collections::BTreeMap;

use glam::{Mat3A, Vec3A};
use imagekit_core::engine::Patches;
use imagekit_core::executor::until_cancelled;
use imagekit_core::{Size, volume};

use super::evidence::Evidence;
use super::grid::{around, place, reach};
use super::lattice::Lattice;
use super::prior::inverse_factor;
use super::template::{Response, trace};

/// A spot reaches so many pixels from its peak.
const RADIUS: usize = 16;
/// It is lone if most patches within so many pixels have less than this share of its information.
const AROUND: usize = 32;
const DIMMER: f32 = 1.0 / 16.0;
/// So many neighbours are heard, of those whose standard error is below this, in pixels.
const NEIGHBOURS: usize = 12;
const VAGUE: f32 = 0.5;
/// The field that kriging assumes has this deviation in pixels, and the Matérn covariance of order 3/2 over the frame's side.
const AMPLITUDE: f64 = 3.0;
/// A spot that moves with the rest stands out with this chance, or with that which makes it one in a frame.
const CHANCE: f64 = 0.01;

/// Some patches, divided among the peaks of their information.
pub(super) struct Spots {
    patches: Patches,
    /// The patches of each, the richest first, and whether it is lone. There is none unless one is.
    basins: Vec<(Vec<usize>, bool)>,
}

/// Where the patches of a basin lie together.
struct Spot<'a> {
    patches: &'a [usize],
    is_lone: bool,
    /// In the frame's longer side, and in its depth.
    place: Vec3A,
    displacement: Vec3A,
    variances: Vec3A,
}

impl Spots {
    /// From the `responses` of all of a template's patches.
    pub fn new(patches: Patches, responses: &[Response]) -> Self {
        let richness = Vec::from_iter(responses.iter().map(|own| trace(own.information)));
        let is_lone = |peak: usize| {
            let near = around(peak, reach(AROUND, patches.size), patches.counts)
                .filter(|&other| responses[other].count > 0.0);
            near.map(|other| if richness[other] < DIMMER * richness[peak] { 1 } else { -1 }).sum::<i32>() > 0
        };
        let basins = basins(&richness, patches.counts).into_iter().map(|own| (is_lone(own[0]), own));
        let basins = Vec::from_iter(basins.map(|(is_lone, own)| (own, is_lone)));
        Self { patches, basins: if basins.iter().any(|(_, is_lone)| *is_lone) { basins } else { Vec::new() } }
    }

    /// Those whose peak lies in a window of so many patches, which begins at the pixel `corner`.
    pub fn within(&self, corner: Size, counts: Size) -> Self {
        let own = |&patch: &usize| {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let at = place(patch, self.patches.counts)[axis]
                    .checked_sub(corner[axis] / self.patches.size[axis]);
                at.filter(|&at| at < counts[axis])
            });
            Some((z? * counts[1] + y?) * counts[0] + x?)
        };
        let basins = self.basins.iter().filter(|(basin, _)| own(&basin[0]).is_some());
        let basins = basins.map(|(basin, is_lone)| (basin.iter().filter_map(own).collect(), *is_lone));
        Self { patches: Patches { counts, ..self.patches }, basins: basins.collect() }
    }

    /// The patches of each lone spot.
    pub fn lone(&self) -> impl Iterator<Item = &[usize]> {
        self.basins.iter().filter(|(_, is_lone)| *is_lone).map(|(own, _)| &own[..])
    }

    /// The patch in which each has its say. A lone spot speaks in one for each layer: its pieces lie far nearer to one another than
    /// the centres of their patches do, and their noise would pass for strain.
    pub fn seats(&self) -> Vec<usize> {
        let Patches { size, counts } = self.patches;
        let (mut seats, plane, reach) =
            (Vec::from_iter(0..volume(counts)), counts[0] * counts[1], reach(RADIUS, size));
        for basin in self.lone() {
            let mut peaks = BTreeMap::new();
            for &patch in basin {
                let peak = *peaks.entry(patch / plane).or_insert(patch);
                if (0..2)
                    .all(|axis| place(patch, counts)[axis].abs_diff(place(peak, counts)[axis]) <= reach[axis])
                {
                    seats[patch] = peak;
                }
            }
        }
        seats
    }

    /// The patches of each spot that stands out, the clearest first.
    pub fn suspects(&self, lattice: &Lattice, evidence: &Evidence) -> Vec<&[usize]> {
        if self.lone().next().is_none() {
            return Vec::new();
        }
        let spots =
            self.basins.iter().filter_map(|(own, is_lone)| Spot::new(lattice, evidence, *is_lone, own));
        let mut spots = Vec::from_iter(spots);
        spots.sort_by(|a, b| a.place.y.total_cmp(&b.place.y));
        let lone = Vec::from_iter((0..spots.len()).filter(|&at| spots[at].is_lone));
        let chance = CHANCE.min((lone.len() as f64).recip());
        let excess = |spots: &[Spot<'_>], at| excess(&neighbourhood(spots, at), lattice.components, chance);
        let mut tried = Vec::from_iter(until_cancelled(lone).map(|at| (excess(&spots, at), at)));
        tried.retain(|&(excess, _)| excess > 1.0);
        tried.sort_by(|a, b| b.0.total_cmp(&a.0));
        // A loose spot makes its neighbours stand out too, until it is gone.
        let mut found = Vec::new();
        for (_, at) in tried {
            if found.is_empty() || excess(&spots, at) > 1.0 {
                found.push(std::mem::take(&mut spots[at].patches));
            }
        }
        found
    }
}

/// A watershed: each peak, and then the patches from which the way up leads to it.
fn basins(heights: &[f32], counts: Size) -> Vec<Vec<usize>> {
    let mut order = Vec::from_iter((0..volume(counts)).filter(|&patch| heights[patch] > 0.0));
    order.sort_by(|&a, &b| heights[b].total_cmp(&heights[a]));
    let (mut all, mut basin_of) = (Vec::<Vec<usize>>::new(), vec![None; heights.len()]);
    for patch in order {
        let higher = around(patch, [1; 3], counts).filter(|&other| basin_of[other].is_some());
        let basin =
            higher.max_by(|&a, &b| heights[a].total_cmp(&heights[b])).and_then(|other| basin_of[other]);
        let basin = basin.unwrap_or(all.len());
        all.resize_with(all.len().max(basin + 1), Vec::new);
        all[basin].push(patch);
        basin_of[patch] = Some(basin);
    }
    all
}

impl<'a> Spot<'a> {
    /// `None` if the frame shows too little of it.
    fn new(lattice: &Lattice, evidence: &Evidence, is_lone: bool, patches: &'a [usize]) -> Option<Self> {
        let (Patches { size, counts }, [x, y, z]) = (lattice.patches, lattice.patches.window());
        let (mut information, [mut score, mut moment]) = (Mat3A::ZERO, [Vec3A::ZERO; 2]);
        for &patch in patches {
            let (own, theirs) = evidence.at(lattice.components, patch);
            let at = Vec3A::from_array(std::array::from_fn(|axis| {
                (place(patch, counts)[axis] * size[axis]) as f32
            }));
            (information, score, moment) = (information + own, score + theirs, moment + at * trace(own));
        }
        let covariance = covariance(information);
        let variances = Vec3A::new(covariance.x_axis.x, covariance.y_axis.y, covariance.z_axis.z);
        let place = moment / trace(information) / Vec3A::new(x.max(y) as f32, x.max(y) as f32, z as f32);
        (variances.x.min(variances.y) < VAGUE * VAGUE).then(|| Self {
            patches,
            is_lone,
            place,
            displacement: covariance * score,
            variances,
        })
    }
}

/// The inverse of some information, which may have none along a direction.
pub(super) fn covariance(information: Mat3A) -> Mat3A {
    /// Far above the rounding of the matrix.
    const RIDGE: f32 = 1e-5;
    (information * trace(information).recip() + Mat3A::IDENTITY * RIDGE).inverse()
        * trace(information).recip()
}

/// The nearest others of a spot, the furthest first, and then itself. The `spots` are in order along y.
fn neighbourhood<'a, 'b>(spots: &'a [Spot<'b>], at: usize) -> Vec<&'a Spot<'b>> {
    let (own, mut near) = (&spots[at], Vec::<(f32, &Spot<'_>)>::with_capacity(NEIGHBOURS + 1));
    for side in [&mut spots[..at].iter().rev() as &mut dyn Iterator<Item = _>, &mut spots[at + 1..].iter()] {
        for other in side.filter(|other| !other.patches.is_empty()) {
            if near
                .get(NEIGHBOURS - 1)
                .is_some_and(|&(furthest, _)| (other.place.y - own.place.y).powi(2) > furthest)
            {
                break;
            }
            let distance = other.place.distance_squared(own.place);
            near.insert(near.partition_point(|&(nearer, _)| nearer <= distance), (distance, other));
            near.truncate(NEIGHBOURS);
        }
    }
    near.into_iter().rev().map(|(_, other)| other).chain([own]).collect()
}

/// The squared residual of the last of some spots, over what it passes with this `chance`.
fn excess(near: &[&Spot<'_>], components: usize, chance: f64) -> f64 {
    if near.len() < 3 {
        return 0.0;
    }
    // What each spot adds to those before it, squared; and the share of that which noise gives the last.
    let (mut innovations, mut of_noise) = (vec![0.0; near.len()], 0.0);
    for axis in 0..components {
        /// The frame's shift may be anything.
        const SHIFT: f64 = 1e4;
        let row = |(number, own): (usize, &&Spot<'_>)| {
            let apart = near.iter().map(|other| 3_f64.sqrt() * f64::from(own.place.distance(other.place)));
            let mut row = Vec::from_iter(
                apart.map(|apart| SHIFT + AMPLITUDE * AMPLITUDE * (1.0 + apart) * (-apart).exp()),
            );
            row[number] += f64::from(own.variances[axis]);
            row
        };
        let whitening = inverse_factor(near.iter().enumerate().map(row).collect());
        for (innovation, weights) in innovations.iter_mut().zip(&whitening) {
            let terms =
                weights.iter().zip(near).map(|(weight, spot)| weight * f64::from(spot.displacement[axis]));
            *innovation += terms.sum::<f64>().powi(2);
        }
        let last = whitening.get(near.len() - 1).into_iter().flatten().zip(near);
        of_noise += last.map(|(weight, spot)| weight * weight * f64::from(spot.variances[axis])).sum::<f64>();
    }
    // The first only tells the shift. In the plane, the others have exponential distributions, whose median is ln 2 of their mean.
    let [_, rest @ .., own] = &mut innovations[..] else { return 0.0 };
    let count = rest.len() as f64;
    let usual = *rest.select_nth_unstable_by(rest.len() / 2, f64::total_cmp).1 / 2_f64.ln();
    *own / (usual * count * (chance.powf(-count.recip()) - 1.0) - of_noise * chance.ln())
}
