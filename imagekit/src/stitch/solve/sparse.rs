//! Weighted least squares over the offsets between points.

use glam::{DMat3, DVec3};

use super::connect;
use crate::Shift;

/// Axes whose errors correlate less than this are taken apart. That costs 2% of the precision, and most of the time.
const COUPLED: f64 = 0.3;

/// The constraint `p_b − p_a = offset` on the points `[a, b]`, which differ.
#[derive(Clone, Copy, Debug)]
pub(super) struct Constraint {
    pub ends: [usize; 2],
    pub offset: Shift,
    /// The inverse of its covariance, which is positive definite.
    pub weight: DMat3,
}

/// Moves the points to minimise `Σ rᵀ · weight · r`, with `r = p_b − p_a − offset`. In each connected set, the first point
/// stays put. The matrix of the normal equations is the graph Laplacian, with a block for each weight.
pub(super) fn least_squares(points: &mut [Shift], constraints: &[Constraint]) {
    let (mut entries, mut right_side) = (Vec::new(), vec![0.0; 3 * points.len()]);
    let mut diagonal = vec![DMat3::ZERO; points.len()];
    let misfit = |&Constraint { ends: [a, b], offset, .. }: &Constraint| {
        DVec3::from((offset - (points[b] - points[a])).to_array())
    };
    let is_flat = constraints
        .iter()
        .all(|link| misfit(link).z == 0.0 && link.weight.z_axis.truncate() == glam::DVec2::ZERO);
    let terms = || (0..9).map(|term| (term / 3, term % 3)).filter(|&(i, j)| !is_flat || i.max(j) < 2);
    for link @ &Constraint { ends: [a, b], weight, .. } in constraints {
        let is_coupled = terms().any(|(i, j)| {
            i < j && weight.col(i)[j].powi(2) > COUPLED * COUPLED * weight.col(i)[i] * weight.col(j)[j]
        });
        let weight = if is_coupled { weight } else { DMat3::from_diagonal(weight.diagonal()) };
        entries.extend(terms().map(|(i, j)| ([3 * a + i, 3 * b + j], -weight.col(i)[j])));
        for (point, sign) in [(a, -1.0), (b, 1.0)] {
            diagonal[point] += weight;
            (0..3).for_each(|axis| right_side[3 * point + axis] += sign * (weight * misfit(link))[axis]);
        }
    }
    for (point, first) in
        connect(points.len(), constraints.iter().map(|link| link.ends)).into_iter().enumerate()
    {
        let own = diagonal[point];
        entries.extend(
            terms().filter(|(i, j)| i <= j).map(|(i, j)| ([3 * point + i, 3 * point + j], own.col(i)[j])),
        );
        // Pinning a point of each set makes the matrix definite.
        let pinned = (0..3).filter(|&axis| point == first || (is_flat && axis == 2));
        entries.extend(pinned.map(|axis| ([3 * point + axis; 2], own.col(axis)[axis].max(1.0))));
    }
    entries.retain(|&(_, value)| value != 0.0);
    let moves = solve_definite(&entries, &right_side);
    points.iter_mut().zip(moves.as_chunks().0).for_each(|(point, &by)| *point += Shift::from_array(by));
}

/// Solves a symmetric, positive definite system, as L D Lᵀ in approximate minimum degree order. Each pair of `entries` off
/// the diagonal is given once, and those at one place add up.
pub(in crate::stitch) fn solve_definite(entries: &[([usize; 2], f64)], right_side: &[f64]) -> Vec<f64> {
    let n = right_side.len();
    // The upper triangle in compressed columns, with each unknown at its rank.
    let upper = |rank: &[usize]| {
        let ranked = entries.iter().map(|&(ends, value)| (ends.map(|end| rank[end]), value));
        let mut entries: Vec<_> = ranked.map(|([a, b], value)| ((a.max(b), a.min(b)), value)).collect();
        entries.sort_unstable_by_key(|entry| entry.0);
        let (mut starts, mut rows, mut values) = (vec![0; n + 1], Vec::new(), Vec::<f64>::new());
        for same in entries.chunk_by(|a, b| a.0 == b.0) {
            let (column, row) = same[0].0;
            rows.push(row);
            values.push(same.iter().map(|entry| entry.1).sum());
            starts[column + 1] = rows.len();
        }
        (starts, rows, values)
    };
    let (starts, rows, _) = upper(&Vec::from_iter(0..n));
    let (order, rank, _) = amd::order(n, &starts, &rows, &amd::Control::default()).expect("a valid matrix");
    let (starts, rows, values) = upper(&rank);
    let (mut work, mut counts, mut tree) = (vec![0; 3 * n], vec![0; n], vec![None; n]);
    let size = ldl::etree(n, &starts, &rows, &mut work, &mut counts, &mut tree).expect("an upper triangle");
    let (mut l_starts, mut l_rows, mut l) = (vec![0; n + 1], vec![0; size], vec![0.0; size]);
    let ([mut d, mut d_inverse, mut x], mut marks) =
        ([(); 3].map(|()| vec![0.0; n]), vec![ldl::Marker::Unused; n]);
    #[rustfmt::skip]
    ldl::factor(
        n, &starts, &rows, &values, &mut l_starts, &mut l_rows, &mut l, &mut d, &mut d_inverse, &counts, &tree,
        &mut marks, &mut work, &mut x,
    ).expect("a definite matrix");
    x.iter_mut().zip(&order).for_each(|(x, &unknown)| *x = right_side[unknown]);
    ldl::solve(n, &l_starts, &l_rows, &l, &d_inverse, &mut x);
    rank.iter().map(|&rank| x[rank]).collect()
}
