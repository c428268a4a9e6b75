//! Estimating the shading that a scan's tiles share.

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, Axis};
use rayon::prelude::*;

use super::correction::{channel_of, check_fits};
use super::overlaps::confirmed;
use crate::camera::filled;
use crate::stitch::{Position, Scan};
use crate::{Buffer, Crop, Cuboid, Mask, Region, Remedy, Result, Sample, Source, Warning};
use imagekit_core::with_sample_type;

/// The most planes of a channel that are read.
const PLANES: usize = 500;

/// The most cells along a side of a tile, and the most pixels along a side of a cell that are looked at.
const CELLS: usize = 32;
const CELL_SAMPLES: usize = 8;

/// The degree of the polynomial that is fitted to the shading's logarithm.
const DEGREE: usize = 4;

/// A warning tells of shading that was left out, if it reaches this fraction.
const NOTABLE: f32 = 0.05;

/// A flat image for [`FuseOptions::flat`](super::FuseOptions::flat), as `[c, y, x]`, from the tiles themselves.
///
/// The median over up to 500 tiles or planes, each relative to its own brightness, is smoothed by a polynomial of the
/// fourth degree. That may be the specimen's own shape. So it is kept only as far as the overlaps at `positions` bear it
/// out, where two parts of the camera see the same place; a warning tells of the rest. It misses dust.
/// `dark` and `mask` are the [dark image](super::FuseOptions::dark) and the mask that it will be used with.
///
/// # Errors
/// If the tiles differ in width or height, the positions, `dark` or `mask` do not fit them, or one cannot be read.
pub fn estimate_flat(
    scan: &Scan<'_>,
    positions: &[Position],
    dark: Option<ArrayView3<'_, f32>>,
    mask: Option<&Mask>,
) -> Result<(Array3<f32>, Option<Warning>)> {
    let ([width, height, _], mut left_out) = (scan.tiles[0].size, 0.0_f32);
    scan.check_placed_by(positions)?;
    positions.iter().try_for_each(|&position| crate::stitch::position::check(position))?;
    check_fits(scan, "the flat image", (1, height, width))?;
    dark.map_or(Ok(()), |dark| check_fits(scan, "the dark image", dark.dim()))?;
    scan.tiles.iter().zip(mask.iter().cycle()).try_for_each(|(tile, mask)| mask.check_fits(tile.size))?;
    let mut flat = Array3::zeros((scan.channel_count(), height, width));
    for (channel, mut flat) in flat.outer_iter_mut().enumerate() {
        if let Some(dark) = dark {
            flat.assign(&channel_of(dark, channel));
        }
        // Less this, masked pixels are no light.
        let mut unlit = flat.to_owned();
        for valid in mask.iter().flat_map(|mask| mask.view().into_outer_iter()) {
            unlit.zip_mut_with(&valid, |dark, &is_valid| *dark = if is_valid { *dark } else { f32::NAN });
        }
        let planes = chosen_planes(scan, channel).into_iter().par_bridge();
        let planes = planes.map(|plane| cells(scan, &plane, unlit.view()));
        let (mut levels, planes): (Vec<_>, Vec<_>) = planes.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let typical = Array2::from_shape_fn(planes[0].dim(), |cell| {
            median(&mut planes.iter().map(|plane| plane[cell]).collect()).unwrap_or(f32::NAN)
        });
        let typical = filled(typical);
        let level = median(&mut levels).unwrap_or(0.0);
        let (rows, columns) = typical.dim();
        let basis = [polynomials(rows, height), polynomials(columns, width)];
        let proposed = coefficients(&typical);
        let kept = confirmed(scan, positions, channel, unlit.view(), &basis, &proposed)?;
        let shading = |coefficients: &Array2<f32>| basis[0].t().dot(coefficients).dot(&basis[1]);
        left_out = shading(&(&proposed - &kept)).fold(left_out, |most, rest| most.max(rest.abs()));
        flat.zip_mut_with(&shading(&kept), |flat, shade| *flat += (level + shade).exp());
    }
    let cause = format!(
        "the overlaps do not bear out up to {:.0}% of the shading that the tiles seem to share, so that is not corrected",
        100.0 * left_out.exp_m1()
    );
    Ok((flat, (left_out > NOTABLE).then(|| Warning::new(cause, Remedy::Flat))))
}

