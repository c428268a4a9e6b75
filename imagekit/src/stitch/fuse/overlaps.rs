//! Holding an estimate of shading against the overlaps.
//!
//! Where two tiles show one place at the pixels p and q, `ln(a / b) = s(p) − s(q)` for the shading's logarithm s, whatever the
//! specimen is. The coefficients of s are fitted to that by ridge regression. Their prior has a mean of zero, and its variance
//! lies along the estimate. So what the overlaps cannot see stays zero, and so does what the estimate lacks.

use imagekit_core::executor::check_cancelled;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::estimate::median;
use crate::stitch::solve::solve_definite;
use crate::stitch::{Position, Scan, Tile, neighbours};
use crate::{Buffer, Converted, Crop, Cuboid, Region, Result, SampleType};

/// The most overlaps that are read. Each is cut into this many cells along a side, of which so many pixels a side count.
const OVERLAPS: usize = 256;
const CELLS: usize = 6;
const CELL_SAMPLES: usize = 12;
/// A single coefficient may differ from the estimate's, beside the others, by about this fraction.
const LEEWAY: f64 = 0.3;
/// No cell's ratio is taken to be more exact than this, since the lamp flickers and the stain bleaches.
const LEAST_ERROR: f64 = 0.002;
/// Rounds of reweighting, which discounts the cells where something has moved or changed.
const ROUNDS: usize = 4;

/// The coefficients that the overlaps bear out. `basis` has the polynomials along y and x, as `[degree, pixel]`.
pub(super) fn confirmed(
    scan: &Scan<'_>,
    positions: &[Position],
    channel: usize,
    dark: ArrayView2<'_, f32>,
    basis: &[Array2<f32>; 2],
    proposed: &Array2<f32>,
) -> Result<Array2<f32>> {
    // The parts along y alone, x alone and both, and then each term by itself.
    let only = |is_kept: &dyn Fn((usize, usize)) -> bool, scale: f64| {
        Array2::from_shape_fn(
            proposed.dim(),
            |at| if is_kept(at) { scale * f64::from(proposed[at]) } else { 0.0 },
        )
    };
    let parts =
        [(true, false), (false, true), (true, true)].map(|axes| only(&|(y, x)| (y > 0, x > 0) == axes, 1.0));
    let terms = proposed
        .indexed_iter()
        .filter(|&(at, &value)| at != (0, 0) && value != 0.0)
        .map(|(term, _)| only(&|at| at == term, LEEWAY));
    let shapes: Vec<_> = parts.into_iter().chain(terms).collect();
    let shade = |shape: &Array2<f64>, [x, y]: [usize; 2]| {
        shape
            .indexed_iter()
            .map(|((j, i), value)| value * f64::from(basis[0][[j, y]] * basis[1][[i, x]]))
            .sum::<f64>()
    };

    let tiles: Vec<_> =
        scan.tiles.iter().zip(positions).map(|(tile, &position)| Tile { position, ..tile.clone() }).collect();
    let pairs = neighbours::pairs(&tiles);
    // Steps of the golden ratio do not fall in with the order of the links.
    let chosen = (0..pairs.len().min(OVERLAPS)).map(|n| {
        if pairs.len() <= OVERLAPS {
            n
        } else {
            ((n as f64 * 0.618_033_988_75).fract() * pairs.len() as f64) as usize
        }
    });
    let mut cells = chosen
        .enumerate()
        .par_bridge()
        .map(|(order, n)| Ok((order, ratios(scan, &pairs[n], channel, dark)?)))
        .collect::<Result<Vec<_>>>()?;
    cells.sort_by_key(|&(order, _)| order);
    let row = |(ratio, [p, q]): (f64, [[usize; 2]; 2])| {
        (ratio, Vec::from_iter(shapes.iter().map(|shape| shade(shape, p) - shade(shape, q))))
    };
    let rows: Vec<_> = cells.into_iter().flat_map(|(_, cells)| cells).map(row).collect();

    let mut amounts = vec![0.0; shapes.len()];
    for _ in 0..ROUNDS {
        let misfit = |(ratio, row): &(f64, Vec<f64>)| {
            ratio - row.iter().zip(&amounts).map(|(a, b)| a * b).sum::<f64>()
        };
        let typical = median(&mut rows.iter().map(|row| misfit(row).abs() as f32).collect()).unwrap_or(0.0);
        let variance = (1.48 * f64::from(typical)).powi(2) + LEAST_ERROR * LEAST_ERROR;
        // Cauchy's weights. The cells of an overlap share some of their errors, so each row of them counts as one.
        let weights: Vec<_> =
            rows.iter().map(|row| 1.0 / (CELLS as f64 * (variance + 0.2 * misfit(row).powi(2)))).collect();
        let total = |term: &dyn Fn(f64, &[f64]) -> f64| {
            rows.iter().zip(&weights).map(|((ratio, row), weight)| weight * term(*ratio, row)).sum::<f64>()
        };
        let upper = (0..shapes.len()).flat_map(|j| (0..=j).map(move |i| [i, j]));
        let entries: Vec<_> =
            upper.map(|[i, j]| ([i, j], f64::from(i == j) + total(&|_, row| row[i] * row[j]))).collect();
        amounts = solve_definite(
            &entries,
            &Vec::from_iter((0..shapes.len()).map(|i| total(&|ratio, row| ratio * row[i]))),
        );
    }
    let kept = |at| {
        shapes.iter().zip(&amounts).map(|(shape, amount): (&Array2<f64>, _)| shape[at] * amount).sum::<f64>()
            as f32
    };
    Ok(Array2::from_shape_fn(proposed.dim(), |at| if at == (0, 0) { proposed[at] } else { kept(at) }))
}

