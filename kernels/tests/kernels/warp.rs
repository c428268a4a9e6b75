use kernels::{Interpolation, Size};

use crate::batch::{Batch, noise, positions, volume};
use crate::compare::assert_within;
use crate::resample::apply;
use crate::rig::{open, written};
use crate::translate::sources;

#[test]
fn warps_are_linear_and_nan_outside() {
    let (stream, kernels) = open();
    let (size, out_size) = ([41, 33, 3], [45, 30, 2]);
    let batch = Batch::<f32>::new(&stream, size, 0, noise(0).take(2 * volume(size)));
    let rows =
        [[0.9713, -0.2131, 0.1, 2.3307], [0.2219, 1.0171, -0.3, -4.1013], [0.0107, 0.0211, 0.9, 0.3007]];
    let value = |at: Size| {
        let place = apply(&rows, at);
        let [xs, ys, zs] = [0, 1, 2].map(|axis| sources(place[axis], size[axis], Interpolation::Linear));
        let term = |[i, j, k]: Size| xs[i].1 * ys[j].1 * zs[k].1 * batch.at(1, [xs[i].0, ys[j].0, zs[k].0]);
        positions([xs.len(), ys.len(), zs.len()]).map(term).reduce(|a, b| a + b).unwrap_or(f64::NAN)
    };
    let found = written(&stream, volume(out_size), |out| {
        kernels.warp(&stream, &batch.images(false), &[(1, rows)], out_size, out)
    });
    // Positions are in single precision, and neighbours differ by up to 1.
    assert_within(
        &found,
        &positions(out_size).map(value).collect::<Vec<_>>(),
        64.0 * f64::from(f32::EPSILON),
    );
}
