//! Products of small dense matrices, in vector lanes.

use imagekit_core::vectorised;

/// `out = a · b`, where `b` has so many `columns`. All three lie row by row.
pub fn multiply(a: &[f32], b: &[f32], columns: usize, out: &mut [f32]) {
    let rows = out.len() / columns;
    vectorised(
        #[inline(always)]
        || match (rows, columns) {
            (4.., 8..) => in_tiles::<4, 8>(a, b, columns, out),
            (_, 32..) => in_tiles::<1, 32>(a, b, columns, out),
            (_, 4..) => in_tiles::<1, 4>(a, b, columns, out),
            _ => in_tiles::<1, 1>(a, b, columns, out),
        },
    );
}

/// The last tile along each side overlaps the one before.
#[inline(always)]
fn in_tiles<const ROWS: usize, const LANES: usize>(a: &[f32], b: &[f32], columns: usize, out: &mut [f32]) {
    let (rows, inner) = (out.len() / columns, b.len() / columns);
    for top in (0..rows).step_by(ROWS).map(|top| top.min(rows - ROWS)) {
        let factors: [&[f32]; ROWS] = std::array::from_fn(|row| &a[(top + row) * inner..][..inner]);
        for left in (0..columns).step_by(LANES).map(|left| left.min(columns - LANES)) {
            let mut sums = [[0.0; LANES]; ROWS];
            for (at, line) in (0..inner).zip(b.chunks_exact(columns)) {
                let line: &[f32; LANES] = line[left..].first_chunk().expect("a tile lies within a row");
                for row in 0..ROWS {
                    for lane in 0..LANES {
                        sums[row][lane] += factors[row][at] * line[lane];
                    }
                }
            }
            for (row, sums) in sums.iter().enumerate() {
                out[(top + row) * columns + left..][..LANES].copy_from_slice(sums);
            }
        }
    }
}

/// `Σ a[n] · b[n]`, as far as both reach.
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let len = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..len].as_chunks::<8>(), b[..len].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        (0..8).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// `sums[n] += a[n] · b[n]`.
pub fn add_products(sums: &mut [f32], a: &[f32], b: &[f32]) {
    sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += a * b);
}
