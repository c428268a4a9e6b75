use kernels::{Interpolation, Size, Voxel};
use proptest::prelude::*;

use crate::batch::{Batch, Sample, noise, positions, sizes, volume};
use crate::compare::assert_within;
use crate::rig::{few_cases, open, written};
use crate::translate::{INTERPOLATIONS, sources};

pub type Rows = [[f64; 4]; 3];

pub fn apply(rows: &Rows, [x, y, z]: Size) -> [f64; 3] {
    rows.map(|row| row[0] * x as f64 + row[1] * y as f64 + row[2] * z as f64 + row[3])
}

/// Floats have a few NaNs, which must reach the pixels that they have a weight in and no others.
fn check<P: Sample + Voxel>(size: Size, out_size: Size, rows: Rows, interpolation: Interpolation, seed: u64) {
    let (stream, kernels) = open();
    let values = noise(seed).map(|value| if value < 0.005 { f64::NAN } else { value * P::TOP });
    let batch = Batch::<P>::new(&stream, size, seed as usize % 2, values.take(volume(size)));
    let is_integer = size_of::<P>() <= 2;
    let value = |at: Size| {
        let place = apply(&rows, at);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| sources(place[axis], size[axis], interpolation));
        let term = |[i, j, k]: Size| xs[i].1 * ys[j].1 * zs[k].1 * batch.at(0, [xs[i].0, ys[j].0, zs[k].0]);
        let sum = positions([xs.len(), ys.len(), zs.len()]).map(term).reduce(|a, b| a + b).unwrap_or(9.0);
        if is_integer { sum.clamp(0.0, P::TOP) } else { sum }
    };
    let found = written(&stream, volume(out_size), |out| {
        kernels.resample(&stream, &batch.images(false), rows, interpolation, P::of(9.0), out_size, out)
    });
    let margin = 1e-6 * P::TOP + if is_integer { 0.5 } else { 0.0 };
    assert_within(&found, &positions(out_size).map(value).collect::<Vec<_>>(), margin);
}

/// Near the identity. Eighths put many positions on the centres and edges of pixels.
fn rows() -> impl Strategy<Value = Rows> {
    (any::<u64>(), any::<bool>(), any::<bool>()).prop_map(|(seed, in_eighths, in_slices)| {
        let mut numbers = noise(seed).map(|value| value - 0.5);
        let mut rows: Rows = std::array::from_fn(|row| {
            std::array::from_fn(|column| {
                let entry =
                    numbers.next().unwrap() * if column == 3 { 4.0 } else { 0.3 } + f64::from(row == column);
                if in_eighths { (8.0 * entry).round() / 8.0 } else { entry }
            })
        });
        if in_slices {
            rows[2] = [0.0, 0.0, 1.0, 0.0];
        }
        rows
    })
}

proptest! {
    #![proptest_config(few_cases())]

    #[test]
    fn pixels_are_those_at_the_transformed_positions(size in sizes(), out_size in sizes(), rows in rows(), seed: u64) {
        for interpolation in INTERPOLATIONS {
            check::<u8>(size, out_size, rows, interpolation, seed);
            check::<u16>(size, out_size, rows, interpolation, seed);
            check::<f32>(size, out_size, rows, interpolation, seed);
        }
    }
}

#[test]
fn positions_keep_their_precision_far_from_the_origin() {
    for (width, out_width, factor, offset) in [
        (30_000, 100_000, 0.299_999_713_7, 0.123),
        (1 << 20, 200, 5_000.000_123_4, 0.321),
        (50, 40, -4e9, 8e9 + 7.3),
    ] {
        let rows = [[factor, 0.0, 0.0, offset], [0.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
        for interpolation in [Interpolation::Nearest, Interpolation::Linear] {
            check::<u16>([width, 2, 1], [out_width, 1, 1], rows, interpolation, 0);
        }
    }
}

/// Five times 0.3 is 1.5 in double precision, though the factor is a little less than 0.3.
#[test]
fn ties_fall_as_in_double_precision() {
    let rows = [[0.3, 0.0, 0.0, 0.0], [0.0, 0.7, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]];
    check::<u16>([29, 67, 1], [100, 100, 1], rows, Interpolation::Nearest, 0);
}
