//! The fields that a frame can have, as sums of modes.
//!
//! Along each axis the modes are a constant, a slope and sines of rising frequency, as natural cubic splines, and are orthonormal over
//! the centres of the patches. A mode of the frame is the product of one for each axis, and has an RMS of 1. Coefficients, and values at
//! patches, lie as `[component, z, y, x]`.

use std::f64::consts::PI;

use imagekit_core::engine::Patches;
use imagekit_core::{Size, volume};
use imagekit_cpu::matrix::multiply;

use super::grid;
use super::parts::Parts;
use crate::register::SHALLOW;
use crate::{Field, Result, Xyz};

/// The distance between knots to start from, in pixels, for frames with sides below `SMALL` and for others.
const SPACINGS: [usize; 2] = [16, 32];
const SMALL: usize = 128;
/// Knots are too far apart if the finest third of the modes along an axis has this RMS, in pixels. Heuristic.
const UNRESOLVED: f32 = 0.05;
/// A smaller patch has too few pixels in a plane to tell its own noise, or too few rows for a gradient.
const LEAST_AREA: usize = 64;
const LEAST_ROWS: usize = 4;
/// With fewer slices, a gradient along z is mostly that of the stack's ends.
const LEAST_DEPTH: usize = 8;

/// A matrix that takes `from` values along an axis to `to`, row by row, and its transpose.
struct Map {
    from: usize,
    to: usize,
    matrix: Vec<f32>,
    transposed: Vec<f32>,
}

impl Map {
    fn new([from, to]: [usize; 2], entry: impl Fn(usize, usize) -> f64) -> Self {
        Self {
            from,
            to,
            matrix: (0..from * to).map(|at| entry(at % from, at / from) as f32).collect(),
            transposed: (0..from * to).map(|at| entry(at / to, at % to) as f32).collect(),
        }
    }
}

struct Axis {
    spacing: f64,
    to_knots: Map,
    to_patches: Map,
    to_modes: Map,
    /// As `to_modes`, with each entry squared.
    to_squares: Map,
}

impl Axis {
    /// For so many patches of this side.
    fn new(count: usize, side: usize) -> Result<Self> {
        // A patch that is one slice may move on its own, since slices may be taken at different times.
        let intervals = if side == 1 || count == 1 { count - 1 } else { count.div_ceil(2) };
        let knots = if intervals == 0 { 1 } else { intervals + 3 };
        let spacing = if intervals == 0 { 1.0 } else { (count * side - 1) as f64 / intervals as f64 };
        let spline = Field::new(Xyz::ZERO, Xyz::all(spacing), Xyz::new(knots, 1, 1), vec![[0.0; 3]; knots])?;
        // Each mode's values at the knots, and then at the patches.
        let mut modes: Vec<Vec<f64>> = Vec::new();
        for mode in 0..=intervals {
            let shape = |knot: usize| match (mode, (knot as f64 - 1.0) / intervals as f64) {
                (0, _) => 1.0,
                (1, along) => along,
                (_, along) => (PI * (mode - 1) as f64 * along).sin(),
            };
            let at_patch = |patch: usize| {
                let centre = (patch * side) as f64 + 0.5 * (side - 1) as f64;
                spline.weights(0, centre).map(|(knot, weight)| weight * shape(knot)).sum()
            };
            let mut own: Vec<f64> = (0..knots).map(shape).chain((0..count).map(at_patch)).collect();
            let product = |a: &[f64], b: &[f64]| {
                a[knots..].iter().zip(&b[knots..]).map(|(a, b)| a * b).sum::<f64>() / count as f64
            };
            // Gram and Schmidt.
            for earlier in &modes {
                let share = product(&own, earlier);
                own.iter_mut().zip(earlier).for_each(|(own, earlier)| *own -= share * earlier);
            }
            let length = product(&own, &own).sqrt();
            modes.push(own.iter().map(|value| value / length).collect());
        }
        let at = |mode: usize, patch: usize| modes[mode][knots + patch];
        Ok(Self {
            spacing,
            to_knots: Map::new([modes.len(), knots], |mode, knot| modes[mode][knot]),
            to_patches: Map::new([modes.len(), count], at),
            to_modes: Map::new([count, modes.len()], |patch, mode| at(mode, patch)),
            to_squares: Map::new([count, modes.len()], |patch, mode| at(mode, patch).powi(2)),
        })
    }
}

/// Modes of one component that are about equally fine along each axis, and so share a variance.
pub(super) struct Band {
    pub modes: usize,
    /// The squared length of its first mode's numbers along the axes. It is 0 for a shift.
    pub fineness: f32,
}

pub(super) struct Lattice {
    pub patches: Patches,
    pub parts: Parts,
    /// Along how many axes the field displaces: 2 or 3.
    pub components: usize,
    pub bands: Vec<Band>,
    /// The band of each coefficient.
    pub band_of: Vec<usize>,
    axes: [Axis; 3],
}

impl Lattice {
    /// For frames of `size`, with knots about `spacing` pixels apart in the plane.
    pub fn new(size @ [width, height, depth]: Size, spacing: Option<f64>) -> Result<Self> {
        let usual = SPACINGS[usize::from(width.min(height) >= SMALL)] as f64;
        let side = (spacing.unwrap_or(usual) / 2.0).min(width.max(height) as f64);
        let side = ((side / Patches::LANES as f64).round() as usize).max(1) * Patches::LANES;
        let patch = [side, side, if depth < SHALLOW { 1 } else { (depth / 8).min(side / 2).min(4) }];
        Self::of_patches(size, patch)
    }