/// For each lit cell of an overlap's middle slice, `ln(a / b)` and the cell's middle in either tile, as `[x, y]`.
fn ratios(
    scan: &Scan<'_>,
    pair: &neighbours::Pair,
    channel: usize,
    dark: ArrayView2<'_, f32>,
) -> Result<Vec<(f64, [[usize; 2]; 2])>> {
    let [a, b] = pair.tiles.map(|tile| scan.tiles[tile].size);
    let boxes = Cuboid::shared(a, b, pair.nominal.map(|along| -along.round() as isize).to_array());
    let [width, height, depth] = boxes[0].size;
    if boxes[0].voxels() == 0 {
        return Ok(Vec::new());
    }
    let read = |side: usize| {
        let [x, y, z] = boxes[side].origin;
        let slice =
            Region::of(0, channel, Cuboid { origin: [x, y, z + depth / 2], size: [width, height, 1] });
        check_cancelled().and_then(|()| {
            Buffer::of(&Converted::new(&Crop(&*scan.sources[pair.tiles[side]], slice), SampleType::F32))
        })
    };
    let (planes, zero) = ([read(0)?, read(1)?], scan.metadata.stored_zero() as f32);
    let at = |side: usize, x: usize, y: usize| [boxes[side].origin[0] + x, boxes[side].origin[1] + y];
    let light = |side: usize, x: usize, y: usize| {
        let [in_x, in_y] = at(side, x, y);
        bytemuck::cast_slice::<_, f32>(&planes[side].bytes)[y * width + x] - zero - dark[[in_y, in_x]]
    };
    let samples = |cell: usize, side: usize| {
        (cell * CELL_SAMPLES..(cell + 1) * CELL_SAMPLES)
            .map(move |n| (2 * n + 1) * side / (2 * CELLS * CELL_SAMPLES))
    };
    let of_cell = |cell: usize| {
        let (column, row) = (cell % CELLS, cell / CELLS);
        let pixels = samples(row, height)
            .flat_map(|y| samples(column, width).map(move |x| [0, 1].map(|side| light(side, x, y))));
        // Padding and NaN are no light.
        let [a, b] = pixels
            .filter(|both| both.iter().all(|&light| light.is_finite() && light != 0.0))
            .fold([0.0; 2], |[a, b], both| [a + both[0], b + both[1]]);
        let [x, y] = [(column, width), (row, height)].map(|(cell, side)| (2 * cell + 1) * side / (2 * CELLS));
        (a > 0.0 && b > 0.0).then(|| (f64::from(a / b).ln(), [0, 1].map(|side| at(side, x, y))))
    };
    Ok((0..CELLS * CELLS).filter_map(of_cell).collect())
}
