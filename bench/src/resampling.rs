//! Affine resampling of a 16-bit stack that is on the device, against CuPy.

use imagekit::cuda_driver::{Context, Extent};
use imagekit::ndarray::{Array3, Zip};
use imagekit::{Engine, Image, Interpolation, Resampler, Shift, Transform};

use crate::table::Table;
use crate::{peers, timing};

const SIZE: [usize; 3] = [512, 512, 256];
/// Each of ours, with the row of `peers/resampling.py` that does the same job.
const CASES: [(Interpolation, &str, &str); 2] = [
    (Interpolation::Linear, "imagekit, linear", "CuPy, linear"),
    (Interpolation::Cubic, "imagekit, cubic", "CuPy, cubic"),
];

/// The stack is these waves, so its value between voxels is known.
fn waves(at: Shift) -> f64 {
    30_000.0 + 20_000.0 * (0.3 * at.x).sin() * (0.23 * at.y).sin() * (0.17 * at.z).sin()
}

pub fn run(gpu: &Context, python: Option<&str>) -> anyhow::Result<()> {
    let [width, height, depth] = SIZE;
    let mut stack = Array3::zeros((depth, height, width));
    Zip::indexed(&mut stack)
        .par_for_each(|(z, y, x), voxel| *voxel = waves(Shift::of([x, y, z])).round() as u16);
    let (sin, cos) = 5_f64.to_radians().sin_cos();
    let tilt = Transform::from_rows([[1.0, 0.02, 0.0, 0.3], [0.0, cos, -sin, 0.4], [0.0, sin, cos, 0.2]]);
    let transform = (Transform::turn(10.0, 0.97) * tilt).about(Shift::of(SIZE) / 2.0);
    // Errors are measured in the middle of the middle slice.
    let measured =
        (height / 4..height * 3 / 4).flat_map(|y| (width / 4..width * 3 / 4).map(move |x| [x, y, depth / 2]));
    let truths = Vec::from_iter(measured.clone().map(|place| waves(transform.apply(Shift::of(place)))));

    let (engine, stream, voxels) =
        (Engine::in_context(gpu)?, gpu.stream()?, stack.as_slice().expect("in standard layout"));
    let (image, mut out) = (stream.to_device(voxels)?, stream.zeros::<u16>(voxels.len())?);
    let mut table = Table::new(
        &format!("affine resampling of {depth}×{height}×{width} u16"),
        ["ms", "RMS error, counts"],
    );
    for (interpolation, row, _) in CASES {
        let resampler = Resampler::undoing(transform).interpolation(interpolation);
        let seconds = timing::median(|| {
            resampler.apply_into(&engine, Image::on_device(&image, Extent::from(SIZE))?, &mut out)?;
            anyhow::Ok(gpu.synchronize()?)
        })?;
        let found = stream.to_vec(&out)?;
        let square = |([x, y, z], truth): ([usize; 3], &f64)| {
            (f64::from(found[(z * height + y) * width + x]) - truth).powi(2)
        };
        table.set(row, 0, 1e3 * seconds);
        table.set(
            row,
            1,
            (measured.clone().zip(&truths).map(square).sum::<f64>() / truths.len() as f64).sqrt(),
        );
    }
    if let Some(python) = python {
        let rows = transform.rows();
        let inputs =
            [bytemuck::cast_slice(&rows), bytemuck::cast_slice(&truths), bytemuck::cast_slice(voxels)];
        let figures =
            peers::run(python, include_str!("../peers/resampling.py"), &[depth, height, width], &inputs)?;
        figures.into_iter().enumerate().for_each(|(at, (peer, figure))| table.set(&peer, at % 2, figure));
    }
    println!("{table}\n");
    for (_, ours, peer) in CASES {
        if let Some((own, theirs)) = table.get(ours, 0).zip(table.get(peer, 0)) {
            println!("- {ours}: {:.1} times as fast as {peer}", theirs / own);
        }
    }
    Ok(())
}
