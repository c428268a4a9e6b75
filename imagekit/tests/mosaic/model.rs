//! Fusion as the documentation words it, in double precision.

use imagekit::Interpolation;
use imagekit::ndarray::Array3;
use imagekit::stitch::Blend;

use crate::Tiles;

/// The weight of a pixel at a distance.
fn kernel(interpolation: Interpolation, distance: f64) -> f64 {
    match (interpolation, distance.abs()) {
        (Interpolation::Nearest, ..0.5) => 1.0,
        (Interpolation::Linear, d @ ..1.0) => 1.0 - d,
        (Interpolation::Cubic, d @ ..1.0) => 1.5 * d.powi(3) - 2.5 * d * d + 1.0,
        (Interpolation::Cubic, d @ ..2.0) if d > 1.0 => -0.5 * d.powi(3) + 2.5 * d * d - 4.0 * d + 2.0,
        _ => 0.0,
    }
}

/// A tile's value at `[z, y, x]`, with its edges repeated.
fn sample(tile: &Array3<f64>, at: [f64; 3], interpolation: Interpolation) -> f64 {
    let [zs, ys, xs] = [0, 1, 2].map(|axis| {
        let last = tile.shape()[axis] as f64 - 1.0;
        let at = if last == 0.0 { 0.0 } else { at[axis] };
        let near = (-1..3).map(|step| at.floor() + f64::from(step));
        let taps = near.map(|tap| (tap.clamp(0.0, last) as usize, kernel(interpolation, tap - at)));
        Vec::from_iter(taps.filter(|tap| tap.1 != 0.0))
    });
    let mut sum = 0.0;
    for (z, c) in &zs {
        for (y, b) in &ys {
            sum += xs.iter().map(|(x, a)| a * b * c * tile[[*z, *y, *x]]).sum::<f64>();
        }
    }
    sum
}

pub fn fuse(tiles: &Tiles<f64>, blend: Blend, interpolation: Interpolation) -> Array3<f64> {
    let corners: Vec<_> = tiles.iter().map(|(_, at)| [at.z, at.y, at.x]).collect();
    let origin = [0, 1, 2].map(|axis| corners.iter().map(|at| at[axis]).fold(f64::MAX, f64::min));
    let corners: Vec<_> = corners.iter().map(|at| [0, 1, 2].map(|axis| at[axis] - origin[axis])).collect();
    let shape = [0, 1, 2].map(|axis| {
        let ends =
            tiles.iter().zip(&corners).map(|((tile, _), at)| at[axis].round() as usize + tile.shape()[axis]);
        ends.max().unwrap()
    });
    Array3::from_shape_fn(shape, |(z, y, x)| {
        let mut found = Vec::new();
        for ((tile, _), corner) in tiles.iter().zip(&corners) {
            let at = [0, 1, 2].map(|axis| [z, y, x][axis] as f64 - corner[axis]);
            let inward = [0, 1, 2]
                .map(|axis| (at[axis].round() + 1.0).min(tile.shape()[axis] as f64 - at[axis].round()));
            if inward.iter().all(|&distance| distance > 0.0) {
                found.push((sample(tile, at, interpolation), inward.iter().product::<f64>()));
            }
        }
        if found.is_empty() {
            return 0.0;
        }
        found.retain(|(value, _)| !value.is_nan());
        let values = found.iter().map(|found| found.0);
        match blend {
            Blend::Overlay => found.last().map_or(f64::NAN, |last| last.0),
            Blend::Maximum => values.fold(f64::NAN, f64::max),
            Blend::Average => values.sum::<f64>() / found.len() as f64,
            _ => found.iter().map(|(v, w)| v * w).sum::<f64>() / found.iter().map(|(_, w)| w).sum::<f64>(),
        }
    })
}

/// Fails unless `found` is `wanted` within `tolerance`, once that is clamped to `range`.
#[track_caller]
pub fn assert_near<P: Copy + Into<f64>>(
    found: &Array3<P>,
    wanted: &Array3<f64>,
    [least, most]: [f64; 2],
    tolerance: f64,
) {
    assert_eq!(found.dim(), wanted.dim());
    for ((at, &found), wanted) in found.indexed_iter().zip(wanted) {
        let (found, wanted) = (found.into(), wanted.clamp(least, most));
        assert!(
            (found - wanted).abs() <= tolerance || (found.is_nan() && wanted.is_nan()),
            "{found} for {wanted} at {at:?}"
        );
    }
}