/// Planes from all over the scan. Steps of the golden ratio fall in with no grid and no depth.
fn chosen_planes<'a>(scan: &'a Scan<'_>, channel: usize) -> Vec<Crop<&'a dyn Source>> {
    let ends: Vec<_> = (scan.tiles.iter())
        .scan(0, |end, tile| {
            *end += tile.size[2] * scan.time_point_count();
            Some(*end)
        })
        .collect();
    let count = ends[ends.len() - 1];
    let part = |n: usize| {
        let plane =
            if count <= PLANES { n } else { ((n as f64 * 0.618_033_988_75).fract() * count as f64) as usize };
        let tile = ends.partition_point(|&end| end <= plane);
        let (place, [width, height, depth]) = (ends[tile] - 1 - plane, scan.tiles[tile].size);
        let plane = Cuboid { origin: [0, 0, place % depth], size: [width, height, 1] };
        Crop(&*scan.sources[tile], Region::of(place / depth, channel, plane))
    };
    (0..count.min(PLANES)).map(part).collect()
}

/// The logarithm of a plane's brightness, and of each cell's relative to that. They are not finite where there
/// is no light.
fn cells(scan: &Scan<'_>, plane: &dyn Source, dark: ArrayView2<'_, f32>) -> Result<(f32, Array2<f32>)> {
    let ((height, width), zero, plane) = (dark.dim(), scan.metadata.stored_zero(), Buffer::of(plane)?);
    let light = |y: usize, x: usize| {
        let stored = with_sample_type!(plane.sample_type, P => bytemuck::cast_slice::<_, P>(&plane.bytes)[y * width + x].convert::<f64>().0);
        (stored - zero) as f32 - dark[[y, x]]
    };
    let samples = |cell: usize, side: usize| {
        let (cells, count) = (side.min(CELLS), (side / CELLS).clamp(1, CELL_SAMPLES));
        (cell * count..(cell + 1) * count).map(move |sample| (2 * sample + 1) * side / (2 * cells * count))
    };
    let cells = Array2::from_shape_fn((height.min(CELLS), width.min(CELLS)), |(row, column)| {
        let values = samples(row, height).flat_map(|y| samples(column, width).map(move |x| light(y, x)));
        median(&mut values.collect()).map_or(f32::NAN, f32::ln)
    });
    let level = median(&mut cells.iter().copied().collect()).unwrap_or(f32::NAN);
    Ok((level, cells - level))
}

/// The median of the values that are finite.
pub(super) fn median(values: &mut Vec<f32>) -> Option<f32> {
    values.retain(|value| value.is_finite());
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f32::total_cmp).1)
}

/// Those of the polynomial nearest to the cells' values, by its degrees along y and x.
fn coefficients(cells: &Array2<f32>) -> Array2<f32> {
    let (rows, columns) = cells.dim();
    let mut coefficients = polynomials(rows, rows).dot(cells).dot(&polynomials(columns, columns).t());
    for ((down, across), coefficient) in coefficients.indexed_iter_mut() {
        *coefficient = if down + across <= DEGREE { *coefficient } else { 0.0 };
    }
    coefficients
}

/// Gram's polynomials, which are orthonormal on the centres of `cells` cells, at the centres of `points` parts
/// of the same length: `[degree, point]`.
fn polynomials(cells: usize, points: usize) -> Array2<f32> {
    let n = cells as f32;
    let factor = |k: f32| k / 2.0 * ((n * n - k * k) / (4.0 * k * k - 1.0)).abs().sqrt();
    let mut values = Array2::zeros((cells.min(DEGREE + 1), points));
    for (point, values) in values.axis_iter_mut(Axis(1)).enumerate() {
        let t = ((point as f32 + 0.5) / points as f32 - 0.5) * n;
        let (mut before, mut current) = (0.0, n.sqrt().recip());
        for (k, value) in values.into_iter().enumerate() {
            *value = current;
            (before, current) = (current, (t * current - factor(k as f32) * before) / factor(k as f32 + 1.0));
        }
    }
    values
}