    /// One with twice as many knots along x or y, if the finest modes there have much of these `variances`, so that still finer ones may.
    pub fn finer(&self, size: Size, variances: &[f32]) -> Option<Result<Self>> {
        let [across, down] = [0, 1].map(|axis| self.axes[axis].to_modes.to);
        let mut finest = [0.0; 2];
        for (at, &band) in self.band_of.iter().enumerate() {
            for (sum, (mode, count)) in
                finest.iter_mut().zip([(at % across, across), (at / across % down, down)])
            {
                *sum += if 3 * mode >= 2 * count { variances[band] } else { 0.0 };
            }
        }
        let (mut patch, is_full) = (self.patches.size, finest.map(|sum| sum > UNRESOLVED * UNRESOLVED));
        // Rows are scanned one after another, so most fine motion varies along y.
        for axis in [1, 0] {
            if is_full[axis]
                && patch[0] * patch[1] >= 2 * LEAST_AREA
                && patch[axis] >= 2 * [Patches::LANES, LEAST_ROWS][axis]
            {
                patch[axis] /= 2;
                return Some(Self::of_patches(size, patch));
            }
        }
        None
    }

    /// For frames of `size`, with patches of this size.
    pub fn of_patches(size @ [.., depth]: Size, patch: Size) -> Result<Self> {
        let counts: Size = std::array::from_fn(|axis| size[axis].div_ceil(patch[axis]));
        let [x, y, z] = [0, 1, 2].map(|axis| Axis::new(counts[axis], patch[axis]));
        let (axes, components) = ([x?, y?, z?], if depth < LEAST_DEPTH { 2 } else { 3 });

        // Bands are half an octave wide: they begin at 0, 1, 2, 3, 4, 6, 8, 12 and so on.
        let band = |mode: usize| match mode.checked_ilog2() {
            Some(octave @ 1..) => 2 * octave as usize + (mode >> (octave - 1) & 1),
            _ => mode,
        };
        let modes = axes.each_ref().map(|axis| axis.to_modes.to);
        let sides = modes.map(|count| band(count - 1) + 1);
        let mut bands =
            Vec::from_iter((0..components * volume(sides)).map(|_| Band { modes: 0, fineness: 0.0 }));
        let band_of = (0..components * volume(modes)).map(|at| {
            let own = [at % modes[0], at / modes[0] % modes[1], at / (modes[0] * modes[1]) % modes[2]];
            let [x, y, z] = own.map(band);
            let number = ((at / volume(modes) * sides[2] + z) * sides[1] + y) * sides[0] + x;
            if bands[number].modes == 0 {
                bands[number].fineness = own.iter().map(|mode| mode * mode).sum::<usize>() as f32;
            }
            bands[number].modes += 1;
            number
        });
        let band_of = band_of.collect();
        let patches = Patches { size: patch, counts };
        Ok(Self { patches, parts: Parts::new(patches), components, bands, band_of, axes })
    }

    pub fn patch_count(&self) -> usize {
        volume(self.patches.counts)
    }

    /// How many modes each component has.
    pub fn mode_count(&self) -> usize {
        self.band_of.len() / self.components
    }

    /// The displacement of each patch: `Φ c`.
    pub fn at_patches(&self, coefficients: &[f32]) -> Vec<f32> {
        self.apply(|axis| &axis.to_patches, coefficients)
    }

    /// `Φᵀ v`.
    pub fn by_mode(&self, values: &[f32]) -> Vec<f32> {
        self.apply(|axis| &axis.to_modes, values)
    }

    /// The diagonal of `Φᵀ diag(w) Φ`.
    pub fn by_squared_mode(&self, weights: &[f32]) -> Vec<f32> {
        self.apply(|axis| &axis.to_squares, weights)
    }

    /// The coefficients whose field is nearest to another at the patches.
    pub fn nearest_to(&self, field: &Field) -> Vec<f32> {
        let (Patches { size, counts }, count) = (self.patches, self.patch_count());
        let mut values = vec![0.0; self.components * count];
        for patch in 0..count {
            let place = grid::place(patch, counts);
            let at = field.at(Xyz::from_fn(|axis| (place[axis] as f64 + 0.5) * size[axis] as f64 - 0.5));
            (0..self.components)
                .for_each(|axis| values[axis * count + patch] = (at[axis] / count as f64) as f32);
        }
        self.by_mode(&values)
    }

    /// The field, in the window's pixels.
    pub fn field(&self, coefficients: &[f32]) -> Result<Field> {
        let values = self.apply(|axis| &axis.to_knots, coefficients);
        let knots = Xyz::from_fn(|axis| self.axes[axis].to_knots.to);
        let count = volume(knots.to_array());
        let of_knot =
            |knot: usize| [0, 1, 2].map(|axis| values.get(axis * count + knot).copied().unwrap_or(0.0));
        Field::new(
            Xyz::ZERO,
            Xyz::from_fn(|axis| self.axes[axis].spacing),
            knots,
            (0..count).map(of_knot).collect(),
        )
    }

    fn apply(&self, pick: impl Fn(&Axis) -> &Map, values: &[f32]) -> Vec<f32> {
        let along_x = pick(&self.axes[0]);
        let (mut done, mut inner) = (vec![0.0; values.len() / along_x.from * along_x.to], along_x.to);
        multiply(values, &along_x.transposed, along_x.to, &mut done);
        for map in self.axes[1..].iter().map(pick).filter(|map| map.from * map.to > 1) {
            let mut next = vec![0.0; done.len() / map.from * map.to];
            for (from, to) in done.chunks(map.from * inner).zip(next.chunks_mut(map.to * inner)) {
                multiply(&map.matrix, from, inner, to);
            }
            (done, inner) = (next, inner * map.to);
        }
        done
    }
}
